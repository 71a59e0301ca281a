"""A scorer of the F-score, for every kind of target."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import fbeta_score

from .._scoring.adapter import adapt
from .._utils.indicators import with_ancestors
from .._utils.params import POSITIVE, one_of
from .._utils.public import exported_from
from .._utils.targets import aligned_target, encode_target
from .._utils.validation import check_sample_weight
from ._counts import Counts, known_weight, overlap, ratio
from ._scorers import Scorer


@exported_from("sklmulti.metrics")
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

    beta = 1.0  # of a scorer inside a stored model that has none
    # `TunedThresholdClassifierCV` takes a scorer apart into these and `_kwargs`.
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
