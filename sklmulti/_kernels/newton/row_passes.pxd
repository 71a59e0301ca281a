# Newton's passes over the rows. The lanes hold a label each, or else `together` the
# rows and features of one problem. The passes are inline so that each module that uses
# them can have its own number of lanes.

from ..arrays cimport Csr
from ..lanes cimport (
    N_LANES, as_lanes, by_sign, decay, dispatched, lanes, pooled, splat, sum_lanes,
    total_of,
)


cdef inline lanes* new_lanes(list owner, Py_ssize_t size) except NULL:
    """Return vectors of zeros, none of which straddles a cache line."""
    import numpy as np

    cdef double[::1] memory = np.zeros((size + 1) * N_LANES)
    cdef size_t padding = -<size_t> &memory[0] % sizeof(lanes)
    owner.append(memory)
    return <lanes*> (&memory[0] + padding // sizeof(double))


cdef inline double* each(lanes* vector) noexcept nogil:
    return <double*> vector


cdef struct Rows:  # the loss at `moved = scores + step * direction`
    Py_ssize_t size
    bint squared_hinge, together
    lanes* cost  # each row's weight, negated where the label is absent
    lanes* scores
    lanes* direction
    lanes* moved
    lanes* residual
    lanes* curvature
    # Sums: of the loss, of the last two arrays, and of the derivatives by the step.
    lanes loss, sum_residual, sum_curvature, slope, second


cdef inline Rows new_rows(list owner, Py_ssize_t size, bint squared_hinge) except *:
    cdef Rows rows
    rows.squared_hinge, rows.together = squared_hinge, False
    rows.size, rows.cost, rows.scores = (
        size, new_lanes(owner, size), new_lanes(owner, size)
    )
    rows.direction, rows.moved = new_lanes(owner, size), new_lanes(owner, size)
    rows.residual, rows.curvature = new_lanes(owner, size), new_lanes(owner, size)
    return rows


cdef inline dispatched evaluate(Rows* rows, const lanes* step) noexcept nogil:
    cdef lanes t = step[0], zero = splat(0)
    cdef Rows at = rows[0]
    cdef lanes loss = zero, sum_r = zero, sum_h = zero, slope = zero, second = zero
    cdef lanes z, dz, c, weight, margin, e, inverse, likely, s, s2, log1p, r, h
    cdef Py_ssize_t i
    for i in range(at.size):
        dz, c = at.direction[i], at.cost[i]
        z = at.scores[i] + t * dz
        weight, margin = by_sign(c, -c, c), by_sign(c, -z, z)
        if at.squared_hinge:
            s = by_sign(margin - 1.0, 1.0 - margin, zero)
            r, h = -2.0 * c * s, by_sign(margin - 1.0, 2.0 * weight, zero)
            loss = loss + weight * s * s
        else:
            e = decay(by_sign(z, -z, z))
            inverse = splat(1) / ((1.0 + e) * (2.0 + e))  # one division serves both
            likely = (2.0 + e) * inverse
            r = -c * likely * by_sign(margin, splat(1), e)
            h = weight * e * likely * likely
            # The loss only scales the tolerance, so three digits of 2 atanh(s) will do.
            s = e * (1.0 + e) * inverse
            s2 = s * s
            log1p = s * (2.0 + s2 * (2.0 / 3.0 + s2 * 0.4))
            loss = loss + weight * (log1p - by_sign(margin, margin, zero))
        at.moved[i], at.residual[i], at.curvature[i] = z, r, h
        sum_r, sum_h = sum_r + r, sum_h + h
        slope, second = slope + r * dz, second + h * dz * dz
    rows.loss, rows.sum_residual = pooled(loss, at.together), pooled(sum_r, at.together)
    rows.sum_curvature = pooled(sum_h, at.together)
    rows.slope, rows.second = pooled(slope, at.together), pooled(second, at.together)


cdef inline const int* columns_of(
    const Csr* X, bint dense, Py_ssize_t i
) noexcept nogil:
    """Dense rows all share the indices of one."""
    return X.indices + (0 if dense else X.indptr[i])


cdef inline dispatched multiply(
    Csr X, bint dense, const lanes* coef, const lanes* intercept,
    const lanes* curvature, lanes* out,
) noexcept nogil:
    """Set `out` to z = X coef + intercept, or add X' (curvature z) to it."""
    cdef Py_ssize_t i, k, size
    cdef lanes z, other
    cdef const double* x
    cdef const int* columns
    for i in range(X.n_rows):
        if curvature != NULL and sum_lanes(<lanes*> curvature + i) == 0:
            continue  # as most rows do under the squared hinge
        x, columns = X.data + X.indptr[i], columns_of(&X, dense, i)
        z, other, size = intercept[0], splat(0), X.indptr[i + 1] - X.indptr[i]
        for k in range(0, size - 1, 2):  # two sums hide the latency of an addition
            z, other = (
                z + x[k] * coef[columns[k]], other + x[k + 1] * coef[columns[k + 1]]
            )
        if size & 1:
            z = z + x[size - 1] * coef[columns[size - 1]]
        z = z + other
        if curvature == NULL:
            out[i] = z
            continue
        z = z * curvature[i]
        for k in range(size):
            out[columns[k]] += x[k] * z


cdef inline dispatched add_moments(
    Csr X, bint dense, const Rows* rows, lanes* out
) noexcept nogil:
    """Add X' residual, X' curvature and (X**2)' curvature, side by side."""
    cdef Py_ssize_t i, k
    cdef lanes r, h
    cdef lanes* sums
    cdef const double* x
    cdef const int* columns
    for i in range(X.n_rows):
        x, columns = X.data + X.indptr[i], columns_of(&X, dense, i)
        r, h = rows.residual[i], rows.curvature[i]
        if rows.squared_hinge and sum_lanes(&h) == 0:
            continue
        for k in range(X.indptr[i + 1] - X.indptr[i]):
            sums = out + 3 * <Py_ssize_t> columns[k]
            sums[0] += x[k] * r
            sums[1] += x[k] * h
            sums[2] += (x[k] * x[k]) * h


cdef inline dispatched multiply_together(
    Csr X, bint dense, const double* coef, double intercept, const double* curvature,
    double* out,
) noexcept nogil:
    """`multiply` for one problem, whose dense rows are padded to whole vectors."""
    cdef Py_ssize_t i, k, size, n_vectors
    cdef double z
    cdef lanes even, odd
    cdef const double* x
    cdef const int* columns
    for i in range(X.n_rows):
        if curvature != NULL and curvature[i] == 0:
            continue
        x, columns = X.data + X.indptr[i], X.indices + X.indptr[i]
        z, size = intercept, X.indptr[i + 1] - X.indptr[i]
        n_vectors = size // N_LANES
        if dense:
            even = odd = splat(0)
            for k in range(0, n_vectors - 1, 2):
                even = even + as_lanes(x)[k] * as_lanes(coef)[k]
                odd = odd + as_lanes(x)[k + 1] * as_lanes(coef)[k + 1]
            if n_vectors & 1:
                even = even + as_lanes(x)[n_vectors - 1] * as_lanes(coef)[n_vectors - 1]
            z += total_of(even + odd)
        for k in range(0 if dense else size):
            z += x[k] * coef[columns[k]]
        if curvature == NULL:
            out[i] = z
            continue
        z *= curvature[i]
        for k in range(n_vectors if dense else 0):
            as_lanes(out)[k] += z * as_lanes(x)[k]
        for k in range(0 if dense else size):
            out[columns[k]] += z * x[k]


cdef inline dispatched add_moments_together(
    Csr X, bint dense, const Rows* rows, lanes* out
) noexcept nogil:
    """`add_moments` for one problem."""
    cdef Py_ssize_t i, k, size
    cdef size_t j
    cdef double r, h
    cdef lanes values
    cdef double* sums
    cdef const double* x
    for i in range(X.n_rows):
        x, size = X.data + X.indptr[i], X.indptr[i + 1] - X.indptr[i]
        r, h = each(rows.residual)[i], each(rows.curvature)[i]
        if rows.squared_hinge and h == 0:
            continue
        for k in range(size // N_LANES if dense else 0):
            values = as_lanes(x)[k]
            out[3 * k] += r * values
            out[3 * k + 1] += h * values
            out[3 * k + 2] += h * (values * values)
        for k in range(0 if dense else size):
            j = X.indices[X.indptr[i] + k]
            sums = each(out + 3 * (j // N_LANES)) + j % N_LANES
            sums[0] += r * x[k]
            sums[N_LANES] += h * x[k]
            sums[2 * N_LANES] += h * (x[k] * x[k])
