import numpy as np
from numpy.typing import NDArray

from ..._utils.compressed import Compressed

def add_product(
    A: Compressed,
    B: NDArray[np.float64],
    out: NDArray[np.float64],
    targets: NDArray[np.int32],
) -> None: ...
