# The passes of one FISTA step over the rows and over the features. Every vector has an
# entry for each label of the group.

# Every row adds this share of its curvature to the metric, in case it becomes active.
cdef float RESERVE = 0.02
# Eliminating the intercept leaves a feature at least this share of its curvature.
cdef float MIN_CENTRED = 0.1
# A row's curvature rises from 0 along a ramp of this slope, and not in a jump, so that
# rounding does not decide whether the row counts.
cdef float RAMP_SLOPE = 1e3


cdef struct Rows:  # X, whose columns have been scaled to a weighted length of 1
    const float* data
    const int* indices
    const Py_ssize_t* indptr
    const float* length_factor  # by which each row counts in the metric
    const float* inverse_norm  # by which each column was multiplied
    const float* mean  # of each column
    Py_ssize_t count, n_features


cdef struct Iterates:  # each array has a vector for every weight, or for every row
    singles* last  # at the last step that was accepted
    singles* ahead  # extrapolated from there
    singles* trial  # after a step from `ahead`


cdef struct Curvature:  # of one feature, summed over the rows that have any
    singles coupling  # with the intercept
    singles own


cdef struct Group:
    singles* cost  # each row's weight; negated if it is positive, and 0 if unknown
    Iterates slack
    Iterates coef  # the features' weights, and then the intercept
    singles* gradient
    Curvature* curvature
    float total_weight, fit_intercept
    singles alpha, l2, intercept_l1, lipschitz, momentum
    singles accepted  # 1 if the last trial is to be taken, else 0
    # At the extrapolated point: the loss, and the objective's slope and curvature in
    # the intercept. The curvature is as it was when the metric was last measured.
    singles loss, slope, intercept_curvature
    singles penalty, product, largest, excess_square  # there, for `estimate_gap`
    # Of the trial step: its square in the metric, its product with the whole move from
    # the last iterate, and the excess of the loss over its tangent.
    singles norm, agreement, excess


cdef inline void extrapolate(Iterates at, Py_ssize_t i, Group* group) noexcept nogil:
    """Move on to the trial and beyond it, in the labels that have accepted it."""
    cdef singles taken = group.accepted, trial = at.trial[i], last = at.last[i]
    cdef singles ahead = trial + group.momentum * (trial - last)
    at.ahead[i] = taken * ahead + (1 - taken) * at.ahead[i]
    at.last[i] = taken * trial + (1 - taken) * last


cdef dispatched try_step(const Rows* X, Group* group) noexcept nogil:
    """Compute the slacks at the trial, and the loss's `excess` there."""
    cdef Rows rows = X[0]
    cdef Iterates slacks = group.slack
    cdef const singles* coef = group.coef.trial
    cdef singles even, odd, cost, sign, slack, before, after, excess = 0
    cdef Py_ssize_t i, p, start, stop
    for i in range(rows.count):
        start, stop = rows.indptr[i], rows.indptr[i + 1]
        even = coef[rows.n_features]
        odd = 0
        for p in range(start, stop - 1, 2):  # Two sums hide an addition's latency.
            even += rows.data[p] * coef[rows.indices[p]]
            odd += rows.data[p + 1] * coef[rows.indices[p + 1]]
        if (stop - start) & 1:
            even += rows.data[stop - 1] * coef[rows.indices[stop - 1]]
        cost = group.cost[i]
        sign = smaller(larger(1e30 * cost, -1), 1)
        slack = 1 + sign * (even + odd)
        slacks.trial[i] = slack
        before = larger(slacks.ahead[i], 0)
        after = larger(slack, 0)
        excess += sign * cost * (after - before) * (slack + slack - before - after)
    group.excess = excess


