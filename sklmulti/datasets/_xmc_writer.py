"""Write the format of the Extreme Classification Repository."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._utils.validation import canonical_csr, check_same_length
from ._files import FilePath, open_text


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
