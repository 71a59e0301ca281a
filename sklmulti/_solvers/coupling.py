"""From the probabilities of pairs of classes to one distribution over all.

This is the second method of Wu, Lin and Weng (JMLR 2004). With r_ij the probability
of class i given that the class is i or j, it minimises

    sum over i < j of (r_ji p_i - r_ij p_j)**2  =  p' Q p,    where sum(p) = 1.
"""

import numpy as np

from .._kernels.pairs import solve_coupling
from .._utils.types import Floats

# No pair may rule a class out altogether, or classes that lose a pair would all tie.
_LEAST = 1e-12


def couple(pairs: Floats, n_classes: int) -> Floats:
    """Return a distribution over the classes for each row of `pairs`.

    Its columns are the pairs i < j in the order of `np.triu_indices`, and hold the
    probability of j against i, r_ji.
    """
    # At the optimum Q p is constant. Q is singular when the pairs agree exactly, but
    # Q + 1 is positive definite, and (Q + 1) p is constant too.
    proba = solve_coupling(np.ascontiguousarray(pairs, np.float64), n_classes, _LEAST)
    np.maximum(proba, 0.0, out=proba)  # the optimum is never negative; rounding is
    return proba / proba.sum(axis=1, keepdims=True)
