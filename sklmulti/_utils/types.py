"""Names for types that many modules use."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
# Each row's best labels, and their scores.
Ranking = tuple[Indices, Floats]
# The built-in `map`, or one that runs on threads.
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
