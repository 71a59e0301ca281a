"""A logistic regression with an offset, which scikit-learn's does not take."""

import numpy as np
from scipy import linalg, special

from .._utils.types import Floats, Mask

MAX_NEWTON_STEPS, TOLERANCE = 30, 1e-7


def fit_logistic(
    design: Floats, offset: Floats, y: Mask, weight: Floats, ridge: float
) -> Floats:
    """Minimise the log loss of `offset + design @ coef`, plus ridge * |coef|^2 / 2."""

    def objective(coef: Floats) -> float:
        penalty = ridge * float(coef @ coef) / 2
        return log_loss(offset + design @ coef, y, weight) + penalty

    coef = np.zeros(design.shape[1])
    value = objective(coef)
    for _ in range(MAX_NEWTON_STEPS):
        proba = special.expit(offset + design @ coef)
        gradient = (weight * (proba - y)) @ design + ridge * coef
        scaled = design * np.sqrt(weight * proba * (1 - proba))[:, None]
        step = linalg.lstsq(scaled.T @ scaled + ridge * np.eye(len(coef)), gradient)[0]
        if gradient @ step <= TOLERANCE * value:
            return coef - step
        while (trial := objective(coef - step)) > value:
            step /= 2
        coef, value = coef - step, trial
    return coef


def log_loss(log_odds: Floats, y: Mask, weight: Floats) -> float:
    """Return the weighted sum of the negative log-likelihoods."""
    return float(np.sum(weight * np.logaddexp(0, np.where(y, -log_odds, log_odds))))
