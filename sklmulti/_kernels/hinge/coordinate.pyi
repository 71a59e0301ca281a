from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ..._utils.compressed import Compressed
from ..._utils.types import Floats

WIDTH: int

class CoordinateAscent:
    def __init__(
        self,
        data: NDArray[Any],
        indices: NDArray[Any],
        indptr: NDArray[Any],
        n_features: int,
        weight: NDArray[Any],
        square: NDArray[Any],
        options: dict[str, Any],
        checkpoint: Callable[[], None],
    ) -> None: ...
    def fit(self, positives: Compressed, parameters: Floats) -> tuple[Any, ...]: ...
