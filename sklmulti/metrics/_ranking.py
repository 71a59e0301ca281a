"""Metrics of each row's best k labels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._counts import ratio
from ._docstrings import with_metric_text
from ._hits import dcg_discounts, find_hits


@with_metric_text
def precision_at_k(
    Y_true: Any,
    top_indices: ArrayLike,
    k: int | None = None,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of the top `k` labels that are true, averaged over rows.

    It divides by `k` also in a row with fewer true labels, or none.

    Parameters
    ----------
    $ranking
    $labels_weights_and_score

    Examples
    --------
    >>> from sklmulti.metrics import precision_at_k
    >>> Y_true, top = [[1, 0, 1], [0, 1, 0]], [[0, 1], [2, 1]]
    >>> precision_at_k(Y_true, top, k=2)
    0.5
    """
    hits = find_hits(Y_true, top_indices, k, labels, sample_weight)
    return float(np.average(hits.found.mean(axis=1), weights=hits.weight))


@with_metric_text
def recall_at_k(
    Y_true: Any,
    top_indices: ArrayLike,
    k: int | None = None,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of the true labels that are in the top `k`, averaged over rows.

    A row with no label scores 0.

    Parameters
    ----------
    $ranking
    $labels_weights_and_score

    Examples
    --------
    >>> from sklmulti.metrics import recall_at_k
    >>> Y_true, top = [[1, 0, 1], [0, 1, 0]], [[0, 1], [2, 1]]
    >>> recall_at_k(Y_true, top, k=2)
    0.75
    """
    hits = find_hits(Y_true, top_indices, k, labels, sample_weight)
    recall = ratio(hits.found.sum(axis=1), np.diff(hits.Y.indptr))
    return float(np.average(recall, weights=hits.weight))


@with_metric_text
def ndcg_at_k(
    Y_true: Any,
    top_indices: ArrayLike,
    k: int | None = None,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the normalised discounted cumulative gain, averaged over rows.

    A true label at rank `r` gains `1 / log2(r + 1)`, and a row's gain is divided by the
    most that it could be. A row with no label scores 0.

    Parameters
    ----------
    $ranking
    $labels_weights_and_score

    Examples
    --------
    >>> from sklmulti.metrics import ndcg_at_k
    >>> Y_true, top = [[1, 0, 1], [0, 1, 0]], [[0, 1], [2, 1]]
    >>> round(ndcg_at_k(Y_true, top, k=2), 3)
    0.622
    """
    hits = find_hits(Y_true, top_indices, k, labels, sample_weight)
    discounts, ideal = dcg_discounts(hits)
    return float(np.average(ratio(hits.found @ discounts, ideal), weights=hits.weight))


@with_metric_text
def coverage_at_k(
    Y_true: Any,
    top_indices: ArrayLike,
    k: int | None = None,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of the labels in `Y_true` that some row's top `k` gets right.

    Rows of weight 0 are left out; other weights have no effect.

    Parameters
    ----------
    $ranking
    $labels_weights_and_score

    Examples
    --------
    >>> from sklmulti.metrics import coverage_at_k
    >>> Y_true, top = [[1, 0, 1], [0, 1, 0]], [[0, 1], [2, 1]]
    >>> round(coverage_at_k(Y_true, top, k=2), 3)
    0.667
    """
    hits = find_hits(Y_true, top_indices, k, labels, sample_weight)
    covered = np.unique(hits.top[hits.found & (hits.weight[:, None] > 0)])
    return float(ratio(len(covered), np.count_nonzero(hits.Y.T @ hits.weight)))
