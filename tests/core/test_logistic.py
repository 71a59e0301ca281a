"""The Newton solver of the calibration and the reranker, against other solvers."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression

from sklmulti._core.logistic import fit_logistic


def test_the_logistic_model_equals_scikit_learn():
    rng = np.random.default_rng(0)
    design, weight = rng.normal(size=(200, 3)), rng.random(200)
    y = rng.random(200) < special.expit(design @ [2, -1, 0])
    peer = LogisticRegression(C=1 / 3, fit_intercept=False, tol=1e-10)
    coef = fit_logistic(design, np.zeros(200), y, weight, 3 * np.eye(3))
    assert_allclose(coef, peer.fit(design, y, weight).coef_[0], atol=1e-6)
    # Without a penalty, an offset along the columns only shifts the coefficients.
    plain, shifted = (
        fit_logistic(design, design[:, 0] * s, y, weight, np.zeros((3, 3)))
        for s in (0, 5)
    )
    assert_allclose(plain - shifted, [5, 0, 0], atol=1e-6)


@given(seed=st.integers(0, 99))
def test_bounds_and_a_full_penalty_equal_scipy(seed):
    rng = np.random.default_rng(seed)
    design, root = rng.normal(size=(30, 4)), rng.normal(size=(4, 4))
    # The offset is far from the solution, so full Newton steps would overshoot.
    offset, (y, weight) = 8 * design[:, 0], rng.random((2, 30))
    lower, penalty = np.array([-np.inf, 0, 0, -0.1]), 0.01 * root.T @ root

    def objective(coef):
        z = offset + design @ coef
        losses = -y * special.log_expit(z) - (1 - y) * special.log_expit(-z)
        return weight @ losses + coef @ penalty @ coef / 2

    bounds = optimize.Bounds(lower, np.inf)
    peer = optimize.minimize(objective, np.zeros(4), bounds=bounds, tol=1e-12)
    coef = fit_logistic(design, offset, y, weight, penalty, lower=lower)
    assert_allclose(coef, peer.x, atol=1e-4)
