"""Sparse matrices in the one layout that kernels take."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Compressed(NamedTuple):
    """The arrays of a CSR or CSC matrix."""

    data: NDArray[np.float64]
    indices: NDArray[np.int32]
    indptr: NDArray[np.intp]


def compressed(A: Any) -> Compressed:
    """Cast the arrays of a CSR or CSC matrix, copying only those that need it."""
    if max(A.shape) >= 2**31 - 1:
        raise ValueError(f"Each dimension must be below 2**31 - 1; got {A.shape}.")
    return Compressed(
        np.ascontiguousarray(A.data, dtype=np.float64),
        np.ascontiguousarray(A.indices, dtype=np.int32),
        np.ascontiguousarray(A.indptr, dtype=np.intp),
    )
