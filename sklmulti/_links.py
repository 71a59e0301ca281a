"""From scores to probabilities."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

# The score of a label that is on every training row; its negative, on none. It is
# finite because scikit-learn's metrics refuse infinities.
CERTAIN = 1e30

# The probabilities of those two kinds of label, and the range left to all others.
NEVER = float(np.finfo(np.float64).tiny)
ALWAYS = float(np.nextafter(1.0, 0.0))
LOWEST = 2 * NEVER
HIGHEST = float(np.nextafter(ALWAYS, 0.0))

# The hinge link's value at a score of -1, where most scores of rare labels sit. It
# must be far below 1 / n_labels, or the probabilities would sum to too many labels.
_HINGE_TAIL = 1e-5


def hinge_link(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return (score + 1) / 2, with thin increasing tails outside [-1, 1].

    The expected squared hinge is least at the score 2p - 1, hence this link.
    """
    tail = np.abs(scores)
    np.maximum(tail, 1.0, out=tail)
    tail *= tail
    np.divide(_HINGE_TAIL, tail, out=tail)
    inside = np.clip(scores, -1.0, 1.0)
    tail *= inside
    inside += 1.0
    inside *= 0.5
    return np.subtract(inside, tail, out=inside)


def logistic_link(scores: NDArray[np.float64], exclusive: bool) -> NDArray[np.float64]:
    """Return the sigmoid of the scores; rows sum to 1 if classes are `exclusive`."""
    if exclusive:  # in logarithms, for rows where every class is very unlikely
        return special.softmax(special.log_expit(scores), axis=1)
    return special.expit(scores)
