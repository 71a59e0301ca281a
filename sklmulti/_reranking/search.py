"""Find each row's most similar rows of a table, in a time that its size hardly affects.

An index is a dict of arrays, so that a model can store it.
"""

from typing import Any

import numpy as np

from .._kernels.listing import largest_products
from .._kernels.ranking import top_of_dense
from .._utils.compressed import compressed
from .._utils.rows import row_batches, rows_per_batch
from .._utils.types import Indices, Ranking
from .vectors import dots, is_dense, keep_largest

Index = dict[str, Any]

# A sparse search uses the `QUERY_FEATURES` largest values of a row, and an inverted
# index with the `ROWS_PER_FEATURE` largest values of each column. The best
# `SHORTLIST * k` rows by that partial product are then compared in full.
QUERY_FEATURES, ROWS_PER_FEATURE, SHORTLIST = 64, 1000, 3
# A dense row is compared with the rows in its leaf of each random projection tree.
N_TREES, LEAF_SIZE = 4, 2048
# A node splits along a direction of large variance in a sample of its rows.
SPLIT_SAMPLE, POWER_ITERATIONS = 256, 3


def build_index(table: Any, seed: int, *, exact: bool = False) -> Index:
    """Index the rows of a table. If it is dense, the search can be made `exact`."""
    if not is_dense(table):
        postings = keep_largest(table.T.tocsr(), ROWS_PER_FEATURE).tocsr()
        return {"table": table, "postings": postings}
    members = np.arange(len(table))
    if exact or len(table) <= N_TREES * LEAF_SIZE:
        return {"table": table, "trees": [[members]]}
    rng = np.random.RandomState(seed)
    return {
        "table": table,
        "trees": [_grow(table, members, rng) for _ in range(N_TREES)],
    }


def nearest(index: Index, rows: Any, k: int) -> Ranking:
    """Return the `k` rows of the table with the largest products, and the products.

    Only positive products count: the row -1 with a product of 0 fills up the rest.
    """
    table = index["table"]
    if not is_dense(table):
        query = compressed(keep_largest(rows, QUERY_FEATURES))
        postings = compressed(index["postings"])
        found = largest_products(query, postings, table.shape[0], SHORTLIST * k)
        products = dots(rows, table, found)
    else:
        shape = len(index["trees"]), len(rows), k
        found, products = np.full(shape, -1), np.zeros(shape)
        for tree, *out in zip(index["trees"], found, products, strict=True):
            _descend(tree, table, rows, np.arange(len(rows)), *out)
        found, products = np.hstack(tuple(found)), np.hstack(tuple(products))
    order = np.argsort(found, axis=1, kind="stable")  # ties go to the first row
    each = np.arange(len(found))[:, None]
    found, products = found[each, order], products[each, order]
    products[:, 1:][found[:, 1:] == found[:, :-1]] = 0  # found by several trees
    best, products = top_of_dense(np.maximum(products, 0), k)
    return np.where(products > 0, found[each, best], -1), products


def _grow(table: Any, members: Indices, rng: Any) -> list[Any]:
    """Return [members] for a leaf, else [direction, cut, lower tree, upper tree]."""
    if len(members) <= LEAF_SIZE:
        return [members]
    sample = table[rng.choice(members, SPLIT_SAMPLE)].astype(np.float64)
    sample -= sample.mean(axis=0)
    direction = rng.normal(size=table.shape[1])
    for _ in range(POWER_ITERATIONS):
        direction = sample.T @ (sample @ direction)
        direction /= np.abs(direction).max() or 1.0
    positions = table[members] @ direction.astype(table.dtype)
    order, half = np.argsort(positions, kind="stable"), len(members) // 2
    cut = float(positions[order[half - 1 : half + 1]].mean())
    halves = np.sort(members[order[:half]]), np.sort(members[order[half:]])
    return [direction, cut, *(_grow(table, part, rng) for part in halves)]


def _descend(
    tree: list[Any], table: Any, rows: Any, at: Indices, found: Any, products: Any
) -> None:
    """Send the rows `at` to their leaves, and fill in `found` and `products`."""
    if len(at) and len(tree) > 1:
        direction, cut, lower, upper = tree
        above = rows[at] @ direction > cut
        _descend(lower, table, rows, at[~above], found, products)
        _descend(upper, table, rows, at[above], found, products)
    elif len(at):
        members = tree[0]
        leaf = table if len(members) == len(table) else table[members]
        k = min(found.shape[1], len(members))
        for batch in row_batches(len(at), max(rows_per_batch(len(members)), 64)):
            part = at[batch]
            best, values = top_of_dense((rows[part] @ leaf.T).astype(np.float64), k)
            found[part, :k], products[part, :k] = members[best], values
