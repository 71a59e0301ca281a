"""Split an ARFF file into its header and its rows, by the rules of Weka's reader."""

import re
import reprlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from .._utils.lookalikes import QUOTED
from ._files import FilePath, NumberedLines, line_error

# To Weka, commas are white space, and the white space of Unicode is not.
_BLANK = " \t\n\r\v\f,"
_TOKEN = re.compile(rf"""({QUOTED})|([^\s,{{}}'"]+)|([^\s,])""", re.ASCII)
_SPECIAL = re.compile(r"""[{}'"?]""")
_EMPTY_VALUE = re.compile(r",\s*,", re.ASCII)
COMMENT = rf"""((?:[^%'"]|{QUOTED})*)%"""  # a line up to the start of its comment
_DATA = re.compile(r"@data\b[\s,]*", re.IGNORECASE | re.ASCII)
_ATTRIBUTE = re.compile(
    rf"""@attribute\s+(?P<name>{QUOTED}|[^\s{{'"][^\s{{]*(?=[\s{{]))\s*"""
    # Weka skips what follows a numeric type, such as the range in "real [0,10]".
    r"(?:(?:numeric|real|integer)\b.*|\{(?P<values>.*)\})",
    re.IGNORECASE | re.ASCII,
)
_WEIGHT = re.compile(r".\{\s*[\d.]+\s*\}\Z")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))

Row = dict[int, float | None]


class Attribute(NamedTuple):
    name: str
    values: list[str] | None  # None if it is numeric


class ArffFile:
    """The `relation` and `attributes` of an ARFF file, and then its `rows`."""

    def __init__(self, path: FilePath, lines: NumberedLines):
        self.path = path
        self.relation = ""
        self.attributes: list[Attribute] = []
        self._converters: list[Callable[[str], float]] = []
        self._number, self._line = 0, ""
        self._lines = self._statements(lines)
        self._read_header()

    def error(self, problem: str) -> ValueError:
        """Return the error for a fault on the line that was read last."""
        shortener = reprlib.Repr()
        shortener.maxstring = 120
        problem = f"{problem}; the line is {shortener.repr(self._line)}"
        return line_error(self.path, self._number, problem)

    def rows(self) -> Iterator[Row]:
        """Yield each row's values by attribute: a number, a nominal index or None."""
        converters = self._converters
        for line in self._lines:
            if _WEIGHT.search(line):
                raise self.error("row weights are not supported; remove the last {...}")
            row: Row = {}
            for i, text in self._sparse(line) if line[0] == "{" else self._dense(line):
                try:
                    row[i] = None if text is None else converters[i](text)
                except (KeyError, ValueError):
                    name, values = self.attributes[i]
                    allowed = f"one of {reprlib.repr(values)}" if values else "a number"
                    problem = f"{name!r} must be {allowed}; got {reprlib.repr(text)}"
                    raise self.error(problem) from None
            yield row

    def _dense(self, line: str) -> Iterator[tuple[int, str | None]]:
        if len(values := self._split(line)) != len(self.attributes):
            raise self._wrong_width()
        return enumerate(values)

    def _sparse(self, line: str) -> Iterator[tuple[int, str | None]]:
        tokens: list[Any] = self._split(line[1:].removesuffix("}"))
        indices = tokens[::2]
        are_digits = all(indices) and re.fullmatch("[0-9]*", "".join(indices))
        if not are_digits or line[-1] != "}" or len(tokens) % 2:
            raise self._malformed()
        positions = list(map(int, indices))
        if max(positions, default=0) >= len(self.attributes):
            raise self._wrong_width()
        if len(set(positions)) < len(positions):
            raise self.error("an index is given twice; keep one value")
        return zip(positions, tokens[1::2], strict=True)

    def _split(self, text: str) -> list[str | None]:
        """Return the values in a text without braces; None for a "?"."""
        # Weka skips an empty value, which would move the next ones to other attributes.
        if _EMPTY_VALUE.search(text) and _EMPTY_VALUE.search(re.sub(QUOTED, "q", text)):
            raise self.error("a value is empty; write ? for a missing one")
        if text.isascii() and not _SPECIAL.search(text):
            return list(text.replace(",", " ").split())
        values: list[str | None] = []
        for quoted, word, stray in (match.groups() for match in _TOKEN.finditer(text)):
            if stray:
                raise self._malformed()
            values.append(_unquote(quoted) if quoted else None if word == "?" else word)
        return values

    def _malformed(self) -> ValueError:
        return self.error("expected values as in a,'b c',3 or {0 a,2 3}")

    def _wrong_width(self) -> ValueError:
        return self.error(f"the row does not fit the {len(self.attributes)} attributes")

    def _statements(self, lines: NumberedLines) -> Iterator[str]:
        for number, line in lines:
            if "%" in line and (commented := re.match(COMMENT, line)):
                line = commented[1]
            if line := line.rstrip(_BLANK).lstrip(" \t"):
                self._number, self._line = number, line
                yield line

    def _read_header(self) -> None:
        names: set[str] = set()
        for line in self._lines:
            if self.attributes and (keyword := _DATA.match(line)):
                if first_row := line[keyword.end() :]:
                    self._lines = chain([first_row], self._lines)
                return
            if line.lower().startswith("@relation"):
                self.relation = line
                continue
            self._declare(line)
            if (name := self.attributes[-1].name) in names:
                raise self.error(f"attribute {name!r} is declared twice; rename one")
            names.add(name)
        raise ValueError(f"{self.path} has no @data line; is it a whole ARFF file?")

    def _declare(self, line: str) -> None:
        if not (match := _ATTRIBUTE.fullmatch(line)):
            raise self.error(
                "expected '@attribute name numeric' or '@attribute name {a,b}' (string "
                "and date attributes are not supported)"
            )
        name = _unquote(match["name"]) if match["name"][0] in "'\"" else match["name"]
        if match["values"] is None:
            self.attributes.append(Attribute(name, None))
            self._converters.append(_to_float)
            return
        listed = self._split(match["values"])
        index_of = {value: i for i, value in enumerate(listed) if value is not None}
        if not 0 < len(index_of) == len(listed):
            raise self.error(f"{name!r} must list each value once, and not '?'")
        self.attributes.append(Attribute(name, list(index_of)))
        self._converters.append(index_of.__getitem__)


def _to_float(text: str) -> float:
    """Refuse what only Python takes for a number: "1_0", or other scripts' digits."""
    if "_" in text or not text.isascii():
        raise ValueError(text)
    return float(text)


def _unquote(quoted: str) -> str:
    """Undo the escapes of Java's StreamTokenizer."""

    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code, 8)) if code[0] in "01234567" else _CONTROLS.get(code, code)

    return _ESCAPE.sub(character, quoted[1:-1])
