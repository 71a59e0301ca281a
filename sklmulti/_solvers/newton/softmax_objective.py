"""A softmax loss summed over rows, which go through in batches.

Parameters are one array with a column per label: a row per feature, then a last row
of intercepts. Scores are never kept, so memory does not grow with rows x labels.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ..._kernels.newton.products import add_product
from ..._utils.compressed import compressed
from ..._utils.rows import entry_rows, row_batches
from ..._utils.types import Floats
from .. import interrupt
from .softmax_losses import SoftmaxLoss

# The scores of a batch should stay in the cache, yet its products be worth a call.
BATCH_SCORES = 2**17
FEWEST_ROWS = 64


class _DenseBatch:
    """Products with some rows of X and a last column of ones."""

    def __init__(self, X: Floats, weight: Floats) -> None:
        self.X, self.weight = X, weight

    def scores(self, parameters: Floats) -> Floats:
        return self.X @ parameters[:-1] + parameters[-1]

    def add_back(self, values: Floats, out: Floats, *, squared: bool = False) -> None:
        """Add `X.T @ (weight * values)` to `out`; for `squared`, square X first."""
        values = values * self.weight[:, None]
        out[:-1] += (np.square(self.X) if squared else self.X).T @ values
        out[-1] += values.sum(axis=0)


class _SparseBatch:
    """`_DenseBatch` at a cost that follows the stored values, not the features."""

    def __init__(self, X: sparse.csr_array, weight: Floats) -> None:
        self.weight, self.rows = weight, np.arange(len(weight), dtype=np.int32)
        X = sparse.hstack([X, sparse.csr_array(np.ones((len(weight), 1)))], "csr")
        self.X = compressed(X)
        self.features, columns = np.unique(self.X.indices, return_inverse=True)
        narrow = sparse.csr_array((X.data, columns, X.indptr))
        self.transposed = compressed(narrow.tocsc())

    def scores(self, parameters: Floats) -> Floats:
        scores = np.zeros((len(self.rows), parameters.shape[1]))
        add_product(self.X, parameters, scores, self.rows)
        return scores

    def add_back(self, values: Floats, out: Floats, *, squared: bool = False) -> None:
        data, rows, _ = self.transposed
        data = (np.square(data) if squared else data) * self.weight[rows]
        add_product(self.transposed._replace(data=data), values, out, self.features)


class Objective:
    """The weighted sum of a loss of the scores, and its derivatives; no penalty."""

    def __init__(
        self, X: Any, Y: sparse.csr_array, weight: Floats, loss: type[SoftmaxLoss]
    ) -> None:
        self.loss, self.batches, self.positives = loss, [], []
        kind = _SparseBatch if sparse.issparse(X) else _DenseBatch
        width = Y.shape[1] if sparse.issparse(X) else max(Y.shape[1], X.shape[1])
        for rows in row_batches(len(weight), max(FEWEST_ROWS, BATCH_SCORES // width)):
            labels = Y[rows]
            self.batches.append(kind(X[rows], weight[rows]))
            self.positives.append((entry_rows(labels), labels.indices.astype(np.intp)))

    def _losses(self, parameters: Floats) -> Iterator[tuple[Any, SoftmaxLoss]]:
        for batch, positives in zip(self.batches, self.positives, strict=True):
            interrupt.checkpoint()
            yield batch, self.loss(batch.scores(parameters), positives)

    def expand(self, parameters: Floats) -> tuple[float, Floats, Floats, Floats]:
        """Return the value, the gradient, and the sums of h x and of h x^2.

        There h is the diagonal of a row's Hessian, and x is 1 for the intercepts.
        """
        value = 0.0
        gradient, first, second = (np.zeros(parameters.shape) for _ in range(3))
        for batch, loss in self._losses(parameters):
            value += float(batch.weight @ loss.values)
            batch.add_back(loss.gradient(), gradient)
            batch.add_back(curvature := loss.diagonal(), first)
            batch.add_back(curvature, second, squared=True)
        return value, gradient, first, second

    def hessian_times(self, parameters: Floats, direction: Floats) -> Floats:
        """Return the Hessian at `parameters` times `direction`."""
        product = np.zeros(parameters.shape)
        for batch, loss in self._losses(parameters):
            batch.add_back(loss.hessian_times(batch.scores(direction)), product)
        return product

    def along(self, parameters: Floats, direction: Floats) -> tuple[float, float]:
        """Return the first and second derivative along `direction`."""
        slope = curvature = 0.0
        for batch, loss in self._losses(parameters):
            change = batch.scores(direction)
            slope += batch.weight @ np.einsum("ij,ij->i", loss.gradient(), change)
            product = loss.hessian_times(change)
            curvature += batch.weight @ np.einsum("ij,ij->i", product, change)
        return slope, curvature
