"""The robust hinge by FISTA on quadratic models, with a certified duality gap.

Each label minimises, over w and b, with m_i = y_i (w.x_i + b)::

    sum_i c_i loss(m_i) + alpha |w|_1 + l2 |w|^2 / 2

An iteration takes the gradient in all features, bounds the error by the duality gap,
and picks a working set: the support and the worst violators. On that set it repeats
FISTA on the loss's quadratic model and a line search on the true objective.

Every choice that affects the iterates rests on weighted sums, never on a count of
rows, so a weight of 2 gives the same model as a repeated row. The exception is a large
dense X, whose Hessian comes from a sample of the rows; there they agree to `tol`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._kernels.hinge.solver import largest_gradient, solve_paths
from ..._utils.compressed import compressed
from ..._utils.types import Floats, Indices
from ..interrupt import checkpoint
from ..solution import Solution
from .design import Design, Weights


class HingeSettings(NamedTuple):
    """The loss, and when to stop."""

    squared: bool
    tol: float
    max_iter: int
    # The intercept's L1 penalty, over the first alpha. It needs a design with no
    # offset, and leaves the gap open for a label whose intercept would reach 0.
    intercept_penalty: float = 0.0
    # A label whose working set would hold more of the design's `occupied` than this is
    # left for `grouped`: it stops with an infinite gap, at this and later alphas.
    max_entries: float = np.inf


class HingeObjectives(NamedTuple):
    """What differs between the labels' problems."""

    pos_weight: Floats
    alphas: Floats  # a row per label: one value, or a descending path
    l2: Floats

    def take(self, labels: Indices | slice) -> "HingeObjectives":
        return HingeObjectives(*(part[labels] for part in self))


def solve(
    design: Design,
    settings: HingeSettings,
    positives: sparse.csr_array,
    objectives: HingeObjectives,
    start: Weights | None = None,
    spent: NDArray[np.int32] | int = 0,
) -> list[Solution]:
    """Fit the labels whose rows `positives` lists; return a solution per alpha.

    An entry below 0 marks a row where the label is unknown. A label on no known row or
    on all gets no weights and an infinite intercept. An intercept in `start` that is
    not finite is left to the solver. The iterations count on from those `spent` on the
    start. The indices of the weights are not sorted.
    """
    n_labels, n_features = positives.shape[0], len(design.offset)
    if start is None:
        nothing = sparse.csr_array((n_labels, n_features))
        start = Weights(nothing, np.full(n_labels, np.nan))
    else:
        start = design.import_weights(start)
    *arrays, intercept, n_iter, gap = solve_paths(
        design,
        settings,
        compressed(positives),
        objectives,
        compressed(start.coef),
        start.intercept,
        np.full(n_labels, settings.max_iter - spent, np.int32),
        checkpoint,
    )
    coef, intercept = design.export_weights(arrays, intercept)
    found = Solution(coef, intercept, spent + n_iter, gap <= settings.tol, gap)
    n_alphas = objectives.alphas.shape[1]
    if n_alphas == 1:
        return [found]
    return [
        Solution._make(part[a::n_alphas] for part in found) for a in range(n_alphas)
    ]


def zeroing_alpha(
    design: Design,
    settings: HingeSettings,
    positives: sparse.csr_array,
    pos_weight: Floats,
) -> float:
    """Return the least alpha at which these labels need no weight at all."""
    lines = compressed(positives)
    return largest_gradient(design, settings, lines, pos_weight, checkpoint)
