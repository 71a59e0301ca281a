"""The base class of all estimators: the steps of `fit`, and the ways to predict."""

from collections.abc import Callable, Iterable
from copy import copy
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._scoring.adapter import make_adapter
from .._scoring.links import Calibration, Link
from .._scoring.scores import Scores
from .._utils.label_weights import propensity_factors, weight_unit
from .._utils.params import N_JOBS, VERBOSE, Rule, is_auto
from .._utils.rows import rows_per_batch
from .._utils.targets import Target, decode_target, encode_target
from .._utils.types import Floats
from .._utils.validation import check_features, check_same_length, check_sample_weight
from ..model_selection._counts import BinnedCounts
from ..model_selection._goals import Goal, as_goal
from .data import TrainingData
from .decision import DECISION_RULES, choose_thresholds, decision_rule, label_limits
from .out_of_fold import Fold, fit_folds
from .prediction import NativeAdapter
from .storage import FORMAT_VERSION, migrate
from .tuning import Validation, validate

if TYPE_CHECKING:
    from typing_extensions import Self


class BaseClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that works on one sparse indicator, whatever the target.

    A subclass lists its parameters in `_rules`, and supplies `_fit_model` and
    `_scores`. It may also override the other private members above `fit`.
    """

    _rules: dict[str, Rule] = {"n_jobs": N_JOBS, "verbose": VERBOSE, **DECISION_RULES}
    # What `threshold=None` means for a multilabel target. None is `Scores.own_rule`.
    _own_threshold: float | None = 0.5
    # A model of one fold leaves warnings to the fit on all rows, so there is one.
    _is_fold = False

    threshold: Any
    calibrate: Any
    cv: Any
    min_labels: int
    max_labels: int | None
    n_jobs: int | None
    verbose: int
    _calibration: Calibration

    def _fit_model(self, data: TrainingData) -> None:
        """Learn from rows that all have a positive weight."""
        raise NotImplementedError

    def _scores(self, X: Any) -> Scores:
        """Score a batch of validated rows, with two columns for two classes.

        A label that was on no training row must come last.
        """
        raise NotImplementedError

    def _batch_rows(self) -> int:
        """Return how many rows to score at once."""
        return rows_per_batch(len(self.labels_))

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        return check_features(self, X, reset=reset)

    def _cross_validate(self, data: TrainingData) -> Iterable[Fold]:
        """Return the folds that tuning would use. It runs before `_fit_model`."""
        return fit_folds(self, data)

    def _calibrates_by_default(self) -> bool:
        """Return what `calibrate="auto"` means."""
        return as_goal(self.threshold) is not None

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> "Self":
        """Fit the model. If this fails, the estimator is left as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows.
        y : array-like, sparse matrix, or sequence of sets or lists
            One class per row; or, for a multilabel estimator, a 0/1 matrix of shape
            (n_samples, n_labels) or each row's tags.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 repeats a row, and one of 0 drops it.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        before = vars(self).copy()
        try:
            for name, rule in self._rules.items():
                rule.check(name, getattr(self, name))
            X = self._check_X(X, reset=True)
            data = TrainingData.checked(X, encode_target(y), sample_weight)
            train = data.with_weight()
            self._record_labels(train)
            label_limits(self)
            tunes, folds = self._tunes, self._cross_validate(data)
            found = validate(data, folds, self._calibrates) if tunes else None
            self._fit_model(train)
            self._adopt_validation(found or Validation(None, None))
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def tune(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> "Self":
        """Refit the calibration and the thresholds on validation rows.

        The model's weights stay as they are. It is calibrated unless `calibrate` is
        False, or is "auto" and `threshold` is no goal. Any goal can be set afterwards.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows that the model was not fitted on.
        y : array-like, sparse matrix, or sequence of sets or lists
            Their true classes or labels. Tags that the model does not know are left
            out.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 repeats a row, and one of 0 drops it.

        Returns
        -------
        self : object
            The estimator.
        """
        adapter = self._adapter(X)
        self._rules["calibrate"].check("calibrate", self.calibrate)
        decision_rule(self)
        Y, kind = adapter.align(y)
        if self._exclusive and Y.shape[1] > len(self.labels_):
            raise ValueError(
                "y has a class that the model was not fitted on, first at row "
                f"{np.argmax(Y.indices >= len(self.labels_))}. Leave such rows out."
            )
        target = Target(Y[:, : len(self.labels_)], self.labels_, kind)
        data = TrainingData.checked(adapter.X, target, sample_weight).with_weight()
        own = copy(self)
        own._calibration = None
        self._adopt_validation(validate(data, [Fold(own, data)], self._calibrates))
        return self

    @property
    def _tunes(self) -> bool:
        """Whether `fit` needs out-of-fold scores."""
        return isinstance(decision_rule(self), Goal) or self._calibrates

    @property
    def _calibrates(self) -> bool:
        if is_auto(self.calibrate):
            return self._calibrates_by_default()
        return bool(self.calibrate)

    def _adopt_validation(self, found: Validation) -> None:
        self._calibration = found.calibration
        self._counts = found.counts.pack() if found.counts else None
        self._cut()

    def _cut(self) -> None:
        counts = BinnedCounts.unpack(self._counts) if self._counts else None
        self.thresholds_ = choose_thresholds(self, counts)

    @property
    def thresholds_(self) -> Floats | None:
        """The probabilities that `predict` cuts at, for the present `threshold`."""
        rule, cuts = self._thresholds
        if not (rule is self.threshold or np.array_equal(rule, self.threshold)):
            self._cut()
            _, cuts = self._thresholds
        return cuts

    @thresholds_.setter
    def thresholds_(self, cuts: Floats | None) -> None:
        self._thresholds = self.threshold, cuts

    def _record_labels(self, data: TrainingData) -> None:
        """Set the attributes that describe the target."""
        Y, target, labels = data.Y, data.target, data.target.labels
        if target.kind == "classes" and len(labels) < 2:
            raise ValueError(
                f"y has only one class, {labels.tolist()[0]!r}; at least 2 are needed."
            )
        if len(labels) == 0:
            raise ValueError("No row of y has a tag; at least one is needed.")

        self._target_kind, self._target_dtype = target.kind, target.dtype
        self.labels_ = labels
        # scikit-learn's scorers tell a multilabel model by this shape of classes_.
        self.classes_ = labels if self._exclusive else np.tile([0, 1], (len(labels), 1))
        n_positive = np.bincount(Y.indices, minlength=len(labels))
        self._absent, self._always = n_positive == 0, n_positive == Y.shape[0]
        self.label_counts_ = Y.T @ data.weight
        unit, counts = weight_unit(data.weight), np.append(self.label_counts_, 0.0)
        factors = propensity_factors(counts / unit, data.weight.sum() / unit)
        self.inverse_propensity_ = factors[:-1]
        self._unseen_inverse_propensity = float(factors[-1])
        self._calibration = None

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
        return decode_target(self._adapter(X).predict())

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
        predicted, (true, _) = adapter.predict().indicator, adapter.align(y)
        check_same_length("X and y", predicted.shape[0], true.shape[0])
        predicted.resize(true.shape)
        right = np.diff((predicted != true).indptr) == 0
        weight = check_sample_weight(sample_weight, len(right))
        return float(np.average(right, weights=weight))

    def _margins(self, X: Any) -> Floats:
        """The body of `decision_function`, for the subclasses that have one."""
        scores = self._adapter(X).stack(methodcaller("to_dense"), "decision_function")
        return scores[:, 1].copy() if self._binary else scores

    def _adapter(self, X: Any) -> NativeAdapter:
        check_is_fitted(self)
        return NativeAdapter(self, self._check_X(X, reset=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrate(type(self), state))


make_adapter.register(BaseClassifier, BaseClassifier._adapter)
