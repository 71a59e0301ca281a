import numpy as np
from numpy.typing import NDArray

from ..._utils.compressed import Compressed

_Lanes = NDArray[np.float64]

WIDTH: int
HAS_AVX512: bool

def zeros(*shape: int) -> _Lanes: ...
def evaluate(
    scores: _Lanes,
    direction: _Lanes,
    step: _Lanes,
    cost: _Lanes,
    moved: _Lanes,
    residual: _Lanes,
    curvature: _Lanes,
) -> _Lanes: ...

class SparseProducts:
    def __init__(self, X: Compressed, n_columns: int) -> None: ...
    def scores(self, coef: _Lanes, intercept: _Lanes, out: _Lanes) -> None: ...
    def hessian(
        self, curvature: _Lanes, coef: _Lanes, intercept: _Lanes, out: _Lanes
    ) -> None: ...
    def moments(self, residual: _Lanes, curvature: _Lanes, out: _Lanes) -> None: ...

class NewtonSystem:
    alphas: _Lanes
    direction: _Lanes
    solution: _Lanes
    def __init__(
        self, size: int, capacity: int, damping: float, resolution: float
    ) -> None: ...
    def start(
        self,
        coef: _Lanes,
        moments: _Lanes,
        sum_residual: _Lanes,
        inverse_curvature: _Lanes,
    ) -> _Lanes: ...
    def advance(self, product: _Lanes, norm: _Lanes, active: _Lanes) -> _Lanes: ...
    def overlaps(self, coef: _Lanes) -> _Lanes: ...
    def move(self, coef: _Lanes, step: _Lanes) -> None: ...
