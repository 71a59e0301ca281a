"""Count and select the rows of any X that scikit-learn takes."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pyarrow_table
from scipy import sparse

from .types import Floats, Indices

# The values that one batch of rows may hold: 8 MiB of scores stay in the CPU's cache.
BATCH_VALUES = 2**20


def count_rows(X: Any) -> int:
    """Return the number of rows of an array, sparse matrix, DataFrame or list."""
    return X.shape[0] if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: slice | Indices) -> Any:
    """Select rows by position, keeping the kind of container."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if sparse.issparse(X) and X.format not in ("csr", "csc"):
        return X.tocsr()[rows]
    if isinstance(X, list | tuple) and not isinstance(rows, slice):
        return [X[i] for i in rows]
    if is_pyarrow_table(X):  # its brackets select columns
        return nw.from_native(X)[rows].to_native()
    return X[rows]


def rows_per_batch(values_per_row: int, *, costly_calls: bool = False) -> int:
    """Return the size of a batch; a larger one if each costs a call per label."""
    return max(1, BATCH_VALUES * (16 if costly_calls else 1) // max(values_per_row, 1))


def row_batches(n_rows: int, size: int) -> list[slice]:
    """Cut `n_rows` rows into consecutive batches of at most `size`."""
    return [slice(i, min(i + size, n_rows)) for i in range(0, n_rows, size)]


def entry_rows(A: sparse.csr_array) -> Indices:
    """Return the row of each stored entry of a CSR matrix."""
    return np.arange(A.shape[0]).repeat(A.indptr[1:] - A.indptr[:-1])


def values_at(A: sparse.csr_array, columns: Indices) -> Floats:
    """Return `A[i, columns[i]]` for each row i, in the shape of `columns`."""
    if not (A.nnz and columns.size):
        return np.zeros(columns.shape)
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    values = A.sorted_indices()[rows, columns.ravel()]
    return np.asarray(values, np.float64).reshape(columns.shape)


def replacing(n_rows: int, rows: Indices) -> Indices:
    """Return indices into `vstack([old, new])` that replace `old[rows]` with `new`."""
    order = np.arange(n_rows)
    order[rows] = n_rows + np.arange(len(rows))
    return order
