"""Choose the solver of a problem, and run it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from .._core.data import TrainingData
from .._parallel.blocks import Workers, map_blocks, split_by_cost
from .._solvers.hinge import coordinate
from .._solvers.hinge.design import Weights
from .._solvers.mixed import is_mostly_dense
from .._solvers.newton.binary import PairProblems
from .._solvers.solution import Solution
from .._utils.compressed import drop_empty_columns, narrow_indices
from .._utils.indicators import Target, indicator
from .._utils.rows import replacing
from .._utils.types import Indices
from .._utils.validation import check_memory
from .labelwise import fit_coordinate, fit_newton, fit_proximal
from .problem import BASE, COORDINATE, NEWTON, PROXIMAL, Problem
from .weights import USE_SPARSE_MODEL, DenseWeights

# Where coordinate ascent may take more epochs, other methods are faster.
MAX_EPOCHS = 1000
# With fewer rows, a constant column costs less than a second attempt without one.
MANY_ROWS = 1000
# A penalty's weakness is C times the weight and the squared length of a row. These are
# the values from which liblinear is faster, by the shape of X.
WEAK_IF_WIDE, WEAK, VERY_WEAK = 3, 50, 1e6
# X is tall with so many times as many rows as columns, and its weights are uneven if
# the heavy rows have so many times the median one.
TALL, UNEVEN = 40, 4


def _takes_few_epochs(problem: Problem) -> bool:
    data = problem.data
    is_plain = problem.pairs is None and data.unknown is None
    if not (is_plain and sparse.issparse(data.X)):
        return False
    pos_weight, _, l2 = problem.objectives
    weight = problem.weight * max(pos_weight.max(), 1.0)
    epochs = min(problem.max_iter, MAX_EPOCHS)
    settings = problem.hinge_settings._replace(max_iter=epochs)
    return coordinate.suits(data.X, weight, l2.min(), settings, problem.bias)


def _liblinear_is_faster(problem: Problem) -> bool:
    """It is on rows that a weak penalty nearly separates, where it stops early."""
    X, weight = problem.data.X, problem.weight
    lengths = row_norms(X, squared=True) + problem.bias**2
    penalty = np.max(problem.l1 + problem.l2)
    weakness = np.average(weight * lengths, weights=weight) / penalty
    n_rows = X.shape[0] * (1 if problem.pairs is None else 2 / problem.data.Y.shape[1])
    is_dense = not sparse.issparse(X) or is_mostly_dense(X, weight)
    if not problem.is_smooth:
        uneven = np.average(weight, weights=weight) > UNEVEN * np.median(weight)
        stalls = uneven and (is_dense or problem.pairs is not None)
        limit = WEAK if stalls else VERY_WEAK
    elif is_dense and n_rows >= TALL * X.shape[1]:
        limit = VERY_WEAK
    else:
        limit = WEAK_IF_WIDE if is_dense and X.shape[1] > n_rows else WEAK
    return bool(weakness > limit)


# Each solver, fastest first, and when it applies. doc/architecture.rst has this table.
CONDITIONS: dict[str, Callable[[Problem], bool]] = {
    COORDINATE: _takes_few_epochs,
    BASE: _liblinear_is_faster,
    NEWTON: lambda problem: problem.is_smooth,
    PROXIMAL: lambda problem: True,
}


def choose_solver(problem: Problem) -> str:
    """Return the first solver that the problem allows and whose condition it meets."""
    allowed = (solver for solver in CONDITIONS if solver in problem.solvers)
    return next(solver for solver in allowed if CONDITIONS[solver](problem))


def solve(
    problem: Problem, solver: str, workers: Workers, start: Weights | None = None
) -> Solution:
    """Fit all models. The intercept of a label that never varies means nothing."""
    if problem.pairs is not None:
        return _solve_pairs(problem, problem.pairs, solver, workers)
    if solver == NEWTON:
        return _solve_by_newton(problem, workers)
    if solver == PROXIMAL:
        return _solve_by_proximal(problem, workers, start)
    X, columns = drop_empty_columns(problem.data.X)
    found = fit_coordinate(X, problem, workers)
    arrays = found.coef.data, columns[found.coef.indices], found.coef.indptr
    coef = sparse.csr_array(arrays, (len(found.intercept), problem.data.X.shape[1]))
    return found._replace(coef=narrow_indices(coef))


def _solve_by_newton(problem: Problem, workers: Workers) -> Solution:
    X, columns = drop_empty_columns(problem.data.X)
    X = _with_bias(X, problem.bias)
    check_memory((len(problem.class_weight), X.shape[1]), 8, "coef_", USE_SPARSE_MODEL)
    found = _without_bias(fit_newton(X, problem, workers), problem.bias)
    return found._replace(
        coef=DenseWeights.on(found.coef, columns, problem.data.X.shape[1])
    )


def _solve_by_proximal(
    problem: Problem, workers: Workers, start: Weights | None
) -> Solution:
    """A column of `bias` would touch every row, so an intercept is tried first."""
    X, bias, settings = problem.data.X, problem.bias, problem.hinge_settings
    found, large = None, sparse.issparse(X) and X.shape[0] >= MANY_ROWS
    if bias and large and np.bincount(X.indices).max(initial=0) < X.shape[0]:
        penalised = settings._replace(intercept_penalty=1 / bias)
        attempt = replace(problem, fit_intercept=True)
        (found,) = fit_proximal(X, attempt, problem.objectives, penalised, workers)
        if (left := np.flatnonzero(found.dual_gap > settings.tol)).size == 0:
            return found
        problem = problem.of_labels(left)
    X = _with_bias(X, bias)
    (rest,) = fit_proximal(X, problem, problem.objectives, settings, workers, start)
    rest = _without_bias(rest, bias)
    if found is None:
        return rest
    return Solution.join([found, rest], replacing(len(found.intercept), left))


def _solve_pairs(
    problem: Problem, pairs: Indices, solver: str, workers: Workers
) -> Solution:
    """Fit the second class of each pair against the first, on their rows alone."""
    classes = problem.data.Y.indices
    blocks = split_by_cost(np.bincount(classes)[pairs].sum(axis=1))
    options = {**workers._asdict(), "unit": "pair", "sizes": list(map(len, blocks))}
    if solver == NEWTON:
        X = _with_bias(problem.data.X, problem.bias)
        shared = PairProblems(X, classes, problem.weight, problem.newton_settings)
        factors = problem.class_weight / problem.l2
        tasks = [(pairs[block], factors[block]) for block in blocks]
        found = map_blocks(PairProblems.solve, shared, tasks, **options)
        parts = [_without_bias(part, problem.bias) for part in found]
    else:
        parts = list(map_blocks(_solve_each_pair, problem, blocks, **options))
    return Solution.join(parts, np.argsort(np.concatenate(blocks)))


def _solve_each_pair(problem: Any, block: Indices) -> Solution:
    data, parts = problem.data, []
    for i in block:
        pair = problem.pairs[i]
        rows = np.flatnonzero(np.isin(data.Y.indices, pair))
        second = data.Y.indices[rows] == pair[1]
        Y = indicator(np.zeros(second.sum(), int), np.append(0, second.cumsum()), 1)
        target = Target(Y, pair[1:], "sparse_array")
        own = TrainingData(data.X[rows], target, data.weight[rows])
        alone = replace(problem, data=own, class_weight=problem.class_weight[[i]])
        parts.append(solve(replace(alone, pairs=None), PROXIMAL, Workers()))
    return Solution.join(parts, np.arange(len(parts)))


def _with_bias(X: Any, bias: float) -> Any:
    if not bias:
        return X
    column = np.full((X.shape[0], 1), bias, dtype=X.dtype)
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(column)], format="csr")
    return np.hstack([X, column])


def _without_bias(found: Solution, bias: float) -> Solution:
    """Turn the weights of the last column into intercepts."""
    if not bias:
        return found
    last = found.coef[:, [found.coef.shape[1] - 1]]
    last = last.toarray() if sparse.issparse(last) else last
    return found._replace(coef=found.coef[:, :-1], intercept=bias * last[:, 0])
