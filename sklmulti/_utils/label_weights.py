"""How rare each label is, and how much its positive rows weigh."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .params import NONE, POSITIVE, one_of, sequence_of
from .types import Floats

POS_WEIGHT = (
    NONE
    | one_of("balanced", "propensity", "unbiased")
    | POSITIVE
    | sequence_of(POSITIVE)
)


def propensity_factors(
    counts: Floats, total: float, a: float = 0.55, b: float = 1.5
) -> Floats:
    """Return 1/p of labels on `counts` of `total` rows (Jain et al., KDD 2016)."""
    # Tiny data, or weights that sum to 1, would make the logarithmic term negative.
    scale = max(np.log(total) - 1, 0.0) * (b + 1) ** a
    return 1 + scale * (counts + b) ** -a


def positive_weights(pos_weight: Any, Y: sparse.csr_array, weight: Floats) -> Floats:
    """Resolve a `pos_weight` parameter into one factor per column of Y."""
    counts, total = Y.T @ weight, weight.sum()
    if pos_weight is None:
        return np.ones(len(counts))
    if not isinstance(pos_weight, str):
        factors = np.array(pos_weight, dtype=np.float64)
        if factors.ndim and factors.shape != counts.shape:
            raise ValueError(
                f"pos_weight must hold one value per label, {len(counts)} in all; "
                f"got {len(factors)}."
            )
        return np.broadcast_to(factors, counts.shape).copy()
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
