import numpy as np
from numpy.typing import NDArray

def deal_rows(
    labels: NDArray[np.intp],
    indptr: NDArray[np.intp],
    counts: NDArray[np.intp],
    sizes: NDArray[np.intp],
) -> NDArray[np.intp]: ...
