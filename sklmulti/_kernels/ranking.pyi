import numpy as np
from numpy.typing import NDArray

def top_of_dense(
    scores: NDArray[np.float64], k: int
) -> tuple[NDArray[np.intp], NDArray[np.float64]]: ...
def top_of_listed(
    scores: NDArray[np.float64],
    labels: NDArray[np.int32],
    indptr: NDArray[np.intp],
    rest: NDArray[np.float64],
    rest_order: NDArray[np.intp],
    k: int,
) -> tuple[NDArray[np.intp], NDArray[np.float64]]: ...
