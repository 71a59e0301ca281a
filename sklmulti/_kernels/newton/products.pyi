from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ..._utils.compressed import Compressed
from ..._utils.types import Floats

def add_product(
    A: Compressed, B: Floats, out: Floats, targets: NDArray[Any]
) -> None: ...
def add_curvature(
    dense: NDArray[Any],
    sparse: Compressed,
    entries: Any,
    vectors: NDArray[Any],
    out: NDArray[Any],
) -> None: ...
def search_line(derivatives: Callable[[float], tuple[float, float]]) -> float: ...
def combine(out: Floats, kept: Any, x: Floats, factor: Any) -> None: ...
def precondition(
    remainder: Floats,
    first: Floats,
    variance: Floats,
    alpha: Any,
    inverse_curvature: Any,
    shift_invariant: bool,
    out: Floats,
) -> tuple[Floats, Floats]: ...
