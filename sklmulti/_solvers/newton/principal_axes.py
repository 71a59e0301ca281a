"""Rotate dense columns to their principal axes, which leaves an L2 penalty as it is.

There the Hessian of the rows that have little curvature is nearly diagonal, so only the
few others need be read to multiply by it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._utils.rows import row_batches, rows_per_batch
from ..._utils.types import Floats, Map
from .. import interrupt
from ..mixed import MixedRows, is_mostly_dense
from ..repeats import row_unit
from .settings import NewtonSettings

# Finding the axes takes time in the cube of the columns, and a step on them saves time
# in rows x labels x columns. A step for a few labels is as slow as one for `FEW_LABELS`.
MAX_COLUMNS, MAX_SQUARE_PER_SCORE, FEW_LABELS = 2048, 25, 4
# float32 is kept unless `tol` is tighter than this, or a column so much larger than
# the typical one, in variance, that its rounding would exceed the others.
MIN_SINGLE_TOL, MAX_SINGLE_SPREAD = 1e-8, 1e6
# Those variances are taken from about so many rows.
SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class PrincipalAxes:
    """X on its axes, and how to map weights back to its columns."""

    rows: MixedRows
    mean_square: Floats  # of each column of `rows`
    basis: Floats  # a column for each axis
    offset: Floats  # that was taken from the dense columns
    unit: float  # the weight that counts as one row

    @staticmethod
    def suit(X: Any, weight: Floats, n_labels: int) -> bool:
        """Whether this is the faster way to fit X."""
        n_scores = len(weight) * max(n_labels, FEW_LABELS)
        widest = min(MAX_COLUMNS, (MAX_SQUARE_PER_SCORE * n_scores) ** 0.5)
        return is_mostly_dense(X, weight, widest)

    @classmethod
    def of(
        cls, X: Any, weight: Floats, settings: NewtonSettings, parallel_map: Map = map
    ) -> "PrincipalAxes":
        """Find the axes, and make the one copy of the dense columns."""
        rows, share = MixedRows.of(X, weight), weight / weight.sum()
        dense, width = rows.dense, rows.dense.shape[1]
        batches = row_batches(len(dense), max(rows_per_batch(2 * width), width))
        variance = np.var(dense[:: -(-len(dense) // SAMPLE_ROWS)], axis=0, dtype=float)
        even = variance.max() <= MAX_SINGLE_SPREAD * np.median(variance)
        single = even and settings.tol >= MIN_SINGLE_TOL
        rotated = np.empty(dense.shape, dense.dtype if single else np.float64)
        dtype = rotated.dtype

        def total(function: Callable[[slice], Any]) -> Floats:
            return sum(parallel_map(function, batches), np.zeros(1))

        def centre_and_square(batch: slice) -> Any:
            interrupt.checkpoint()
            np.subtract(dense[batch], offset, out=rotated[batch])
            part = rotated[batch] * np.sqrt(share[batch, None]).astype(dtype)
            return part.T @ part

        def rotate(batch: slice) -> Any:
            interrupt.checkpoint()
            rotated[batch] = rotated[batch] @ rotation
            return share[batch].astype(dtype) @ np.square(rotated[batch])

        mean = total(lambda batch: np.einsum("i,ij->j", share[batch], dense[batch]))
        offset = (settings.fit_intercept * mean).astype(dtype)
        basis = np.linalg.eigh(total(centre_and_square))[1]
        rotation = basis.astype(dtype)
        squares = total(rotate)
        squares = np.append(squares, share @ rows.sparse.power(2))
        return cls(
            rows._replace(dense=rotated), squares, basis, offset, row_unit(X, weight)
        )

    def restore(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return each label's weights for the columns of X, and its intercept."""
        width = len(self.basis)
        head = self.basis @ parameters[:width]
        coef = np.empty((parameters.shape[1], len(self.mean_square)))
        coef[:, self.rows.columns] = np.vstack([head, parameters[width:-1]]).T
        return coef, parameters[-1] - self.offset @ head
