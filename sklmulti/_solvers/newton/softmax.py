"""Minimise a softmax loss plus an L2 penalty."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._kernels.newton.products import search_line
from ..._utils.rows import row_batches
from ..._utils.types import Floats, Map, Mask
from .. import interrupt
from ..centring import centre
from ..mixed import MixedRows, in_best_form
from ..solution import Solution
from .conjugate import Expansion, minimise
from .principal_axes import PrincipalAxes
from .products import MixedProducts, SparseProducts
from .settings import NewtonSettings
from .softmax_batches import Batch, SplitBatch
from .softmax_losses import ExclusiveLoss, MultilabelLoss
from .split_hessian import SplitHessian

# A batch has few enough scores to stay in the cache, and rows enough to repay a call.
BATCH_SCORES, MIN_BATCH_ROWS = 2**17, 64
# Scores are kept between passes if they are this few, or no more than the values of X.
MAX_KEPT_SCORES = 2**22
# Batches are grouped into shards, which run in parallel. Each has sums of its own.
# Adding those up costs as much as reading VALUES_PER_FEATURE values of X per feature.
MAX_SHARDS, VALUES_PER_FEATURE = 16, 3
# A shard of a `SplitHessian` is worth a task if it reads so many values.
MIN_SHARD_VALUES = 2**21


def solve(
    X: Any,
    Y: sparse.csr_array,
    weight: Floats,
    alpha: float,
    settings: NewtonSettings,
    *,
    exclusive: bool,
    parallel_map: Map = map,
    on_step: Callable[[], object] = lambda: None,
) -> Solution:
    """Fit labels that all have positive and negative rows, of positive weights."""
    X = in_best_form(X, weight)
    (n_rows, n_labels), n_values = Y.shape, X.size
    keep = n_rows * n_labels <= max(MAX_KEPT_SCORES, n_values)
    kind = ExclusiveLoss if exclusive else MultilabelLoss
    axes, size = None, max(MIN_BATCH_ROWS, BATCH_SCORES // n_labels)
    if PrincipalAxes.suit(X, weight, n_labels):
        axes = PrincipalAxes.of(X, weight, settings, parallel_map)
        size = min(size, max(-(-n_rows // 4), MIN_BATCH_ROWS))
    else:
        X, offset = centre(X, weight, settings.fit_intercept)
        if not sparse.issparse(X):
            size = max(MIN_BATCH_ROWS, min(size, BATCH_SCORES // X.shape[1]))

    def batch_of(rows: slice) -> Batch:
        rest: Any = Y[rows], weight[rows], rows.start, kind, keep
        if axes is not None:
            return SplitBatch(MixedProducts(axes.rows.take(rows)), *rest)
        if sparse.issparse(X):
            return Batch(SparseProducts(X[rows]), *rest)
        return Batch(MixedProducts(MixedRows.of(X[rows], weight)), *rest)

    batches = list(parallel_map(batch_of, row_batches(n_rows, size)))

    parameters = np.zeros((X.shape[1] + 1, n_labels))
    if settings.fit_intercept:
        rates = Y.T @ weight / weight.sum()
        parameters[-1] = np.log(rates if n_labels > 1 else rates / (1 - rates))
    shards = _into_shards(batches, _best_shards(n_values, X.shape[1]))
    shard_map: Map = parallel_map if len(shards) > 1 else map
    model = exclusive, float(weight.sum()), settings.fit_intercept
    loss = _SummedLoss(shards, shard_map, parameters, axes, *model)
    parameters, n_iter, converged = minimise(loss, parameters, alpha, settings, on_step)
    if settings.fit_intercept and not exclusive:
        # The loss hardly changes if all scores rise together, so `tol` leaves their
        # level open. But thresholds from other fits rely on it.
        together = np.zeros_like(parameters)
        together[-1] = -np.sign(loss.expand().gradient[-1].sum())
        parameters += loss.move(together, 0.0, 0.0) * together

    if axes is not None:
        coef, intercept = axes.restore(parameters)
    else:
        coef, intercept = parameters[:-1].T, parameters[-1] - offset @ parameters[:-1]
    if exclusive:
        intercept -= intercept.mean()
    return Solution(coef, intercept, n_iter, converged)


def _best_shards(n_values: int, n_sums: int) -> float:
    """Return the number of shards at which adding them up costs as much as one."""
    return float(np.sqrt(n_values / (VALUES_PER_FEATURE * n_sums)))


def _into_shards(batches: list[Any], most: float) -> list[list[Any]]:
    """Share out batches among a power of two of shards, and at `most` so many."""
    n_shards = 2 ** int(np.log2(np.clip(most, 1, min(MAX_SHARDS, len(batches)))))
    return [batches[first::n_shards] for first in range(n_shards)]


@dataclass
class _SummedLoss:
    """The sum over shards of batches, in an order that no number of threads changes."""

    shards: list[list[Any]]
    map: Map
    parameters: Floats  # which the solver moves in place
    axes: PrincipalAxes | None  # With them, the Hessian is a `SplitHessian`.
    shift_invariant: bool
    total_weight: float
    fit_intercept: bool
    independent: bool = False

    def _sum(self, add: Callable[..., None], *shapes: tuple[int, ...]) -> list[Floats]:
        """Call `add(batch, *sums)` on every batch, and return the sums."""

        def over(shard: list[Batch]) -> list[Floats]:
            sums = list(map(np.zeros, shapes))
            for batch in shard:
                interrupt.checkpoint()
                add(batch, *sums)
            return sums

        parts = iter(self.map(over, self.shards))
        totals = next(parts)
        for sums in parts:
            for total, part in zip(totals, sums, strict=True):
                total += part
        return totals

    def expand(self) -> Expansion:
        shape = self.parameters.shape
        moments = [shape, shape] if self.axes is None else [shape[1:]]
        value, gradient, *sums = self._sum(
            lambda batch, *out: batch.expand(self.parameters, *out), (), shape, *moments
        )
        if self.axes is not None:
            return Expansion(value, gradient, *self._split_hessian(self.axes, *sums))
        first, variance = sums[0], sums[1][:-1]
        if self.fit_intercept:
            variance -= first[:-1] ** 2 / (first[-1] + np.finfo(float).tiny)
        return Expansion(value, gradient, first, np.abs(variance, out=variance))

    def _split_hessian(
        self, axes: PrincipalAxes, rest: Floats
    ) -> tuple[Floats, Floats]:
        """Set `hessian`, and return the moments that it gives."""
        entries = [batch.entries for shard in self.shards for batch in shard]
        work = sum(len(part.rows) for part in entries) * axes.rows.dense.shape[1]
        most = min(_best_shards(work, self.parameters.size), work / MIN_SHARD_VALUES)
        self.hessian = SplitHessian(axes, _into_shards(entries, most), rest, self.map)
        first = self.hessian.first_moments()
        return first, axes.mean_square[:, None] * first[-1]

    def hessian_times(self, direction: Floats) -> Floats:
        if self.axes is not None:
            return self.hessian.times(direction)
        return self._sum(
            lambda batch, out: batch.add_hessian_times(self.parameters, direction, out),
            direction.shape,
        )[0]

    def move(self, direction: Floats, cross: float, square: float) -> float:
        def derivatives(step: float) -> tuple[float, float]:
            ((slope, curvature),) = self._sum(
                lambda batch, out: batch.add_along(
                    self.parameters, direction, step, out
                ),
                (2,),
            )
            return slope + cross + step * square, curvature + square

        return search_line(derivatives)

    def restrict(self, labels: Mask) -> None:
        raise NotImplementedError("The labels of a softmax finish together.")
