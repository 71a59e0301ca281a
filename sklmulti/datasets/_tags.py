"""Read tags that a CSV file or a spreadsheet keeps in one cell."""

import ast
import csv
import json
import re
import reprlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from unicodedata import normalize

import numpy as np

from .._utils.frames import is_missing
from .._utils.lookalikes import (
    BRACKETED,
    LIST_START,
    MISSING,
    QUOTED,
    are_matrix_rows,
    find_joined_tags,
)
from .._utils.params import Rule

_SEPARATOR = Rule(lambda v: isinstance(v, str) and v != "", "a non-empty string")
# A call that NumPy or Python prints around a list.
_CALL = re.compile(r"(?s)(?:frozenset|set|list|array)\((.*?)(?:,\s*dtype=.*)?\)")
# A string or a missing value, and then the space that NumPy prints for a comma.
_ITEM = re.compile(rf"""(?:({QUOTED})|{MISSING})(\s+(?=['"\w<]))?""")
# Digits between quotes or angle brackets are strings.
_HOLDS_STRINGS = re.compile(r"""['"]|^<""")
# An item that starts with a quote or a bracket, an ellipsis, or a key with its value.
_NOT_FLAT = re.compile(r"""(^.|,)\s*(u?['"]|[\[({]|\.\.\.)| \.\.\. |^\{.*(: |=)""")


def parse_tags(strings: Iterable[Any], sep: str = ",") -> list[set[Any]]:
    """Turn a column of strings, each with several tags, into sets of tags.

    A cell is either tags joined by `sep`, such as ``"tea, milk"``, or a printed list,
    such as ``"['tea', 'milk']"`` or ``"<tea><milk>"``. White space around a tag is
    dropped, and accents are composed (Unicode NFC). Inside a joined tag, any white
    space counts as one space. A missing value has no tags.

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
    distinct = [cell for cell in dict.fromkeys(cells) if cell]
    if are_matrix_rows(distinct):
        raise ValueError(
            f"The cells of strings, such as {reprlib.repr(distinct[0])}, are equally "
            "long lists of 0 and 1, or of scores. They are the rows of a matrix, and "
            "name no tags. Convert them to numbers, and pass the 0/1 matrix as y."
        )
    lists = _printed_lists(distinct)
    parsed: dict[str, set[Any]] = {"": set()}
    for cell in distinct:
        try:
            tags = _read_list(cell) if cell in lists else _read_joined(cell, sep)
        except ValueError as error:
            place = f"Row {cells.index(cell)} of strings is {reprlib.repr(cell)}"
            raise ValueError(f"{place}: {error}.") from None
        parsed[cell] = {normalize("NFC", tag.strip()) for tag in tags} - {""}

    names = set().union(*parsed.values())
    if len(lists) < len(distinct):
        if max(map(len, parsed.values())) == 1:
            _check_separator(names, sep)
    elif all(map(str.isdecimal, names)) and not any(map(_HOLDS_STRINGS.search, lists)):
        return [set(map(int, parsed[cell])) for cell in cells]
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
        return "" if re.fullmatch(MISSING, cell.strip()) else cell.strip()
    if is_missing(cell):
        return ""
    raise ValueError(
        f"Row {row} of strings is {reprlib.repr(cell)}, which is not a string. Read "
        "the column as text, as with pandas.read_csv(..., dtype=str). Lists and sets "
        "of tags can be passed as y without parse_tags."
    )


def _printed_lists(cells: list[str]) -> set[str]:
    """Return the cells that are lists. "[deleted]" is one only among other lists."""
    bracketed = set(filter(BRACKETED.fullmatch, cells))
    lists = set(filter(LIST_START.match, cells))
    lists |= {cell for cell in bracketed if "," in cell or not cell[1:-1].strip()}
    if len(bracketed) == len(cells):
        return bracketed
    openers = {cell[0] for cell in lists} & set("[({<")
    return lists | {cell for cell in cells if cell[0] in openers}


def _read_list(cell: str) -> list[str]:
    if re.fullmatch(r"(?:<[^<>]*>\s*)+", cell):
        return re.split("[<>]", cell)
    if call := _CALL.fullmatch(cell):
        cell = call[1] or "[]"
    if "np." in cell:  # np.int64(7) becomes 7, and quoted text stays as it is.
        cell = re.sub(rf"({QUOTED})|np\.\w+\(({QUOTED}|[^()]*)\)", r"\1\2", cell)
    # Lists without quotes are read as text, so that codes such as 250.00 stay whole.
    literal = _evaluate(cell) if "'" in cell or '"' in cell else None
    if literal is None:
        return _read_unquoted_list(cell)
    items = literal if isinstance(literal, list | tuple | set) else [literal]
    for item in items:
        if type(item) not in (str, int) and not is_missing(item):
            raise ValueError(
                f"it holds the {type(item).__name__} {reprlib.repr(item)}, which is no "
                "tag. Parse the cells with json.loads or ast.literal_eval, and pick "
                "the part that names the tags"
            )
    return [str(item) for item in items if type(item) in (str, int)]


def _evaluate(cell: str) -> Any:
    """Return the value of a JSON or Python literal, or None if it is neither."""

    def as_python(item: re.Match[str]) -> str:
        return (item[1] or "None") + ("," if item[2] else "")

    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(_ITEM.sub(as_python, cell))
    return None


def _read_unquoted_list(cell: str) -> list[str]:
    """Read lists such as [cast iron, oven], [7 8] and SQL's {rice,"salt, coarse"}."""
    outline, inside = re.sub('"[^"]*"', "q", cell), cell[1:-1]
    if not BRACKETED.fullmatch(outline) or _NOT_FLAT.search(outline):
        raise ValueError(
            "it is nested, has an unclosed quote or bracket, or was cut short. Write "
            "it as a,b or ['a', 'b']"
        )
    are_numbers = re.fullmatch(r"[\d.\s]+", inside)
    items = _read_joined(inside, " " if are_numbers else ",")
    return [item for item in items if not re.fullmatch(MISSING, item)]


def _read_joined(cell: str, sep: str) -> list[str]:
    """Split a cell at `sep`, and turn any white space in a tag into one space."""
    if sep == " ":
        cell = " ".join(cell.split())
    if '"' not in cell or len(sep) > 1 or sep in "\r\n":
        tags = cell.split(sep)
    else:
        line, skip = " ".join(cell.splitlines()), sep != " "
        reader = csv.reader([line], delimiter=sep, skipinitialspace=skip, strict=True)
        try:
            tags = next(reader)
        except csv.Error:
            raise ValueError(
                "it has an unclosed quote, or text after a quoted tag"
            ) from None
    return [" ".join(tag.split()) for tag in tags]


def _check_separator(tags: set[str], sep: str) -> None:
    if (found := find_joined_tags(tags)) and found.separator != sep:
        found.report(
            f"No cell of strings has two tags joined by sep={sep!r}, but cells such as "
            f"{reprlib.repr(found.example)} seem to use {found.separator!r}. Pass "
            f"sep={found.separator!r}."
        )
