"""Lay out the features once, for the hinge problems of all labels."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._utils.compressed import Compressed, compressed, full_rows, with_values
from ..._utils.label_weights import weight_unit
from ..._utils.types import Floats
from ..centring import centre


class Design(NamedTuple):
    """X by rows and by columns, and the weighted sums of its columns."""

    by_row: Compressed
    by_column: Compressed
    weight: Floats
    unit: float  # the weight that counts as one row
    fit_intercept: bool
    offset: Floats  # subtracted from each column
    column_sum: Floats
    column_norm: Floats
    entry_square: Floats  # mean square of the entries that were not zero


def make_design(X: Any, weight: Floats, fit_intercept: bool) -> Design:
    """Prepare a dense array or canonical CSR matrix, whose weights are all positive."""
    if not sparse.issparse(X) and np.count_nonzero(X) < X.size / 3:
        X = sparse.csr_array(X, dtype=np.float64)
    if sparse.issparse(X):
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
    sums = weight @ X, np.sqrt(squares), squares / occupied
    return Design(
        by_row, by_column, weight, weight_unit(weight), fit_intercept, offset, *sums
    )
