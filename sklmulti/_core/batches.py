"""Read the target of a batch, for `partial_fit`."""

from typing import Any

import numpy as np

from .._utils.frames import as_frame
from .._utils.names import columns_of
from .._utils.targets import Target, aligned_target, encode_target
from .labels import LabelFacts


def read_batch_target(
    y: Any, classes: Any, last: LabelFacts | None, unknown: str, may_grow: bool = False
) -> Target:
    """Encode y in the columns that the first call fixed.

    If the labels `may_grow`, new classes and tags get columns, in sorted order.
    """
    if last is None:
        target = encode_target(y, unknown)
        labels, kind, dtype = target.labels, target.kind, target.dtype
    else:
        labels, kind, dtype = last.names, last.kind, last.dtype
    given = _names_in(classes, is_matrix := kind not in ("classes", "tags"))
    names_columns = is_matrix and given is not None and as_frame(y) is None
    if may_grow and not is_matrix:
        return _with_new_labels(y, given, labels, kind)._replace(dtype=dtype)
    if given is None and last is None and not is_matrix:
        raise ValueError(
            "classes must be passed on the first call to partial_fit, with every class "
            "or tag that any batch will have."
        )
    if given is not None and last is None and (names_columns or not is_matrix):
        labels = given
    if given is not None and (odd := set(given.tolist()) ^ set(labels.tolist())):
        raise ValueError(
            "classes must be the same as on the first call or as the columns of y, "
            f"but only one of them has {min(odd, key=str)!r}."
        )
    target = aligned_target(y, labels, kind, unknown)
    if len(unseen := target.labels[len(labels) :]):
        raise ValueError(
            f"y has {unseen.tolist()[0]!r}, which is not among the classes of the "
            "first call to partial_fit."
        )
    if names_columns:
        target = target.take(columns_of(labels.tolist(), given, "classes"))
    return target._replace(labels=labels, kind=kind, dtype=dtype)


def _with_new_labels(y: Any, given: Any, labels: Any, kind: str) -> Target:
    declared = labels
    if given is not None and len(given):
        as_y = [set(given.tolist())] if kind == "tags" else given
        read = (
            aligned_target(as_y, labels, kind) if len(labels) else encode_target(as_y)
        )
        declared = read.labels
    if len((target := aligned_target(y, declared, kind)).labels) == len(labels):
        return target._replace(kind=kind)
    return target.take(np.argsort(target.labels, kind="stable"))._replace(kind=kind)


def _names_in(classes: Any, is_matrix: bool) -> Any:
    """Return the labels that `classes` names: of a matrix, in the order of its columns.

    Beside a matrix it may instead list the values 0 and 1, once or for each label.
    """
    if classes is None:
        return None
    values = np.asarray(
        sorted(classes) if isinstance(classes, set | frozenset) else classes
    )
    if not is_matrix:
        return np.unique(values[values != ""] if values.dtype.kind in "UO" else values)
    if set(values.ravel().tolist()) <= {0, 1}:
        return None
    if values.ndim != 1 or len(set(values.tolist())) < len(values):
        raise ValueError(f"classes must name each column of y once; got {classes!r}.")
    return values
