"""Minimise the objectives of all labels, or of all pairs, with our own solvers."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._core.data import TrainingData
from .._linear.dense import USE_SPARSE_MODEL
from .._linear.dense_weights import DenseWeights
from .._linear.labelwise import fit_coordinate, fit_newton, join_solutions
from .._linear.objectives import Objectives
from .._linear.proximal import fit_proximal
from .._parallel.blocks import Workers, map_blocks, split_by_cost
from .._solvers.hinge import coordinate
from .._solvers.hinge.solver import HingeObjectives, HingeSettings, HingeSolution
from .._solvers.mixed import is_mostly_dense
from .._solvers.newton.binary import PairProblems
from .._solvers.newton.settings import NewtonSettings
from .._utils.compressed import drop_empty_columns, narrow_indices
from .._utils.rows import replacing
from .._utils.targets import Target, indicator
from .._utils.types import Floats, Indices, Mask
from .._utils.validation import check_memory
from .translation import Objective

# Where coordinate ascent may take more epochs, other methods are faster.
MAX_EPOCHS = 1000
# With fewer rows, a constant column costs less than a second attempt.
MANY_ROWS = 1000


class Solution(NamedTuple):
    """A row or an entry for each problem."""

    coef: Any  # `DenseWeights`, or a CSR array
    intercept: Floats
    n_iter: NDArray[Any]
    converged: Mask
    dual_gap: Floats | None = None


def fit_labels(data: TrainingData, objective: Objective, workers: Workers) -> Solution:
    """Fit each column of a multilabel target, all of which vary."""
    X, columns = drop_empty_columns(data.X)
    n_features, n_labels = data.X.shape[1], data.Y.shape[1]
    # Only the ratios of the weights and the penalties matter.
    negative, positive = objective.class_weight.T
    goal = Objectives(data, objective.fit_intercept, positive / negative)
    l1, l2 = objective.l1 / negative, objective.l2 / negative
    hinges = HingeObjectives(goal.pos_weight, l1[:, None], l2)
    settings = _hinge_settings(objective)

    if not objective.is_smooth:
        found = _fit_l1(X, data, hinges, settings, objective, workers)
    elif _suits_coordinates(data, objective):
        found = fit_coordinate(X, goal, hinges, settings, objective.bias, workers)
    else:
        X = _with_bias(X, objective.bias)
        check_memory((n_labels, X.shape[1]), 8, "The weights", USE_SPARSE_MODEL)
        coef = np.zeros((n_labels, X.shape[1]), order="F")
        _, intercept, n_steps, converged = fit_newton(
            X, goal, l2, _newton_settings(objective), coef, workers
        )
        coef, intercept = _without_bias(coef, intercept, objective.bias)
        used = None if len(columns) == n_features else columns
        return Solution(
            DenseWeights(coef, used, n_features), intercept, n_steps, converged
        )

    coef, intercept, n_iter, gap = found
    arrays = coef.data, columns[coef.indices], coef.indptr
    coef = narrow_indices(sparse.csr_array(arrays, shape=(n_labels, n_features)))
    return Solution(coef, intercept, n_iter, gap <= objective.tol, gap)


def _fit_l1(
    X: Any,
    data: TrainingData,
    hinges: HingeObjectives,
    settings: HingeSettings,
    objective: Objective,
    workers: Workers,
) -> HingeSolution:
    """A column of `bias` would touch every row, so it is the last resort."""
    bias, found = objective.bias, None
    large = sparse.issparse(X) and X.shape[0] >= MANY_ROWS
    if bias and large and np.bincount(X.indices).max(initial=0) < X.shape[0]:
        tilted = settings._replace(intercept_penalty=1 / bias)
        goal = Objectives(data, True, hinges.pos_weight)
        (found,) = fit_proximal(X, goal, hinges, tilted, workers)
        if (left := np.flatnonzero(found.dual_gap > settings.tol)).size == 0:
            return found
        data, hinges = of_labels(data, left), hinges.take(left)
    goal = Objectives(data, objective.fit_intercept, hinges.pos_weight)
    (rest,) = fit_proximal(_with_bias(X, bias), goal, hinges, settings, workers)
    rest = HingeSolution(
        *_without_bias(rest.coef, rest.intercept, bias), rest.n_iter, rest.dual_gap
    )
    if found is None:
        return rest
    return join_solutions([found, rest], replacing(len(found.intercept), left))


def of_labels(data: TrainingData, labels: Indices) -> TrainingData:
    """Select some labels, as a multilabel target."""
    unknown = None if data.unknown is None else data.unknown[:, labels]
    names = data.target.labels[labels]
    target = Target(data.Y[:, labels], names, "sparse_array", unknown=unknown)
    return replace(data, target=target)


def fit_pairs(
    data: TrainingData, pairs: Indices, objective: Objective, workers: Workers
) -> Solution:
    """Fit the second class of each pair against the first, on their rows alone."""
    classes = data.Y.indices
    blocks = split_by_cost(np.bincount(classes)[pairs].sum(axis=1))
    options = {**workers._asdict(), "unit": "pair", "sizes": list(map(len, blocks))}
    parts: list[Any]
    if objective.is_smooth:
        X = _with_bias(data.X, objective.bias)
        problems = PairProblems(X, classes, data.weight, _newton_settings(objective))
        factors = objective.class_weight / objective.l2
        tasks = [(pairs[block], factors[block]) for block in blocks]
        parts = [
            Solution(*_without_bias(coef, intercept, objective.bias), n_iter, done)
            for coef, intercept, n_iter, done in map_blocks(
                PairProblems.solve, problems, tasks, **options
            )
        ]
    else:
        shared = data, pairs, objective
        parts = list(map_blocks(_fit_each_pair, shared, blocks, **options))
    return join_solutions(parts, np.argsort(np.concatenate(blocks)))


def _fit_each_pair(
    shared: tuple[TrainingData, Indices, Objective], block: Indices
) -> Solution:
    data, pairs, objective = shared
    classes, parts = data.Y.indices, []
    for i in block:
        rows = np.flatnonzero((classes == pairs[i, 0]) | (classes == pairs[i, 1]))
        second = classes[rows] == pairs[i, 1]
        Y = indicator(np.zeros(second.sum(), int), np.append(0, second.cumsum()), 1)
        pair = TrainingData(
            data.X[rows], Target(Y, pairs[i, 1:], "sparse_array"), data.weight[rows]
        )
        own = replace(objective, class_weight=objective.class_weight[[i]])
        parts.append(fit_labels(pair, own, Workers()))
    return join_solutions(parts, np.arange(len(parts)))


def suits_liblinear(data: TrainingData, objective: Objective) -> bool:
    """Whether `LinearSVC` would fit the labels faster than our solvers do.

    So it does on sparse rows under a weak L2 penalty, by stopping short of the optimum.
    """
    # Heavy rows of a rare class do not hold up Newton's method.
    even = replace(objective, class_weight=np.ones((1, 2)))
    return (
        objective.is_smooth
        and _may_take_coordinates(data, objective)
        and not _suits_coordinates(data, even)
        and not is_mostly_dense(data.X, data.weight)
    )


def _may_take_coordinates(data: TrainingData, objective: Objective) -> bool:
    plain = not objective.fit_intercept and data.unknown is None
    return plain and objective.tol >= coordinate.MIN_TOL and sparse.issparse(data.X)


def _suits_coordinates(data: TrainingData, objective: Objective) -> bool:
    negative, positive = objective.class_weight.T
    return _may_take_coordinates(data, objective) and coordinate.suits(
        data.X,
        data.weight * max((positive / negative).max(), 1.0),
        (objective.l2 / negative).min(),
        _hinge_settings(objective)._replace(max_iter=MAX_EPOCHS),
        objective.bias,
    )


def _hinge_settings(objective: Objective) -> HingeSettings:
    squared = objective.loss == "squared_hinge"
    return HingeSettings(squared, objective.tol, objective.max_iter)


def _newton_settings(objective: Objective) -> NewtonSettings:
    return NewtonSettings(
        objective.fit_intercept,
        objective.tol,
        objective.max_iter,
        objective.gradient_tol,
        squared_hinge=objective.loss == "squared_hinge",
    )


def _with_bias(X: Any, bias: float) -> Any:
    if not bias:
        return X
    column = np.full((X.shape[0], 1), bias, dtype=X.dtype)
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(column)], format="csr")
    return np.hstack([X, column])


def _without_bias(coef: Any, intercept: Floats, bias: float) -> tuple[Any, Floats]:
    """Turn the weights of the last column into intercepts."""
    if not bias:
        return coef, intercept
    last = coef[:, [coef.shape[1] - 1]]
    return coef[:, :-1], bias * (last.toarray() if sparse.issparse(last) else last)[
        :, 0
    ]
