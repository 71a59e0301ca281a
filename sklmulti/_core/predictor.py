"""What every fitted estimator does: from its scores to probabilities and labels."""

from collections.abc import Callable
from copy import copy
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from .._scoring.adapter import make_adapter
from .._scoring.links import Calibration, Link
from .._scoring.scores import Scores
from .._utils.params import per_label
from .._utils.rows import rows_per_batch
from .._utils.targets import decode_target
from .._utils.types import Floats, Mask
from .._utils.validation import check_features, check_same_length, check_sample_weight
from ..metrics._counts import overlap
from ..model_selection._goals import GOAL
from .decision import choose_thresholds, same_rule
from .prediction import NativeAdapter
from .ready import ready_rows

if TYPE_CHECKING:
    from typing_extensions import Self


class Predictor(ClassifierMixin, BaseEstimator):
    """The half of `BaseClassifier` that uses what `fit` has learnt."""

    # What `threshold=None` means for a multilabel target. None is `Scores.own_rule`.
    _own_threshold: float | None = 0.5
    # An estimator that can skip unknown entries makes this a parameter.
    unknown = "error"

    threshold: Any
    min_labels: int
    max_labels: int | None
    n_jobs: int | None
    labels_: NDArray[Any]
    _target_kind: str
    _absent: Mask  # the labels that were on no training row
    _always: Mask  # and those that were on every row where they were known
    _calibration: Calibration
    _counts: dict[str, Any] | None  # packed validation counts, to meet any goal from

    def _scores(self, X: Any) -> Scores:
        """Score a batch of validated rows, with two columns for two classes.

        A label that was on no training row must come last.
        """
        raise NotImplementedError

    def _class_scores(self, X: Any) -> Scores:
        """Return scores that rank classes as `_scores` does, for `predict`."""
        return self._scores(X)

    def _batch_rows(self) -> int:
        """Return how many rows to score at once."""
        return rows_per_batch(len(self.labels_))

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        ready = None if reset else ready_rows(self, X)
        return check_features(self, X, reset=reset) if ready is None else ready

    @property
    def thresholds_(self) -> Floats | None:
        """The probabilities that `predict` cuts at, for the present `threshold`."""
        if not same_rule(self._thresholds[0], self.threshold):
            try:
                self._cut()
            except ValueError as error:
                # It is an AttributeError too, so `dir` and notebooks still work.
                raise NotFittedError(*error.args) from None
        return self._thresholds[1]

    @thresholds_.setter
    def thresholds_(self, cuts: Floats | None) -> None:
        if cuts is not None:
            cuts = per_label(
                "thresholds_", cuts, 1 if self._binary else len(self.labels_)
            )
        # A copy of the rule shows when a dict or an array is changed in place.
        self._thresholds = copy(self.threshold), cuts

    def _cut(self) -> None:
        self.thresholds_ = choose_thresholds(self)

    def set_params(self, **params: Any) -> "Self":
        """Set parameters.

        On a fitted model, `threshold`, `min_labels` and `max_labels` act at once. The
        others need a new fit.

        Parameters
        ----------
        **params : dict
            New values, by name.

        Returns
        -------
        self : object
            The estimator.
        """
        super().set_params(**params)
        # Even an unchanged value replaces assigned thresholds, unless it is a goal that
        # could not be met again.
        replaces = "threshold" in params and hasattr(self, "_thresholds")
        if replaces and (self._counts or not GOAL.accepts(self.threshold)):
            self._thresholds = (), None  # no valid rule is an empty tuple
        return self

    @property
    def _exclusive(self) -> bool:
        """Whether the target was 1-D."""
        return self._target_kind == "classes"

    @property
    def _binary(self) -> bool:
        return self._exclusive and len(self.labels_) == 2

    def _link(self, function: Callable[[Floats], Floats]) -> Link:
        """Return the link that applies `function`, and makes its results proper."""
        return Link(
            function, self._exclusive, self._absent, self._always, self._calibration
        )

    def predict(self, X: Any) -> Any:
        """Predict classes or labels, in the form of the `y` given to `fit`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        y : ndarray, sparse matrix, or list of tuples
            One class per row, a dense or CSR indicator matrix, or each row's tags.
        """
        adapter = self._adapter(X)
        if self._exclusive:
            return self.labels_[adapter.classes()]
        return decode_target(adapter.predict())

    def predict_proba(self, X: Any) -> Floats:
        """Estimate the probability of each class or label.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        proba : ndarray of shape (n_samples, n_labels)
            Strictly between 0 and 1. For a 1-D target each row sums to 1.
        """
        return self._adapter(X).stack(methodcaller("proba"), "predict_proba")

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy: the share of rows whose labels are all right.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Test rows.
        y : array-like, sparse matrix, or sequence of sets or lists
            Their true classes or labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows.

        Returns
        -------
        score : float
            Between 0 and 1.
        """
        adapter = self._adapter(X)
        predicted, target = (
            adapter.predict().indicator,
            adapter.read_target(y, self.unknown),
        )
        check_same_length("X and y", predicted.shape[0], target.indicator.shape[0])
        true, predicted, _ = overlap(target.indicator, predicted, target.unknown)
        right = np.diff((predicted != true).indptr) == 0
        weight = check_sample_weight(sample_weight, len(right))
        return float(np.average(right, weights=weight))

    def _margins(self, X: Any) -> Floats:
        """The body of `decision_function`, for the subclasses that have one."""
        scores = self._adapter(X).stack(methodcaller("to_dense"), "decision_function")
        return scores[:, 1].copy() if self._binary else scores

    def __copy__(self) -> "Self":
        """Share the indices of the weights, which loading a state would make again."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def _adapter(self, X: Any) -> NativeAdapter:
        if not hasattr(self, "_thresholds"):  # the check builds the tags, which is slow
            check_is_fitted(self, "_thresholds")
        return NativeAdapter(self, self._check_X(X, reset=False))


make_adapter.register(Predictor, Predictor._adapter)
