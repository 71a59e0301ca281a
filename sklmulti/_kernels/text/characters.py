"""How a text is normalised, and which part each character takes in a word."""

import re
import unicodedata
from itertools import groupby

# A word is a run of LETTERs or one SINGLE, with any ATTACHED marks after it.
INVISIBLE, LETTER, SINGLE, ATTACHED = range(4)
# Whether each kind of character starts a word, in the row of the kind before it.
STARTS_WORD = [[0, 1, 1, 1], [0, 0, 1, 0], [0, 1, 1, 0], [0, 1, 1, 0]]
# How Unicode's names start in the scripts that are written without spaces.
UNSPACED = (
    *("CJK ", "IDEOGRAPHIC ", "HIRAGANA", "KATAKANA", "BOPOMOFO ", "YI "),
    *("THAI ", "LAO ", "KHMER ", "MYANMAR ", "TAI ", "NEW TAI "),
    *("BALINESE ", "JAVANESE "),
)
# Combining marks are among these characters, and two letters decompose into marks.
_LONG_RUN = re.compile(r"(?:[^\w\s]|[\uff9e\uff9f]){32,}")


def normalise(text: str) -> str:
    """Return the NFKC form in lower case."""
    if not unicodedata.is_normalized("NFKC", text):
        text = unicodedata.normalize("NFKC", _LONG_RUN.sub(_sort_marks, text))
    return text.lower()


def _sort_marks(run: re.Match[str]) -> str:
    """Put marks in their canonical order, which takes `unicodedata` quadratic time."""
    parts = "".join(unicodedata.normalize("NFKD", character) for character in run[0])
    groups = groupby(parts, lambda part: unicodedata.combining(part) > 0)
    return "".join("".join(sorted(g, key=unicodedata.combining)) for _, g in groups)


def kind_of(character: str) -> int:
    """Return the part that a character of a normalised text takes in a word."""
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] == "Z" or category in ("Cc", "Cf", "Cs") or "VARIATION SEL" in name:
        return INVISIBLE
    if name.startswith(UNSPACED):
        return ATTACHED if category[0] == "M" else SINGLE
    return LETTER if category[0] in "LMN" else SINGLE


def describe(character: str) -> int:
    """Pack what the kernel needs to know of a character into eight bytes.

    The lowest four hold its normal form in UTF-8. The others hold the size of that, its
    kind, a 1, and whether a text with this character must go through `normalise`.
    """
    new = normalise(character)
    needs_context = (
        len(new) > 1
        or normalise(f"a{character}") != f"a{new}"  # as with a final sigma
        # Marks, Hangul's jamo and a few rare letters compose with a character before.
        or unicodedata.category(new).startswith("M")
        or "\u1100" <= new <= "\u11ff"
        or new > "\uffff"
    )
    new = character if needs_context else new
    utf8 = b"" if (kind := kind_of(new)) == INVISIBLE else new.encode()
    fields = len(utf8), kind, 1, needs_context
    return int.from_bytes(utf8.ljust(4, b"\0") + bytes(fields), "little")
