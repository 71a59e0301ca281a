"""Data frames of any library that narwhals knows: pandas, polars, pyarrow and more."""

from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import get_pandas, is_pandas_dataframe
from numpy.typing import NDArray


def as_frame(data: Any) -> Any:
    """Return a narwhals view of a data frame, or None for anything else."""
    frame = nw.from_native(data, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def column_names(frame: Any) -> NDArray[Any]:
    """Return the names of a narwhals frame's columns, as integers or objects."""
    names = frame.columns
    integers = all(isinstance(name, Integral) for name in names)
    return np.fromiter(names, np.int64 if integers else object, len(names))


def is_sparse_frame(data: Any) -> bool:
    """Whether it is a pandas data frame whose columns are all sparse."""
    return is_pandas_dataframe(data) and hasattr(data, "sparse")


def is_missing(value: Any) -> bool:
    """Whether a cell holds None, NaN or pd.NA."""
    if isinstance(value, Real):
        return bool(value != value)
    return value is None or value is getattr(get_pandas(), "NA", None)
