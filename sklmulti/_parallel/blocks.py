"""Run blocks of work in parallel, on a team of threads or on joblib's backend."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from joblib import Parallel, delayed, parallel_config
from joblib.parallel import ThreadingBackend, get_active_backend
from numpy.typing import NDArray
from sklearn import config_context, get_config
from tqdm.auto import tqdm

from .._solvers import interrupt
from .._utils.types import Indices
from . import dask
from .shared_data import SharedData, sharing
from .team import current_team, team_of, using_team
from .threads import single_threaded_blas

Shared = TypeVar("Shared")
Block = TypeVar("Block")
Result = TypeVar("Result")


class Workers(NamedTuple):
    """How many threads work, and whether they show a progress bar."""

    n_jobs: int | None = 1
    verbose: int = 0


def split_by_cost(cost: NDArray[Any], n_blocks: int = 64) -> list[Indices]:
    """Group indices into at most `n_blocks` blocks of about equal cost.

    Costly items come first and nearly alone, so that no worker is left with one at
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
    shared: Shared | SharedData,
    blocks: Sequence[Block],
    *,
    n_jobs: int | None,
    prefer: str = "threads",
    verbose: int = 0,
    sizes: Sequence[int] | None = None,
    unit: str = "label",
) -> Iterator[Result]:
    """Yield `function(shared, block)` for each block, in order.

    `shared` holds all that is large, is only read, and reaches each worker once. Wrap
    it with `sharing` to send it once for several calls. It must pickle, as must
    `function` and the blocks. `prefer` is "threads" for work that releases the GIL and
    "processes" otherwise; `joblib.parallel_config` overrides it. A lone block runs in
    the calling thread. Under `verbose`, a block advances a progress bar by its entry in
    `sizes`, by default its length.
    """
    # Worker threads may not change a limit on BLAS that the caller's thread has set.
    with interrupt.new_job() as job, single_threaded_blas(), sharing(shared) as data:
        run = partial(_run, job, get_config(), partial(_on_shared, function))
        results = _dispatch(run, data, blocks, n_jobs, prefer)
        if verbose:
            sizes = list(map(len, blocks)) if sizes is None else sizes  # type: ignore[arg-type]
            results = _with_bar(results, sizes, unit)
        yield from results


@contextmanager
def thread_map(n_jobs: int | None) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` on local threads, for a solver's passes over its own arrays."""
    if (n_threads := count_threads(n_jobs)) == 1:
        with single_threaded_blas():
            yield map
        return
    with (
        interrupt.new_job() as job,
        single_threaded_blas(),
        using_team(n_threads) as team,
    ):
        run = partial(_run, job, get_config())
        yield lambda function, items: team.map(partial(run, function), items)


def map_on_threads(
    function: Callable[[Block], Result], items: Sequence[Block], n_jobs: int | None
) -> list[Result]:
    """Return `function(item)` for each item, from local threads."""
    with thread_map(n_jobs) as threads:
        return list(threads(function, items))


@contextmanager
def meanwhile(
    call: Callable[[], Result], n_jobs: int | None
) -> Iterator[Callable[[], Result]]:
    """Start a call beside the body, and yield a function that waits for its result.

    Both share the same threads. Without threads, the call is made before the body.
    """
    with thread_map(n_jobs) as threads:
        results = threads(lambda _: call(), [None])
        if threads is map:
            results = iter(list(results))
        yield partial(next, results)


def count_threads(n_jobs: int | None) -> int:
    """Return how many local threads `n_jobs` means."""
    if n_jobs == 1:  # which Dask would take for its whole cluster
        return 1
    return min(_count_workers(n_jobs)[1], os.cpu_count() or 1)


def _count_workers(n_jobs: int | None) -> tuple[int, int]:
    """Return `n_jobs` as joblib's configuration has it, and the workers it means."""
    if n_jobs is None and (team := current_team()) is not None:
        n_jobs = team.size  # the configuration does not reach other threads
    elif n_jobs is None:
        # Left to joblib, a preference for threads would drop the configured n_jobs.
        backend, default_n_jobs = get_active_backend(prefer=None, require=None)
        n_jobs = default_n_jobs or backend.default_n_jobs
    return n_jobs, get_active_backend()[0].effective_n_jobs(n_jobs)


def _preference(default: str) -> str:
    """Return "threads" or "processes": what the user's configuration says, if any."""
    with parallel_config() as config:
        if config["require"] == "sharedmem":
            return "threads"
        return config["prefer"] if isinstance(config["prefer"], str) else default


def uses_threads() -> bool:
    """Whether the user's configuration leaves work that prefers threads on them."""
    backend, _ = get_active_backend(prefer=_preference("threads"))
    return type(backend) is ThreadingBackend


def _with_bar(
    results: Iterator[Result], sizes: Sequence[int], unit: str
) -> Iterator[Result]:
    with tqdm(total=sum(sizes), unit=unit) as bar:
        for result, size in zip(results, sizes, strict=True):
            bar.update(size)
            yield result


def _dispatch(
    run: Callable[[Block, Any], Result],
    data: SharedData,
    blocks: Sequence[Block],
    n_jobs: int | None,
    prefer: str,
) -> Iterator[Result]:
    """Yield `run(block, data)` for each block, where the configuration says."""
    (backend, _), (n_jobs, n_workers) = get_active_backend(), _count_workers(n_jobs)
    if len(blocks) < 2 or n_workers == 1:
        yield from (run(block, data) for block in blocks)
        return

    if type(backend).__name__ == "DaskDistributedBackend":
        yield from dask.map_on_cluster(backend, run, data, blocks, n_workers)
        return

    if prefer == "threads" and uses_threads():
        with team_of(n_workers) as team:
            yield from team.map(lambda block: run(block, data), blocks)
        return

    return_as = "generator" if backend.supports_return_generator else "list"
    # Blocks are already sized. Batches of them would leave workers idle at the end.
    parallel = Parallel(
        n_jobs, prefer=_preference(prefer), return_as=return_as, batch_size=1
    )
    yield from parallel(delayed(partial(run, block))(data) for block in blocks)


def _run(
    job: str, config: dict[str, Any], function: Callable[..., Result], *args: Any
) -> Result:
    """Make a call as a part of the caller's job, and under its configuration."""
    with interrupt.part_of(job), config_context(**config), single_threaded_blas():
        interrupt.checkpoint()
        return function(*args)


def _on_shared(function: Callable[..., Result], block: Any, data: SharedData) -> Result:
    try:
        return function(data.get(), block)
    finally:
        data.keep_briefly()
