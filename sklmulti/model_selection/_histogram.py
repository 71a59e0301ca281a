"""Sums by label and by probability, which add up over batches and folds."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from .._utils.rows import entry_rows
from .._utils.types import Floats

# No lower probability is counted, or chosen as a threshold.
PROBA_FLOOR = 0.01

# The bins are equally wide in log-odds, and the last one is open above.
BIN_WIDTH = 0.05
LOWER_EDGES = np.arange(special.logit(PROBA_FLOOR), 8.0, BIN_WIDTH)
N_BINS = len(LOWER_EDGES)


def bin_of(proba: Floats) -> NDArray[np.int32]:
    """Return the bins of probabilities from `PROBA_FLOOR` to 1."""
    proba = np.minimum(proba, 1 - 1e-9)
    position = (np.log(proba / (1 - proba)) - LOWER_EDGES[0]) / BIN_WIDTH
    return np.clip(position, 0, N_BINS - 1).astype(np.int32)


class Histogram:
    """A sparse (n_labels, N_BINS) table. A batch costs time in its own size only."""

    def __init__(self, n_labels: int) -> None:
        self._table = sparse.csr_array((n_labels, N_BINS))
        self._pending: list[tuple[NDArray[np.int32], NDArray[np.int32], Floats]] = []
        self._n_pending = 0

    def add(self, proba: sparse.csr_array, values: Floats) -> None:
        """Add a value for each stored probability."""
        labels = proba.indices.astype(np.int32, copy=False)
        self._pending.append((labels, bin_of(proba.data), values))
        self._n_pending += len(values)
        # Merging reads the whole table, so wait for a fair part of its size.
        if self._n_pending > max(2**18, self._table.nnz // 4):
            self.table()

    def table(self) -> sparse.csr_array:
        if self._pending:
            labels, bins, values = map(np.concatenate, zip(*self._pending, strict=True))
            batch = sparse.coo_array((values, (labels, bins)), self._table.shape)
            self._table += batch.tocsr()
            self._pending, self._n_pending = [], 0
        return self._table


class BinnedCounts:
    """The weight of each label's true rows, and by bin of its listed and right ones."""

    def __init__(self, n_labels: int) -> None:
        self.true = np.zeros(n_labels)
        self.listed, self.right = Histogram(n_labels), Histogram(n_labels)

    def add(self, Y: sparse.csr_array, proba: sparse.csr_array, weight: Floats) -> None:
        """Count a batch of rows. `proba` lists the entries above `PROBA_FLOOR`."""
        np.add.at(self.true, Y.indices, weight[entry_rows(Y)])
        for histogram, part in (self.listed, proba), (self.right, proba.multiply(Y)):
            histogram.add(part, weight[entry_rows(part)])
