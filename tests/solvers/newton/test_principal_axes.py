import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from sklmulti import SigmoidClassifier
from sklmulti._solvers.newton.principal_axes import PrincipalAxes
from sklmulti._solvers.newton.settings import NewtonSettings

RNG = np.random.default_rng(0)
X = RNG.normal(size=(4000, 40)).astype(np.float32)
y = X @ RNG.normal(size=40) + RNG.normal(size=4000) > 0
WEIGHT = np.ones(4000)


def excess_over_optimum(X, tol, peer_tol):
    """Return by what share a fit on principal axes misses the least objective."""
    assert PrincipalAxes.suit(X, WEIGHT, 1)
    model = SigmoidClassifier(1.0, pos_weight=None, threshold=None, tol=tol).fit(X, y)
    X = X.astype(np.float64)
    best = LogisticRegression(solver="newton-cholesky", tol=peer_tol).fit(X, y)

    def objective(fitted):
        margins = (2 * y - 1) * (X @ fitted.coef_[0] + fitted.intercept_[0])
        return np.sum(fitted.coef_**2) / 2 - special.log_expit(margins).sum()

    return objective(model) / objective(best) - 1


def test_float32_is_kept_where_it_is_enough():
    axes = PrincipalAxes.of(X, WEIGHT, NewtonSettings(True, 1e-4, 100))
    assert axes.rows.dense.dtype == np.float32


def test_a_tolerance_beyond_float32_is_reached():
    assert abs(excess_over_optimum(X, 1e-16, 1e-14)) < 1e-14


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_huge_columns_do_not_round_away_the_others():
    huge = X.copy()
    huge[:, :2] += 1e6 * np.random.default_rng(1).normal(size=(4000, 1))
    assert abs(excess_over_optimum(huge, 1e-6, 1e-8)) < 1e-6
