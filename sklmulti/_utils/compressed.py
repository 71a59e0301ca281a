"""Sparse matrices in the one layout that kernels take."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .types import Floats, Indices, Mask


class Compressed(NamedTuple):
    """The arrays of a CSR or CSC matrix."""

    data: Floats
    indices: NDArray[np.int32]
    indptr: Indices


class LightCsr(NamedTuple):
    """A CSR matrix without SciPy's checks, which cost more than scoring one row."""

    data: NDArray[Any]
    indices: NDArray[Any]
    indptr: NDArray[Any]
    shape: tuple[int, ...]

    def tocsr(self) -> sparse.csr_array:
        """Return SciPy's matrix on the same arrays."""
        return sparse.csr_array(self[:3], shape=self.shape)

    def to_canonical(self, container: type = sparse.csr_array) -> Any:
        """Return the same in a tenth of the time, for arrays that need no checks.

        They must be canonical, with one type of index.
        """
        matrix: Any = object.__new__(container)  # as `copy` would, but sooner
        vars(matrix).update(vars(_empty_matrix(container, self.shape)))
        matrix.data, matrix.indices, matrix.indptr, _ = self
        return matrix


@lru_cache(maxsize=8)
def _empty_matrix(container: type, shape: tuple[int, ...]) -> Any:
    matrix = container(shape)
    matrix.has_canonical_format, matrix.indptr = True, None
    return matrix


def compressed(A: Any) -> Compressed:
    """Cast the arrays of a CSR or CSC matrix, copying only those that need it."""
    if max(A.shape) >= 2**31 - 1:
        raise ValueError(f"Each dimension must be below 2**31 - 1; got {A.shape}.")
    return Compressed(
        np.ascontiguousarray(A.data, dtype=np.float64),
        np.ascontiguousarray(A.indices, dtype=np.int32),
        np.ascontiguousarray(A.indptr, dtype=np.intp),
    )


def full_rows(A: Floats) -> Compressed:
    """Lay out a dense array as rows that have every entry, and so need no indices."""
    indptr = np.arange(len(A) + 1, dtype=np.intp) * A.shape[1]
    return Compressed(A.ravel(), np.empty(0, np.int32), indptr)


def nonzeros(A: NDArray[Any]) -> Compressed:
    """Compress the rows of a dense array, several times faster than SciPy does."""
    kept = A != 0
    columns = np.broadcast_to(np.arange(A.shape[1], dtype=np.int32), A.shape)
    indptr = np.append(0, np.count_nonzero(kept, axis=1).cumsum())
    return Compressed(A[kept].astype(np.float64, copy=False), columns[kept], indptr)


def holding(A: Any, values: NDArray[Any]) -> LightCsr:
    """Return CSR rows that store other values in the same places."""
    return LightCsr(values, A.indices, A.indptr, A.shape)


def with_values(A: sparse.csr_array, values: NDArray[Any]) -> sparse.csr_array:
    """The same, as SciPy's matrix."""
    return holding(A, values).tocsr()


def only(A: Any, kept: Mask) -> LightCsr:
    """Return CSR rows with only some of their stored values."""
    places = kept.nonzero()[0]
    indptr = places.searchsorted(A.indptr).astype(A.indptr.dtype)
    return LightCsr(A.data[places], A.indices[places], indptr, A.shape)


def narrow_indices(A: Any) -> sparse.csr_array:
    """Return a CSR matrix as a contiguous CSR array, with int32 indices if they fit."""
    index = np.int32 if max(A.nnz, *A.shape) < 2**31 else np.int64
    arrays = (
        np.ascontiguousarray(A.data[: A.nnz]),
        np.ascontiguousarray(A.indices[: A.nnz], dtype=index),
        np.ascontiguousarray(A.indptr, dtype=index),
    )
    return sparse.csr_array(arrays, shape=A.shape)


def drop_empty_columns(A: Any) -> tuple[Any, Indices]:
    """Return the columns of a CSR matrix that store a value, and their indices.

    The others need no weight, and are most columns of hashed features or of a few
    rows. At least one column is kept, and all of a dense array.
    """
    if not sparse.issparse(A):
        return A, np.arange(A.shape[1])
    used = np.zeros(A.shape[1], bool)
    used[A.indices if A.nnz else 0] = True
    kept = np.flatnonzero(used)
    position = np.empty(A.shape[1], A.indices.dtype)
    position[kept] = np.arange(len(kept))
    indices = A.indices if used.all() else position[A.indices]
    return sparse.csr_array((A.data, indices, A.indptr), (A.shape[0], len(kept))), kept
