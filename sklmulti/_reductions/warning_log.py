"""Collect the warnings of sub-models, in any thread, to give each kind once."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .._parallel.threads import process_wide

Log = list[tuple[str, type[Warning]]]

_log: ContextVar[Log | None] = ContextVar("warning_log", default=None)


@process_wide
@contextmanager
def _diverted() -> Iterator[None]:
    """Send warnings to their thread's log. `catch_warnings` alone mixes threads up."""
    with warnings.catch_warnings():
        show = warnings.showwarning

        def divert(message: Any, category: type[Warning], *where: Any) -> None:
            if (log := _log.get()) is None:
                show(message, category, *where)
            else:
                log.append((str(message), category))

        warnings.simplefilter("always")
        warnings.showwarning = divert  # type: ignore[assignment]
        yield


@contextmanager
def logged_warnings() -> Iterator[Log]:
    """Record the warnings that this thread gives, in place of showing them."""
    log: Log = []
    token = _log.set(log)
    try:
        with _diverted():
            yield log
    finally:
        _log.reset(token)
