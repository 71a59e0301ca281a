# Conjugate gradients' passes over the coefficients. The lanes hold a label each, or
# else `together` the features of one problem.

from ..lanes cimport by_sign, dispatched, lanes, pooled, splat


cdef struct System:  # conjugate gradients on the Newton equation, without the intercept
    Py_ssize_t size, capacity, n_kept
    bint together
    double damping, resolution
    lanes alpha
    lanes* coef
    lanes* moments
    lanes* mean  # of each feature, weighted by the curvature
    lanes* preconditioner
    lanes* gap_weight
    lanes* remainder
    lanes* direction
    lanes* product  # of the loss's Hessian and the direction
    lanes* solution
    lanes* kept  # the first remainders, each followed by its squared norm
    # The best intercept moves by `shift` along the direction. The remainder has the
    # squared `norm` under the preconditioner, and would leave the duality `gap`.
    lanes shift, norm, gap


cdef inline dispatched start_system(
    System* system, const lanes* sum_residual, const lanes* inverse_curvature
) noexcept nogil:
    cdef System s = system[0]
    cdef lanes zero = splat(0), shift = zero, norm = zero, gap = zero
    cdef lanes mean, variance, remainder
    cdef Py_ssize_t j
    for j in range(s.size):
        mean = s.mean[j] = s.moments[3 * j + 1] * inverse_curvature[0]
        variance = s.moments[3 * j + 2] - mean * s.moments[3 * j + 1]
        variance = by_sign(variance, -variance, variance)
        s.preconditioner[j] = splat(1) / (s.alpha + s.damping * variance)
        s.gap_weight[j] = splat(0.5) / (s.alpha + s.resolution * variance)
        remainder = mean * sum_residual[0] - s.moments[3 * j] - s.alpha * s.coef[j]
        s.remainder[j], s.direction[j] = remainder, s.preconditioner[j] * remainder
        shift, norm = shift - mean * s.direction[j], norm + remainder * s.direction[j]
        gap, s.solution[j] = gap + s.gap_weight[j] * remainder * remainder, zero
    system.shift, system.norm = pooled(shift, s.together), pooled(norm, s.together)
    system.gap, system.n_kept = pooled(gap, s.together), 0


cdef inline dispatched advance_system(
    System* system, const lanes* active
) noexcept nogil:
    """Take a step where `active` is 1."""
    cdef System s = system[0]
    cdef lanes zero = splat(0), second = zero, shift = zero, norm = zero, gap = zero
    cdef lanes length, memory, overlap
    cdef lanes* earlier = s.kept + s.n_kept * (s.size + 1)
    cdef Py_ssize_t j, k
    if s.n_kept < s.capacity:
        for j in range(s.size):
            earlier[j] = s.remainder[j]
        earlier[s.size] = s.norm
        system.n_kept += 1

    for j in range(s.size):
        s.product[j] += s.alpha * s.direction[j]
        second = second + s.direction[j] * s.product[j]
    second = pooled(second, s.together)
    # The tiny terms keep a lane with nothing left to solve from 0 / 0.
    length = by_sign(second, zero, active[0] * s.norm / (second + 1e-300))
    for j in range(s.size):
        s.solution[j] += length * s.direction[j]
        s.remainder[j] -= length * s.product[j]

    for k in range(system.n_kept):
        earlier, overlap = s.kept + k * (s.size + 1), zero
        for j in range(s.size):
            overlap = overlap + s.preconditioner[j] * earlier[j] * s.remainder[j]
        overlap = pooled(overlap, s.together) / (earlier[s.size] + 1e-300)
        for j in range(s.size):
            s.remainder[j] -= overlap * earlier[j]

    for j in range(s.size):
        norm = norm + s.preconditioner[j] * s.remainder[j] * s.remainder[j]
        gap = gap + s.gap_weight[j] * s.remainder[j] * s.remainder[j]
    norm, gap = pooled(norm, s.together), pooled(gap, s.together)
    memory = active[0] * norm / (s.norm + 1e-300)
    for j in range(s.size):
        s.direction[j] = s.preconditioner[j] * s.remainder[j] + memory * s.direction[j]
        shift = shift - s.mean[j] * s.direction[j]
    system.shift, system.norm, system.gap = pooled(shift, s.together), norm, gap


cdef inline dispatched measure_solution(const System* s, lanes* out) noexcept nogil:
    """Set `out` to the intercept's move, and the penalty's two derivatives."""
    cdef lanes shift = splat(0), cross = shift, square = shift
    cdef Py_ssize_t j
    for j in range(s.size):
        shift = shift - s.mean[j] * s.solution[j]
        cross = cross + s.coef[j] * s.solution[j]
        square = square + s.solution[j] * s.solution[j]
    out[0], out[1] = pooled(shift, s.together), s.alpha * pooled(cross, s.together)
    out[2] = s.alpha * pooled(square, s.together)


cdef inline dispatched move_coef(const System* s, const lanes* step) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(s.size):
        s.coef[j] += step[0] * s.solution[j]
