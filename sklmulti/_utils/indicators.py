"""The internal form of every target, and how 0/1 matrices are read into it."""

import warnings
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .frames import column_names, is_missing, is_sparse_frame
from .lookalikes import refuse_truth_words
from .rows import entry_rows
from .validation import canonical_csr

# A column with this many ones, some NaN and no 0 was probably meant to have NaN as 0.
_MANY_ONES = 10


class Target(NamedTuple):
    """A target as a canonical CSR array of int8 ones, and the form it came in."""

    indicator: sparse.csr_array
    labels: NDArray[Any]  # the class, tag or column name of each column
    kind: str  # "classes", "dense", "sparse_matrix", "sparse_array" or "tags"
    dtype: str = "int64"  # of a dense or sparse indicator
    # The entries that are not known, in the same form. They are 0 in `indicator`.
    unknown: sparse.csr_array | None = None

    def take(self, columns: Any) -> "Target":
        """Select some labels."""
        Y, unknown = (
            None if A is None else A[:, columns].sorted_indices()
            for A in (self.indicator, self.unknown)
        )
        return self._replace(indicator=Y, labels=self.labels[columns], unknown=unknown)

    @property
    def is_binary(self) -> bool:
        """Whether it is 1-D, with two classes."""
        return self.kind == "classes" and len(self.labels) == 2


def indicator(
    indices: NDArray[Any], indptr: NDArray[Any], n_labels: int
) -> sparse.csr_array:
    """Build a canonical indicator from each row's labels, which may repeat."""
    index = np.int32 if max(len(indices), n_labels) < 2**31 else np.int64
    arrays = (
        np.ones(len(indices), np.int8),
        indices.astype(index),
        indptr.astype(index),
    )
    Y = sparse.csr_array(arrays, shape=(len(indptr) - 1, n_labels))
    Y.sum_duplicates()
    Y.data[:] = 1  # where a label was repeated
    return Y


def one_per_row(columns: NDArray[Any], n_labels: int) -> sparse.csr_array:
    """Build the indicator of one label on each row."""
    return indicator(columns, np.arange(len(columns) + 1), n_labels)


def reached(A: sparse.csr_array, B: sparse.csr_array) -> sparse.csr_array:
    """Return the indicator of the non-zeros of `A @ B`, for non-negative matrices."""
    product = A.astype(bool) @ B.astype(bool)
    return indicator(product.indices, product.indptr, B.shape[1])


def with_ancestors(target: Target, lineage: sparse.csr_array | None) -> Target:
    """Add the ancestors of each row's labels; `lineage` lists those of each label."""
    if lineage is None:
        return target
    if n_unknown := len(target.labels) - lineage.shape[0]:  # tags that a model lacks
        lineage = sparse.block_diag([lineage, sparse.eye(n_unknown)], format="csr")
    return target._replace(indicator=reached(target.indicator, lineage))


def encode_sparse(y: Any, unknown: str) -> Target:
    """Read a SciPy sparse matrix or array."""
    if y.ndim != 2 or 0 in y.shape:
        raise ValueError(f"A sparse y must be 2-D and not empty; got shape {y.shape}.")
    Y = canonical_csr(y, "y")
    ones, nans = _ones_and_unknowns(Y.data, entry_rows(Y), Y.indices, Y.shape, unknown)
    kind = "sparse_matrix" if isinstance(y, sparse.spmatrix) else "sparse_array"
    return Target(ones, np.arange(Y.shape[1]), kind, y.dtype.name, nans)


def encode_dense(y: NDArray[Any], unknown: str) -> Target:
    """Read a 2-D array. Among objects, None and pd.NA count as NaN."""
    dtype = y.dtype
    if dtype.kind not in "biuf":
        y, dtype = _as_floats(y), np.dtype(np.int64)
    rows, columns = np.nonzero(y)
    ones, nans = _ones_and_unknowns(y[rows, columns], rows, columns, y.shape, unknown)
    return Target(ones, np.arange(y.shape[1]), "dense", dtype.name, nans)


def encode_frame(frame: Any, unknown: str) -> Target:
    """Read a narwhals data frame, whose columns name the labels."""
    native, names = frame.to_native(), column_names(frame)
    if 0 in frame.shape:
        raise ValueError(f"y must not be empty; got shape {frame.shape}.")
    if is_sparse_frame(native):
        return encode_sparse(_sparse_columns(native), unknown)._replace(labels=names)
    values = np.asarray(native)
    target = encode_dense(values, unknown)._replace(labels=names)
    if values.dtype != object:
        return target
    # pandas' nullable columns, and columns of mixed dtypes, come as objects.
    dtypes = {getattr(t, "numpy_dtype", t) for t in getattr(native, "dtypes", [None])}
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return target._replace(dtype=np.result_type(*dtypes).name)
    return target


