"""Divide rows into small groups of similar ones, at a cost linear in the rows."""

from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.listing import all_scores
from .._kernels.ranking import top_of_dense
from .._scoring.scores import best_first
from .._solvers.tree.kmeans import LabelSums, cluster_labels
from .._utils.compressed import compressed, nonzeros
from .._utils.types import Floats, Indices
from .vectors import identity, is_dense, unit_rows

# Recursive 2-means makes blocks of under so many rows, in which all pairs are compared.
BLOCK_ROWS = 1024
# The similarity of two rows is their cosine, plus that of their labels times this.
LABEL_WEIGHT = 0.5


def similar_groups(X: Any, Y: sparse.csr_array, size: int, seed: int) -> Indices:
    """Put each row in one group of at least `size`; or all in one, if they are fewer.

    Groups must not overlap, or their means could be solved for the rows.
    """
    n_rows, n_columns = X.shape
    rows = nonzeros(X) if is_dense(X) else compressed(X)
    points = LabelSums(rows, n_columns, identity(n_rows), np.arange(n_rows))
    n_halvings = (n_rows // BLOCK_ROWS).bit_length()
    block, group = cluster_labels(points, n_halvings, seed), np.full(n_rows, -1)
    labels = unit_rows(Y.astype(np.float64)).tocsr()
    for number in range(2**n_halvings):
        members = np.flatnonzero(block == number)
        similarity = _products(X[members]) + LABEL_WEIGHT * _products(labels[members])
        # Rounding errors must break no tie.
        group[members] = group.max() + 1 + _greedy_groups(similarity.round(5), size)
    return group


def _products(rows: Any) -> Floats:
    if is_dense(rows):
        return rows @ rows.T
    by_feature = compressed(rows.T.tocsr())
    return all_scores(compressed(rows), by_feature, np.zeros(rows.shape[0]))


def _greedy_groups(similarity: Floats, size: int) -> Indices:
    """Let rows take the nearest that are still free, those in dense regions first."""
    n_rows, size = len(similarity), min(size, len(similarity))
    group, n_groups = np.full(n_rows, -1), 0
    density = top_of_dense(similarity, size)[1].sum(axis=1).round(5)
    for row in best_first(density):
        if group[row] >= 0:
            continue
        if n_groups < n_rows // size:
            free = np.where(group < 0, similarity[row], -np.inf)
            free[row] = np.inf
            group[top_of_dense(free[None], size)[0]] = n_groups
            n_groups += 1
        else:  # too few are left for a group of their own
            group[row] = group[np.where(group < 0, -np.inf, similarity[row]).argmax()]
    return group
