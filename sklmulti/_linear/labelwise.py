"""Run the solvers of one model per label on blocks of labels, in parallel."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from .._parallel.blocks import Workers, map_blocks, thread_map
from .._solvers.centring import centre
from .._solvers.hinge import coordinate
from .._solvers.hinge.solver import HingeSolution
from .._solvers.newton.binary import LabelProblems, NewtonSolution
from .._solvers.newton.settings import NewtonSettings
from .._solvers.repeats import merge_rows
from .._utils.compressed import narrow_indices
from .._utils.rows import replacing, row_batches
from .._utils.types import Floats, Indices
from .problem import Problem

Solved = TypeVar("Solved", bound=Any)


def fit_newton(
    X: Any,
    problem: Problem,
    settings: NewtonSettings,
    coef: Floats,
    workers: Workers,
) -> NewtonSolution:
    """Fit the labels that vary under an L2 penalty, and write their rows of `coef`."""
    pos_weight, _, alpha = problem.objectives
    with thread_map(workers.n_jobs) as threads:
        problems = LabelProblems(
            X, problem.marks, problem.weight, pos_weight, alpha, settings, threads
        )
    size, n_labels = problems.block_size(len(problem.varying)), len(alpha)
    blocks = _by_frequency(problem, problem.varying, size)
    n_iter, converged = np.zeros(n_labels, np.intp), np.ones(n_labels, bool)
    result = NewtonSolution(coef, np.zeros(n_labels), n_iter, converged)
    solutions = map_blocks(LabelProblems.solve, problems, blocks, **workers._asdict())
    for solution, block in zip(solutions, blocks, strict=True):
        for whole, part in zip(result, solution, strict=True):
            whole[block] = part
    return result


def fit_coordinate(
    X: sparse.csr_array, problem: Problem, workers: Workers
) -> HingeSolution:
    """Fit the hinges of the labels that vary, by dual coordinate ascent."""
    X, Y, weight = merge_rows(X, problem.data.Y, problem.weight)
    X, offset = centre(X, weight, problem.fit_intercept)
    blocks, n_labels = in_groups(problem, problem.varying), Y.shape[1]
    shared = X, weight, problem.hinge_settings, Y.T.tocsr(), problem.objectives
    solve = partial(_coordinate_block, None if problem.fit_intercept else problem.bias)
    empty = HingeSolution(
        sparse.csr_array((n_labels, X.shape[1])), *np.zeros((3, n_labels), np.int32)
    )
    parts = map_blocks(solve, shared, blocks, **workers._asdict())
    found = join_solutions([empty, *parts], replacing(n_labels, np.concatenate(blocks)))
    return found._replace(intercept=found.intercept - found.coef @ offset)


def in_groups(problem: Problem, labels: Indices) -> list[Indices]:
    """Split labels into blocks of whole groups, which share a pass over X."""
    n_groups = np.clip(len(labels) // (8 * coordinate.WIDTH), 1, 8)
    return _by_frequency(problem, labels, int(n_groups * coordinate.WIDTH))


def _by_frequency(problem: Problem, labels: Indices, size: int) -> list[Indices]:
    """Labels of like frequency take like numbers of steps, so few wait in a block."""
    labels = labels[np.argsort(-problem.positives[labels], kind="stable")]
    return [labels[part] for part in row_batches(len(labels), size)]


def _coordinate_block(
    scaling: float | None, shared: Any, labels: Indices
) -> HingeSolution:
    X, weight, settings, positives, objectives = shared
    own = positives[labels], objectives.take(labels)
    return coordinate.solve(X, weight, settings, *own, intercept_scaling=scaling)


def join_solutions(parts: Sequence[Solved], order: Indices) -> Solved:
    """Stack solutions whose weights are sparse, and select their rows `order`."""
    coefs, *vectors = zip(*parts, strict=True)
    coef = narrow_indices(sparse.vstack(coefs, format="csr")[order])
    coef.sort_indices()
    joined = [None if v[0] is None else np.concatenate(v)[order] for v in vectors]
    return parts[0]._make([coef, *joined])
