"""From the parameters `threshold` and `min_labels` to each label's threshold."""

from collections.abc import Iterable
from operator import methodcaller
from typing import Any

import numpy as np

from .._scoring.links import HIGHEST, NEVER
from .._utils.params import CV, NONE, integer, one_of, real, sequence_of
from .._utils.targets import Target
from .._utils.types import Floats
from ..model_selection._histogram import PROBA_FLOOR
from ..model_selection._thresholds import GOALS, ThresholdTuner
from .out_of_fold import Fold
from .prediction import NativeAdapter

DECISION_RULES = {
    "threshold": NONE | one_of(*GOALS) | real(0, 1) | sequence_of(real(0, 1)),
    "cv": CV,
    "min_labels": integer(0),
}


def decision_rule(estimator: Any, target: Target) -> Any:
    """Return None, a goal or thresholds, once they are known to suit the target."""
    rule, n_labels = estimator.threshold, len(target.labels)
    exclusive = target.kind == "classes"
    if estimator.min_labels > (most := 1 if exclusive else n_labels):
        raise ValueError(
            f"min_labels must be at most {most}, the labels that a row of this "
            f"target can have; got {estimator.min_labels}."
        )
    if rule is None or (exclusive and isinstance(rule, str) and rule == "auto"):
        return None if exclusive else estimator._own_threshold
    if exclusive and n_labels > 2:
        raise ValueError(
            f"threshold must be None or 'auto' for a target of {n_labels} classes, "
            f"which is predicted by the arg max; got {rule!r}."
        )
    if np.ndim(rule) and len(rule) != (expected := 1 if exclusive else n_labels):
        raise ValueError(
            f"threshold must hold one value per label, {expected} in all; "
            f"got {len(rule)}."
        )
    return rule


def tune(estimator: Any, rule: Any, folds: Iterable[Fold]) -> float | Floats | None:
    """Turn a goal into thresholds, on the folds' test rows; pass other rules on."""
    if not isinstance(rule, str):
        return rule
    tuner = ThresholdTuner(count_thresholds(estimator), rule)
    above = methodcaller("proba_above", np.full(len(estimator.labels_), PROBA_FLOOR))
    for model, test in folds:
        start, weight = 0, test.weight
        for proba in NativeAdapter(model, test.X).map_scores(above):
            batch = slice(start, start := start + proba.shape[0])
            Y = test.Y[batch]
            if estimator._exclusive:
                Y, proba = Y[:, [1]], proba[:, [1]]
            tuner.add(Y, proba, weight[batch])
    return tuner.thresholds()


def count_thresholds(estimator: Any) -> int:
    """There is one per label; in a binary target, for the second class alone."""
    return 1 if estimator._exclusive else len(estimator.labels_)


def thresholds_for(estimator: Any, cuts: float | Floats | None) -> Floats | None:
    """Return `thresholds_`, given one cut for all labels or one for each."""
    if cuts is None:
        return None
    cut = np.full(count_thresholds(estimator), cuts, dtype=np.float64)
    # Not even a threshold of 0 or 1 overrules a label that never varied.
    absent, always = estimator._absent[-len(cut) :], estimator._always[-len(cut) :]
    cut[absent] = np.maximum(cut[absent], NEVER)
    cut[always] = np.minimum(cut[always], HIGHEST)
    return cut
