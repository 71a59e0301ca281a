"""The squared hinge with an L2 penalty, by dual coordinate ascent on many labels.

It has the objective of `solver`, and is several times faster where `suits` holds. A
step on one row's dual variable u (Hsieh et al., ICML 2008) serves sixteen labels, in
float32. With an L1 penalty too, the weights are X'(y u) / l2, soft-thresholded.

The intercept is the weight of a constant column. To leave it unpenalised, its penalty
is centred on its value anew after each epoch. The duality gap is summed over the rows
as they are visited, so it is an estimate, which usually lags behind the model.
"""

import numpy as np
from scipy import sparse

from ..._kernels.hinge.coordinate import WIDTH as WIDTH
from ..._kernels.hinge.coordinate import CoordinateAscent
from ..._utils.compressed import compressed, with_values
from ..._utils.label_weights import weight_unit
from ..._utils.types import Floats
from ..interrupt import checkpoint
from ..solution import Solution
from .solver import HingeObjectives, HingeSettings

# The square of the intercept's column, over the mean squared length of a row.
BIAS_SQUARE = 0.1
# Steps are over-relaxed by this factor, as an L1 penalty lowers the curvature.
L1_RELAXATION = 1.5
# Rounding in float32 hides a smaller gap.
MIN_TOL = 1e-9


def suits(
    X: sparse.csr_array,
    weight: Floats,
    l2: float,
    settings: HingeSettings,
    intercept_scaling: float = 0.0,
) -> bool:
    """Whether the problem is conditioned well enough to take few epochs."""
    if not (settings.squared and l2 > 0 and settings.tol >= MIN_TOL):
        return False
    lengths = with_values(X, X.data**2) @ np.ones(X.shape[1]) + intercept_scaling**2
    condition = 2 * np.average(weight * lengths, weights=weight) / l2
    return bool((1 + condition) * np.log(1 / settings.tol) <= settings.max_iter)


def solve(
    X: sparse.csr_array,
    weight: Floats,
    settings: HingeSettings,
    positives: sparse.csr_array,
    objectives: HingeObjectives,
    *,
    intercept_scaling: float | None,
) -> Solution:
    """Fit the labels whose rows `positives` lists, on rows from `repeats.merge_rows`.

    The intercept is penalised as the weight of a column of `intercept_scaling`, by the
    L2 penalty alone. None leaves it unpenalised, and 0 fixes it at 0.
    """
    # In these units the rounding to float32 does not depend on the scale of the data.
    unit = weight_unit(weight)
    weight, scale = weight / unit, np.sqrt(objectives.l2.max(initial=0) / unit)
    values = (X.data / scale).astype(np.float32)
    square = with_values(X, values * values) @ np.ones(X.shape[1], np.float32)
    if intercept_scaling is None:
        bias_square = BIAS_SQUARE * (np.average(square, weights=weight) or 1.0)
    else:
        bias_square = (intercept_scaling / scale) ** 2
    free = intercept_scaling is None
    options = {
        "bias_square": bias_square,
        "free_intercept": free,
        "relaxation": L1_RELAXATION if objectives.alphas.any() else 1.0,
        "tol": settings.tol,
        "max_iter": settings.max_iter,
    }
    rows = values, *compressed(X)[1:], X.shape[1], weight.astype(np.float32), square
    ascent = CoordinateAscent(*rows, options, checkpoint)

    positive = positives @ weight
    positive, negative = objectives.pos_weight * positive, weight.sum() - positive
    parameters = np.array(
        [
            objectives.pos_weight,
            objectives.alphas[:, 0] / (unit * scale),
            objectives.l2 / (unit * scale**2),
            free * (positive - negative) / (positive + negative),
        ]
    )
    weights, intercept, n_iter, gap = ascent.fit(compressed(positives), parameters)
    arrays = np.divide(weights[0], scale, dtype=np.float64), *weights[1:]
    coef = sparse.csr_array(arrays, shape=(positives.shape[0], X.shape[1]))
    return Solution(coef, intercept, n_iter, gap <= settings.tol, gap)
