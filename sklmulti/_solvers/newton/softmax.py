"""Minimise a softmax loss plus an L2 penalty."""

from collections.abc import Callable
from functools import partial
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

# The scores of a batch should stay in the cache, yet its products be worth a call.
BATCH_SCORES, MIN_BATCH_ROWS = 2**17, 64
# Scores are kept between passes if they are this few, or no more than the values of X.
MAX_KEPT_SCORES = 2**22
# Batches are dealt to shards, which run in parallel. Each has sums of its own, so it
# must have this many values of X per feature.
MAX_SHARDS, VALUES_PER_FEATURE = 16, 8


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
    make: Any = partial(
        Batch, loss=ExclusiveLoss if exclusive else MultilabelLoss, keep=keep
    )
    axes, size = None, max(MIN_BATCH_ROWS, BATCH_SCORES // n_labels)
    products: list[Any]
    if PrincipalAxes.suit(X, weight):
        axes = PrincipalAxes.of(X, weight, settings.fit_intercept, settings.tol)
        make = partial(SplitBatch, **make.keywords, mean_square=axes.mean_square)
        size = min(size, max(-(-n_rows // 4), MIN_BATCH_ROWS))
        products = [
            DenseProducts(axes.rows.take(rows)) for rows in row_batches(n_rows, size)
        ]
    else:
        X, offset = centre(X, weight, settings.fit_intercept)
        if sparse.issparse(X):
            products = [SparseProducts(X[rows]) for rows in row_batches(n_rows, size)]
        else:
            size = max(MIN_BATCH_ROWS, min(size, BATCH_SCORES // X.shape[1]))
            products = [
                DenseProducts(MixedRows.of(X[rows], weight))
                for rows in row_batches(n_rows, size)
            ]
    batches = [
        make(part, Y[rows], weight[rows])
        for part, rows in zip(products, row_batches(n_rows, size), strict=True)
    ]

    parameters = np.zeros((X.shape[1] + 1, n_labels))
    if settings.fit_intercept:
        rates = Y.T @ weight / weight.sum()
        parameters[-1] = np.log(rates if n_labels > 1 else rates / (1 - rates))
    n_shards = np.clip(n_values // (VALUES_PER_FEATURE * X.shape[1]), 1, MAX_SHARDS)
    n_shards = 1 << (int(min(n_shards, len(batches))).bit_length() - 1)
    shards = [batches[first::n_shards] for first in range(n_shards)]
    loss = _SummedLoss(shards, parameters, parallel_map if n_shards > 1 else map)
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


class _SummedLoss:
    """The sum over shards of batches, in an order that no number of threads changes.

    `parameters` is the array that the solver moves in place.
    """

    independent = False
    shift_invariant: bool
    total_weight: float
    fit_intercept: bool

    def __init__(
        self, shards: list[list[Batch]], parameters: Floats, parallel_map: Map
    ) -> None:
        self.shards, self.parameters, self.map = shards, parameters, parallel_map

    def _sum(self, add: Callable[..., None], *shapes: tuple[int, ...]) -> list[Floats]:
        """Call `add(batch, *sums)` on every batch, and return the sums."""

        def over(shard: list[Batch]) -> list[Floats]:
            sums = [np.zeros(shape) for shape in shapes]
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
        value, gradient, first, second = self._sum(
            lambda batch, *sums: batch.expand(self.parameters, *sums),
            (),
            *[self.parameters.shape] * 3,
        )
        variance = second[:-1]
        if self.fit_intercept and not isinstance(self.shards[0][0], SplitBatch):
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
