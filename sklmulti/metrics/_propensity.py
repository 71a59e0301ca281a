"""Ranking metrics that reward rare labels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._utils.label_weights import check_inverse_propensity, propensity_factors
from .._utils.params import POSITIVE, real
from .._utils.rows import entry_rows
from .._utils.targets import encode_target
from .._utils.types import Floats
from .._utils.validation import check_sample_weight
from ._counts import known_weight, ratio
from ._docstrings import with_metric_text
from ._hits import Hits, dcg_discounts, find_hits


def inverse_propensity(
    Y_train: Any,
    a: float = 0.55,
    b: float = 1.5,
    *,
    sample_weight: ArrayLike | None = None,
) -> Floats:
    """Return a weight per label that grows with its rarity.

    For a label on `N_l` of `N` rows it is (Jain, Prabhu and Varma, KDD 2016)::

        1 + max(ln N - 1, 0) * (b + 1)**a * (N_l + b)**-a

    Parameters
    ----------
    Y_train : array-like, sparse matrix, or sequence of sets or lists
        The training labels, never those being scored. A label's unknown entries count
        in neither `N_l` nor `N`.
    a : float, default=0.55
        How steeply the weight falls with the count. Published figures use 0.6 for the
        Amazon data sets, and 0.5 for those from Wikipedia.
    b : float, default=1.5
        Added to each count. Published figures use 2.6 for Amazon and 0.4 for Wikipedia.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows.

    Returns
    -------
    factors : ndarray of shape (n_labels,)
        At least 1. Tags and classes are in sorted order, as in `labels_`.

    Examples
    --------
    >>> from sklmulti.metrics import inverse_propensity
    >>> inverse_propensity([[1, 1]] + [[0, 1]] * 49).round(2).tolist()
    [3.91, 1.55]
    """
    real(0).check("a", a)
    POSITIVE.check("b", b)
    target = encode_target(Y_train, unknown="ignore")
    weight = check_sample_weight(sample_weight, target.indicator.shape[0])
    total = known_weight(target, weight)
    return propensity_factors(target.indicator.T @ weight, total, a, b)


@with_metric_text
def psprecision_at_k(
    Y_true: Any,
    top_indices: ArrayLike,
    k: int | None = None,
    *,
    inverse_propensity: ArrayLike,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the propensity-scored precision, which rewards rare labels.

    A true label in the top `k` gains its inverse propensity. The gain of all rows is
    divided by that of the best ranking: a ratio of sums.

    Parameters
    ----------
    $ranking
    $inverse_propensity
    $labels_weights_and_score

    Examples
    --------
    >>> from sklmulti.metrics import psprecision_at_k
    >>> Y_true, top = [[1, 0, 1], [0, 1, 0]], [[0, 1], [2, 1]]
    >>> psprecision_at_k(Y_true, top, k=2, inverse_propensity=[1, 2, 5])
    0.375
    """
    hits = find_hits(Y_true, top_indices, k, labels, sample_weight)
    discounts = np.ones(hits.top.shape[1])
    return _share_of_best(hits, inverse_propensity, discounts, hits.weight)


@with_metric_text
def psndcg_at_k(
    Y_true: Any,
    top_indices: ArrayLike,
    k: int | None = None,
    *,
    inverse_propensity: ArrayLike,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the propensity-scored nDCG, which rewards rare labels ranked early.

    As :func:`psprecision_at_k`, with the gain at rank `r` divided by `log2(r + 1)`, and
    each row divided by its ideal unweighted DCG.

    Parameters
    ----------
    $ranking
    $inverse_propensity
    $labels_weights_and_score

    Examples
    --------
    >>> from sklmulti.metrics import psndcg_at_k
    >>> Y_true, top = [[1, 0, 1], [0, 1, 0]], [[0, 1], [2, 1]]
    >>> round(psndcg_at_k(Y_true, top, k=2, inverse_propensity=[1, 2, 5]), 3)
    0.344
    """
    hits = find_hits(Y_true, top_indices, k, labels, sample_weight)
    discounts, ideal = dcg_discounts(hits)
    weight = ratio(hits.weight, ideal)
    return _share_of_best(hits, inverse_propensity, discounts, weight)


def _share_of_best(
    hits: Hits, factors: ArrayLike, discounts: Floats, weight: Floats
) -> float:
    """Divide the ranking's gain by that of ranking true labels rarest first."""
    gains = _label_gains(hits, factors)
    reached = weight @ ((hits.found * gains[hits.top]) @ discounts)
    rows, true_gains = entry_rows(hits.Y), gains[hits.Y.indices]
    true_gains = true_gains[np.lexsort((-true_gains, rows))]
    rank = np.arange(len(rows)) - hits.Y.indptr[rows]
    kept = rank < len(discounts)
    best = (weight[rows] * true_gains)[kept] @ discounts[rank[kept]]
    return min(float(ratio(reached, best)), 1.0)  # the two sums round differently


def _label_gains(hits: Hits, factors: ArrayLike) -> Floats:
    if hits.labels is None:
        raise ValueError(
            "With tags or classes, pass labels=model.labels_ to say which label each "
            "value of inverse_propensity belongs to."
        )
    gains = check_inverse_propensity(factors, hits.labels)
    return np.append(gains, np.full(hits.Y.shape[1] - len(gains), gains.max()))
