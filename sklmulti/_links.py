"""From scores to probabilities."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ._kernels.link import hinge_probas

# The score of a label that is on every training row; its negative, on none. It is
# finite because scikit-learn's metrics refuse infinities.
CERTAIN = 1e30

# The probabilities of those two kinds of label, and the range left to all others.
NEVER = float(np.finfo(np.float64).tiny)
ALWAYS = float(np.nextafter(1.0, 0.0))
LOWEST = 2 * NEVER
HIGHEST = float(np.nextafter(ALWAYS, 0.0))


def hinge_link(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return (score + 1) / 2, with thin increasing tails outside [-1, 1]."""
    return hinge_probas(scores.ravel()).reshape(scores.shape)


def logistic_link(scores: NDArray[np.float64], exclusive: bool) -> NDArray[np.float64]:
    """Return the sigmoid of the scores; rows sum to 1 if classes are `exclusive`."""
    if exclusive:  # in logarithms, for rows where every class is very unlikely
        return special.softmax(special.log_expit(scores), axis=1)
    return special.expit(scores)
