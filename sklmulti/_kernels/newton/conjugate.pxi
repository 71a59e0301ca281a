# The vector steps of conjugate gradients, each in one pass. NumPy would take a pass for
# each operation, on one thread. Arrays have a row per feature and a column per label.


cdef struct Labels:  # each array has an entry per label
    Py_ssize_t count
    const double* alpha
    const double* inverse_curvature  # in the intercept
    const double* intercept_remainder
    double* gap
    double* norm
    double* shift  # by which the preconditioned weights lower the best intercept


cdef dispatched _combine(
    Py_ssize_t n_rows, Py_ssize_t n, double* out, const double* kept, const double* x,
    const double* factor,
) noexcept nogil:
    cdef Py_ssize_t _, k
    for _ in range(n_rows):
        for k in range(n):
            out[k] = kept[k] * out[k] + factor[k] * x[k]
        out, x = out + n, x + n


cdef dispatched _scale_row(
    const Labels* labels, const double* remainder, const double* first,
    const double* variance, double* out,
) noexcept nogil:
    cdef Labels at = labels[0]
    cdef Py_ssize_t k
    # Each loop has few arrays, so that the compiler can tell that they do not overlap.
    for k in range(at.count):
        out[k] = first[k] * at.inverse_curvature[k] * at.intercept_remainder[k]
        out[k] = remainder[k] - out[k]
    for k in range(at.count):
        at.gap[k] += out[k] * (out[k] / gap_diagonal(at.alpha[k], variance[k]))
    for k in range(at.count):
        out[k] /= preconditioner_diagonal(at.alpha[k], variance[k])
    for k in range(at.count):
        at.shift[k] += first[k] * at.inverse_curvature[k] * out[k]


cdef dispatched _finish_row(
    const Labels* labels, const double* remainder, bint shift_invariant, double* out
) noexcept nogil:
    cdef Py_ssize_t k, n = labels.count
    cdef double* norm = labels.norm
    cdef lanes sums = 0
    cdef double mean = 0
    if shift_invariant:
        for k in range(n // N_LANES):
            sums += load(out, k)
        for k in range(n - n % N_LANES, n):
            mean += out[k]
        mean = (mean + total_of(sums)) / n
    for k in range(n):
        out[k] -= mean
        norm[k] += remainder[k] * out[k]


def combine(double[:, ::1] out, kept, const double[:, ::1] x, factor):
    """Do `out = kept * out + factor * x`, with one factor for all or one per label."""
    cdef Py_ssize_t n = out.shape[1]
    check_size("x", x.shape[0], out.shape[0])
    check_size("A row of x", x.shape[1], n)
    cdef const double[::1] a = np.full(n, kept, float), b = np.full(n, factor, float)
    with nogil:
        _combine(out.shape[0], n, &out[0, 0], &a[0], &x[0, 0], &b[0])


def precondition(
    const double[:, ::1] remainder, const double[:, ::1] first,
    const double[:, ::1] variance, alpha, inverse_curvature, bint shift_invariant,
    double[:, ::1] out,
):
    """Write the preconditioned remainder to `out`. The intercepts are the last row.

    Returns, by label, its product with the remainder, and the estimated duality gap.
    """
    cdef Py_ssize_t j, k, last = out.shape[0] - 1, n = out.shape[1]
    check_size("remainder", remainder.shape[0] * remainder.shape[1], (last + 1) * n)
    check_size("first", first.shape[0] * first.shape[1], (last + 1) * n)
    check_size("variance", variance.shape[0] * variance.shape[1], last * n)
    cdef const double[::1] penalty = np.full(n, alpha, float)
    cdef const double[::1] inverse = np.full(n, inverse_curvature, float)
    cdef double[:, ::1] sums = np.zeros((3, n))
    cdef double step
    cdef double* row
    cdef Labels labels = Labels(
        n, &penalty[0], &inverse[0], &remainder[last, 0], &sums[0, 0], &sums[1, 0],
        &sums[2, 0],
    )
    with nogil:
        for j in range(last):
            row = &out[j, 0]
            _scale_row(&labels, &remainder[j, 0], &first[j, 0], &variance[j, 0], row)
            _finish_row(&labels, &remainder[j, 0], shift_invariant, row)
        for k in range(n):
            step = remainder[last, k] * inverse[k]
            out[last, k] = step / preconditioner_diagonal(0, 1) - labels.shift[k]
            labels.gap[k] += step * remainder[last, k]
        _finish_row(&labels, &remainder[last, 0], shift_invariant, &out[last, 0])
    return sums.base[1], sums.base[0] / 2
