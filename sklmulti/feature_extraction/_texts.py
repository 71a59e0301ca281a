"""Read texts from the containers that they come in."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._utils.frames import is_missing

# These can be iterated, but not over rows in order.
NO_COLUMNS = str, bytes, Mapping, set, frozenset


def as_texts(X: Any) -> list[str]:
    """Return a new list with the text of each row."""
    if (shape := getattr(X, "shape", ()))[1:] not in ((), (1,)):
        raise ValueError(
            f"X must be one column of texts; got a {type(X).__name__} of shape "
            f"{shape}. Use a ColumnTransformer to choose a column."
        )
    if hasattr(X, "__array__") and not isinstance(X, str):  # NumPy's str has it too
        X = np.asarray(X, dtype=object).ravel()
    elif not isinstance(X, list) and (isinstance(X, NO_COLUMNS) or not np.iterable(X)):
        raise ValueError(
            f"X must be a list or a column of texts; got {reprlib.repr(X)}. Put a "
            "single text in a list."
        )
    return [x if isinstance(x, str) else _empty(x, row) for row, x in enumerate(X)]


def _empty(value: Any, row: int) -> str:
    if is_missing(value):
        return ""
    raise ValueError(
        f"X must hold texts, and row {row} holds the {type(value).__name__} "
        f"{reprlib.repr(value)}. Convert it to str."
    )
