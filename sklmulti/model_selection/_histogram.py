"""Sums by label and by probability, which add up over batches and folds."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from .._base import Floats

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

    def add(
        self, labels: NDArray[np.integer], bins: NDArray[np.int32], values: Floats
    ) -> None:
        self._pending.append((labels.astype(np.int32, copy=False), bins, values))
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
