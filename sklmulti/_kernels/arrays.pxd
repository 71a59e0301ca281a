# cython: boundscheck = False
# Pointers into NumPy arrays whose sizes have been checked. The caller keeps the arrays
# alive. Bounds are never checked here, because an empty array has an address too.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer


cdef struct Csr:  # or a CSC matrix, whose columns are then the rows here
    const double* data
    const int* indices
    const Py_ssize_t* indptr
    Py_ssize_t n_rows


cdef inline int check_size(str name, Py_ssize_t size, Py_ssize_t expected) except -1:
    if size != expected:
        raise ValueError(f"{name} must have the size {expected}; got {size}.")
    return 0


cdef inline void* address_of(array, Py_ssize_t item_size) except? NULL:
    """Point into an array. Memoryviews would take longer than the work on one row."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void* address = view.buf
    cdef Py_ssize_t found = view.itemsize
    PyBuffer_Release(&view)
    check_size("An item", found, item_size)
    return address


cdef inline double* doubles_of(str name, array, Py_ssize_t size) except? NULL:
    check_size(name, array.size, size)
    return <double*> address_of(array, sizeof(double))


cdef inline int* ints_of(array) except? NULL:
    return <int*> address_of(array, sizeof(int))


cdef inline Csr csr_of(matrix, Py_ssize_t full_length=-1) except *:
    """Point into a `Compressed`. Rows that all have `full_length` need no indices."""
    cdef Py_ssize_t* indptr = <Py_ssize_t*> address_of(matrix.indptr, sizeof(size_t))
    cdef Py_ssize_t n_rows = matrix.indptr.size - 1
    if n_rows < 0 or indptr[0] != 0:
        raise ValueError("indptr must start with 0.")
    if indptr[n_rows] != n_rows * full_length:
        check_size("indices", matrix.indices.size, indptr[n_rows])
    cdef double* data = doubles_of("data", matrix.data, indptr[n_rows])
    return Csr(data, ints_of(matrix.indices), indptr, n_rows)
