"""A softmax loss on one batch of rows, and its derivatives by the parameters.

Each method adds its results to arrays that it is given.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ..._kernels.newton.products import add_product
from ..._utils.compressed import compressed
from ..._utils.rows import entry_rows
from ..._utils.types import Floats
from ..mixed import MixedRows
from .softmax_losses import SoftmaxLoss
from .split_hessian import HeavyEntries

# An entry is in the exact part of a `SplitHessian` if its share is over this, and over
# the share that all labels start from, unless they are few.
HEAVY_SHARE, MAX_HEAVY_SHARE = 0.01, 0.05


class SparseProducts:
    """Products with some rows of X and a last column of ones."""

    def __init__(self, X: sparse.csr_array) -> None:
        self.every_row = np.arange(X.shape[0], dtype=np.int32)
        X = sparse.hstack([X, sparse.csr_array(np.ones((X.shape[0], 1)))], "csr")
        self.X = compressed(X)
        self.features, columns = np.unique(self.X.indices, return_inverse=True)
        narrow = sparse.csr_array((X.data, columns, X.indptr))
        self.transposed = compressed(narrow.tocsc())

    def scores(self, parameters: Floats) -> Floats:
        scores = np.zeros((len(self.every_row), parameters.shape[1]))
        add_product(self.X, np.ascontiguousarray(parameters), scores, self.every_row)
        return scores

    def add_back(
        self, values: Floats, weight: Floats, out: Floats, *, squared: bool = False
    ) -> None:
        """Add `X.T @ (weight * values)` to `out`; for `squared`, square X first."""
        data, rows, _ = self.transposed
        data = (np.square(data) if squared else data) * weight[rows]
        add_product(self.transposed._replace(data=data), values, out, self.features)


class DenseProducts:
    """The same for dense columns, in their precision, and then any sparse ones."""

    def __init__(self, rows: MixedRows) -> None:
        self.dense, self.width = rows.dense, rows.dense.shape[1]
        self.rest = SparseProducts(rows.sparse) if rows.sparse.nnz else None

    def scores(self, parameters: Floats) -> Floats:
        dtype, rest = self.dense.dtype, parameters[self.width :]
        scores = self.dense @ parameters[: self.width].astype(dtype, copy=False)
        scores += self.rest.scores(rest) if self.rest else rest[-1].astype(dtype)
        return scores

    def add_back(
        self, values: Floats, weight: Floats, out: Floats, *, squared: bool = False
    ) -> None:
        weighted = values * weight[:, None].astype(values.dtype)
        dense = np.square(self.dense) if squared else self.dense
        out[: self.width] += dense.T @ weighted
        if self.rest:
            values = values.astype(np.float64, copy=False)
            self.rest.add_back(values, weight, out[self.width :], squared=squared)
        else:
            out[-1] += weighted.sum(axis=0)


class Batch:
    """Some rows. If it may `keep` their scores, it multiplies by X half as often."""

    def __init__(
        self,
        X: Any,
        Y: sparse.csr_array,
        weight: Floats,
        *,
        loss: type[SoftmaxLoss],
        keep: bool,
    ) -> None:
        self.X, self.weight, self.kind, self.keep = X, weight, loss, keep
        self.positives = entry_rows(Y), Y.indices.astype(np.intp)
        # What is kept: the scores at the parameters, their change along the direction,
        # and the last step that was tried, with the loss there.
        self._scores: Any = None
        self._change: Any = None
        self._tried: Any = None
        # A spent change stays until the next replaces it. If all batches let go of
        # theirs at once, the memory would go back to the system in every step.
        self._searching = False

    def _loss(self, parameters: Floats) -> SoftmaxLoss:
        if self._tried is not None:
            return self._tried[1]
        scores = self.X.scores(parameters)
        if not self.keep:
            return self.kind(scores, self.positives)
        self._scores, self._tried = (
            scores.copy(),
            (0.0, self.kind(scores, self.positives)),
        )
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
        self.X.add_back(loss.gradient(), self.weight, gradient)
        self._add_moments(loss, *moments)

    def _add_moments(self, loss: SoftmaxLoss, *moments: Floats) -> None:
        first, second = moments
        self.X.add_back(curvature := loss.diagonal(), self.weight, first)
        self.X.add_back(curvature, self.weight, second, squared=True)

    def add_hessian_times(
        self, parameters: Floats, direction: Floats, out: Floats
    ) -> None:
        """Add the Hessian at `parameters` times `direction`."""
        product = self._loss(parameters).hessian_times(self.X.scores(direction))
        self.X.add_back(product, self.weight, out)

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
    """A batch that lists its part of a `SplitHessian`, from the row `first_row` on."""

    first_row: int
    entries: HeavyEntries

    def _add_moments(self, loss: SoftmaxLoss, *moments: Floats) -> None:
        """Find the heavy `entries`, and add each label's sum of its other shares."""
        (rest,) = moments
        limit = float(np.clip(1.2 / len(rest), HEAVY_SHARE, MAX_HEAVY_SHARE))
        rows, labels, shares, group_ends = loss.heavy(limit)
        weights = self.weight[rows]
        places = (rows + self.first_row).astype(np.int32), labels.astype(np.int32)
        self.entries = HeavyEntries(*places, shares, weights, group_ends)
        rest += loss.sum_shares(self.weight)
        rest -= np.bincount(labels, weights * shares, len(rest))
