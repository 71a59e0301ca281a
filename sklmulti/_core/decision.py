"""From the parameters `threshold`, `min_labels` and `max_labels` to decisions."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from .._scoring.links import ALWAYS, HIGHEST, NEVER, Calibration, calibrated
from .._utils.params import (
    AUTO,
    BOOLEAN,
    CV,
    NONE,
    Rule,
    for_labels,
    integer,
    is_auto,
    real,
)
from .._utils.types import Floats
from ..metrics._counts import Counts
from ..model_selection._counts import CUTS, LOWEST_CUT, BinnedCounts
from ..model_selection._goals import BOTH_F1, GOAL, Goal, as_goal, meet_goal
from .labels import LabelFacts


def _is_class_name(value: Any) -> bool:
    return isinstance(value, str | np.bool_) or (
        isinstance(value, Real) and math.isfinite(value)
    )


DECISION_RULES = {
    "threshold": NONE | GOAL | for_labels(real(0, 1)),
    "outlier_label": NONE | Rule(_is_class_name, "a string or a finite number"),
    "calibrate": AUTO | BOOLEAN,
    "cv": CV,
    "min_labels": integer(0),
    "max_labels": NONE | integer(1),
}
# With fewer validation rows, "auto" keeps the cut of the model's own link.
MIN_ROWS_TO_TUNE = 10


def label_limits(estimator: Any, labels: LabelFacts) -> tuple[int, int | None]:
    """Return the least and the most labels that a row can get, if they are valid."""
    least, most = estimator.min_labels, estimator.max_labels
    for name, value in ("min_labels", least), ("max_labels", most):
        DECISION_RULES[name].check(name, value)
    if least > (possible := 1 if labels.exclusive else len(labels.names)):
        raise ValueError(
            f"min_labels must be at most {possible}, the labels that a row of this "
            f"target can have; got {least}."
        )
    if most is not None and most < least:
        raise ValueError(
            f"max_labels must be at least min_labels, {least}; got {most}."
        )
    return int(least), most and int(most)


def thresholded_labels(estimator: Any, labels: LabelFacts) -> LabelFacts:
    """Return the labels as the thresholds see them: with an outlier label, as tags."""
    if (outlier_label := estimator.outlier_label) is None:
        return labels
    DECISION_RULES["outlier_label"].check("outlier_label", outlier_label)
    if not labels.exclusive or estimator.min_labels:
        raise ValueError(
            f"outlier_label={outlier_label!r} needs one class per row, and "
            "min_labels=0. A multilabel model declines a row by giving it no label."
        )
    return replace(labels, kind="tags")


def goal_of(rule: Any, labels: LabelFacts) -> Goal | None:
    """Check `threshold` against the target, and return the goal that it needs met.

    The labels that a dict leaves out get those of "auto".
    """
    DECISION_RULES["threshold"].check("threshold", rule)
    if rule is None or (labels.exclusive and is_auto(rule)):
        return None
    if labels.exclusive and not labels.binary:
        raise ValueError(
            f"threshold must be None or 'auto' for a target of {len(labels.names)} "
            f"classes, which is predicted by the arg max; got {rule!r}. To decline the "
            "rows below a threshold, set outlier_label."
        )
    if goal := as_goal(rule):
        return goal
    left_out = np.isnan(labels.per_model("threshold", rule, default=np.nan)).any()
    return BOTH_F1 if left_out and not labels.binary else None


def same_rule(first: Any, second: Any) -> bool:
    """Return whether two values of `threshold` are equal."""
    if type(first) is not type(second):
        return False
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second)
    return bool(first.equals(second) if hasattr(first, "equals") else first == second)


def choose_thresholds(
    rule: Any, labels: LabelFacts, counts: BinnedCounts | None, calibration: Calibration
) -> Floats | None:
    """Return `thresholds_`, with one entry for two classes: that of the second."""
    goal, cuts = goal_of(rule, labels), np.array(0.5)
    if rule is None or (labels.exclusive and is_auto(rule)):
        return None
    if goal and counts:
        cuts = _meet(goal, counts, labels, calibration)
    elif as_goal(rule):
        raise ValueError(
            f"threshold={rule!r} needs validation scores, and this model was fitted "
            "without. Call its tune(X, y) on rows that it has not seen, or fit it "
            "again."
        )
    if not as_goal(rule):
        cuts = labels.per_model("threshold", rule, default=cuts)
    # Only a threshold of 1, which turns a label off, overrules one that never varied.
    absent, always = labels.absent[-len(cuts) :], labels.always[-len(cuts) :]
    cuts[absent] = np.maximum(cuts[absent], NEVER)
    cuts[always & (cuts > HIGHEST) & (cuts < 1)] = HIGHEST
    return cuts


def expected_counts(
    cuts: Floats, labels: LabelFacts, counts: BinnedCounts, calibration: Calibration
) -> Counts:
    """Return what some `thresholds_` would have given on the validation rows."""
    edges = _calibrated_cuts(CUTS[:-1], labels, calibration)
    return counts.totals_from(np.maximum(np.searchsorted(edges, cuts), LOWEST_CUT))


def _meet(
    goal: Goal, counts: BinnedCounts, labels: LabelFacts, calibration: Calibration
) -> Floats:
    """Return the cuts of calibrated probabilities, from counts of uncalibrated ones."""
    if goal is BOTH_F1 and counts.n_rows < MIN_ROWS_TO_TUNE:
        own = np.full(len(counts.true), 0.5)
    else:
        own = meet_goal(goal, counts)
    return _calibrated_cuts(own, labels, calibration)


def _calibrated_cuts(
    own: Floats, labels: LabelFacts, calibration: Calibration
) -> Floats:
    if labels.exclusive:
        both = calibrated(np.array([1 - own, own]), calibration)
        return both[1] / both.sum(axis=0)
    # Nothing exceeds `ALWAYS`, but unlike 1 it lets `min_labels` add the label.
    return np.where(own < 1, calibrated(own.copy(), calibration), ALWAYS)
