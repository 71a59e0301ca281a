"""Take the offsets out of features, where that keeps them sparse."""

from typing import Any

import numpy as np
from scipy import sparse

from .._utils.compressed import with_values
from .._utils.types import Floats


def centre(
    X: Any, weight: Floats, fit_intercept: bool, dtype: Any = np.float64
) -> tuple[Any, Floats]:
    """Return X less the mean of each column that has no zero, and those means.

    An intercept absorbs any offset, so this changes no model. It saves the digits
    that a column such as a timestamp would lose to cancellation. A dense X is cast to
    `dtype`.
    """
    if sparse.issparse(X):
        full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
    else:
        X = np.ascontiguousarray(X, dtype=dtype)
        full = X.all(axis=0)
    offset = np.zeros(X.shape[1])
    if not (fit_intercept and full.any()):
        return X, offset
    # A constant column must become exactly 0, or its rounding would be a feature.
    if sparse.issparse(X):
        first = X[[0]].toarray()[0] * full
        shifted = with_values(X, X.data - first[X.indices])
        offset[full] = (first + weight @ shifted / weight.sum())[full]
        return with_values(X, X.data - offset[X.indices]), offset
    offset[full] = np.einsum("i,ij->j", weight, X)[full] / weight.sum()
    near = np.flatnonzero(np.abs(offset - X[0]) <= 1e-9 * np.abs(offset))
    constant = near[(X[:, near] == X[0, near]).all(axis=0)]
    offset[constant] = X[0, constant]
    rounded = offset.astype(dtype)
    return X - rounded, rounded.astype(np.float64)
