"""Fit the map from a model's own probabilities to calibrated ones."""

from collections.abc import Callable

import numpy as np
from scipy import optimize, special

from .._kernels.binning import MIDDLE_BIN, log_odds_at
from .._scoring.links import LOWEST, NEVER
from .._utils.types import Floats
from .logistic import fit_logistic

# The map of a multilabel model is piecewise linear in the log-odds. Its knots are this
# many bins apart, which is one unit of log-odds except in the far tails.
BINS_PER_KNOT = 20
# The penalties on the squared change in slope at each knot, and on a slope other than
# 1. The second is tiny, and decides only where there is no data.
STIFFNESS, PULL_TO_IDENTITY = 2.0, 1e-3
# The least rise between two knots; and the slope beyond the data, which is low so that
# unusually large scores do not become certainties.
MIN_RISE, OUTER_SLOPE = 0.02, 0.2
# With more weight, the smoothing of the targets would be lost in rounding.
MAX_WEIGHT = 1e12

# A temperature is fitted on each row's most probable classes, within these bounds.
N_BEST_CLASSES = 32
TEMPERATURES = 0.05, 50.0


def fit_log_odds_map(listed: Floats, right: Floats) -> Floats | None:
    """Return the knots and values of a strictly increasing map of log-odds.

    It minimises the log loss, given each bin's weight of all entries, `listed`, and of
    the positive ones, `right`. The targets are smoothed as in Platt scaling, so that
    separable or tiny data gives no probability of 0 or 1.
    """
    bins = np.flatnonzero(listed)
    if len(bins) == 0:
        return None
    shrink = min(1.0, MAX_WEIGHT / listed.sum())
    listed, right = shrink * listed[bins], shrink * right[bins]
    wrong = np.maximum(listed - right, 0)
    right = right * (1 - 1 / (right.sum() + 2)) + wrong / (wrong.sum() + 2)

    first, last = (bins[[0, -1]] - MIDDLE_BIN) // BINS_PER_KNOT
    knots = log_odds_at(MIDDLE_BIN + BINS_PER_KNOT * np.arange(first, last + 2))
    # The parameters are the value at the first knot, and the rise to each next one.
    # The coefficients are the parameters minus 1, which the penalty pulls towards 0.
    ramps = (log_odds_at(bins)[:, None] - knots[:-1]) / np.diff(knots)
    design = np.column_stack([np.ones(len(bins)), np.clip(ramps, 0, 1)])
    rises = np.eye(len(knots))[1:]
    bends = np.diff(rises, axis=0)
    penalty = STIFFNESS * bends.T @ bends + PULL_TO_IDENTITY * rises.T @ rises
    lower = np.append(-np.inf, np.full(len(rises), MIN_RISE)) - 1
    start = np.append(special.logit(right.sum() / listed.sum()) - 1, lower[1:])
    offset, y = design.sum(axis=1), right / listed
    coef = fit_logistic(
        design, offset, y, listed, penalty, tol=1e-12, start=start, lower=lower
    )
    values = np.cumsum(coef + 1)
    below, above = values[0] - OUTER_SLOPE, values[-1] + OUTER_SLOPE
    return np.array([[knots[0] - 1, *knots, knots[-1] + 1], [below, *values, above]])


def confidence_of(best: Floats, n_classes: int) -> Callable[[float], Floats]:
    """Return a function from a temperature to each row's highest probability.

    Of each row, `best` has the highest ones. The other classes share the rest equally.
    """
    n_others = n_classes - best.shape[1]
    others = np.minimum((1 - best.sum(axis=1)) / max(n_others, 1), best[:, -1])
    gaps = np.log(np.maximum(np.column_stack([best, others]), LOWEST) / best[:, :1])
    sizes = np.append(np.ones(best.shape[1]), max(n_others, 0))
    return lambda temperature: 1 / (np.exp(gaps / temperature) @ sizes)


def fit_temperature(summaries: Floats, n_classes: int) -> float | None:
    """Return the temperature at which the mean confidence equals the accuracy.

    A summary has a row's weight, whether it is right, and its highest probabilities.
    Unlike the log loss, this is not swayed by a few rows whose class was ruled out.
    The accuracy counts one more right row and one more wrong one, so it is never 1.
    """
    # Leave out the rows of a model that knew one class, and so has no second best.
    summaries = summaries[summaries[:, 3] > NEVER]
    if len(summaries) == 0:
        return None
    weight, right, best = summaries[:, 0], summaries[:, 1], summaries[:, 2:]
    accuracy = (weight @ right + 1) / (weight.sum() + 2)
    confidence = confidence_of(best, n_classes)

    def overconfidence(log_temperature: float) -> float:
        found = confidence(np.exp(log_temperature))
        return float(np.average(found, weights=weight) - accuracy)

    low, high = np.log(TEMPERATURES)
    if overconfidence(high) >= 0:
        return TEMPERATURES[1]
    if overconfidence(low) <= 0:  # the scores hardly differ, so leave them as they are
        return None
    return float(np.exp(optimize.brentq(overconfidence, low, high, xtol=1e-10)))
