"""The best labels of each row, from any classifier."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._utils.label_weights import check_inverse_propensity
from .._utils.names import columns_of
from .._utils.params import BOOLEAN, integer, real
from .._utils.types import Floats, Indices, Ranking
from .adapter import Adapter, adapt
from .scores import Scores

TAIL_BOOST = real(0, 1)


def predict_top_k(
    estimator: Any,
    X: Any,
    k: int = 5,
    *,
    names: bool = False,
    proba: bool = False,
    exclude: Iterable[Any] | None = None,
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
        From 1 to the number of labels that are not excluded.
    names : bool, default=False
        Return classes, tags or column names in place of column indices.
    proba : bool, default=False
        Return the labels' probabilities in place of their scores. These are the values
        of `predict_proba`, which can be compared with `thresholds_`.
    exclude : list of labels, default=None
        Classes, tags or column names that are never returned. The labels of a matrix
        without column names are its column indices.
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
        With `proba=True`, the probabilities. Otherwise what the labels were ranked by:
        the `decision_function` if there is one, else the probability, or under
        `tail_boost` the boosted probability.

    Examples
    --------
    >>> from sklmulti import RobustHingeClassifier, predict_top_k
    >>> X = [[3, 0], [3, 3], [0, 3], [0, 0]]
    >>> tags = [{"bread"}, {"bread", "yeast"}, {"yeast"}, set()]
    >>> model = RobustHingeClassifier().fit(X, tags)
    >>> predict_top_k(model, [[0, 3]], k=2, names=True)[0].tolist()
    [['yeast', 'bread']]
    >>> predict_top_k(model, [[0, 3]], k=1, names=True, exclude=["yeast"])[0].tolist()
    [['bread']]
    """
    BOOLEAN.check("names", names)
    BOOLEAN.check("proba", proba)
    TAIL_BOOST.check("tail_boost", tail_boost)
    adapter = adapt(estimator, X)
    if proba and not hasattr(adapter.classifier, "predict_proba"):
        raise ValueError(
            f"proba=True needs predict_proba, and {type(adapter.classifier).__name__} "
            "has none. Wrap it in CalibratedClassifierCV."
        )
    boost = _boost(adapter, tail_boost, inverse_propensity)
    indices, scores = rank(adapter, k, boost, _allowed(adapter, exclude), proba)
    return (adapter.labels[indices] if names else indices), scores


def rank(
    adapter: Adapter,
    k: int,
    boost: Floats | None = None,
    allowed: Indices | None = None,
    proba: bool = False,
    unknown: sparse.csr_array | None = None,
) -> Ranking:
    """Rank all rows by score, or by probability times each label's `boost`.

    Only `allowed` labels take part, and a row's `unknown` ones come last.
    """
    n_labels = len(adapter.labels if allowed is None else allowed)
    if not integer(1, n_labels).accepts(k):
        which = "labels" if allowed is None else "labels that are not excluded"
        raise ValueError(
            f"k must be an integer from 1 to the number of {which}, {n_labels}; "
            f"got {k!r}."
        )
    top_k = partial(_top_k, k, boost, allowed, proba)
    parts = adapter.map_scores(top_k, unknown, proba=proba or boost is not None)
    indices, scores = zip(*parts, strict=True)
    return np.concatenate(indices), np.concatenate(scores)


def _top_k(
    k: int,
    boost: Floats | None,
    allowed: Indices | None,
    proba: bool,
    scores: Scores,
    unknown: sparse.csr_array | None,
) -> Ranking:
    if boost is not None:
        scores = scores.as_proba()
    proba = proba or scores.reports_proba
    keys = scores if boost is None else scores.times(boost)
    if unknown is not None:
        keys = keys.masked(unknown, -np.inf)
    top, values = (keys if allowed is None else keys.of_labels(allowed)).top_k(k)
    top = top if allowed is None else allowed[top]
    if proba:
        values = scores.proba_of(top, values if keys is scores else None)
    return top, values


def _allowed(adapter: Adapter, exclude: Iterable[Any] | None) -> Indices | None:
    if exclude is None:
        return None
    if isinstance(exclude, str | bytes) or not isinstance(exclude, Iterable):
        raise ValueError(f"exclude must be a list of labels; got {exclude!r}.")
    excluded = columns_of(exclude, adapter.labels, "exclude")
    return np.delete(np.arange(len(adapter.labels)), excluded)


def _boost(
    adapter: Adapter, exponent: float, factors: ArrayLike | None
) -> Floats | None:
    if factors is not None:
        factors = check_inverse_propensity(factors, adapter.labels)
    if not exponent:
        return None
    factors = adapter.inverse_propensity if factors is None else factors
    if factors is None:
        raise ValueError(
            "tail_boost needs inverse_propensity for a classifier from outside "
            "sklmulti: pass sklmulti.metrics.inverse_propensity(Y_train)."
        )
    boost = np.power(factors, exponent)
    # A label that was on no training row stays last.
    return boost if adapter.absent is None else boost * ~adapter.absent
