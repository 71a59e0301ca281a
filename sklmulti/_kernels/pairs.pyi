from typing import Any

from numpy.typing import NDArray

from .._utils.types import Floats

def net_gain(pairs: NDArray[Any], n_classes: int) -> Floats: ...
def solve_coupling(pairs: Floats, n_classes: int, least: float) -> Floats: ...
