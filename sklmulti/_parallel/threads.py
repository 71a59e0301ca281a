"""Settings of the whole process that several threads need at once."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


def process_wide(
    setting: Callable[[], AbstractContextManager[object]],
) -> Callable[[], AbstractContextManager[None]]:
    """Let threads share a global setting: the first in makes it, the last undoes it."""
    lock, stack, holders = threading.Lock(), ExitStack(), 0

    @contextmanager
    def hold() -> Iterator[None]:
        nonlocal holders
        with lock:
            if holders == 0:
                stack.enter_context(setting())
            holders += 1
        try:
            yield
        finally:
            with lock:
                holders -= 1
                if holders == 0:
                    stack.close()

    return hold


@cache
def _blas() -> tuple[ThreadpoolController, ThreadpoolController]:
    """Return all BLAS libraries, and those in which each thread has its own limit."""
    every = ThreadpoolController().select(user_api="blas")
    return every, every.select(internal_api="mkl", threading_layer="openmp")


@process_wide
@contextmanager
def _shared_blas_limit() -> Iterator[None]:
    every, _ = _blas()

    def release_ownership() -> None:
        # Recent threadpoolctl obeys only the thread that set OpenBLAS's limit, until
        # that thread leaves a `with` block. Here another may have to lift the limit.
        with every.limit(limits=None):
            pass

    limiter = every.limit(limits=1)
    release_ownership()
    try:
        yield
    finally:
        limiter.restore_original_limits()
        release_ownership()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS on one thread, whose sums do not depend on the number of cores."""
    with _shared_blas_limit(), _blas()[1].limit(limits=1):
        yield
