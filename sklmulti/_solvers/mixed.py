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
        return cls(as_dense(X[:, columns[:n_dense]]), X[:, columns[n_dense:]], columns)

    def take(self, rows: slice) -> "MixedRows":
        """Select some rows."""
        return replace(self, dense=self.dense[rows], sparse=self.sparse[rows])

    def times(self, coef: Floats) -> NDArray[Any]:
        """Return (X @ coef).T in the precision of X."""
        n_dense = self.dense.shape[1]
        products = coef[:n_dense].astype(self.dense.dtype, copy=False).T @ self.dense.T
        if self.sparse.nnz:
            products += (self.sparse @ coef[n_dense:]).T
        return products

    def transposed_times(self, values: NDArray[Any]) -> Floats:
        """Return X.T @ values."""
        products = self.dense.T @ values.astype(self.dense.dtype, copy=False)
        if self.sparse.shape[1] == 0:
            return products.astype(np.float64, copy=False)
        return np.vstack([products, self.sparse.T @ values])


@np.errstate(over="ignore")
def as_dense(X: sparse.csr_array) -> NDArray[Any]:
    """Return X as an array; in float32 if it is large, and that changes no value.

    Embeddings in float32 become float64 when they are stacked beside tf-idf.
    """
    if X.shape[1] >= MIN_DENSE_COLUMNS and X.nnz >= MIN_DENSE_VALUES:
        single = X.data.astype(np.float32)
        X = with_values(X, single) if (single == X.data).all() else X
    return X.toarray()


def is_mostly_dense(X: Any, weight: Floats, max_columns: float = np.inf) -> bool:
    """Whether X is large, and matrix products on its dense columns would do most work.

    Rows count by their weight, so that repeated rows take the same path.
    """
    if sparse.issparse(X):
        if X.nnz < MIN_DENSE_COLUMNS * DENSE_SHARE * X.shape[0]:
            return False
        shares = _column_weights(X, weight) / weight.sum()
    else:
        stored, shares = X != 0, np.ones(X.shape[1])
        if not stored.all():
            found = np.einsum("i,ij->j", weight, stored) / weight.sum()
            shares = shares if found.mean() > 0.2 else found
    dense = shares > DENSE_SHARE
    return bool(
        MIN_DENSE_COLUMNS <= dense.sum() <= max_columns
        and shares[dense].sum() > shares[~dense].sum()
        and weight.sum() / row_unit(X, weight) * dense.sum() >= MIN_DENSE_VALUES
    )


def _column_weights(X: sparse.csr_array, weight: Floats) -> Floats:
    return weight @ with_values(X, np.ones(X.nnz))
