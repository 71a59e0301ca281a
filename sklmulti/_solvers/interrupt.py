"""Let Ctrl-C reach solvers that run in worker threads.

Python delivers signals to the main thread alone, so a job that fails there is
cancelled by name, and its solvers notice at their next checkpoint.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import uuid4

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


@contextmanager
def new_job() -> Iterator[str]:
    """Yield a job's name, and stop its work in this process if the body fails.

    Inside another job it is that one's name, so one Ctrl-C stops them all.
    """
    name = uuid4().hex
    try:
        yield _current_job.get() or name
    except BaseException:
        _cancelled_jobs.add(name)
        raise


def checkpoint() -> None:
    """Raise if the work should stop. Solvers call this several times a second.

    In the main thread, entering a Python function runs pending signal handlers.
    """
    if _current_job.get() in _cancelled_jobs:
        raise InterruptedError("The job was cancelled.")
