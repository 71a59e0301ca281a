"""Scorers that take every kind of target."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

from .._scoring.adapter import Adapter, adapt
from .._scoring.top_k import rank
from .._utils.label_weights import check_inverse_propensity
from .._utils.params import integer, one_of
from .._utils.public import exported_from
from .._utils.targets import align_target, encode_target
from .._utils.types import Floats
from .._utils.validation import check_sample_weight
from . import _ranking
from ._counts import Counts, overlap, ratio

if TYPE_CHECKING:
    from typing_extensions import Self

_METRICS: dict[str, Callable[..., float]] = {
    "precision": _ranking.precision_at_k,
    "recall": _ranking.recall_at_k,
    "ndcg": _ranking.ndcg_at_k,
    "psprecision": _ranking.psprecision_at_k,
    "psndcg": _ranking.psndcg_at_k,
    "coverage": _ranking.coverage_at_k,
}
_PROPENSITY_SCORED = ("psprecision", "psndcg")


class Scorer:
    """What scikit-learn asks of a scorer before it passes `sample_weight`."""

    _weight_request: bool | str | None = None

    def set_score_request(self, *, sample_weight: bool | str | None) -> "Self":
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

    def _accept_sample_weight(self) -> bool:
        # Without routing, a search calls this on each member of a dict of scorers.
        return True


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
        (top, _), (Y, _) = rank(adapter, self.k), adapter.align(y)
        options: dict[str, Any] = {"sample_weight": sample_weight}
        if self.metric in _PROPENSITY_SCORED:
            known, unseen = self._factors(adapter)
            further = np.full(Y.shape[1] - len(known), unseen)
            options["inverse_propensity"] = np.append(known, further)
        return _METRICS[self.metric](Y, top, **options)

    def _factors(self, adapter: Adapter) -> tuple[Floats, float]:
        """Return the inverse propensities of the model's labels, and of any other."""
        if self.inverse_propensity is not None:
            given = check_inverse_propensity(
                self.inverse_propensity, len(adapter.labels)
            )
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


@exported_from("sklmulti.metrics")
class F1Scorer(Scorer):
    """The scorer that :func:`f1_scorer` returns.

    Parameters
    ----------
    average : str
        As in :func:`f1_scorer`.

    Examples
    --------
    >>> from sklmulti.metrics import F1Scorer
    >>> F1Scorer("macro")
    f1_scorer('macro')
    """

    def __init__(self, average: str) -> None:
        one_of("micro", "macro", "weighted", "samples").check("average", average)
        self.average = average

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the F1 of a fitted estimator on rows X with the labels y."""
        predicted, labels, kind, _ = adapt(estimator, X).predict(encode_target(y))
        true = align_target(y, labels, kind)
        indicators = overlap(true, predicted)
        weight = check_sample_weight(sample_weight, true.shape[0])
        if self.average == "samples":
            per_row = Counts(*(np.diff(Y.indptr) for Y in indicators))
            return float(np.average(per_row.f_score(), weights=weight))
        counts = Counts(*(Y.T @ weight for Y in indicators))
        if self.average == "micro":
            return float(counts.pooled().f_score())
        if self.average == "weighted":
            return float(ratio(counts.f_score() @ counts.true, counts.true.sum()))
        if kind == "classes":  # scikit-learn leaves out classes that do not come up
            return float(
                counts.f_score()[np.union1d(true.indices, predicted.indices)].mean()
            )
        return float(counts.f_score().mean())

    def __repr__(self) -> str:
        return f"f1_scorer({self.average!r})"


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
        estimator never saw counts as missed.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from sklmulti.metrics import top_k_scorer
    >>> X, Y = [[0], [1]], [[1, 0, 0], [0, 1, 1]]
    >>> top_k_scorer("precision", k=2)(KNeighborsClassifier(1).fit(X, Y), X, Y)
    0.75
    """
    return TopKScorer(metric, k, inverse_propensity)


def f1_scorer(average: str = "micro") -> F1Scorer:
    """Make a scorer of the F1 of `predict`, for any classifier and kind of target.

    It equals :func:`sklearn.metrics.f1_score` with `zero_division=0`, and also takes
    tag sets, where the labels are the estimator's and any others in the scored rows.

    Parameters
    ----------
    average : {"micro", "macro", "weighted", "samples"}, default="micro"
        Pool all decisions; average over labels, equally or by their true rows; or
        average over rows.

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
    return F1Scorer(average)
