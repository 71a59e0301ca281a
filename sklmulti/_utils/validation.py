"""Check features, weights and sizes before any compiled code sees them."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from .compressed import narrow_indices
from .memory import physical_memory
from .types import Floats

# Solvers sum squares and products of features and weights, which must not overflow.
LARGEST_VALUE = 1e50


def check_features(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Return X as a float array or a canonical float64 CSR array.

    The result may share memory with the caller's X, so it must only be read.
    """
    if sparse.issparse(X) and X.ndim == 2:
        X = canonical_csr(X, "X")
    dtype = np.float64 if sparse.issparse(X) else [np.float64, np.float32]
    try:
        X = validate_data(estimator, X, accept_sparse="csr", dtype=dtype, reset=reset)
    except ValueError as error:
        # Python's float() raises this for a text in any kind of container.
        if not str(error).startswith("could not convert string to float"):
            raise
        raise ValueError(
            f"X holds texts, and {type(estimator).__name__} takes numbers. Put it in a "
            "Pipeline after TextVectorizer, or after a ColumnTransformer for a table."
        ) from error
    if sparse.issparse(X) and not isinstance(X, sparse.csr_array):
        X = canonical_csr(X, "X")  # a DataFrame of sparse columns
    values = X.data if sparse.issparse(X) else X
    largest = float(max(values.max(initial=0), -values.min(initial=0)))
    if largest > LARGEST_VALUE:
        raise ValueError(
            f"X holds a value of magnitude {largest:.3g}, above the limit of "
            f"{LARGEST_VALUE:g}. Scale the features."
        )
    return X


def canonical_csr(A: Any, name: str) -> sparse.csr_array:
    """Return CSR with sorted, unique, narrow indices and no stored zero."""
    _check_structure(A, name)
    if A.format != "csr":
        A = A.tocsr()
        _check_structure(A, name)
    A = narrow_indices(A)
    if not (A.has_canonical_format and A.data.all()):
        A = A.copy()
        A.sum_duplicates()
        A.eliminate_zeros()
    return A


def _check_structure(A: Any, name: str) -> None:
    """Refuse index arrays on which SciPy's own conversions would crash."""
    if A.format == "coo":
        axes = [(A.row, A.shape[0]), (A.col, A.shape[1])]
    elif A.format in ("csr", "csc", "bsr"):
        block = A.blocksize if A.format == "bsr" else (1, 1)
        shape = (A.shape[0] // block[0], A.shape[1] // block[1])
        n_major, n_minor = shape[::-1] if A.format == "csc" else shape
        if (
            A.indptr.shape != (n_major + 1,)
            or A.indptr[0] != 0
            or A.indptr[-1] > min(len(A.indices), len(A.data))
            or (A.indptr[1:] < A.indptr[:-1]).any()
        ):
            raise ValueError(
                f"{name} is a corrupt sparse matrix: its indptr must rise from 0 to "
                f"the number of stored values in {n_major} steps."
            )
        axes = [(A.indices[: A.indptr[-1]], n_minor)]
    else:
        return
    for indices, size in axes:
        if len(indices) and (indices.min() < 0 or indices.max() >= size):
            index = indices[(indices < 0) | (indices >= size)][0]
            raise ValueError(
                f"{name} is a corrupt sparse matrix: it stores the index {index}, "
                f"outside its shape {A.shape}."
            )


def check_same_length(names: str, first: int, second: int) -> None:
    """Refuse two arguments, such as "X and y", whose numbers of rows differ."""
    if first != second:
        raise ValueError(
            f"{names} have inconsistent numbers of samples: {first} and {second}."
        )


def check_sample_weight(sample_weight: ArrayLike | None, n_samples: int) -> Floats:
    """Return one non-negative weight per row, to be read only; ones for None."""
    if sample_weight is None:
        return np.ones(n_samples)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_samples, sample_weight)
    weight = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        order="C",
        input_name="sample_weight",
    )
    if weight.shape != (n_samples,):
        raise ValueError(
            f"sample_weight must have shape ({n_samples},), one weight per row; "
            f"got {weight.shape}."
        )
    if weight.min() < 0:
        raise ValueError(
            f"sample_weight must not be negative; got {weight.min()} at row "
            f"{weight.argmin()}."
        )
    if weight.max() > LARGEST_VALUE:
        raise ValueError(
            f"sample_weight must be at most {LARGEST_VALUE:g}; got {weight.max():.3g}."
        )
    if not weight.any():
        raise ValueError("sample_weight is zero on every row; some must be positive.")
    return weight


def check_memory(shape: tuple[int, ...], itemsize: int, what: str, advice: str) -> None:
    """Refuse a dense array that would take over three quarters of the memory.

    Linux and macOS grant such an array, and kill the process as it is filled.
    """
    size = math.prod(shape) * itemsize
    if size > 0.75 * physical_memory():
        raise MemoryError(
            f"{what} needs a dense array of shape {shape}, {size / 2**30:,.1f} GiB, "
            f"and this machine or container has {physical_memory() / 2**30:,.1f} GiB. "
            f"{advice}"
        )
