"""The graph from margins to probabilities and labels.

It follows `_scoring.links` and `_scoring.scores` step by step, in float64.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.answers import possible_answers
from .._core.decision import label_limits
from .._linear.view import LinearView
from .._scoring.links import (
    ALWAYS,
    HIGHEST,
    LOWEST,
    NEVER,
    SIGMOID,
    SOFTMAX,
    Calibration,
)
from .._scoring.scores import turned_off
from .._utils.types import Floats
from ._graph import Graph, Value


def add_probabilities(g: Graph, view: LinearView, margins: Value) -> Value:
    """Return what `predict_proba` does."""
    labels, proba = view.labels, _uncalibrated(g, view, margins)
    if labels.exclusive:
        proba = _normalised(g, proba, labels.absent)
        if view.calibration is not None:
            proba = _calibrated(g, proba, view.calibration)
            proba = _normalised(g, proba, labels.absent)
        proba = g.Clip(proba, LOWEST, HIGHEST)
    else:
        proba = _calibrated(g, proba, view.calibration)
    if (fixed := labels.absent | labels.always).any():
        proba = g.Where(fixed, np.where(labels.always, ALWAYS, NEVER), proba)
    return proba


def _uncalibrated(g: Graph, view: LinearView, margins: Value) -> Value:
    assert view.link is not None
    if view.link == SOFTMAX:
        return g.Softmax(margins, axis=1)
    if view.link != SIGMOID:
        return _hinge_link(g, margins, *view.link[1:])
    if not view.labels.exclusive or view.labels.binary:
        return _expit(g, margins)
    # log expit(m) = min(m, 0) - log(1 + exp(-|m|))
    excess = g.Log(g.Add(g.Exp(g.Neg(g.Abs(margins))), 1.0))
    return g.Softmax(g.Sub(g.Min(margins, 0.0), excess), axis=1)


def _expit(g: Graph, x: Value) -> Value:
    # The operator Sigmoid need not keep the digits of a small probability.
    return g.Div(1.0, g.Add(g.Exp(g.Neg(x)), 1.0))


def _hinge_link(g: Graph, margins: Value, floor: float, knee: float) -> Value:
    inside = g.Clip(margins, -1.0, float(knee))
    distance = g.Add(g.Abs(g.Sub(margins, inside)), 1.0)
    proba = g.Sub(g.Mul(g.Add(inside, 1.0), 0.5), g.Mul(inside, float(floor)))
    limit = g.cast(g.Greater(margins, float(knee)), np.float64)
    return g.Add(limit, g.Div(g.Sub(proba, limit), g.Mul(distance, distance)))


def _normalised(g: Graph, proba: Value, absent: NDArray[Any]) -> Value:
    proba = g.Max(g.Where(absent, 0.0, proba) if absent.any() else proba, LOWEST)
    return g.Div(proba, g.ReduceSum(proba, [1]))


def _calibrated(g: Graph, proba: Value, calibration: Calibration) -> Value:
    proba = g.Clip(proba, LOWEST, HIGHEST)
    if calibration is None:
        return proba
    if isinstance(calibration, float):
        proba = g.Pow(proba, 1 / calibration)
    else:
        log_odds = g.Log(g.Div(proba, g.Sub(1.0, proba)))
        proba = _expit(g, _interpolated(g, log_odds, *calibration))
    return g.Clip(proba, LOWEST, HIGHEST)


def _interpolated(g: Graph, x: Value, knots: Floats, values: Floats) -> Value:
    """Be linear between and beyond the knots; bisection finds each entry's piece."""
    slopes, flat = np.diff(values) / np.diff(knots), g.Reshape(x, [-1])
    piece, size = g.Expand(0, g.Shape(flat)), len(slopes)
    while half := size // 2:
        passed = g.LessOrEqual(g.GatherElements(knots[half:], piece), flat)
        piece = g.Add(piece, g.Mul(g.cast(passed, np.int64), half))
        size -= half
    offsets = g.GatherElements(values[:-1] - slopes * knots[:-1], piece)
    result = g.Add(offsets, g.Mul(g.GatherElements(slopes, piece), flat))
    return g.Reshape(result, g.Shape(x))


def class_names(model: Any) -> NDArray[Any]:
    """Return what `predict` may give, as strings, int64, float64 or booleans."""
    names = model.labels_
    if (outlier_label := model.outlier_label) is not None:
        if isinstance(outlier_label, str) != isinstance(names[0], str):
            raise ValueError(
                f"An ONNX output has one type, but outlier_label is {outlier_label!r} "
                f"and the classes are like {names.tolist()[0]!r}."
            )
        names, _ = possible_answers(names, outlier_label)
    names = np.array(names.tolist())
    return names.astype(object) if names.dtype.kind == "U" else names


def add_class(g: Graph, view: LinearView, margins: Value, proba: Value) -> Value:
    """Return what `Scores.choose_class` does, by name."""
    model = view.classifier
    label_limits(model, view.labels)  # which refuses what `predict` does
    if (cuts := model.thresholds_) is not None and model.outlier_label is None:
        chosen = g.cast(g.Greater(g.Gather(proba, 1, axis=1), cuts), np.int64)
        return g.Gather(class_names(model), chosen)
    chosen = g.ArgMax(margins, axis=1, keepdims=0)
    if cuts is not None and model.outlier_label is not None:
        _, outlier = possible_answers(model.labels_, model.outlier_label)
        declined = g.Less(g.ReduceMax(proba, [1], keepdims=0), g.Gather(cuts, chosen))
        chosen = g.Where(declined, outlier, chosen)
    return g.Gather(class_names(model), chosen)


def add_labels(g: Graph, view: LinearView, margins: Value, proba: Value) -> Value:
    """Return the labels that pass; a row with too few or too many gets its best."""
    model = view.classifier
    least, most = label_limits(model, view.labels)
    if (cuts := model.thresholds_) is None:
        chosen = g.Greater(margins, 0.0)
    else:
        chosen = g.Greater(proba, np.asarray(cuts, np.float64))
    if most is not None and most < len(model.labels_):
        chosen = g.And(chosen, _best(g, g.Where(chosen, margins, -np.inf), most))
    barred = turned_off(cuts) | view.labels.absent
    if least := min(least, int(np.count_nonzero(~barred))):
        margins = g.Where(barred, -np.inf, margins) if barred.any() else margins
        chosen = g.Or(chosen, _best(g, g.Where(chosen, np.inf, margins), least))
    return g.cast(chosen, np.int64)


def _best(g: Graph, scores: Value, k: int) -> Value:
    """Mark each row's best `k`. Ties go to the lower index, in ONNX too."""
    _, top = g.TopK(scores, [k], axis=1, n_outputs=2)
    nothing, marks = g.Expand(False, g.Shape(scores)), g.Expand(True, g.Shape(top))
    return g.ScatterElements(nothing, top, marks, axis=1)
