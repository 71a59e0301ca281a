"""Measure the units of X, which the automatic penalties follow.

A penalty that treats all columns alike hardly touches a column of large numbers, and
silences one of small numbers. Standardising every column would mend that, but it would
also undo tf-idf and the order of principal components. So only the columns that stand
out are rescaled. doc/penalties.rst states the rules.
"""

from dataclasses import replace
from typing import Any, NamedTuple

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
# Some columns carry a row by themselves if they hold over so many of its values.
MIN_VALUES = 1.503
# Each of these pairs has a ratio that is left as it is, and one that can only come from
# unrelated units, and is made 1. The first two are for the size of a dense or a sparse
# column, over or under the median one.
DENSE_RANGE, SPARSE_RANGE = (3, 30), (8, 64)
# These are for a dense column, over and under the length of a row's sparse part.
DENSE_ABOVE_SPARSE, DENSE_BELOW_SPARSE = (2, 4), (64, 512)
# This is for the variance of the common columns over that of the rare ones, as far as
# it counts in the scale of X. They are rescaled only if it is over the limit after it.
COMMON_ABOVE_RARE, MAX_COMMON_ABOVE_RARE = (2, 4), 8
# So many columns may be far larger than the rest without setting the scale of X.
MAX_HUGE_COLUMNS = 19


class Columns(NamedTuple):
    """The statistics of each column. Unless they are centred, the means are 0."""

    share: Floats  # of non-zeros
    mean: Floats
    variance: Floats

    def pooled(self, other: "Columns", part: float) -> "Columns":
        """Return the statistics of more rows, of which `other` describes a `part`."""
        share, mean, variance = (
            a + part * (b - a) for a, b in zip(self, other, strict=True)
        )
        between = part * (1 - part) * (self.mean - other.mean) ** 2
        return Columns(share, mean, variance + between)


def penalty_factors(X: Any, weight: Floats, centred: bool) -> Floats | None:
    """Return what to divide each column by, or None if all can stay as they are."""
    used, columns = drop_empty_columns(X)
    factors = np.ones(X.shape[1])
    factors[columns] = column_factors(
        describe_columns(used, weight, centred), centred, X.dtype
    )
    return None if np.allclose(factors, 1.0) else factors


def column_factors(columns: Columns, centred: bool, dtype: Any) -> Floats:
    """Return what to divide each of these columns by."""
    share, _, variance = columns
    dense = share > DENSE_SHARE
    # The size of a sparse column is that of its non-zeros, however few they are.
    filled = np.where(dense | (share == 0), 1, share - centred * share**2)
    size = np.sqrt(variance / filled)
    # The last principal components of a few rows hold only rounding errors.
    precision = np.finfo(dtype).eps
    varies = size > min(100 * precision * size.max(), precision**0.5)

    dense, others = varies & dense, varies & ~dense
    factors = np.ones(len(share))
    reference = _pull_to_median(factors, size, others, SPARSE_RANGE)
    if (bulk := _if_they_carry(others, share)).any():
        # Numbers beside text or categories. A few can be as large as all the rest.
        reference = np.sum(variance[bulk] / factors[bulk] ** 2) ** 0.5
        factors[dense] = _over_sparse(size[dense] / reference)
        if (rare := _if_they_carry(share < RARE_SHARE, share)).any():
            bulk = rare
        variance = variance / factors**2
        allowed = MAX_COMMON_ABOVE_RARE * variance[bulk].sum()
        ceiling = _ceiling(variance[~bulk], allowed) or np.inf
        factors[~bulk] *= np.sqrt(np.maximum(variance[~bulk] / ceiling, 1.0))
    elif (median := _pull_to_median(factors, size, dense, DENSE_RANGE)) and reference:
        factors[dense] *= _over_sparse(median / reference)
    return factors


def _if_they_carry(chosen: Mask, share: Floats) -> Mask:
    """Mark the chosen columns, or none, given each column's share of non-zeros."""
    return chosen & (share[chosen].sum() > MIN_VALUES)


