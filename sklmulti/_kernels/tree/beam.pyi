from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils.compressed import Compressed

class BeamSearch:
    def __init__(self, forest: Any, X: Compressed, beam_size: int) -> None: ...
    def run(
        self,
    ) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.intp]]: ...
