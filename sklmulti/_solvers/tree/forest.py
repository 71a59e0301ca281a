"""Lay out label trees, train their nodes, and store them for beam search."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils.types import Floats, Indices
from ..hinge.solver import HingeSolution


class Node(NamedTuple):
    """The labels below a node; child c has `labels[bounds[c]:bounds[c + 1]]`."""

    labels: Indices
    bounds: Indices
    is_leaf: bool  # its children are single labels


class NodeModels(NamedTuple):
    """The linear models of a node's children, with the weights sorted by feature."""

    weight: NDArray[np.float32]
    weight_feature: NDArray[np.int32]
    weight_child: NDArray[np.int32]
    intercept: Floats
    n_iter: NDArray[np.int32]
    dual_gap: Floats
    rate: Floats  # of each child among the node's rows
    l2: Floats


class Forest(NamedTuple):
    """Trees of one depth. Nodes go level by level, so the roots come first.

    Node n has the children `first_child[n]:first_child[n + 1]`, and their weights are
    `first_weight[n]:first_weight[n + 1]`, as in `NodeModels`.
    """

    n_trees: int
    depth: int
    most_children: int
    first_child: Indices
    target: NDArray[np.int32]  # the node that a child is; on the last level, the label
    intercept: Floats
    first_weight: Indices
    weight: NDArray[np.float32]
    weight_feature: NDArray[np.int32]
    weight_child: NDArray[np.int32]

    def most_listed(self, beam_size: int) -> int:
        """Return a bound on the labels that the search gives one row."""
        reached = self.n_trees * beam_size * self.most_children
        return min(reached, len(self.target))

    def check(self, n_labels: int) -> None:
        """Refuse arrays that a search would read or write beyond."""
        n_nodes, n_inner = (
            len(self.first_child) - 1,
            len(self.first_child) - 1 - self.n_trees,
        )
        n_children, n_weights = np.diff(self.first_child), np.diff(self.first_weight)

        def require(name: str, sound: Any) -> None:
            if not sound:
                raise ValueError(
                    f"The stored tree is damaged: its {name} is not valid."
                )

        for name, sizes, first, parts in (
            ("first_child", n_children, self.first_child, "target intercept"),
            (
                "first_weight",
                n_weights,
                self.first_weight,
                "weight weight_feature weight_child",
            ),
        ):
            require(name, len(sizes) == n_nodes > 0 and first[0] == 0 <= sizes.min())
            for part in parts.split():
                require(part, len(getattr(self, part)) == first[-1])
        require("n_trees", 1 <= self.n_trees <= n_nodes)
        require("most_children", self.most_children == n_children.max())
        # Each level's children are the next level, and the last level's are labels.
        start, stop = 0, self.n_trees
        for _ in range(min(self.depth - 1, n_nodes)):
            require("depth", start < stop <= n_nodes)
            start, stop = stop, self.n_trees + self.first_child[stop]
        require(
            "depth",
            self.depth >= 1 and stop == n_nodes and self.first_child[start] == n_inner,
        )
        nodes, labels = self.target[:n_inner], self.target[n_inner:]
        require("target", np.array_equal(nodes, np.arange(self.n_trees, n_nodes)))
        require(
            "target", 0 <= labels.min(initial=0) <= labels.max(initial=0) < n_labels
        )
        require("weight_feature", self.weight_feature.min(initial=0) >= 0)
        filled = np.flatnonzero(n_weights)
        last = np.maximum.reduceat(self.weight_child, self.first_weight[filled])
        require("weight_child", self.weight_child.min(initial=0) >= 0)
        require("weight_child", (last < n_children[filled]).all())


def plan_levels(n_points: int, leaf_size: int, branching: int) -> list[int]:
    """Return how many halvings each level above the leaves stands for."""
    n_halvings = max(-(-n_points // leaf_size) - 1, 0).bit_length()
    n_levels = -(-n_halvings // (branching.bit_length() - 1))
    return [(n_halvings + level) // n_levels for level in range(n_levels)]


def lay_out(labels: Indices, leaves: list[Indices], levels: list[int]) -> list[Node]:
    """Return all trees' nodes in a `Forest`'s order, given each label's leaves."""
    n_leaves = 2 ** sum(levels)
    ordered = np.concatenate([labels[np.argsort(of, kind="stable")] for of in leaves])
    sizes = np.concatenate([np.bincount(of, minlength=n_leaves) for of in leaves])
    starts = np.concatenate([[0], np.cumsum(sizes)])
    nodes, span = [], n_leaves
    for halvings in levels:
        child_span = span >> halvings
        for first in range(0, len(sizes), span):
            bounds = starts[first : first + span + 1 : child_span]
            nodes.append(
                Node(ordered[bounds[0] : bounds[-1]], bounds - bounds[0], False)
            )
        span = child_span
    for start, stop in pairwise(starts):
        nodes.append(Node(ordered[start:stop], np.arange(stop - start + 1), True))
    return nodes


def rows_of_children(node: Node, positives: sparse.csr_array) -> sparse.csr_array:
    """List the rows that have a label below each child."""
    rows = positives[node.labels]
    if node.is_leaf:
        return rows
    arrays = rows.data.astype(bool), rows.indices, rows.indptr[node.bounds]
    rows = sparse.csr_array(arrays, shape=(len(node.bounds) - 1, rows.shape[1]))
    rows.sum_duplicates()
    return rows


def node_models(
    solution: HingeSolution,
    features: Indices,
    first_child: int,
    rate: Floats,
    l2: Floats,
) -> NodeModels:
    """Store the models of some children of a node, which saw only `features`."""
    coef = solution.coef.tocsc()
    return NodeModels(
        coef.data.astype(np.float32),
        np.repeat(features.astype(np.int32), np.diff(coef.indptr)),
        (coef.indices + first_child).astype(np.int32),
        *solution[1:],
        rate,
        l2,
    )


def join(parts: list[NodeModels]) -> NodeModels:
    """Put together the models of consecutive children of one node."""
    if len(parts) == 1:
        return parts[0]
    fields = [np.concatenate(field) for field in zip(*parts, strict=True)]
    order = np.argsort(fields[1], kind="stable")
    return NodeModels(*(field[order] for field in fields[:3]), *fields[3:])


def plant(
    n_trees: int, depth: int, nodes: list[Node], models: list[NodeModels]
) -> Forest:
    """Store the trained nodes that `lay_out` gave."""
    n_children = [len(model.intercept) for model in models]
    targets = [np.arange(n_trees, len(nodes)), *(n.labels for n in nodes if n.is_leaf)]
    return Forest(
        n_trees,
        depth,
        max(n_children),
        np.cumsum([0, *n_children], dtype=np.intp),
        np.concatenate(targets).astype(np.int32),
        np.concatenate([model.intercept for model in models]),
        np.cumsum([0, *(len(model.weight) for model in models)], dtype=np.intp),
        np.concatenate([model.weight for model in models]),
        np.concatenate([model.weight_feature for model in models]),
        np.concatenate([model.weight_child for model in models]),
    )
