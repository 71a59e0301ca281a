"""What blocks need on a Dask cluster, beyond joblib's backend for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from joblib import parallel_config

from .parcel import Parcel


@contextmanager
def share(client: Any, parcel: Parcel) -> Iterator[Any]:
    """Yield a Dask future of the parcel, which each worker fetches once.

    It is the result of a task. The scheduler can run that again when the workers
    that hold it die, whereas scattered data would be gone.
    """
    import dask

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        future = client.submit(_shared_data, parcel, pure=False)
    # Dask deletes a worker's copy between two blocks, unless as many tasks wait for
    # the data as there are copies. These wait for a resource that no worker has.
    copies = [future] * len(client.nthreads())
    pins = client.map(
        _shared_data, copies, key="keep-copy", pure=False, resources={"never": 1}
    )
    try:
        yield future
    finally:
        for held in (*pins, future):
            held.release()


def _shared_data(parcel: Parcel) -> Parcel:
    return parcel


def run_block(run: Callable[[Any, Parcel], Any], block: Any, parcel: Any) -> Any:
    """Call `run` on a worker, with the parcel that `share` has sent."""
    if not isinstance(parcel, Parcel):
        parcel = parcel.result()  # one worker was left, so joblib runs blocks itself
    # A base estimator's own parallel calls would send X out again for every label.
    with parallel_config(backend="sequential"):
        return run(block, parcel)
