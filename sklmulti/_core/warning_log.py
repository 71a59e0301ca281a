"""Collect the warnings of a fit, in any thread, to give each kind once."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from .._parallel.threads import process_wide

Log = list[tuple[str, type[Warning]]]

_log: ContextVar[Log | None] = ContextVar("warning_log", default=None)


def shared_process() -> int | None:
    """Return this process if it may be running more than this fit, as a search does.

    Warning filters belong to the whole process. If other threads save and restore them
    meanwhile, a change would outlive the fit, so none is made there.
    """
    return (
        None if threading.current_thread() is threading.main_thread() else os.getpid()
    )


def give_warnings(log: Log) -> None:
    """Give the warnings of a fit, as from the line that called it."""
    for message, category in log:
        warnings.warn(message, category, stacklevel=3)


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
def logged_warnings(unless_in: int | None) -> Iterator[Log]:
    """Record this thread's warnings in place of showing them, but in one process."""
    log: Log = []
    token = _log.set(log)
    try:
        with nullcontext() if unless_in == os.getpid() else _diverted():
            yield log
    finally:
        _log.reset(token)
