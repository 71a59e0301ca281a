"""Send what a job's blocks share to other processes, pickled and unpickled once."""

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
# How long a worker keeps the data after a block, in case another one follows.
KEEP_SECONDS = 3.0

_received: "WeakValueDictionary[str, SharedData]" = WeakValueDictionary()
_timers: "WeakValueDictionary[str, threading.Timer]" = WeakValueDictionary()


class SharedData:
    """Any object, which is pickled only if it has to leave the process.

    joblib pickles a task's arguments anew for every task. This object is reduced to
    the same few byte arrays each time, so that texts and sub-models reach shared memory
    as numbers do, and a worker that has unpickled it does not do so again.
    """

    def __init__(self, job: str, contents: Any, pieces: Pieces | None = None) -> None:
        self._job, self._contents, self._pieces = job, contents, pieces
        self._is_copy = self._is_pickled = pieces is not None
        self._lock = threading.Lock()
        # Its copy on a Dask cluster, and what takes that away when the job is over.
        self.future: Any = None
        self.clean_up = ExitStack()

    def get(self) -> Any:
        """Return the contents."""
        with self._lock:
            if self._is_pickled and self._pieces is not None:
                self._pieces = [_usable(piece) for piece in self._pieces]
                stream, *buffers = (piece.data for piece in self._pieces)
                self._contents = pickle.loads(stream, buffers=buffers)
                self._is_pickled = False
        return self._contents

    def keep_briefly(self) -> None:
        """Keep a worker's copy alive a while, as nothing marks a job's last block."""
        if self._is_copy:
            if (earlier := _timers.get(self._job)) is not None:
                earlier.cancel()
            timer = threading.Timer(KEEP_SECONDS, lambda: self)
            timer.daemon = True
            timer.start()
            _timers[self._job] = timer

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            if self._pieces is None:
                self._pieces = _pickle_in_pieces(self._contents)
        return _receive, (self._job, self._pieces)


@contextmanager
def sharing(contents: Any) -> Iterator[SharedData]:
    """Wrap `contents`, unless that has been done. A cluster keeps it until the end."""
    if isinstance(contents, SharedData):
        yield contents
        return
    shared = SharedData(uuid.uuid4().hex, contents)
    with shared.clean_up:
        yield shared


def _pickle_in_pieces(contents: Any) -> Pieces:
    large: Pieces = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < LARGE:
            return True
        large.append(np.frombuffer(buffer.raw(), np.uint8))
        return False

    # cloudpickle, as in joblib, for lambdas and for classes defined in a notebook.
    stream = cloudpickle.dumps(contents, protocol=5, buffer_callback=stays_inside)
    return [np.frombuffer(stream, np.uint8), *large]


def _usable(piece: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if isinstance(piece, np.memmap) and os.name == "posix":
        # joblib's caller waits until joblib's maps of a file are closed, so the data
        # that a worker keeps needs a map of its own. That survives the file's deletion.
        return np.memmap(str(piece.filename), np.uint8, "r", piece.offset, piece.shape)
    # A network buffer may start anywhere, and kernels need aligned numbers.
    return piece.copy() if piece.ctypes.data % 8 else piece


def _receive(job: str, pieces: Pieces) -> SharedData:
    return _received.setdefault(job, SharedData(job, None, pieces))
