"""Grow label trees: cluster the labels, then train the nodes in parallel."""

from dataclasses import replace
from functools import partial
from itertools import chain, groupby, pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core.data import TrainingData
from .._linear.dispatch import choose_solver
from .._linear.penalties import AutoPenalties
from .._linear.problem import COORDINATE, PROXIMAL, Problem
from .._parallel.blocks import map_blocks, split_by_cost, thread_map
from .._solvers.centring import centre
from .._solvers.hinge import coordinate
from .._solvers.hinge.design import make_design
from .._solvers.hinge.solver import HingeObjectives, HingeSettings, solve
from .._solvers.tree import forest
from .._solvers.tree.kmeans import cluster_labels, describe_labels
from .._utils.compressed import drop_empty_columns
from .._utils.indicators import Target
from .._utils.label_weights import positive_weights
from .._utils.types import Floats, Indices

# A node with more than 1 / _SHARES of all the work is trained in parts. Each part lays
# out the node's rows anew, which costs about as much as one child.
_SHARES = 24
_FEWEST_CHILDREN = coordinate.WIDTH
# The certified gap of proximal gradient can be within a loose `tol` before any weight
# has moved, so it works to this share of `tol`.
_PROXIMAL_TOL_SHARE = 0.1
_SOLVERS = COORDINATE, PROXIMAL


class TreeProblem(NamedTuple):
    """What every node is trained from."""

    X: sparse.csr_array
    positives: sparse.csr_array  # the rows of each label
    weight: Floats
    pos_weight: Floats | None  # of each label; None balances it within its leaf
    fit_intercept: bool
    settings: HingeSettings
    alpha: float
    l2: float | AutoPenalties


class Part(NamedTuple):
    """Some children of one node."""

    number: int
    node: forest.Node
    is_root: bool
    children: slice


def cluster(
    training: TreeProblem,
    labels: Indices,
    seeds: list[int],
    leaf_size: int,
    branching: int,
    scale: float,
    n_jobs: int | None,
) -> tuple[int, int, list[forest.Node]]:
    """Arrange labels in a tree per seed. Return their number, depth and nodes."""
    X, positives = training.X, training.positives[labels]
    with thread_map(n_jobs) as threads:
        sums = describe_labels(X, positives, training.weight, scale, threads)
        n_points = sums.point_of.max(initial=0).item() + 1
        levels = forest.plan_levels(n_points, leaf_size, branching)
        seeds = seeds if levels else seeds[:1]  # trees of one leaf are all the same
        grow = partial(cluster_labels, sums, sum(levels), parallel_map=threads)
        leaves = list(threads(grow, seeds))
    return len(seeds), len(levels) + 1, forest.lay_out(labels, leaves, levels)


def train(
    training: TreeProblem,
    nodes: list[forest.Node],
    n_trees: int,
    depth: int,
    n_jobs: int | None,
    verbose: int,
) -> tuple[forest.Forest, list[forest.NodeModels]]:
    """Return the trained forest, and how each node's children were fitted."""
    counts = np.diff(training.positives.indptr)
    n_children = np.array([len(node.bounds) - 1 for node in nodes])
    n_rows = [min(counts[node.labels].sum(), len(training.weight)) for node in nodes]
    cost = (np.array(n_rows) + 1.0) * np.sqrt(n_children + 1)
    # Parts hold whole groups of children, which fill the solver's lanes.
    n_groups = np.maximum(-(-n_children // _FEWEST_CHILDREN), 1)
    n_parts = np.clip((cost * _SHARES / cost.sum()).astype(np.intp), 1, n_groups)
    parts = [
        Part(number, node, number < n_trees, slice(start, stop))
        for number, node in enumerate(nodes)
        for start, stop in pairwise(
            _part_bounds(n_children[number], n_groups[number], n_parts[number])
        )
    ]
    blocks = [
        [parts[p] for p in block]
        for block in split_by_cost(np.repeat(cost / n_parts, n_parts), 128)
    ]
    sizes = [sum(p.children.stop - p.children.start for p in block) for block in blocks]
    results = map_blocks(
        _train_parts,
        training,
        blocks,
        n_jobs=n_jobs,
        verbose=verbose,
        sizes=list(map(int, sizes)),
        unit="model",
    )
    # The parts of a node have the same cost, so they stay together and in order.
    done = zip(chain(*blocks), chain.from_iterable(results), strict=True)
    trained = (
        (number, forest.join([result for _, result in group]))
        for number, group in groupby(done, lambda pair: pair[0].number)
    )
    return forest.assemble(n_trees, depth, nodes, trained)


def _part_bounds(n_children: int, n_groups: int, n_parts: int) -> Indices:
    groups = n_groups * np.arange(n_parts + 1) // n_parts
    return np.minimum(_FEWEST_CHILDREN * groups, n_children)


def _train_parts(training: TreeProblem, parts: list[Part]) -> list[forest.TrainedNode]:
    return [_train_part(training, part) for part in parts]


def _train_part(training: TreeProblem, part: Part) -> forest.TrainedNode:
    X, weight, node = training.X, training.weight, part.node
    positives = forest.rows_of_children(node, training.positives)
    if not part.is_root:  # only the rows with a label below a node reach it
        positives, rows = drop_empty_columns(positives)
        X, weight = X[rows], weight[rows]
    X, features = drop_empty_columns(X)
    total = weight.sum()
    counts = positives @ weight
    if isinstance(training.l2, AutoPenalties):
        l2 = replace(training.l2, total=total).tree_l2(counts)
    else:
        l2 = np.full(len(counts), training.l2)
    if not node.is_leaf:
        pos_weight = np.ones(len(counts))
    elif training.pos_weight is None:
        pos_weight = positive_weights("balanced", positives.T, weight)
    else:
        pos_weight = training.pos_weight[node.labels]

    # The solver is chosen for the whole node, however that is divided.
    settings, fit_intercept = training.settings, training.fit_intercept
    centred, offset = centre(X, weight, fit_intercept)
    data = TrainingData(
        centred, Target(positives.T, node.labels, "sparse_array"), weight
    )
    loss, even = "squared_hinge" if settings.squared else "hinge", np.ones((len(l2), 2))
    stop = settings.tol, settings.max_iter
    whole = Problem(
        data, even, fit_intercept, *stop, loss, training.alpha, l2, _SOLVERS
    )
    solver = choose_solver(whole) if len(l2) else PROXIMAL
    alphas = np.full((len(counts), 1), training.alpha)
    objectives = HingeObjectives(pos_weight, alphas, l2).take(part.children)
    positives = positives[part.children]
    if solver == COORDINATE:
        scaling = None if fit_intercept else 0.0
        solution = coordinate.solve(
            centred, weight, settings, positives, objectives, intercept_scaling=scaling
        )
        solution.intercept[:] -= solution.coef @ offset
    else:
        settings = settings._replace(tol=_PROXIMAL_TOL_SHARE * settings.tol)
        design = make_design(X, weight, fit_intercept)
        (solution,) = solve(design, settings, positives, objectives)
    rate = counts[part.children] / total
    coef, intercept, n_iter, _, gap = solution
    by_coordinates = np.full(len(rate), solver == COORDINATE)
    weights = forest.sort_by_feature(coef, features, part.children.start)
    return weights, forest.NodeModels(
        intercept, n_iter, gap, rate, objectives.l2, by_coordinates
    )
