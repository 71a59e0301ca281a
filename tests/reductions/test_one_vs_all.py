import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.datasets import load_iris, make_multilabel_classification
from sklearn.linear_model import (
    LogisticRegression,
    Perceptron,
    RidgeClassifier,
    RidgeClassifierCV,
    SGDClassifier,
)
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC

from sklmulti import OneVsAllClassifier, predict_top_k
from sklmulti._scoring.links import CERTAIN

X, Y = make_multilabel_classification(120, 8, n_classes=4, random_state=0)
X /= 10


class Shifted(LogisticRegression):
    def decision_function(self, X):
        return super().decision_function(X) + 1


BASES = [
    # A lowered max_iter takes the general path, which is scikit-learn's to the bit.
    LogisticRegression(max_iter=99),
    LinearSVC(max_iter=999, random_state=0),
    LinearSVC(max_iter=999, fit_intercept=False, random_state=0),
    Perceptron(),
    RidgeClassifier(),
    RidgeClassifierCV(),
    SGDClassifier(random_state=0),
    SGDClassifier("log_loss", random_state=0),
    SGDClassifier("modified_huber", random_state=0),
    Shifted(),
    SVC(),
    GaussianNB(),
]


@pytest.mark.parametrize("base", BASES, ids=repr)
@pytest.mark.parametrize(
    "y", [Y, Y[:, 0] + 2 * Y[:, 1], Y[:, 0]], ids=["2-D", "4", "2"]
)
def test_outputs_are_those_of_scikit_learn(base, y):
    ours, theirs = (
        OneVsAllClassifier(base).fit(X, y),
        OneVsRestClassifier(base).fit(X, y),
    )
    assert_array_equal(ours.predict(X), theirs.predict(X))
    for a, b in zip(ours.estimators_, theirs.estimators_, strict=True):
        assert_array_equal(getattr(a, "coef_", 0), getattr(b, "coef_", 0))
    assert hasattr(ours, "decision_function") == hasattr(base, "decision_function")
    if hasattr(base, "decision_function"):
        assert_allclose(
            ours.decision_function(X), theirs.decision_function(X), atol=1e-9
        )
    if hasattr(base, "predict_proba"):
        expected = theirs.predict_proba(X)
        some = expected.sum(axis=1) > 0
        assert_allclose(ours.predict_proba(X)[some], expected[some], atol=1e-12)
    elif y.ndim == 2:
        margins = theirs.decision_function(X)
        inside = np.abs(margins) < 0.5
        assert_allclose(
            ours.predict_proba(X)[inside], margins[inside] / 2 + 0.5, atol=0.04
        )


def test_swapping_two_classes_mirrors_the_probabilities():
    model = OneVsAllClassifier(RidgeClassifier())
    expected = model.fit(X, Y[:, 0]).predict_proba(X)[:, ::-1]
    assert_allclose(model.fit(X, 1 - Y[:, 0]).predict_proba(X), expected)


def test_linear_sub_models_are_not_called_to_predict(monkeypatch):
    model = OneVsAllClassifier(calibrate=False).fit(X, Y)
    expected = np.column_stack([m.predict(X) for m in model.estimators_])
    for name in ("predict", "predict_proba", "decision_function"):
        monkeypatch.setattr(LogisticRegression, name, None)
    assert_array_equal(model.predict(X), expected)
    assert_array_equal(model.predict_proba(X) > 0.5, expected)


def test_a_tuned_base_estimator_keeps_its_threshold():
    base = TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=10)
    model = OneVsAllClassifier(base).fit(X, Y)
    own = np.column_stack([m.predict(X) for m in model.estimators_])
    at_half = model.predict_proba(X) > 0.5
    assert (own != at_half).any()
    assert_array_equal(model.predict(X), own)
    assert_array_equal(model.set_params(threshold=0.5).fit(X, Y).predict(X), at_half)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("base", [None, SVC(), GaussianNB()], ids=repr)
def test_constant_labels_get_no_sub_model(base):
    padded = np.column_stack([np.zeros(len(Y), int), Y, np.ones(len(Y), int)])
    model = OneVsAllClassifier(base).fit(X, padded)
    assert [m is None for m in model.estimators_] == [True, *[False] * 4, True]
    predicted = model.predict(X)
    assert_array_equal(predicted[:, [0, 5]], padded[:, [0, 5]])
    assert_array_equal(predicted[:, 1:5], OneVsAllClassifier(base).fit(X, Y).predict(X))
    best, scores = predict_top_k(model, X, k=6)
    assert (best[:, [0, 5]] == [5, 0]).all()
    assert (scores[:, [0, 5]] == [CERTAIN, -CERTAIN]).all()


def test_300_labels_of_int8_keep_their_order():
    identity = sparse.eye(300, format="csr")
    model = OneVsAllClassifier(RidgeClassifier(0.1)).fit(
        identity, np.eye(300, dtype="i1")
    )
    assert_array_equal(model.predict(identity), np.eye(300))


def test_every_class_very_unlikely():
    model = OneVsAllClassifier(calibrate=False).fit(*load_iris(return_X_y=True))
    coef = np.vstack([m.coef_ for m in model.estimators_])
    intercept = np.hstack([m.intercept_ for m in model.estimators_])
    scores = np.array([[-1002.0, -1000, -1001], [900, 1000, 950]])
    rows = np.linalg.lstsq(coef, (scores - intercept).T, rcond=None)[0].T
    proba = model.predict_proba(rows)
    assert_allclose(proba, [special.softmax([-2, 0, -1]), [1 / 3] * 3], rtol=1e-6)
    assert proba.argmax(axis=1).tolist() == model.predict(rows).tolist() == [1, 1]


@given(st.permutations(range(4)))
def test_permuting_labels_permutes_the_output(order):
    model = OneVsAllClassifier(RidgeClassifier())
    expected = model.fit(X, Y).predict_proba(X)[:, order]
    assert_allclose(model.fit(X, Y[:, order]).predict_proba(X), expected)


def test_real_data_matches_scikit_learn(load):
    X, Y, X_test, _ = load("emotions")
    Y = Y.toarray().astype(int)
    theirs = OneVsRestClassifier(
        LogisticRegression(C=10, solver="newton-cholesky", tol=1e-10)
    )
    assert_allclose(
        OneVsAllClassifier()
        .set_params(estimator__C=10, estimator__tol=1e-10)
        .fit(X, Y)
        .predict_proba(X_test),
        theirs.fit(X, Y).predict_proba(X_test),
        atol=1e-6,
    )
