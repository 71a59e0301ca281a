"""The vector steps of `_solvers.newton.conjugate`, each in one pass.

Arrays have a row per feature and a column per label. A pass of NumPy for each operation
would take a quarter of a softmax's time, on one thread however many there are.
"""

from ..arrays cimport check_size
from ..lanes cimport dispatched

import numpy as np


cdef struct Labels:  # each array has an entry per label
    Py_ssize_t count
    const double* alpha
    const double* inverse_curvature
    const double* last  # the remainder of the intercepts
    double* gap
    double* norm
    double* pull  # of the scaled coefficients on the intercepts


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
    Labels* labels, const double* remainder, const double* first,
    const double* variance, double damping, double resolution, double* out,
) noexcept nogil:
    cdef Labels at = labels[0]
    cdef Py_ssize_t k
    # Few arrays in each loop, so that the compiler can tell that they do not overlap.
    for k in range(at.count):
        out[k] = remainder[k] - first[k] * at.inverse_curvature[k] * at.last[k]
    for k in range(at.count):
        at.gap[k] += out[k] * (out[k] / (at.alpha[k] + resolution * variance[k]))
    for k in range(at.count):
        out[k] /= at.alpha[k] + damping * variance[k]
    for k in range(at.count):
        at.pull[k] += first[k] * at.inverse_curvature[k] * out[k]


cdef dispatched _finish_row(
    Labels* labels, const double* remainder, bint shift_invariant, double* out
) noexcept nogil:
    cdef Py_ssize_t k, group, n = labels.count
    cdef double* norm = labels.norm
    cdef double sums[8]
    cdef double mean = 0
    if shift_invariant:
        for k in range(8):
            sums[k] = 0
        for group in range(n // 8):
            for k in range(8):
                sums[k] += out[8 * group + k]
        for k in range(n - n % 8, n):
            mean += out[k]
        for k in range(8):
            mean += sums[k]
        mean /= n
    for k in range(n):
        out[k] -= mean
        norm[k] += remainder[k] * out[k]


cdef const double[::1] _per_label(values, Py_ssize_t n_labels):
    return np.full(n_labels, values, np.float64)


def combine(double[:, ::1] out, kept, const double[:, ::1] x, factor):
    """Do `out = kept * out + factor * x`, with one factor for all or one per label."""
    cdef Py_ssize_t n = out.shape[1]
    check_size("x", x.shape[0], out.shape[0])
    check_size("A row of x", x.shape[1], n)
    cdef const double[::1] a = _per_label(kept, n), b = _per_label(factor, n)
    with nogil:
        _combine(out.shape[0], n, &out[0, 0], &a[0], &x[0, 0], &b[0])


def precondition(
    const double[:, ::1] remainder, const double[:, ::1] first,
    const double[:, ::1] variance, alpha, inverse_curvature, bint shift_invariant,
    double damping, double resolution, double[:, ::1] out,
):
    """Write the preconditioned remainder to `out`. The intercepts are the last row.

    Returns, by label, its product with the remainder, and the estimated duality gap.
    """
    cdef Py_ssize_t j, k, last = out.shape[0] - 1, n = out.shape[1]
    check_size("remainder", remainder.shape[0] * remainder.shape[1], (last + 1) * n)
    check_size("first", first.shape[0] * first.shape[1], (last + 1) * n)
    check_size("variance", variance.shape[0] * variance.shape[1], last * n)
    cdef const double[::1] penalty = _per_label(alpha, n)
    cdef const double[::1] inverse = _per_label(inverse_curvature, n)
    cdef double[:, ::1] sums = np.zeros((3, n))
    cdef Labels labels = Labels(
        n, &penalty[0], &inverse[0], &remainder[last, 0], &sums[0, 0], &sums[1, 0],
        &sums[2, 0],
    )
    with nogil:
        for j in range(last):
            _scale_row(
                &labels, &remainder[j, 0], &first[j, 0], &variance[j, 0], damping,
                resolution, &out[j, 0],
            )
            _finish_row(&labels, &remainder[j, 0], shift_invariant, &out[j, 0])
        for k in range(n):
            out[last, k] = labels.last[k] * inverse[k] / damping - labels.pull[k]
            labels.gap[k] += labels.last[k] * inverse[k] * labels.last[k]
        _finish_row(&labels, labels.last, shift_invariant, &out[last, 0])
    return sums.base[1], sums.base[0] / 2
