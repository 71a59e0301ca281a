import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from sklmulti import OneVsAllClassifier, RobustHingeClassifier, RobustHingeClassifierCV
from sklmulti._solvers.hinge import grouped
from sklmulti._solvers.hinge.design import Weights, make_design
from sklmulti._solvers.hinge.solver import HingeObjectives, HingeSettings
from sklmulti.datasets import make_long_tail_classification

N_LABELS = 19
X, Y = (
    sparse.csr_array(A)
    for A in make_long_tail_classification(4000, 120, N_LABELS, random_state=0)
)
WEIGHT = np.random.default_rng(0).integers(1, 4, 4000).astype(float)
FACTORS = np.linspace(0.5, 3, N_LABELS)


@pytest.fixture
def group_sizes(monkeypatch):
    """The number of labels in each call of `approximate`."""
    calls, approximate = [], grouped.approximate

    def spy(*arguments):
        calls.append(len(arguments[-1].intercept))
        return approximate(*arguments)

    monkeypatch.setattr(grouped, "approximate", spy)
    return calls


def objective(X, sign, cost, alpha, l2, coef, intercept):
    slack = np.maximum(1 - sign * (X @ coef + intercept), 0)
    return cost @ slack**2 + alpha * np.abs(coef).sum() + l2 * coef @ coef / 2


def optimum(X, sign, cost, alpha, l2, fit_intercept):
    """Minimise by L-BFGS-B, with the weights as a difference of positive parts."""
    d = X.shape[1]

    def smooth(point):
        coef = point[:d] - point[d:-1]
        slack = np.maximum(1 - sign * (X @ coef + point[-1]), 0)
        slope = -2 * cost * sign * slack
        gradient = X.T @ slope + l2 * coef
        value = cost @ slack**2 + alpha * point[:-1].sum() + l2 * coef @ coef / 2
        return value, np.r_[alpha + gradient, alpha - gradient, slope.sum()]

    bounds = [(0, None)] * (2 * d) + [(None, None) if fit_intercept else (0, 0)]
    start, options = np.zeros(2 * d + 1), {"ftol": 1e-12}
    return minimize(smooth, start, jac=True, bounds=bounds, options=options).fun


@pytest.mark.parametrize(
    ("alpha", "l2", "fit_intercept", "dense_column"),
    [(1, 0, True, False), (0.5, 3, False, False), (0, 2, True, True)],
)
def test_it_nears_the_optimum_by_itself(alpha, l2, fit_intercept, dense_column):
    rng = np.random.default_rng(1)
    rows, marks, weight = X[:600], Y[:600].T.toarray().astype(float), WEIGHT[:600]
    marks[rng.random(marks.shape) < 0.1] = -1
    if dense_column:
        rows = sparse.hstack([rows, rng.normal(2, 0.3, (600, 1))], "csr")
    design = make_design(rows, weight, fit_intercept)
    coef, intercept = grouped.approximate(
        design,
        grouped.scale_rows(design),
        HingeSettings(True, 1e-4, 100),
        sparse.csr_array(marks),
        HingeObjectives(FACTORS, np.full((N_LABELS, 1), alpha), np.full(N_LABELS, l2)),
        Weights(sparse.csr_array((N_LABELS, rows.shape[1])), np.zeros(N_LABELS)),
    )
    assert intercept.any() == fit_intercept
    for j in 0, 9, N_LABELS - 1:
        cost = weight * np.where(marks[j] > 0, FACTORS[j], marks[j] == 0)
        problem = rows, np.where(marks[j] > 0, 1, -1), cost, alpha, l2
        found = objective(*problem, coef[[j]].toarray()[0], intercept[j])
        assert found == pytest.approx(optimum(*problem, fit_intercept), rel=2e-4)


def hinge(alpha=0.5, **parameters):
    return RobustHingeClassifier(alpha, threshold=None, **parameters)


@pytest.mark.parametrize("tol", [1e-2, 1e-7])
def test_the_gap_is_still_a_certificate(group_sizes, tol):
    model = hinge(tol=tol).fit(X, Y)
    assert sum(group_sizes) >= 16
    assert (model.dual_gap_ <= tol).all()
    for j in 0, N_LABELS - 1:
        problem = X, 2 * Y[:, [j]].toarray()[:, 0] - 1, np.ones(4000), 0.5, 0
        found = objective(*problem, model.coef_[[j]].toarray()[0], model.intercept_[j])
        assert found * (1 - model.dual_gap_[j]) <= optimum(*problem, True)


def test_weights_equal_repeated_rows_at_any_scale(group_sizes):
    repeats = np.repeat(np.arange(4000), WEIGHT.astype(int))
    weighted = hinge("auto", l2="auto").fit(X, Y, WEIGHT)
    repeated = hinge("auto", l2="auto").fit(X[repeats] * 1e30, Y[repeats])
    assert group_sizes
    assert_allclose(
        weighted.decision_function(X), repeated.decision_function(X * 1e30), atol=1e-4
    )


def test_neighbours_and_threads_change_no_bit(group_sizes):
    model, flipped = hinge().fit(X, Y), hinge(n_jobs=2).fit(X, Y[:, ::-1][:, :16])
    assert group_sizes
    same = np.argsort(-Y.sum(axis=0), kind="stable")[:16]
    same = same[same >= 3]
    assert_array_equal(
        model.coef_[same].toarray(), flipped.coef_[N_LABELS - 1 - same].toarray()
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_overflow_leaves_the_label_to_the_solver(group_sizes):
    factors = np.where(np.arange(N_LABELS) == 4, 1e40, 1)
    model = hinge(pos_weight=factors, l2=1, max_iter=6).fit(X, Y)
    assert group_sizes
    assert np.isfinite(model.decision_function(X)).all()
    assert (np.delete(model.dual_gap_, 4) <= model.tol).all()


def test_it_counts_as_an_iteration(group_sizes):
    with pytest.warns(ConvergenceWarning):
        model = hinge(tol=1e-14, max_iter=4).fit(X, Y)
    assert group_sizes
    assert model.n_iter_.max() == 4


def test_a_path_scores_as_separate_fits(group_sizes):
    alphas = [30, 3, 0.5]
    path = RobustHingeClassifierCV(alphas, threshold=None, tol=1e-4).fit(X, Y)
    assert group_sizes
    for alpha, scores in zip(alphas, path.cv_scores_, strict=True):
        alone = RobustHingeClassifierCV([alpha], threshold=None, tol=1e-4).fit(X, Y)
        assert_allclose(scores, alone.cv_scores_[0], atol=1e-3)


@pytest.mark.slow
def test_a_penalised_intercept_is_that_of_liblinear(group_sizes):
    base = LinearSVC(penalty="l1", intercept_scaling=0.1, tol=1e-7, max_iter=10_000)
    model = OneVsAllClassifier(base).fit(X, Y)
    assert group_sizes
    peer = base.fit(X, Y[:, [5]].toarray().ravel())
    assert_allclose(
        model.decision_function(X)[:, 5], peer.decision_function(X), atol=1e-2
    )
