"""Check the arrays of a stored tree before compiled code reads them."""

from typing import Any

import numpy as np

from .._kernels.tree.beam import ForestIndex
from .._solvers.tree.forest import Forest
from .._utils.types import Floats


def load_index(arrays: dict[str, Any], unreached: Floats, n_labels: int) -> ForestIndex:
    """Return the index of a forest, or raise a `ValueError` if it is damaged."""
    try:
        forest = Forest(**arrays)
        forest.check(n_labels)
        numbers = forest.weight, forest.intercept, unreached
        sound = unreached.shape == (n_labels,) and not any(
            np.isnan(array).any() for array in numbers
        )
        index = ForestIndex(forest)
    except (AttributeError, IndexError, TypeError) as error:
        raise ValueError(f"The stored tree is damaged: {error}.") from error
    if not sound:
        raise ValueError(
            "The stored tree is damaged: a weight or a probability is missing or NaN."
        )
    return index
