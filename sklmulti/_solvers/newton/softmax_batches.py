"""A softmax loss on one batch of rows, and its derivatives by the parameters.

Each method adds its results to arrays that it is given.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ..._utils.rows import entry_rows
from ..._utils.types import Floats
from .products import MixedProducts, SparseProducts
from .softmax_losses import ExclusiveLoss
from .split_hessian import HeavyEntries

# An entry is in the exact part of a `SplitHessian` if its softmax share is somewhat
# above the 1 / n_labels that all start from. That limit is kept between these two.
MIN_HEAVY_SHARE, MAX_HEAVY_SHARE = 0.01, 0.05


class Batch:
    """Some rows. If it may `keep` their scores, it multiplies by X half as often."""

    def __init__(
        self,
        X: MixedProducts | SparseProducts,
        Y: sparse.csr_array,
        weight: Floats,
        first_row: int,
        loss: type[ExclusiveLoss],
        keep: bool,
    ) -> None:
        self.X, self.weight, self.kind, self.keep = X, weight, loss, keep
        self.first_row = first_row
        self.positives = entry_rows(Y), Y.indices.astype(np.intp)
        # What is kept: the scores at the parameters, their change along the direction,
        # and the last step that was tried, with the loss there.
        self._scores: Any = None
        self._change: Any = None
        self._tried: Any = None
        # An old change stays until the next replaces it. If all batches freed
        # theirs at once, the memory would go back to the system in every step.
        self._searching = False

    def _loss(self, parameters: Floats) -> ExclusiveLoss:
        if self._tried is not None:
            return self._tried[1]
        scores = self.X.scores(parameters)
        if not self.keep:
            return self.kind(scores, self.positives)
        self._scores = scores.copy()
        self._tried = 0.0, self.kind(scores, self.positives)
        return self._tried[1]

    def expand(
        self, parameters: Floats, value: Floats, gradient: Floats, *moments: Floats
    ) -> None:
        """Add the value, the gradient, and the sums of h x and of h x^2."""
        if self._searching:  # the last step tried was taken
            self._scores += self._tried[0] * self._change
            self._searching = False
        loss = self._loss(parameters)
        value += self.weight @ loss.values
        self.X.add_transposed(loss.gradient(), self.weight, gradient)
        self.add_moments(loss, *moments)

    def add_moments(self, loss: ExclusiveLoss, *moments: Floats) -> None:
        """Add the last two of those."""
        first, second = moments
        self.X.add_transposed(curvature := loss.diagonal(), self.weight, first)
        self.X.add_transposed(curvature, self.weight, second, squared=True)

    def add_hessian_times(
        self, parameters: Floats, direction: Floats, out: Floats
    ) -> None:
        """Add the Hessian at `parameters` times `direction`."""
        product = self._loss(parameters).hessian_times(self.X.scores(direction))
        self.X.add_transposed(product, self.weight, out)

    def add_along(
        self, parameters: Floats, direction: Floats, step: float, out: Floats
    ) -> None:
        """Add the first and second derivative along `direction`, at `step`."""
        change = self._change if self._searching else self.X.scores(direction)
        scores = step * change
        scores += self._scores if self.keep else self.X.scores(parameters)
        loss = self.kind(scores, self.positives)
        if self.keep:
            self._change, self._tried, self._searching = change, (step, loss), True
        out += [self.weight @ derivative for derivative in loss.along(change)]


class SplitBatch(Batch):
    """A batch that lists its part of a `SplitHessian`."""

    entries: HeavyEntries

    def add_moments(self, loss: ExclusiveLoss, *moments: Floats) -> None:
        """Find the heavy `entries`, and add each label's sum of its other shares."""
        (rest,) = moments
        limit = float(np.clip(1.2 / len(rest), MIN_HEAVY_SHARE, MAX_HEAVY_SHARE))
        rows, labels, shares, group_ends = loss.heavy(limit)
        weights = self.weight[rows]
        places = (rows + self.first_row).astype(np.int32), labels.astype(np.int32)
        self.entries = HeavyEntries(*places, shares, weights, group_ends)
        rest += loss.sum_shares(self.weight)
        rest -= np.bincount(labels, weights * shares, len(rest))
