"""Text files, plain or gzipped, and errors that say where in them the fault is."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Literal
from unicodedata import normalize

from .._utils.params import Rule

FilePath = str | os.PathLike[str]
NumberedLines = Iterator[tuple[int, str]]

PATH = Rule(lambda value: isinstance(value, str | os.PathLike), "a path")


def open_text(path: FilePath, mode: Literal["rt", "wt"], encoding: str) -> IO[str]:
    """Open a text file, through gzip if its name ends in `.gz`."""
    PATH.check("path", path)
    if os.fspath(path).lower().endswith(".gz"):
        return gzip.open(path, mode, encoding=encoding)
    return open(path, mode, encoding=encoding)


@contextmanager
def numbered_lines(path: FilePath) -> Iterator[NumberedLines]:
    """Give the lines of a UTF-8 file, numbered from 1, with accents composed."""
    try:
        with open_text(path, "rt", "utf-8-sig") as file:
            yield enumerate((normalize("NFC", line) for line in file), start=1)
    except UnicodeDecodeError as error:
        raise ValueError(
            f"{path} is not UTF-8 text (byte {error.object[error.start]:#04x}: "
            f"{error.reason}). Save it as UTF-8; if it is gzipped, end its name in .gz."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(
            f"{path} is not a whole gzip file ({error}). Get it again; if it is plain "
            "text, take .gz off its name."
        ) from error


def line_error(path: FilePath, number: int, problem: object) -> ValueError:
    """Return the error for a fault on one line of a file."""
    return ValueError(f"{path}, line {number}: {problem}.")
