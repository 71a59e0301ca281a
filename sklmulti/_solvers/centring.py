"""Take the offsets out of features, where that keeps them sparse."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]


def centre(X: Any, weight: Floats, fit_intercept: bool) -> tuple[Any, Floats]:
    """Return X in float64, less the mean of each column that has no zero, and that.

    An intercept absorbs any offset, so this changes no solver's steps. It saves the
    digits that a column such as a timestamp would lose to cancellation.
    """
    offset = np.zeros(X.shape[1])
    if not fit_intercept:
        return X if sparse.issparse(X) else np.ascontiguousarray(X, np.float64), offset
    if not sparse.issparse(X):
        X = np.array(X, dtype=np.float64, order="C")
        offset = np.einsum("i,ij->j", weight / weight.sum(), X)
        X -= offset
        return X, offset
    full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
    if full.any():
        offset[full] = (X.T @ weight)[full] / weight.sum()
        X = sparse.csr_array((X.data - offset[X.indices], X.indices, X.indptr), X.shape)
    return X, offset
