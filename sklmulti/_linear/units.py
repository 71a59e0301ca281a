"""Measure the units of X, which the automatic penalties follow.

A penalty that treats all columns alike hardly touches a column of large numbers, and
silences one of small numbers. Standardising every column would mend that, but it would
also undo tf-idf and the order of principal components. So only the columns that stand
out are rescaled. doc/penalties.rst states the rules.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._core.data import TrainingData
from .._core.folds import FitContext
from .._solvers.centring import centre
from .._utils.compressed import drop_empty_columns, with_values
from .._utils.rows import row_batches, rows_per_batch
from .._utils.types import Floats, Mask

# A column is dense if more than the first share of the rows have a value in it, and
# rare if less than the second do. Small data cannot have either share exactly.
DENSE_SHARE, RARE_SHARE = 0.3183, 0.0503
# A dense column may be this many times larger or smaller than the median one, and a
# sparse column so many. Beyond `UNRELATED` times, a column is given the median size.
DENSE_RANGE, SPARSE_RANGE, UNRELATED = 3.0, 8.0, 30.0
# The median dense column may have from so little to so much of a sparse one's size.
# Otherwise it is given half, like a flag that is set on every other row.
DENSE_TO_SPARSE = 1 / 32, 2.0
# X is like text if a row has over so many values in rare columns. The other columns
# together may then have so many times their variance, or else are lowered to as much.
MIN_RARE_VALUES, MAX_COMMON_VARIANCE = 1.503, 2.0
# So many columns may be far larger than the rest without setting the scale of X.
MAX_HUGE_COLUMNS = 19


def penalty_factors(X: Any, weight: Floats, centred: bool) -> Floats | None:
    """Return what to divide each column by, or None if all can stay as they are."""
    used, columns = drop_empty_columns(X)
    share = _share_of_nonzeros(used, weight / weight.sum())
    variance = _variances(used, weight / weight.sum(), centred)
    dense = share > DENSE_SHARE
    # The size of a sparse column is that of its non-zeros, however few they are.
    size = np.sqrt(
        variance / np.where(dense | (share == 0), 1, share - centred * share**2)
    )
    # The last principal components of a few rows hold only rounding errors.
    precision = np.finfo(X.dtype).eps
    varies = size > min(100 * precision * size.max(), precision**0.5)

    factors = np.ones(len(columns))
    dense_size = _pull_to_median(factors, size, varies & dense, DENSE_RANGE)
    sparse_size = _pull_to_median(factors, size, varies & ~dense, SPARSE_RANGE)
    if sparse_size:
        ratio = dense_size / sparse_size
        if not DENSE_TO_SPARSE[0] <= ratio <= DENSE_TO_SPARSE[1]:
            factors[varies & dense] *= 2 * ratio
        rare = share < RARE_SHARE
        of_rare, of_common = (
            variance[part] / factors[part] ** 2 for part in (rare, ~rare)
        )
        like_text = share[rare].sum() > MIN_RARE_VALUES
        if like_text and of_common.sum() > MAX_COMMON_VARIANCE * of_rare.sum() > 0:
            ceiling = _ceiling(of_common, of_rare.sum())
            factors[~rare] *= np.sqrt(np.maximum(of_common / ceiling, 1.0))
    if np.allclose(factors, 1.0):
        return None
    of_all = np.ones(X.shape[1])
    of_all[columns] = factors
    return of_all


def _pull_to_median(factors: Floats, size: Floats, chosen: Mask, most: float) -> float:
    """Set the factors that bring some columns near their median size; return that."""
    if not chosen.any():
        return 0.0
    median = float(np.exp(np.median(np.log(size[chosen]))))
    ratio = size[chosen] / median
    related = np.abs(np.log(ratio)) < np.log(UNRELATED)
    factors[chosen] = ratio / np.where(related, np.clip(ratio, 1 / most, most), 1.0)
    return median


def _ceiling(values: Floats, total: float) -> float:
    """Return the level at which `np.minimum(values, level)` sums to `total`."""
    values = np.sort(values)
    sums = np.cumsum(values) + values * np.arange(len(values))[::-1]
    return float(np.interp(total, np.append(0, sums), np.append(0, values)))


def divide_columns(X: Any, factors: Floats | None) -> Any:
    """Return an array or a CSR array with each column divided by its factor."""
    if factors is None:
        return X
    if sparse.issparse(X):
        return with_values(X, X.data / factors[X.indices])
    return np.divide(X, factors, out=np.empty_like(X))


def equalised(data: TrainingData, context: FitContext) -> TrainingData:
    """Return the data in the units in which the penalty treats all columns alike."""
    return replace(data, X=divide_columns(data.X, context.penalty_factor))


def feature_scale(X: Any, weight: Floats, centred: bool) -> float:
    """Return the root of the sum of the columns' variances, the largest few clipped."""
    return _scale(_variances(drop_empty_columns(X)[0], weight / weight.sum(), centred))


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
        variances = _beyond_rounding(second - mean**2, 1e-13 * second)
        scales[labels[part]] = list(map(_scale, variances))
    return scales


def _share_of_nonzeros(X: Any, share: Floats) -> Floats:
    if sparse.issparse(X):
        return share @ with_values(X, np.ones(X.nnz))
    return np.einsum("i,ij->j", share, X != 0)


def _variances(X: Any, share: Floats, centred: bool) -> Floats:
    """Return each column's variance, or mean square if it is not to be `centred`."""
    if sparse.issparse(X):
        mean = (share @ X) * centred
        variance = share @ with_values(X, (X.data - mean[X.indices]) ** 2)
        full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
        variance += np.where(full, 0.0, 1 - _share_of_nonzeros(X, share)) * mean**2
    else:
        mean, variance = np.einsum("i,ij->j", share, X) * centred, np.zeros(X.shape[1])
        for rows in row_batches(len(X), rows_per_batch(8 * X.shape[1])):
            variance += np.einsum("i,ij->j", share[rows], (X[rows] - mean) ** 2)
    return _beyond_rounding(variance, (1e-13 * mean) ** 2)


def _beyond_rounding(variance: Floats, rounding: Floats) -> Floats:
    """Give a constant column the variance 0."""
    return np.where(variance > rounding + 1e-200, variance, 0.0)


def _scale(variance: Floats) -> float:
    variance = np.sort(variance[variance > 0])
    if len(variance) == 0:
        return 1.0
    ceiling = variance[-1 - min(MAX_HUGE_COLUMNS, len(variance) // 2)]
    return float(np.sqrt(np.minimum(variance, ceiling).sum()))
