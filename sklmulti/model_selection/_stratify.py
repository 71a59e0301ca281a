"""Iterative stratification on a sparse indicator."""

import numpy as np
from scipy import sparse

from .._kernels.stratify import deal_rows
from .._utils.rows import entry_rows
from .._utils.types import Indices


def stratify(Y: sparse.csr_array, sizes: Indices, order: Indices) -> Indices:
    """Return each row's fold, given the folds' sizes. `order` breaks ties of rows."""
    Y = _rarest_first(Y[order])
    rarest = np.full(len(order), Y.shape[1])  # rows with no label fill what is left
    labelled = np.diff(Y.indptr) > 0
    rarest[labelled] = Y.indices[Y.indptr[:-1][labelled]]
    turns = np.argsort(rarest, kind="stable")
    Y = Y[turns]
    counts = np.bincount(Y.indices, minlength=Y.shape[1])
    folds = np.empty(len(order), np.intp)
    folds[order[turns]] = deal_rows(
        Y.indices.astype(np.intp), Y.indptr.astype(np.intp), counts, sizes
    )
    return folds


def _rarest_first(Y: sparse.csr_array) -> sparse.csr_array:
    """Sort the columns by count, then by a hash of their rows: never by position."""
    counts = np.bincount(Y.indices, minlength=Y.shape[1])
    # RandomState's stream is frozen, so folds are the same under every NumPy.
    keys = np.random.RandomState(0).randint(2**31, size=Y.shape[0], dtype=np.int64)
    hashes = np.zeros(Y.shape[1], np.int64)
    np.add.at(hashes, Y.indices, keys[entry_rows(Y)])
    return Y[:, np.lexsort((hashes, counts))].sorted_indices()
