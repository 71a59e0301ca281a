"""Let Ctrl-C reach solvers that run in worker threads.

Python delivers signals to the main thread alone, so a job that fails there is
cancelled by name, and its solvers notice at their next checkpoint.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_current_job: ContextVar[str | None] = ContextVar("job", default=None)
_cancelled_jobs: set[str] = set()


@contextmanager
def part_of(job: str) -> Iterator[None]:
    """Mark the work done inside as belonging to `job`."""
    token = _current_job.set(job)
    try:
        yield
    finally:
        _current_job.reset(token)


def cancel(job: str) -> None:
    """Stop the work of `job` that is still running in this process."""
    _cancelled_jobs.add(job)


def checkpoint() -> None:
    """Raise if the work should stop. Solvers call this several times a second.

    In the main thread, entering a Python function runs pending signal handlers.
    """
    if _current_job.get() in _cancelled_jobs:
        raise InterruptedError("The job was cancelled.")
