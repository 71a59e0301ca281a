from typing import Any

from numpy.typing import NDArray

def all_within(values: NDArray[Any], low: float, high: float) -> bool: ...
def is_canonical(
    indices: NDArray[Any], indptr: NDArray[Any], n_columns: int
) -> bool: ...
