"""Text files, plain or compressed, and errors that say where in them the fault is."""

import bz2
import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, Literal
from unicodedata import normalize

from .._utils.params import Rule

FilePath = str | os.PathLike[str]
NumberedLines = Iterator[tuple[int, str]]

PATH = Rule(lambda value: isinstance(value, str | os.PathLike), "a path")
COMPRESSIONS: dict[str, tuple[str, Callable[..., Any]]] = {
    ".gz": ("gzip", gzip.open),
    ".bz2": ("bzip2", bz2.open),
}


def _suffix(path: FilePath) -> str:
    return os.path.splitext(path)[1].lower()


def open_text(
    path: FilePath, mode: Literal["rt", "wt"], encoding: str, newline: str | None = None
) -> IO[str]:
    """Open a text file, which is compressed if its name ends in `.gz` or `.bz2`."""
    PATH.check("path", path)
    _, opener = COMPRESSIONS.get(_suffix(path), ("plain", open))
    return opener(path, mode, encoding=encoding, newline=newline)


@contextmanager
def numbered_lines(
    path: FilePath, newline: str | None = None
) -> Iterator[NumberedLines]:
    """Give the lines of a UTF-8 file, numbered from 1, with accents composed."""
    with open_text(path, "rt", "utf-8", newline) as file:
        yield enumerate(_lines(path, file), start=1)


def _lines(path: FilePath, file: IO[str]) -> Iterator[str]:
    try:
        for line in file:
            # Files that were joined end to end have a byte-order mark each.
            yield normalize("NFC", line.removeprefix("\ufeff"))
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not UTF-8 text (byte {error.object[error.start]:#04x}: "
            f"{error.reason}). Save it as UTF-8; if it is compressed, end its name in "
            ".gz or .bz2, or unpack it."
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        if (
            getattr(error, "errno", None)
            or (suffix := _suffix(path)) not in COMPRESSIONS
        ):
            raise  # the disk's fault, not the content's
        raise ValueError(
            f"{path} is not a whole {COMPRESSIONS[suffix][0]} file ({error}). Get it "
            f"again; if it is plain text, take {suffix} off its name."
        ) from error


def line_error(path: FilePath, number: int, problem: object) -> ValueError:
    """Return the error for a fault on one line of a file."""
    return ValueError(f"{path}, line {number}: {problem}.")
