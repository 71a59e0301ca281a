cimport cython

from .lines cimport Lines

cdef enum:
    OPERATIONS_PER_CHECKPOINT = 50_000_000


cdef struct Buffer:  # memory that grows on demand and keeps its content
    void* data
    size_t size


cdef int reserve(Buffer* buffer, size_t size) except -1 nogil


@cython.final
cdef class Workspace:
    cdef list arrays
    cdef object checkpoint
    cdef double operations

    cdef void* zeros(self, Py_ssize_t size, Py_ssize_t itemsize) except NULL
    cdef double* doubles(self, Py_ssize_t size) except NULL
    cdef int* ints(self, Py_ssize_t size) except NULL
    cdef int* count_up(self, int size) except NULL
    cdef const double* vector(self, str name, array, Py_ssize_t size) except? NULL
    cdef Lines lines(self, str name, matrix, Py_ssize_t count) except *
    cdef int pause(self) except -1 with gil


cdef inline int spend(Workspace space, double operations) except -1 nogil:
    """Count work, and now and then let the caller interrupt it."""
    space.operations += operations
    return space.pause() if space.operations > OPERATIONS_PER_CHECKPOINT else 0
