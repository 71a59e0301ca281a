"""The units in which a stream is learnt, which its first rows decide."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._core.data import TrainingData
from .._solvers.repeats import row_unit
from .._utils.types import Floats
from .units import DENSE_SHARE, Columns, column_factors, describe_columns, row_length

# Rows are scaled to this length, which sets the size of the steps.
ROW_LENGTH = 1.5
# Fewer rows than the first tell nothing of single columns. Units from fewer than the
# second are measured again once there are twice as many.
MIN_ROWS, ENOUGH_ROWS = 10, 100


class StreamUnits(NamedTuple):
    """A stream learns from `(X - offset) / factors / scale`, and `weights / weight`."""

    offset: sparse.csr_array
    factors: Floats | None
    scale: float
    weight: float
    values_per_row: float
    n_measured: int  # the rows behind these
    # Until there are enough, the number of dense rows so far, and their `Columns`.
    pooled: tuple[Any, ...] = ()


def measure_units(
    data: TrainingData, last: StreamUnits | None, centred: bool, factors: Any
) -> StreamUnits:
    """Return the units after a chunk. `factors` may be "auto", to measure them too."""
    X, n_rows = data.X, data.Y.shape[0]
    if last and (
        last.n_measured >= ENOUGH_ROWS
        or (sparse.issparse(X) and n_rows < 2 * last.n_measured)
    ):
        return last
    columns = describe_columns(X, data.weight, centred)
    if last and last.pooled:
        n_before, *before = last.pooled
        columns = Columns(*before).pooled(columns, n_rows / (n_rows + n_before))
        n_rows += n_before
    # For sparse rows, pooling would take time in the number of columns.
    pooled = () if sparse.issparse(X) or n_rows >= ENOUGH_ROWS else (n_rows, *columns)
    if last and n_rows < min(2 * last.n_measured, ENOUGH_ROWS):
        return last._replace(pooled=pooled)

    share, mean, variance = columns
    if n_rows < MIN_ROWS:
        mean, variance = 0 * mean, variance + mean**2
    if isinstance(factors, str):
        factors = column_factors(columns, centred, X.dtype) if n_rows >= MIN_ROWS else 1
        factors = None if np.allclose(factors, 1.0) else factors
    length = row_length(share, variance if factors is None else variance / factors**2)
    return StreamUnits(
        sparse.csr_array([mean * (share > DENSE_SHARE)]),
        factors,
        length / ROW_LENGTH,
        row_unit(X, data.weight),
        max(share.sum(), 1.0),
        n_rows if share.any() else 0,
        pooled,
    )
