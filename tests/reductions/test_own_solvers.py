"""Base estimators whose objective is solved here, against those estimators."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import multiclass
from sklearn.base import clone
from sklearn.datasets import load_wine, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from sklmulti import (
    LabelPowersetClassifier,
    LabelTreeClassifier,
    OneVsAllClassifier,
    OneVsOneClassifier,
    RobustHingeClassifier,
    SigmoidClassifier,
    SoftmaxClassifier,
)
from sklmulti.datasets import make_long_tail_classification

X, y = make_classification(
    150, 8, n_informative=5, n_classes=3, weights=[0.6, 0.3], random_state=0
)
WEIGHT = np.random.default_rng(0).uniform(0.5, 2, len(y))
TEXT, TAGS = make_long_tail_classification(1200, 300, 6, random_state=0)
TAGS = sparse.csr_array(TAGS).toarray()
# The third label is on about half of the rows, so its intercept may end at 0.
TAGS[:, 2] = np.arange(1200) % 2

SCIKIT_LEARN = [
    LogisticRegression(),
    LogisticRegression(class_weight={0: 3, 1: 0.5}, solver="newton-cholesky"),
    LogisticRegression(fit_intercept=False, tol=1e-8, max_iter=1000),
    LinearSVC(random_state=0),
    LinearSVC(C=0.1, intercept_scaling=5, class_weight={1: 4}, random_state=0),
    LinearSVC(fit_intercept=False, random_state=0),
    LinearSVC(penalty="l1", C=0.3, max_iter=10_000, random_state=0),
    LinearSVC(penalty="l1", intercept_scaling=0.2, max_iter=10_000, random_state=0),
]
OURS = [
    SigmoidClassifier(threshold=None, tol=1e-10),
    SigmoidClassifier(2.0, pos_weight="balanced", threshold=None, tol=1e-10),
    SoftmaxClassifier(0.5, threshold=None, tol=1e-10),
    RobustHingeClassifier(1.0, pos_weight="propensity", threshold=None, tol=1e-9),
    RobustHingeClassifier(l2="auto", pos_weight="unbiased", calibrate=False, tol=1e-9),
    RobustHingeClassifier(0, l2=2, pos_weight=3, threshold=None, tol=1e-9),
]


def objective(model, X, y, weight=1.0, C=1.0):
    """The value that scikit-learn documents, over C."""
    w, b = model.coef_.ravel(), np.ravel(model.intercept_)[0]
    margins = (2 * y - 1) * (X @ w + b)
    cost = weight * compute_sample_weight(model.class_weight, y)
    if type(model) is LogisticRegression:
        return cost @ np.logaddexp(0, -margins) + w @ w / (2 * C)
    w = np.append(w, b / model.intercept_scaling)
    penalty = abs(w).sum() if model.penalty == "l1" else w @ w / 2
    return cost @ np.maximum(1 - margins, 0) ** 2 + penalty / model.C


def assert_as_good(model, base, X, y, weight=None):
    direct = clone(base).fit(X, y, sample_weight=weight)
    assert type(model) is type(base)
    assert model.get_params() == base.get_params()
    assert set(vars(model)) == set(vars(direct))
    weight = 1.0 if weight is None else weight
    ours, theirs = (objective(m, X, y, weight) for m in (model, direct))
    assert ours <= theirs * (1 + 1e-7)


def is_solved_here(model):
    return not isinstance(model.estimators_, list)


@pytest.mark.parametrize("base", SCIKIT_LEARN, ids=repr)
@pytest.mark.parametrize("weight", [None, WEIGHT], ids=["plain", "weighted"])
def test_labels_and_pairs_are_as_near_the_optimum(base, weight):
    model = OneVsAllClassifier(base).fit(X, y, sample_weight=weight)
    assert is_solved_here(model)
    for label, fitted in enumerate(model.estimators_):
        assert_as_good(fitted, base, X, (y == label) * 1, weight)

    model = OneVsOneClassifier(base).fit(X, y, sample_weight=weight)
    assert is_solved_here(model)
    for left_out, fitted in zip([2, 1, 0], model.estimators_, strict=True):
        rows = y != left_out
        part = None if weight is None else weight[rows]
        assert_as_good(fitted, base, X[rows], (y[rows] == y[rows].max()) * 1, part)


@pytest.mark.parametrize(
    "base", [*SCIKIT_LEARN, LinearSVC(class_weight="balanced")], ids=repr
)
def test_sparse_rows(base):
    model = OneVsAllClassifier(base).fit(TEXT, TAGS)
    assert is_solved_here(model)
    for column, fitted in zip(TAGS.T, model.estimators_, strict=True):
        assert_as_good(fitted, base, TEXT, column)
    margins = [fitted.decision_function(TEXT) for fitted in model.estimators_]
    for rows in TEXT, TEXT.toarray():
        assert_allclose(model.decision_function(rows).T, margins, atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("base", [LogisticRegression(), LinearSVC()], ids=repr)
def test_many_dense_rows(base, dtype):
    X, y = make_classification(4200, 32, n_informative=9, n_classes=3, random_state=0)
    X = X.astype(dtype)
    model = OneVsAllClassifier(base).fit(X, y)
    assert_as_good(model.estimators_[1], base, X.astype(float), (y == 1) * 1)


@settings(max_examples=25)
@given(st.integers(0, 999), st.floats(-2, 1), st.sampled_from(["l1", "l2"]))
def test_any_strength_of_the_penalty(seed, exponent, penalty):
    rng = np.random.default_rng(seed)
    X = sparse.csr_array(rng.random((30, 12)) * (rng.random((30, 12)) < 0.3))
    y = np.arange(30) % 3
    base = LinearSVC(penalty=penalty, C=10**exponent, max_iter=10**5, random_state=0)
    model = OneVsAllClassifier(base).fit(X, y)
    assert_as_good(model.estimators_[0], base, X, (y == 0) * 1)


@pytest.mark.parametrize("base", OURS, ids=repr)
@pytest.mark.parametrize("Reduction", [OneVsAllClassifier, OneVsOneClassifier])
def test_our_estimators_give_what_they_would_alone(base, Reduction):
    model = Reduction(base).fit(X, y, sample_weight=WEIGHT)
    by_pair = Reduction is OneVsOneClassifier
    # "auto" follows each sub-model's own data.
    assert is_solved_here(model) == (base.alpha != "auto")
    rows = y != 0 if by_pair else y >= 0
    alone = clone(base).fit(X[rows], (y[rows] == 2) * 1, sample_weight=WEIGHT[rows])
    fitted = model.estimators_[-1]
    # Newton's method, which solves a hinge without L1, measures no gap.
    unmeasured = {"dual_gap_"} if fitted.solver_ == "newton" else set()
    assert set(vars(fitted)) == set(vars(alone)) - unmeasured
    assert fitted is model.estimators_[-1]
    assert_allclose(fitted.alpha_, alone.alpha_)
    assert_allclose(fitted.label_counts_, alone.label_counts_)
    assert_allclose(fitted.predict_proba(X), alone.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("base", OURS[::3], ids=repr)
def test_probabilities_are_those_of_our_sub_models(base):
    model = OneVsAllClassifier(base).fit(TEXT, TAGS)
    own = [fitted.predict_proba(TEXT)[:, 1] for fitted in model.estimators_]
    assert_allclose(model.predict_proba(TEXT).T, own, atol=1e-12)


class Subclass(LogisticRegression):
    pass


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "base",
    [
        Subclass(),
        LogisticRegression(max_iter=3),
        LogisticRegression(solver="liblinear"),
        LogisticRegression(solver="saga", l1_ratio=0.5, random_state=0),
        LogisticRegression(class_weight={0: 0, 1: 1}),
        LinearSVC(max_iter=3, random_state=0),
        LinearSVC(loss="hinge", random_state=0),
        LinearSVC(multi_class="crammer_singer", random_state=0),
        SigmoidClassifier(threshold="f1_micro"),
    ],
    ids=repr,
)
def test_other_settings_take_the_general_path(base):
    fitted = OneVsAllClassifier(base).fit(X, y).estimators_[1]
    assert_array_equal(fitted.coef_, clone(base).fit(X, (y == 1) * 1).coef_)


@pytest.mark.parametrize(
    ("params", "here"),
    [({}, True), ({"class_weight": {1: 100}}, True), ({"C": 100}, False)],
)
def test_a_weak_penalty_on_sparse_rows_is_left_to_liblinear(params, here):
    model = OneVsAllClassifier(LinearSVC(**params)).fit(TEXT, TAGS)
    assert is_solved_here(model) == here


@pytest.mark.parametrize("Reduction", [OneVsAllClassifier, OneVsOneClassifier])
def test_nearly_separable_dense_rows_are_left_to_liblinear(Reduction):
    rng = np.random.default_rng(0)
    wide, classes = rng.normal(size=(40, 300)), np.arange(40) % 4
    assert Reduction(LinearSVC(C=100)).fit(wide, classes).solver_ == "base"
    model = Reduction(LinearSVC(penalty="l1", tol=0.01, max_iter=10**4))
    assert model.fit(wide, classes).solver_ == "proximal_gradient"
    assert model.fit(wide, classes, rng.lognormal(0, 2, 40)).solver_ == "base"


def test_unscaled_pairs_under_a_very_weak_penalty():
    X, y = load_wine(return_X_y=True)
    base = LinearSVC(C=1e4, fit_intercept=False)
    fitted = OneVsOneClassifier(base).fit(X, y).estimators_[0]
    assert_as_good(fitted, base, X[y < 2], y[y < 2])


@pytest.mark.parametrize(
    ("model", "solver"),
    [
        (RobustHingeClassifier(), "proximal_gradient"),
        (SigmoidClassifier(), "newton"),
        (LabelTreeClassifier(), "coordinate_ascent"),
        (LabelTreeClassifier(l2=0), "proximal_gradient"),
        (LabelPowersetClassifier(), "newton"),
        (OneVsAllClassifier(LinearSVC()), "coordinate_ascent"),
        (OneVsAllClassifier(LinearSVC(penalty="l1")), "proximal_gradient"),
        (OneVsAllClassifier(LinearSVC(loss="hinge", tol=0.1)), "base"),
    ],
    ids=repr,
)
def test_the_solver_is_reported(model, solver):
    assert model.fit(TEXT, TAGS).solver_ == solver


@pytest.mark.parametrize("Reduction", [OneVsAllClassifier, LabelPowersetClassifier])
@pytest.mark.parametrize(
    "params", [{"estimator__class_weight": {1: 2}}, {"estimator__max_iter": 50}]
)
def test_only_a_penalty_replaces_the_automatic_one(Reduction, params):
    model = clone(Reduction().set_params(**params))
    classes = X[:, 0] > 0
    for rows in X * 1e-2, X * [1e-4, 1, 1, 1, 1, 1, 1, 1e4]:
        assert clone(model).fit(rows, classes).score(rows, classes) > 0.9
    assert model.set_params(estimator__C=2).fit(X, classes).penalty_factor_ is None


@pytest.mark.parametrize("base", [None, SVC(kernel="linear"), RobustHingeClassifier()])
def test_the_weights_of_linear_sub_models_are_stacked(base):
    model = OneVsAllClassifier(base).fit(X, np.c_[y == 0, y > 5, y == 2])
    assert_allclose(X @ model.coef_.T + model.intercept_, model.decision_function(X))
    assert not hasattr(OneVsAllClassifier(SVC()).fit(X, y), "coef_")


@pytest.mark.parametrize(
    ("base", "message"),
    [
        (LogisticRegression(solver="best"), "solver"),
        (LinearSVC(C=-1), "'C'"),
        (LinearSVC(penalty="l1", dual=True), "Unsupported set of arguments"),
        (SigmoidClassifier(threshold=None, tol=-1), "tol must be"),
    ],
)
def test_bad_settings_get_the_error_of_the_base(base, message):
    with pytest.raises(ValueError, match=message):
        OneVsAllClassifier(base).fit(X, y)


@pytest.mark.parametrize("Reduction", [OneVsAllClassifier, OneVsOneClassifier])
def test_the_default_sub_models_state_their_penalty(Reduction):
    model = Reduction(calibrate=False).fit(X * 50, y)
    rows = y != 0 if Reduction is OneVsOneClassifier else y >= 0
    fitted = model.estimators_[-1]
    again = clone(fitted).set_params(solver="newton-cholesky", tol=1e-10)
    again.fit(X[rows] * 50, y[rows] == 2)
    C = fitted.C if isinstance(fitted.C, float) else 1 / fitted.alpha
    ours, best = (
        objective(m, X[rows] * 50, (y[rows] == 2) * 1, C=C) for m in (fitted, again)
    )
    assert ours == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("Reduction", [OneVsAllClassifier, OneVsOneClassifier])
@pytest.mark.parametrize("base", [None, LinearSVC(penalty="l1")], ids=repr)
def test_memory_follows_the_columns_in_use(Reduction, base):
    narrow = sparse.csr_array(X)
    wide = sparse.csr_array(
        (narrow.data, narrow.indices * 999, narrow.indptr), (150, 2**20)
    )
    model = Reduction(base).fit(wide, y)
    stored = pickle.dumps(model)
    assert len(stored) < 20_000
    expected = Reduction(base).fit(narrow, y).decision_function(narrow)
    assert_allclose(pickle.loads(stored).decision_function(wide), expected, atol=1e-6)
    assert model.estimators_[0].coef_.shape == (1, 2**20)


def test_estimators_is_a_sequence():
    models = OneVsOneClassifier(LinearSVC()).fit(X, y).estimators_
    theirs = multiclass.OneVsOneClassifier(LinearSVC()).fit(X, y).estimators_
    assert len(models) == len(list(models)) == 3
    assert_allclose(models[-1].coef_, theirs[-1].coef_, atol=1e-3)
    assert_array_equal(models[1:][0].coef_, pickle.loads(pickle.dumps(models))[1].coef_)
    with pytest.raises(IndexError):
        models[3]


@pytest.mark.parametrize("n_sets", [2, 3])
def test_the_powerset_uses_the_softmax(n_sets):
    classes = y.clip(max=n_sets - 1)
    model = LabelPowersetClassifier().fit(X, classes)
    expected = SoftmaxClassifier().fit(X, classes).predict_proba(X)
    assert_allclose(model.predict_proba(X), expected)
    uncalibrated = SoftmaxClassifier(threshold=None).fit(X, classes).predict_proba(X)
    assert_allclose(model.estimator_.predict_proba(X), uncalibrated)

    fitted = model.set_params(estimator__C=2).fit(X, classes).estimator_
    direct = LogisticRegression(C=2, tol=1e-10, max_iter=1000).fit(X, classes)
    assert type(fitted) is LogisticRegression
    assert_allclose(fitted.predict_proba(X), direct.predict_proba(X), atol=1e-4)
