"""The hinge solver's memory, and its checkpoints."""

cimport cython
from libc.stdlib cimport realloc

from ..arrays cimport Csr, check_size, csr_of, doubles_of

import numpy as np


@cython.final
cdef class Workspace:
    """Owns the arrays that the solver points into."""

    def __init__(self, checkpoint):
        self.arrays, self.checkpoint = [], checkpoint

    cdef void* zeros(self, Py_ssize_t size, Py_ssize_t itemsize) except NULL:
        cdef unsigned char[::1] raw = np.zeros((size + 1) * itemsize, np.uint8)
        self.arrays.append(raw)
        return &raw[0]

    cdef double* doubles(self, Py_ssize_t size) except NULL:
        return <double*> self.zeros(size, sizeof(double))

    cdef int* ints(self, Py_ssize_t size) except NULL:
        return <int*> self.zeros(size, sizeof(int))

    cdef int* count_up(self, int size) except NULL:
        cdef int[::1] numbers = np.arange(size + 1, dtype=np.intc)
        self.arrays.append(numbers)
        return &numbers[0]

    cdef const double* vector(self, str name, array, Py_ssize_t size) except? NULL:
        """Point into an array, which must have `size` entries."""
        self.arrays.append(array)
        return doubles_of(name, array, size)

    cdef Lines lines(self, str name, matrix, Py_ssize_t count) except *:
        """Point into a `Compressed` matrix, which must have `count` lines."""
        cdef Csr A = csr_of(matrix)
        check_size(name, A.n_rows, count)
        self.arrays.append(matrix)
        return Lines(A.data, A.indices, A.indptr, count)

    cdef int pause(self) except -1 with gil:
        self.operations = 0
        self.checkpoint()
        return 0


cdef int reserve(Buffer* buffer, size_t size) except -1 nogil:
    cdef void* larger
    if size > buffer.size or buffer.data == NULL:
        size += size // 2 + 1
        larger = realloc(buffer.data, size)
        if larger == NULL:
            return out_of_memory(size)
        buffer[0] = Buffer(larger, size)
    return 0


cdef int out_of_memory(size_t size) except -1 with gil:
    raise MemoryError(f"The hinge solver could not allocate {size:,} bytes.")
