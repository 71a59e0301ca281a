# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: cdivision=True
"""The passes of Newton's method for the logistic loss, on `WIDTH` labels at once.

Every array of floats has a last axis of `WIDTH`, one lane per label.
"""

from libc.string cimport memset

from ..arrays cimport Csr, csr_of
from ..lanes cimport N_LANES, by_sign, decay, dispatched, has_avx512, lanes, splat

import numpy as np

WIDTH = N_LANES
HAS_AVX512 = has_avx512()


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


# The passes over the rows: the loss, and products with sparse features.


cdef dispatched _evaluate(
    Py_ssize_t n, lanes* scores, lanes* direction, lanes* step, lanes* cost,
    lanes* moved, lanes* residual, lanes* curvature, lanes* totals,
) noexcept nogil:
    cdef lanes t = step[0], zero = splat(0)
    cdef lanes loss = zero, sum_r = zero, sum_h = zero, slope = zero, second = zero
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
        slope, second = slope + r * dz, second + h * dz * dz
    totals[0], totals[1], totals[2] = loss, sum_r, sum_h
    totals[3], totals[4] = slope, second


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
    for i in range(X.n_rows):
        r, h = residual[i], curvature[i]
        for k in range(X.indptr[i], X.indptr[i + 1]):
            x, sums = X.data[k], out + 3 * <Py_ssize_t>X.indices[k]
            sums[0] += x * r
            sums[1] += x * h
            sums[2] += (x * x) * h


cdef class SparseProducts:
    """Products with a CSR matrix, each in one pass over it."""

    cdef Csr X
    cdef Py_ssize_t n_columns
    cdef object arrays

    def __init__(self, X, Py_ssize_t n_columns):
        self.arrays, self.X, self.n_columns = X, csr_of(X), n_columns

    def scores(self, coef, intercept, out):
        """Set `out` to `X @ coef + intercept`."""
        cdef lanes* w = rows(coef, self.n_columns)
        cdef lanes* b = row(intercept)
        cdef lanes* z = rows(out, self.X.n_rows)
        with nogil:
            _scores(self.X, w, b, z)

    def hessian(self, curvature, coef, intercept, out):
        """Set `out` to `X.T @ (curvature * (X @ coef + intercept))`."""
        cdef lanes* h = rows(curvature, self.X.n_rows)
        cdef lanes* w = rows(coef, self.n_columns)
        cdef lanes* b = row(intercept)
        cdef lanes* product = rows(out, self.n_columns)
        with nogil:
            memset(product, 0, self.n_columns * sizeof(lanes))
            _hessian(self.X, h, w, b, product)

    def moments(self, residual, curvature, out):
        """Set `out[:, k]` to `X.T @ r`, `X.T @ h` and `X.T**2 @ h`, for k = 0, 1, 2."""
        cdef lanes* r = rows(residual, self.X.n_rows)
        cdef lanes* h = rows(curvature, self.X.n_rows)
        cdef lanes* sums = rows(out.reshape(-1, N_LANES), 3 * self.n_columns)
        with nogil:
            memset(sums, 0, 3 * self.n_columns * sizeof(lanes))
            _moments(self.X, r, h, sums)


# The passes over the coefficients.


cdef struct Feature:
    lanes mean  # weighted by the curvature
    lanes preconditioner
    lanes gap_weight
    lanes remainder  # of the Newton equation


cdef double TINY = 1e-300  # keeps a lane with nothing left to solve from 0 / 0


cdef dispatched _start(
    NewtonSystem system, lanes* coef, lanes* moments, lanes* sum_residual,
    lanes* inverse_curvature, lanes* state,
) noexcept nogil:
    cdef lanes zero = splat(0), shift = zero, norm = zero, gap = zero, variance, p
    cdef lanes alpha = system.alpha[0]
    cdef Feature f
    cdef Py_ssize_t j
    for j in range(system.size):
        f.mean = moments[3 * j + 1] * inverse_curvature[0]
        variance = moments[3 * j + 2] - f.mean * moments[3 * j + 1]
        variance = by_sign(variance, -variance, variance)
        f.preconditioner = splat(1) / (alpha + system.damping * variance)
        f.gap_weight = splat(0.5) / (alpha + system.resolution * variance)
        f.remainder = f.mean * sum_residual[0] - moments[3 * j] - alpha * coef[j]
        p = f.preconditioner * f.remainder
        shift, norm = shift - f.mean * p, norm + f.remainder * p
        gap = gap + f.gap_weight * f.remainder * f.remainder
        system.features[j], system.p[j], system.s[j] = f, p, zero
    state[0], state[1], state[2] = shift, norm, gap


