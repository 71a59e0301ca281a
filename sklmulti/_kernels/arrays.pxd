# cython: boundscheck = False
# Pointers into NumPy arrays whose sizes have been checked. The caller keeps the arrays
# alive. Bounds are never checked here, because an empty array has an address too.


cdef struct Csr:  # or a CSC matrix, whose columns are then the rows here
    const double* data
    const int* indices
    const Py_ssize_t* indptr
    Py_ssize_t n_rows


cdef inline int check_size(str name, Py_ssize_t size, Py_ssize_t expected) except -1:
    if size != expected:
        raise ValueError(f"{name} must have the size {expected}; got {size}.")
    return 0


cdef inline const double* doubles_of(str name, array, Py_ssize_t size) except? NULL:
    cdef const double[::1] view = array
    check_size(name, view.shape[0], size)
    return &view[0]


cdef inline Csr csr_of(matrix, Py_ssize_t full_length=-1) except *:
    """Point into a `Compressed`. Rows that all have `full_length` need no indices."""
    cdef const double[::1] data = matrix.data
    cdef const int[::1] indices = matrix.indices
    cdef const Py_ssize_t[::1] indptr = matrix.indptr
    cdef Py_ssize_t n_rows = indptr.shape[0] - 1
    if n_rows < 0 or indptr[0] != 0:
        raise ValueError("indptr must start with 0.")
    check_size("data", data.shape[0], indptr[n_rows])
    if indptr[n_rows] != n_rows * full_length:
        check_size("indices", indices.shape[0], indptr[n_rows])
    return Csr(&data[0], &indices[0], &indptr[0], n_rows)
