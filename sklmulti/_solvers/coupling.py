"""From the probabilities of pairs of classes to one distribution over all.

This is the second method of Wu, Lin and Weng (JMLR 2004). With r_ij the probability
of class i given that the class is i or j, it minimises

    sum over i < j of (r_ji p_i - r_ij p_j)**2  =  p' Q p,    where sum(p) = 1.
"""

import numpy as np

from .._utils.types import Floats

# No pair may rule a class out altogether, or classes that lose a pair would all tie.
_LEAST = 1e-12
# Entries of Q held at once: few enough to stay in the cache.
_CHUNK = 2**16


def couple(pairs: Floats, n_classes: int) -> Floats:
    """Return a distribution over the classes for each row of `pairs`.

    Its columns are the pairs i < j in the order of `np.triu_indices`, and hold the
    probability of j against i, r_ji.
    """
    first, second = np.triu_indices(n_classes, 1)
    n_pairs = len(first)
    # Where r_ij stands in a row of [r of first classes, r of second classes, 0].
    place = np.full((n_classes, n_classes), 2 * n_pairs)
    place[first, second] = np.arange(n_pairs)
    place[second, first] = n_pairs + np.arange(n_pairs)
    diagonal = np.arange(n_classes)

    proba = np.empty((len(pairs), n_classes))
    step = max(1, _CHUNK // n_classes**2)
    for start in range(0, len(proba), step):
        won = np.clip(pairs[start : start + step], _LEAST, 1 - _LEAST)
        r = np.hstack([1 - won, won, np.zeros((len(won), 1))]).take(place, axis=1)
        # At the optimum Q p is constant. Q is singular when the pairs agree exactly,
        # but Q + 1 is positive definite, and (Q + 1) p is constant too.
        system = 1 - r * r.transpose(0, 2, 1)
        system[:, diagonal, diagonal] += np.einsum("nji,nji->ni", r, r)
        ones = np.ones((len(r), n_classes, 1))
        proba[start : start + step] = np.linalg.solve(system, ones)[:, :, 0]
    np.maximum(proba, 0.0, out=proba)  # the optimum is never negative; rounding is
    return proba / proba.sum(axis=1, keepdims=True)