def _sparse_columns(frame: Any) -> sparse.csr_array:
    """Convert a pandas frame of sparse columns, whatever value they leave out."""
    if all(not is_missing(t.fill_value) and t.fill_value == 0 for t in frame.dtypes):
        return sparse.csr_array(frame.sparse.to_coo())
    # `to_coo` would turn the values that are left out into zeros.
    columns = [sparse.csr_array(np.asarray(c, float)[None]) for _, c in frame.items()]
    Y = sparse.csr_array(sparse.vstack(columns).T)
    if Y.nnz == Y.shape[0] * Y.shape[1] and np.isnan(Y.data).any():
        raise ValueError(
            "y is a sparse data frame that holds NaN and no 0, as pandas makes from a "
            "sparse matrix of floats. Pass y.fillna(0)."
        )
    return Y


def _as_floats(y: NDArray[Any]) -> NDArray[Any]:
    """Convert objects to floats. Each type is looked at once, since y is large."""
    samples = dict(zip(map(type, y.flat), y.flat, strict=True))
    numbers = {kind for kind in samples if issubclass(kind, Real | np.bool_)}
    others = {
        kind for kind in samples.keys() - numbers if not is_missing(samples[kind])
    }
    if others:
        if all(issubclass(kind, str | bytes) for kind in others):
            refuse_truth_words({value for value in y.flat if type(value) in others})
        first = next(i for i, value in enumerate(y.flat) if type(value) in others)
        _refuse_entry(y.flat[first], *divmod(first, y.shape[1]))
    known = np.fromiter(map(numbers.__contains__, map(type, y.flat)), bool, y.size)
    return np.where(known.reshape(y.shape), y, np.nan).astype(np.float64)


def _ones_and_unknowns(
    values: NDArray[Any],
    rows: NDArray[Any],
    columns: NDArray[Any],
    shape: tuple[int, ...],
    unknown: str,
) -> tuple[sparse.csr_array, sparse.csr_array | None]:
    """Split the non-zero entries, given row by row, into the ones and the NaNs."""

    def collect(chosen: Any) -> sparse.csr_array:
        indptr = np.searchsorted(rows[chosen], np.arange(shape[0] + 1))
        return indicator(columns[chosen], indptr, shape[1])

    is_one = values == 1
    if is_one.all():
        return collect(slice(None)), None
    allowed = is_one | np.isnan(values) if unknown == "ignore" else is_one
    if not allowed.all():
        first = allowed.argmin()
        _refuse_entry(values[first], rows[first], columns[first])
    n_ones = np.bincount(columns[is_one], minlength=shape[1])
    has_no_zero = np.bincount(columns, minlength=shape[1]) == shape[0]
    suspect = has_no_zero & (n_ones > 0) & (n_ones < shape[0])
    suspect &= has_no_zero.all() | (n_ones >= _MANY_ONES)
    if suspect.any():
        warnings.warn(
            f"{suspect.sum()} of the {shape[1]} columns of y, such as column "
            f"{suspect.argmax()}, hold 1 and missing values but no 0. A model would "
            "always predict their labels, since missing values are left out. If a "
            "blank means that the label is absent, fill it with 0.",
            stacklevel=2,
        )
    return collect(is_one), collect(~is_one)


def _refuse_entry(value: Any, row: Any, column: Any) -> NoReturn:
    value = value.item() if isinstance(value, np.generic) else value
    shown = "a missing value (NaN)" if is_missing(value) else repr(value)
    if shown in ("-1", "-1.0", "''") or is_missing(value):
        advice = (
            "If that means that the label is absent, write 0. If it means that the "
            'entry is not known, write NaN, and set unknown="ignore" on '
            "RobustHingeClassifier, RobustHingeClassifierCV, SigmoidClassifier or "
            "OneVsAllClassifier."
        )
    elif isinstance(value, str):
        advice = "If each row lists its tags, pass np.asarray(y).tolist()."
    else:
        advice = "Integer tags go in sets, as in [{0, 2}, {1, 3}]."
    raise ValueError(
        f"A 2-D y is an indicator matrix of 0 and 1; got {shown} at row {row}, column "
        f"{column}. {advice}"
    )
