"""Run the solvers of one model per label on blocks of labels, in parallel."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from .._parallel.blocks import Workers, map_blocks, split_by_cost, thread_map
from .._parallel.parcel import parcel_of
from .._parallel.threads import single_threaded_blas
from .._solvers.hinge import coordinate, head_start, solver
from .._solvers.hinge.design import Design, Weights, make_design
from .._solvers.hinge.solver import (
    HingeObjectives,
    HingeSettings,
    HingeSolution,
)
from .._solvers.newton.binary import LabelProblems, NewtonSolution
from .._solvers.newton.settings import NewtonSettings
from .._utils.compressed import narrow_indices
from .._utils.rows import replacing, row_batches
from .._utils.types import Floats, Indices
from .objectives import Objectives

Solved = TypeVar("Solved", bound=Any)

# One thread makes a copy of X that all then use.
_LAYING_OUT = threading.Lock()


def fit_newton(
    X: Any,
    goal: Objectives,
    alpha: Floats,
    settings: NewtonSettings,
    coef: Floats,
    workers: Workers,
) -> NewtonSolution:
    """Fit the labels that vary under an L2 penalty, and write their rows of `coef`."""
    with thread_map(workers.n_jobs) as threads:
        problems = LabelProblems(
            X, goal.marks, goal.weight, goal.pos_weight, alpha, settings, threads
        )
    blocks = _by_frequency(goal, goal.varying, problems.block_size(len(goal.varying)))
    result = NewtonSolution(
        coef,
        np.zeros(len(alpha)),
        np.zeros(len(alpha), np.intp),
        np.ones(len(alpha), bool),
    )
    solutions = map_blocks(LabelProblems.solve, problems, blocks, **workers._asdict())
    for solution, block in zip(solutions, blocks, strict=True):
        for whole, part in zip(result, solution, strict=True):
            whole[block] = part
    return result


def fit_proximal(
    X: Any,
    goal: Objectives,
    objectives: HingeObjectives,
    settings: HingeSettings,
    workers: Workers,
    start: Weights | None = None,
) -> list[HingeSolution]:
    """Return the hinges of all labels, at each column of their `alphas`."""
    with single_threaded_blas():
        design = make_design(X, goal.weight, goal.fit_intercept)
    shared = _Hinges(design, goal.marks.T.tocsr(), settings)
    cost = np.sqrt(np.diff(shared.positives.indptr) + 1)
    # A block has a fixed price, so a small fit gets few of them.
    work = (len(design.by_row.data) + design.dense_rows.size) * len(cost)
    blocks = split_by_cost(cost, int(np.clip(np.sqrt(work / 1e6), 2, 256)))
    limit = head_start.entries_worth_it(design, settings, len(goal.varying))

    with parcel_of(shared) as parcel:

        def run(function: Any, blocks: list[Indices], *by_label: Any) -> list[Any]:
            tasks = [
                (b, *(p if p is None else p.take(b) for p in by_label)) for b in blocks
            ]
            options = {**workers._asdict(), "sizes": list(map(len, blocks))}
            return list(map_blocks(function, parcel, tasks, **options))

        parts = run(
            partial(_Hinges.begin, max_entries=limit), blocks, objectives, start
        )
        order = np.argsort(np.concatenate(blocks))
        path = [
            join_solutions(at_alpha, order) for at_alpha in zip(*parts, strict=True)
        ]
        for a, found in enumerate(path):
            if len(left := np.flatnonzero(np.isinf(found.dual_gap))):
                at_alpha = objectives._replace(alphas=objectives.alphas[:, [a]])
                begun, blocks = (
                    Weights(*path[max(a - 1, 0)][:2]),
                    _in_groups(goal, left),
                )
                parts = run(_Hinges.finish, blocks, at_alpha, begun, found.n_iter)
                order = replacing(len(cost), np.concatenate(blocks))
                path[a] = join_solutions([found, *parts], order)
    return path


@dataclass(frozen=True)
class _Hinges:
    """What the blocks of `fit_proximal` share, and the two steps that they take."""

    design: Design
    positives: sparse.csr_array
    settings: HingeSettings

    def begin(self, task: tuple[Any, ...], max_entries: float) -> list[HingeSolution]:
        """Solve paths by working sets, as far as those pay."""
        labels, objectives, start = task
        settings = self.settings._replace(max_entries=max_entries)
        return solver.solve(
            self.design, settings, self.positives[labels], objectives, start
        )

    def finish(self, task: tuple[Any, ...]) -> HingeSolution:
        """Solve labels that were left at one alpha."""
        labels, objectives, start, n_iter = task
        problem = self.settings, self.positives[labels], objectives
        if len(labels) >= head_start.MIN_LABELS:
            with _LAYING_OUT:
                rows = self._rows
            start = head_start.advance(self.design, rows, *problem, start)
        return solver.solve(self.design, *problem, start, n_iter)[0]

    @cached_property
    def _rows(self) -> head_start.ScaledRows:
        return head_start.scale_rows(self.design)


def fit_coordinate(
    X: sparse.csr_array,
    goal: Objectives,
    objectives: HingeObjectives,
    settings: HingeSettings,
    intercept_scaling: float,
    workers: Workers,
) -> HingeSolution:
    """Return the hinges of the labels that vary, where `coordinate.suits` them."""
    blocks = _in_groups(goal, goal.varying)
    shared = X, goal.weight, settings, goal.Y.T.tocsr(), objectives, intercept_scaling
    parts = map_blocks(_coordinate_block, shared, blocks, **workers._asdict())
    return join_solutions(list(parts), np.argsort(np.concatenate(blocks)))


def _in_groups(goal: Objectives, labels: Indices) -> list[Indices]:
    """Split labels into blocks of whole groups, which share a pass over X."""
    n_groups = np.clip(len(labels) // (8 * coordinate.WIDTH), 1, 8)
    return _by_frequency(goal, labels, int(n_groups * coordinate.WIDTH))


def _by_frequency(goal: Objectives, labels: Indices, size: int) -> list[Indices]:
    """Labels of like frequency take like numbers of steps, so few wait in a block."""
    labels = labels[np.argsort(-goal.positives[labels], kind="stable")]
    return [labels[part] for part in row_batches(len(labels), size)]


def _coordinate_block(shared: tuple[Any, ...], labels: Indices) -> HingeSolution:
    X, weight, settings, positives, objectives, scaling = shared
    return coordinate.solve(
        X,
        weight,
        settings,
        positives[labels],
        objectives.take(labels),
        intercept_scaling=scaling,
    )


def join_solutions(parts: Sequence[Solved], order: Indices) -> Solved:
    """Stack solutions whose weights are sparse, and select their rows `order`."""
    coefs, *vectors = zip(*parts, strict=True)
    coef = narrow_indices(sparse.vstack(coefs, format="csr")[order])
    coef.sort_indices()
    joined = [None if v[0] is None else np.concatenate(v)[order] for v in vectors]
    return parts[0]._make([coef, *joined])