def _over_sparse(ratio: Any) -> Any:
    above = _excess(ratio, DENSE_ABOVE_SPARSE)
    return np.where(ratio > 1, above, _excess(ratio, DENSE_BELOW_SPARSE))


def _pull_to_median(factors: Floats, size: Floats, chosen: Mask, limits: Any) -> float:
    """Set the factors that bring some columns near their median size; return that."""
    if not chosen.any():
        return 0.0
    median = float(np.exp(np.median(np.log(size[chosen]))))
    factors[chosen] = _excess(size[chosen] / median, limits)
    return median


def _excess(ratio: Any, limits: tuple[float, float]) -> Any:
    """Return what to divide a ratio by, which changes gradually between the limits."""
    distance, (kept, unrelated) = np.abs(np.log(ratio)), np.log(limits)
    left = np.minimum(np.interp(distance, [kept, unrelated], [kept, 0.0]), distance)
    return np.exp(np.sign(np.log(ratio)) * (distance - left))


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


def in_users_units(weights: Any, context: FitContext) -> Any:
    """Turn the weights of `equalised` data into those of the data itself."""
    if (factors := context.penalty_factor) is None or sparse.issparse(weights):
        return divide_columns(weights, factors)
    weights.coef[:] /= factors if weights.columns is None else factors[weights.columns]
    return weights


def feature_scale(X: Any, weight: Floats, centred: bool) -> float:
    """Return the root of the sum of the columns' variances, the largest clipped."""
    share, _, variance = describe_columns(drop_empty_columns(X)[0], weight, centred)
    return row_length(share, variance)


def scales_of_known_rows(
    X: Any, weight: Floats, centred: bool, unknown: sparse.csr_array
) -> Floats:
    """Return `feature_scale` for each label, of the rows where it is known."""
    X, _ = drop_empty_columns(X)
    nonzero, _, variance = describe_columns(X, weight, centred)
    scales = np.full(unknown.shape[1], row_length(nonzero, variance))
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
        scales[labels[part]] = [row_length(nonzero, variance) for variance in variances]
    return scales


def describe_columns(X: Any, weight: Floats, centred: bool) -> Columns:
    """Measure the columns of weighted rows."""
    share = weight / weight.sum()
    if sparse.issparse(X):
        mean, nonzero = (share @ X) * centred, share @ with_values(X, np.ones(X.nnz))
        variance = share @ with_values(X, (X.data - mean[X.indices]) ** 2)
        full = np.bincount(X.indices, minlength=X.shape[1]) == X.shape[0]
        variance += np.where(full, 0.0, 1 - nonzero) * mean**2
    else:
        mean = np.einsum("i,ij->j", share, X) * centred
        nonzero, variance = np.zeros((2, X.shape[1]))
        for rows in row_batches(len(X), rows_per_batch(8 * X.shape[1])):
            nonzero += np.einsum("i,ij->j", share[rows], X[rows] != 0)
            variance += np.einsum("i,ij->j", share[rows], (X[rows] - mean) ** 2)
    return Columns(nonzero, mean, _beyond_rounding(variance, (1e-13 * mean) ** 2))


def _beyond_rounding(variance: Floats, rounding: Floats) -> Floats:
    """Give a constant column the variance 0."""
    return np.where(variance > rounding + 1e-200, variance, 0.0)


def row_length(nonzero: Floats, variance: Floats) -> float:
    """Return `feature_scale`, from the columns' shares of non-zeros and variances."""
    ascending = np.sort(variance[variance > 0])
    if len(ascending) == 0:
        return 1.0
    ceiling = ascending[-1 - min(MAX_HUGE_COLUMNS, len(ascending) // 2)]
    variance = np.minimum(variance, ceiling)
    rare = _if_they_carry(nonzero < RARE_SHARE, nonzero)
    of_rare, of_common = variance[rare].sum(), variance[~rare].sum()
    if of_common > of_rare > 0:
        of_common /= _excess(of_common / of_rare, COMMON_ABOVE_RARE)
    return float(np.sqrt(of_rare + of_common))
