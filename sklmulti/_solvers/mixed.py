"""Rows whose dense columns are kept apart from their sparse ones, each in its form."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils.compressed import with_values
from .._utils.types import Floats, Indices
from .repeats import row_unit

# Matrix products pay for their set-up from so many dense columns and values.
MIN_DENSE_COLUMNS, MIN_DENSE_VALUES = 16, 2**17
# A column is dense if this share of the rows has a value in it.
DENSE_SHARE = 0.5


@dataclass(frozen=True)
class MixedRows:
    """X, with its columns in the order `columns`: the dense ones first."""

    dense: NDArray[Any]  # float32 if X was
    sparse: sparse.csr_array
    columns: Indices

    @classmethod
    def of(cls, X: Any, weight: Floats) -> "MixedRows":
        """Split a dense array, or a canonical CSR matrix."""
        if not sparse.issparse(X):
            return cls(X, sparse.csr_array((len(X), 0)), np.arange(X.shape[1]))
        is_dense = _column_weights(X, weight) > DENSE_SHARE * weight.sum()
        columns = np.argsort(~is_dense, kind="stable")
        n_dense = np.count_nonzero(is_dense)
        return cls(X[:, columns[:n_dense]].toarray(), X[:, columns[n_dense:]], columns)

    def take(self, rows: slice) -> "MixedRows":
        """Select some rows."""
        return replace(self, dense=self.dense[rows], sparse=self.sparse[rows])

    def times(self, coef: Floats, *, by_label: bool = False) -> NDArray[Any]:
        """Return X @ coef in the precision of X; transposed if `by_label`."""
        n_dense = self.dense.shape[1]
        head = coef[:n_dense].astype(self.dense.dtype, copy=False)
        products = head.T @ self.dense.T if by_label else self.dense @ head
        if self.sparse.nnz:
            rest = self.sparse @ coef[n_dense:]
            products += rest.T if by_label else rest
        return products

    def transposed_times(
        self, values: NDArray[Any], *, squared: bool = False
    ) -> Floats:
        """Return X.T @ values, or (X**2).T @ values."""
        dense, rest = self.dense, self.sparse
        if squared:
            dense, rest = np.square(dense), rest.power(2)
        products = dense.T @ values.astype(dense.dtype, copy=False)
        if rest.shape[1] == 0:
            return products.astype(np.float64, copy=False)
        return np.vstack([products, rest.T @ values])


def is_mostly_dense(X: Any, weight: Floats, max_columns: float = np.inf) -> bool:
    """Whether X is large, and matrix products on its dense columns would do most work.

    Rows count by their weight, so that repeated rows take the same path.
    """
    if sparse.issparse(X):
        if X.nnz < MIN_DENSE_COLUMNS * DENSE_SHARE * X.shape[0]:
            return False
        shares = _column_weights(X, weight) / weight.sum()
    else:
        sums = np.einsum("i,ij->j", weight, X != 0)
        shares = np.where(
            sums.sum() > 0.2 * weight.sum() * len(sums), 1, sums / weight.sum()
        )
    dense = shares > DENSE_SHARE
    return bool(
        MIN_DENSE_COLUMNS <= dense.sum() <= max_columns
        and shares[dense].sum() > shares[~dense].sum()
        and weight.sum() / row_unit(X, weight) * dense.sum() >= MIN_DENSE_VALUES
    )


def _column_weights(X: sparse.csr_array, weight: Floats) -> Floats:
    return weight @ with_values(X, np.ones(X.nnz))
