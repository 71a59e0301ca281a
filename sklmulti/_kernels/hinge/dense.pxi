# Products with some rows or columns of a dense matrix, in float32 or float64. Sums are
# in float64. BLAS would need those lines side by side, and vectors in their precision.

cdef enum:
    GROUP = 6  # lines that are read together


cdef struct DenseLines:
    const void* values
    bint single
    int count, length


cdef DenseLines dense_lines(str name, array, int count, int length) except *:
    """Point into a C-contiguous array, which the caller keeps alive."""
    check_size(name, len(array), count)
    check_size(f"A line of {name}", array.shape[1], length)
    cdef const float[:, ::1] floats
    cdef const double[:, ::1] doubles
    if array.size == 0:
        return DenseLines(NULL, False, count, length)
    if array.dtype == np.float32:
        floats = array
        return DenseLines(&floats[0, 0], True, count, length)
    doubles = array
    return DenseLines(&doubles[0, 0], False, count, length)


cdef dispatched _add_lines(
    const floating* values, Py_ssize_t length, const int* which,
    const double* factors, int count, double* out,
) noexcept nogil:
    cdef Py_ssize_t group, q, p, t, at, n_vectors = length // N_LANES
    cdef const floating* x[GROUP]
    cdef double factor[GROUP]
    cdef lanes total
    for group in range((count + GROUP - 1) // GROUP):
        for q in range(GROUP):  # The last group is filled up with factors of 0.
            at = min(GROUP * group + q, count - 1)
            x[q] = values + length * which[at]
            factor[q] = factors[at] if at == GROUP * group + q else 0
        for t in range(n_vectors):
            total = load(out, t)
            for q in range(GROUP):
                total += factor[q] * load(x[q], t)
            store(out, t, total)
        for p in range(n_vectors * N_LANES, length):
            for q in range(GROUP):
                out[p] += factor[q] * x[q][p]


cdef dispatched _dot_lines(
    const floating* values, Py_ssize_t length, const int* which,
    const double* vector, int count, double* out,
) noexcept nogil:
    cdef Py_ssize_t group, q, p, t, n_vectors = length // N_LANES
    cdef const floating* x[GROUP]
    cdef lanes sums[GROUP]
    for group in range((count + GROUP - 1) // GROUP):
        for q in range(GROUP):  # The last group is filled up with its last line.
            x[q] = values + length * which[min(GROUP * group + q, count - 1)]
            sums[q] = 0
        for t in range(n_vectors):
            for q in range(GROUP):
                sums[q] += load(vector, t) * load(x[q], t)
        for q in range(min(<Py_ssize_t> GROUP, count - GROUP * group)):
            out[GROUP * group + q] = total_of(sums[q])
            for p in range(n_vectors * N_LANES, length):
                out[GROUP * group + q] += vector[p] * x[q][p]


cdef void add_lines(
    DenseLines lines, const int* which, const double* factors, int count, double* out
) noexcept nogil:
    """Add `factors[q]` times line `which[q]` to `out`, for each q below `count`."""
    if lines.single:
        _add_lines(<float*> lines.values, lines.length, which, factors, count, out)
    else:
        _add_lines(<double*> lines.values, lines.length, which, factors, count, out)


cdef void dot_lines(
    DenseLines lines, const int* which, const double* vector, int count, double* out
) noexcept nogil:
    """Set `out[q]` to the product of `vector` with line `which[q]`."""
    if lines.single:
        _dot_lines(<float*> lines.values, lines.length, which, vector, count, out)
    else:
        _dot_lines(<double*> lines.values, lines.length, which, vector, count, out)


cdef void gather(
    DenseLines lines, Py_ssize_t line, const int* which, int count, double* out
) noexcept nogil:
    """Set `out[q]` to entry `which[q]` of one line."""
    cdef Py_ssize_t q, start = line * lines.length
    if lines.single:
        for q in range(count):
            out[q] = (<const float*> lines.values)[start + which[q]]
    else:
        for q in range(count):
            out[q] = (<const double*> lines.values)[start + which[q]]
