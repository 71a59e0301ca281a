"""How the public classes and functions present themselves."""

import re
import sys
import textwrap
from collections.abc import Callable, Mapping
from typing import TypeVar

Documented = TypeVar("Documented")


def claim_classes(module: str) -> None:
    """Make pickles name a public module's classes by it, so their files can move."""
    members = vars(sys.modules[module])
    for name in members["__all__"]:
        if isinstance(members[name], type):
            members[name].__module__ = module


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
