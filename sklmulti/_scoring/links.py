"""From scores to probabilities."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .._kernels.link import hinge_probas
from .._utils.types import Floats, Mask

# The score of a label that is on every training row; its negative, on none. It is
# finite because scikit-learn's metrics refuse infinities.
CERTAIN = 1e30

# The probabilities of those two kinds of label, and the range left to all others.
NEVER = float(np.finfo(np.float64).tiny)
ALWAYS = float(np.nextafter(1.0, 0.0))
LOWEST = 2 * NEVER
HIGHEST = float(np.nextafter(ALWAYS, 0.0))


@dataclass(frozen=True)
class Link:
    """A model's map from scores to probabilities that lie strictly inside (0, 1).

    `function` returns a new array. Unless the classes are `exclusive`, so that each
    row is scaled to sum to 1, a link of sparse scores must act on each score alone.
    """

    function: Callable[[Floats], Floats]
    exclusive: bool
    absent: Mask  # the labels that were on no training row
    always: Mask  # and those that were on all

    def __call__(self, scores: Floats) -> Floats:
        """Return the probabilities of scores whose last axis is the labels."""
        proba = self.function(scores)
        if self.exclusive:
            proba[:, self.absent] = 0.0
            proba = np.maximum(proba, LOWEST)
            proba /= proba.sum(axis=1, keepdims=True)
        np.clip(proba, LOWEST, HIGHEST, out=proba)
        proba[..., self.absent] = NEVER
        proba[..., self.always] = ALWAYS
        return proba

    def of_entries(self, scores: Floats) -> Floats:
        """Return the probabilities of single scores, of labels that vary."""
        proba = self.function(scores)
        return np.clip(proba, LOWEST, HIGHEST, out=proba)


def hinge_link(scores: Floats) -> Floats:
    """Return (score + 1) / 2, with thin increasing tails outside [-1, 1]."""
    return hinge_probas(scores.ravel()).reshape(scores.shape)


def normalised_expit(scores: Floats) -> Floats:
    """Return the sigmoid of the scores, with each row scaled to sum to 1."""
    # In logarithms, for rows where every class is very unlikely.
    return special.softmax(special.log_expit(scores), axis=1)
