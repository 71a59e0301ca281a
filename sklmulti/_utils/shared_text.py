"""Write once the text that several docstrings share."""

import re
import textwrap
from collections.abc import Callable, Mapping
from typing import TypeVar

Documented = TypeVar("Documented")


def filled_from(texts: Mapping[str, str]) -> Callable[[Documented], Documented]:
    """Replace each line such as `$name` in a docstring with the text of that name."""

    def text(match: re.Match[str]) -> str:
        return textwrap.indent(texts[match[2]].strip(), match[1])

    def decorate(documented: Documented) -> Documented:
        documented.__doc__ = re.sub(
            r"(?m)^( *)\$(\w+)$", text, documented.__doc__ or ""
        )
        return documented

    return decorate
