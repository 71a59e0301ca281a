from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils.compressed import Compressed
from ..._utils.types import Floats, Indices

ENTRY: np.dtype[Any]

def average_intercepts(state: Floats) -> Floats: ...
def gather(
    segments: Sequence[Any], features: NDArray[np.int32]
) -> tuple[Indices, NDArray[Any]]: ...

class Learner:
    def __init__(
        self,
        indptr: Indices,
        entries: NDArray[Any],
        labels: Indices,
        rules: Floats,
        state: Floats,
    ) -> None: ...
    def weights(self) -> tuple[Floats, NDArray[np.int32], NDArray[np.int32]]: ...
    def entries(self) -> tuple[Indices, NDArray[Any]]: ...
    def learn(
        self,
        rows: Compressed,
        marks: Compressed,
        weight: Floats,
        state: Floats,
        squared: bool,
        checkpoint: Callable[[], None],
    ) -> None: ...
