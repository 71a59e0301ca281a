# The passes over the coefficients.


cdef struct Feature:
    lanes mean  # weighted by the curvature
    lanes preconditioner
    lanes gap_weight
    lanes remainder  # of the Newton equation


cdef class NewtonSystem:
    """Conjugate gradients on the Newton equation, with the intercept eliminated.

    Moving the coefficients by `v` moves the best intercept by `-mean @ v`. Both
    methods return three rows: that move for `direction`, the remainder's squared norm
    under the preconditioner, and the duality gap that the remainder would leave. Each
    remainder is made orthogonal to the first `capacity` ones.
    """

    cdef readonly object direction, solution
    cdef object arrays
    cdef Feature* features
    cdef lanes* p
    cdef lanes* s
    cdef lanes* kept  # earlier remainders, each followed by its squared norm
    cdef Py_ssize_t size, capacity, n_kept
    cdef double alpha, damping, resolution

    def __init__(self, size, capacity, alpha, damping, resolution):
        self.size, self.capacity, self.alpha = size, capacity, alpha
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
    cdef lanes length, memory, overlap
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
        product[j] += system.alpha * p[j]
        bend = bend + p[j] * product[j]
    length = by_sign(bend, zero, active[0] * before[0] / (bend + TINY))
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
