"""The forms of X in which rows are compared with each other."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._linear.units import MAX_HUGE_COLUMNS
from .._utils.compressed import (
    LightCsr,
    compressed,
    drop_empty_columns,
    holding,
    nonzeros,
    only,
    with_values,
)
from .._utils.types import Floats, Indices
from .vectors import is_dense, unit_rows

# Columns with more than this share of non-zeros are a table or an embedding.
DENSE_SHARE = 0.5
# Such rows get a constant coordinate, so that in few dimensions their cosine also tells
# how far they are from the centre.
CONSTANT = 2.0


class Span(NamedTuple):
    """The columns of a view. All folds must agree on whether they are dense."""

    start: int
    stop: int
    is_dense: bool

    @classmethod
    def of(cls, X: Any, weight: Floats, start: int, stop: int) -> "Span":
        """Find out whether the columns of X from `start` to `stop` are dense."""
        part, used = _used_columns(X, start, stop)
        n_values = np.average(np.diff(part.indptr), weights=weight)
        return cls(start, stop, bool(n_values > DENSE_SHARE * len(used)))


def _used_columns(X: Any, start: int, stop: int) -> tuple[sparse.csr_array, Indices]:
    return drop_empty_columns(sparse.csr_array(X[:, start:stop], dtype=np.float64))


@dataclass(frozen=True)
class View:
    """Some columns of X, weighted so that the cosine of two rows is meaningful.

    It depends on the values of X, and not on whether their container is sparse.
    """

    columns: Indices
    factors: Floats
    centre: Floats | None  # None if the view is sparse
    dtype: str

    @classmethod
    def fit(cls, X: Any, weight: Floats, span: Span) -> "View":
        """Learn the view of the columns of X in a span."""
        part, used = _used_columns(X, span.start, span.stop)
        columns, share = span.start + used, weight / weight.sum()
        if span.is_dense:
            table = part.toarray()
            centre = share @ table
            spread = np.sqrt(share @ (table - centre) ** 2)
            # The spread of a constant column is only rounding error, so it is dropped.
            spread[spread <= 1e-13 * np.abs(centre)] = np.inf
            return cls(columns, 1 / spread, centre, X.dtype.name)
        size = np.sqrt(share @ with_values(part, part.data**2)) + 1e-100
        # The few largest columns, such as counts beside text, are scaled down to the
        # size of the next one, or they would decide every cosine.
        ceiling = np.sort(size)[-1 - min(MAX_HUGE_COLUMNS, len(size) // 2)]
        factors = 1 / np.maximum(size, ceiling)
        return cls(columns, factors, None, "float64")

    @cached_property
    def _positions(self) -> Any:
        """Each column's place in the view, or -1. The last is for all later columns."""
        positions = np.full(self.columns[-1] + 2, -1, np.int32)
        positions[self.columns] = np.arange(len(self.columns))
        return positions

    def unit_rows(self, X: Any) -> Any:
        """Return the rows of X in this view, with a length of 1."""
        if self.centre is None:
            data, indices, indptr = nonzeros(X) if is_dense(X) else compressed(X)
            places = self._positions.take(indices, mode="clip")
            part = LightCsr(data, places, indptr, (X.shape[0], len(self.columns)))
            part = only(part, places >= 0)
            return unit_rows(holding(part, part.data * self.factors[part.indices]))
        part = X[:, self.columns] if is_dense(X) else X[:, self.columns].toarray()
        part = (part - self.centre) * self.factors
        constant = np.full((len(part), 1), CONSTANT)
        return unit_rows(np.hstack([constant, part])).astype(self.dtype)
