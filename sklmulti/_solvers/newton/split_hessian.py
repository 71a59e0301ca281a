"""A Hessian on principal axes, of which only the rows that curve much are read."""

from collections.abc import Sequence
from functools import reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._kernels.newton.products import add_curvature
from ..._utils.compressed import compressed
from ..._utils.types import Floats, Indices, Map
from .. import interrupt
from .principal_axes import PrincipalAxes


class HeavyEntries(NamedTuple):
    """The (row, label) entries that hold most of a Hessian; see `add_curvature`."""

    rows: NDArray[np.int32]
    labels: NDArray[np.int32]
    shares: Floats
    weights: Floats
    group_ends: Indices

    def apart(self) -> "HeavyEntries":
        """Return the entries with their own curvatures, without the groups."""
        if len(self.group_ends) == 0:
            return self
        curvature = self.shares * (1 - self.shares)
        return self._replace(shares=curvature, group_ends=np.empty(0, np.intp))


class SplitHessian:
    """A Hessian that is exact on some entries, and diagonal for the `rest` of them.

    Each of the `shards` of entries is a task for `parallel_map`.
    """

    def __init__(
        self,
        axes: PrincipalAxes,
        shards: Sequence[Sequence[HeavyEntries]],
        rest: Floats,
        parallel_map: Map = map,
    ) -> None:
        self._dense, self._sparse = axes.rows.dense, compressed(axes.rows.sparse)
        self._shards, self._map = shards, parallel_map
        self._diagonal = np.append(axes.mean_square, 1.0)[:, None] * np.maximum(rest, 0)

    def times(self, direction: Floats) -> Floats:
        """Multiply parameters, which have a column per label and intercepts last."""
        interrupt.checkpoint()
        product = self._diagonal * direction
        product += self._exact(self._shards, direction)
        return product

    def first_moments(self) -> Floats:
        """Return the sums of h x, where h is the curvature of an entry."""
        unit = np.zeros(self._diagonal.shape[::-1], self._dense.dtype).T
        unit[-1] = 1
        apart = [[entries.apart() for entries in shard] for shard in self._shards]
        first = np.ascontiguousarray(self._exact(apart, unit), np.float64)
        first[-1] += self._diagonal[-1]
        return first

    def _exact(self, shards: Sequence[Sequence[HeavyEntries]], direction: Any) -> Any:
        vectors = np.ascontiguousarray(direction.T, dtype=self._dense.dtype)

        def over(shard: Sequence[HeavyEntries]) -> Any:
            out = np.zeros_like(vectors)
            for entries in shard:
                add_curvature(self._dense, self._sparse, entries, vectors, out)
            return out

        parts = (self._map if len(shards) > 1 else map)(over, shards)
        return reduce(iadd, parts).T
