"""The arithmetic of one step of `group_fista`, on all labels of a group at once."""

from libc.string cimport memset

from ..lanes cimport any_single, dispatched, larger, smaller, splat_single
from .group cimport of

# Every row adds this share of its curvature to the metric, in case it becomes active.
cdef float RESERVE = 0.02
# Eliminating the intercept leaves a feature at least this share of its curvature.
cdef float MIN_CENTRED = 0.1
# A step function is a ramp of this slope, so that rounding does not decide.
cdef float STEEP = 1e3


cdef inline void commit(
    Iterates values, Py_ssize_t at, const singles* taken, const singles* momentum
) noexcept nogil:
    """Move on to the trial, in the labels that have accepted it."""
    cdef singles kept = splat_single(1) - taken[0]
    cdef singles trial = values.trial[at], last = values.last[at]
    cdef singles ahead = trial + momentum[0] * (trial - last)
    values.ahead[at] = taken[0] * ahead + kept * values.ahead[at]
    values.last[at] = taken[0] * trial + kept * last


cdef dispatched _try_step(State* state, Group* group) noexcept nogil:
    cdef Rows rows = state.rows
    cdef singles zero = splat_single(0), one = splat_single(1), minus = splat_single(-1)
    cdef singles[VECTORS] even, odd, excess
    cdef singles cost, sign, slack, before, after
    cdef const singles* coef = state.coef.trial
    cdef const singles* intercept = coef + state.columns.count * VECTORS
    cdef const singles* first
    cdef const singles* second
    cdef Iterates slacks = state.slack
    cdef Py_ssize_t i, p, v, start, stop
    for v in range(VECTORS):
        excess[v] = zero
    for i in range(rows.count):
        start, stop = rows.indptr[i], rows.indptr[i + 1]
        for v in range(VECTORS):
            even[v], odd[v] = intercept[v], zero
        for p in range(start, stop - 1, 2):  # two sums hide the latency of an addition
            first = coef + <Py_ssize_t> rows.indices[p] * VECTORS
            second = coef + <Py_ssize_t> rows.indices[p + 1] * VECTORS
            for v in range(VECTORS):
                even[v] += rows.data[p] * first[v]
                odd[v] += rows.data[p + 1] * second[v]
        if (stop - start) & 1:
            first = coef + <Py_ssize_t> rows.indices[stop - 1] * VECTORS
            for v in range(VECTORS):
                even[v] += rows.data[stop - 1] * first[v]
        for v in range(VECTORS):
            cost = state.cost[i * VECTORS + v]
            sign = smaller(larger(splat_single(1e30) * cost, minus), one)
            slacks.trial[i * VECTORS + v] = slack = one + sign * (even[v] + odd[v])
            before = larger(slacks.ahead[i * VECTORS + v], zero)
            after = larger(slack, zero)
            slack = slack + slack - before - after
            excess[v] += sign * cost * (after - before) * slack
    for v in range(VECTORS):
        of(group.excess)[v] = excess[v]


cdef dispatched _differentiate(State* state, Group* group, bint measure) noexcept nogil:
    cdef Rows rows = state.rows
    cdef singles zero = splat_single(0), one = splat_single(1)
    cdef singles[VECTORS] grad, hess, loss, slope, curved, taken, momentum
    cdef singles cost, slack, weight
    cdef singles* gradient = state.gradient
    cdef singles* at
    cdef const singles* costs = state.cost
    cdef Iterates slacks = state.slack
    cdef Curvature* curvature
    cdef Py_ssize_t i, p, v
    cdef float x, square
    if measure:
        memset(state.curvature, 0, state.columns.count * sizeof(Curvature))
    for v in range(VECTORS):
        taken[v], momentum[v] = of(group.accepted)[v], of(group.momentum)[v]
        loss[v] = slope[v] = curved[v] = zero
    for i in range(rows.count):
        for v in range(VECTORS):
            commit(slacks, i * VECTORS + v, &taken[v], &momentum[v])
            cost, slack = costs[i * VECTORS + v], slacks.ahead[i * VECTORS + v]
            slack, weight = larger(slack, zero), larger(cost, -cost)
            grad[v] = (cost + cost) * slack
            hess[v] = (weight + weight) * smaller(STEEP * slack, one)
            loss[v] += weight * slack * slack
            slope[v] += grad[v]
            curved[v] += hess[v]
        if not any_single(hess[0] + hess[1]):
            continue
        for p in range(rows.indptr[i], rows.indptr[i + 1]):
            x, at = rows.data[p], gradient + <Py_ssize_t> rows.indices[p] * VECTORS
            for v in range(VECTORS):
                at[v] += x * grad[v]
        for p in range(rows.indptr[i], rows.indptr[i + 1] if measure else 0):
            x, curvature = rows.data[p], state.curvature + rows.indices[p]
            square = x * x * rows.length_factor[i]
            for v in range(VECTORS):
                curvature.coupling[v] += x * hess[v]
                curvature.own[v] += square * hess[v]
    for v in range(VECTORS):
        of(group.loss)[v], of(group.slope)[v] = loss[v], slope[v] + of(group.tilt)[v]
        if measure:
            of(group.curved)[v] = curved[v]


