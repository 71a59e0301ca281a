"""Fit the hinges of all labels by proximal gradient, in two rounds of blocks.

Working sets come first. The labels that outgrow them are then gathered into groups.
"""

import threading
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from .._parallel.blocks import Workers, map_blocks, split_by_cost
from .._parallel.shared_data import SharedData, sharing
from .._parallel.threads import single_threaded_blas
from .._solvers.hinge import grouped, solver
from .._solvers.hinge.design import Design, Weights, make_design
from .._solvers.hinge.solver import HingeObjectives, HingeSettings, HingeSolution
from .._utils.rows import replacing
from .._utils.types import Floats, Indices
from .labelwise import in_groups, join_solutions
from .problem import Problem

# One thread makes a copy of X that all then use.
_LAYING_OUT = threading.Lock()


def fit_proximal(
    X: Any,
    problem: Problem,
    objectives: HingeObjectives,
    settings: HingeSettings,
    workers: Workers,
    start: Weights | None = None,
) -> list[HingeSolution]:
    """Return the hinges of all labels, at each column of their `alphas`."""
    with single_threaded_blas():
        design = make_design(X, problem.weight, problem.fit_intercept)
    shared = _Hinges(design, problem.marks.T.tocsr(), settings)
    limit = grouped.max_working_entries(design, settings, len(problem.varying))
    begin, blocks = partial(_Hinges.begin, max_entries=limit), shared.first_blocks()
    with sharing(shared) as data:
        run = partial(_run, data, workers)
        parts = run(begin, blocks, objectives, start)
        order = np.argsort(np.concatenate(blocks))
        path = [join_solutions(found, order) for found in zip(*parts, strict=True)]
        for a, found in enumerate(path):
            if (left := np.flatnonzero(np.isinf(found.dual_gap))).size == 0:
                continue
            at_alpha = objectives._replace(alphas=objectives.alphas[:, [a]])
            begun = Weights(*path[max(a - 1, 0)][:2])
            blocks = in_groups(problem, left)
            parts = run(_Hinges.finish, blocks, at_alpha, begun, found.n_iter)
            order = replacing(len(found.n_iter), np.concatenate(blocks))
            path[a] = join_solutions([found, *parts], order)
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

    def begin(self, task: tuple[Any, ...], max_entries: float) -> list[HingeSolution]:
        """Solve paths by working sets, until those exceed `max_entries`."""
        labels, objectives, start = task
        settings = self.settings._replace(max_entries=max_entries)
        return solver.solve(
            self.design, settings, self.positives[labels], objectives, start
        )

    def finish(self, task: tuple[Any, ...]) -> HingeSolution:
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
