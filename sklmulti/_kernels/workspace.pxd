cimport cython

from .arrays cimport Csr

cdef enum:
    OPERATIONS_PER_CHECKPOINT = 50_000_000


@cython.final
cdef class Workspace:
    cdef list arrays
    cdef object checkpoint
    cdef double operations

    cdef void* zeros(self, Py_ssize_t size, Py_ssize_t itemsize) except NULL
    cdef double* doubles(self, Py_ssize_t size) except NULL
    cdef int* ints(self, Py_ssize_t size) except NULL
    cdef const double* vector(self, str name, array, Py_ssize_t size) except? NULL
    cdef Csr matrix(self, str name, arrays, Py_ssize_t n_rows) except *


@cython.final
cdef class Buffer:
    cdef void* data
    cdef size_t size

    cdef void* reserve(self, size_t n_bytes) except NULL nogil
    cdef to_array(self, Py_ssize_t size, dtype)


cdef inline int spend(Workspace space, double operations) except -1 nogil:
    """Count some arithmetic, and now and then let the caller interrupt the solver."""
    space.operations += operations
    if space.operations > OPERATIONS_PER_CHECKPOINT:
        space.operations = 0
        with gil:
            space.checkpoint()
    return 0
