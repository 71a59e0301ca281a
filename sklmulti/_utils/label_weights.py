"""How rare each label is, and how much its positive rows weigh."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .names import per_label
from .params import NONE, POSITIVE, for_labels, one_of
from .types import Floats

POS_WEIGHT = NONE | one_of("balanced", "propensity", "unbiased") | for_labels(POSITIVE)


def weight_unit(weight: Floats) -> float:
    """Return the weight that counts as one row: 1, or the mean if that is less.

    So whole numbers equal repeated rows, and weights that sum to 1 equal none.
    """
    return min(1.0, float(weight.sum() / np.count_nonzero(weight)))


def propensity_factors(
    counts: Floats, total: float | Floats, a: float = 0.55, b: float = 1.5
) -> Floats:
    """Return 1/p of labels on `counts` of `total` rows (Jain et al., KDD 2016)."""
    # Tiny data would make the logarithmic term negative.
    scale = (np.log(np.maximum(total, math.e)) - 1) * (b + 1) ** a
    return 1 + scale * (counts + b) ** -a


def positive_weights(
    rule: str,
    Y: sparse.csr_array,
    weight: Floats,
    unknown: sparse.csr_array | None = None,
) -> Floats:
    """Return the factor that a named `pos_weight` gives to each column of Y."""
    weight = weight / weight_unit(weight)
    total = weight.sum() - (0.0 if unknown is None else weight @ unknown)
    return weights_by_count(rule, Y.T @ weight, total)


def weights_by_count(rule: str, counts: Floats, total: float | Floats) -> Floats:
    """Return the factors that a named `pos_weight` gives to labels of these counts."""
    if rule == "balanced":
        mixed = (counts > 0) & (counts < total)
        return np.divide(total - counts, counts, out=np.ones(len(counts)), where=mixed)
    inverse = propensity_factors(counts, total)
    return inverse if rule == "propensity" else 2 * inverse - 1


def check_inverse_propensity(factors: Any, labels: NDArray[Any]) -> Floats:
    """Return one finite, positive factor per label."""
    if not (np.ndim(factors) or isinstance(factors, Mapping)):
        raise ValueError(
            f"inverse_propensity must hold one value per label; got {factors}."
        )
    checked = per_label("inverse_propensity", factors, labels)
    if not (valid := np.isfinite(checked) & (checked > 0)).all():
        raise ValueError(
            f"inverse_propensity must be finite and positive; got {checked[~valid][0]}."
        )
    return checked
