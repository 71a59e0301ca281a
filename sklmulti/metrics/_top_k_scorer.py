"""A scorer of the ranking metrics, for every kind of target."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from .._scoring.adapter import Adapter, adapt
from .._scoring.top_k import rank
from .._utils.label_weights import check_inverse_propensity
from .._utils.params import integer, one_of
from .._utils.public import exported_from
from .._utils.rows import count_rows
from .._utils.types import Floats
from .._utils.validation import check_same_length
from . import _propensity, _ranking
from ._scorers import Scorer

_METRICS: dict[str, Callable[..., float]] = {
    "precision": _ranking.precision_at_k,
    "recall": _ranking.recall_at_k,
    "ndcg": _ranking.ndcg_at_k,
    "psprecision": _propensity.psprecision_at_k,
    "psndcg": _propensity.psndcg_at_k,
    "coverage": _ranking.coverage_at_k,
}
_PROPENSITY_SCORED = ("psprecision", "psndcg")


@exported_from("sklmulti.metrics")
class TopKScorer(Scorer):
    """The scorer that :func:`top_k_scorer` returns.

    Parameters
    ----------
    metric, k, inverse_propensity
        As in :func:`top_k_scorer`.

    Examples
    --------
    >>> from sklmulti.metrics import TopKScorer
    >>> TopKScorer("ndcg", 3)
    top_k_scorer('ndcg', k=3)
    """

    def __init__(
        self, metric: str, k: int, inverse_propensity: ArrayLike | None = None
    ) -> None:
        one_of(*_METRICS).check("metric", metric)
        integer(1).check("k", k)
        if inverse_propensity is not None and metric not in _PROPENSITY_SCORED:
            raise ValueError(
                f"inverse_propensity is for 'psprecision' and 'psndcg'; got {metric!r}."
            )
        self.metric, self.k, self.inverse_propensity = metric, k, inverse_propensity

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the metric of a fitted estimator on rows X with the labels y."""
        adapter = adapt(estimator, X)
        target = adapter.read_target(y, unknown="ignore")
        Y = target.indicator
        check_same_length("X and y", count_rows(adapter.X), Y.shape[0])
        top, _ = rank(adapter, self.k, unknown=target.unknown)
        options: dict[str, Any] = {"sample_weight": sample_weight}
        if self.metric in _PROPENSITY_SCORED:
            known, unseen = self._factors(adapter)
            further = np.full(Y.shape[1] - len(known), unseen)
            options["inverse_propensity"] = np.append(known, further)
        return _METRICS[self.metric](Y, top, **options)

    @property
    def _score_func(self) -> NoReturn:
        raise AttributeError(  # `TunedThresholdClassifierCV` asks for it
            f"{self!r} scores a ranking, which no threshold changes. To tune a "
            "threshold, use f1_scorer or one of scikit-learn's scorers."
        )

    def _factors(self, adapter: Adapter) -> tuple[Floats, float]:
        """Return the inverse propensities of the model's labels, and of any other."""
        if self.inverse_propensity is not None:
            given = check_inverse_propensity(self.inverse_propensity, adapter.labels)
            return given, given.max()
        known, unseen = adapter.inverse_propensity, adapter.unseen_inverse_propensity
        if known is None or unseen is None:
            raise ValueError(
                f"{self.metric!r} needs inverse_propensity for a classifier from "
                "outside sklmulti: pass sklmulti.metrics.inverse_propensity(Y_train)."
            )
        return known, unseen

    def __repr__(self) -> str:
        return f"top_k_scorer({self.metric!r}, k={self.k})"


def top_k_scorer(
    metric: str = "precision",
    k: int = 5,
    *,
    inverse_propensity: ArrayLike | None = None,
) -> TopKScorer:
    """Make a scorer of a ranking metric, for any classifier and kind of target.

    Parameters
    ----------
    metric : {"precision", "recall", "ndcg", "psprecision", "psndcg", "coverage"}, \
default="precision"
        See :func:`precision_at_k` and its siblings.
    k : int, default=5
        How many of each row's best labels count.
    inverse_propensity : array-like of shape (n_labels,), default=None
        For "psprecision" and "psndcg". The estimators of sklmulti default to those of
        the rows they were fitted on; other classifiers need it.

    Returns
    -------
    scorer : TopKScorer
        Called as `scorer(estimator, X, y, sample_weight=None)`. A tag or class that the
        estimator never saw counts as missed. Labels that are unknown for a row are left
        out of its ranking.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from sklmulti.metrics import top_k_scorer
    >>> X, Y = [[0], [1]], [[1, 0, 0], [0, 1, 1]]
    >>> top_k_scorer("precision", k=2)(KNeighborsClassifier(1).fit(X, Y), X, Y)
    0.75
    """
    return TopKScorer(metric, k, inverse_propensity)
