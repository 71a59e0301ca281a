"""Lay out the features once, for the hinge problems of all labels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils.compressed import (
    Compressed,
    compressed,
    drop_empty_columns,
    with_values,
)
from ..._utils.types import Floats, Indices
from ..centring import centre
from ..mixed import MIN_DENSE_VALUES, MixedRows, in_best_form
from ..repeats import row_unit


class Weights(NamedTuple):
    """Linear models, one per label."""

    coef: sparse.csr_array
    intercept: Floats

    def take(self, labels: Indices | slice) -> "Weights":
        return Weights(self.coef[labels], self.intercept[labels])


class Design(NamedTuple):
    """X by rows and by columns, and the weighted sums of its columns."""

    dense_rows: NDArray[Any]  # of the first columns
    dense_columns: NDArray[Any]
    by_row: Compressed  # of the others
    by_column: Compressed
    weight: Floats
    unit: float  # the weight that counts as one row
    fit_intercept: bool
    offset: Floats  # subtracted from each column
    column_sum: Floats
    largest_sum: Floats  # of the absolute column sums, from each column on
    column_norm: Floats
    occupied: Floats  # the weight of the rows that have an entry
    entry_square: Floats  # mean square of the entries that were not zero
    row_gradient: float  # of one row in a typical feature
    columns: Indices  # of X, in the order that they have here
    n_features: int  # of X

    @property
    def is_large(self) -> bool:
        """Whether Hessians of the dense columns may be taken from a sample of rows."""
        return self.dense_rows.size >= MIN_DENSE_VALUES

    def import_weights(self, weights: Weights) -> Weights:
        """Express models of X in the columns here."""
        coef = weights.coef[:, self.columns].sorted_indices()
        return Weights(coef, weights.intercept + coef @ self.offset)

    def export_weights(self, arrays: Any, intercept: Floats) -> Weights:
        """Express models in the columns of X, given the CSR arrays of their weights."""
        values, features, indptr = arrays
        own = sparse.csr_array(tuple(arrays), (len(intercept), len(self.offset)))
        coef = sparse.csr_array(
            (values, self.columns[features], indptr), (len(intercept), self.n_features)
        )
        return Weights(coef, intercept - own @ self.offset)


def make_design(X: Any, weight: Floats, fit_intercept: bool) -> Design:
    """Prepare a dense array or canonical CSR matrix, whose weights are all positive."""
    n_features, X = X.shape[1], in_best_form(X, weight)
    unit = row_unit(X, weight)
    X, used = drop_empty_columns(X)
    dense, rest, order = MixedRows.of(X, weight)
    width, offset = dense.shape[1], np.zeros(X.shape[1])
    if width:
        rest = sparse.csr_array((rest.data, rest.indices + width, rest.indptr), X.shape)
    occupied = weight @ with_values(rest, np.ones(rest.nnz))
    occupied[:width] = np.einsum("i,ij->j", weight, dense != 0)

    # A column with no zero is among the dense ones.
    dtype = dense.dtype if dense.size >= MIN_DENSE_VALUES else np.float64
    dense, offset[:width] = centre(dense, weight, fit_intercept, dtype)
    sums, squares = weight @ rest, weight @ with_values(rest, rest.data**2)
    sums[:width] = np.einsum("i,ij->j", weight, dense)
    squares[:width] = np.einsum("i,ij,ij->j", weight, dense, dense)

    empty = squares < 1e-200  # the solver divides by these
    squares[empty] = occupied[empty] = 1.0
    entry_square = squares / occupied
    typical = 1.0 if empty.all() else np.median(entry_square[~empty])
    return Design(
        dense,
        np.ascontiguousarray(dense.T),
        compressed(rest),
        compressed(rest.tocsc()),
        weight,
        unit,
        fit_intercept,
        offset,
        sums,
        np.maximum.accumulate(np.abs(sums[::-1]))[::-1].copy(),
        np.sqrt(squares),
        occupied,
        entry_square,
        unit * float(np.sqrt(typical)),
        used[order],
        n_features,
    )
