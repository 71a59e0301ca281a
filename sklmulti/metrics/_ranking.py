"""Metrics of each row's best k labels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._counts import ratio
from ._hits import dcg_discounts, find_hits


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
    Y_true : array-like, sparse matrix, or sequence of sets or lists
        An indicator matrix, each row's tags, or one class per row.
    top_indices : array-like of shape (n_samples, n_ranked)
        Each row's labels, best first, from :func:`sklmulti.predict_top_k`.
    k : int, default=None
        How many of them count; by default all.
    labels : array-like of shape (n_labels,), default=None
        The tag or class that each index stands for: the model's `labels_`. Without it,
        a ranking for tags or classes must come from `names=True`.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows.

    Returns
    -------
    score : float
        Between 0 and 1.

    Examples
    --------
    >>> from sklmulti.metrics import precision_at_k
    >>> Y_true, top = [[1, 0, 1], [0, 1, 0]], [[0, 1], [2, 1]]
    >>> precision_at_k(Y_true, top, k=2)
    0.5
    """
    hits = find_hits(Y_true, top_indices, k, labels, sample_weight)
    return float(np.average(hits.found.mean(axis=1), weights=hits.weight))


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
    Y_true : array-like, sparse matrix, or sequence of sets or lists
        An indicator matrix, each row's tags, or one class per row.
    top_indices : array-like of shape (n_samples, n_ranked)
        Each row's labels, best first, from :func:`sklmulti.predict_top_k`.
    k : int, default=None
        How many of them count; by default all.
    labels : array-like of shape (n_labels,), default=None
        The tag or class that each index stands for: the model's `labels_`. Without it,
        a ranking for tags or classes must come from `names=True`.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows.

    Returns
    -------
    score : float
        Between 0 and 1.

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
    Y_true : array-like, sparse matrix, or sequence of sets or lists
        An indicator matrix, each row's tags, or one class per row.
    top_indices : array-like of shape (n_samples, n_ranked)
        Each row's labels, best first, from :func:`sklmulti.predict_top_k`.
    k : int, default=None
        How many of them count; by default all.
    labels : array-like of shape (n_labels,), default=None
        The tag or class that each index stands for: the model's `labels_`. Without it,
        a ranking for tags or classes must come from `names=True`.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows.

    Returns
    -------
    score : float
        Between 0 and 1.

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


def coverage_at_k(
    Y_true: Any,
    top_indices: ArrayLike,
    k: int | None = None,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the share of the labels in `Y_true` that some row's top `k` gets right.

    Of the weights, it only matters which are 0.

    Parameters
    ----------
    Y_true : array-like, sparse matrix, or sequence of sets or lists
        An indicator matrix, each row's tags, or one class per row.
    top_indices : array-like of shape (n_samples, n_ranked)
        Each row's labels, best first, from :func:`sklmulti.predict_top_k`.
    k : int, default=None
        How many of them count; by default all.
    labels : array-like of shape (n_labels,), default=None
        The tag or class that each index stands for: the model's `labels_`. Without it,
        a ranking for tags or classes must come from `names=True`.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows.

    Returns
    -------
    score : float
        Between 0 and 1.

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
