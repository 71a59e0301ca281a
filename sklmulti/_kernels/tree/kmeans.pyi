import numpy as np
from numpy.typing import NDArray

from ..._utils.compressed import Compressed

class Halver:
    def __init__(self, X: Compressed, labels: Compressed, n_features: int) -> None: ...
    def halve(
        self,
        labels: NDArray[np.int32],
        sample: NDArray[np.int32],
        first: int,
        second: int,
    ) -> None: ...
