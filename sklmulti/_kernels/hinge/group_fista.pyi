from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ..._utils.compressed import Compressed
from ..._utils.types import Floats

WIDTH: int

class GroupFista:
    def __init__(self, rows: Any, checkpoint: Callable[[], None]) -> None: ...
    def fit(
        self,
        positives: Compressed,
        start: Compressed,
        parameters: Floats,
        settings: tuple[bool, float, int, tuple[int, ...]],
    ) -> tuple[NDArray[Any], list[bool]]: ...
