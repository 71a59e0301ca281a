"""Read and write the formats of the Extreme Classification Repository."""

import re
import reprlib
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import Bunch, check_array

from .._kernels.xmc import RowParser
from .._utils.params import NONE, integer
from .._utils.types import Indices
from .._utils.validation import canonical_csr, check_same_length
from ._files import PATH, FilePath, NumberedLines, line_error, numbered_lines, open_text

_MAX_SIZE = 2**31 - 1
_COMMENT = "[^#]*#"  # a line up to the start of its comment
_HEADER = re.compile(r"\s*(\d+)\s+(\d+)\s+(\d+)\s*", re.ASCII)
# The first line of each file in the split format. NumPy writes a header after "#".
_MATRIX_HEADER = re.compile(r"\s*(?:#\s*)?(\d+)\s+(\d+)\s*", re.ASCII)


def load_xmc(
    path: FilePath,
    *,
    labels: FilePath | None = None,
    n_features: int | None = None,
    n_labels: int | None = None,
) -> Bunch:
    """Read a file in the Extreme Classification or LIBSVM multilabel format.

    A row such as ``0,2 0:1 3:0.5`` lists its labels, then its features as
    ``index:value``; indices start at 0. An optional first line gives the numbers of
    rows, features and labels.

    Read more in the :ref:`user guide <file_formats>`.

    Parameters
    ----------
    path : str or path-like
        A UTF-8 file, compressed if its name ends in ``.gz``, ``.bz2`` or ``.xz``.
    labels : str or path-like, default=None
        The file of labels, for a data set in the split format, such as
        ``trn_X_Y.txt``. `path` is then the file of features, such as ``trn_X_Xf.txt``.
        Each starts with its numbers of rows and columns, and then has a line of
        ``index:value`` pairs per row.
    n_features : int, default=None
        The number of columns of `data`, to line a test file up with its training
        file. By default the header's, or else one more than the largest index.
    n_labels : int, default=None
        The same for `target`.

    Returns
    -------
    dataset : :class:`~sklearn.utils.Bunch`
        With these attributes:

        data : CSR matrix of shape (n_samples, n_features)
            The features, as float64.
        target : CSR matrix of shape (n_samples, n_labels)
            1 where a row has a label.
        target_names : range
            The labels' indices, since the format has no names.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklmulti.datasets import load_xmc
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "train.txt")
    ...     _ = path.write_text("2 3 4\\n0,3 1:0.5\\n2 0:1 2:4\\n")
    ...     train = load_xmc(path)
    >>> train.data.toarray().tolist()
    [[0.0, 0.5, 0.0], [1.0, 0.0, 4.0]]
    >>> train.target.toarray().tolist()
    [[1, 0, 0, 1], [0, 0, 1, 0]]
    """
    (NONE | PATH).check("labels", labels)
    if labels is None:
        X, Y = _read_rows(path, n_features, n_labels)
    else:
        X = _read_matrix(path, "feature", n_features)
        Y = _read_matrix(labels, "label", n_labels)
        if X.shape[0] != Y.shape[0]:
            raise ValueError(
                f"{path} has {X.shape[0]} rows and {labels} has {Y.shape[0]}. Pass the "
                "features and the labels of the same samples."
            )
        if (Y.data != 1).any():
            raise ValueError(
                f"{labels} gives a label the value {Y.data[Y.data != 1][0]:g}, and it "
                "must be 0 or 1. Pass the file of features first."
            )
        Y = Y.astype(np.int32)
    return Bunch(data=X, target=Y, target_names=range(Y.shape[1]))


def _read_rows(
    path: FilePath, n_features: int | None, n_labels: int | None
) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """Read a file whose rows have both labels and features."""
    with numbered_lines(path, comment=_COMMENT) as lines:
        number, first = _first_line(path, lines)
        matrix_header = _MATRIX_HEADER.fullmatch(first)
        if matrix_header and "#" not in first:
            raise _half_of_split_format(path, first)
        lines = _without_comments(chain([(number, first)], lines))
        number, line = _first_line(path, lines)
        n_rows = stated_features = stated_labels = None
        if header := _HEADER.fullmatch(line):
            n_rows, stated_features, stated_labels = _sizes(path, number, header)
        else:
            lines = chain([(number, line)], lines)
        n_features, feature_bound = _width("n_features", n_features, stated_features)
        n_labels, label_bound = _width("n_labels", n_labels, stated_labels)
        rows = RowParser(feature_bound, label_bound)
        n_written = _add_lines(rows, path, lines)

    (values, features, feature_ends), (labels, label_ends) = rows.arrays()
    if matrix_header and len(labels) == 0:
        raise _half_of_split_format(path, first)
    filled = np.flatnonzero(np.diff(feature_ends + label_ends))
    kept = np.append(0, 1 + _choose_rows(path, filled, n_written, n_rows))
    X = _to_csr(values, features, feature_ends[kept], n_features)
    Y = _to_csr(np.ones_like(labels), labels, label_ends[kept], n_labels)
    Y.data[:] = 1  # a repeated label was summed
    return X, Y


def _read_matrix(path: FilePath, kind: str, width: int | None) -> sparse.csr_matrix:
    """Read a file of the split format, whose columns are of a `kind`."""
    with numbered_lines(path, comment=_COMMENT) as lines:
        number, first = _first_line(path, lines)
        if not (header := _MATRIX_HEADER.fullmatch(first)):
            problem = (
                "with labels=, each file is in the split format and starts with its "
                f"numbers of rows and columns; got {reprlib.repr(first.strip())}"
            )
            raise line_error(path, number, problem)
        n_rows, stated = _sizes(path, number, header)
        width, bound = _width(f"n_{kind}s", width, stated)
        rows = RowParser(bound, 0)
        _add_lines(rows, path, _without_comments(lines), kind)

    (values, columns, ends), _ = rows.arrays()
    # Here an empty line is the only way to write an empty row, even the last one.
    kept = _choose_rows(path, np.flatnonzero(np.diff(ends)), len(rows), n_rows)
    return _to_csr(values, columns, ends[np.append(0, 1 + kept)], width)


