"""Split an ARFF file into its header and its rows, with liac-arff."""

import csv
import re
import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from typing import Any, NamedTuple

from ._files import FilePath, NumberedLines, line_error

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_VALUE = rf"""\s*(?:{_QUOTED}|[^\s,{{}}'"]+)\s*"""
_COMMENTED = re.compile(rf"""((?:[^%'"]|{_QUOTED})*)%""")
_ATTRIBUTE = re.compile(
    rf"""@attribute\s+(?P<name>{_QUOTED}|[^\s{{'"][^\s{{]*(?=[\s{{]))\s*"""
    rf"(?:numeric|real|integer|(?P<values>\{{{_VALUE}(?:,{_VALUE})*\}}))",
    re.IGNORECASE,
)

Row = dict[int, float | None]


class Attribute(NamedTuple):
    name: str
    values: list[str] | None  # None if it is numeric


class ArffFile:
    """The `relation` and `attributes` of an ARFF file, and then its `rows`."""

    def __init__(self, path: FilePath, lines: NumberedLines):
        try:
            import arff
        except ImportError as error:
            raise ImportError(
                "Reading ARFF files needs liac-arff: pip install 'sklmulti[arff]'."
            ) from error
        self._arff = arff
        self.path = path
        self.relation = ""
        self.attributes: list[Attribute] = []
        self._number, self._line = 0, ""
        self._lines = self._statements(lines)
        self._declarations: list[str] = []
        self._read_header()

    def error(self, problem: str) -> ValueError:
        """Return the error for a fault on the line that was read last."""
        return line_error(self.path, self._number, problem)

    def rows(self) -> Iterator[Row]:
        """Yield each row's values by attribute: a number, a nominal index or None."""
        for is_sparse, lines in groupby(self._lines, lambda line: line[0] == "{"):
            layout = self._arff.LOD_GEN if is_sparse else self._arff.DENSE_GEN
            with self._explaining_errors():
                for row in self._decode(self._declarations, lines, layout)["data"]:
                    yield row if is_sparse else dict(enumerate(row))

    def _statements(self, lines: NumberedLines) -> Iterator[str]:
        for number, line in lines:
            if "%" in line and (commented := _COMMENTED.match(line)):
                line = commented[1]
            if line := line.strip():
                self._number, self._line = number, line
                yield line

    def _read_header(self) -> None:
        names: set[str] = set()
        for line in self._lines:
            keyword = line.split()[0].lower()
            if keyword == "@data" and self.attributes:
                return
            if keyword == "@relation":
                self.relation = line[len(keyword) :].strip()
                continue
            self._declare(line)
            if (name := self.attributes[-1].name) in names:
                raise self.error(f"attribute {name!r} is declared twice; rename one")
            names.add(name)
        raise ValueError(f"{self.path} has no @data line; is it a whole ARFF file?")

    def _declare(self, line: str) -> None:
        # liac-arff sees only checked, plainly spelled declarations. It would refuse
        # tabs, truncate integers, and take exponential time over a list of values that
        # is malformed or has commas in quotes.
        if not (match := _ATTRIBUTE.fullmatch(line)):
            raise self.error(
                "expected '@attribute name numeric' or '@attribute name {a,b}' (string "
                f"and date attributes are not supported); got {_shown(line)}"
            )
        name, values = match["name"], None
        if name[0] in "'\"":
            name = re.sub(r"""\\([\\'"%])""", r"\1", name[1:-1])
        kind = re.sub(_QUOTED, _escape_commas, match["values"] or "numeric")
        declaration = f"@attribute {len(self.attributes)} {kind}"
        if match["values"]:
            with self._explaining_errors():
                header = self._decode([declaration], [], self._arff.DENSE)
            [(_, values)] = header["attributes"]
            if None in values or len(set(values)) < len(values):
                raise self.error(f"{name!r} must list each value once, and not '?'")
        self._declarations.append(declaration)
        self.attributes.append(Attribute(name, values))

    def _decode(
        self, declarations: list[str], rows: Iterable[str], layout: int
    ) -> dict[str, Any]:
        lines = chain(["@relation r"], declarations, ["@data"], rows)
        return self._arff.load(lines, encode_nominal=True, return_type=layout)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        """Reword liac-arff's errors, which lack the line or fail on a `%` in it."""
        arff = self._arff
        try:
            yield
        except UnicodeDecodeError:
            raise
        except (arff.ArffException, csv.Error, ValueError) as error:
            if isinstance(error, arff.BadNominalValue):
                problem = error.message.removesuffix(", at line %d.")
            elif isinstance(error, arff.BadNumericalValue):
                problem = error.__context__
            elif isinstance(error, arff.BadDataFormat):
                problem = f"the row does not fit the {len(self.attributes)} attributes"
            else:
                problem = "expected values as in a,'b c',3 or {0 a,2 3}"
            raise self.error(f"{problem}; the line is {_shown(self._line)}") from None


def _escape_commas(quoted: re.Match[str]) -> str:
    return quoted[0].replace(",", r"\054")


def _shown(line: str) -> str:
    shortener = reprlib.Repr()
    shortener.maxstring = 120
    return shortener.repr(line)
