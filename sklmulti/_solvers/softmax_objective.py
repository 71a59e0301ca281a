"""A softmax loss summed over rows, which go through in batches.

Parameters are one array with a column per label: a row per feature, then a last row
of intercepts. Scores are never kept, so memory does not grow with rows x labels.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._rows import entry_rows, row_batches
from . import interrupt
from .centring import Floats
from .softmax_losses import Entries, Loss

# The scores of a batch should stay in the cache, yet its products be worth a call.
BATCH_SCORES = 2**17
FEWEST_ROWS = 128


class _Batch(NamedTuple):
    X: Any
    # The rows of X.T that hold a value, and which they are: a sparse batch must not
    # cost as much as all features x labels.
    transposed: Any
    features: Any
    positives: Entries
    weight: Floats

    def scores(self, parameters: Floats) -> Floats:
        scores = self.X @ parameters[:-1]
        scores += parameters[-1]
        return scores

    def add_back(self, values: Floats, out: Floats) -> None:
        """Add the transpose of `scores`, applied to the weighted `values`, to `out`."""
        values *= self.weight[:, None]
        out[self.features] += self.transposed @ values
        out[-1] += values.sum(axis=0)


class Objective:
    """The weighted sum of a loss of the scores, and its derivatives; no penalty."""

    def __init__(
        self, X: Any, Y: sparse.csr_array, weight: Floats, loss: type[Loss]
    ) -> None:
        self.loss, self.batches = loss, []
        width = Y.shape[1] if sparse.issparse(X) else max(Y.shape[1], X.shape[1])
        for rows in row_batches(len(weight), max(FEWEST_ROWS, BATCH_SCORES // width)):
            part, labels = X[rows], Y[rows]
            if sparse.issparse(X):
                features: Any = np.unique(part.indices)
                transposed = part[:, features].T.tocsr()
            else:
                features, transposed = slice(X.shape[1]), part.T
            positives = entry_rows(labels), labels.indices.astype(np.intp)
            self.batches.append(
                _Batch(part, transposed, features, positives, weight[rows])
            )

    def _losses(self, parameters: Floats) -> Iterator[tuple[_Batch, Loss]]:
        for batch in self.batches:
            interrupt.checkpoint()
            yield batch, self.loss(batch.scores(parameters), batch.positives)

    def expand(self, parameters: Floats) -> tuple[float, Floats, Floats, Floats]:
        """Return the value, the gradient, and the sums of h x and of h x^2.

        There h is the diagonal of a row's Hessian, and x is 1 for the intercepts.
        """
        value, gradient = 0.0, np.zeros(parameters.shape)
        first, second = np.zeros(parameters.shape), np.zeros(parameters[:-1].shape)
        for batch, loss in self._losses(parameters):
            value += float(batch.weight @ loss.values)
            batch.add_back(loss.gradient(), gradient)
            batch.add_back(curvature := loss.diagonal(), first)
            second[batch.features] += (batch.transposed**2) @ curvature
        return value, gradient, first, second

    def hessian_times(self, parameters: Floats, direction: Floats) -> Floats:
        """Return the Hessian at `parameters` times `direction`."""
        product = np.zeros(parameters.shape)
        for batch, loss in self._losses(parameters):
            batch.add_back(loss.hessian_times(batch.scores(direction)), product)
        return product

    def along(self, parameters: Floats, direction: Floats) -> tuple[float, float]:
        """Return the first and second derivative along `direction`."""
        slope = bend = 0.0
        for batch, loss in self._losses(parameters):
            change = batch.scores(direction)
            slope += batch.weight @ np.einsum("ij,ij->i", loss.gradient(), change)
            product = loss.hessian_times(change)
            bend += batch.weight @ np.einsum("ij,ij->i", product, change)
        return slope, bend
