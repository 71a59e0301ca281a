"""Operations on rows of vectors that may be dense or CSR.

Sparse results are `LightCsr`, since SciPy's checks take longer than scoring one row.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from .._kernels.listing import products_at
from .._kernels.reranking.similarity import largest_entries, products_with
from .._utils.compressed import Compressed, LightCsr, compressed, holding, only
from .._utils.rows import entry_rows, row_batches, rows_per_batch
from .._utils.types import Floats, Indices, Ranking


def is_dense(A: Any) -> bool:
    """Tell an array from SciPy's CSR matrices and from `LightCsr`."""
    return isinstance(A, np.ndarray)


def lengths(A: Any) -> Floats:
    """Return the Euclidean length of each row."""
    if is_dense(A):
        return np.sqrt(np.einsum("ij,ij->i", A, A, dtype=np.float64))
    return np.sqrt(np.bincount(entry_rows(A), A.data**2, A.shape[0]))


def unit_rows(A: Any) -> Any:
    """Scale each row that is not zero to a length of 1."""
    length = lengths(A)
    length[length == 0] = 1
    if is_dense(A):
        return (A / length[:, None]).astype(A.dtype, copy=False)
    return holding(A, A.data / length[entry_rows(A)])


def in_scipy(A: Any) -> Any:
    """Return rows in a class that has arithmetic, and that a model can store."""
    return A if is_dense(A) else A.tocsr()


def ones_in(A: Any) -> LightCsr:
    """Return CSR rows with a 1 wherever A stores a value."""
    return holding(A, np.ones(len(A.data)))


def keep_largest(A: Any, k: int) -> Any:
    """Keep the `k` largest magnitudes of each CSR row, and all of a dense one."""
    return A if is_dense(A) else only(A, largest_entries(compressed(A), k))


def dots(rows: Any, table: Any, picks: Indices) -> Floats:
    """Return each row's dot products with the rows of `table` that it picks."""
    if not is_dense(rows):
        picks = np.ascontiguousarray(picks, np.intp)
        return products_with(compressed(rows), compressed(table), rows.shape[1], picks)
    out = np.empty(picks.shape)
    for part in row_batches(len(rows), rows_per_batch(picks.shape[1] * rows.shape[1])):
        out[part] = np.einsum("ij,ikj->ik", rows[part], table[picks[part]])
    return out


def as_csr(ranking: Ranking, n_columns: int) -> LightCsr:
    """Put each row's values in their columns, and store no zero."""
    columns, values = ranking
    n_rows, width = columns.shape
    indptr = np.arange(n_rows + 1) * width
    rows = LightCsr(values.ravel(), columns.ravel(), indptr, (n_rows, n_columns))
    return only(rows, rows.data != 0)


def look_up(ranking: Ranking, n_columns: int, picks: Indices) -> Floats:
    """Return each row's values in the columns that it picks, or 0 if it has none."""
    rows = compressed(as_csr(ranking, n_columns))
    return products_at(rows, identity(n_columns), n_columns, picks)


@lru_cache(maxsize=8)
def identity(size: int) -> Compressed:
    """Return the identity matrix. A product with it sums a row's repeated columns."""
    return Compressed(
        np.ones(size), np.arange(size, dtype=np.int32), np.arange(size + 1)
    )
