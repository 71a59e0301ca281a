# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: cdivision=True, cpow=True, auto_pickle=False
"""Maps to probabilities, applied to arrays."""

from libc.math cimport exp, log

from .arrays cimport check_size

import numpy as np


def hinge_probas(const double[::1] scores, double floor, double knee):
    """Return the probability of each of a hinge's scores."""
    cdef double[::1] proba = np.empty(scores.shape[0])
    cdef Py_ssize_t i
    with nogil:
        for i in range(scores.shape[0]):
            proba[i] = hinge_proba(scores[i], floor, knee)
    return proba.base


def map_log_odds(double[::1] proba, const double[::1] knots, const double[::1] values):
    """Map the log-odds of probabilities in place, linearly between rising `knots`."""
    check_size("values", len(values), len(knots))
    cdef double[::1] slopes = np.diff(values) / np.diff(knots)
    cdef Py_ssize_t i, k, half, size
    cdef double z
    with nogil:
        for i in range(proba.shape[0]):
            z, k, size = log(proba[i] / (1 - proba[i])), 0, slopes.shape[0]
            while size > 1:
                half = size >> 1
                k += half * (knots[k + half] <= z)
                size -= half
            proba[i] = 1 / (1 + exp(-values[k] - slopes[k] * (z - knots[k])))


def normalise_rows(
    double[:, ::1] proba, const unsigned char[::1] absent, double low, double high
):
    """Scale each row to sum to 1 in place, with `absent` columns at `low`, and clip."""
    check_size("absent", len(absent), proba.shape[1])
    cdef Py_ssize_t i, j
    cdef double total, value
    with nogil:
        for i in range(proba.shape[0]):
            total = 0
            for j in range(proba.shape[1]):
                value = proba[i, j]
                proba[i, j] = value = low if absent[j] or value < low else value
                total += value
            for j in range(proba.shape[1]):
                value = proba[i, j] / total
                proba[i, j] = low if value < low else high if value > high else value
