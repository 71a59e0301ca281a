"""Read X through the transformer, and the descriptions of the labels like X."""

from collections.abc import Iterable, Mapping
from copy import copy
from itertools import pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion

from .._utils.frames import as_frame, is_missing
from .._utils.indicators import Target, indicator
from .._utils.names import by_name, columns_of
from .._utils.rows import count_rows, take_rows
from .._utils.types import Mask
from .._utils.validation import check_features
from ..feature_extraction import TextVectorizer
from .vectors import lengths


def as_numbers(model: Any, X: Any) -> Any:
    """Validate rows, and leave no record of their features in the model."""
    return check_features(copy(model), X, reset=True)


def view_spans(transformer: Any, X: Any, n_columns: int) -> list[tuple[int, int]]:
    """Return the columns that each part of a fitted transformer makes of X."""
    edges = [0, n_columns]
    if isinstance(transformer, ColumnTransformer | TextVectorizer):
        edges += [part.stop for part in transformer.output_indices_.values()]
    elif isinstance(transformer, FeatureUnion):
        row = take_rows(X, slice(1))
        parts = [part for _, part in transformer.transformer_list if part != "drop"]
        outputs = [row if p == "passthrough" else p.transform(row) for p in parts]
        start = 0
        for part, output in zip(parts, outputs, strict=True):
            spans = view_spans(part, row, np.shape(output)[1])
            edges += [start + stop for _, stop in spans]
            start += np.shape(output)[1]
    return list(pairwise(sorted(set(edges))))


def description_rows(model: Any, rows: Any, raw_X: Any, X: Any) -> Any:
    """Return the descriptions, in their order, as rows like those of the checked X."""
    transformer = model.transformer_
    if isinstance(rows, Mapping):
        rows = list(rows.values())
    is_flat = not sparse.issparse(rows) and getattr(rows, "ndim", 1) == 1
    first = next(iter(rows), None) if is_flat else None
    if transformer is None and isinstance(first, str):
        raise ValueError(
            f"label_descriptions holds texts, such as {str(first)!r}, and X holds "
            "numbers. Pass the raw texts as X, with transformer=TfidfVectorizer()."
        )
    try:
        if isinstance(rows, list | tuple):
            rows = _stack(rows, raw_X)
        rows = rows if transformer is None else transformer.transform(rows)
        rows = as_numbers(model, rows)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"Each of label_descriptions must be like a row of X: {error}"
        ) from error
    if rows.shape[1] != X.shape[1]:
        raise ValueError(
            f"label_descriptions has {rows.shape[1]} features, and X has {X.shape[1]}. "
            "Each description must be like a row of X."
        )
    if sparse.issparse(X):
        return as_numbers(model, sparse.csr_array(rows))
    return (rows.toarray() if sparse.issparse(rows) else rows).astype(X.dtype)


def _stack(rows: Any, raw_X: Any) -> Any:
    """Put single rows together, in the kind of container that X came in."""
    if sparse.issparse(rows[0]):
        return sparse.vstack([row.reshape(1, -1) for row in rows], format="csr")
    frame = as_frame(raw_X)
    if frame is not None and hasattr(rows[0], "keys"):
        columns = {name: [row[name] for row in rows] for name in rows[0].keys()}  # noqa: SIM118
        return nw.from_dict(columns, backend=frame.implementation).to_native()
    return list(rows)


def given_descriptions(descriptions: Any, target: Target) -> Any:
    """Return the descriptions; by name if they have names, or if some are missing."""
    descriptions = by_name(descriptions, target.labels, "label_descriptions")
    is_flat = (
        isinstance(descriptions, list | tuple) or getattr(descriptions, "ndim", 0) == 1
    )
    if is_flat and any(map(is_missing, descriptions)):
        _check_one_per_label(descriptions, len(descriptions), target)
        descriptions = dict(zip(target.labels.tolist(), descriptions, strict=True))
    if not isinstance(descriptions, Mapping):
        return descriptions
    given = {name: row for name, row in descriptions.items() if not is_missing(row)}
    return given or None


def with_labels(target: Target, names: Iterable[Any], argument: str) -> Target:
    """Give a column to each of these tags or classes that is on no row."""
    known, labels = target.labels.tolist(), target.labels
    new = set(names).difference(known)
    if not (new and known and target.kind in ("tags", "classes")):
        return target
    for name in new:
        if isinstance(name, str) != isinstance(known[0], str) or not np.isscalar(name):
            raise ValueError(
                f"{argument} names the label {name!r}, and y has labels like "
                f"{known[0]!r}. It must name labels of the same kind."
            )
    labels = np.array(
        sorted([*known, *new]), object if labels.dtype == object else None
    )
    Y, columns = target.indicator, columns_of(known, labels, "y")
    Y = indicator(columns[Y.indices], Y.indptr, len(labels))
    return target._replace(indicator=Y, labels=labels)


def by_label(descriptions: Any, rows: Any, target: Target) -> tuple[Any, Mask]:
    """Return a row for each label, and which labels have a description."""
    n_labels, n_rows = len(target.labels), count_rows(rows)
    if isinstance(descriptions, Mapping):
        columns = columns_of(descriptions, target.labels, "label_descriptions")
        arrays = np.ones(n_rows, rows.dtype), (columns, np.arange(n_rows))
        rows = sparse.csr_array(arrays, shape=(n_labels, n_rows)) @ rows
        rows = rows.sorted_indices() if sparse.issparse(rows) else rows
    else:
        _check_one_per_label(descriptions, n_rows, target)
    return rows, lengths(rows) > 0


def _check_one_per_label(descriptions: Any, n_rows: int, target: Target) -> None:
    if target.kind in ("tags", "classes"):
        raise ValueError(
            f"label_descriptions must be a dict for a target of {target.kind}, which "
            f"have no order; got {type(descriptions).__name__}."
        )
    if n_rows != len(target.labels):
        raise ValueError(
            f"label_descriptions must have one row per label, {len(target.labels)} in "
            f"all; got {n_rows}. To describe only some labels, pass a dict."
        )
