# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: cdivision=True
"""The kernels of `sigmoid` with eight lanes, for CPUs that have AVX-512."""


cdef extern from *:
    """
    #define N_LANES 8
    """

include "sigmoid.pyx"
