# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: cdivision=True
"""The passes of Newton's method for the logistic loss, on `WIDTH` labels at once.

Every array of floats has a last axis of `WIDTH`, one lane per label.
"""

import numpy as np

from libc.string cimport memset


cdef extern from *:
    """
    #ifndef N_LANES
    #define N_LANES 4
    #endif
    """

cdef extern from "lanes.h" nogil:
    ctypedef double lanes
    ctypedef void dispatched
    enum: N_LANES
    lanes splat(double x)
    lanes by_sign(lanes x, lanes if_negative, lanes otherwise)
    lanes decay(lanes x)
    bint has_avx512()

WIDTH = N_LANES
HAS_AVX512 = has_avx512()


def zeros(*shape):
    """Return zeros of shape (*shape, WIDTH), in which no row straddles a cache line."""
    size = N_LANES
    for length in shape:
        size *= length
    cdef double[::1] memory = np.zeros(size + N_LANES)
    start = (-<size_t>&memory[0] % sizeof(lanes)) // sizeof(double)
    return memory.base[start : start + size].reshape(*shape, N_LANES)


cdef lanes* rows(double[:, ::1] array, Py_ssize_t n_rows) except NULL:
    if array.shape[0] != n_rows or array.shape[1] != N_LANES:
        raise ValueError(f"Expected an array of shape {(n_rows, N_LANES)}.")
    return <lanes*>&array[0, 0]


cdef lanes* row(array) except NULL:
    return rows(array[None], 1)


include "sigmoid_rows.pxi"
include "sigmoid_system.pxi"
