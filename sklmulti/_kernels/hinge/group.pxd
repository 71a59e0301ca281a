# A group of labels whose floats lie side by side, so that one pass over X serves all.

from ..lanes cimport N_SINGLES, singles

cdef enum:
    VECTORS = 2  # so that the weights of one feature fill a cache line
    LABELS = VECTORS * N_SINGLES


cdef inline singles* of(float* array) noexcept nogil:
    return <singles*> array


cdef inline aligned(Py_ssize_t size):
    """Return zeros that start on a cache line."""
    import numpy as np

    cdef float[::1] memory = np.zeros(size + 16, np.float32)
    cdef Py_ssize_t start = (-<size_t> &memory[0] % 64) // sizeof(float)
    return memory.base[start : start + size]
