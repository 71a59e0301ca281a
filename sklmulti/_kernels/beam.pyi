import numpy as np
from numpy.typing import NDArray

from .._solvers.compressed import Compressed
from .._solvers.tree import Forest

class Search:
    def __init__(self, forest: Forest, X: Compressed, beam_size: int) -> None: ...
    def run(
        self,
    ) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.intp]]: ...
