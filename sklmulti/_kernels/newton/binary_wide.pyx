# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: cdivision=True
"""The kernels of `binary` built with N_LANES=8, for CPUs that have AVX-512."""

include "binary.pyx"
