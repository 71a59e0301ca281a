import numpy as np
from numpy.typing import NDArray

from .._utils.compressed import Compressed

def top_of_dense(
    scores: NDArray[np.float64], k: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]: ...
def top_of_listed(
    listed: Compressed,
    rest: NDArray[np.float64],
    rest_order: NDArray[np.intp],
    k: int,
) -> tuple[NDArray[np.intp], NDArray[np.float64]]: ...
def labels_above(
    listed: Compressed, rest_array: NDArray[np.float64], cut_array: NDArray[np.float64]
) -> tuple[NDArray[np.intc], NDArray[np.intc]]: ...
