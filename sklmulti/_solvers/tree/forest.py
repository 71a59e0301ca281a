"""Lay out label trees, and store the models of their nodes for beam search."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils.types import Floats, Indices, Mask


class Node(NamedTuple):
    """The labels below a node; child c has `labels[bounds[c]:bounds[c + 1]]`."""

    labels: Indices
    bounds: Indices
    is_leaf: bool  # its children are single labels


class NodeWeights(NamedTuple):
    """The weights of a node's children, sorted by feature."""

    value: NDArray[np.float32]
    feature: NDArray[np.int32]
    child: NDArray[np.int32]


class NodeModels(NamedTuple):
    """The rest of the models of a node's children, and how each was fitted."""

    intercept: Floats
    n_iter: NDArray[np.int32]
    dual_gap: Floats
    rate: Floats  # of each child among the node's rows
    l2: Floats
    by_coordinates: Mask  # and otherwise by proximal gradient


TrainedNode = tuple[NodeWeights, NodeModels]


class Forest(NamedTuple):
    """Trees of one depth. Nodes go level by level, so the roots come first.

    Node n has the children `first_child[n]:first_child[n + 1]`, and their weights are
    `first_weight[n]:first_weight[n + 1]`, as in `NodeWeights`.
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
        """Refuse arrays that a search would read or write beyond, and NaN."""
        n_children, n_weights = np.diff(self.first_child), np.diff(self.first_weight)
        n_nodes, n_inner = len(n_children), len(n_children) - self.n_trees

        def require(name: str, sound: Any) -> None:
            if not sound:
                raise ValueError(f"its {name} is not valid")

        for name, parts in (
            ("first_child", ["target", "intercept"]),
            ("first_weight", ["weight", "weight_feature", "weight_child"]),
        ):
            sizes = np.diff(first := getattr(self, name))
            require(name, len(sizes) == n_nodes > 0 and first[0] == 0 <= sizes.min())
            for part in parts:
                require(part, len(getattr(self, part)) == first[-1])
        for name in "weight", "intercept":
            require(name, not np.isnan(getattr(self, name)).any())
        require("n_trees", 1 <= self.n_trees <= n_nodes)
        require("most_children", self.most_children == n_children.max())
        # Each level's children are the next level, and the last level's are labels.
        start, stop = 0, self.n_trees
        for _ in range(min(self.depth - 1, n_nodes)):
            require("depth", start < stop <= n_nodes)
            start, stop = stop, self.n_trees + self.first_child[stop]
        require("depth", self.depth >= 1 and stop == n_nodes)
        require("depth", self.first_child[start] == n_inner)
        nodes, labels = self.target[:n_inner], self.target[n_inner:]
        require("target", np.array_equal(nodes, np.arange(self.n_trees, n_nodes)))
        require("target", ((labels >= 0) & (labels < n_labels)).all())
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


def sort_by_feature(
    coef: sparse.csr_array, features: Indices, first_child: int
) -> NodeWeights:
    """Store the weights of some children of a node, which saw only `features`."""
    coef = coef.tocsc()
    return NodeWeights(
        coef.data.astype(np.float32),
        np.repeat(features.astype(np.int32), np.diff(coef.indptr)),
        (coef.indices + first_child).astype(np.int32),
    )


def join(parts: list[TrainedNode]) -> TrainedNode:
    """Put together the models of consecutive children of one node."""
    if len(parts) == 1:
        return parts[0]
    weights, models = (
        [np.concatenate(field) for field in zip(*half, strict=True)]
        for half in zip(*parts, strict=True)
    )
    order = np.argsort(weights[1], kind="stable")
    return NodeWeights._make(field[order] for field in weights), NodeModels(*models)


def assemble(
    n_trees: int,
    depth: int,
    nodes: list[Node],
    trained: Iterable[tuple[int, TrainedNode]],
) -> tuple[Forest, list[NodeModels]]:
    """Store the nodes that `lay_out` gave, which come numbered and in any order.

    Their weights go into three growing buffers as they come. Were they kept as many
    small arrays until the end, the allocator would not give that memory back.
    """
    buffers, found = [bytearray() for _ in NodeWeights._fields], {}
    for number, (weights, model) in trained:
        start = len(buffers[0])
        for buffer, field in zip(buffers, weights, strict=True):
            buffer.extend(field.data)
        found[number] = slice(start, len(buffers[0])), len(weights.value), model
    places, n_weights, models = zip(*(found[n] for n in sorted(found)), strict=True)

    def in_node_order(buffer: bytearray, dtype: Any) -> Any:
        view = np.frombuffer(buffer, np.uint8)
        return np.concatenate([view[place] for place in places]).view(dtype)

    n_children = [len(model.intercept) for model in models]
    targets = [np.arange(n_trees, len(nodes)), *(n.labels for n in nodes if n.is_leaf)]
    forest = Forest(
        n_trees,
        depth,
        max(n_children),
        np.cumsum([0, *n_children], dtype=np.intp),
        np.concatenate(targets).astype(np.int32),
        np.concatenate([model.intercept for model in models]),
        np.cumsum([0, *n_weights], dtype=np.intp),
        # Each buffer is freed before the next is copied.
        in_node_order(buffers.pop(0), np.float32),
        in_node_order(buffers.pop(0), np.int32),
        in_node_order(buffers.pop(0), np.int32),
    )
    return forest, list(models)
