"""Turn dense columns to their principal axes, which leaves an L2 penalty as it is.

There the Hessian of the rows that have little curvature is nearly diagonal, so only the
few others need be read to multiply by it.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._kernels.newton.products import add_curvature
from ..._utils.compressed import compressed
from ..._utils.rows import row_batches, rows_per_batch
from ..._utils.types import Floats, Indices
from .. import interrupt
from ..mixed import MixedRows, is_mostly_dense
from ..repeats import row_unit

# Finding the axes takes time in the cube of the columns.
MAX_COLUMNS = 2048
# float32 is kept unless `tol` is tighter than this, or a column so much larger than
# the typical one, in variance, that its rounding would drown the others.
MIN_SINGLE_TOL, MAX_SINGLE_SPREAD = 1e-8, 1e6
SAMPLE_ROWS = 1000  # that the variances are taken from


@dataclass(frozen=True)
class PrincipalAxes:
    """X on its axes, and the way back."""

    rows: MixedRows
    mean_square: Floats  # of each column of `rows`
    basis: Floats  # a column for each axis
    offset: Floats  # that was taken from the dense columns
    unit: float  # the weight that counts as one row

    @staticmethod
    def suit(X: Any, weight: Floats) -> bool:
        """Whether this is the faster way to fit X."""
        return is_mostly_dense(X, weight, MAX_COLUMNS)

    @classmethod
    def of(cls, X: Any, weight: Floats, centred: bool, tol: float) -> "PrincipalAxes":
        """Find the axes, and make the one copy of the dense columns."""
        rows, share = MixedRows.of(X, weight), weight / weight.sum()
        dense, width = rows.dense, rows.dense.shape[1]
        batches = row_batches(len(dense), rows_per_batch(width))
        variance = np.var(dense[:: -(-len(dense) // SAMPLE_ROWS)], axis=0, dtype=float)
        even = variance.max() <= MAX_SINGLE_SPREAD * np.median(variance)
        dtype = dense.dtype if even and tol >= MIN_SINGLE_TOL else np.dtype(np.float64)
        offset = (centred * np.einsum("i,ij->j", share, dense)).astype(dtype)
        turned = np.subtract(dense, offset, order="C")
        covariance = np.zeros((width, width))
        for batch in batches:
            interrupt.checkpoint()
            part = turned[batch] * np.sqrt(share[batch, None]).astype(dtype)
            covariance += part.T @ part
        basis, squares = np.linalg.eigh(covariance)[1], np.zeros(width)
        for batch in batches:
            turned[batch] = turned[batch] @ basis.astype(dtype)
            squares += share[batch].astype(dtype) @ np.square(turned[batch])
        squares = np.append(squares, share @ rows.sparse.power(2))
        return cls(
            replace(rows, dense=turned), squares, basis, offset, row_unit(X, weight)
        )

    def restore(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return each label's weights for the columns of X, and its intercept."""
        width = len(self.basis)
        head = self.basis @ parameters[:width]
        coef = np.empty((parameters.shape[1], len(self.mean_square)))
        coef[:, self.rows.columns] = np.vstack([head, parameters[width:-1]]).T
        return coef, parameters[-1] - self.offset @ head


class HeavyEntries(NamedTuple):
    """The (row, label) entries that hold most of a Hessian; see `add_curvature`."""

    rows: NDArray[np.int32]
    labels: NDArray[np.int32]
    shares: Floats
    weights: Floats
    group_ends: Indices


class SplitHessian:
    """A Hessian that is exact on some entries, and diagonal for the `rest` of them."""

    def __init__(
        self, rows: MixedRows, mean_square: Floats, entries: HeavyEntries, rest: Floats
    ) -> None:
        self._dense, self._sparse = rows.dense, compressed(rows.sparse)
        self._entries = entries
        self._diagonal = np.append(mean_square, 1.0)[:, None] * np.maximum(rest, 0)

    def times(self, direction: Floats) -> Floats:
        """Multiply parameters, which have a column per label and intercepts last."""
        return self._exact(self._entries, direction) + self._diagonal * direction

    def first_moments(self, curvature: Floats) -> Floats:
        """Return the sums of h x, given the curvature h of each entry."""
        unit = np.zeros(self._diagonal.shape)
        unit[-1] = 1
        apart = self._entries._replace(
            shares=curvature, group_ends=np.empty(0, np.intp)
        )
        first = self._exact(apart, unit)
        first[-1] += self._diagonal[-1]
        return first

    def _exact(self, entries: HeavyEntries, direction: Floats) -> Floats:
        vectors = np.ascontiguousarray(direction.T, dtype=self._dense.dtype)
        out = np.zeros_like(vectors)
        add_curvature(self._dense, self._sparse, entries, vectors, out)
        return np.ascontiguousarray(out.T, dtype=np.float64)
