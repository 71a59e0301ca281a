from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._solvers.compressed import Compressed
from .._solvers.hinge import Settings
from .._solvers.hinge_design import Design

def solve_paths(
    design: Design,
    settings: Settings,
    positives: Compressed,
    pos_weight: NDArray[np.float64],
    start_coef: Compressed,
    start_intercept: NDArray[np.float64],
    checkpoint: Callable[[], None],
) -> tuple[NDArray[Any], ...]: ...
def largest_gradient(
    design: Design,
    settings: Settings,
    positives: Compressed,
    pos_weight: NDArray[np.float64],
    checkpoint: Callable[[], None],
) -> float: ...
