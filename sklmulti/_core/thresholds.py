"""A fitted estimator's thresholds, which follow its parameters without a new fit."""

from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._scoring.links import Calibration
from .._utils.types import Floats, Self
from ..metrics._counts import Counts
from ..model_selection._counts import BinnedCounts
from ..model_selection._goals import as_goal
from .answers import possible_answers
from .decision import (
    choose_thresholds,
    expected_counts,
    goal_of,
    same_rule,
    thresholded_labels,
)
from .labels import LabelFacts
from .storage import Stored
from .tuning import Validation

# Thresholds that are to be chosen when they are needed; no valid rule is empty.
NOT_CHOSEN = (), None, None
# The names under which a pickle has the fields of `Validation`.
_STORED = "_counts", "_calibration", "_answers"


class NoThresholdsError(ValueError, AttributeError):
    """`threshold` cannot be met. As an AttributeError, it does not break `dir`."""


class Defaults(NamedTuple):
    """What two parameters mean, where estimators differ."""

    # Of `threshold=None`, for a multilabel target. None is `Scores.own_rule`.
    threshold: float | None = 0.5
    calibrate: bool = False  # of "auto", if no threshold is tuned


class Thresholded(Stored):
    """An estimator that keeps validation counts, to meet any goal from."""

    outlier_label: Any = None

    threshold: Any
    labels_: NDArray[Any]
    _labels: LabelFacts
    _validation: Validation
    # The `threshold` and `outlier_label` that were last met, and the cuts that do so.
    _thresholds: tuple[Any, Any, Floats | None]

    @property
    def _defaults(self) -> Defaults:
        return Defaults()

    @property
    def thresholds_(self) -> Floats | None:
        """The probabilities that `predict` cuts at, for the present `threshold`."""
        try:
            return self._present_thresholds()
        except ValueError as error:
            raise NoThresholdsError(*error.args) from None

    @thresholds_.setter
    def thresholds_(self, cuts: Any) -> None:
        if cuts is not None:
            present = getattr(self, "thresholds_", None)
            default = 0.5 if present is None else present
            labels = thresholded_labels(self, self._labels)
            cuts = labels.per_model("thresholds_", cuts, default)
        # A copy of the rule shows when a dict or an array is changed in place.
        self._thresholds = copy(self.threshold), self.outlier_label, cuts

    @property
    def expected_precision_(self) -> float:
        """The precision of the present thresholds on the validation rows."""
        return float(self._expected_counts().precision())

    @property
    def expected_recall_(self) -> float:
        """The recall of the present thresholds on the validation rows."""
        return float(self._expected_counts().recall())

    def _expected_counts(self) -> Counts:
        cuts, labels = self.thresholds_, thresholded_labels(self, self._labels)
        if cuts is None and labels.exclusive:  # the best class is predicted
            cuts = np.array([0.5])
            if not labels.binary:  # every row is answered
                cuts, labels = np.zeros(len(labels.names)), replace(labels, kind="tags")
        counts, calibration = self._validation_for(labels)
        if cuts is None or counts is None:
            raise NoThresholdsError(
                "The expected precision and recall need thresholds and validation "
                "scores. Fit with threshold='auto', or call tune(X, y)."
            )
        return expected_counts(cuts, labels, counts, calibration)

    def _validation_for(self, labels: LabelFacts) -> tuple[Any, Calibration]:
        """Return the counts of what the thresholds act on, and their calibration."""
        own, calibration, answers = self._validation
        if labels.exclusive == self._labels.exclusive:
            return own and BinnedCounts.unpack(own), calibration
        counts = answers and BinnedCounts.unpack(answers)
        if counts and self.outlier_label is not None:  # as a class, it is no answer
            _, column = possible_answers(self.labels_, self.outlier_label)
            counts = counts.without(column)
        return counts, None

    def _present_thresholds(self) -> Floats | None:
        rule, outlier_label, _ = self._thresholds
        if not same_rule(rule, self.threshold) or outlier_label != self.outlier_label:
            self._choose_thresholds()
        return self._thresholds[2]

    def _choose_thresholds(self) -> None:
        rule, labels = self.threshold, thresholded_labels(self, self._labels)
        if rule is None and not labels.exclusive:
            rule = 0.5 if self._labels.exclusive else self._defaults.threshold
        tuned = goal_of(rule, labels) is not None
        found = self._validation_for(labels) if tuned else (None, None)
        cuts = choose_thresholds(rule, labels, *found)
        self._thresholds = copy(self.threshold), self.outlier_label, cuts

    def set_params(self, **params: Any) -> Self:
        """Set parameters.

        On a fitted model, `threshold`, `outlier_label`, `min_labels` and `max_labels`
        act at once. The others need a new fit.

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
        if "threshold" in params and hasattr(self, "_thresholds"):
            counts, _, answers = self._validation
            if counts or answers or not as_goal(self.threshold):
                self._thresholds = NOT_CHOSEN
        return self

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.update(zip(_STORED, state.pop("_validation", ()), strict=False))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if hasattr(self, "_labels"):
            fields = (self.__dict__.pop(name, None) for name in _STORED)
            self.__dict__["_validation"] = Validation._make(fields)
