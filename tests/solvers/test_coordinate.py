import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.svm import LinearSVC

from sklmulti import RobustHingeClassifier
from sklmulti._solvers.hinge import coordinate
from sklmulti._solvers.hinge.solver import HingeObjectives, HingeSettings
from sklmulti.datasets import make_long_tail_classification

X, Y = (
    sparse.csr_array(A)
    for A in make_long_tail_classification(300, 80, 20, random_state=0)
)
WEIGHT = np.random.default_rng(0).uniform(1, 3, 300)
TIGHT = HingeSettings(squared=True, tol=1e-9, max_iter=2000)


def solve(alpha, l2, pos_weight, intercept_scaling):
    objectives = HingeObjectives(pos_weight, np.full((20, 1), alpha), np.full(20, l2))
    return coordinate.solve(
        X, WEIGHT, TIGHT, Y.T.tocsr(), objectives, intercept_scaling=intercept_scaling
    )


@pytest.mark.parametrize("alpha", [0.0, 0.7])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_it_reaches_the_optimum_of_proximal_gradient(alpha, fit_intercept):
    factors = np.linspace(0.5, 4, 20)
    expected = RobustHingeClassifier(
        alpha,
        l2=2,
        pos_weight=factors,
        fit_intercept=fit_intercept,
        threshold=None,
        tol=1e-12,
    ).fit(X, Y, WEIGHT)
    coef, intercept, *_, gap = solve(
        alpha, 2.0, factors, None if fit_intercept else 0.0
    )
    assert_allclose(coef.toarray(), expected.coef_.toarray(), atol=1e-3)
    assert_allclose(intercept, expected.intercept_, atol=1e-3)
    assert (gap <= 1e-9).all()


def test_a_penalised_intercept_is_that_of_liblinear():
    coef, intercept, *_ = solve(0.0, 2.0, np.ones(20), 0.5)
    for j in 0, 19:
        peer = LinearSVC(C=0.5, intercept_scaling=0.5, tol=1e-10)
        peer.fit(X, Y[:, [j]].toarray().ravel(), WEIGHT)
        assert_allclose(coef[[j]].toarray(), peer.coef_, atol=1e-3)
        assert_allclose(intercept[j], peer.intercept_[0], atol=1e-3)


def test_a_long_ascent_can_be_interrupted(monkeypatch):
    def press_control_c():
        raise KeyboardInterrupt

    monkeypatch.setattr(coordinate, "checkpoint", press_control_c)
    with pytest.raises(KeyboardInterrupt):
        solve(0.0, 1e-6, np.ones(20), None)  # too weak a penalty to converge


def test_a_label_does_not_depend_on_its_group():
    factors = np.linspace(0.5, 4, 20)
    objectives = HingeObjectives(factors, np.full((20, 1), 0.1), np.full(20, 2.0))

    def fit(labels):
        problem = TIGHT._replace(tol=1e-3), Y.T.tocsr()[labels], objectives.take(labels)
        return coordinate.solve(X, WEIGHT, *problem, intercept_scaling=None)

    together, alone = fit(np.arange(20)), fit(np.array([17]))
    assert coordinate.WIDTH == 16
    assert_array_equal(together.coef[[17]].toarray(), alone.coef.toarray())
