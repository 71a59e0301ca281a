import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import multiclass
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC

from sklmulti import OneVsOneClassifier
from sklmulti._solvers.coupling import couple

X, y = make_classification(200, 10, n_informative=6, n_classes=5, random_state=0)


@pytest.mark.parametrize(
    "base",
    [
        LogisticRegression(max_iter=99),  # which takes the general path
        LinearSVC(max_iter=999, random_state=0),
        SVC(),
        GaussianNB(),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2),
    ],
    ids=repr,
)
def test_votes_are_those_of_scikit_learn(base):
    ours = OneVsOneClassifier(base).fit(X, y)
    theirs = multiclass.OneVsOneClassifier(base).fit(X, y)
    for a, b in zip(ours.estimators_, theirs.estimators_, strict=True):
        assert_array_equal(getattr(a, "coef_", 0), getattr(b, "coef_", 0))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-12)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_probabilities_are_the_coupled_ones_in_the_order_of_the_votes():
    model = OneVsOneClassifier(calibrate=False).fit(X, y)
    pairs = np.column_stack([m.predict_proba(X)[:, 1] for m in model.estimators_])
    coupled, proba = couple(pairs, 5), model.predict_proba(X)
    order = model.decision_function(X).argsort(axis=1)
    assert_array_equal(proba.argsort(axis=1), order)
    assert_allclose(np.sort(proba), np.sort(coupled), atol=1e-12)
    agree = (coupled.argsort(axis=1) == order).all(axis=1)
    assert 0 < agree.sum() < len(X)
    assert_allclose(proba[agree], coupled[agree], atol=1e-12)


@pytest.mark.parametrize("base", [LogisticRegression(), GaussianNB()], ids=repr)
def test_two_classes_give_the_base_estimator(base):
    model = OneVsOneClassifier(base).fit(X, y > 1)
    (alone,) = model.estimators_
    assert_allclose(model.predict_proba(X), alone.predict_proba(X), atol=1e-11)
    assert_array_equal(model.predict(X), alone.predict(X))
    assert_array_equal(model.decision_function(X) > 0, alone.predict(X))


def test_a_class_without_weight_is_in_no_pair():
    kept = y != 1
    model = OneVsOneClassifier().fit(X, y, sample_weight=kept)
    without = OneVsOneClassifier().fit(X[kept], y[kept])
    assert len(model.estimators_) == 6
    assert_array_equal(model.predict(X), without.predict(X))
    assert_allclose(np.delete(model.predict_proba(X), 1, 1), without.predict_proba(X))


@pytest.mark.parametrize("Y", [np.eye(3), sparse.eye(3), [{"a"}, {"a", "b"}, set()]])
def test_a_multilabel_target_is_refused(Y):
    with pytest.raises(ValueError, match=r"multilabel target.*Use OneVsAllClassifier"):
        OneVsOneClassifier().fit(X[:3], Y)


def test_real_text_is_predicted_as_by_scikit_learn(load):
    X, y, X_test, _ = load("clinc150")
    rows = np.isin(y, np.unique(y)[:12])
    base = LogisticRegression(C=10, tol=1e-8, max_iter=1000)
    assert_array_equal(
        OneVsOneClassifier(base).fit(X[rows], y[rows]).predict(X_test),
        multiclass.OneVsOneClassifier(base).fit(X[rows], y[rows]).predict(X_test),
    )
