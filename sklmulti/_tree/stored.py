"""Index a tree's arrays for prediction; stored ones only after a check."""

from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.tree.beam import ForestIndex
from .._linear.sparse_weights import SparseWeights
from .._scoring.links import CERTAIN
from .._solvers.tree.forest import Forest
from .._utils.types import Floats, Mask

Index = ForestIndex | SparseWeights


def make_index(forest: Forest, always: Mask, n_features: int) -> Index:
    """A lone leaf is a flat model, which needs no search."""
    if forest.depth > 1 or forest.n_trees > 1:
        return ForestIndex(forest)
    places = forest.target[forest.weight_child], forest.weight_feature
    coef = sparse.coo_array((forest.weight, places), (len(always), n_features))
    intercept = np.where(always, CERTAIN, -CERTAIN)
    intercept[forest.target] = np.clip(forest.intercept, -CERTAIN, CERTAIN)
    return SparseWeights(coef, intercept)


def load_index(
    arrays: dict[str, Any], unreached: Floats, always: Mask, n_features: int
) -> Index:
    """Return the index of a forest, or raise a `ValueError` if it is damaged."""
    n_labels = len(always)
    try:
        forest = Forest(**arrays)
        forest.check(n_labels)
        numbers = forest.weight, forest.intercept, unreached
        sound = unreached.shape == (n_labels,) and not any(
            np.isnan(array).any() for array in numbers
        )
        index = make_index(forest, always, n_features)
    except (AttributeError, IndexError, TypeError) as error:
        raise ValueError(f"The stored tree is damaged: {error}.") from error
    if not sound:
        raise ValueError(
            "The stored tree is damaged: a weight or a probability is missing or NaN."
        )
    return index