def _add_lines(
    rows: Any, path: FilePath, lines: NumberedLines, kind: Any = None
) -> int:
    """Parse each line as a row. Return their number, without empty ones at the end."""
    n_written = 0
    for number, line in lines:
        try:
            rows.add(line, kind)
        except ValueError as error:
            raise line_error(path, number, error) from None
        if line != "\n":
            n_written = len(rows)
    return n_written


def _half_of_split_format(path: FilePath, header: str) -> ValueError:
    return ValueError(
        f"{path} starts with {reprlib.repr(header.strip())}, the rows and columns of "
        "one sparse matrix. It is half of a data set in the split format: call "
        "load_xmc(file_of_features, labels=file_of_labels)."
    )


def _without_comments(lines: NumberedLines) -> NumberedLines:
    for number, line in lines:
        content, comment, _ = line.partition("#")
        if not comment or content.strip():
            yield number, content


def _first_line(path: FilePath, lines: NumberedLines) -> tuple[int, str]:
    """Skip blank lines and comments, but not a matrix's header behind a "#"."""
    for number, line in lines:
        if line.partition("#")[0].strip() or _MATRIX_HEADER.fullmatch(line):
            return number, line
    raise ValueError(f"{path} has no rows.")


def _sizes(path: FilePath, number: int, header: re.Match[str]) -> list[int]:
    if any(float(size) > _MAX_SIZE for size in header.groups()):
        problem = (
            f"the header claims the sizes {reprlib.repr(header[0].strip())}; each can "
            f"be at most {_MAX_SIZE}"
        )
        raise line_error(path, number, problem)
    return [int(float(size)) for size in header.groups()]


def _width(name: str, asked: int | None, stated: int | None) -> tuple[int | None, int]:
    """Return the number of columns, if it is known yet, and the bound on indices."""
    (NONE | integer(1, _MAX_SIZE)).check(name, asked)
    if stated is None:
        return asked, asked or _MAX_SIZE
    if asked is not None and asked < stated:
        raise ValueError(
            f"{name}={asked} is less than the {stated} in the file's header. Leave it "
            "out, and slice the result to drop columns."
        )
    return asked or stated, stated


def _choose_rows(
    path: FilePath, filled: Indices, n_written: int, n_rows: int | None
) -> Indices:
    """Return which lines are rows: the `filled` ones, or all if `n_rows` needs them.

    The empty lines after the first `n_written` are never rows, since they would hide
    that a file was cut short.
    """
    if n_rows is None or n_rows == len(filled):
        return filled
    if filled.max(initial=-1) < n_rows <= n_written:
        return np.arange(n_rows)
    found = len(filled) if len(filled) > n_rows else n_written
    raise ValueError(
        f"{path}: the header promises {n_rows} rows and the file has {found}. Get the "
        "whole file, or correct its header."
    )


def _to_csr(
    values: NDArray[Any], indices: NDArray[Any], ends: NDArray[Any], width: int | None
) -> sparse.csr_matrix:
    if width is None:
        width = int(indices.max(initial=-1)) + 1
    matrix = sparse.csr_matrix((values, indices, ends), shape=(len(ends) - 1, width))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def dump_xmc(X: Any, Y: Any, path: FilePath) -> None:
    """Write a data set in the Extreme Classification format, with a header.

    :func:`load_xmc` reads back exactly the same values and shapes.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        Finite features.
    Y : array-like or sparse matrix of shape (n_samples, n_labels)
        1 where a row has a label, and 0 elsewhere.
    path : str or path-like
        The file, compressed if its name ends in ``.gz``, ``.bz2`` or ``.xz``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklmulti.datasets import dump_xmc
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "train.txt")
    ...     dump_xmc([[0, 0.5, 0], [1, 0, 4]], [[1, 1], [0, 1]], path)
    ...     print(path.read_text())
    2 3 2
    0,1 1:0.5
    1 0:1 2:4
    """
    X, Y = _canonical(X, "X"), _canonical(Y, "Y")
    check_same_length("X and Y", X.shape[0], Y.shape[0])
    if (Y.data != 1).any():
        raise ValueError(f"Y must hold only 0 and 1; got {Y.data[Y.data != 1][0]:g}.")
    with open_text(path, "wt", newline="\n") as file:
        file.write(f"{X.shape[0]} {X.shape[1]} {Y.shape[1]}\n")
        file.writelines(_format_row(X, Y, row) for row in range(X.shape[0]))


def _canonical(matrix: Any, name: str) -> sparse.csr_array:
    if sparse.issparse(matrix) and matrix.ndim == 2:
        matrix = canonical_csr(matrix, name)  # before anything trusts its indices
    matrix = check_array(matrix, accept_sparse=True, dtype=np.float64, input_name=name)
    return canonical_csr(sparse.csr_array(matrix), name)


def _format_row(X: sparse.csr_array, Y: sparse.csr_array, row: int) -> str:
    labels = ",".join(map(str, Y.indices[Y.indptr[row] : Y.indptr[row + 1]].tolist()))
    span = slice(X.indptr[row], X.indptr[row + 1])
    pairs = zip(X.indices[span].tolist(), X.data[span].tolist(), strict=True)
    features = "".join(f" {i}:{value!r}".removesuffix(".0") for i, value in pairs)
    # Editors and other readers drop a blank line, so an empty row spells out a zero.
    return (labels + features or " 0:0") + "\n"
