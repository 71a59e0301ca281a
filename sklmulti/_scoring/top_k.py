"""The best labels of each row, from any classifier."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.label_weights import check_inverse_propensity
from .._utils.params import BOOLEAN, integer, real
from .._utils.types import Floats, Ranking
from .adapter import Adapter, adapt
from .scores import Scores


def predict_top_k(
    estimator: Any,
    X: Any,
    k: int = 5,
    *,
    names: bool = False,
    tail_boost: float = 0.0,
    inverse_propensity: ArrayLike | None = None,
) -> tuple[NDArray[Any], Floats]:
    """Return the `k` best labels of each row, without a matrix of all scores.

    Parameters
    ----------
    estimator : fitted classifier, Pipeline or search
        It need not come from sklmulti.
    X : array-like or sparse matrix
        Rows, as `estimator.predict` takes them.
    k : int, default=5
        From 1 to the number of labels.
    names : bool, default=False
        Return classes, tags or column names in place of column indices.
    tail_boost : float, default=0.0
        From 0 to 1. Above 0, rank by probability times inverse propensity to this
        power, which favours rare labels.
    inverse_propensity : array-like of shape (n_labels,), default=None
        For `tail_boost`; see :func:`sklmulti.metrics.inverse_propensity`. The
        estimators of sklmulti default to those of their training labels.

    Returns
    -------
    indices : ndarray of shape (n_samples, k)
        Best first. Ties go to the lower index.
    scores : ndarray of shape (n_samples, k)
        What they were ranked by: the `decision_function` if there is one, else the
        probability; under `tail_boost`, the boosted probability.

    Examples
    --------
    >>> from sklmulti import RobustHingeClassifier, predict_top_k
    >>> X = [[3, 0], [3, 3], [0, 3], [0, 0]]
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()]
    >>> model = RobustHingeClassifier().fit(X, tags)
    >>> predict_top_k(model, [[0, 3]], k=2, names=True)[0].tolist()
    [['yeast', 'bread']]
    """
    BOOLEAN.check("names", names)
    real(0, 1).check("tail_boost", tail_boost)
    adapter = adapt(estimator, X)
    indices, scores = rank(adapter, k, _boost(adapter, tail_boost, inverse_propensity))
    return (adapter.labels[indices] if names else indices), scores


def rank(adapter: Adapter, k: int, boost: Floats | None = None) -> Ranking:
    """Rank all rows by score, or by probability times each label's `boost`."""
    if not integer(1, len(adapter.labels)).accepts(k):
        raise ValueError(
            "k must be an integer from 1 to the number of labels, "
            f"{len(adapter.labels)}; got {k!r}."
        )
    top_k = partial(_top_k, k, boost)
    indices, scores = zip(
        *adapter.map_scores(top_k, proba=boost is not None), strict=True
    )
    return np.concatenate(indices), np.concatenate(scores)


def _top_k(k: int, boost: Floats | None, scores: Scores) -> Ranking:
    return (scores if boost is None else scores.as_proba().times(boost)).top_k(k)


def _boost(
    adapter: Adapter, exponent: float, factors: ArrayLike | None
) -> Floats | None:
    if factors is not None:
        factors = check_inverse_propensity(factors, len(adapter.labels))
    if not exponent:
        return None
    factors = adapter.inverse_propensity if factors is None else factors
    if factors is None:
        raise ValueError(
            "tail_boost needs inverse_propensity for a classifier from outside "
            "sklmulti: pass sklmulti.metrics.inverse_propensity(Y_train)."
        )
    counts = adapter.label_counts
    # A label that was on no training row stays last.
    return np.power(factors, exponent) * (True if counts is None else counts > 0)