cdef dispatched _advance(
    NewtonSystem system, lanes* product, lanes* before, lanes* active, lanes* state
) noexcept nogil:
    cdef lanes zero = splat(0), second = zero, shift = zero, norm = zero, gap = zero
    cdef lanes alpha = system.alpha[0], length, memory, overlap
    cdef lanes* p = system.p
    cdef lanes* earlier = system.kept + system.n_kept * (system.size + 1)
    cdef Feature* f = system.features
    cdef Py_ssize_t j, k
    if system.n_kept < system.capacity:
        for j in range(system.size):
            earlier[j] = f[j].remainder
        earlier[system.size] = before[0]
        system.n_kept += 1

    for j in range(system.size):
        product[j] += alpha * p[j]
        second = second + p[j] * product[j]
    length = by_sign(second, zero, active[0] * before[0] / (second + TINY))
    for j in range(system.size):
        system.s[j] += length * p[j]
        f[j].remainder -= length * product[j]

    for k in range(system.n_kept):
        earlier, overlap = system.kept + k * (system.size + 1), zero
        for j in range(system.size):
            overlap = overlap + f[j].preconditioner * earlier[j] * f[j].remainder
        overlap = overlap / (earlier[system.size] + TINY)
        for j in range(system.size):
            f[j].remainder -= overlap * earlier[j]

    for j in range(system.size):
        norm = norm + f[j].preconditioner * f[j].remainder * f[j].remainder
        gap = gap + f[j].gap_weight * f[j].remainder * f[j].remainder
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


cdef class NewtonSystem:
    """Conjugate gradients on the Newton equation, with the intercept eliminated.

    Moving the coefficients by `v` moves the best intercept by `-mean @ v`. Both
    methods return three rows: that move for `direction`, the remainder's squared norm
    under the preconditioner, and the duality gap that the remainder would leave. Each
    remainder is made orthogonal to the first `capacity` ones. The caller fills in each
    lane's penalty, `alphas`.
    """

    cdef readonly object alphas, direction, solution
    cdef object arrays
    cdef Feature* features
    cdef lanes* p
    cdef lanes* s
    cdef lanes* kept  # earlier remainders, each followed by its squared norm
    cdef Py_ssize_t size, capacity, n_kept
    cdef lanes* alpha
    cdef double damping, resolution

    def __init__(self, size, capacity, damping, resolution):
        self.size, self.capacity, self.alphas = size, capacity, zeros()
        self.alpha = row(self.alphas)
        self.damping, self.resolution = damping, resolution
        self.direction, self.solution = zeros(size), zeros(size)
        self.p, self.s = rows(self.direction, size), rows(self.solution, size)
        self.arrays = features, kept = zeros(4 * size), zeros(capacity * (size + 1) + 1)
        self.features = <Feature*>rows(features, len(features))
        self.kept = rows(kept, len(kept))

    def start(self, coef, moments, sum_residual, inverse_curvature):
        """Set up the equation; an `inverse_curvature` of 0 fixes the intercept."""
        state = np.empty((3, N_LANES))
        cdef lanes* w = rows(coef, self.size)
        cdef lanes* sums = rows(moments.reshape(-1, N_LANES), 3 * self.size)
        cdef lanes* sum_r = row(sum_residual)
        cdef lanes* inverse = row(inverse_curvature)
        cdef lanes* out = rows(state, 3)
        self.n_kept = 0
        with nogil:
            _start(self, w, sums, sum_r, inverse, out)
        return state

    def advance(self, product, norm, active):
        """Step where `active` is 1, given the loss's Hessian times `direction`."""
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
