from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

class Vocabulary:
    size: int
    def add_lines(self, lines: bytes) -> NDArray[Any]: ...
    def lines(self, numbers: NDArray[Any] | None = None) -> bytes: ...
    def views(self) -> NDArray[Any]: ...

class TermLists:
    vocabulary: Vocabulary
    def __init__(
        self,
        texts: list[str],
        vocabulary: Vocabulary | None,
        rules: tuple[int, int, int],
        checkpoint: Callable[[], None],
    ) -> None: ...
    def count_texts(self) -> NDArray[Any]: ...
    def renumber(self, new: NDArray[Any], vocabulary: Vocabulary) -> None: ...
    def weigh(
        self, idf: NDArray[Any], view_ends: list[int], view_weights: Sequence[float]
    ) -> tuple[NDArray[Any], ...]: ...
