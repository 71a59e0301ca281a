"""Decide which columns of X are dense, and keep those apart from the sparse ones.

Rows count by their weight, so that weighted and repeated rows take the same path.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils.compressed import with_values
from .._utils.types import Floats, Indices, Mask
from .repeats import row_unit

# Matrix products make up for their set-up from so many dense columns and values.
MIN_DENSE_COLUMNS, MIN_DENSE_VALUES = 16, 2**17
# The share of non-zeros from which an array is solved as it is, and not as a sparse
# matrix, and the share from which a column of a sparse matrix is dense.
DENSE_ARRAY_SHARE, DENSE_COLUMN_SHARE = 1 / 3, 1 / 2


def in_best_form(X: Any, weight: Floats) -> Any:
    """Return X, or a CSR copy of it if it is an array that is mostly zeros."""
    if sparse.issparse(X):
        return X
    per_row = np.average(np.count_nonzero(X, axis=1), weights=weight)
    is_sparse = per_row < DENSE_ARRAY_SHARE * X.shape[1]
    return sparse.csr_array(X, dtype=np.float64) if is_sparse else X


class MixedRows(NamedTuple):
    """X, with its columns in the order `columns`: the dense ones first."""

    dense: NDArray[Any]  # float32 if X was
    sparse: sparse.csr_array
    columns: Indices

    @classmethod
    def of(cls, X: Any, weight: Floats) -> "MixedRows":
        """Split a dense array, or a canonical CSR matrix.

        The columns with most values come first, so they lie side by side in the cache.
        """
        if not sparse.issparse(X):
            return cls(X, sparse.csr_array((len(X), 0)), np.arange(X.shape[1]))
        counts = np.bincount(X.indices, minlength=X.shape[1])
        is_dense = _dense_columns(X, weight) | (counts == X.shape[0])
        columns = np.argsort(-counts - is_dense * X.shape[0], kind="stable")
        if width := np.count_nonzero(is_dense):
            return cls(as_dense(X[:, columns[:width]]), X[:, columns[width:]], columns)
        position = np.argsort(columns).astype(X.indices.dtype)
        X = sparse.csr_array((X.data, position[X.indices], X.indptr), X.shape)
        return cls(np.empty((X.shape[0], 0)), X, columns)

    def take(self, rows: slice) -> "MixedRows":
        """Select some rows."""
        return MixedRows(self.dense[rows], self.sparse[rows], self.columns)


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

    An array counts as dense throughout, so it should be `in_best_form`.
    """
    width = _dense_columns(X, weight).sum() if sparse.issparse(X) else X.shape[1]
    return bool(
        MIN_DENSE_COLUMNS <= width <= max_columns
        and weight.sum() / row_unit(X, weight) * width >= MIN_DENSE_VALUES
    )


def _dense_columns(X: sparse.csr_array, weight: Floats) -> Mask:
    """Return the dense columns if they hold most of the values, and otherwise none."""
    shares = weight @ with_values(X, np.ones(X.nnz)) / weight.sum()
    is_dense = shares > DENSE_COLUMN_SHARE
    return is_dense & (2 * shares[is_dense].sum() > shares.sum())
