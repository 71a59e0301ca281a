"""Match each row's ranked labels with its true ones."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._utils.names import columns_of
from .._utils.params import NONE, integer
from .._utils.rows import values_at
from .._utils.targets import aligned_target, encode_target
from .._utils.types import Floats, Mask
from .._utils.validation import check_same_length, check_sample_weight


class Hits(NamedTuple):
    """A ranking and the true labels, in the same columns."""

    Y: sparse.csr_array  # labels that the model does not know have the last columns
    top: NDArray[np.int64]  # (n_samples, k) columns of Y
    found: Mask  # whether each of those is true
    weight: Floats
    labels: NDArray[Any] | None  # the model's labels, if the arguments give them


def find_hits(
    Y_true: Any,
    top_indices: ArrayLike,
    k: int | None,
    labels: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> Hits:
    """Check the arguments that all ranking metrics share, and look up the hits."""
    top = np.asarray(top_indices)
    if top.dtype == object:  # of numbers or of strings
        top = np.array(top.tolist())
    if top.ndim != 2 or top.size == 0:
        raise ValueError(
            f"top_indices must have shape (n_samples, k); got shape {top.shape}."
        )
    if not (NONE | integer(1, top.shape[1])).accepts(k):
        raise ValueError(
            "k must be None or an integer from 1 to the columns of top_indices, "
            f"{top.shape[1]}; got {k!r}."
        )
    Y, top, known = _common_columns(Y_true, top[:, :k], labels)
    check_same_length("Y_true and top_indices", Y.shape[0], len(top))
    if (repeats := (np.diff(np.sort(top), axis=1) == 0).any(axis=1)).any():
        raise ValueError(f"Row {repeats.argmax()} of top_indices repeats a label.")
    found = values_at(Y, top) > 0
    return Hits(Y, top, found, check_sample_weight(sample_weight, len(top)), known)


def dcg_discounts(hits: Hits) -> tuple[Floats, Floats]:
    """Return the discount of each rank, and the ideal DCG of each row."""
    k = hits.top.shape[1]
    discounts = 1 / np.log2(np.arange(2, k + 2))
    ideal = np.concatenate([[0.0], np.cumsum(discounts)])
    return discounts, ideal[np.minimum(np.diff(hits.Y.indptr), k)]


def _common_columns(
    Y_true: Any, top: NDArray[Any], labels: ArrayLike | None
) -> tuple[sparse.csr_array, NDArray[np.int64], NDArray[Any] | None]:
    """Return the truth and the ranking in the same columns."""
    target = encode_target(Y_true, unknown="ignore")
    if target.unknown is not None:
        raise ValueError(
            "Y_true has unknown entries, and a finished ranking cannot leave them out. "
            "Use top_k_scorer, which ranks each row's known labels."
        )
    # Floats and booleans are names if the labels are; otherwise they are scores.
    given = target.labels if labels is None else np.asarray(labels)
    alike = (
        top.dtype.kind in "bf"
        and top.dtype.kind == given.dtype.kind
        and not (top % 1).any()
    )
    if top.dtype.kind not in "iuU" and not alike:
        raise ValueError(
            f"top_indices must hold integers or names; got dtype {top.dtype}. Pass the "
            "first result of predict_top_k, not scores."
        )
    by_name = top.dtype.kind not in "iu"
    if labels is not None or target.kind not in ("classes", "tags"):
        names = given
    elif (top.dtype.kind == "U") != (given.dtype.kind in "biuf") or not len(given):
        # The ranking holds the tags themselves, perhaps some that no row has.
        names = np.union1d(target.labels, top)
        Y = aligned_target(Y_true, names, target.kind).indicator
        return Y, np.searchsorted(names, top).astype(np.int64), None
    else:
        true, ranked = ("numbers", "names") if by_name else ("names", "positions")
        raise ValueError(
            f"Y_true holds {true} and top_indices holds {ranked}: pass "
            "labels=model.labels_, or call predict_top_k with names=True."
        )
    if by_name:
        top = columns_of(top.ravel().tolist(), names, "top_indices").reshape(top.shape)
    if (outside := (top < 0) | (top >= len(names))).any():
        raise ValueError(
            f"top_indices must be from 0 to {len(names) - 1}, as there are "
            f"{len(names)} labels; got {top[outside][0]}."
        )
    Y = aligned_target(Y_true, names, target.kind).indicator
    return Y, top.astype(np.int64), names
