"""The typical length of a row, which the automatic penalties follow."""

from typing import Any

import numpy as np
from scipy import sparse

from .._solvers.centring import centre
from .._utils.compressed import drop_empty_columns, with_values
from .._utils.rows import row_batches, rows_per_batch
from .._utils.types import Floats

# So many columns may be far larger than the rest without setting the scale of X.
MAX_HUGE_COLUMNS = 19


def feature_scale(X: Any, weight: Floats, centred: bool) -> float:
    """Return the root of the sum of the columns' variances, the largest few clipped."""
    mean, variance = _moments(drop_empty_columns(X)[0], weight / weight.sum(), centred)
    return _scale(variance, (1e-13 * mean) ** 2)


def scales_of_known_rows(
    X: Any, weight: Floats, centred: bool, unknown: sparse.csr_array
) -> Floats:
    """Return `feature_scale` for each label, of the rows where it is known."""
    X, _ = drop_empty_columns(X)
    scales = np.full(unknown.shape[1], feature_scale(X, weight, centred))
    n_unknown = np.bincount(unknown.indices, minlength=len(scales))
    labels = np.flatnonzero((n_unknown > 0) & (n_unknown < len(weight)))
    # Without their offsets, the columns' mean squares lose no digits to the mean.
    X, _ = centre(X, weight, centred)
    squares = with_values(X, X.data**2) if sparse.issparse(X) else X**2
    by_label = unknown.tocsc()
    for part in row_batches(len(labels), rows_per_batch(4 * max(X.shape))):
        share = (by_label[:, labels[part]].toarray() == 0) * weight[:, None]
        share /= share.sum(axis=0)
        second, mean = (squares.T @ share).T, (X.T @ share).T * centred
        scales[labels[part]] = list(map(_scale, second - mean**2, 1e-13 * second))
    return scales


def _moments(X: Any, share: Floats, centred: bool) -> tuple[Floats, Floats]:
    if sparse.issparse(X):
        mean = (share @ X) * centred
        variance = share @ with_values(X, (X.data - mean[X.indices]) ** 2)
        unstored = 1 - share @ with_values(X, np.ones(X.nnz))
        full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
        return mean, variance + np.where(full, 0.0, unstored) * mean**2
    mean, variance = np.einsum("i,ij->j", share, X) * centred, np.zeros(X.shape[1])
    for rows in row_batches(len(X), rows_per_batch(8 * X.shape[1])):
        variance += np.einsum("i,ij->j", share[rows], (X[rows] - mean) ** 2)
    return mean, variance


def _scale(variance: Floats, rounding: Floats) -> float:
    """A constant column has a variance of at most `rounding`, and is left out."""
    variance = np.sort(variance[variance > rounding + 1e-200])
    if len(variance) == 0:
        return 1.0
    ceiling = variance[-1 - min(MAX_HUGE_COLUMNS, len(variance) // 2)]
    return float(np.sqrt(np.minimum(variance, ceiling).sum()))
