# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: cdivision=True
# distutils: depends = sklmulti/_kernels/lanes.h
"""The passes of Newton's method for the logistic loss, on `WIDTH` labels at once.

Every array of floats has a last axis of `WIDTH`, one lane per label.
"""

import numpy as np

from libc.string cimport memset


cdef extern from "lanes.h" nogil:
    ctypedef double lanes
    ctypedef void dispatched
    enum: N_LANES
    lanes splat(double x)
    lanes by_sign(lanes x, lanes if_negative, lanes otherwise)
    lanes decay(lanes x)

WIDTH = N_LANES


def zeros(*shape):
    """Return zeros of shape (*shape, WIDTH), in which no row straddles a cache line."""
    size = N_LANES
    for length in shape:
        size *= length
    cdef double[::1] memory = np.zeros(size + N_LANES)
    start = (-<size_t>&memory[0] % sizeof(lanes)) // sizeof(double)
    return memory.base[start : start + size].reshape(*shape, N_LANES)


cdef lanes* rows(double[:, ::1] array, Py_ssize_t n_rows) except NULL:
    if array.shape[0] != n_rows or array.shape[1] != N_LANES:
        raise ValueError(f"Expected an array of shape {(n_rows, N_LANES)}.")
    return <lanes*>&array[0, 0]


cdef lanes* row(array) except NULL:
    return rows(array[None], 1)


# ---- Over the rows' scores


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


# ---- Over sparse features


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
        """Set `out[:, k]` to `X.T @ residual`, `X.T @ curvature`, `X.T**2 @ curvature`."""
        cdef lanes* r = rows(residual, self.X.n_rows)
        cdef lanes* h = rows(curvature, self.X.n_rows)
        cdef lanes* sums = rows(out.reshape(-1, N_LANES), 3 * self.X.n_columns)
        with nogil:
            _moments(self.X, r, h, sums)


cdef dispatched _scores(Csr X, lanes* coef, lanes* intercept, lanes* out) noexcept nogil:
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


# ---- Over the coefficients


cdef struct Feature:
    lanes mean  # weighted by the curvature
    lanes preconditioner
    lanes gap_weight
    lanes remainder  # of the Newton equation


cdef class NewtonSystem:
    """Conjugate gradients on the Newton equation, with the intercept eliminated.

    Moving the coefficients by `v` moves the best intercept by `-mean @ v`. Both
    methods return three rows: that move for `direction`, the remainder's squared norm
    under the preconditioner, and the duality gap that the remainder would leave.
    """

    cdef readonly object direction, solution
    cdef object memory
    cdef Feature* features
    cdef lanes* p
    cdef lanes* s
    cdef Py_ssize_t size
    cdef double alpha, damping, resolution

    def __init__(self, Py_ssize_t size, double alpha, double damping, double resolution):
        self.size, self.alpha = size, alpha
        self.damping, self.resolution = damping, resolution
        self.direction, self.solution = zeros(size), zeros(size)
        self.p, self.s = rows(self.direction, size), rows(self.solution, size)
        self.memory = zeros(4 * size)
        self.features = <Feature*>rows(self.memory, 4 * size)

    def start(self, coef, moments, sum_residual, inverse_curvature):
        """Set up the equation; an `inverse_curvature` of 0 fixes the intercept."""
        state = np.empty((3, N_LANES))
        cdef lanes* w = rows(coef, self.size)
        cdef lanes* sums = rows(moments.reshape(-1, N_LANES), 3 * self.size)
        cdef lanes* sum_r = row(sum_residual)
        cdef lanes* inverse = row(inverse_curvature)
        cdef lanes* out = rows(state, 3)
        with nogil:
            _start(self, w, sums, sum_r, inverse, out)
        return state

    def advance(self, product, norm, active):
        """Take a step where `active` is 1, given the loss's Hessian times `direction`."""
        state = np.empty((3, N_LANES))
        cdef lanes* q = rows(product, self.size)
        cdef lanes* before = row(norm)
        cdef lanes* mask = row(active)
        cdef lanes* out = rows(state, 3)
        with nogil:
            _advance(self, q, before, mask, out)
        return state

    def overlaps(self, coef):
        """Return `-mean @ solution`, `coef @ solution` and `solution @ solution`."""
        totals = np.empty((3, N_LANES))
        cdef lanes* w = rows(coef, self.size)
        cdef lanes* out = rows(totals, 3)
        with nogil:
            _overlaps(self, w, out)
        return totals

    def move(self, coef, step):
        """Add `step * solution` to `coef`."""
        cdef lanes* w = rows(coef, self.size)
        cdef lanes* t = row(step)
        with nogil:
            _move(self, w, t)


cdef double TINY = 1e-300  # keeps a lane with nothing left to solve from 0 / 0


cdef dispatched _start(
    NewtonSystem system, lanes* coef, lanes* moments, lanes* sum_residual,
    lanes* inverse_curvature, lanes* state,
) noexcept nogil:
    cdef lanes zero = splat(0), shift = zero, norm = zero, gap = zero, variance, p
    cdef Feature f
    cdef Py_ssize_t j
    for j in range(system.size):
        f.mean = moments[3 * j + 1] * inverse_curvature[0]
        variance = moments[3 * j + 2] - f.mean * moments[3 * j + 1]
        variance = by_sign(variance, -variance, variance)
        f.preconditioner = splat(1) / (system.alpha + system.damping * variance)
        f.gap_weight = splat(0.5) / (system.alpha + system.resolution * variance)
        f.remainder = f.mean * sum_residual[0] - moments[3 * j] - system.alpha * coef[j]
        p = f.preconditioner * f.remainder
        shift, norm = shift - f.mean * p, norm + f.remainder * p
        gap = gap + f.gap_weight * f.remainder * f.remainder
        system.features[j], system.p[j], system.s[j] = f, p, zero
    state[0], state[1], state[2] = shift, norm, gap


cdef dispatched _advance(
    NewtonSystem system, lanes* product, lanes* before, lanes* active, lanes* state
) noexcept nogil:
    cdef lanes zero = splat(0), bend = zero, shift = zero, norm = zero, gap = zero
    cdef lanes length, memory, remainder
    cdef lanes* p = system.p
    cdef Feature* f = system.features
    cdef Py_ssize_t j
    for j in range(system.size):
        product[j] += system.alpha * p[j]
        bend = bend + p[j] * product[j]
    length = by_sign(bend, zero, active[0] * before[0] / (bend + TINY))
    for j in range(system.size):
        system.s[j] += length * p[j]
        remainder = f[j].remainder - length * product[j]
        f[j].remainder = remainder
        norm = norm + f[j].preconditioner * remainder * remainder
        gap = gap + f[j].gap_weight * remainder * remainder
    memory = active[0] * norm / (before[0] + TINY)
    for j in range(system.size):
        p[j] = f[j].preconditioner * f[j].remainder + memory * p[j]
        shift = shift - f[j].mean * p[j]
    state[0], state[1], state[2] = shift, norm, gap


cdef dispatched _overlaps(NewtonSystem system, lanes* coef, lanes* out) noexcept nogil:
    cdef lanes shift = splat(0), cross = shift, square = shift, s
    cdef Py_ssize_t j
    for j in range(system.size):
        s = system.s[j]
        shift = shift - system.features[j].mean * s
        cross, square = cross + coef[j] * s, square + s * s
    out[0], out[1], out[2] = shift, cross, square


cdef dispatched _move(NewtonSystem system, lanes* coef, lanes* step) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(system.size):
        coef[j] += step[0] * system.s[j]
