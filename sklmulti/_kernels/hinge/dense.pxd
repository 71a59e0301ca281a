# The rows or the columns of a dense matrix of either precision. Sums are in float64.

cdef struct DenseLines:
    const void* values
    bint single
    int count
    int length


cdef DenseLines dense_lines(str name, array, int count, int length) except *
# Add `factors[q]` times line `which[q]` to `out`, for each q below `count`.
cdef void add_lines(
    DenseLines lines, const int* which, const double* factors, int count, double* out
) noexcept nogil
# Set `out[q]` to the product of `vector` with line `which[q]`.
cdef void dot_lines(
    DenseLines lines, const int* which, const double* vector, int count, double* out
) noexcept nogil
# Set `out[q]` to entry `which[q]` of one line.
cdef void gather(
    DenseLines lines, Py_ssize_t line, const int* which, int count, double* out
) noexcept nogil
