"""Logistic regression on a few columns, for the calibration and the reranker.

scikit-learn's takes no offset, no bounds and no matrix as its penalty.
"""

import numpy as np
from scipy import linalg, optimize, special

from .._utils.types import Floats, Mask

MAX_NEWTON_STEPS = 100


def fit_logistic(
    design: Floats,
    offset: Floats,
    y: Floats | Mask,
    weight: Floats,
    penalty: Floats,
    *,
    tol: float = 1e-7,
    start: Floats | None = None,
    lower: Floats | float = -np.inf,
) -> Floats:
    """Minimise the log loss of `offset + design @ coef`, with `coef >= lower`.

    The penalty is `coef @ penalty @ coef / 2`. Newton's method stops once a step
    promises to lower the objective by a share of less than `tol`.
    """

    def objective(coef: Floats) -> float:
        loss = log_loss(offset + design @ coef, y, weight)
        return loss + float(coef @ penalty @ coef) / 2

    coef = np.zeros(design.shape[1]) if start is None else start
    value = objective(coef)
    for _ in range(MAX_NEWTON_STEPS):
        proba = special.expit(offset + design @ coef)
        gradient = (weight * (proba - y)) @ design + penalty @ coef
        scaled = design * np.sqrt(weight * proba * (1 - proba))[:, None]
        hessian = scaled.T @ scaled + penalty
        root = linalg.cholesky(hessian + 1e-12 * np.diag(np.diag(hessian)))
        step = linalg.cho_solve((root, False), -gradient)
        if (coef + step < lower).any():
            # Take the feasible step that is nearest in the norm of the Hessian.
            bounds = lower - coef, np.inf
            step = optimize.lsq_linear(root, root @ step, bounds, method="bvls").x
        if -gradient @ step <= tol * value:
            return coef + step
        while (trial := objective(coef + step)) > value:
            step /= 2
        coef, value = coef + step, trial
    return coef


def log_loss(log_odds: Floats, y: Floats | Mask, weight: Floats) -> float:
    """Return the weighted sum of the log losses, for targets from 0 to 1."""
    # This is log(1 + exp(z)) - y * z, without the difference of two large numbers.
    losses = np.log1p(np.exp(-np.abs(log_odds)))
    losses += (1.0 * (log_odds > 0) - y) * log_odds
    return float(np.sum(weight * losses))
