"""How rare each label is, and how much its positive rows weigh."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .params import NONE, POSITIVE, one_of, per_label, sequence_of
from .types import Floats

POS_WEIGHT = (
    NONE
    | one_of("balanced", "propensity", "unbiased")
    | POSITIVE
    | sequence_of(POSITIVE)
)


def weight_unit(weight: Floats) -> float:
    """Return the weight that counts as one row: 1, or the mean if that is less.

    So whole numbers equal repeated rows, and weights that sum to 1 equal none.
    """
    return min(1.0, float(weight.sum() / np.count_nonzero(weight)))


def propensity_factors(
    counts: Floats, total: float, a: float = 0.55, b: float = 1.5
) -> Floats:
    """Return 1/p of labels on `counts` of `total` rows (Jain et al., KDD 2016)."""
    # Tiny data would make the logarithmic term negative.
    scale = max(np.log(total) - 1, 0.0) * (b + 1) ** a
    return 1 + scale * (counts + b) ** -a


def positive_weights(pos_weight: Any, Y: sparse.csr_array, weight: Floats) -> Floats:
    """Resolve a `pos_weight` parameter into one factor per column of Y."""
    if not isinstance(pos_weight, str):
        return per_label(
            "pos_weight", 1.0 if pos_weight is None else pos_weight, Y.shape[1]
        )
    weight = weight / weight_unit(weight)
    counts, total = Y.T @ weight, weight.sum()
    if pos_weight == "balanced":
        mixed = (counts > 0) & (counts < total)
        return np.divide(total - counts, counts, out=np.ones(len(counts)), where=mixed)
    inverse = propensity_factors(counts, total)
    return inverse if pos_weight == "propensity" else 2 * inverse - 1


def check_inverse_propensity(factors: ArrayLike, n_labels: int) -> Floats:
    """Return one finite, positive factor per label."""
    checked = np.asarray(factors, dtype=np.float64)
    if checked.shape != (n_labels,):
        raise ValueError(
            f"inverse_propensity must hold one value per label, {n_labels} in all; "
            f"got shape {checked.shape}."
        )
    if not (valid := np.isfinite(checked) & (checked > 0)).all():
        raise ValueError(
            f"inverse_propensity must be finite and positive; got {checked[~valid][0]}."
        )
    return checked
