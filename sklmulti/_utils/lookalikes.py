"""Recognize multilabel targets that were left as text, and would fit a wrong model."""

import re
import reprlib
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# The start of a printed list, tuple or set of strings, or a whole list of integers.
LIST_OF_STRINGS = re.compile(r"""[\[({]\s*(?:np\.str_\(|u)?['"]""")
_LIST_OF_INTEGERS = re.compile(r"[\[({][\d\s,]*[\])}]")

# Tags that are joined give many compound values. Below this share of all values, they
# are taken for a few classes such as "salt, pepper" beside "salt" and "pepper".
_LEAST_COMPOUND_SHARE = 0.1
# Weak signs, such as a space or a part's position, count from this many compounds on.
_MANY_COMPOUNDS = 20
# The share of the compounds that must show a sign.
_TELLING_SHARE = 0.3

_TRUTH_WORDS = {"true": "false", "1": "0", "yes": "no", "t": "f", "y": "n"}


def refuse_joined_tags(values: Collection[str]) -> None:
    """Raise an error if the distinct strings of y are plainly several tags each."""
    if (example := _printed_list(values)) is not None:
        call = "parse_tags(y)"
    elif (found := find_separator(values)) is not None:
        separator, example = found
        call = f"parse_tags(y, sep={separator!r})"
    else:
        return
    raise ValueError(
        f"y seems to hold several tags in one string, as in {reprlib.repr(example)}, "
        f"which would count as a single label. Split them with sklmulti.datasets.{call}"
        ". If each string really is one class, pass LabelEncoder().fit_transform(y)."
    )


def _printed_list(values: Collection[str]) -> str | None:
    """Return one of the values, if most of them are printed lists."""
    lists = [value for value in values if LIST_OF_STRINGS.match(value)]
    if not lists:
        lists = [value for value in values if _LIST_OF_INTEGERS.fullmatch(value)]
        if len({len(re.findall(r"\d+", value)) for value in lists}) < 2:
            return None  # intervals or coordinates, such as "[0, 10]"
    return max(lists) if 2 * len(lists) >= len(values) else None


def find_separator(values: Collection[str]) -> tuple[str, str] | None:
    """Return what joins the tags in distinct strings, and a value that shows it."""
    for separator in ",;|\t\n ":
        if not any(separator in value for value in values):
            continue
        split = {value: _parts(value, separator) for value in values}
        compounds = {value: parts for value, parts in split.items() if len(parts) > 1}
        many = len(compounds) >= _MANY_COMPOUNDS
        if len(compounds) < _LEAST_COMPOUND_SHARE * len(values):
            continue
        if separator == " " and not many:  # "blue green" is a class, beside "blue"
            continue
        alone = {parts[0] for parts in split.values() if len(parts) == 1}
        joined = [v for v, parts in compounds.items() if alone.issuperset(parts)]
        if len(joined) >= _TELLING_SHARE * len(compounds):
            return separator, min(joined)
        if many and separator != " " and _parts_move(list(compounds.values())):
            return separator, min(compounds)
    return None


def _parts(value: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, value.split(separator))))


def _parts_move(compounds: list[list[str]]) -> bool:
    """Whether the parts that begin and end many values also stand elsewhere.

    This finds tags that seldom occur alone. The root of a path in a hierarchy keeps its
    place, and names such as "Smith, J." nearly all have the same number of parts.
    """
    not_first = {part for parts in compounds for part in parts[1:]}
    not_last = {part for parts in compounds for part in parts[:-1]}
    moving = [parts[0] in not_first and parts[-1] in not_last for parts in compounds]
    lengths = Counter(map(len, compounds))
    n_unusual = len(compounds) - max(lengths.values())
    return min(sum(moving), 2 * n_unusual) >= _TELLING_SHARE * len(compounds)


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
