"""Newton's method with conjugate gradients, on the parameters of many labels.

Parameters are one array with a column per label: a row per feature, then a last row of
intercepts. The objective is a loss plus alpha |weights|^2 / 2.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..._utils.types import Floats, Indices, Mask
from .settings import (
    DAMPING,
    FORCING,
    MAX_CONJUGATE_STEPS,
    MAX_KEPT,
    MAX_KEPT_VALUES,
    NEGLIGIBLE,
    RESOLUTION,
    TIGHTEST,
    NewtonSettings,
)

# The most arrays of features x labels that are alive at once, with the result.
WORK_ARRAYS = 13


class Expansion(NamedTuple):
    """A loss at some parameters. h is the diagonal of a row's Hessian in its scores."""

    value: Any
    gradient: Floats
    first: Floats  # the sums of h x, where x is 1 for the intercepts
    variance: Floats  # roughly, the sums of h (x - its mean under h)^2; no last row


class NewtonLoss(Protocol):
    """A loss that knows the present parameters.

    Where labels are `independent`, each has its own value and step. Otherwise there is
    one of each, and `keep` is never called.
    """

    independent: bool
    shift_invariant: bool  # moving all labels alike changes nothing
    total_weight: float

    def expand(self) -> Expansion: ...

    def hessian_times(self, direction: Floats) -> Floats: ...

    def move(self, direction: Floats, cross: Any, square: Any) -> Any:
        """Take the best step and return it, given the penalty's two derivatives."""

    def keep(self, labels: Mask) -> None:
        """Go on with these labels alone."""


def minimise(
    loss: NewtonLoss,
    parameters: Floats,
    alpha: Any,
    settings: NewtonSettings,
    on_step: Callable[[], object] = lambda: None,
) -> tuple[Floats, Indices, Mask]:
    """Return the parameters at the minimum, and each label's steps and convergence."""
    result, running = parameters, np.arange(parameters.shape[1])
    n_iter, converged = np.zeros(len(running), np.intp), np.zeros(len(running), bool)
    max_gap = (settings.gradient_tol * loss.total_weight) ** 2 / (2 * alpha)
    for step in range(settings.max_iter + 1):
        system = _NewtonSystem(loss, parameters, alpha, settings.fit_intercept)
        if step == 0:
            floor = NEGLIGIBLE * system.value
        allowed = settings.tol * (system.value + floor)
        allowed = np.clip(max_gap, TIGHTEST * allowed, allowed)
        done = np.minimum(system.gap(), system.value) <= allowed
        n_iter[running], converged[running] = step, done
        if result is not parameters:
            result[:, running] = parameters
        if done.all() or step == settings.max_iter:
            break
        direction = system.solve(allowed / 2, ~done)
        del system  # or the next would be built beside it
        if done.any():
            loss.keep(go := ~done)
            parameters, direction, running = (
                parameters[:, go],
                direction[:, go],
                running[go],
            )
            alpha, floor, max_gap = alpha[go], floor[go], max_gap[go]
        cross, square = (
            alpha * _dot(loss, part[:-1], direction[:-1])
            for part in (parameters, direction)
        )
        direction *= loss.move(direction, cross, square)
        parameters += direction
        on_step()
    return result, n_iter, converged


class _NewtonSystem:
    """The Newton equation at some parameters, and what remains of it to be solved.

    It is preconditioned as if each label stood alone, with its features centred and
    scaled under its own curvature.
    """

    def __init__(
        self, loss: NewtonLoss, at: Floats, alpha: Any, fit_intercept: bool
    ) -> None:
        self.loss, self.shape, self.alpha = loss, at.shape, alpha
        value, gradient, first, variance = loss.expand()
        self.value = value + alpha / 2 * _dot(loss, at[:-1], at[:-1])
        gradient[:-1] += alpha * at[:-1]
        self.remainder = np.negative(gradient, out=gradient)
        # A label's shares can all round to 0 or 1.
        curvature = first[-1] + np.finfo(float).eps * self.value + np.finfo(float).tiny
        self.inverse_curvature = fit_intercept / curvature  # 0 fixes the intercepts
        self.mean = first[:-1] * self.inverse_curvature
        self.preconditioner = 1 / (alpha + DAMPING * variance)
        self.gap_weight = 0.5 / (alpha + RESOLUTION * variance)
        self._centre()

    def _centre(self) -> None:
        """Find the coefficients' remainder, were the intercepts to follow them."""
        self.centred = self.mean * -self.remainder[-1]
        self.centred += self.remainder[:-1]

    def gap(self) -> Any:
        """Estimate the duality gap that the remainder leaves."""
        last = self.remainder[-1:]
        intercepts = _dot(self.loss, last * self.inverse_curvature, last) / 2
        return (
            _dot(self.loss, self.centred * self.gap_weight, self.centred) + intercepts
        )

    def _precondition(self) -> Floats:
        result = np.empty(self.shape)
        np.multiply(self.centred, self.preconditioner, out=result[:-1])
        result[-1] = self.remainder[-1] * self.inverse_curvature / DAMPING
        result[-1] -= np.einsum("jl,jl->l", self.mean, result[:-1])
        if self.loss.shift_invariant:  # such a move would only add to the penalty
            result -= result.mean(axis=1, keepdims=True)
        return result

    def solve(self, enough: Any, active: Any) -> Floats:
        """Run conjugate gradients roughly, and no further than a gap of `enough`."""
        loss, solution, scaled = self.loss, np.zeros(self.shape), self._precondition()
        direction, norm = scaled.copy(), _dot(loss, self.remainder, scaled)
        goal = FORCING**2 * norm
        # A limit on the whole array would make a label depend on how many others run.
        n_kept = (
            0 if loss.independent else min(MAX_KEPT, MAX_KEPT_VALUES // solution.size)
        )
        kept: list[tuple[Floats, Floats]] = []
        for _ in range(MAX_CONJUGATE_STEPS):
            product = loss.hessian_times(direction)
            product[:-1] += self.alpha * direction[:-1]
            curvature = _dot(loss, direction, product)
            active = active & (curvature > 0) & (norm > 0)  # or only rounding is left
            if not active.any():
                break
            if len(kept) < n_kept:
                kept.append((self.remainder / norm, scaled))
            length = active * norm / np.where(active, curvature, 1)
            product *= length
            self.remainder -= product
            solution += np.multiply(direction, length, out=product)
            del product, scaled
            for earlier, scaled in kept:
                self.remainder -= _dot(loss, self.remainder, scaled) * earlier
            self._centre()
            scaled = self._precondition()
            before, norm = norm, _dot(loss, self.remainder, scaled)
            active = active & (norm > goal) & (self.gap() > enough)
            if not active.any():
                break
            direction *= active * norm / np.where(active, before, 1)
            direction += scaled
        return solution


def _dot(loss: NewtonLoss, a: Floats, b: Floats) -> Any:
    return np.einsum("jl,jl->l", a, b) if loss.independent else np.vdot(a, b)
