"""Read the ARFF files of Mulan and MEKA as features and labels."""

import math
import os
import re
from array import array
from collections import Counter
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple
from unicodedata import normalize
from xml.etree import ElementTree

import numpy as np
from scipy import sparse
from sklearn.utils import Bunch

from .._utils.params import NONE, Rule, sequence_of
from ._arff_syntax import ArffFile, Attribute
from ._files import PATH, FilePath, numbered_lines

_TRUTH = {"0": 0, "1": 1, "no": 0, "yes": 1, "false": 0, "true": 1}
_LABELS = (
    NONE
    | PATH
    | Rule(lambda v: isinstance(v, Integral) and not isinstance(v, bool), "a count")
    | sequence_of(Rule(lambda value: isinstance(value, str), "a name"))
)


def load_arff(
    path: FilePath, labels: FilePath | Sequence[str] | int | None = None
) -> Bunch:
    """Read a multilabel ARFF file, as Mulan and MEKA write them.

    Rows may be dense or sparse. A nominal feature becomes one 0/1 column if it has two
    values, and one per value otherwise; a missing feature, ``?``, becomes NaN. See
    :ref:`file_formats`. Needs liac-arff: ``pip install 'sklmulti[arff]'``.

    Parameters
    ----------
    path : str or path-like
        A UTF-8 file, gzipped if its name ends in ``.gz``.
    labels : str, path-like, list of str or int, default=None
        Which attributes are the labels:

        - the path of a Mulan XML file; the labels keep the ARFF file's order;
        - their names, in the order wanted;
        - a count: ``6`` means the first six attributes and ``-6`` the last six;
        - None, for the count that MEKA writes in the relation's name, as ``-C 6``.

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
    with numbered_lines(path) as lines:
        file = ArffFile(path, lines)
        label_positions = _find_labels(file, labels)
        others = sorted(set(range(len(file.attributes))) - set(label_positions))
        X = _Table(file, others, are_labels=False)
        Y = _Table(file, label_positions, are_labels=True)
        for row in file.rows():
            X.add(row)
            Y.add(row)
    return Bunch(
        data=X.to_csr(np.float64),
        target=Y.to_csr(np.int32),
        feature_names=X.names,
        target_names=Y.names,
    )


def _find_labels(file: ArffFile, labels: Any) -> list[int]:
    """Return the positions of the labels among the attributes."""
    if labels is None:
        if not (option := re.search(r"""[\s:'"]-C\s+(-?\d{1,18})\b""", file.relation)):
            raise ValueError(
                f"{file.path} has no '-C n' in its relation to say which attributes "
                "are labels. Pass labels: a Mulan XML file, a list of names or a count."
            )
        labels = int(option[1])
    if isinstance(labels, str | os.PathLike):
        return sorted(_positions(file, _names_in_xml(labels)))
    if not isinstance(labels, Integral):
        return _positions(file, [normalize("NFC", name) for name in labels])
    count, positions = int(labels), list(range(len(file.attributes)))
    if not 0 < abs(count) <= len(positions):
        raise ValueError(
            f"{file.path} has {len(positions)} attributes, so the count of labels "
            f"cannot be {count}. Pass labels=n for the first n, or -n for the last n."
        )
    return positions[:count] if count > 0 else positions[count:]


def _names_in_xml(path: FilePath) -> list[str]:
    with numbered_lines(path) as lines:
        text = "".join(line for _, line in lines)
    try:
        elements = ElementTree.fromstring(text).findall(".//{*}label[@name]")
    except ElementTree.ParseError as error:
        raise ValueError(f"{path} is not a Mulan XML file: {error}.") from error
    if not elements:
        raise ValueError(
            f'{path} is not a Mulan XML file: no <label name="..."> in it.'
        )
    return [element.attrib["name"] for element in elements]


def _positions(file: ArffFile, names: list[str]) -> list[int]:
    position = {attribute.name: i for i, attribute in enumerate(file.attributes)}
    for name, count in Counter(names).items():
        if name not in position:
            raise ValueError(f"{file.path} has no attribute {name!r}. Check labels.")
        if count > 1:
            raise ValueError(f"labels names {name!r} {count} times; name it once.")
    return [position[name] for name in names]


class _Encoding(NamedTuple):
    columns: range
    column_of_value: dict[int, int] | None  # None for a numeric attribute


class _Table:
    """Some attributes of an ARFF file, gathered row by row as numeric columns."""

    def __init__(self, file: ArffFile, positions: list[int], *, are_labels: bool):
        self.file = file
        self.are_labels = are_labels
        self.names: list[str] = []
        self.encodings = {i: self._encode(file.attributes[i]) for i in positions}
        # What a sparse row leaves out has its first value, and that may have a column.
        self.defaults = {
            i: 0 for i, (_, marks) in self.encodings.items() if marks and 0 in marks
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
            marks = {i: first for i, truth in enumerate(truths) if truth}
        else:
            marked = [1] if len(values) == 2 else range(len(values))
            self.names += [f"{name}={values[i]}" for i in marked]
            marks = {i: column for column, i in enumerate(marked, first)}
        return _Encoding(range(first, len(self.names)), marks)

    def add(self, row: dict[int, Any]) -> None:
        for position, value in (self.defaults | row).items():
            if position not in self.encodings:
                continue
            columns, marks = self.encodings[position]
            if value is not None and marks is not None:
                if value in marks:
                    self.columns.append(marks[value])
                    self.values.append(1)
            elif value != 0:
                if self.are_labels and value != 1:
                    raise self.file.error(
                        f"label {self.names[columns[0]]!r} must be 0 or 1; got "
                        f"{'?' if value is None else value}"
                    )
                for column in columns:
                    self.columns.append(column)
                    self.values.append(math.nan if value is None else value)
        self.ends.append(len(self.columns))

    def to_csr(self, dtype: type) -> sparse.csr_matrix:
        arrays = tuple(map(np.asarray, (self.values, self.columns, self.ends)))
        shape = (len(self.ends) - 1, len(self.names))
        matrix = sparse.csr_matrix(arrays, shape=shape, dtype=dtype)
        matrix.sort_indices()
        return matrix
