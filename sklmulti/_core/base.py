"""The base class of all estimators: the steps of `fit`."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags

from .._parallel.blocks import Workers, meanwhile
from .._utils.params import N_JOBS, VERBOSE, Rule, is_auto, one_of
from .._utils.targets import encode_target
from .._utils.types import Self
from ..model_selection._goals import Goal, as_goal
from .data import TrainingData
from .decision import DECISION_RULES, goal_of, label_limits, thresholded_labels
from .folds import ENOUGH_TO_TUNE, MOST_TO_TUNE, FitContext, Folds
from .labels import LabelFacts
from .predictor import Predictor
from .scorer import BatchScorer
from .tuning import Validation, known_labels, validate
from .warning_log import Log, give_warnings

COMMON_RULES: dict[str, Rule] = {
    "n_jobs": N_JOBS,
    "verbose": VERBOSE,
    "unknown": one_of("error", "ignore"),
    **DECISION_RULES,
}


class BaseClassifier(Predictor):
    """A classifier that works on one sparse indicator, whatever the target.

    A subclass lists its parameters in `_rules`, and supplies `_fit_model` and
    `_scores`. It may also override the other private members above `fit`, and those at
    the top of `Predictor`.
    """

    _rules = COMMON_RULES
    # As with splitters, routed groups arrive unasked: without them the folds leak.
    __metadata_request__fit = {"groups": True}

    calibrate: Any
    cv: Any
    verbose: int

    def _fit_model(self, data: TrainingData, context: FitContext) -> Log:
        """Learn from rows that all have a positive weight, and return any warnings."""
        raise NotImplementedError

    def _fit(self, data: TrainingData, folds: Folds, context: FitContext) -> Log:
        """Fit the model, and tune it on folds if the parameters ask for that."""
        if not self._tunes:
            log, found = self._fit_model(data, context), Validation()
        else:
            template: BaseClassifier = self._unfitted()
            # One temperature needs fewer rows than a threshold for each label.
            enough = ENOUGH_TO_TUNE / (2 if self._labels.exclusive else 1)
            held_out = folds.fit(template._fit_scorer, context, enough, MOST_TO_TUNE)
            work = partial(validate, folds.data, held_out, self._calibrates)
            with meanwhile(work, folds.count_threads(context.workers)) as wait:
                log, found = self._fit_model(data, context), wait()
        self._set_validation(found)
        return log

    @property
    def _calibrates(self) -> bool:
        if not is_auto(self.calibrate):
            return bool(self.calibrate)
        return self._defaults.calibrate or bool(as_goal(self.threshold) or self._goal())

    def _goal(self) -> Goal | None:
        """Check `threshold` against the target, and return the goal that it has."""
        return goal_of(self.threshold, thresholded_labels(self, self._labels))

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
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
        groups : array-like of shape (n_samples,), default=None
            The group of each row, such as its author or source. If `fit` makes folds,
            the rows of a group stay together. See :ref:`groups`.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with self._fitting() as context:
            X, target = self._check_X(X, reset=True), encode_target(y, self.unknown)
            data = TrainingData.checked(X, target, sample_weight, groups)
            train = data.with_weight()
            self._set_labels(labels := LabelFacts.of(train))
            only_ones = labels.always.any() and not labels.varying.size
            if only_ones and train.unknown is not None:
                raise ValueError(
                    "y has 1 and missing values, but no label has both a 1 and a 0, so "
                    "there is nothing to learn. If a blank means that the label is "
                    "absent, fill it with 0."
                )
            give_warnings(self._fit(train, Folds(self.cv, data), context))
        return self

    @contextmanager
    def _fitting(self) -> Iterator[FitContext]:
        """Check the parameters, and restore the estimator if the body fails."""
        before = vars(self).copy()
        try:
            for name, rule in self._rules.items():
                rule.check(name, getattr(self, name))
            workers = Workers(self.n_jobs, self.verbose)
            yield FitContext(workers, last_labels=before.get("_labels"))
        except BaseException:
            self.__dict__ = before
            raise

    def tune(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Refit the calibration and the thresholds on validation rows.

        The model's weights stay as they are. With `calibrate="auto"`, it is calibrated
        if `fit` would do so or if it was before. Any goal can be set afterwards.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows that the model was not fitted on.
        y : array-like, sparse matrix, or sequence of sets or lists
            Their true classes or labels. Tags that the model does not know are left
            out. A row of `outlier_label` is one that should be declined.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 repeats a row, and one of 0 drops it.

        Returns
        -------
        self : object
            The estimator.
        """
        adapter = self._adapter(X)
        for name in "calibrate", "unknown":
            self._rules[name].check(name, getattr(self, name))
        self._goal()
        target = adapter.read_target(y, self.unknown)
        target = known_labels(target, len(self.labels_), self.outlier_label)
        data = TrainingData.checked(adapter.X, target, sample_weight).with_weight()
        uncalibrated: BaseClassifier = copy(self)
        uncalibrated._validation = Validation()
        held_out = [(uncalibrated._scorer(), data)]
        again = is_auto(self.calibrate) and self._validation.calibration is not None
        self._set_validation(validate(data, held_out, self._calibrates or again))
        return self

    @property
    def _tunes(self) -> bool:
        """Whether `fit` needs out-of-fold scores."""
        return self._goal() is not None or self._calibrates

    def _unfitted(self) -> Self:
        """Return a clone, which is not to make folds of its own."""
        model = copy(self)
        if not isinstance(model.cv, int):
            model.cv = 3  # splits are large to copy, and a generator cannot be
        return clone(model)

    def _set_labels(self, labels: LabelFacts) -> None:
        """Describe the target, before a model of it is fitted."""
        label_limits(self, labels)
        self._labels, self._validation = labels, Validation()
        self.labels_ = names = labels.names
        # scikit-learn's scorers tell a multilabel model by this shape of classes_.
        self.classes_ = names if labels.exclusive else np.tile([0, 1], (len(names), 1))
        self.label_counts_ = labels.counts
        self.inverse_propensity_ = labels.inverse_propensity[:-1]

    def _set_validation(self, found: Validation) -> None:
        self._validation = found
        self._choose_thresholds()

    def _fit_clone(self, data: TrainingData, context: FitContext) -> tuple[Any, Log]:
        """Fit a clone on validated rows, with no folds. Return it and its warnings."""
        model: BaseClassifier = self._unfitted()
        if getattr(data.X, "ndim", 0) == 2:
            model.n_features_in_ = data.X.shape[1]
        model._set_labels(LabelFacts.of(data))
        return model, model._fit_model(data, context)

    def _fit_scorer(self, data: TrainingData, context: FitContext) -> BatchScorer:
        model: BaseClassifier = self._fit_clone(data, context)[0]
        return model._scorer()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._restore("_labels", lambda fields: LabelFacts(**fields))


def fit_untuned(
    template: Any, data: TrainingData, context: FitContext
) -> tuple[Any, Log]:
    """Fit a clone of one of our estimators as part of another, on validated rows."""
    model, log = template._fit_clone(data, context)  # noqa: SLF001 (our own class)
    model._set_validation(Validation())  # noqa: SLF001
    return model, log


def fit_untuned_scorer(
    template: Any, data: TrainingData, context: FitContext
) -> BatchScorer:
    """Fit a clone in the same way, to score other validated rows."""
    return template._fit_scorer(data, context)  # noqa: SLF001 (our own class)
