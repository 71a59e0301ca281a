"""Operations on rows of vectors that may be dense or CSR."""

from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.reranking.similarity import largest_entries, products_with
from .._utils.compressed import compressed, with_values
from .._utils.rows import entry_rows, row_batches, rows_per_batch
from .._utils.types import Floats, Indices, Ranking


def lengths(A: Any) -> Floats:
    """Return the Euclidean length of each row."""
    if sparse.issparse(A):
        return np.sqrt(np.bincount(entry_rows(A), A.data**2, A.shape[0]))
    return np.sqrt(np.einsum("ij,ij->i", A, A, dtype=np.float64))


def unit_rows(A: Any) -> Any:
    """Scale each row that is not zero to a length of 1."""
    length = lengths(A)
    length[length == 0] = 1
    if sparse.issparse(A):
        return with_values(A, A.data / np.repeat(length, np.diff(A.indptr)))
    return (A / length[:, None]).astype(A.dtype, copy=False)


def ones_in(A: sparse.csr_array) -> sparse.csr_array:
    """Return a CSR array with a 1 wherever A stores a value."""
    return with_values(A, np.ones(A.nnz))


def keep_largest(A: Any, k: int) -> Any:
    """Keep the `k` largest magnitudes of each CSR row, and all of a dense one."""
    if not sparse.issparse(A):
        return A
    kept = np.flatnonzero(largest_entries(compressed(A), k))
    indptr = np.searchsorted(kept, A.indptr).astype(A.indptr.dtype)
    return sparse.csr_array((A.data[kept], A.indices[kept], indptr), shape=A.shape)


def dots(rows: Any, table: Any, picks: Indices) -> Floats:
    """Return each row's dot products with the rows of `table` that it picks."""
    if sparse.issparse(rows):
        picks = np.ascontiguousarray(picks, np.intp)
        return products_with(compressed(rows), compressed(table), rows.shape[1], picks)
    out = np.empty(picks.shape)
    for part in row_batches(len(rows), rows_per_batch(picks.shape[1] * rows.shape[1])):
        out[part] = np.einsum("ij,ikj->ik", rows[part], table[picks[part]])
    return out


def as_csr(ranking: Ranking, n_columns: int) -> sparse.csr_array:
    """Put each row's values in their columns, and store no zero."""
    columns, values = ranking
    kept = values != 0
    indptr = np.append(0, np.cumsum(kept.sum(axis=1)))
    arrays = values[kept], columns[kept], indptr
    return sparse.csr_array(arrays, shape=(len(columns), n_columns))
