from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils.compressed import Compressed

def solve_paths(
    design: Any,
    settings: Any,
    positives: Compressed,
    objectives: Any,
    start_coef: Compressed,
    start_intercept: NDArray[np.float64],
    max_iter: NDArray[np.int32],
    checkpoint: Callable[[], None],
) -> tuple[NDArray[Any], ...]: ...
def largest_gradient(
    design: Any,
    settings: Any,
    positives: Compressed,
    pos_weight: NDArray[np.float64],
    checkpoint: Callable[[], None],
) -> float: ...
