from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils.compressed import Compressed

def add_product(
    A: Compressed,
    B: NDArray[np.float64],
    out: NDArray[np.float64],
    targets: NDArray[np.int32],
) -> None: ...
def add_curvature(
    dense: NDArray[Any],
    sparse: Compressed,
    entries: Any,
    vectors: NDArray[Any],
    out: NDArray[Any],
) -> None: ...
def search_line(derivatives: Callable[[float], tuple[float, float]]) -> float: ...
