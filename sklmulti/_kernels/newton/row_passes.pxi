# Newton's passes over the rows. Each lane holds one label, unless the lanes work
# `together`, on the rows and features of one problem.


cdef struct Rows:  # the loss at `moved = scores + step * direction`
    Py_ssize_t size
    bint squared_hinge
    lanes* cost  # each row's weight, negated where the label is absent
    lanes* scores
    lanes* direction
    lanes* moved
    lanes* residual
    lanes* curvature
    # Sums: of the loss, of the last two arrays, and of the derivatives by the step.
    lanes loss, sum_residual, sum_curvature, slope, second


cdef Rows new_rows(Workspace space, Py_ssize_t size, bint squared_hinge) except *:
    cdef lanes* memory = <lanes*> space.zeros(6 * size, sizeof(lanes))
    cdef Rows rows
    rows.size, rows.squared_hinge = size, squared_hinge
    rows.cost, rows.scores, rows.direction = memory, memory + size, memory + 2 * size
    memory += 3 * size
    rows.moved, rows.residual, rows.curvature = memory, memory + size, memory + 2 * size
    return rows


cdef dispatched evaluate(Rows* rows, const lanes* step, bint together) noexcept nogil:
    """Set `moved`, the loss's derivatives there, and the sums."""
    cdef Rows at = rows[0]
    cdef lanes t = step[0], loss = 0, sum_r = 0, sum_h = 0, slope = 0, second = 0
    cdef lanes z, dz, c, weight, margin, e, inverse, likely, s, s2, log1p, r, h
    cdef Py_ssize_t i
    for i in range(at.size):
        dz, c = at.direction[i], at.cost[i]
        z = at.scores[i] + t * dz
        weight, margin = magnitude(c), by_sign(c, -z, z)
        if at.squared_hinge:
            s = larger(1 - margin, 0)
            r = -2 * c * s
            h = by_sign(margin - 1, 2 * weight, 0)
            loss += weight * s * s
        else:
            e = decay(magnitude(z))
            inverse = 1 / ((1 + e) * (2 + e))  # One division serves both factors.
            likely = (2 + e) * inverse  # the probability of the likelier class
            r = -c * likely * by_sign(margin, 1, e)
            h = weight * e * likely * likely
            # log(1 + e) = 2 atanh(s). The loss only scales the tolerance, so three
            # terms of that series will do.
            s = e * (1 + e) * inverse
            s2 = s * s
            log1p = s * (2 + s2 * (2.0 / 3.0 + s2 * 0.4))
            loss += weight * (log1p - smaller(margin, 0))
        at.moved[i], at.residual[i], at.curvature[i] = z, r, h
        sum_r += r
        sum_h += h
        slope += r * dz
        second += h * dz * dz
    rows.loss, rows.sum_residual = pooled(loss, together), pooled(sum_r, together)
    rows.sum_curvature = pooled(sum_h, together)
    rows.slope, rows.second = pooled(slope, together), pooled(second, together)


cdef inline const int* columns_of(
    const Csr* X, bint dense, Py_ssize_t i
) noexcept nogil:
    """Dense rows all share the indices of one."""
    return X.indices + (0 if dense else X.indptr[i])


cdef dispatched multiply(
    Csr X, bint dense, const lanes* coef, const lanes* intercept,
    const lanes* curvature, lanes* out,
) noexcept nogil:
    """Set `out` to z = X coef + intercept, or add X' (curvature z) to it."""
    cdef Py_ssize_t i, k, size
    cdef lanes z, other
    cdef const double* x
    cdef const int* columns
    for i in range(X.n_rows):
        if curvature != NULL and not any_nonzero(curvature[i]):
            continue  # Most rows have no curvature under the squared hinge.
        x, columns = X.data + X.indptr[i], columns_of(&X, dense, i)
        z, size = intercept[0], X.indptr[i + 1] - X.indptr[i]
        other = 0
        for k in range(0, size - 1, 2):  # Two sums hide an addition's latency.
            z += x[k] * coef[columns[k]]
            other += x[k + 1] * coef[columns[k + 1]]
        if size & 1:
            z += x[size - 1] * coef[columns[size - 1]]
        z += other
        if curvature == NULL:
            out[i] = z
            continue
        z *= curvature[i]
        for k in range(size):
            out[columns[k]] += x[k] * z


cdef dispatched add_moments(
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
        if rows.squared_hinge and not any_nonzero(h):
            continue
        for k in range(X.indptr[i + 1] - X.indptr[i]):
            sums = out + 3 * <Py_ssize_t> columns[k]
            sums[0] += x[k] * r
            sums[1] += x[k] * h
            sums[2] += (x[k] * x[k]) * h


cdef dispatched multiply_together(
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
            even = odd = 0
            for k in range(0, n_vectors - 1, 2):
                even += load(x, k) * load(coef, k)
                odd += load(x, k + 1) * load(coef, k + 1)
            if n_vectors & 1:
                even += load(x, n_vectors - 1) * load(coef, n_vectors - 1)
            z += total_of(even + odd)
        for k in range(0 if dense else size):
            z += x[k] * coef[columns[k]]
        if curvature == NULL:
            out[i] = z
            continue
        z *= curvature[i]
        for k in range(n_vectors if dense else 0):
            store(out, k, load(out, k) + z * load(x, k))
        for k in range(0 if dense else size):
            out[columns[k]] += z * x[k]


cdef dispatched add_moments_together(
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
            values = load(x, k)
            out[3 * k] += r * values
            out[3 * k + 1] += h * values
            out[3 * k + 2] += h * (values * values)
        for k in range(0 if dense else size):
            j = X.indices[X.indptr[i] + k]
            sums = each(out + 3 * (j // N_LANES)) + j % N_LANES
            sums[0] += r * x[k]
            sums[N_LANES] += h * x[k]
            sums[2 * N_LANES] += h * (x[k] * x[k])
