"""Run the solvers of one model per label on blocks of labels, in parallel."""

import threading
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from .._parallel.blocks import Workers, map_blocks, split_by_cost, thread_map
from .._parallel.shared_data import SharedData, sharing
from .._parallel.threads import single_threaded_blas
from .._solvers.centring import centre
from .._solvers.hinge import coordinate, grouped, solver
from .._solvers.hinge.design import Design, Weights, make_design
from .._solvers.hinge.solver import HingeObjectives, HingeSettings
from .._solvers.newton.binary import LabelProblems
from .._solvers.repeats import merge_rows
from .._solvers.solution import Solution
from .._utils.rows import replacing, row_batches
from .._utils.types import Floats, Indices
from .problem import Problem

# One thread makes a copy of X that all then use.
_LAYING_OUT = threading.Lock()


def fit_newton(X: Any, problem: Problem, workers: Workers) -> Solution:
    """Fit the labels that vary, under an L2 penalty."""
    (pos_weight, _, alpha), settings = problem.objectives, problem.newton_settings
    with thread_map(workers.n_jobs) as threads:
        problems = LabelProblems(
            X, problem.marks, problem.weight, pos_weight, alpha, settings, threads
        )
    size = problems.block_size(len(problem.varying))
    blocks = _by_frequency(problem, problem.varying, size)
    result = Solution.before_any_step(np.zeros((len(alpha), X.shape[1]), order="F"))
    solutions = map_blocks(LabelProblems.solve, problems, blocks, **workers._asdict())
    for solution, block in zip(solutions, blocks, strict=True):
        for whole, part in zip(result[:-1], solution[:-1], strict=True):  # no gaps
            whole[block] = part
    return result


def fit_coordinate(X: sparse.csr_array, problem: Problem, workers: Workers) -> Solution:
    """Fit the hinges of the labels that vary, by dual coordinate ascent."""
    X, Y, weight = merge_rows(X, problem.data.Y, problem.weight)
    X, offset = centre(X, weight, problem.fit_intercept)
    blocks, n_labels = _in_groups(problem, problem.varying), Y.shape[1]
    shared = X, weight, problem.hinge_settings, Y.T.tocsr(), problem.objectives
    solve = partial(_coordinate_block, None if problem.fit_intercept else problem.bias)
    empty = Solution.before_any_step(sparse.csr_array((n_labels, X.shape[1])))
    empty = empty._replace(dual_gap=np.zeros(n_labels))
    parts = map_blocks(solve, shared, blocks, **workers._asdict())
    found = Solution.join([empty, *parts], replacing(n_labels, np.concatenate(blocks)))
    return found._replace(intercept=found.intercept - found.coef @ offset)


def _in_groups(problem: Problem, labels: Indices) -> list[Indices]:
    """Split labels into blocks of whole groups, which share a pass over X."""
    n_groups = np.clip(len(labels) // (8 * coordinate.WIDTH), 1, 8)
    return _by_frequency(problem, labels, int(n_groups * coordinate.WIDTH))


def _by_frequency(problem: Problem, labels: Indices, size: int) -> list[Indices]:
    """Labels of like frequency take like numbers of steps, so few wait in a block."""
    labels = labels[np.argsort(-problem.positives[labels], kind="stable")]
    return [labels[part] for part in row_batches(len(labels), size)]


def _coordinate_block(scaling: float | None, shared: Any, labels: Indices) -> Solution:
    X, weight, settings, positives, objectives = shared
    own = positives[labels], objectives.take(labels)
    return coordinate.solve(X, weight, settings, *own, intercept_scaling=scaling)


def fit_proximal(
    X: Any,
    problem: Problem,
    objectives: HingeObjectives,
    settings: HingeSettings,
    workers: Workers,
    start: Weights | None = None,
) -> list[Solution]:
    """Return the hinges of all labels, at each column of their `alphas`.

    Working sets come first. The labels that outgrow them are then solved in groups.
    """
    with single_threaded_blas():
        design = make_design(X, problem.weight, problem.fit_intercept)
    shared = _Hinges(design, problem.marks.T.tocsr(), settings)
    limit = grouped.max_working_entries(design, settings, len(problem.varying))
    begin, blocks = partial(_Hinges.begin, max_entries=limit), shared.first_blocks()
    with sharing(shared) as data:
        run = partial(_run, data, workers)
        parts = run(begin, blocks, objectives, start)
        order = np.argsort(np.concatenate(blocks))
        path = [Solution.join(found, order) for found in zip(*parts, strict=True)]
        for a, found in enumerate(path):
            if (left := np.flatnonzero(np.isinf(found.dual_gap))).size == 0:
                continue
            at_alpha = objectives._replace(alphas=objectives.alphas[:, [a]])
            begun = Weights(*path[max(a - 1, 0)][:2])
            blocks = _in_groups(problem, left)
            parts = run(_Hinges.finish, blocks, at_alpha, begun, found.n_iter)
            order = replacing(len(found.n_iter), np.concatenate(blocks))
            path[a] = Solution.join([found, *parts], order)
    return path


def _run(
    data: SharedData, workers: Workers, step: Any, blocks: list[Indices], *by_label: Any
) -> list[Any]:
    """Give each block of labels its part of the arguments `by_label`."""
    tasks = [(b, *(p if p is None else p.take(b) for p in by_label)) for b in blocks]
    sizes = list(map(len, blocks))
    return list(map_blocks(step, data, tasks, sizes=sizes, **workers._asdict()))


@dataclass(frozen=True)
class _Hinges:
    """What the blocks of a fit share, and the two steps that they take."""

    design: Design
    positives: sparse.csr_array
    settings: HingeSettings

    def first_blocks(self) -> list[Indices]:
        """A block has a fixed cost, so a small fit gets few of them."""
        cost: Floats = np.sqrt(np.diff(self.positives.indptr) + 1)
        work = (len(self.design.by_row.data) + self.design.dense_rows.size) * len(cost)
        return split_by_cost(cost, int(np.clip(np.sqrt(work / 1e6), 2, 256)))

    def begin(self, task: tuple[Any, ...], max_entries: float) -> list[Solution]:
        """Solve paths by working sets, until those exceed `max_entries`."""
        labels, objectives, start = task
        settings = self.settings._replace(max_entries=max_entries)
        return solver.solve(
            self.design, settings, self.positives[labels], objectives, start
        )

    def finish(self, task: tuple[Any, ...]) -> Solution:
        """Solve, at one alpha, the labels whose working sets grew too large."""
        labels, objectives, start, n_iter = task
        problem = self.settings, self.positives[labels], objectives
        if len(labels) >= grouped.MIN_LABELS:
            with _LAYING_OUT:
                rows = self._rows
            start = grouped.approximate(self.design, rows, *problem, start)
        return solver.solve(self.design, *problem, start, n_iter)[0]

    @cached_property
    def _rows(self) -> grouped.ScaledRows:
        return grouped.scale_rows(self.design)
