"""Read the target of a batch, for `partial_fit`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.labels import LabelFacts
from .._utils.targets import Target, aligned_target, encode_target


def read_batch_target(
    y: Any, classes: Any, last: LabelFacts | None, unknown: str
) -> Target:
    """Encode y in the columns that the first call fixed."""
    given = None if classes is None else _distinct(classes)
    if last is None:
        target = encode_target(y, unknown)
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
        labels, kind, dtype = last.names, last.kind, last.dtype
        named = kind in ("classes", "tags")
        if named and given is not None and not np.array_equal(given, labels):
            raise ValueError(
                f"classes must be the same as on the first call, {labels}; got {given}."
            )
    target = aligned_target(y, labels, kind, unknown)
    if len(unseen := target.labels[len(labels) :]):
        raise ValueError(
            f"y has {unseen.tolist()[0]!r}, which is not among the classes of the "
            "first call to partial_fit."
        )
    return target._replace(kind=kind, dtype=dtype)


def _distinct(classes: Any) -> NDArray[Any]:
    return np.unique(list(classes) if isinstance(classes, set | frozenset) else classes)
