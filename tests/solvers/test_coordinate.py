import numpy as np
import pytest
from numpy.testing import assert_allclose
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
    coef, intercept, _, gap = solve(alpha, 2.0, factors, None if fit_intercept else 0.0)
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
