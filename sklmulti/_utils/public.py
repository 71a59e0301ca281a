"""Give public classes the address of the module that exports them."""

import linecache
import sys
from collections.abc import Callable
from typing import TypeVar

Exported = TypeVar("Exported", bound=type)


def exported_from(module: str) -> Callable[[Exported], Exported]:
    """Make pickles name a class by its public path, so that its file can move."""

    def decorate(cls: Exported) -> Exported:
        offset = _append_source(cls.__module__, module)
        # From Python 3.13 on, `inspect` needs this line number, and changing the module
        # deletes it.
        first_line = vars(cls).get("__firstlineno__")
        cls.__module__ = module
        if first_line is not None:
            setattr(cls, "__firstlineno__", offset + first_line)  # noqa: B010
        return cls

    return decorate


def _append_source(private: str, public: str) -> int:
    """Show one module's source after another's; return the lines that precede it.

    `inspect.getsource`, and so `??` in a notebook, looks for a class in the file of its
    `__module__`, which it reads through `linecache`.
    """
    source, shown = (getattr(sys.modules[m], "__file__", "") for m in (private, public))
    before = [*linecache.getlines(shown), "\n", f"# From {private}:\n"]
    lines = before + linecache.getlines(source)
    linecache.cache[shown] = (0, None, lines, shown)  # with no time, it is never stale
    return len(before)
