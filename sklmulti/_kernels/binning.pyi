from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._utils.compressed import Compressed
from .._utils.types import Floats

N_BINS: int
MIDDLE_BIN: int
BIN_WIDTH: float

def log_odds_at(bins: ArrayLike) -> Floats: ...
def bins_of(proba: Floats) -> NDArray[np.int32]: ...
def count_batch(
    listed: Compressed,
    rest: Floats,
    truth: Compressed,
    weight: Floats,
    floor: NDArray[np.int32],
    pooled: NDArray[np.uint8],
) -> tuple[tuple[NDArray[Any], ...], Floats, NDArray[np.int32]]: ...
