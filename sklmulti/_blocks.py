"""Run blocks of work in parallel. The one place that calls joblib."""

import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

from ._solvers import interrupt

Shared = TypeVar("Shared")
Block = TypeVar("Block")
Result = TypeVar("Result")


def split_by_cost(cost: NDArray[Any], n_blocks: int = 64) -> list[NDArray[np.intp]]:
    """Group indices into at most `n_blocks` blocks of like cost, dearest first.

    Dear items come first and nearly alone, so that no worker is left with one at
    the end. The blocks never depend on `n_jobs`, hence neither does a model.
    """
    if len(cost) == 0:
        return []
    order = np.argsort(-cost, kind="stable")
    spent_before = np.cumsum(cost[order]) - cost[order]
    block_of = (spent_before * (n_blocks / cost.sum())).astype(np.intp)
    return np.split(order, np.flatnonzero(np.diff(block_of)) + 1)


def map_blocks(
    function: Callable[[Shared, Block], Result],
    shared: Shared,
    blocks: Sequence[Block],
    *,
    n_jobs: int | None,
    prefer: str = "threads",
    verbose: int = 0,
    sizes: Sequence[int] | None = None,
    unit: str = "label",
) -> Iterator[Result]:
    """Yield `function(shared, block)` for each block, in order.

    `shared` holds all that is large, is only read, and reaches each worker once.
    It must pickle, as must `function` and the blocks. `prefer` is "threads" for
    work that releases the GIL and "processes" otherwise; `joblib.parallel_config`
    overrides it. Under `verbose`, a block advances a progress bar by its entry in
    `sizes`, by default its length.
    """
    job = uuid.uuid4().hex
    parallel = Parallel(n_jobs=n_jobs, prefer=prefer, return_as="generator")
    results = parallel(delayed(_run)(job, function, shared, block) for block in blocks)
    try:
        if not verbose:
            yield from results
            return
        sizes = sizes or [len(block) for block in blocks]  # type: ignore[arg-type]
        with tqdm(total=sum(sizes), unit=unit) as bar:
            for result, size in zip(results, sizes, strict=True):
                bar.update(size)
                yield result
    except BaseException:
        interrupt.cancel(job)
        raise


def _run(
    job: str, function: Callable[[Shared, Block], Result], shared: Shared, block: Block
) -> Result:
    with interrupt.part_of(job), single_threaded_blas():
        return function(shared, block)


@cache
def _blas_controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_blas_lock = threading.Lock()
_blas_holders = 0
_blas_limit: Any = None


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS on one thread, whose sums do not depend on the number of cores.

    The limit is global to the process, so the last thread to leave lifts it.
    """
    global _blas_holders, _blas_limit
    with _blas_lock:
        if _blas_holders == 0:
            _blas_limit = _blas_controller().limit(limits=1)
        _blas_holders += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_holders -= 1
            if _blas_holders == 0:
                _blas_limit.restore_original_limits()
