"""Carry what a job's blocks share to other processes, packed and unpacked once."""

import os
import pickle
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle
import numpy as np
from numpy.typing import NDArray

Pieces = list[NDArray[np.uint8]]

# Arrays of this many bytes stay outside the pickle, uncopied. It is the size above
# which joblib puts an array in shared memory for its worker processes.
LARGE = 2**20
# How long a worker keeps a parcel after a block, in case another one follows.
LINGER_SECONDS = 3.0

_received: "WeakValueDictionary[str, Parcel]" = WeakValueDictionary()
_lingering: "WeakValueDictionary[str, threading.Timer]" = WeakValueDictionary()


class Parcel:
    """Any object, which is pickled only if it has to leave the process.

    joblib pickles a task's arguments anew for every task. A parcel answers each time
    with the same few byte arrays, so that texts and sub-models reach shared memory
    as numbers do, and a worker that has opened it does not open it again.
    """

    def __init__(self, job: str, contents: Any, pieces: Pieces | None = None) -> None:
        self._job, self._contents, self._pieces = job, contents, pieces
        self._travelled = self._sealed = pieces is not None
        self._lock = threading.Lock()
        # Its copy on a Dask cluster, and what takes that away when the job is over.
        self.future: Any = None
        self.clean_up = ExitStack()

    def open(self) -> Any:
        """Return the contents."""
        with self._lock:
            if self._sealed and self._pieces is not None:
                self._pieces = [_adopt(piece) for piece in self._pieces]
                stream, *buffers = (piece.data for piece in self._pieces)
                self._contents = pickle.loads(stream, buffers=buffers)
                self._sealed = False
        return self._contents

    def linger(self) -> None:
        """Stay in this worker a while: nothing tells it which block is the last."""
        if self._travelled:
            if (earlier := _lingering.get(self._job)) is not None:
                earlier.cancel()
            timer = threading.Timer(LINGER_SECONDS, lambda: self)
            timer.daemon = True
            timer.start()
            _lingering[self._job] = timer

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            if self._pieces is None:
                self._pieces = _pack(self._contents)
        return _receive, (self._job, self._pieces)


@contextmanager
def parcel_of(contents: Any) -> Iterator[Parcel]:
    """Yield a parcel that a cluster keeps until the end, or the one that is given."""
    if isinstance(contents, Parcel):
        yield contents
        return
    parcel = Parcel(uuid.uuid4().hex, contents)
    with parcel.clean_up:
        yield parcel


def _pack(contents: Any) -> Pieces:
    large: Pieces = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < LARGE:
            return True
        large.append(np.frombuffer(buffer.raw(), np.uint8))
        return False

    # cloudpickle, as in joblib, for lambdas and for classes defined in a notebook.
    stream = cloudpickle.dumps(contents, protocol=5, buffer_callback=stays_inside)
    return [np.frombuffer(stream, np.uint8), *large]


def _adopt(piece: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if isinstance(piece, np.memmap) and os.name == "posix":
        # joblib's caller waits until its own maps are closed. It can unlink the file
        # under this one.
        return np.memmap(str(piece.filename), np.uint8, "r", piece.offset, piece.shape)
    # A network buffer may start anywhere, and kernels need aligned numbers.
    return piece.copy() if piece.ctypes.data % 8 else piece


def _receive(job: str, pieces: Pieces) -> Parcel:
    return _received.setdefault(job, Parcel(job, None, pieces))
