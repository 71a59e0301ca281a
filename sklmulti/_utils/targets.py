"""Convert any y to a sparse indicator, and predictions back to the form of y."""

from itertools import chain, filterfalse, pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
from narwhals.dependencies import is_polars_series
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .compressed import LightCsr
from .frames import as_frame, is_missing
from .indicators import (
    Target,
    encode_dense,
    encode_frame,
    encode_sparse,
    indicator,
    one_per_row,
)
from .lookalikes import check_not_joined, refuse_truth_words
from .names import are_positions, columns_of
from .rows import entry_rows
from .validation import check_memory

_COLLECTIONS = (set, frozenset, list, tuple, np.ndarray)


def encode_target(
    y: Any, unknown: str = "error", *, check_joined: bool = True
) -> Target:
    """Read classes, a dense or sparse indicator matrix, or collections of tags.

    With `unknown="ignore"`, an indicator's missing values go into `Target.unknown`.
    With `check_joined`, classes that look like several tags in one string are refused.
    """
    if y is None:
        raise ValueError("This call requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        return encode_sparse(y, unknown)
    if (frame := as_frame(y)) is not None and frame.shape[1] > 1:
        return encode_frame(frame, unknown)
    rows = _as_rows(y)
    if isinstance(rows, list | tuple):
        if _holds_collections(rows) and not _is_matrix(rows):
            target = _encode_tags(rows)
            _check_tags_are_split(rows, target.labels)
            return target
        rows = _list_to_array(rows)
    if rows.ndim not in (1, 2) or rows.size == 0:
        got = f"shape {rows.shape}" if rows.ndim else f"a {type(y).__name__}"
        raise ValueError(f"y must be 1-D or 2-D, and not empty; got {got}.")
    if rows.ndim == 2 and rows.shape[1] > 1:
        return encode_dense(rows, unknown)
    return _encode_classes(rows, check_joined)


def aligned_target(
    y: Any, labels: NDArray[Any], kind: str, unknown: str = "error"
) -> Target:
    """Encode y in the columns of a model that was fitted on `labels` of `kind`.

    Tags and classes that the model never saw get further columns after those.
    """
    if kind == "tags" and isinstance(y, list | tuple) and _holds_collections(y):
        target = _encode_tags(y)  # integer tags stay tags in rows of one length
    else:
        target = encode_target(y, unknown, check_joined=kind != "classes")
    Y = target.indicator
    if (target.kind == "classes") != (kind == "classes"):
        fitted, given = ("1-D", "multilabel")[:: 1 if kind == "classes" else -1]
        strings = kind == "tags" and isinstance(target.labels[0], str)
        raise ValueError(
            f"The model was fitted on a {fitted} target; y is {given}."
            + " To read strings as tags, use sklmulti.datasets.parse_tags." * strings
        )
    if target.kind not in ("classes", "tags"):
        names = target.labels.tolist()
        # A model that was fitted on a bare matrix has no names to match.
        bare = are_positions(labels.tolist(), target.labels)
        unnamed = (bare and isinstance(names[0], str)) or are_positions(names, labels)
        if is_named := as_frame(y) is not None and not unnamed:
            columns_of(names, labels, "y")
        if Y.shape[1] != len(labels):
            raise ValueError(
                f"y has {Y.shape[1]} labels, and the model has {len(labels)}."
            )
        if not is_named:
            return target._replace(labels=labels)
    if Y.nnz and isinstance(target.labels[0], str) != isinstance(labels[0], str):
        raise ValueError(
            f"y has labels like {target.labels.tolist()[0]!r}, and the model like "
            f"{labels.tolist()[0]!r}. Pass y in the form that it was fitted on."
        )
    column_of = {label: j for j, label in enumerate(labels.tolist())}
    columns = np.array(
        [column_of.setdefault(tag, len(column_of)) for tag in target.labels.tolist()],
        dtype=np.intp,
    )

    def move(A: sparse.csr_array) -> sparse.csr_array:
        return indicator(columns[A.indices], A.indptr, len(column_of))

    if (unseen := columns >= len(labels)).any():
        labels = np.concatenate([labels, target.labels[unseen]])
    unknowns = None if target.unknown is None else move(target.unknown)
    return target._replace(indicator=move(Y), labels=labels, unknown=unknowns)


def decode_target(target: Target) -> Any:
    """Turn an indicator back into the form that `encode_target` read.

    Entries that are not known come back as NaN.
    """
    Y, labels, kind, dtype, unknown = target
    if unknown is not None and unknown.nnz:
        Y, dtype = Y + unknown * np.nan, "float64"
    if kind == "classes":
        return labels[Y.indices]
    if kind == "tags":
        tags = labels[Y.indices].tolist()
        return [tuple(tags[start:stop]) for start, stop in pairwise(Y.indptr.tolist())]
    if kind == "dense":
        advice = "Fit on a sparse Y to get sparse predictions, or call predict_top_k."
        check_memory(Y.shape, np.dtype(dtype).itemsize, "predict", advice)
        dense = np.zeros(Y.shape, dtype=dtype)
        dense[entry_rows(Y), Y.indices] = Y.data
        return dense
    container = sparse.csr_matrix if kind == "sparse_matrix" else sparse.csr_array
    if isinstance(Y, LightCsr):
        return LightCsr(Y.data.astype(dtype), *Y[1:]).to_canonical(container)
    return container(Y.astype(dtype))


def _as_rows(y: Any) -> Any:
    """Return a list if y is one, or is a column of collections; or else an array."""
    if isinstance(y, list | tuple):
        return y
    if np.ma.is_masked(y):
        return np.where(y.mask, None, y.data)
    array = np.asarray(y)
    if array.dtype.kind == "T":  # NumPy's StringDType, which scikit-learn refuses
        return array.astype(object)
    if array.dtype == object and array.ndim == 2 and is_polars_series(y):
        return array.tolist()  # NumPy has made a matrix of lists of a fixed length.
    is_column = array.ndim > 0 and array.size == len(array)
    if array.dtype == object and is_column and _holds_collections(array.flat):
        return array.ravel().tolist()
    return array


def _holds_collections(rows: Any) -> bool:
    return any(isinstance(row, _COLLECTIONS) for row in rows)


def _is_rectangular(rows: Any) -> bool:
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    return len({len(row) for row in rows}) == 1 and len(rows[0]) > 0


def _is_matrix(rows: Any) -> bool:
    """Tell equally long lists of numbers from lists of tags."""
    if not _is_rectangular(rows):
        return False
    samples = {type(value): value for value in chain.from_iterable(rows)}
    return all(
        isinstance(v, Real | np.bool_) or is_missing(v) for v in samples.values()
    )


def _list_to_array(y: Any) -> NDArray[Any]:
    """Convert a list, without NumPy's turning a NaN among strings into "nan"."""
    mixed = len({isinstance(value, str) for value in y}) > 1
    return np.asarray(y, dtype=object if mixed else None)


def _check_tags_are_split(rows: Any, tags: NDArray[Any]) -> None:
    """Refuse lists of strings that are rows of a matrix, or cells yet to be split."""
    if tags.dtype != object:
        return
    if all(len(row) <= 1 for row in rows):
        check_not_joined(tags)
    elif _is_rectangular(rows):
        refuse_truth_words(tags)


def _encode_classes(y: NDArray[Any], check_joined: bool) -> Target:
    y = column_or_1d(y, warn=True)
    is_text = y.dtype.kind in "UO" and any(isinstance(value, str) for value in y)
    if is_text:
        _check_strings(y.tolist(), check_joined)
    elif y.dtype != object:
        assert_all_finite(y, input_name="y")
    # scikit-learn's check also warns when most classes have one row, as is usual here.
    whole = y.dtype.kind in "biu" or (y.dtype.kind == "f" and not (y % 1).any())
    if not (is_text or whole):
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    Y = one_per_row(codes, len(classes))
    return Target(Y, classes, "classes")


def _check_strings(y: list[Any], check_joined: bool) -> None:
    if check_joined:
        check_not_joined({value for value in y if isinstance(value, str)})
    for row, value in enumerate(y):
        if not isinstance(value, str):
            raise ValueError(
                f"y mixes strings with {value!r}, at row {row}. Classes must be all "
                "strings or all numbers, and none may be missing. If the strings are "
                "tags, read them with sklmulti.datasets.parse_tags."
            )


def _encode_tags(rows: Any) -> Target:
    for i, row in enumerate(rows):
        if not isinstance(row, _COLLECTIONS):
            raise ValueError(
                f"Row {i} of y is {row!r}, where other rows are collections of tags. "
                "Give every row a set or a list, empty if it has no tag."
            )
    tags = list(chain.from_iterable(rows))
    types = set(map(type, tags))
    if all(issubclass(t, Integral) for t in types):
        labels = np.array(sorted(set(tags)), dtype=np.int64)
    elif all(issubclass(t, str) for t in types) and all(tags):
        labels = np.array(sorted(map(str, set(tags))), dtype=object)
    elif any(map(_is_padding, tags)):  # as in the shorter paths of a taxonomy
        return _encode_tags([list(filterfalse(_is_padding, row)) for row in rows])
    else:
        kind = str if isinstance(tags[0], str) else Integral
        i, tag = next(
            (i, t) for i, row in enumerate(rows) for t in row if not isinstance(t, kind)
        )
        raise ValueError(
            f"Tags must be all strings or all integers; row {i} of y holds {tag!r}."
        )
    indices = columns_of(tags, labels, "y")
    indptr = np.cumsum([0, *map(len, rows)])
    return Target(indicator(indices, indptr, len(labels)), labels, "tags")


def _is_padding(tag: Any) -> bool:
    return not tag if isinstance(tag, str) else is_missing(tag)
