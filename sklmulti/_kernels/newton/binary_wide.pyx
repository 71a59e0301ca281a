# distutils: define_macros=N_LANES=8
"""The kernels of `binary` built with N_LANES=8, for CPUs that have AVX-512."""

include "binary.pyx"
