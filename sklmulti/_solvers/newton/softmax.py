"""Minimise a softmax loss plus an L2 penalty."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ..._kernels.newton.products import search_line
from ..._utils.rows import row_batches
from ..._utils.types import Floats, Map, Mask
from .. import interrupt
from ..centring import centre
from ..mixed import MixedRows
from .binary import NewtonSolution
from .conjugate import Expansion, minimise
from .principal_axes import PrincipalAxes
from .settings import NewtonSettings
from .softmax_batches import Batch, DenseProducts, SparseProducts, SplitBatch
from .softmax_losses import ExclusiveLoss, MultilabelLoss
from .split_hessian import SplitHessian

# The scores of a batch should stay in the cache, yet its products be worth a call.
BATCH_SCORES, MIN_BATCH_ROWS = 2**17, 64
# Scores are kept between passes if they are this few, or no more than the values of X.
MAX_KEPT_SCORES = 2**22
# Batches are dealt to shards, which run in parallel. Each has sums of its own, which
# one thread adds up, at the cost of so many values of X for each feature.
MAX_SHARDS, VALUES_PER_FEATURE = 16, 3
# A shard of a `SplitHessian` is worth a task if it reads so many.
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
) -> NewtonSolution:
    """Fit labels that all have positive and negative rows, of positive weights."""
    (n_rows, n_labels), n_values = Y.shape, X.size
    keep = n_rows * n_labels <= max(MAX_KEPT_SCORES, n_values)
    options: Any = {
        "loss": ExclusiveLoss if exclusive else MultilabelLoss,
        "keep": keep,
    }
    axes, size = None, max(MIN_BATCH_ROWS, BATCH_SCORES // n_labels)
    if PrincipalAxes.suit(X, weight):
        axes = PrincipalAxes.of(X, weight, settings, parallel_map)
        size = min(size, max(-(-n_rows // 4), MIN_BATCH_ROWS))
    else:
        X, offset = centre(X, weight, settings.fit_intercept)
        if not sparse.issparse(X):
            size = max(MIN_BATCH_ROWS, min(size, BATCH_SCORES // X.shape[1]))

    def batch_of(rows: slice) -> Batch:
        target = Y[rows], weight[rows]
        if axes is not None:
            batch = SplitBatch(DenseProducts(axes.rows.take(rows)), *target, **options)
            batch.first_row = rows.start
            return batch
        if sparse.issparse(X):
            return Batch(SparseProducts(X[rows]), *target, **options)
        return Batch(DenseProducts(MixedRows.of(X[rows], weight)), *target, **options)

    batches = list(parallel_map(batch_of, row_batches(n_rows, size)))

    parameters = np.zeros((X.shape[1] + 1, n_labels))
    if settings.fit_intercept:
        rates = Y.T @ weight / weight.sum()
        parameters[-1] = np.log(rates if n_labels > 1 else rates / (1 - rates))
    shards = _deal(batches, _best_shards(n_values, X.shape[1]))
    summed = shards, parameters, parallel_map if len(shards) > 1 else map
    loss = _SummedLoss(*summed) if axes is None else _SplitLoss(axes, *summed)
    loss.shift_invariant, loss.total_weight = exclusive, float(weight.sum())
    loss.fit_intercept = settings.fit_intercept
    parameters, n_iter, converged = minimise(loss, parameters, alpha, settings, on_step)

    if axes is not None:
        coef, intercept = axes.restore(parameters)
    else:
        coef, intercept = parameters[:-1].T, parameters[-1] - offset @ parameters[:-1]
    if exclusive:
        intercept -= intercept.mean()
    return NewtonSolution(coef, intercept, n_iter, converged)


def _best_shards(n_values: int, n_sums: int) -> float:
    """Return the number of shards at which adding them up costs as much as one."""
    return float(np.sqrt(n_values / (VALUES_PER_FEATURE * n_sums)))


def _deal(batches: list[Any], most: float) -> list[list[Any]]:
    """Deal batches to at most so many shards, and to a power of two of them."""
    n_shards = 1 << (
        int(np.clip(most, 1, min(MAX_SHARDS, len(batches)))).bit_length() - 1
    )
    return [batches[first::n_shards] for first in range(n_shards)]


class _SummedLoss:
    """The sum over shards of batches, in an order that no number of threads changes.

    `parameters` is the array that the solver moves in place.
    """

    independent = False
    shift_invariant: bool
    total_weight: float
    fit_intercept: bool

    def __init__(
        self, shards: list[list[Any]], parameters: Floats, parallel_map: Map
    ) -> None:
        self.shards, self.parameters, self.map = shards, parameters, parallel_map
        # Sums are used again: to get new memory takes as long as a product with X.
        self._spare: defaultdict[tuple[int, ...], list[Floats]] = defaultdict(list)

    def _zeros(self, shape: tuple[int, ...]) -> Floats:
        try:
            array = self._spare[shape].pop()
        except IndexError:
            return np.zeros(shape)
        array.fill(0)
        return array

    def _sum(self, add: Callable[..., None], *shapes: tuple[int, ...]) -> list[Floats]:
        """Call `add(batch, *sums)` on every batch, and return the sums."""

        def over(shard: list[Batch]) -> list[Floats]:
            sums = list(map(self._zeros, shapes))
            for batch in shard:
                interrupt.checkpoint()
                add(batch, *sums)
            return sums

        parts = iter(self.map(over, self.shards))
        totals = next(parts)
        for sums in parts:
            for total, part in zip(totals, sums, strict=True):
                total += part
                self._spare[part.shape].append(part)
        return totals

    def expand(self) -> Expansion:
        value, gradient, first, second = self._sum(
            lambda batch, *sums: batch.expand(self.parameters, *sums),
            (),
            *[self.parameters.shape] * 3,
        )
        variance = second[:-1]
        if self.fit_intercept:
            variance -= first[:-1] ** 2 / (first[-1] + np.finfo(float).tiny)
        return Expansion(value, gradient, first, np.abs(variance, out=variance))

    def hessian_times(self, direction: Floats) -> Floats:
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

    def keep(self, labels: Mask) -> None:
        raise NotImplementedError("The labels of a softmax finish together.")


class _SplitLoss(_SummedLoss):
    """The same on principal axes, with a `SplitHessian`."""

    def __init__(self, axes: PrincipalAxes, *summed: Any) -> None:
        super().__init__(*summed)
        self.axes = axes

    def expand(self) -> Expansion:
        shape = self.parameters.shape
        value, gradient, rest = self._sum(
            lambda batch, *sums: batch.expand(self.parameters, *sums),
            (),
            shape,
            shape[1:],
        )
        entries = [batch.entries for shard in self.shards for batch in shard]
        work = sum(len(part.rows) for part in entries) * self.axes.rows.dense.shape[1]
        most = min(_best_shards(work, self.parameters.size), work / MIN_SHARD_VALUES)
        shards = _deal(entries, most)
        self.hessian = SplitHessian(self.axes, shards, rest, self.map)
        first = self.hessian.first_moments()
        variance = self.axes.mean_square[:, None] * first[-1]
        return Expansion(value, gradient, first, variance)

    def hessian_times(self, direction: Floats) -> Floats:
        interrupt.checkpoint()
        return self.hessian.times(direction)