cdef dispatched differentiate(
    const Rows* X, Group* group, bint measure_metric
) noexcept nogil:
    """Extrapolate the slacks, and add up the gradient there."""
    cdef Rows rows = X[0]
    cdef Iterates slacks = group.slack
    cdef singles* gradient = group.gradient
    cdef singles grad, hess, slack, weight, loss = 0, slope = 0, curved = 0
    cdef Curvature* curvature
    cdef Py_ssize_t i, p
    cdef float x
    if measure_metric:
        memset(group.curvature, 0, rows.n_features * sizeof(Curvature))
    for i in range(rows.count):
        extrapolate(slacks, i, group)
        slack = larger(slacks.ahead[i], 0)
        weight = magnitude(group.cost[i])
        grad = 2 * group.cost[i] * slack
        hess = 2 * weight * smaller(RAMP_SLOPE * slack, 1)
        loss += weight * slack * slack
        slope += grad
        curved += hess
        if not any_nonzero(hess):
            continue
        for p in range(rows.indptr[i], rows.indptr[i + 1]):
            gradient[rows.indices[p]] += rows.data[p] * grad
        for p in range(rows.indptr[i], rows.indptr[i + 1] if measure_metric else 0):
            x, curvature = rows.data[p], group.curvature + rows.indices[p]
            curvature.coupling += x * hess
            curvature.own += x * x * rows.length_factor[i] * hess
    group.loss = loss
    group.slope = slope + group.intercept_l1
    if measure_metric:
        group.intercept_curvature = curved


cdef dispatched finish_metric(const Rows* rows, Group* group) noexcept nogil:
    """Leave a feature's centre in `coupling`, and its curvature about that in `own`."""
    cdef singles share, coupling, own
    cdef Curvature* curvature
    cdef Py_ssize_t j
    cdef float reserved = 2 * RESERVE * group.total_weight
    group.intercept_curvature += reserved
    share = group.fit_intercept / group.intercept_curvature
    for j in range(rows.n_features):
        curvature = group.curvature + j
        coupling = curvature.coupling + reserved * rows.mean[j]
        own = curvature.own + 2 * RESERVE
        curvature.coupling = share * coupling
        curvature.own = larger(own - share * coupling * coupling, MIN_CENTRED * own)


cdef dispatched propose_step(const Rows* rows, Group* group) noexcept nogil:
    """Extrapolate the weights, take a proximal step from there, clear the gradient."""
    cdef singles penalty = 0, product = 0, squares = 0, largest = 0
    cdef singles norm = 0, agreement = 0, shift = 0
    cdef singles ahead, gradient, size, alpha, l2, scale, target, change, centre
    cdef Iterates coef = group.coef
    cdef Py_ssize_t j, d = rows.n_features
    cdef float unit, column_norm
    extrapolate(coef, d, group)
    for j in range(d):
        extrapolate(coef, j, group)
        unit = rows.inverse_norm[j]
        column_norm = 1 / unit
        ahead = coef.ahead[j]
        centre = group.curvature[j].coupling
        # This is the gradient after the intercept's own step.
        gradient = group.gradient[j] - centre * group.slope
        group.gradient[j] = 0
        alpha = unit * group.alpha
        l2 = unit * unit * group.l2

        size = magnitude(ahead)
        penalty += size * (alpha + 0.5 * l2 * size)
        product += gradient * ahead
        size = column_norm * magnitude(gradient)
        largest = larger(largest, size)
        size = larger(size - group.alpha, 0)
        squares += size * size

        scale = group.lipschitz * group.curvature[j].own
        target = scale * ahead - gradient
        target = (target - smaller(larger(target, -alpha), alpha)) / (scale + l2)
        coef.trial[j] = target
        change = target - ahead
        norm += scale * change * change
        agreement += scale * change * (target - coef.last[j])
        shift += centre * change
    scale = group.lipschitz * group.intercept_curvature
    change = group.fit_intercept * group.slope / scale
    coef.trial[d] = coef.ahead[d] - change - shift
    group.norm = norm + scale * change * change
    group.agreement, group.largest, group.excess_square = agreement, largest, squares
    group.penalty, group.product = penalty, product
