"""Read the ARFF files of Mulan and MEKA as features and labels."""

import math
from array import array
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch

from .._utils.params import NONE, Rule, one_of, sequence_of
from ._arff_labels import find_labels
from ._arff_syntax import COMMENT, ArffFile, Attribute
from ._files import PATH, FilePath, numbered_lines

_TRUTH = {"0": 0, "1": 1, "no": 0, "yes": 1, "false": 0, "true": 1}
_LABELS = (
    NONE
    | PATH
    | Rule(lambda v: isinstance(v, Integral) and not isinstance(v, bool), "a count")
    | sequence_of(Rule(lambda value: isinstance(value, str), "a name"))
)


def load_arff(
    path: FilePath,
    labels: FilePath | Sequence[str] | int | None = None,
    *,
    unknown: str = "error",
) -> Bunch:
    """Read a multilabel ARFF file, as Mulan and MEKA write them.

    Rows may be dense or sparse. A nominal feature becomes one 0/1 column if it has two
    values, and one per value otherwise; a missing feature, ``?``, becomes NaN.

    Read more in the :ref:`user guide <file_formats>`.

    Parameters
    ----------
    path : str or path-like
        A UTF-8 file, compressed if its name ends in ``.gz``, ``.bz2`` or ``.xz``.
    labels : str, path-like, list of str or int, default=None
        Which attributes are the labels: those in a Mulan XML file, those in a list of
        names, or the first n (the last for -n). By default, those in the XML file
        beside `path`, or else the count that MEKA writes in the relation's name.
    unknown : {"error", "nan"}, default="error"
        What to do with a label whose value is ``?``. With "nan", `target` is float64
        and holds NaN there, for an estimator with ``unknown="ignore"``.

    Returns
    -------
    dataset : :class:`~sklearn.utils.Bunch`
        With these attributes:

        data : CSR matrix of shape (n_samples, n_features)
            The features, as float64.
        target : CSR matrix of shape (n_samples, n_labels)
            1 where a row has a label.
        feature_names : list of str
            The name of each column of `data`.
        target_names : list of str
            The name of each column of `target`.
        parents : dict of int to int
            For each label that an XML file nests in another, the column of `target`
            that holds it and the column of its parent; empty without a hierarchy. It
            suits the `parents` of :class:`~sklmulti.RerankingClassifier`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklmulti.datasets import load_arff
    >>> text = '''@relation 'songs: -C 2'
    ... @attribute calm {0,1}
    ... @attribute sad {0,1}
    ... @attribute tempo numeric
    ... @attribute mode {major,minor}
    ... @data
    ... 1,0,72,minor
    ... '''
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "songs.arff")
    ...     _ = path.write_text(text)
    ...     songs = load_arff(path)
    >>> songs.feature_names, songs.data.toarray().tolist()
    (['tempo', 'mode=minor'], [[72.0, 1.0]])
    >>> songs.target_names, songs.target.toarray().tolist()
    (['calm', 'sad'], [[1, 0]])
    """
    _LABELS.check("labels", labels)
    one_of("error", "nan").check("unknown", unknown)
    with numbered_lines(path, comment=COMMENT) as lines:
        file = ArffFile(path, lines)
        label_positions, parents = find_labels(file, labels)
        others = sorted(set(range(len(file.attributes))) - set(label_positions))
        X = _Table(file, others, are_labels=False, allow_nan=True)
        Y = _Table(file, label_positions, are_labels=True, allow_nan=unknown == "nan")
        for row in file.rows():
            X.add(row)
            Y.add(row)
    column_of = {name: j for j, name in enumerate(Y.names)}
    return Bunch(
        data=X.to_csr(np.float64),
        target=Y.to_csr(np.float64 if unknown == "nan" else np.int32),
        feature_names=X.names,
        target_names=Y.names,
        parents={column_of[name]: column_of[parents[name]] for name in parents},
    )


class _Encoding(NamedTuple):
    columns: range
    column_of: dict[int, int] | None  # the column that each nominal value sets to 1


class _Table:
    """Some attributes of an ARFF file, gathered row by row as numeric columns."""

    def __init__(
        self, file: ArffFile, positions: list[int], *, are_labels: bool, allow_nan: bool
    ):
        self.file = file
        self.are_labels, self.allow_nan = are_labels, allow_nan
        self.names: list[str] = []
        self.encodings = {i: self._encode(file.attributes[i]) for i in positions}
        # A nominal attribute that a sparse row leaves out has its first value.
        self.defaults = {
            i: 0 for i, code in self.encodings.items() if 0 in (code.column_of or ())
        }
        self.values, self.columns, self.ends = array("d"), array("i"), array("q", [0])

    def _encode(self, attribute: Attribute) -> _Encoding:
        """Give an attribute its columns."""
        name, values = attribute
        first = len(self.names)
        if values is None:
            self.names.append(name)
            return _Encoding(range(first, first + 1), None)
        truths = [_TRUTH.get(value.lower()) for value in values]
        if self.are_labels and None in truths:
            raise ValueError(
                f"{self.file.path}: label {name!r} has the values {values[:5]}, not 0 "
                "and 1, no and yes, or false and true. Check labels."
            )
        if self.are_labels or sorted(values) == ["0", "1"]:
            self.names.append(name)
            column_of = {i: first for i, truth in enumerate(truths) if truth}
        else:
            kept = [1] if len(values) == 2 else range(len(values))
            self.names += [f"{name}={values[i]}" for i in kept]
            column_of = {i: column for column, i in enumerate(kept, first)}
        return _Encoding(range(first, len(self.names)), column_of)

    def add(self, row: dict[int, Any]) -> None:
        for position, value in (self.defaults | row).items():
            if position not in self.encodings:
                continue
            columns, column_of = self.encodings[position]
            if value is not None and column_of is not None:
                if value in column_of:
                    self.columns.append(column_of[value])
                    self.values.append(1)
            elif value != 0:
                if self.are_labels and value != 1:
                    self._check_label(self.names[columns[0]], value)
                for column in columns:
                    self.columns.append(column)
                    self.values.append(math.nan if value is None else value)
        self.ends.append(len(self.columns))

    def _check_label(self, name: str, value: float | None) -> None:
        if value is not None or not self.allow_nan:
            got = '? (pass unknown="nan" to keep it)' if value is None else value
            raise self.file.error(f"label {name!r} must be 0 or 1; got {got}")

    def to_csr(self, dtype: type) -> sparse.csr_matrix:
        arrays = tuple(map(np.asarray, (self.values, self.columns, self.ends)))
        shape = (len(self.ends) - 1, len(self.names))
        matrix = sparse.csr_matrix(arrays, shape=shape, dtype=dtype)
        matrix.sort_indices()
        return matrix
