# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""The hinge's link, which the beam search also uses, applied to arrays."""

import numpy as np


def hinge_probas(const double[::1] scores):
    """Return the probability of each score."""
    cdef double[::1] proba = np.empty(scores.shape[0])
    cdef Py_ssize_t i
    with nogil:
        for i in range(scores.shape[0]):
            proba[i] = hinge_proba(scores[i])
    return proba.base
