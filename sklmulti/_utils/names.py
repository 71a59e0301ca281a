"""Match what a container names with a model's labels.

Wherever a container has names, they are matched by name, and a name that is no label is
an error. Only an index that counts from 0, as pandas gives by default, is no name.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series
from numpy.typing import NDArray

from .types import Floats, Indices


def columns_of(names: Iterable[Any], labels: NDArray[Any], argument: str) -> Indices:
    """Return the columns of the labels that an argument names."""
    column_of = {label: j for j, label in enumerate(labels.tolist())}
    try:
        return np.array([column_of[name] for name in names], dtype=np.intp)
    except KeyError as error:
        raise ValueError(
            f"{argument} names the unknown label {error}. There are {len(labels)} "
            f"labels, such as {labels.tolist()[0]!r}."
        ) from None


def are_positions(names: list[Any], labels: NDArray[Any]) -> bool:
    """Whether names only count from 0, and so say nothing of these labels."""
    return names == list(range(len(names))) and not set(names) <= set(labels.tolist())


def by_name(value: Any, labels: NDArray[Any], argument: str) -> Any:
    """Return a pandas Series as a dict if it has names, and anything else as it is."""
    if not is_pandas_series(value) or are_positions(value.index.tolist(), labels):
        return value
    if (repeated := value.index[value.index.duplicated()]).size:
        raise ValueError(f"{argument} names the label {repeated.tolist()[0]!r} twice.")
    return value.to_dict()


def per_label(
    argument: str,
    value: Any,
    labels: NDArray[Any],
    default: Any = None,
    binary: bool = False,
) -> Floats:
    """Return a new array of a number per label; of `binary` classes, for the second.

    `value` is one number, a number for each label, or numbers by name. The labels that
    it does not name get `default`, unless that is None.
    """
    value, size = by_name(value, labels, argument), len(labels) - binary
    if not isinstance(value, Mapping):
        values = np.asarray(value, dtype=np.float64)
        if values.shape not in ((), (size,)):
            raise ValueError(
                f"{argument} must hold one value per label, {size} in all; got "
                f"{len(values) if values.ndim == 1 else values.shape}."
            )
        return np.full(size, values)
    columns = columns_of(value, labels, argument) - binary
    if -1 in columns:
        raise ValueError(
            f"{argument} must name the second of two classes, {labels.tolist()[1]!r}; "
            f"got {value!r}."
        )
    if default is None and len(columns) < size:
        missing = next(name for name in labels.tolist()[binary:] if name not in value)
        raise ValueError(f"{argument} has no value for the label {missing!r}.")
    values = np.full(size, default, np.float64)
    values[columns] = list(value.values())
    return values
