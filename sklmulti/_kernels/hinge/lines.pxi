# Arithmetic on one line, that is one row or column, of a sparse or dense matrix.


cdef struct Line:
    const double* values
    const int* indices
    int size
    bint full  # It holds every index in order, so BLAS can read it.


cdef inline Line line_at(const Csr* matrix, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t start = matrix.indptr[i]
    cdef int size = <int> (matrix.indptr[i + 1] - start)
    return Line(matrix.data + start, matrix.indices + start, size, False)


cdef inline double dot(Line line, const double* vector) noexcept nogil:
    cdef Py_ssize_t p
    cdef int one = 1
    cdef double a = 0, b = 0, c = 0, d = 0
    if line.full:
        return ddot(&line.size, <double*> line.values, &one, <double*> vector, &one)
    for p in range(0, line.size - 3, 4):  # Four sums hide an addition's latency.
        a += line.values[p] * vector[line.indices[p]]
        b += line.values[p + 1] * vector[line.indices[p + 1]]
        c += line.values[p + 2] * vector[line.indices[p + 2]]
        d += line.values[p + 3] * vector[line.indices[p + 3]]
    for p in range(line.size & ~3, line.size):
        a += line.values[p] * vector[line.indices[p]]
    return (a + b) + (c + d)


cdef inline void add_to(double* vector, double factor, Line line) noexcept nogil:
    cdef Py_ssize_t p
    cdef int one = 1
    if line.full:
        daxpy(&line.size, &factor, <double*> line.values, &one, vector, &one)
    else:
        for p in range(0, line.size - 3, 4):
            vector[line.indices[p]] += factor * line.values[p]
            vector[line.indices[p + 1]] += factor * line.values[p + 1]
            vector[line.indices[p + 2]] += factor * line.values[p + 2]
            vector[line.indices[p + 3]] += factor * line.values[p + 3]
        for p in range(line.size & ~3, line.size):
            vector[line.indices[p]] += factor * line.values[p]


cdef inline double clip(double value, double low, double high) noexcept nogil:
    value = value if value > low else low
    return value if value < high else high
