"""The memory of a compiled solver, and its checkpoints."""

cimport cython
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

from .arrays cimport check_size, csr_of, doubles_of

import numpy as np

cdef enum:
    CACHE_LINE = 64


@cython.final
cdef class Workspace:
    """Keeps alive the arrays that a solver points into."""

    def __init__(self, checkpoint):
        self.arrays, self.checkpoint = [], checkpoint

    cdef void* zeros(self, Py_ssize_t size, Py_ssize_t itemsize) except NULL:
        """Return a new array with one spare item, which starts on a cache line."""
        cdef unsigned char[::1] raw = np.zeros((size + 1) * itemsize + CACHE_LINE, "B")
        self.arrays.append(raw.base)
        return &raw[(CACHE_LINE - <size_t> &raw[0] % CACHE_LINE) % CACHE_LINE]

    cdef double* doubles(self, Py_ssize_t size) except NULL:
        return <double*> self.zeros(size, sizeof(double))

    cdef int* ints(self, Py_ssize_t size) except NULL:
        return <int*> self.zeros(size, sizeof(int))

    cdef const double* vector(self, str name, array, Py_ssize_t size) except? NULL:
        """Point into an array, which must have `size` entries."""
        self.arrays.append(array)
        return doubles_of(name, array, size)

    cdef Csr matrix(self, str name, arrays, Py_ssize_t n_rows) except *:
        """Point into a `Compressed` matrix, which must have `n_rows` rows."""
        cdef Csr matrix = csr_of(arrays)
        check_size(name, matrix.n_rows, n_rows)
        self.arrays.append(arrays)
        return matrix


@cython.final
cdef class Buffer:
    """Memory that can grow without the GIL, and keeps its content when it does."""

    def __dealloc__(self):
        free(self.data)

    cdef void* reserve(self, size_t n_bytes) except NULL nogil:
        """Make room for at least `n_bytes`, and return where they start."""
        cdef void* larger
        if n_bytes > self.size or self.data == NULL:
            n_bytes += n_bytes // 2 + 1
            larger = realloc(self.data, n_bytes)
            if larger == NULL:
                with gil:
                    raise MemoryError(f"A solver could not allocate {n_bytes:,} bytes.")
            self.data, self.size = larger, n_bytes
        return self.data

    cdef to_array(self, Py_ssize_t size, dtype):
        """Return a copy of the first `size` items."""
        array = np.empty(size, dtype)
        cdef unsigned char[::1] raw = array.view(np.uint8)
        if size:
            memcpy(&raw[0], self.data, len(raw))
        return array
