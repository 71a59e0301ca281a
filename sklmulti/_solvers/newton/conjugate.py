"""Newton's method with conjugate gradients, on the parameters of many labels.

Parameters are one array with a column per label: a row per feature, then a last row of
intercepts. The objective is a loss plus alpha |weights|^2 / 2.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..._utils.types import Floats, Indices, Mask
from . import settings as constants
from .settings import NewtonSettings

# The most arrays of features x labels that are alive at once, with the result.
WORK_ARRAYS = 14


class Expansion(NamedTuple):
    """A loss at some parameters. h is the diagonal of a row's Hessian in its scores."""

    value: Any
    gradient: Floats
    first: Floats  # the sums of h x, where x is 1 for the intercepts
    variance: Floats  # roughly, the sums of h (x - its mean under h)^2; no last row


class NewtonLoss(Protocol):
    """A loss that knows the present parameters.

    Where labels are `independent`, each has its own value and step. Otherwise there is
    one of each, and `restrict` is never called.
    """

    independent: bool
    shift_invariant: bool  # moving all labels alike changes nothing
    total_weight: float

    def expand(self) -> Expansion: ...

    def hessian_times(self, direction: Floats) -> Floats: ...

    def move(self, direction: Floats, cross: Any, square: Any) -> Any:
        """Take the best step and return it, given the penalty's two derivatives."""

    def restrict(self, labels: Mask) -> None:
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
            floor = constants.NEGLIGIBLE * system.value
        allowed = settings.tol * (system.value + floor)
        allowed = np.clip(max_gap, constants.TIGHTEST * allowed, allowed)
        done = np.minimum(system.gap, system.value) <= allowed
        n_iter[running], converged[running] = step, done
        if result is not parameters:
            result[:, running] = parameters
        if done.all() or step == settings.max_iter:
            break
        direction = system.solve(allowed / 2, ~done)
        del system  # Otherwise the next one would be built beside it.
        if done.any():
            loss.restrict(go := ~done)
            parameters, direction, running = (
                parameters.compress(go, axis=1),  # Indexing would give Fortran order.
                direction.compress(go, axis=1),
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

    norm: Any
    gap: Any

    def __init__(
        self, loss: NewtonLoss, at: Floats, alpha: Any, fit_intercept: bool
    ) -> None:
        self.loss, self.alpha = loss, alpha
        value, self.remainder, first, variance = loss.expand()
        self.value = value + alpha / 2 * _dot(loss, at[:-1], at[:-1])
        self.remainder[:-1] += alpha * at[:-1]
        self.remainder *= -1
        # A label's shares can all round to 0 or 1.
        least = np.finfo(float).eps * self.value + np.finfo(float).tiny
        self.inverse_curvature = fit_intercept / (first[-1] + least)  # in the intercept
        self.mean = np.multiply(first[:-1], self.inverse_curvature, out=first[:-1])
        self.gap_weight = 0.5 / (alpha + constants.GAP_SHARE * variance)
        self.scaling = np.divide(
            1, alpha + constants.SCALING_SHARE * variance, variance
        )
        self.scaled = np.empty(at.shape)
        self._precondition()

    def _precondition(self) -> None:
        """Set `scaled`, its product with the remainder, and the gap that remains."""
        weights, of_intercept = self.scaled[:-1], self.remainder[-1]
        np.multiply(self.mean, -of_intercept, out=weights)
        weights += self.remainder[:-1]
        step = of_intercept * self.inverse_curvature
        gap = np.einsum("jl,jl,jl->l", weights, weights, self.gap_weight)
        gap += step * of_intercept / 2
        weights *= self.scaling
        shift = np.einsum("jl,jl->l", self.mean, weights)
        self.scaled[-1] = step / constants.SCALING_SHARE - shift
        if self.loss.shift_invariant:  # moving all labels only adds to the penalty
            self.scaled -= self.scaled.mean(axis=1, keepdims=True)
        self.norm = _dot(self.loss, self.remainder, self.scaled)
        self.gap = gap if self.loss.independent else gap.sum()

    def solve(self, enough: Any, active: Any) -> Floats:
        """Run conjugate gradients roughly, and no further than a gap of `enough`."""
        loss, solution = self.loss, np.zeros(self.scaled.shape)
        direction, goal = self.scaled.copy(), constants.FORCING**2 * self.norm
        # A limit on the whole array would make a label depend on how many others run.
        most_values = 0 if loss.independent else constants.MAX_KEPT_VALUES
        n_kept = min(constants.MAX_KEPT, most_values // solution.size)
        kept: list[tuple[Floats, Floats]] = []
        for _ in range(constants.MAX_CONJUGATE_STEPS):
            product, norm = loss.hessian_times(direction), self.norm
            product[:-1] += self.alpha * direction[:-1]
            curvature = _dot(loss, direction, product)
            # Where either is not positive, only rounding is left to solve for.
            active = active & (curvature > 0) & (norm > 0)
            if not active.any():
                break
            if len(kept) < n_kept:
                kept.append((self.remainder / norm, self.scaled.copy()))
            length = active * norm / np.where(active, curvature, 1)
            self.remainder -= np.multiply(length, product, out=product)
            solution += np.multiply(length, direction, out=product)
            del product
            for earlier, scaled in kept:
                self.remainder -= _dot(loss, self.remainder, scaled) * earlier
            self._precondition()
            active = active & (self.norm > goal) & (self.gap > enough)
            if not active.any():
                break
            direction *= active * self.norm / np.where(active, norm, 1)
            direction += self.scaled
        return solution


def _dot(loss: NewtonLoss, a: Floats, b: Floats) -> Any:
    return np.einsum("jl,jl->l", a, b) if loss.independent else np.vdot(a, b)
