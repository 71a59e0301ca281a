"""Logistic regression for many labels, by Newton's method on several at a time.

Each label has its own step lengths and stopping tests, and waits unchanged for the
others once it has met one. So labels share the passes over X and nothing else.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._kernels.newton import sigmoid, sigmoid_wide
from ..._utils.compressed import Compressed, compressed
from ..._utils.rows import row_batches
from ..._utils.types import Floats, Indices, Mask
from .. import interrupt
from ..centring import centre
from .steps import (
    DAMPING,
    FORCING,
    MAX_CONJUGATE_STEPS,
    NEGLIGIBLE,
    RESOLUTION,
    LineSearch,
    NewtonSettings,
    remainders_to_keep,
)

kernels = sigmoid_wide if sigmoid.HAS_AVX512 else sigmoid
# Blocks of a multiple of this many labels fill the lanes of either.
MOST_LANES = 8


class SigmoidProblem(NamedTuple):
    """What all labels share. X is centred by `offset`, and Y is in CSC."""

    X: Compressed | Floats
    offset: Floats
    Y: sparse.csc_array
    weight: Floats
    pos_weight: Floats
    alpha: Floats
    settings: NewtonSettings


class SigmoidSolution(NamedTuple):
    """One row or entry per label."""

    coef: Floats
    intercept: Floats
    n_iter: Indices
    converged: Mask


def make_problem(
    X: Any,
    Y: sparse.csr_array,
    weight: Floats,
    pos_weight: Floats,
    alpha: Floats,
    settings: NewtonSettings,
) -> SigmoidProblem:
    """Lay out the data for `solve`. Every row must have a positive weight."""
    if sparse.issparse(X):
        # Among rows of one length, the CPU predicts where each loop ends.
        order = np.argsort(np.diff(X.indptr), kind="stable")
        X, Y, weight = X[order], Y[order], weight[order]
    X, offset = centre(X, weight, settings.fit_intercept)
    X = compressed(X) if sparse.issparse(X) else X
    return SigmoidProblem(X, offset, Y.tocsc(), weight, pos_weight, alpha, settings)


def solve(problem: SigmoidProblem, labels: Indices) -> SigmoidSolution:
    """Fit some labels, each of which has positive and negative rows."""
    newton = _Newton(problem)
    groups = row_batches(len(labels), kernels.WIDTH)
    parts = [newton.fit(labels[group]) for group in groups]
    return SigmoidSolution(*map(np.concatenate, zip(*parts, strict=True)))


class _DenseProducts:
    """`SparseProducts` by BLAS, on batches of rows that stay in the cache."""

    def __init__(self, X: Floats) -> None:
        self.X = X
        self.batches = row_batches(len(X), max(64, 2**16 // X.shape[1]))

    def scores(self, coef: Floats, intercept: Floats, out: Floats) -> None:
        for rows in self.batches:
            np.add(self.X[rows] @ coef, intercept, out=out[rows])

    def hessian(
        self, curvature: Floats, coef: Floats, intercept: Floats, out: Floats
    ) -> None:
        out[:] = 0.0
        for rows in self.batches:
            X = self.X[rows]
            out += X.T @ (curvature[rows] * (X @ coef + intercept))

    def moments(self, residual: Floats, curvature: Floats, out: Floats) -> None:
        out[:] = 0.0
        for rows in self.batches:
            X = self.X[rows]
            out[:, 0] += X.T @ residual[rows]
            out[:, 1] += X.T @ curvature[rows]
            out[:, 2] += np.square(X).T @ curvature[rows]


class _Newton:
    """The work arrays of one thread, with a column per label."""

    def __init__(self, problem: SigmoidProblem) -> None:
        self.problem = problem
        X, n_rows, n_features = problem.X, len(problem.weight), len(problem.offset)
        self.products = (
            kernels.SparseProducts(X, n_features)
            if isinstance(X, Compressed)
            else _DenseProducts(X)
        )
        self.system = kernels.NewtonSystem(
            n_features,
            remainders_to_keep(n_features * MOST_LANES),
            DAMPING,
            RESOLUTION,
        )
        self.cost, self.scores, self.moved = kernels.zeros(3, n_rows)
        self.direction, self.residual, self.curvature = kernels.zeros(3, n_rows)
        self.coef, self.product = kernels.zeros(2, n_features)
        self.moments = kernels.zeros(n_features, 3)

    def fit(self, labels: Indices) -> SigmoidSolution:
        """Fit at most one label per lane; spare lanes repeat some of them."""
        fit_intercept, tol, max_iter = self.problem.settings
        system, width = self.system, kernels.WIDTH
        lanes = np.resize(labels, width)
        system.alphas[:] = alpha = self.problem.alpha[lanes]
        intercept = self._start(lanes)
        penalty, n_iter = np.zeros(width), np.zeros(width, dtype=np.intp)
        totals = self._evaluate(np.zeros(width))
        floor, active = NEGLIGIBLE * totals[0], np.ones(width, dtype=bool)
        for iteration in range(max_iter + 1):
            self.scores, self.moved = self.moved, self.scores
            loss, sum_residual, sum_curvature = totals[:3]
            inverse = fit_intercept / (sum_curvature + np.finfo(float).tiny)
            self.products.moments(self.residual, self.curvature, self.moments)
            state = system.start(self.coef, self.moments, sum_residual, inverse)
            intercept_step = -sum_residual * inverse
            gap = state[2] - sum_residual * intercept_step / 2
            allowed = tol * (loss + penalty + floor)
            active &= ~(np.minimum(gap, loss + penalty) <= allowed)
            if iteration == max_iter or not active.any():
                break
            n_iter += active

            self._conjugate_gradients(state, active, allowed / 2)
            shift, cross, square = system.overlaps(self.coef)
            intercept_step += shift
            self.products.scores(system.solution, intercept_step, self.direction)
            cross, square = alpha * cross, alpha * square
            step, totals = self._line_search(active, cross, square)
            system.move(self.coef, step)
            intercept += step * intercept_step
            penalty += step * (cross + step * square / 2)

        coef, used = self.coef.T[: len(labels)].copy(), slice(len(labels))
        intercept = intercept[used] - (coef * self.problem.offset).sum(axis=1)
        return SigmoidSolution(coef, intercept, n_iter[used], ~active[used])

    def _start(self, labels: Indices) -> Floats:
        """Load the labels, start from the best constant models and return those."""
        Y, weight = self.problem.Y, self.problem.weight
        self.cost[:] = -weight[:, None]
        intercept = np.zeros(len(labels))
        for lane, label in enumerate(labels):
            rows = Y.indices[Y.indptr[label] : Y.indptr[label + 1]]
            positive = weight[rows] * self.problem.pos_weight[label]
            self.cost[rows, lane] = positive
            if self.problem.settings.fit_intercept:
                intercept[lane] = np.log(positive.sum() / np.delete(weight, rows).sum())
        self.coef[:], self.direction[:], self.scores[:] = 0.0, 0.0, intercept
        return intercept

    def _evaluate(self, step: Floats) -> Floats:
        interrupt.checkpoint()
        return kernels.evaluate(
            self.scores,
            self.direction,
            step,
            self.cost,
            self.moved,
            self.residual,
            self.curvature,
        )

    def _conjugate_gradients(self, state: Floats, active: Mask, enough: Floats) -> None:
        """Solve the Newton equation roughly, and no further than a gap of `enough`."""
        shift, norm, gap = state
        goal = FORCING**2 * norm
        for _ in range(MAX_CONJUGATE_STEPS):
            interrupt.checkpoint()
            direction = self.system.direction
            self.products.hessian(self.curvature, direction, shift, self.product)
            shift, norm, gap = self.system.advance(self.product, norm, 1.0 * active)
            active = active & (norm > goal) & (gap > enough)
            if not active.any():
                break

    def _line_search(
        self, active: Mask, cross: Floats, square: Floats
    ) -> tuple[Floats, Floats]:
        """Return the step and the totals there, given the penalty's derivatives."""
        search = LineSearch(active)
        for step in search:
            totals = self._evaluate(step)
            search.report(totals[3] + cross + step * square, totals[4] + square)
        return step, totals
