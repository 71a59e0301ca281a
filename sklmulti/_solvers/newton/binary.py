"""The log loss or the squared hinge under an L2 penalty, for many labels or pairs."""

from typing import Any

import numpy as np
from scipy import sparse

from ..._kernels.newton import binary, binary_wide  # type: ignore[attr-defined]
from ..._utils.compressed import Compressed, compressed, full_rows
from ..._utils.rows import entry_rows, rows_per_batch
from ..._utils.types import Floats, Indices, Map, Mask
from .. import interrupt
from ..centring import centre
from ..mixed import in_best_form
from ..solution import Solution
from . import settings as constants
from .conjugate import Expansion, minimise
from .principal_axes import PrincipalAxes
from .products import MixedProducts
from .settings import NewtonSettings
from .split_hessian import HeavyEntries, SplitHessian

kernels = binary_wide if binary.HAS_AVX512 else binary
# Blocks of a multiple of this many labels fill the lanes of either.
MAX_LANES = 8
# A row is in the exact part of a label's `SplitHessian` if its curvature is over
# HEAVY_CURVATURE, or over HEAVY_SHARE of the label's whole curvature.
HEAVY_CURVATURE, HEAVY_SHARE = 0.03, 1 / 3000


class LabelProblems:
    """One model for each column of Y, which is -1 where a label is unknown."""

    def __init__(
        self,
        X: Any,
        Y: sparse.csr_array,
        weight: Floats,
        pos_weight: Floats,
        alpha: Floats,
        settings: NewtonSettings,
        parallel_map: Map = map,
    ) -> None:
        self.pos_weight, self.alpha, self.settings = pos_weight, alpha, settings
        self.rows: PrincipalAxes | Compressed
        if PrincipalAxes.suit(X := in_best_form(X, weight), weight, Y.shape[1]):
            self.rows = PrincipalAxes.of(X, weight, settings, parallel_map)
            self.products = MixedProducts(self.rows.rows)
        else:
            if sparse.issparse(X):
                # Among rows of one length, the CPU predicts where each loop ends.
                order = np.argsort(np.diff(X.indptr), kind="stable")
                X, Y, weight = X[order], Y[order], weight[order]
            X, self.offset = centre(X, weight, settings.fit_intercept)
            self.rows = _as_rows(X)
        self.positives, self.weight = Y.T.tocsr(), weight

    def block_size(self, n_labels: int) -> int:
        """Return how many labels to solve in one call."""
        if isinstance(self.rows, PrincipalAxes):
            # Matrix products want many labels, and each keeps a few values per row.
            most = np.clip(rows_per_batch(len(self.weight) // 4), MAX_LANES, 128)
            return int(np.clip(-(-n_labels // 4), MAX_LANES, most))
        return MAX_LANES * int(np.clip(n_labels // (16 * MAX_LANES), 1, 8))

    def solve(self, labels: Indices) -> Solution:
        """Fit some labels, each of which has positive and negative rows."""
        alpha = self.alpha[labels]
        if isinstance(self.rows, PrincipalAxes):
            loss = _DenseLoss(self, self.rows, labels)
            start = loss.start()
            parameters, n_iter, converged = minimise(loss, start, alpha, self.settings)
            return Solution(*self.rows.restore(parameters), n_iter, converged)
        solver = _compiled_solver(len(self.weight), len(self.offset), self.settings)
        positives = compressed(self.positives[labels])
        coef, intercept, n_iter, converged = solver.fit_labels(
            self.rows, self.weight, positives, self.pos_weight[labels], alpha
        )
        intercept -= (coef * self.offset).sum(axis=1)
        return Solution(coef, intercept, n_iter.astype(np.intp), converged > 0)


def _compiled_solver(n_rows: int, width: int, settings: NewtonSettings) -> Any:
    checkpoint = interrupt.checkpoint
    return kernels.NewtonSolver(n_rows, width, settings, constants, checkpoint)


def _as_rows(X: Any) -> Compressed:
    """Dense rows all share the indices of one."""
    if sparse.issparse(X):
        return compressed(X)
    return full_rows(X)._replace(indices=np.arange(X.shape[1], dtype=np.int32))


class _DenseLoss:
    """The loss of some labels, by two matrix products for each Newton step."""

    independent, shift_invariant = True, False

    def __init__(
        self, problems: LabelProblems, axes: PrincipalAxes, labels: Indices
    ) -> None:
        self.axes, self.products = axes, problems.products
        self.settings = problems.settings
        self.weight, self.total_weight = problems.weight, float(problems.weight.sum())
        self.positives = problems.positives[labels]
        self.pos_weight = problems.pos_weight[labels]

    def start(self) -> Floats:
        """Go to the best constant models, and return their parameters."""
        positive = self.pos_weight * ((self.positives > 0) @ self.weight)
        odds = positive / (self.total_weight - abs(self.positives) @ self.weight)
        parameters = np.zeros((len(self.axes.mean_square) + 1, len(positive)))
        if self.settings.fit_intercept:
            squared = self.settings.squared_hinge
            parameters[-1] = (odds - 1) / (odds + 1) if squared else np.log(odds)
        self.scores = np.repeat(parameters[-1][:, None], len(self.weight), axis=1)
        no_step = np.full(len(positive), -1.0)
        no_change = np.zeros(self.scores.shape, self.axes.rows.dense.dtype)
        self._advance(no_change, no_step, no_step)
        return parameters

    def move(self, direction: Floats, cross: Floats, square: Floats) -> Floats:
        return self._advance(self.products.scores(direction, "F").T, cross, square)

    def _advance(self, change: Any, cross: Floats, square: Floats) -> Floats:
        interrupt.checkpoint()
        self.residual = change  # The kernel reads each entry before it writes it.
        (step, *self.totals), heavy = kernels.advance_labels(
            self.scores,
            change,
            self.residual,
            self.weight,
            compressed(self.positives),
            np.array([self.pos_weight, cross, square]),
            HEAVY_CURVATURE,
            HEAVY_SHARE / self.axes.unit,
            self.settings.squared_hinge,
        )
        self.heavy = sparse.csr_array(heavy, self.scores.shape)
        return step

    def restrict(self, labels: Mask) -> None:
        self.scores, self.pos_weight = self.scores[labels], self.pos_weight[labels]
        self.positives = self.positives[np.flatnonzero(labels)]

    def expand(self) -> Expansion:
        value, sum_residual, sum_curvature = self.totals
        gradient = np.zeros((len(self.axes.mean_square) + 1, len(value)))
        self.products.add_transposed(self.residual.T, None, gradient)
        gradient[-1] = sum_residual  # which was summed in float64
        heavy = self.heavy.T.tocsr()  # so that a row of X is fetched once
        entries = HeavyEntries(
            entry_rows(heavy).astype(np.int32),
            heavy.indices.astype(np.int32, copy=False),
            heavy.data,
            np.ones(heavy.nnz),
            np.empty(0, np.intp),
        )
        rest = sum_curvature - self.heavy.sum(axis=1)
        self.hessian = SplitHessian(self.axes, [[entries]], rest)
        first = self.hessian.first_moments()
        variance = self.axes.mean_square[:, None] * sum_curvature
        return Expansion(value, gradient, first, variance)

    def hessian_times(self, direction: Floats) -> Floats:
        return self.hessian.times(direction)


class PairProblems:
    """One model for each pair of classes, on their rows alone."""

    def __init__(
        self, X: Any, classes: Indices, weight: Floats, settings: NewtonSettings
    ) -> None:
        order = np.argsort(classes, kind="stable")
        X, self.offset = centre(in_best_form(X, weight), weight, settings.fit_intercept)
        self.rows = _as_rows(X[order])
        self.weight, self.settings = weight[order], settings
        self.starts = np.append(0, np.cumsum(np.bincount(classes))).astype(np.intp)

    def solve(self, task: tuple[Indices, Floats]) -> Solution:
        """Fit pairs, whose classes have factors, at a penalty of 1. `coef` is CSR."""
        pairs, class_weight = task
        n_features = len(self.offset)
        n_rows, n_entries = (
            np.diff(starts)[pairs].sum(axis=1).max()
            for starts in (self.starts, self.rows.indptr[self.starts])
        )
        solver = _compiled_solver(n_rows, min(n_entries, n_features), self.settings)
        arrays, intercept, n_iter, converged = solver.fit_pairs(
            self.rows, n_features, self.weight, self.starts, pairs, class_weight
        )
        coef = sparse.csr_array(arrays, shape=(len(pairs), n_features))
        coef.sort_indices()  # here, where it is done in parallel
        intercept -= coef @ self.offset
        return Solution(coef, intercept, n_iter.astype(np.intp), converged > 0)
