"""Maps to probabilities, applied to arrays."""

cimport cython
from libc.math cimport exp, log
from libc.string cimport memcpy, memset

from .arrays cimport check_size
from .lanes cimport (
    LARGEST_DECAY, N_LANES, by_sign, count_vectors, decay, dispatched, lanes, load,
    magnitude, store,
)

import numpy as np


cdef dispatched _sigmoids(
    const double* scores, Py_ssize_t size, double* out
) noexcept nogil:
    """Every score takes the same path, wherever it stands. `out` may be `scores`."""
    cdef Py_ssize_t vector, first, k, count
    cdef double[N_LANES] given, found
    cdef lanes z, e
    for vector in range(count_vectors(size)):
        first = vector * N_LANES
        count = min(size - first, <Py_ssize_t> N_LANES)
        if count == N_LANES:
            store(given, 0, load(scores, vector))
        else:
            for k in range(N_LANES):
                given[k] = scores[first + min(k, count - 1)]
        z = load(given, 0)
        e = decay(magnitude(z))
        store(found, 0, by_sign(z, e, 1) / (1 + e))
        for k in range(count):  # beyond the range of `decay`, the sigmoid is exp
            out[first + k] = found[k] if given[k] > -LARGEST_DECAY else exp(given[k])


@cython.boundscheck(False)  # an empty array has an address too
def sigmoids(const double[::1] scores):
    """Return 1 / (1 + exp(-score)), several times faster than SciPy does."""
    cdef double[::1] proba = np.empty(scores.shape[0])
    with nogil:
        _sigmoids(&scores[0], scores.shape[0], &proba[0])
    return proba.base


@cython.boundscheck(False)
def hinge_probas(const double[::1] scores, double floor, double knee):
    """Return the probability of each of a hinge's scores."""
    cdef Py_ssize_t size = scores.shape[0]
    cdef double[::1] proba = np.empty(size + N_LANES)
    with nogil:
        memcpy(&proba[0], &scores[0], size * sizeof(double))
        memset(&proba[size], 0, N_LANES * sizeof(double))
        hinge_link(&proba[0], size, 1, floor, knee)
    return proba.base[:size]


def map_log_odds(double[::1] proba, const double[::1] knots, const double[::1] values):
    """Map the log-odds of probabilities in place, linearly between rising `knots`."""
    check_size("values", len(values), len(knots))
    cdef Py_ssize_t i, k, half, size
    cdef double z, slope
    with nogil:
        for i in range(proba.shape[0]):
            z, k, size = log(proba[i] / (1 - proba[i])), 0, knots.shape[0] - 1
            while size > 1:
                half = size >> 1
                k += half * (knots[k + half] <= z)
                size -= half
            slope = (values[k + 1] - values[k]) / (knots[k + 1] - knots[k])
            proba[i] = values[k] + slope * (z - knots[k])
        if proba.shape[0]:
            _sigmoids(&proba[0], proba.shape[0], &proba[0])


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
