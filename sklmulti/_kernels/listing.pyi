from typing import Any

from numpy.typing import NDArray

from .._utils.compressed import Compressed
from .._utils.types import Floats

def list_scores(
    rows: Compressed, by_feature: Compressed, intercept: Floats
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
def all_scores(
    rows: Compressed, by_feature: Compressed, intercept: Floats
) -> Floats: ...
