import numpy as np
from numpy.typing import NDArray

def hinge_probas(scores: NDArray[np.float64]) -> NDArray[np.float64]: ...
