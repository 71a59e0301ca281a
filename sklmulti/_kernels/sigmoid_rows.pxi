# The passes over the rows: the loss, and products with sparse features.


def evaluate(scores, direction, step, cost, moved, residual, curvature):
    """Set `moved` to `scores + step * direction`, and differentiate the loss there.

    `cost` is each row's weight, negated where the label is absent. Returns the sums
    of the loss, of `residual` and of `curvature`, then the loss's first and second
    derivative along `direction`.
    """
    cdef Py_ssize_t n = len(scores)
    totals = np.empty((5, N_LANES))
    cdef lanes* z = rows(scores, n)
    cdef lanes* dz = rows(direction, n)
    cdef lanes* t = row(step)
    cdef lanes* c = rows(cost, n)
    cdef lanes* new = rows(moved, n)
    cdef lanes* r = rows(residual, n)
    cdef lanes* h = rows(curvature, n)
    cdef lanes* out = rows(totals, 5)
    with nogil:
        _evaluate(n, z, dz, t, c, new, r, h, out)
    return totals


cdef dispatched _evaluate(
    Py_ssize_t n, lanes* scores, lanes* direction, lanes* step, lanes* cost,
    lanes* moved, lanes* residual, lanes* curvature, lanes* totals,
) noexcept nogil:
    cdef lanes t = step[0], zero = splat(0)
    cdef lanes loss = zero, sum_r = zero, sum_h = zero, slope = zero, bend = zero
    cdef lanes z, dz, c, weight, margin, e, inverse, likely, s, s2, log1p, r, h
    cdef Py_ssize_t i
    for i in range(n):
        dz, c = direction[i], cost[i]
        z = scores[i] + t * dz
        weight, margin = by_sign(c, -c, c), by_sign(c, -z, z)
        e = decay(by_sign(z, -z, z))
        inverse = splat(1) / ((1.0 + e) * (2.0 + e))  # one division serves both factors
        likely = (2.0 + e) * inverse
        r = -c * likely * by_sign(margin, splat(1), e)
        h = weight * e * likely * likely
        # The loss only scales the tolerance, so three digits of 2 atanh(s) will do.
        s = e * (1.0 + e) * inverse
        s2 = s * s
        log1p = s * (2.0 + s2 * (2.0 / 3.0 + s2 * 0.4))
        loss = loss + weight * (log1p - by_sign(margin, margin, zero))
        moved[i], residual[i], curvature[i] = z, r, h
        sum_r, sum_h = sum_r + r, sum_h + h
        slope, bend = slope + r * dz, bend + h * dz * dz
    totals[0], totals[1], totals[2] = loss, sum_r, sum_h
    totals[3], totals[4] = slope, bend


cdef struct Csr:
    const double* data
    const int* indices
    const Py_ssize_t* indptr
    Py_ssize_t n_rows
    Py_ssize_t n_columns


cdef class SparseProducts:
    """Products with a CSR matrix, each in one pass over it."""

    cdef Csr X
    cdef object arrays

    def __init__(
        self,
        const double[::1] data,
        const int[::1] indices,
        const Py_ssize_t[::1] indptr,
        Py_ssize_t n_columns,
    ):
        self.arrays = data, indices, indptr
        self.X = Csr(&data[0], &indices[0], &indptr[0], len(indptr) - 1, n_columns)

    def scores(self, coef, intercept, out):
        """Set `out` to `X @ coef + intercept`."""
        cdef lanes* w = rows(coef, self.X.n_columns)
        cdef lanes* b = row(intercept)
        cdef lanes* z = rows(out, self.X.n_rows)
        with nogil:
            _scores(self.X, w, b, z)

    def hessian(self, curvature, coef, intercept, out):
        """Set `out` to `X.T @ (curvature * (X @ coef + intercept))`."""
        cdef lanes* h = rows(curvature, self.X.n_rows)
        cdef lanes* w = rows(coef, self.X.n_columns)
        cdef lanes* b = row(intercept)
        cdef lanes* product = rows(out, self.X.n_columns)
        with nogil:
            _hessian(self.X, h, w, b, product)

    def moments(self, residual, curvature, out):
        """Set `out[:, k]` to `X.T @ r`, `X.T @ h` and `X.T**2 @ h`, for k = 0, 1, 2."""
        cdef lanes* r = rows(residual, self.X.n_rows)
        cdef lanes* h = rows(curvature, self.X.n_rows)
        cdef lanes* sums = rows(out.reshape(-1, N_LANES), 3 * self.X.n_columns)
        with nogil:
            _moments(self.X, r, h, sums)


cdef dispatched _scores(
    Csr X, lanes* coef, lanes* intercept, lanes* out
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef lanes z
    for i in range(X.n_rows):
        z = intercept[0]
        for k in range(X.indptr[i], X.indptr[i + 1]):
            z = z + X.data[k] * coef[X.indices[k]]
        out[i] = z


cdef dispatched _hessian(
    Csr X, lanes* curvature, lanes* coef, lanes* intercept, lanes* out
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef lanes z
    memset(out, 0, X.n_columns * sizeof(lanes))
    for i in range(X.n_rows):
        z = intercept[0]
        for k in range(X.indptr[i], X.indptr[i + 1]):
            z = z + X.data[k] * coef[X.indices[k]]
        z = z * curvature[i]
        for k in range(X.indptr[i], X.indptr[i + 1]):
            out[X.indices[k]] += X.data[k] * z


cdef dispatched _moments(
    Csr X, lanes* residual, lanes* curvature, lanes* out
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef lanes r, h
    cdef lanes* sums
    cdef double x
    memset(out, 0, 3 * X.n_columns * sizeof(lanes))
    for i in range(X.n_rows):
        r, h = residual[i], curvature[i]
        for k in range(X.indptr[i], X.indptr[i + 1]):
            x, sums = X.data[k], out + 3 * <Py_ssize_t>X.indices[k]
            sums[0] += x * r
            sums[1] += x * h
            sums[2] += (x * x) * h
