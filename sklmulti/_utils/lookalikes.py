"""Recognize multilabel targets that were left as text, and would fit a wrong model."""

import re
import reprlib
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# What Python, NumPy, pandas, JSON and SQL print for a missing value.
MISSING = r"(?:nan|NaN|np\.nan|None|<NA>|null|NULL)"
# Beginnings that a printed list, tuple or set has, and a real label does not.
LIST_START = re.compile(
    rf"""[\[({{]\s*(?:u?['"]|[\[({{]|np\.\w+\(|{MISSING}(?!\w))"""  # ['tea' or [{
    r"""|\w+\(['"\[{]|(?:frozen)?set\(\)"""  # frozenset({
    r"|<.*>\s*<"  # <tea><
)
# Text in one pair of brackets, which may be a list, or a label such as "[deleted]".
BRACKETED = re.compile(r"\[[^][]*\]|\{[^{}]*\}|\([^()]*\)|<[^<>]*>")
_MATRIX_ENTRY = re.compile(r"0(\.\d*)?|1(\.0*)?|(np\.)?(true|false)_?", re.I)

# The names of real classes seldom hold the first kind, and often hold the second.
_CLEAR_SEPARATORS = ",;|\t\n\N{FULLWIDTH COMMA}、\N{FULLWIDTH SEMICOLON}"
_AMBIGUOUS_SEPARATORS = "/+ "
# A compound is a value with several parts. Below this share of all values, compounds
# are taken for a few classes such as "salt, pepper" beside "salt" and "pepper".
_MIN_COMPOUND_SHARE = 0.1
# Weak evidence, such as a slash or a part's position, needs this many compounds.
_MANY_COMPOUNDS = 20
# Evidence counts if this share of the compounds shows it.
_MIN_EVIDENCE_SHARE = 0.3

_TRUTH_WORDS = {"true": "false", "1": "0", "yes": "no", "t": "f", "y": "n"}


class JoinedTags(NamedTuple):
    """Evidence that strings hold several tags each."""

    example: str
    separator: str | None  # None for printed lists
    is_certain: bool

    def report(self, message: str) -> None:
        """Raise an error, or warn if the strings may be real labels."""
        if self.is_certain:
            raise ValueError(message)
        warnings.warn(message, stacklevel=2)


def check_not_joined(values: Collection[str]) -> None:
    """Raise an error or warn if the distinct strings of y hold several tags each."""
    if found := _find_printed_lists(values) or find_joined_tags(values):
        option = f", sep={found.separator!r}" if found.separator else ""
        found.report(
            "y seems to hold several tags in one string, as in "
            f"{reprlib.repr(found.example)}, which counts as one label. Split them "
            f"with sklmulti.datasets.parse_tags(y{option}). If each string really is "
            "one class, pass LabelEncoder().fit_transform(y)."
        )


def _find_printed_lists(values: Collection[str]) -> JoinedTags | None:
    lists = [v for v in values if LIST_START.match(v) or BRACKETED.fullmatch(v)]
    if not lists or 2 * len(lists) < len(values):
        return None
    # Intervals such as "[0, 10]", and coordinates, all have the same length.
    n_gaps = {len(re.findall(r",|\d\.?\s+(?=\d)", value)) for value in lists}
    is_matrix = n_gaps != {1} and are_matrix_rows(lists)
    if len(n_gaps) > 1 or is_matrix or any(map(LIST_START.match, lists)):
        return JoinedTags(max(lists), None, is_certain=True)
    return None


def are_matrix_rows(values: Iterable[str]) -> bool:
    """Whether strings list equally many truth values or numbers from 0 to 1."""
    lengths = set()
    for value in values:
        entries = re.sub(r"""[\w.]+\(|dtype=.*|[][(){}'",;|]""", " ", value).split()
        if not all(map(_MATRIX_ENTRY.fullmatch, entries)):
            return False
        lengths.add(len(entries))
    return len(lengths) == 1 and lengths.pop() > 1


def find_joined_tags(values: Collection[str]) -> JoinedTags | None:
    """Find a separator that joins tags in distinct strings."""
    for separator in _CLEAR_SEPARATORS + _AMBIGUOUS_SEPARATORS:
        if not any(separator in value for value in values):
            continue
        split = {value: _parts(value, separator) for value in values}
        compounds = {value: parts for value, parts in split.items() if len(parts) > 1}
        many = len(compounds) >= _MANY_COMPOUNDS
        if len(compounds) < _MIN_COMPOUND_SHARE * len(values):
            continue
        if separator == " " and not many:  # "blue green" is a class, beside "blue"
            continue
        is_certain = separator in _CLEAR_SEPARATORS or (many and separator != " ")
        alone = {parts[0] for parts in split.values() if len(parts) == 1}
        joined = [v for v, parts in compounds.items() if alone.issuperset(parts)]
        if len(joined) >= _MIN_EVIDENCE_SHARE * len(compounds):
            return JoinedTags(min(joined), separator, is_certain)
        if many and is_certain and _parts_change_position(list(compounds.values())):
            return JoinedTags(min(compounds), separator, is_certain)
    return None


def _parts(value: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, value.split(separator))))


def _parts_change_position(compounds: list[list[str]]) -> bool:
    """Whether the parts that begin and end many values also stand elsewhere.

    This finds tags that seldom occur alone. The root of a path in a hierarchy keeps its
    place, and names such as "Smith, J." nearly all have the same number of parts.
    """
    not_first = {part for parts in compounds for part in parts[1:]}
    not_last = {part for parts in compounds for part in parts[:-1]}
    moving = [parts[0] in not_first and parts[-1] in not_last for parts in compounds]
    lengths = Counter(map(len, compounds))
    n_unusual = len(compounds) - max(lengths.values())
    return min(sum(moving), 2 * n_unusual) >= _MIN_EVIDENCE_SHARE * len(compounds)


def refuse_truth_words(values: Iterable[Any]) -> None:
    """Raise an error if the distinct entries of a matrix spell out true and false."""
    words = {value: _as_text(value).strip().lower() for value in values}
    for true, false in _TRUTH_WORDS.items():
        if words and {true, false}.issuperset(words.values()):
            word = next((v for v in words if words[v] == true), true)
            word = word.item() if hasattr(word, "item") else word
            raise ValueError(
                f"y is a matrix of words such as {word!r}, and an indicator matrix "
                f"holds 0 and 1. Convert it with y == {word!r} for a pandas data "
                f"frame, or else with np.asarray(y) == {word!r}. If the words are "
                "tags, put each row's in a set."
            )


def _as_text(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
