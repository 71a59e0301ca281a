"""Read fastText's format: raw text with tags among its words."""

import re
import warnings
from unicodedata import normalize

from sklearn.utils import Bunch

from .._utils.params import Rule
from ._files import FilePath, line_error, numbered_lines

# As in fastText's Dictionary::readWord, only ASCII white space and NUL end a word.
_WORD = re.compile(r"[^ \t\n\v\f\r\0]+")
_PREFIX = Rule(
    lambda value: isinstance(value, str) and bool(_WORD.fullmatch(value)),
    "a non-empty string without white space",
)


def load_fasttext(path: FilePath, *, label_prefix: str = "__label__") -> Bunch:
    """Read tagged texts in fastText's format.

    Each line is a sample. A word that starts with `label_prefix` is a tag, wherever it
    stands, and the other words are the text. Blank lines are skipped.

    Read more in the :ref:`user guide <file_formats>`.

    Parameters
    ----------
    path : str or path-like
        A UTF-8 file, compressed if its name ends in ``.gz``, ``.bz2`` or ``.xz``.
    label_prefix : str, default="__label__"
        What marks a word as a tag, like fastText's option ``-label``. A file in which
        no word starts with it is an error.

    Returns
    -------
    dataset : :class:`~sklearn.utils.Bunch`
        With these attributes:

        data : list of str
            Each sample's words, joined by single spaces.
        target : list of sets of str
            Each sample's tags.
        target_names : list of str
            Every tag of the file, sorted.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklmulti.datasets import load_fasttext
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "questions.txt")
    ...     _ = path.write_text("__label__tea __label__milk which goes in first?")
    ...     questions = load_fasttext(path)
    >>> questions.data, sorted(questions.target[0])
    (['which goes in first?'], ['milk', 'tea'])
    """
    _PREFIX.check("label_prefix", label_prefix)
    prefix = normalize("NFC", label_prefix)
    texts, tag_sets = [], []
    names: dict[str, str] = {}  # so that all the rows with a tag share one string
    with numbered_lines(path, newline="\n") as lines:
        for number, line in lines:
            if not (words := _WORD.findall(line)):
                continue
            tags = [word[len(prefix) :] for word in words if word.startswith(prefix)]
            if "" in tags:
                problem = f"{prefix} has no tag; join one to it, as in {prefix}tea"
                raise line_error(path, number, problem)
            if number == 1 and line[-1] != "\n" and _holds_several_rows(line, prefix):
                raise ValueError(
                    f"{path} ends its lines with carriage returns alone, so it would "
                    "be read as one row. Save it with Unix or Windows line ends."
                )
            texts.append(" ".join([w for w in words if not w.startswith(prefix)]))
            tag_sets.append({names.setdefault(tag, tag) for tag in tags})
    if not texts:
        raise ValueError(f"{path} has no rows.")
    if not names:
        raise ValueError(
            f"{path} has no tag: no word starts with label_prefix={prefix!r}, and the "
            f"first row is {texts[0][:60]!r}. Pass the file's own label_prefix, and "
            "save it as UTF-8. For a column of a CSV file, use parse_tags."
        )
    if spaced := [name for name in names if len(name.split()) > 1]:
        warnings.warn(
            f"{path} has tags such as {spaced[0]!r}, since only ASCII white space ends "
            "a tag. If that is a tag and some text, put a plain space between them.",
            stacklevel=2,
        )
    return Bunch(data=texts, target=tag_sets, target_names=sorted(names))


def _holds_several_rows(text: str, prefix: str) -> bool:
    """Whether a file with no line feed uses carriage returns in their place."""
    return "\r" in text.strip() and (text.endswith("\r") or f"\r{prefix}" in text)
