"""Scorers of the F-score and of the ranking metrics, for every kind of target."""

import warnings
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.metrics import fbeta_score
from sklearn.utils.metadata_routing import MetadataRequest

from .._scoring.adapter import Adapter, adapt
from .._scoring.top_k import rank
from .._utils.indicators import with_ancestors
from .._utils.label_weights import check_inverse_propensity, positive_weights
from .._utils.params import POSITIVE, integer, one_of
from .._utils.rows import count_rows
from .._utils.targets import Target, aligned_target, encode_target
from .._utils.types import Floats, Self
from .._utils.validation import check_same_length, check_sample_weight
from . import _propensity, _ranking
from ._counts import Counts, known_weight, overlap, ratio

_METRICS: dict[str, Callable[..., float]] = {
    "precision": _ranking.precision_at_k,
    "recall": _ranking.recall_at_k,
    "ndcg": _ranking.ndcg_at_k,
    "psprecision": _propensity.psprecision_at_k,
    "psndcg": _propensity.psndcg_at_k,
    "coverage": _ranking.coverage_at_k,
}
_PROPENSITY_SCORED = ("psprecision", "psndcg")


class Scorer:
    """What scikit-learn asks of a scorer before it passes `sample_weight`."""

    _weight_request: bool | str | None = None

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether metadata routing is to pass weights to this scorer.

        Parameters
        ----------
        sample_weight : bool, str or None
            Whether it is, or the name that the weights go by. With None, passing
            weights is an error.

        Returns
        -------
        self : object
            This scorer.
        """
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request needs "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        self._weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the metadata that this scorer asks for.

        Returns
        -------
        request : MetadataRequest
            As set by `set_score_request`.
        """
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=self._weight_request)
        return request

    _get_metadata_request = get_metadata_routing  # its name in scikit-learn 1.6

    def _accept_sample_weight(self) -> bool:
        # Without routing, a search calls this on each member of a dict of scorers.
        return True


class F1Scorer(Scorer):
    """The scorer that :func:`f1_scorer` returns.

    Parameters
    ----------
    average, beta
        As in :func:`f1_scorer`.

    Examples
    --------
    >>> from sklmulti.metrics import F1Scorer
    >>> F1Scorer("macro")
    f1_scorer('macro')
    """

    beta = 1.0  # for scorers that were pickled before there was a beta
    # `TunedThresholdClassifierCV` reads these two attributes, and `_kwargs`.
    _score_func, _sign = staticmethod(fbeta_score), 1

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {
            "average": self.average,
            "beta": self.beta,
            "zero_division": 0,
            "pos_label": None,
        }

    def __init__(self, average: str, beta: float = 1.0) -> None:
        one_of("micro", "macro", "weighted", "samples").check("average", average)
        POSITIVE.check("beta", beta)
        self.average, self.beta = average, beta

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the F-score of a fitted estimator on rows X with the labels y."""
        adapter = adapt(estimator, X)
        output = adapter.predict(encode_target(y, unknown="ignore"))
        target = aligned_target(y, output.labels, output.kind, unknown="ignore")
        target = with_ancestors(target, adapter.lineage)
        true, predicted, kind = target.indicator, output.indicator, output.kind
        indicators = overlap(true, predicted, target.unknown)
        weight = check_sample_weight(sample_weight, true.shape[0])
        if self.average == "samples":
            per_row = Counts(*(np.diff(Y.indptr) for Y in indicators))
            return float(np.average(per_row.f_score(self.beta), weights=weight))
        counts = Counts(*(Y.T @ weight for Y in indicators))
        if self.average == "micro":
            return float(counts.pooled().f_score(self.beta))
        scores = counts.f_score(self.beta)
        if self.average == "weighted":
            return float(ratio(scores @ counts.true, counts.true.sum()))
        if kind == "classes":  # scikit-learn leaves out classes that do not come up
            scores = scores[np.union1d(true.indices, predicted.indices)]
        elif target.unknown is not None:  # and a label that is never known has no score
            scores = scores[known_weight(target, np.sign(weight)) > 0]
        return float(ratio(scores.sum(), len(scores)))

    def __repr__(self) -> str:
        beta = "" if self.beta == 1 else f", beta={self.beta!r}"
        return f"f1_scorer({self.average!r}{beta})"


def f1_scorer(average: str = "micro", beta: float = 1.0) -> F1Scorer:
    """Make a scorer of the F1 of `predict`, for any classifier and kind of target.

    It equals :func:`sklearn.metrics.fbeta_score` with `zero_division=0`. It also takes
    tag sets, where the labels are the estimator's and any others in the scored rows,
    and it skips the unknown entries of an indicator matrix.

    Parameters
    ----------
    average : {"micro", "macro", "weighted", "samples"}, default="micro"
        Pool all decisions; average over labels, equally or by their true rows; or
        average over rows.
    beta : float, default=1.0
        How many times as much recall matters as precision.

    Returns
    -------
    scorer : F1Scorer
        Called as `scorer(estimator, X, y, sample_weight=None)`.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from sklmulti.metrics import f1_scorer
    >>> model = KNeighborsClassifier(1).fit([[0], [1]], [[1, 0], [0, 1]])
    >>> f1_scorer("micro")(model, [[0], [1]], [[1, 1], [0, 1]])
    0.8
    """
    return F1Scorer(average, beta)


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
            weight = check_sample_weight(sample_weight, Y.shape[0])
            known, unseen = self._factors(adapter, target, weight)
            further = np.full(Y.shape[1] - len(known), unseen)
            options["inverse_propensity"] = np.append(known, further)
        return _METRICS[self.metric](Y, top, **options)

    @property
    def _score_func(self) -> NoReturn:
        raise AttributeError(  # `TunedThresholdClassifierCV` asks for it
            f"{self!r} scores a ranking, which no threshold changes. To tune a "
            "threshold, use f1_scorer or one of scikit-learn's scorers."
        )

    def _factors(
        self, adapter: Adapter, scored: Target, weight: Floats
    ) -> tuple[Floats, float]:
        """Return the inverse propensities of the model's labels, and of any other."""
        if self.inverse_propensity is not None:
            given = check_inverse_propensity(self.inverse_propensity, adapter.labels)
            return given, given.max()
        known, unseen = adapter.inverse_propensity, adapter.unseen_inverse_propensity
        if known is None or unseen is None:
            warnings.warn(
                f"{type(adapter.classifier).__name__} keeps no counts of its training "
                f"labels, so {self!r} counts the scored rows. To compare it with an "
                "estimator of sklmulti, give both the same inverse_propensity.",
                stacklevel=3,
            )
            Y, unknown = scored.indicator, scored.unknown
            known = positive_weights("propensity", Y, weight, unknown)
            return known, known.max()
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
        the rows they were fitted on. Other classifiers keep no counts, so they get
        those of the scored rows, and a warning; see :ref:`comparing`.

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
