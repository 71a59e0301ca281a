"""Names for types that many modules use."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from typing_extensions import Self as Self
else:  # typing has it from Python 3.11 on
    Self = Any

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
# Each row's best labels, and their scores.
Ranking = tuple[Indices, Floats]
# The built-in `map`, or one that runs on threads.
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
