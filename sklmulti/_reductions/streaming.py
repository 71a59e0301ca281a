"""The steps of `partial_fit`, whose labels are counted over all calls."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.data import TrainingData
from .._core.decision import label_limits
from .._core.tuning import Validation
from .._utils.label_weights import weight_unit
from .._utils.targets import Target, aligned_target, encode_target


def partial_fit(
    model: Any,
    X: Any,
    y: Any,
    classes: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> None:
    """Update a binary reduction with one batch."""
    first = not hasattr(model, "estimators_")
    with model._fitting() as before:
        X = model._check_X(X, reset=first)
        target = _read_target(model, y, classes, first)
        data = TrainingData.checked(X, target, sample_weight).with_weight()
        model._record_labels(data)
        label_limits(model)
        if model._tunes:
            raise ValueError(
                f"partial_fit has no folds for threshold={model.threshold!r} and "
                f"calibrate={model.calibrate!r}. Set them after the last batch, and "
                "call tune(X, y) on validation rows."
            )
        if not first:
            _add_counts(model, before, weight_unit(data.weight))
        model._fit_more(data)
        model._adopt_validation(Validation(None, None))


def _read_target(model: Any, y: Any, classes: Any, first: bool) -> Target:
    """Encode y in the columns that the first call fixed."""
    given = None if classes is None else _distinct(classes)
    if first:
        target = encode_target(y, model.unknown)
        if target.kind not in ("classes", "tags"):
            if given is not None and len(given) != len(target.labels):
                raise ValueError(
                    f"classes has {len(given)} labels, and y has {len(target.labels)}."
                )
            return target
        if given is None:
            raise ValueError(
                "classes must be passed on the first call to partial_fit, with every "
                "class or tag that any batch will have."
            )
        labels, kind, dtype = given, target.kind, target.dtype
    else:
        labels, kind, dtype = model.labels_, model._target_kind, model._target_dtype
        named = kind in ("classes", "tags")
        if named and given is not None and not np.array_equal(given, labels):
            raise ValueError(
                f"classes must be the same as on the first call, {labels}; got {given}."
            )
    target = aligned_target(y, labels, kind, model.unknown)
    if len(unseen := target.labels[len(labels) :]):
        raise ValueError(
            f"y has {unseen.tolist()[0]!r}, which is not among the classes of the "
            "first call to partial_fit."
        )
    return target._replace(kind=kind, dtype=dtype)


def _distinct(classes: Any) -> NDArray[Any]:
    return np.unique(list(classes) if isinstance(classes, set | frozenset) else classes)


def _add_counts(model: Any, before: dict[str, Any], unit: float) -> None:
    """Add what the earlier batches said of the labels to what this one says."""
    now = vars(model)
    never_negative = [s["_always"] | (s["_known"][:-1] == 0) for s in (before, now)]
    model._absent = model._absent & before["_absent"]
    model._always = never_negative[0] & never_negative[1] & ~model._absent
    model.label_counts_ = model.label_counts_ + before["label_counts_"]
    model._known = model._known + before["_known"]
    model._set_propensities(model._known, unit)
