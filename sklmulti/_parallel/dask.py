"""Run blocks on the Dask cluster of joblib's active backend."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from joblib import parallel_config

from .shared_data import SharedData

# When a worker dies, Dask counts a failure for every task that was queued on it, so few
# tasks are sent ahead.
BLOCKS_PER_WORKER = 2


def map_on_cluster(
    backend: Any,
    run: Callable[[Any, SharedData], Any],
    shared: SharedData,
    blocks: Sequence[Any],
    n_workers: int,
) -> Iterator[Any]:
    """Yield `run(block, shared)` for each block, in order.

    The blocks go straight to the backend's client. joblib would wait for ever for a
    task that Dask has given up on, such as one that kills worker after worker.
    """
    from distributed import as_completed

    client, unsent = backend.client, enumerate(blocks)
    finishing = as_completed(loop=client.loop)
    running: dict[Any, int] = {}
    results: dict[int, Any] = {}

    if shared.future is None:
        shared.future = shared.clean_up.enter_context(_share(client, shared))

    def send(count: int) -> None:
        for i, block in islice(unsent, count):
            task = partial(_run_block, run, block)
            future = client.submit(
                task, shared.future, pure=False, **backend.submit_kwargs
            )
            running[future] = i
            finishing.add(future)

    # Inside a worker, the backend's context frees the thread that waits here.
    with backend.retrieval_context():
        try:
            send(BLOCKS_PER_WORKER * n_workers)
            for i in range(len(blocks)):
                while i not in results:
                    future = next(finishing)
                    send(1)
                    results[running[future]] = future.result()
                    del running[future]
                    future.release()
                yield results.pop(i)
        finally:
            for future in running:
                future.release()


@contextmanager
def _share(client: Any, shared: SharedData) -> Iterator[Any]:
    """Yield a Dask future of the shared data, which each worker fetches once.

    It is the result of a task. The scheduler can run that again when the workers
    that hold it die, whereas scattered data would be gone.
    """
    import dask

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        future = client.submit(_identity, shared, pure=False)
    # Dask deletes a worker's copy between two blocks, unless as many tasks wait for
    # the data as there are copies. These wait for a resource that no worker has.
    copies = [future] * len(client.nthreads())
    pins = client.map(
        _identity, copies, key="keep-copy", pure=False, resources={"never": 1}
    )
    try:
        yield future
    finally:
        for held in (*pins, future):
            held.release()


def _identity(shared: SharedData) -> SharedData:
    return shared


def _run_block(
    run: Callable[[Any, SharedData], Any], block: Any, shared: SharedData
) -> Any:
    # A base estimator's own parallel calls would send X out again for every label.
    with parallel_config(backend="sequential"):
        return run(block, shared)
