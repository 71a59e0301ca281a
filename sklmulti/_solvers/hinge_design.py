"""Lay out the features once, for the hinge problems of all labels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .compressed import Compressed, compressed

Floats = NDArray[np.float64]


class Design(NamedTuple):
    """X by rows and by columns, and the weighted sums of its columns.

    With an intercept, columns that hold no zero are centred: that costs no sparsity,
    and keeps a large offset from drowning a column's variation in rounding errors.
    """

    by_row: Compressed
    by_column: Compressed
    weight: Floats
    fit_intercept: bool
    offset: Floats  # subtracted from each column
    column_sum: Floats
    column_norm: Floats
    entry_square: Floats  # mean square of the entries that were not zero


def make_design(X: Any, weight: Floats, fit_intercept: bool) -> Design:
    """Prepare a dense array or canonical CSR matrix, whose weights are all positive."""
    n_rows, n_features = X.shape
    if not sparse.issparse(X) and np.count_nonzero(X) < X.size / 3:
        X = sparse.csr_array(X, dtype=np.float64)
    if sparse.issparse(X):
        occupied = weight @ _with_values(X, np.ones(X.nnz))
        full = np.bincount(X.indices, minlength=n_features) == n_rows
    else:
        X = np.ascontiguousarray(X, dtype=np.float64)
        occupied, full = np.einsum("i,ij->j", weight, X != 0), X.all(axis=0)

    offset = np.zeros(n_features)
    if fit_intercept and full.any():
        offset[full] = (weight @ X)[full] / weight.sum()
        if sparse.issparse(X):
            X = _with_values(X, X.data - offset[X.indices])
        else:
            X = X - offset
    if sparse.issparse(X):
        by_row, by_column = compressed(X), compressed(X.tocsc())
        squares = weight @ _with_values(X, X.data**2)
    else:
        by_row, by_column = _full_lines(X), _full_lines(X.T)
        squares = np.einsum("i,ij,ij->j", weight, X, X)

    empty = squares < 1e-200  # the solver divides by these
    squares[empty] = occupied[empty] = 1.0
    sums = weight @ X, np.sqrt(squares), squares / occupied
    return Design(by_row, by_column, weight, fit_intercept, offset, *sums)


def _with_values(X: sparse.csr_array, values: Floats) -> sparse.csr_array:
    return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)


def _full_lines(X: Floats) -> Compressed:
    """The kernel reads no indices of a line that has them all."""
    indptr = np.arange(len(X) + 1, dtype=np.intp) * X.shape[1]
    return Compressed(X.ravel(), np.empty(0, np.int32), indptr)
