"""Find the rows that repeat others, so that repeats and weights act alike."""

from typing import Any

import numpy as np
from scipy import sparse

from .._utils.compressed import drop_empty_columns
from .._utils.label_weights import weight_unit
from .._utils.types import Floats, Indices

# Data that consists of repeats still counts as this many rows, if it has them: a few
# discrete features repeat by chance, and each repeat is then evidence.
MIN_ROWS = 1000


def row_unit(X: Any, weight: Floats) -> float:
    """Return the weight that counts as one row of evidence.

    Repeating every row, or multiplying every weight, adds none. So if even the lightest
    distinct row weighs more than 1, that is the unit.
    """
    most = weight.sum() / MIN_ROWS
    if most <= 1:
        return weight_unit(weight)
    lightest = np.bincount(rank_rows(X), weight).min()
    return max(weight_unit(weight), float(min(lightest, most)))


def merge_rows(
    X: sparse.csr_array, Y: sparse.csr_array, weight: Floats
) -> tuple[sparse.csr_array, sparse.csr_array, Floats]:
    """Merge equal rows, and put the rest in an order that follows from their content.

    A solver that visits rows in turn then takes the same steps for weights and for
    repeated rows, for any scale of X, and for any order of the labels.
    """
    rank = rank_rows(X)
    order = np.lexsort((Y @ (Y.T @ (weight * np.cos(rank))), rank))
    X, Y, weight = X[order], Y[order], weight[order]
    first = np.append(True, np.diff(rank[order]) != 0)
    if (alike := np.flatnonzero(~first)).size:
        for A in X, Y:
            first[alike] |= np.diff((A[alike] != A[alike - 1]).indptr) > 0
        kept = np.flatnonzero(first)
        X, Y, weight = X[kept], Y[kept], np.add.reduceat(weight, kept)
    return X, Y, weight


def rank_rows(X: Any, any_units: bool = False) -> Indices:
    """Number the rows by a random projection, which only equal ones should share.

    With `any_units`, which takes one more pass, the numbers depend neither on the units
    of the columns nor on whether X is sparse.
    """
    X, _ = drop_empty_columns(X)
    size = np.ones(X.shape[1])
    if any_units and sparse.issparse(X):
        size[:] = 0
        np.maximum.at(size, X.indices, np.abs(X.data))
    elif any_units:
        size = np.maximum(X.max(axis=0).astype(float), -X.min(axis=0).astype(float))
    used, direction = size > 1e-200, np.zeros(len(size))
    # The stream of RandomState is the same under every NumPy.
    direction[used] = np.random.RandomState(0).normal(size=used.sum()) / size[used]
    # BLAS would round equal rows differently, by their position.
    sums = X @ direction if sparse.issparse(X) else np.einsum("ij,j->i", X, direction)
    return np.unique(sums, return_inverse=True)[1]
