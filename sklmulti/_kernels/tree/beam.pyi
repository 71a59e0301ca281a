from typing import Any

from numpy.typing import NDArray

from ..._utils.compressed import Compressed

class ForestIndex:
    def __init__(self, forest: Any) -> None: ...
    def search(
        self, X: Compressed, beam_size: int, link: tuple[float, float, float]
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