cdef dispatched _finish_metric(State* state, Group* group) noexcept nogil:
    """Leave a feature's centre in `coupling`, and its curvature about it in `own`."""
    cdef singles share, coupling, own
    cdef Curvature* curvature
    cdef Py_ssize_t j
    cdef int v
    cdef float reserved = 2 * RESERVE * group.total_weight
    for v in range(VECTORS):
        of(group.curved)[v] += splat_single(reserved)
        share = splat_single(group.fit_intercept) / of(group.curved)[v]
        for j in range(state.columns.count):
            curvature = state.curvature + j
            coupling = splat_single(reserved * state.columns.mean[j])
            coupling += curvature.coupling[v]
            own = curvature.own[v] + splat_single(2 * RESERVE)
            curvature.coupling[v] = share * coupling
            coupling = share * coupling * coupling
            curvature.own[v] = larger(own - coupling, MIN_CENTRED * own)


cdef dispatched _propose_step(State* state, Group* group) noexcept nogil:
    cdef singles zero = splat_single(0)
    cdef singles[VECTORS] penalty, product, squares, largest, norm, agreement, shift
    cdef singles ahead, gradient, size, alpha, l2, scale, target, change, centre
    cdef Iterates coef = state.coef
    cdef Py_ssize_t j, v, at
    cdef float unit, norm_j
    for v in range(VECTORS):
        penalty[v] = product[v] = squares[v] = largest[v] = zero
        norm[v] = agreement[v] = shift[v] = zero
    for j in range(state.columns.count):
        unit = state.columns.inverse_norm[j]
        norm_j = 1 / unit
        for v in range(VECTORS):
            at = j * VECTORS + v
            commit(coef, at, of(group.accepted) + v, of(group.momentum) + v)
            ahead, centre = coef.ahead[at], state.curvature[j].coupling[v]
            # This is the gradient after the intercept's own step.
            gradient = state.gradient[at] - centre * of(group.slope)[v]
            state.gradient[at] = zero
            alpha, l2 = unit * of(group.alpha)[v], (unit * unit) * of(group.l2)[v]

            size = larger(ahead, -ahead)
            penalty[v] += size * (alpha + splat_single(0.5) * l2 * size)
            product[v] += gradient * ahead
            size = norm_j * larger(gradient, -gradient)
            largest[v] = larger(largest[v], size)
            size = larger(size - of(group.alpha)[v], zero)
            squares[v] += size * size

            scale = of(group.lipschitz)[v] * state.curvature[j].own[v]
            target = scale * ahead - gradient
            target = (target - smaller(larger(target, -alpha), alpha)) / (scale + l2)
            coef.trial[at], change = target, target - ahead
            norm[v] += scale * change * change
            agreement[v] += scale * change * (target - coef.last[at])
            shift[v] += centre * change
    for v in range(VECTORS):
        at = state.columns.count * VECTORS + v
        commit(coef, at, of(group.accepted) + v, of(group.momentum) + v)
        scale = of(group.lipschitz)[v] * of(group.curved)[v]
        change = group.fit_intercept * of(group.slope)[v] / scale
        coef.trial[at] = coef.ahead[at] - change - shift[v]
        of(group.norm)[v] = norm[v] + scale * change * change
        of(group.agreement)[v], of(group.largest)[v] = agreement[v], largest[v]
        of(group.penalty)[v], of(group.product)[v] = penalty[v], product[v]
        of(group.excess_square)[v] = squares[v]


cdef void try_step(State* state, Group* group) noexcept nogil:
    """Take the slacks at the trial, and the loss's `excess` there."""
    _try_step(state, group)


cdef void differentiate(State* state, Group* group, bint measure) noexcept nogil:
    """Take the gradient at the next extrapolated point, and maybe a new metric."""
    _differentiate(state, group, measure)
    if measure:
        _finish_metric(state, group)


cdef void propose_step(State* state, Group* group) noexcept nogil:
    """Set the trial to a proximal step from that point, and clear the gradient."""
    _propose_step(state, group)
