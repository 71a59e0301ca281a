"""From the parameters `threshold`, `min_labels` and `max_labels` to decisions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._scoring.links import HIGHEST, NEVER, Calibration, calibrated
from .._utils.params import (
    AUTO,
    BOOLEAN,
    CV,
    NONE,
    integer,
    is_auto,
    mapping_to,
    per_label,
    real,
    sequence_of,
)
from .._utils.targets import columns_of
from .._utils.types import Floats
from ..model_selection._counts import BinnedCounts, PackedCounts
from ..model_selection._goals import GOAL, Goal, as_goal, meet_goal
from .labels import LabelFacts

PROBABILITY = real(0, 1)
DECISION_RULES = {
    "threshold": NONE
    | GOAL
    | PROBABILITY
    | sequence_of(PROBABILITY)
    | mapping_to(PROBABILITY),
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
    if least:
        least = min(least, np.count_nonzero(~labels.absent))
    return int(least), most and int(most)


def decision_rule(rule: Any, labels: LabelFacts) -> Goal | Floats | None:
    """Return what `threshold` means for the target: a goal, the cuts, or no cuts."""
    DECISION_RULES["threshold"].check("threshold", rule)
    names, exclusive = labels.names, labels.exclusive
    if _is_named_series(rule, names):
        rule = rule.to_dict()
    if rule is None or (exclusive and is_auto(rule)):
        return None
    if exclusive and len(names) > 2:
        raise ValueError(
            f"threshold must be None or 'auto' for a target of {len(names)} classes, "
            f"which is predicted by the arg max; got {rule!r}."
        )
    if isinstance(rule, Mapping):
        cuts = np.full(len(names), 0.5)
        cuts[columns := columns_of(rule, names, "threshold")] = list(rule.values())
        if exclusive and 0 in columns:
            raise ValueError(
                "threshold must name the second of two classes, "
                f"{names.tolist()[1]!r}; got {rule!r}."
            )
        return cuts[1:] if exclusive else cuts
    return as_goal(rule) or per_label("threshold", rule, 1 if exclusive else len(names))


def same_rule(first: Any, second: Any) -> bool:
    """Return whether two values of `threshold` are equal."""
    if type(first) is not type(second):
        return False
    if isinstance(first, np.ndarray):
        return np.array_equal(first, second)
    return bool(first.equals(second) if hasattr(first, "equals") else first == second)


def _is_named_series(rule: Any, labels: NDArray[Any]) -> bool:
    is_series = getattr(rule, "ndim", 0) == 1 and hasattr(rule, "index")
    return is_series and isinstance(rule.index[0], str) and isinstance(labels[0], str)


def choose_thresholds(
    rule: Any, labels: LabelFacts, counts: PackedCounts | None, calibration: Calibration
) -> Floats | None:
    """Return `thresholds_`, with one entry for two classes: that of the second."""
    cuts = decision_rule(rule, labels)
    if cuts is None:
        return None
    if isinstance(cuts, Goal):
        if counts is None:
            raise ValueError(
                f"threshold={rule!r} needs validation scores, and this model was "
                "fitted without. Call its tune(X, y) on rows that it has not seen, or "
                "fit it again."
            )
        cuts = _meet(cuts, BinnedCounts.unpack(counts), labels, calibration)
    # Not even a threshold of 0 or 1 overrules a label that never varied.
    absent, always = labels.absent[-len(cuts) :], labels.always[-len(cuts) :]
    cuts[absent] = np.maximum(cuts[absent], NEVER)
    cuts[always] = np.minimum(cuts[always], HIGHEST)
    return cuts


def _meet(
    goal: Goal, counts: BinnedCounts, labels: LabelFacts, calibration: Calibration
) -> Floats:
    """Return the cuts of calibrated probabilities, from counts of uncalibrated ones."""
    if goal is as_goal("auto") and counts.n_rows < MIN_ROWS_TO_TUNE:
        own = np.full(len(counts.true), 0.5)
    else:
        own = meet_goal(goal, counts)
    if labels.exclusive:
        both = calibrated(np.append(1 - own, own), calibration)
        return both[1:] / both.sum()
    return np.where(own < 1, calibrated(own.copy(), calibration), 1.0)
