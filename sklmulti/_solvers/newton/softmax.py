"""Minimise a softmax loss plus an L2 penalty, by Newton's method."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._utils.types import Floats
from ..centring import centre
from .softmax_losses import ExclusiveLoss, MultilabelLoss
from .softmax_objective import Objective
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

# The most arrays of features x labels that are alive at once, with the result.
WORK_ARRAYS = 13


class SoftmaxSolution(NamedTuple):
    """`coef` has a row per label."""

    coef: Floats
    intercept: Floats
    n_iter: int
    converged: bool


def solve(
    X: Any,
    Y: sparse.csr_array,
    weight: Floats,
    alpha: float,
    settings: NewtonSettings,
    *,
    exclusive: bool,
    on_step: Callable[[], object] = lambda: None,
) -> SoftmaxSolution:
    """Fit labels that all have positive and negative rows, of positive weights."""
    fit_intercept, tol, max_iter = settings
    X, offset = centre(X, weight, fit_intercept)
    objective = Objective(X, Y, weight, ExclusiveLoss if exclusive else MultilabelLoss)
    parameters = np.zeros((X.shape[1] + 1, Y.shape[1]))
    if fit_intercept:
        rates = Y.T @ weight / weight.sum()
        parameters[-1] = np.log(rates if len(rates) > 1 else rates / (1 - rates))

    for n_iter in range(max_iter + 1):
        system = _NewtonSystem(objective, parameters, alpha, fit_intercept)
        if n_iter == 0:
            floor = NEGLIGIBLE * system.value
        allowed = tol * (system.value + floor)
        converged = min(system.gap(), system.value) <= allowed
        if converged or n_iter == max_iter:
            break
        direction = system.solve(allowed / 2)
        del system  # or the next would be built beside it
        direction *= _step_length(objective, parameters, direction, alpha)
        parameters += direction
        on_step()

    coef, intercept = parameters[:-1], parameters[-1] - offset @ parameters[:-1]
    if exclusive:
        intercept -= intercept.mean()
    return SoftmaxSolution(coef.T, intercept, n_iter, converged)


class _NewtonSystem:
    """The Newton equation at some parameters, and what remains of it to be solved.

    It is preconditioned as if each label stood alone, with its features centred and
    scaled under its own curvature.
    """

    def __init__(
        self, objective: Objective, at: Floats, alpha: float, fit_intercept: bool
    ) -> None:
        self.objective, self.at, self.alpha = objective, at, alpha
        loss, gradient, first, second = objective.expand(at)
        self.value = loss + alpha / 2 * _dot(at[:-1], at[:-1])
        gradient[:-1] += alpha * at[:-1]
        self.remainder = np.negative(gradient, out=gradient)
        # A label's shares can all round to 0 or 1.
        curvature = first[-1] + np.finfo(float).eps * self.value + np.finfo(float).tiny
        self.inverse_curvature = fit_intercept / curvature  # 0 fixes the intercepts
        self.mean = first[:-1] * self.inverse_curvature
        variance = np.abs(second[:-1] - self.mean * first[:-1])
        del first, second
        self.preconditioner = 1 / (alpha + DAMPING * variance)
        self.gap_weight = 0.5 / (alpha + RESOLUTION * variance)

    def _centred(self) -> Floats:
        """The coefficients' remainder, were the intercepts to follow them."""
        return self.remainder[:-1] - self.mean * self.remainder[-1]

    def gap(self) -> float:
        """Estimate the duality gap that the remainder leaves."""
        centred = self._centred()
        centred *= centred
        intercepts = _dot(self.remainder[-1] ** 2, self.inverse_curvature) / 2
        return _dot(centred, self.gap_weight) + intercepts

    def _precondition(self) -> Floats:
        result = np.empty(self.at.shape)
        np.multiply(self._centred(), self.preconditioner, out=result[:-1])
        result[-1] = self.remainder[-1] * self.inverse_curvature / DAMPING
        result[-1] -= np.einsum("jl,jl->l", self.mean, result[:-1])
        if self.objective.loss is ExclusiveLoss:
            # Moving all classes alike changes no loss, and only adds to the penalty.
            result -= result.mean(axis=1, keepdims=True)
        return result

    def solve(self, enough: float) -> Floats:
        """Run conjugate gradients roughly, and no further than a gap of `enough`."""
        solution, scaled = np.zeros(self.at.shape), self._precondition()
        direction, norm = scaled.copy(), _dot(self.remainder, scaled)
        goal = FORCING**2 * norm
        kept: list[tuple[Floats, Floats]] = []
        for _ in range(MAX_CONJUGATE_STEPS):
            product = self.objective.hessian_times(self.at, direction)
            product[:-1] += self.alpha * direction[:-1]
            curvature = _dot(direction, product)
            if not (curvature > 0 and norm > 0):  # all that is left is rounding
                break
            if len(kept) < remainders_to_keep(solution.size):
                kept.append((self.remainder / norm, scaled))
            solution += norm / curvature * direction
            self.remainder -= norm / curvature * product
            del product, scaled
            for earlier, scaled in kept:
                self.remainder -= _dot(self.remainder, scaled) * earlier
            scaled = self._precondition()
            before, norm = norm, _dot(self.remainder, scaled)
            if norm <= goal or self.gap() <= enough:
                break
            direction *= norm / before
            direction += scaled
        return solution


def _step_length(
    objective: Objective, parameters: Floats, direction: Floats, alpha: float
) -> float:
    cross = alpha * _dot(parameters[:-1], direction[:-1])
    square = alpha * _dot(direction[:-1], direction[:-1])
    search = LineSearch(np.array([True]))
    for step in search:
        slope, curvature = objective.along(parameters + step * direction, direction)
        search.report(slope + cross + step * square, np.array([curvature + square]))
    return float(step[0])


def _dot(a: Floats, b: Floats) -> float:
    return float(np.vdot(a, b))
