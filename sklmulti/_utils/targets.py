"""Any y in, one sparse indicator inside, the same kind of y out."""

from collections.abc import Iterable
from itertools import chain, pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .types import Indices
from .validation import canonical_csr, check_memory

_COLLECTIONS = (set, frozenset, list, tuple, np.ndarray)


class Target(NamedTuple):
    """A target as a canonical CSR array of int8 ones, and the form it came in."""

    indicator: sparse.csr_array
    labels: NDArray[Any]  # the class, tag or column name of each column
    kind: str  # "classes", "dense", "sparse_matrix", "sparse_array" or "tags"
    dtype: str = "int64"  # of a dense or sparse indicator
    # The entries that are not known, in the same form. They are 0 in `indicator`.
    unknown: sparse.csr_array | None = None

    @property
    def is_binary(self) -> bool:
        """Whether it is 1-D, with two classes."""
        return self.kind == "classes" and len(self.labels) == 2


def encode_target(y: Any) -> Target:
    """Read classes, a dense or sparse indicator matrix, or collections of tags."""
    if y is None:
        raise ValueError("This call requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        return _encode_sparse(y)
    if hasattr(y, "columns") and y.shape[1] > 1:
        return _encode_frame(y)
    if not isinstance(y, list | tuple):
        y = np.asarray(y)
        if y.ndim == 1 and y.dtype == object:
            y = y.tolist() if _holds_collections(y) else y
    if isinstance(y, list | tuple):
        if _holds_collections(y) and not _is_matrix(y):
            return _encode_tags(y)
        y = _list_to_array(y)
    if y.ndim not in (1, 2) or y.size == 0:
        raise ValueError(f"y must be 1-D or 2-D, and not empty; got shape {y.shape}.")
    if y.ndim == 2 and y.shape[1] > 1:
        return _encode_dense(y)
    return _encode_classes(y)


def align_target(y: Any, labels: NDArray[Any], kind: str) -> sparse.csr_array:
    """Encode y in the columns of a model that was fitted on `labels` of `kind`.

    Tags and classes that the model never saw get further columns after those.
    """
    if kind == "tags" and isinstance(y, list | tuple) and _holds_collections(y):
        target = _encode_tags(y)  # integer tags stay tags in rows of one length
    else:
        target = encode_target(y)
    Y = target.indicator
    if (target.kind == "classes") != (kind == "classes"):
        fitted, given = ("1-D", "multilabel")[:: 1 if kind == "classes" else -1]
        raise ValueError(f"The model was fitted on a {fitted} target; y is {given}.")
    if target.kind not in ("classes", "tags"):
        if Y.shape[1] != len(labels):
            raise ValueError(
                f"y has {Y.shape[1]} labels, and the model has {len(labels)}."
            )
        if not hasattr(y, "columns") or np.array_equal(target.labels, labels):
            return Y
        if set(target.labels) != set(labels):
            return Y  # other names say nothing of the order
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
    return indicator(columns[Y.indices], Y.indptr, len(column_of))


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


def decode_target(target: Target) -> Any:
    """Turn an indicator back into the form that `encode_target` read."""
    Y, labels, kind, dtype = target
    if kind == "classes":
        return labels[Y.indices]
    if kind == "tags":
        tags = labels[Y.indices].tolist()
        return [tuple(tags[start:stop]) for start, stop in pairwise(Y.indptr.tolist())]
    if kind == "dense":
        advice = "Fit on a sparse Y to get sparse predictions, or call predict_top_k."
        check_memory(Y.shape, np.dtype(dtype).itemsize, "predict", advice)
        dense = np.zeros(Y.shape, dtype=dtype)
        dense[Y.nonzero()] = 1
        return dense
    container = sparse.csr_matrix if kind == "sparse_matrix" else sparse.csr_array
    return container(Y.astype(dtype))


def indicator(
    indices: NDArray[Any], indptr: NDArray[Any], n_labels: int
) -> sparse.csr_array:
    """Build a canonical indicator from each row's labels, which may repeat."""
    index = np.int32 if max(len(indices), n_labels) < 2**31 else np.int64
    arrays = (np.ones(len(indices), bool), indices.astype(index), indptr.astype(index))
    Y = sparse.csr_array(arrays, shape=(len(indptr) - 1, n_labels))
    Y.sum_duplicates()
    return Y.astype(np.int8)


def _holds_collections(rows: Any) -> bool:
    return any(isinstance(row, _COLLECTIONS) for row in rows)


def _is_matrix(rows: Any) -> bool:
    """Tell equally long lists of numbers from lists of tags."""
    if not all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        return False
    if len({len(row) for row in rows}) != 1 or len(rows[0]) == 0:
        return False
    types = set(map(type, chain.from_iterable(rows)))
    return all(issubclass(t, Real | np.bool_) for t in types)


def _list_to_array(y: Any) -> NDArray[Any]:
    """Convert a list, without NumPy's turning a NaN among strings into "nan"."""
    mixed = len({isinstance(value, str) for value in y}) > 1
    return np.asarray(y, dtype=object if mixed else None)


def _encode_classes(y: NDArray[Any]) -> Target:
    y = column_or_1d(y, warn=True)
    if y.dtype != object:
        assert_all_finite(y, input_name="y")
    elif any(isinstance(value, str) for value in y):
        for row, value in enumerate(y):
            if not isinstance(value, str):
                raise ValueError(
                    f"y mixes strings with {value!r}, at row {row}. Classes must be "
                    "all strings or all numbers, and none may be missing."
                )
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    Y = indicator(codes, np.arange(len(y) + 1), len(classes))
    return Target(Y, classes, "classes")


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
    elif all(issubclass(t, str) for t in types):
        labels = np.array(sorted(map(str, set(tags))), dtype=object)
    else:
        kind = str if isinstance(tags[0], str) else Integral
        i, tag = next(
            (i, t) for i, row in enumerate(rows) for t in row if not isinstance(t, kind)
        )
        raise ValueError(
            f"Tags must be all strings or all integers; row {i} of y holds {tag!r}."
        )
    column_of = {label: j for j, label in enumerate(labels.tolist())}
    indices = np.fromiter(map(column_of.__getitem__, tags), np.intp, len(tags))
    indptr = np.cumsum([0, *map(len, rows)])
    return Target(indicator(indices, indptr, len(labels)), labels, "tags")


def _encode_sparse(y: Any) -> Target:
    if y.ndim != 2 or 0 in y.shape:
        raise ValueError(f"A sparse y must be 2-D and not empty; got shape {y.shape}.")
    Y = canonical_csr(y, "y")
    if (wrong := np.flatnonzero(Y.data != 1)).size:
        row = np.searchsorted(Y.indptr, wrong[0], side="right") - 1
        _refuse_entry(Y.data[wrong[0]], row, Y.indices[wrong[0]])
    kind = "sparse_matrix" if isinstance(y, sparse.spmatrix) else "sparse_array"
    Y = indicator(Y.indices, Y.indptr, Y.shape[1])
    return Target(Y, np.arange(Y.shape[1]), kind, y.dtype.name)


def _encode_frame(frame: Any) -> Target:
    values = np.asarray(frame)
    names = np.asarray(frame.columns)
    if values.dtype != object:
        return _encode_dense(values)._replace(labels=names)
    # pandas' nullable columns, and columns of mixed dtypes, come as objects.
    dtypes = [getattr(dtype, "numpy_dtype", dtype) for dtype in frame.dtypes]
    target = _encode_dense(values)._replace(labels=names)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return target._replace(dtype=np.result_type(*set(dtypes)).name)
    return target


def _encode_dense(y: NDArray[Any]) -> Target:
    dtype = y.dtype
    if dtype.kind not in "biuf":
        numeric = np.frompyfunc(lambda v: isinstance(v, Real | np.bool_), 1, 1)(y)
        if not numeric.all():
            row, column = np.unravel_index(numeric.argmin(), y.shape)
            _refuse_entry(y[row, column], row, column)
        y, dtype = y.astype(np.float64), np.dtype(np.int64)
    rows, columns = np.nonzero(y)
    if (wrong := np.flatnonzero(y[rows, columns] != 1)).size:
        row, column = rows[wrong[0]], columns[wrong[0]]
        _refuse_entry(y[row, column], row, column)
    Y = indicator(columns, np.searchsorted(rows, np.arange(len(y) + 1)), y.shape[1])
    return Target(Y, np.arange(y.shape[1]), "dense", dtype.name)


def _refuse_entry(value: Any, row: Any, column: Any) -> NoReturn:
    value = value.item() if isinstance(value, np.generic) else value
    shown = "NaN" if isinstance(value, float) and np.isnan(value) else repr(value)
    raise ValueError(
        f"A 2-D y is an indicator matrix of 0 and 1; got {shown} at row {row}, column "
        f"{column}. Integer tags go in sets, as in [{{0, 2}}, {{1, 3}}]."
    )
