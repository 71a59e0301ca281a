"""Python's view of characters, as tables and patterns that any runtime can follow.

ONNX lowers case by the server's locale, and its patterns know only ASCII words.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from .._kernels.text.characters import ATTACHED, INVISIBLE, LETTER, kind_of

_CLASS = r"\\[wWsSdD]|\[\^?(?:\\.|[^\\\]])+\]"
_TOKEN_PATTERN = re.compile(
    rf"(?:\(\?u\))?(?P<bound>\\b)?(?P<classes>(?:{_CLASS})+)"
    r"(?P<repeat>[+*]|\{\d{1,3}(?:,\d{0,3})?\}|)(?(bound)\\b)"  # RE2 counts to 1,000.
)
OTHER, CASED, IGNORABLE = range(3)


@cache
def _all_characters() -> str:
    """Return all but the surrogates, which UTF-8 cannot hold."""
    codes = np.r_[:0xD800, 0xE000:0x110000].astype("<u4")
    return codes.tobytes().decode("utf-32-le")


@cache
def character_class(pattern: str, alphabet: str = r"[\s\S]") -> str:
    """Spell out, for RE2, the characters that a class such as `\\w` has in Python.

    If the text has only characters that match `alphabet`, fewer ranges are needed.
    """
    characters = "".join(re.findall(f"(?:{alphabet})+", _all_characters()))
    return f"[{_ranges(re.findall(f'(?:{pattern})+', characters))}]"


def _ranges(runs: Iterable[str]) -> str:
    return "".join(rf"\x{{{ord(run[0]):x}}}-\x{{{ord(run[-1]):x}}}" for run in runs)


@cache
def word_pattern() -> str:
    """Return the RE2 pattern whose longest matches are a `TextVectorizer`'s words."""
    runs = [(kind, "".join(run)) for kind, run in groupby(_all_characters(), kind_of)]
    letter, invisible, attached = (
        _ranges(run for kind, run in runs if kind == wanted)
        for wanted in (LETTER, INVISIBLE, ATTACHED)
    )
    return f"(?:[{letter}]+|[^{invisible}])[{attached}]*"


@cache
def nfkc_tables() -> tuple[dict[str, str], dict[str, int], dict[str, str]]:
    """Return the decompositions, the combining classes, and the pairs that compose."""
    normalize, characters = unicodedata.normalize, _all_characters()
    parts = {c: new for c in characters if (new := normalize("NFKD", c)) != c}
    classes = {c: rank for c in characters if (rank := unicodedata.combining(c))}
    pairs = {
        normalize("NFC", new[:-1]) + new[-1]: c
        for c, new in parts.items()
        if normalize("NFC", new) == c
    }
    return parts, classes, pairs


class TokenPatterns(NamedTuple):
    """How to find tokens in two steps: runs of their characters, and then the tokens.

    RE2 copies a class for each repeat, and runs out of memory on one as large as
    `\\w{2,15}`. Within the runs, the same class takes a single range.
    """

    run: str
    token: str
    separator: str | None  # to join the runs with; None if a token is a whole run
    may_hold_spaces: bool


def translate_token_pattern(pattern: str) -> TokenPatterns | None:
    """Return RE2 patterns that find the same tokens, or None if none are known.

    RE2 takes the longest match and Python the first. They agree on a row of classes
    of which only the last repeats.
    """
    if not (parts := _TOKEN_PATTERN.fullmatch(pattern)):
        return None
    classes = re.findall(_CLASS, parts["classes"])
    if re.fullmatch("".join(classes) + parts["repeat"], ""):
        return None
    in_run = alphabet = "|".join(dict.fromkeys(classes))
    if parts["bound"]:
        if re.search(rf"(?:{in_run})(?<!\w)", _all_characters()):
            return None
        # Between two boundaries, word characters make up a whole word.
        in_run, alphabet, separator = r"\w", r"\w", None
    elif parts["classes"] + parts["repeat"] == f"{in_run}+":
        separator = None
    elif separator := re.sub(f"(?:{in_run})+", "", _all_characters())[:1]:
        alphabet += f"|{re.escape(separator)}"
    token = "".join(character_class(one, alphabet) for one in classes) + parts["repeat"]
    run = character_class(in_run) + "+"
    return TokenPatterns(run, token, separator, bool(re.match(in_run, " ")))


@cache
def replacements(lowercase: bool, strip_accents: str | None) -> dict[str, str]:
    """Return what a vectorizer makes of each character that it changes.

    With "ascii", the table holds those that it keeps in some form, and it drops others.
    """
    vectorizer = CountVectorizer(lowercase=lowercase, strip_accents=strip_accents)
    characters = _all_characters()[1:]  # without "\0", which separates them
    results = vectorizer.build_preprocessor()("\0".join(characters)).split("\0")
    pairs = zip(characters, results, strict=True)
    if strip_accents == "ascii":
        return {"\0": "\0"} | {old: new for old, new in pairs if new}
    return {old: new for old, new in pairs if new != old}


@cache
def sigma_contexts() -> dict[str, int]:
    """Return the characters that decide whether a capital sigma ends a word.

    It does after a `CASED` one, unless another follows; `IGNORABLE` ones are skipped.
    """
    return {
        character: CASED if f"{character}Σ".lower()[-1] == "ς" else IGNORABLE
        for character in _all_characters()
        if f"A{character}Σ".lower()[-1] == "ς"
    }
