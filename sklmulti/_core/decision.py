"""From the parameters `threshold`, `min_labels` and `max_labels` to decisions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._parallel.threads import single_threaded_blas
from .._scoring.links import HIGHEST, NEVER, calibrated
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
from ..model_selection._counts import BinnedCounts
from ..model_selection._goals import GOAL, Goal, as_goal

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


def label_limits(estimator: Any) -> tuple[int, int | None]:
    """Return the least and the most labels of a row, if they are valid."""
    least, most = estimator.min_labels, estimator.max_labels
    for name, value in ("min_labels", least), ("max_labels", most):
        DECISION_RULES[name].check(name, value)
    if least > (possible := 1 if estimator._exclusive else len(estimator.labels_)):
        raise ValueError(
            f"min_labels must be at most {possible}, the labels that a row of this "
            f"target can have; got {least}."
        )
    if most is not None and most < least:
        raise ValueError(
            f"max_labels must be at least min_labels, {least}; got {most}."
        )
    return int(least), most and int(most)


def decision_rule(estimator: Any) -> Goal | Floats | None:
    """Return what `threshold` means for the target: a goal, the cuts, or no cuts."""
    DECISION_RULES["threshold"].check("threshold", estimator.threshold)
    labels, exclusive = estimator.labels_, estimator._exclusive
    if _is_named_series(rule := estimator.threshold, labels):
        rule = rule.to_dict()
    if exclusive and (rule is None or is_auto(rule)):
        return None
    if exclusive and len(labels) > 2:
        raise ValueError(
            f"threshold must be None or 'auto' for a target of {len(labels)} classes, "
            f"which is predicted by the arg max; got {rule!r}."
        )
    if isinstance(rule, Mapping):
        cuts = np.full(len(labels), 0.5)
        cuts[columns := columns_of(rule, labels, "threshold")] = list(rule.values())
        if exclusive and 0 in columns:
            raise ValueError(
                "threshold must name the second of two classes, "
                f"{labels.tolist()[1]!r}; got {rule!r}."
            )
        return cuts[1:] if exclusive else cuts
    if (rule := estimator._own_threshold if rule is None else rule) is None:
        return None
    return as_goal(rule) or per_label(
        "threshold", rule, 1 if exclusive else len(labels)
    )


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


def choose_thresholds(estimator: Any) -> Floats | None:
    """Return `thresholds_`, with one entry for two classes: that of the second."""
    cuts = decision_rule(estimator)
    if cuts is None:
        return None
    if isinstance(cuts, Goal):
        cuts = _meet(cuts, estimator)
    # Not even a threshold of 0 or 1 overrules a label that never varied.
    absent, always = estimator._absent[-len(cuts) :], estimator._always[-len(cuts) :]
    cuts[absent] = np.maximum(cuts[absent], NEVER)
    cuts[always] = np.minimum(cuts[always], HIGHEST)
    return cuts


def _meet(goal: Goal, estimator: Any) -> Floats:
    if estimator._counts is None:
        raise ValueError(
            f"threshold={estimator.threshold!r} needs validation scores, and this "
            "model was fitted without. Call its tune(X, y) on rows that it has not "
            "seen, or fit it again."
        )
    counts = BinnedCounts.unpack(estimator._counts)
    if is_auto(estimator.threshold) and counts.n_rows < MIN_ROWS_TO_TUNE:
        own = np.full(len(counts.true), 0.5)
    else:
        with single_threaded_blas():
            own = goal._thresholds(counts)
    if estimator._exclusive:
        both = calibrated(np.append(1 - own, own), estimator._calibration)
        return both[1:] / both.sum()
    return np.where(own < 1, calibrated(own.copy(), estimator._calibration), 1.0)
