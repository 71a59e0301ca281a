"""The names of the features that reach a classifier."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from .._linear.view import LinearView
from .._utils.types import Indices

# None stands for no names at all, and in the array for a feature without one.
Names = NDArray[Any] | None


def feature_names(view: LinearView, features: Indices) -> list[str]:
    """Name some of the classifier's features; "x7" is column 7, if it has no name."""
    names = getattr(view.classifier, "feature_names_in_", None)
    if names is None:
        names = _after_all(view.steps, None)
    # Each name is made once, however many labels share it.
    distinct, places = np.unique(features, return_inverse=True)
    known = [None] * len(distinct) if names is None else names[distinct]
    texts = [
        f"x{j}" if name is None else str(name)
        for j, name in zip(distinct.tolist(), known, strict=True)
    ]
    return np.array(texts, dtype=object)[places].tolist()


def _after_all(steps: list[Any], names: Names) -> Names:
    for step in steps:
        names = _after(step, names)
    return names


def _after(step: Any, names: Names) -> Names:
    """Return the names of a step's output, given those of its input."""
    if isinstance(step, Pipeline):
        return _after_all([s for _, s in step.steps if hasattr(s, "transform")], names)
    if hasattr(step, "feature_names_in_"):
        names = None  # it knows them
    elif _keeps_columns(step):
        return names  # and a million hashed columns need no made-up names
    elif names is not None and any(name is None for name in names):
        names = np.array([n or f"x{j}" for j, n in enumerate(names)], dtype=object)
    try:
        return np.asarray(step.get_feature_names_out(names), dtype=object)
    except AttributeError:  # it has no such method, or one of its parts has none
        return _of_parts(step) if isinstance(step, ColumnTransformer) else None


def _keeps_columns(step: Any) -> bool:
    method = getattr(type(step), "get_feature_names_out", None)
    return method is OneToOneFeatureMixin.get_feature_names_out


def _of_parts(step: ColumnTransformer) -> Names:
    """Keep the names of the parts that have some, such as those beside hashed text."""
    places = step.output_indices_
    names = np.full(max(place.stop for place in places.values()), None, dtype=object)
    for part, transformer, _ in step.transformers_:
        if places[part].stop == places[part].start:
            continue
        if (own := _after(transformer, None)) is not None:
            prefix = f"{part}__" if step.verbose_feature_names_out else ""
            names[places[part]] = [name and prefix + name for name in own]
    return names
