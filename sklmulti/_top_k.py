"""The best labels of each row, from any classifier."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ._any_classifier import foreign_labels, foreign_scores, unwrap
from ._base import BaseClassifier, Floats, Ranking
from ._kernels.ranking import top_of_dense
from ._label_weights import check_inverse_propensity
from ._params import BOOLEAN, integer, real
from ._rows import count_rows, row_batches, take_rows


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
    classifier, X = unwrap(estimator, X)
    if isinstance(classifier, BaseClassifier):
        X = classifier._check_rows(X)
        if inverse_propensity is None and tail_boost:
            inverse_propensity = classifier.inverse_propensity_
        labels = classifier.labels_
        _check_k(k, len(labels))
        boost = _boost(tail_boost, inverse_propensity, len(labels))
        if boost is not None:
            boost[classifier._absent] = 0.0
        rank = partial(type(classifier)._top_k, k=k, boost=boost)
        parts = list(classifier._map_rows(rank, X))
    else:
        X = X.tocsr() if sparse.issparse(X) else X
        labels = foreign_labels(classifier, X)
        _check_k(k, len(labels))
        boost = _boost(tail_boost, inverse_propensity, len(labels))
        parts = [
            _foreign_top_k(classifier, take_rows(X, rows), k, boost)
            for rows in row_batches(count_rows(X), max(1, 2**24 // len(labels)))
        ]
    indices, scores = map(np.concatenate, zip(*parts, strict=True))
    return (labels[indices] if names else indices), scores


def _check_k(k: int, n_labels: int) -> None:
    if not integer(1, n_labels).accepts(k):
        raise ValueError(
            f"k must be an integer from 1 to the number of labels, {n_labels}; "
            f"got {k!r}."
        )


def _boost(exponent: float, factors: ArrayLike | None, n_labels: int) -> Floats | None:
    if factors is not None:
        checked = check_inverse_propensity(factors, n_labels)
        return checked**exponent if exponent else None
    if exponent:
        raise ValueError(
            "tail_boost needs inverse_propensity for a classifier from outside "
            "sklmulti: pass sklmulti.metrics.inverse_propensity(Y_train)."
        )
    return None


def _foreign_top_k(classifier: Any, X: Any, k: int, boost: Floats | None) -> Ranking:
    scores = foreign_scores(classifier, X, boost is not None)
    return top_of_dense(scores if boost is None else scores * boost, k)
