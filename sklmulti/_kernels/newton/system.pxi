# The passes of conjugate gradients over the weights. They solve the Newton equation
# with the intercept eliminated.


cdef struct System:
    Py_ssize_t size, capacity, n_kept
    double scaling_share, gap_share
    lanes alpha
    lanes* coef
    lanes* moments  # three for each feature, from `add_moments`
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


cdef dispatched start_system(
    System* system, const lanes* sum_residual, const lanes* inverse_curvature,
    bint together,
) noexcept nogil:
    """Set up the equation from the `moments`, and take the first direction."""
    cdef System s = system[0]
    cdef lanes mean, variance, remainder, shift = 0, norm = 0, gap = 0
    cdef Py_ssize_t j
    for j in range(s.size):
        mean = s.moments[3 * j + 1] * inverse_curvature[0]
        variance = magnitude(s.moments[3 * j + 2] - mean * s.moments[3 * j + 1])
        remainder = mean * sum_residual[0] - s.moments[3 * j] - s.alpha * s.coef[j]
        s.preconditioner[j] = 1 / (s.alpha + s.scaling_share * variance)
        s.gap_weight[j] = 0.5 / (s.alpha + s.gap_share * variance)
        s.mean[j], s.remainder[j], s.solution[j] = mean, remainder, 0
        s.direction[j] = s.preconditioner[j] * remainder
        shift -= mean * s.direction[j]
        norm += remainder * s.direction[j]
        gap += s.gap_weight[j] * remainder * remainder
    system.shift, system.norm = pooled(shift, together), pooled(norm, together)
    system.gap, system.n_kept = pooled(gap, together), 0


cdef dispatched advance_system(
    System* system, const lanes* active, bint together
) noexcept nogil:
    """Take one step, given `product`, in the lanes where `active` is 1."""
    cdef System s = system[0]
    cdef lanes length, beta, overlap, second = 0, shift = 0, norm = 0, gap = 0
    cdef lanes* earlier = s.kept + s.n_kept * (s.size + 1)
    cdef Py_ssize_t j, k
    if s.n_kept < s.capacity:
        memcpy(earlier, s.remainder, s.size * sizeof(lanes))
        earlier[s.size] = s.norm
        system.n_kept += 1

    for j in range(s.size):
        s.product[j] += s.alpha * s.direction[j]
        second += s.direction[j] * s.product[j]
    second = pooled(second, together)
    # The tiny terms keep a lane with nothing left to solve from 0 / 0.
    length = by_sign(second, 0, active[0] * s.norm / (second + 1e-300))
    for j in range(s.size):
        s.solution[j] += length * s.direction[j]
        s.remainder[j] -= length * s.product[j]

    for k in range(system.n_kept):
        earlier = s.kept + k * (s.size + 1)
        overlap = 0
        for j in range(s.size):
            overlap += s.preconditioner[j] * earlier[j] * s.remainder[j]
        overlap = pooled(overlap, together) / (earlier[s.size] + 1e-300)
        for j in range(s.size):
            s.remainder[j] -= overlap * earlier[j]

    for j in range(s.size):
        norm += s.preconditioner[j] * s.remainder[j] * s.remainder[j]
        gap += s.gap_weight[j] * s.remainder[j] * s.remainder[j]
    system.norm, system.gap = pooled(norm, together), pooled(gap, together)
    beta = active[0] * system.norm / (s.norm + 1e-300)
    for j in range(s.size):
        s.direction[j] = s.preconditioner[j] * s.remainder[j] + beta * s.direction[j]
        shift -= s.mean[j] * s.direction[j]
    system.shift = pooled(shift, together)


cdef dispatched measure_solution(
    const System* s, lanes* out, bint together
) noexcept nogil:
    """Set `out` to the intercept's move, and the penalty's two derivatives."""
    cdef lanes shift = 0, cross = 0, square = 0
    cdef Py_ssize_t j
    for j in range(s.size):
        shift -= s.mean[j] * s.solution[j]
        cross += s.coef[j] * s.solution[j]
        square += s.solution[j] * s.solution[j]
    out[0] = pooled(shift, together)
    out[1] = s.alpha * pooled(cross, together)
    out[2] = s.alpha * pooled(square, together)


cdef dispatched move_coef(const System* s, const lanes* step) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(s.size):
        s.coef[j] += step[0] * s.solution[j]
