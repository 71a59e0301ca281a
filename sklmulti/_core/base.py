"""The base class of all estimators: the steps of `fit`, and the ways to predict."""

from collections.abc import Callable, Iterable
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._scoring.adapter import make_adapter
from .._scoring.links import Link
from .._scoring.scores import Scores
from .._utils.label_weights import propensity_factors
from .._utils.params import N_JOBS, VERBOSE, Rule
from .._utils.rows import rows_per_batch
from .._utils.targets import decode_target, encode_target
from .._utils.types import Floats
from .._utils.validation import check_features, check_same_length, check_sample_weight
from .data import TrainingData
from .decision import DECISION_RULES, decision_rule, thresholds_for, tune
from .out_of_fold import Fold, fit_folds
from .prediction import NativeAdapter

if TYPE_CHECKING:
    from typing_extensions import Self

# Of the fitted state in a pickle. To change that state, raise this and migrate the
# older formats in `__setstate__`.
FORMAT_VERSION = 1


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
    cv: Any
    min_labels: int
    n_jobs: int | None
    verbose: int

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
            rule = decision_rule(self, data.target)
            train = data.with_weight()
            self._record_labels(train)
            cuts = tune(self, rule, self._cross_validate(data))
            self._fit_model(train)
            if "threshold" in vars(self):
                self.thresholds_ = thresholds_for(self, cuts)
        except BaseException:
            self.__dict__ = before
            raise
        return self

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
        total = data.weight.sum()
        self.inverse_propensity_ = propensity_factors(self.label_counts_, total)

    @property
    def _exclusive(self) -> bool:
        """Whether the target was 1-D."""
        return self._target_kind == "classes"

    @property
    def _binary(self) -> bool:
        return self._exclusive and len(self.labels_) == 2

    def _link(self, function: Callable[[Floats], Floats]) -> Link:
        """Return the link that applies `function`, and makes its results proper."""
        return Link(function, self._exclusive, self._absent, self._always)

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
        state = dict(state)
        if (version := state.pop("_format_version")) > FORMAT_VERSION:
            raise ValueError(
                f"This model was stored in format {version}, and this sklmulti reads "
                f"formats up to {FORMAT_VERSION}. Upgrade sklmulti."
            )
        super().__setstate__(state)


make_adapter.register(BaseClassifier, BaseClassifier._adapter)
