"""Lay out the features once, for the hinge problems of all labels."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._utils.compressed import (
    Compressed,
    compressed,
    drop_empty_columns,
    full_rows,
    with_values,
)
from ..._utils.types import Floats, Indices
from ..centring import centre
from ..repeats import row_unit


class Design(NamedTuple):
    """X by rows and by columns, and the weighted sums of its columns."""

    by_row: Compressed
    by_column: Compressed
    weight: Floats
    unit: float  # the weight that counts as one row
    fit_intercept: bool
    offset: Floats  # subtracted from each column
    column_sum: Floats
    largest_sum: Floats  # of the absolute column sums, from each column on
    column_norm: Floats
    entry_square: Floats  # mean square of the entries that were not zero
    row_gradient: float  # of one row in a typical feature
    columns: Indices  # of X, in the order that they have here
    n_features: int  # of X


def make_design(X: Any, weight: Floats, fit_intercept: bool) -> Design:
    """Prepare a dense array or canonical CSR matrix, whose weights are all positive."""
    if not sparse.issparse(X) and np.count_nonzero(X) < X.size / 3:
        X = sparse.csr_array(X, dtype=np.float64)
    unit = row_unit(X, weight)
    n_features, columns = X.shape[1], np.arange(X.shape[1])
    if sparse.issparse(X):
        X, columns = _commonest_first(X)
        occupied = weight @ with_values(X, np.ones(X.nnz))
    else:
        occupied = np.einsum("i,ij->j", weight, X != 0)

    X, offset = centre(X, weight, fit_intercept)
    if sparse.issparse(X):
        by_row, by_column = compressed(X), compressed(X.tocsc())
        squares = weight @ with_values(X, X.data**2)
    else:
        by_row, by_column = full_rows(X), full_rows(X.T)
        squares = np.einsum("i,ij,ij->j", weight, X, X)

    empty = squares < 1e-200  # the solver divides by these
    squares[empty] = occupied[empty] = 1.0
    sums = weight @ X
    return Design(
        by_row,
        by_column,
        weight,
        unit,
        fit_intercept,
        offset,
        sums,
        np.maximum.accumulate(np.abs(sums[::-1]))[::-1].copy(),
        np.sqrt(squares),
        squares / occupied,
        unit * float(np.sqrt(np.median(squares / occupied))),
        columns,
        n_features,
    )


def _commonest_first(X: sparse.csr_array) -> tuple[sparse.csr_array, Indices]:
    """Drop the empty columns, and put those in most use side by side in memory."""
    X, kept = drop_empty_columns(X)
    order = np.argsort(-np.bincount(X.indices, minlength=len(kept)), kind="stable")
    position = np.empty(len(kept), X.indices.dtype)
    position[order] = np.arange(len(kept))
    X = sparse.csr_array((X.data, position[X.indices], X.indptr), X.shape)
    # The kernel takes a row that has every entry to be in order.
    has_full_row = np.diff(X.indptr).max() == X.shape[1]
    return X.sorted_indices() if has_full_row else X, kept[order]
