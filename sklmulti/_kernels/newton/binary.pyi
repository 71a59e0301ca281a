from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ..._utils.compressed import Compressed
from ..._utils.types import Floats, Indices

HAS_AVX512: bool

class NewtonSolver:
    def __init__(
        self,
        n_rows: int,
        n_features: int,
        settings: Any,
        constants: Any,
        checkpoint: Callable[[], None],
    ) -> None: ...
    def fit_labels(
        self,
        rows: Compressed,
        weight: Floats,
        positives: Compressed,
        pos_weight: Floats,
        alpha: Floats,
    ) -> tuple[Floats, ...]: ...
    def fit_pairs(
        self,
        rows: Compressed,
        n_features: int,
        weight: Floats,
        class_starts: Indices,
        pairs: Indices,
        class_weight: Floats,
    ) -> tuple[Any, ...]: ...

def advance_labels(
    scores: Floats,
    direction: NDArray[Any],
    residual: NDArray[Any],
    weight: Floats,
    positives: Compressed,
    parameters: Floats,
    max_limit: float,
    limit_per_total: float,
    squared_hinge: bool,
) -> tuple[Floats, tuple[NDArray[Any], ...]]: ...
