"""Text files, plain or compressed, and errors that say where in them the fault is."""

import bz2
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal
from unicodedata import normalize

from .._utils.params import Rule

FilePath = str | os.PathLike[str]
NumberedLines = Iterator[tuple[int, str]]

PATH = Rule(lambda value: isinstance(value, str | os.PathLike), "a path")
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
# The error handler "surrogateescape" turns a byte that is not UTF-8 into one of these.
_BAD_BYTE = re.compile("[\udc80-\udcff]")


def open_text(path: FilePath, mode: Literal["rt", "wt"], **options: Any) -> IO[str]:
    """Open a UTF-8 file, which is compressed if its suffix says so."""
    PATH.check("path", path)
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    return opener(path, mode, encoding="utf-8", **options)


@contextmanager
def numbered_lines(
    path: FilePath, newline: str | None = None, comment: str | None = None
) -> Iterator[NumberedLines]:
    """Give the lines of a UTF-8 file, numbered from 1, with accents composed.

    The pattern `comment` matches a line up to the start of its comment, in which any
    bytes are allowed.
    """
    with open_text(path, "rt", newline=newline, errors="surrogateescape") as file:
        yield _checked_lines(path, file, comment)


def _checked_lines(path: FilePath, file: IO[str], comment: str | None) -> NumberedLines:
    try:
        for number, line in enumerate(file, start=1):
            bad = None if line.isascii() else _BAD_BYTE.search(line)
            if bad and not (comment and re.match(comment, line[: bad.start()])):
                raise ValueError(
                    f"{path} is not UTF-8 text (byte {ord(bad[0]) & 0xFF:#x} on line "
                    f"{number}). Save it as UTF-8; if it is compressed, end its name "
                    "in .gz, .bz2 or .xz, or unpack it."
                )
            # Files that were joined end to end have a byte-order mark each.
            yield number, normalize("NFC", line.removeprefix("\ufeff"))
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):
            raise  # The system failed, and the content may be sound.
        suffix = Path(path).suffix
        raise ValueError(
            f"{path} is not a whole {suffix} file ({error}). Get it again; if it is "
            f"plain text, take {suffix} off its name."
        ) from error


def line_error(path: FilePath, number: int, problem: object) -> ValueError:
    """Return the error for a fault on one line of a file."""
    return ValueError(f"{path}, line {number}: {problem}.")
