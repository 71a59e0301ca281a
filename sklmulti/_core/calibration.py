"""Fit the map from a model's own probabilities to calibrated ones."""

import numpy as np
from scipy import linalg, optimize, sparse, special

from .._kernels.binning import MIDDLE_BIN, log_odds_at
from .._scoring.links import LOWEST, NEVER
from .._scoring.scores import Scores
from .._utils.types import Floats

# The map of a multilabel model is linear in the log-odds between knots so many bins
# apart. It pays this much for the squared change in slope at each, and a little for a
# slope other than 1, which decides only where the data cannot.
BINS_PER_KNOT = 20
STIFFNESS, PULL_TO_IDENTITY = 2.0, 1e-3
# The least rise between knots, and the slope beyond the data, where caution is due.
MIN_RISE, OUTER_SLOPE = 0.02, 0.2
MAX_NEWTON_STEPS = 100
# With more weight, the smoothing of the targets would be lost in rounding.
MAX_WEIGHT = 1e12

# A temperature is fitted on each row's most probable classes, within these bounds.
N_BEST_CLASSES = 32
TEMPERATURES = 0.05, 50.0


def fit_log_odds_map(listed: Floats, right: Floats) -> Floats | None:
    """Return the knots and values of a strictly increasing map of log-odds.

    It minimises the log loss, given the weight of all entries and of the positive ones
    in each bin. The targets are smoothed as by Platt, so that separable or tiny data
    gives no certainty.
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
    ramps = (log_odds_at(bins)[:, None] - knots[:-1]) / np.diff(knots)
    design = np.column_stack([np.ones(len(bins)), np.clip(ramps, 0, 1)])
    rises = np.eye(len(knots))[1:]
    prior = np.vstack(
        [STIFFNESS**0.5 * np.diff(rises, axis=0), PULL_TO_IDENTITY**0.5 * rises]
    )
    values = np.cumsum(_minimise_log_loss(design, listed, right, prior))
    below, above = values[0] - OUTER_SLOPE, values[-1] + OUTER_SLOPE
    return np.array([[knots[0] - 1, *knots, knots[-1] + 1], [below, *values, above]])


def _minimise_log_loss(
    design: Floats, listed: Floats, right: Floats, prior: Floats
) -> Floats:
    """Bounded Newton steps, under the penalty |prior @ (parameters - 1)|^2 / 2."""

    def objective(parameters: Floats) -> float:
        z = design @ parameters
        penalty = np.sum((prior @ (parameters - 1)) ** 2) / 2
        return float(listed @ np.logaddexp(0, z) - right @ z + penalty)

    lower = np.append(-np.inf, np.full(design.shape[1] - 1, MIN_RISE))
    parameters = np.maximum(lower, 0.0)
    parameters[0] = special.logit(right.sum() / listed.sum())
    value, ridge = objective(parameters), prior.T @ prior
    for _ in range(MAX_NEWTON_STEPS):
        proba = special.expit(design @ parameters)
        gradient = design.T @ (listed * proba - right) + ridge @ (parameters - 1)
        hessian = (design.T * (listed * proba * (1 - proba))) @ design + ridge
        root = linalg.cholesky(hessian + 1e-12 * np.diag(np.diag(hessian)))
        goal = linalg.solve_triangular(root, -gradient, trans="T")
        bounds = lower - parameters, np.inf
        step = optimize.lsq_linear(root, goal, bounds, method="bvls").x
        if -gradient @ step <= 1e-12 * value:
            return parameters + step
        while (trial := objective(parameters + step)) > value:
            step /= 2
        parameters, value = parameters + step, trial
    return parameters


def summarise_classes(proba: Scores, Y: sparse.csr_array, weight: Floats) -> Floats:
    """Return each row's weight, whether it is right, and its best probabilities."""
    top, values = proba.top_k(min(N_BEST_CLASSES, Y.shape[1]))
    tied = values >= values[:, :1] * (1 - 1e-9)  # then no name of a class is favoured
    right = (tied & (top == Y.indices[:, None])).sum(axis=1) / tied.sum(axis=1)
    # A row whose class the model was never shown says nothing of its confidence.
    return np.column_stack([weight, right, values])[proba.at(Y) > NEVER]


def fit_temperature(summaries: Floats, n_classes: int) -> float | None:
    """Return the temperature at which the mean confidence equals the accuracy.

    Unlike the log loss, this is not swayed by a few rows whose class was ruled out.
    The accuracy counts one more right row and one more wrong one, so it is never 1.
    """
    summaries = summaries[summaries[:, 3] > np.finfo(float).tiny]  # it had two classes
    if len(summaries) == 0:
        return None
    weight, right, best = summaries[:, 0], summaries[:, 1], summaries[:, 2:]
    accuracy = (weight @ right + 1) / (weight.sum() + 2)
    # The other classes are taken to share what is left equally.
    n_others = n_classes - best.shape[1]
    others = np.minimum((1 - best.sum(axis=1)) / max(n_others, 1), best[:, -1])
    gaps = np.log(np.maximum(np.column_stack([best, others]), LOWEST) / best[:, :1])
    sizes = np.append(np.ones(best.shape[1]), n_others)

    def overconfidence(log_temperature: float) -> float:
        confidence = 1 / (np.exp(gaps / np.exp(log_temperature)) @ sizes)
        return float(np.average(confidence, weights=weight) - accuracy)

    low, high = np.log(TEMPERATURES)
    if overconfidence(high) >= 0:
        return TEMPERATURES[1]
    if overconfidence(low) <= 0:  # the scores hardly differ, so nothing is learnt
        return None
    return float(np.exp(optimize.brentq(overconfidence, low, high, xtol=1e-10)))
