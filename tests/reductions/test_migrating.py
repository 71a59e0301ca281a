"""What users of scikit-learn's one-vs-rest and one-vs-one expect to find."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context, multiclass
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklmulti import LabelPowersetClassifier, OneVsAllClassifier, OneVsOneClassifier

X, y = load_iris(return_X_y=True)
NAMES = np.array(["a", "b", "c"])
Y = np.column_stack([y < 2, y == 1, X[:, 1] > 3]).astype(int)

each_pair = pytest.mark.parametrize(
    ("Ours", "Theirs"),
    [
        (OneVsAllClassifier, multiclass.OneVsRestClassifier),
        (OneVsOneClassifier, multiclass.OneVsOneClassifier),
    ],
)
each_binary = pytest.mark.parametrize("Ours", [OneVsAllClassifier, OneVsOneClassifier])


@each_pair
@pytest.mark.parametrize("base", [MultinomialNB(), SGDClassifier(random_state=0)])
@pytest.mark.parametrize("target", [y + 5, y > 0], ids=["3", "2"])
def test_batches_that_lack_classes(Ours, Theirs, base, target):
    ours, theirs = Ours(base), Theirs(base)
    for rows in np.split(np.arange(150), [20, 70, 110]):
        for model in ours, theirs:
            model.partial_fit(X[rows], target[rows], classes=np.unique(target))
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert len(ours.estimators_) == len(theirs.estimators_)
    assert ours.n_classes_ == theirs.n_classes_


@each_binary
def test_batches_add_up_to_one_fit(Ours):
    weight = np.arange(150) % 4
    whole = Ours(MultinomialNB()).fit(X, y, sample_weight=weight)
    model = Ours(MultinomialNB()).fit(X[::2], y[::2], sample_weight=weight[::2])
    model.partial_fit(X[1::2], y[1::2], sample_weight=weight[1::2])
    assert_allclose(model.predict_proba(X), whole.predict_proba(X))
    assert_allclose(model.inverse_propensity_, whole.inverse_propensity_)


@each_binary
def test_a_class_not_yet_seen_is_not_predicted(Ours):
    model = Ours(GaussianNB()).partial_fit(X[:100], y[:100], classes=[0, 1, 2])
    assert set(model.predict(X)) == {0, 1}
    assert_allclose(model.predict_proba(X)[:, 2], 0, atol=1e-300)


@pytest.mark.parametrize("form", ["dense", "sparse", "tags"])
def test_batches_of_a_multilabel_target(form):
    target = sparse.csr_array(Y) if form == "sparse" else Y
    if form == "tags":
        target = [set(NAMES[row == 1].tolist()) for row in Y]
    whole = OneVsAllClassifier(MultinomialNB()).fit(X, target)
    model = OneVsAllClassifier(MultinomialNB())
    for rows in slice(0, 40), slice(40, 100), slice(100, 150):
        model.partial_fit(X[rows], target[rows], {"a", "b", "c"})
    assert_allclose(model.predict_proba(X), whole.predict_proba(X))
    assert type(model.predict(X)) is type(whole.predict(X))


@each_binary
def test_errors_of_partial_fit(Ours):
    assert not hasattr(Ours(SVC()), "partial_fit")
    model = Ours(MultinomialNB())
    with pytest.raises(ValueError, match="classes must be passed on the first call"):
        model.partial_fit(X, y)
    with pytest.raises(ValueError, match="y has 2, which is not among the classes"):
        model.partial_fit(X, y, [0, 1])
    assert not hasattr(model, "labels_")
    model.partial_fit(X, y, [0, 1, 2])
    with pytest.raises(ValueError, match="classes must be the same"):
        model.partial_fit(X, y, [0, 1, 2, 3])
    with pytest.raises(ValueError, match=r"no folds.*call tune"):
        model.set_params(calibrate=True).partial_fit(X, y)


@pytest.mark.parametrize("target", [NAMES[y], y > 0, Y], ids=["3", "2", "2-D"])
def test_the_attributes_of_one_vs_rest(target):
    ours = OneVsAllClassifier(GaussianNB()).fit(X, target)
    theirs = multiclass.OneVsRestClassifier(GaussianNB()).fit(X, target)
    assert (ours.multilabel_, ours.n_classes_) == (
        theirs.multilabel_,
        theirs.n_classes_,
    )
    assert_array_equal(
        ours.label_binarizer_.transform(target).toarray(),
        theirs.label_binarizer_.transform(target).toarray(),
    )
    for name in "multilabel_", "n_classes_", "label_binarizer_":
        assert not hasattr(OneVsAllClassifier(), name)


def test_a_failing_sub_model_is_named():
    tags = [{"common"} if i % 2 else set() for i in range(150)]
    tags[0] = tags[2] = {"rare"}
    model = OneVsAllClassifier(CalibratedClassifierCV(GaussianNB(), cv=3))
    with pytest.raises(ValueError, match="the label 'rare'"):
        model.fit(X, tags)
    with pytest.raises(ValueError, match=r"the label 'rare'.*fold"):
        model.set_params(threshold="auto").fit(X, tags)
    with pytest.raises(ValueError, match=r"Negative.*the pair of classes 'a' and 'b'"):
        OneVsOneClassifier(MultinomialNB()).fit(-X, NAMES[y])


@pytest.mark.parametrize(
    "Ours", [OneVsAllClassifier, OneVsOneClassifier, LabelPowersetClassifier]
)
@pytest.mark.parametrize("kind", ["logistic", "bayes", "pipeline"])
def test_a_base_that_declines_weights_gets_none(Ours, kind):
    with config_context(enable_metadata_routing=True):
        base = GaussianNB() if kind == "bayes" else LogisticRegression()
        base.set_fit_request(sample_weight=False)
        if kind == "pipeline":
            scaler = StandardScaler().set_fit_request(sample_weight=False)
            base = make_pipeline(scaler, base)
        weighted = Ours(base).fit(X, y, sample_weight=1.0 + 9 * y)
        assert_allclose(
            weighted.predict_proba(X), Ours(base).fit(X, y).predict_proba(X)
        )


def test_the_penalty_of_the_default_can_be_set_after_another_parameter():
    model = OneVsAllClassifier().set_params(estimator__max_iter=500)
    fitted = model.set_params(estimator__C=0.5).fit(X, y).estimators_[0]
    assert (fitted.C, fitted.max_iter) == (0.5, 500)


def test_a_fit_in_a_thread_leaves_the_warning_state_alone():
    seen = []

    class Spy(GaussianNB):
        def fit(self, X, y):
            seen.append((warnings.showwarning, list(warnings.filters)))
            return super().fit(X, y)

    before = warnings.showwarning, list(warnings.filters)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(OneVsAllClassifier(Spy()).fit, X, y).result()
    assert seen == [before] * 3


@pytest.mark.parametrize(
    "classes", [np.unique(Y), [[0, 1]] * 3, np.tile([0, 1], (3, 1))]
)
def test_classes_beside_a_matrix_may_list_its_values(classes):
    model = OneVsAllClassifier(MultinomialNB())
    model.partial_fit(X, Y, classes).partial_fit(X, Y, classes)
    assert_array_equal(model.label_counts_, 2 * Y.sum(axis=0))


def test_classes_beside_a_matrix_name_its_columns():
    model = OneVsAllClassifier(MultinomialNB()).partial_fit(X, Y, ["c", "a", "b"])
    model.partial_fit(X, Y[:, [1, 2, 0]], NAMES)
    model.partial_fit(X, pd.DataFrame(Y[:, ::-1], columns=["b", "a", "c"]))
    assert model.labels_.tolist() == ["c", "a", "b"]
    assert_array_equal(model.label_counts_, 3 * Y.sum(axis=0))
    with pytest.raises(ValueError, match="unknown label 'B'"):
        model.partial_fit(X, pd.DataFrame(Y, columns=["c", "a", "B"]))


def test_linear_sub_models_are_not_called_after_partial_fit(monkeypatch):
    model = OneVsAllClassifier(SGDClassifier(random_state=0))
    for _ in range(2):
        expected = [m.decision_function(X) for m in model.partial_fit(X, Y).estimators_]
        with monkeypatch.context() as patch:
            patch.setattr(SGDClassifier, "decision_function", None)
            assert_allclose(model.decision_function(X).T, expected)
