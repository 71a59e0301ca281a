"""What the Newton solvers of the sigmoid and the softmax have in common."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._utils.types import Floats, Mask

# The share of the Hessian's diagonal in the preconditioner. Any share undoes the
# columns' scales; a small one keeps the eigenvalues that cluster at alpha together.
DAMPING = 0.1
# Conjugate gradients stop when they have shrunk the remainder by this factor.
FORCING = 0.3
MAX_CONJUGATE_STEPS = 500
# A gradient g leaves a duality gap of |g|^2 / (2 alpha), which rounding alone would
# keep open on a huge column. So there alpha is raised by this share of its curvature.
RESOLUTION = 1e-8
# `tol` is relative to the objective plus this share of its value at the start. On
# separable rows it would otherwise chase an objective that falls towards 0.
NEGLIGIBLE = 1e-8

# A step is good once Newton's method would change it by less than this share.
ACCURACY = 0.1
# No trial is further than this factor from the last, so flat ends do no harm.
GROWTH = 4.0
MAX_TRIALS = 60


class NewtonSettings(NamedTuple):
    """Whether there is an intercept, and when to stop."""

    fit_intercept: bool
    tol: float
    max_iter: int


def remainders_to_keep(size: int) -> int:
    """Return against how many of its first remainders, of `size`, to orthogonalise.

    Conjugate gradients lose their orthogonality on correlated columns. That costs
    steps, and blows rounding up until dense and sparse X give different models.
    """
    return min(64, 2**18 // size)


class LineSearch:
    """Newton's method inside a shrinking bracket, on several lines at once.

    Iterate to get steps to try, and `report` on each; the last is the result. Values
    of the function are not used, as their differences drown in rounding near the
    optimum. A line that is not `active` keeps a step of 0.
    """

    def __init__(self, active: Mask) -> None:
        self.active, self.step = active.copy(), active.astype(np.float64)
        self.low: Floats = np.zeros(len(active))
        self.high: Floats = np.full(len(active), np.inf)

    def __iter__(self) -> Iterator[Floats]:
        for _ in range(MAX_TRIALS):
            yield self.step
            if not self.active.any():
                return

    def report(self, slope: Floats, curvature: Floats) -> None:
        """Take the first and second derivatives at the last step."""
        step = self.step
        self.low = np.where(slope < 0, step, self.low)
        self.high = np.where(slope < 0, self.high, step)
        with np.errstate(all="ignore"):
            newton = step - slope / curvature
        self.active &= ~(np.abs(slope) <= ACCURACY * step * np.abs(curvature))
        newton = np.minimum(np.maximum(newton, step / GROWTH), step * GROWTH)
        inside = (self.low < newton) & (newton < self.high)
        trial = np.where(inside, newton, (self.low + self.high) / 2)
        self.step = np.where(self.active, trial, step)
