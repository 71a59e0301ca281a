"""Iterative stratification on a sparse indicator."""

import numpy as np
from scipy import sparse

from .._kernels.stratify import deal_groups
from .._utils.compressed import compressed, with_values
from .._utils.indicators import one_per_row
from .._utils.rows import entry_rows
from .._utils.types import Indices

# Groups above this share of a fold are placed first, so that the rest can even out.
LARGE_GROUP = 0.05


def stratify(
    Y: sparse.csr_array, sizes: Indices, order: Indices, groups: Indices | None = None
) -> Indices:
    """Return each row's fold, given the folds' sizes.

    `groups` numbers the rows' groups from 0; by default each row is its own. `order`
    is a permutation of those numbers, and breaks ties.
    """
    groups = np.arange(Y.shape[0]) if groups is None else groups
    members = one_per_row(groups, len(order)).T.tocsr()[order]
    counts = _rarest_first(members.astype(np.float64) @ Y)
    # Scaled so that a label's average group holds 1 of it.
    n_groups = np.bincount(counts.indices, minlength=Y.shape[1])[counts.indices]
    shares = counts.data * n_groups / counts.sum(axis=0)[counts.indices]

    rarest = np.full(len(order), Y.shape[1])  # groups with no label fill what is left
    labelled = np.diff(counts.indptr) > 0
    rarest[labelled] = counts.indices[counts.indptr[:-1][labelled]]
    n_rows = np.diff(members.indptr).astype(np.intp)
    # This is 0 for a small group, and 1 more for each doubling beyond `LARGE_GROUP`.
    bulk = np.ceil(np.log2(np.maximum(n_rows / max(LARGE_GROUP * sizes.min(), 1), 1)))
    turns = np.lexsort((rarest, -bulk))
    folds = np.empty(len(order), np.intp)
    folds[order[turns]] = deal_groups(
        compressed(with_values(counts, shares)[turns]), n_rows[turns], sizes, Y.shape[1]
    )
    return folds[groups]


def _rarest_first(Y: sparse.csr_array) -> sparse.csr_array:
    """Sort the columns by count, then by a hash of their rows: never by position."""
    counts = np.bincount(Y.indices, minlength=Y.shape[1])
    # RandomState's stream is frozen, so folds are the same under every NumPy.
    keys = np.random.RandomState(0).randint(2**31, size=Y.shape[0], dtype=np.int64)
    hashes = np.zeros(Y.shape[1], np.int64)
    np.add.at(hashes, Y.indices, keys[entry_rows(Y)])
    return Y[:, np.lexsort((hashes, counts))].sorted_indices()
