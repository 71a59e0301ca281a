from typing import Any

from ..._utils.types import Floats

def combine(out: Floats, kept: Any, x: Floats, factor: Any) -> None: ...
def precondition(
    remainder: Floats,
    first: Floats,
    variance: Floats,
    alpha: Any,
    inverse_curvature: Any,
    shift_invariant: bool,
    damping: float,
    resolution: float,
    out: Floats,
) -> tuple[Floats, Floats]: ...
