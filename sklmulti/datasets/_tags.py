"""Read tags that a CSV file or a spreadsheet keeps in one cell."""

import ast
import csv
import json
import re
import reprlib
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

import numpy as np

from .._utils.frames import is_missing
from .._utils.lookalikes import LIST_OF_STRINGS, QUOTED, find_separator
from .._utils.params import Rule

_SEPARATOR = Rule(lambda v: isinstance(v, str) and v != "", "a non-empty string")
_BRACKETED = re.compile(r"\[[^][]*\]|\{[^{}]*\}")
_EMPTY_LISTS = {"[]", "()", "{}", "set()"}
# An item of a printed list. NumPy prints np.str_('a'), and arrays without commas.
_ITEM = re.compile(
    rf"""\s*(?:(?:np\.str_\(|u)?(?P<quoted>{QUOTED})\)?\s*,?"""
    r"""|(?P<bare>[^\s,'"][^,]*)(?:,|\Z))"""
)
_INTEGERS = re.compile(r"(?:(?:np\.int\d+\()?\d+\b\)?[\s,]*)+", re.ASCII)


def parse_tags(strings: Iterable[Any], sep: str = ",") -> list[set[Any]]:
    """Turn a column of strings, each with several tags, into sets of tags.

    A cell is either tags joined by `sep`, such as ``"tea, milk"``, or a list as Python
    or JSON prints it, such as ``"['tea', 'milk']"``. White space around a tag is
    dropped, and accents are composed (Unicode NFC). Inside a joined tag, any white
    space counts as one space. Empty and missing cells have no tags.

    Read more in the :ref:`user guide <targets>`.

    Parameters
    ----------
    strings : iterable of str
        One cell per sample, such as a column of a pandas, polars or pyarrow table.
    sep : str, default=","
        What stands between two tags, outside printed lists. As in a CSV file, a tag
        that contains a one-character `sep` can be put in double quotes.

    Returns
    -------
    tags : list of sets
        Each sample's tags, ready to be passed as `y`. They are strings, unless the
        cells are printed lists of integers.

    Examples
    --------
    >>> from sklmulti.datasets import parse_tags
    >>> tags = parse_tags(["tea, milk", "['bread', 'oven']", "", None])
    >>> [sorted(row) for row in tags]
    [['milk', 'tea'], ['bread', 'oven'], [], []]
    """
    _SEPARATOR.check("sep", sep)
    cells = [_text(cell, row) for row, cell in enumerate(_column(strings))]
    distinct = dict.fromkeys(cells)
    # "[deleted]" is a tag, unless every cell is a list without quotes, like "[a, b]".
    all_lists = all(map(_is_list_or_empty, distinct))
    parsed = {}
    for cell in distinct:
        try:
            parsed[cell] = _tags(cell, sep, all_lists)
        except (ValueError, SyntaxError, csv.Error):
            raise ValueError(
                f"Row {cells.index(cell)} of strings is {reprlib.repr(cell)}, which "
                "has an unclosed quote or bracket, or was cut short. Write it as a,b "
                "or ['a', 'b']."
            ) from None
    if not all_lists and all(len(tags) <= 1 for tags in parsed.values()):
        _refuse_other_separator({str(t) for tags in parsed.values() for t in tags}, sep)
    return [set(parsed[cell]) for cell in cells]


def _column(strings: Any) -> Iterable[Any]:
    if hasattr(strings, "__array__"):
        array = np.asarray(strings, dtype=object)
        if array.ndim == 0 or array.size != len(array):
            raise ValueError(
                f"strings must be one column; got shape {array.shape}. Select the "
                'column of tags, as in frame["tags"].'
            )
        return array.ravel()
    if isinstance(strings, str | bytes) or not isinstance(strings, Iterable):
        raise ValueError(
            "strings must be a column or a list, with one string per sample; got "
            f"{reprlib.repr(strings)}."
        )
    return strings


def _text(cell: Any, row: int) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if is_missing(cell):
        return ""
    raise ValueError(
        f"Row {row} of strings is {reprlib.repr(cell)}, which is not a string. Read "
        "the column as text, as with pandas.read_csv(..., dtype=str). Lists and sets "
        "of tags can be passed as y without parse_tags."
    )


def _is_list_or_empty(cell: str) -> bool:
    return bool(not cell or _is_python_list(cell) or _BRACKETED.fullmatch(cell))


def _is_python_list(cell: str) -> bool:
    return cell in _EMPTY_LISTS or bool(LIST_OF_STRINGS.match(cell))


def _tags(cell: str, sep: str, all_lists: bool) -> set[Any]:
    if not cell or cell in _EMPTY_LISTS:
        return set()
    if all_lists or _is_python_list(cell):
        if cell[0] + cell[-1] not in _EMPTY_LISTS:
            raise ValueError
        inside = cell[1:-1].strip()
        if _INTEGERS.fullmatch(inside):
            return set(map(int, re.findall(r"\b\d+", inside)))
        tags = [tag.strip() for tag in _items(inside)]
    else:  # typed by people, so a no-break or a double space is a space
        tags = [" ".join(tag.split()) for tag in _split(cell, sep)]
    return {normalize("NFC", tag) for tag in tags} - {""}


def _split(cell: str, sep: str) -> list[str]:
    if sep == " ":
        cell = " ".join(cell.split())
    if '"' not in cell or len(sep) > 1 or sep in "\r\n":
        return cell.split(sep)
    line = " ".join(cell.splitlines())
    return next(
        csv.reader([line], delimiter=sep, skipinitialspace=sep != " ", strict=True)
    )


def _items(inside: str) -> list[str]:
    """Split the inside of a printed list, without evaluating it."""
    tags, position = [], 0
    while position < len(inside):
        item = _ITEM.match(inside, position)
        if not item or (item["bare"] or "").startswith("..."):
            raise ValueError
        tags.append(item["bare"] or _unquote(item["quoted"]))
        position = item.end()
    return tags


def _unquote(quoted: str) -> str:
    if "\\" not in quoted:
        return quoted[1:-1]
    try:
        return json.loads(quoted)  # its escapes of "/" and of emoji are not Python's
    except ValueError:
        return ast.literal_eval(quoted)


def _refuse_other_separator(tags: set[str], sep: str) -> None:
    if (found := find_separator(tags)) is not None and found[0] != sep:
        raise ValueError(
            f"No cell of strings has two tags joined by sep={sep!r}, but cells such as "
            f"{reprlib.repr(found[1])} seem to use {found[0]!r}. Pass sep={found[0]!r}."
        )
