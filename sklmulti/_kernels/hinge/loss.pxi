# The loss of one label: the squared hinge, or the plain hinge as a limit of smoothed
# ones. Both are Huber functions of a row's slack z = 1 - margin + shift. The slope is
# u = clip(lipschitz * z, 0, max_slope), and the value is u * (z - u / (2 * lipschitz)).

cdef enum:
    MAX_LINE_SEARCH_STEPS = 60
# A whole step is taken if it gains this share of what its first slope predicts.
cdef double SUFFICIENT_DECREASE = 0.13
# A shorter one is taken once the slope has fallen to this share.
cdef double SLOPE_REDUCTION = 0.1
# Rows this close to a kink count as curved, so that rounding does not decide.
cdef double KINK_WIDTH = 1e-11
# Beyond this curvature the smoothed hinge is only recentred, and not narrowed.
cdef double MAX_LIPSCHITZ = 1e4


cdef struct Terms:  # of the loss's sum; the arrays are padded with terms of no weight
    int size
    double lipschitz  # the second derivative in the score, where it is not 0
    double max_slope
    double* weight
    double* sign  # of the slack's change with the score: -1 on a positive row
    double* slack
    # The solver sets these: a step moves each score by `direction + common_direction`.
    double* direction
    double common_direction
    # `move_terms` sets the rest.
    double* raw_grad  # the derivative of the loss in the score
    double* raw_hess  # the second derivative, without the factor `lipschitz`
    double value, sum_abs_grad, sum_grad, sum_hess
    double conjugate  # the sum of raw_grad**2 / (2 * lipschitz * weight)


cdef struct Excess:  # of the loss over its tangent, as a function of a step's length
    double value, slope, curvature


cdef dispatched measure_excess(Terms* at, double length, Excess* out) noexcept nogil:
    """Unlike a difference of two losses, the excess stays accurate for tiny steps."""
    cdef Terms terms = at[0]
    cdef Py_ssize_t t
    cdef lanes cap = terms.max_slope, value = 0, slope = 0, curvature = 0
    cdef lanes before, after, unclipped, direction, weight, change
    for t in range(count_vectors(terms.size)):
        before, weight = load(terms.slack, t), load(terms.weight, t)
        direction = load(terms.direction, t) + terms.common_direction
        direction = load(terms.sign, t) * direction
        unclipped = terms.lipschitz * (before + length * direction)
        before = smaller(larger(terms.lipschitz * before, 0), cap)
        after = smaller(larger(unclipped, 0), cap)
        change = weight * (after - before)
        value += change * (unclipped - 0.5 * (before + after))
        slope += change * direction
        weight = by_sign(unclipped, 0, by_sign(unclipped - cap, weight, 0))
        curvature += weight * direction * direction
    out.value, out.slope = total_of(value) / terms.lipschitz, total_of(slope)
    out.curvature = total_of(curvature) * terms.lipschitz


cdef dispatched move_terms(Terms* out, double length) noexcept nogil:
    cdef Terms terms = out[0]
    cdef Py_ssize_t t
    cdef lanes cap = terms.max_slope, kink = KINK_WIDTH
    cdef lanes sum_abs_grad = 0, sum_grad = 0, sum_hess = 0, squares = 0, products = 0
    cdef lanes slack, slope, grad, hess, weight
    for t in range(count_vectors(terms.size)):
        slack = load(terms.direction, t) + terms.common_direction
        slack = load(terms.slack, t) + length * (load(terms.sign, t) * slack)
        store(terms.slack, t, slack)
        slope, weight = terms.lipschitz * slack, load(terms.weight, t)
        hess = by_sign(slope + kink, 0, by_sign(slope - kink - cap, weight, 0))
        store(terms.raw_hess, t, hess)
        sum_hess += hess
        slope = smaller(larger(slope, 0), cap)
        grad = weight * slope
        sum_abs_grad += grad
        squares += grad * slope
        products += grad * slack
        grad = load(terms.sign, t) * grad
        store(terms.raw_grad, t, grad)
        sum_grad += grad
    out.sum_abs_grad, out.sum_grad = total_of(sum_abs_grad), total_of(sum_grad)
    out.sum_hess = total_of(sum_hess)
    out.conjugate = total_of(squares) / (2 * terms.lipschitz)
    out.value = total_of(products) - out.conjugate


@cython.final
cdef class Loss:
    """The sum of the loss over weighted rows.

    The positive rows, and the negative ones that a working feature has touched, each
    have a term of their own. All other rows have the same margin, so they share term 0.
    A rare label then costs far less than a pass over X. Where few rows would be left
    untouched, all have terms, `in_order`: row i is term i + 1.

    `move` must follow `start`, `touch`, `best_intercept` and `sharpen` before the
    derivatives in `terms` are read.
    """

    cdef Terms terms
    cdef bint is_smoothed  # so that `terms` only approximates the loss
    cdef double* shift  # of each slack, by the smoothing
    cdef bint in_order
    cdef int n_rows
    cdef const double* sample_weight
    cdef double total_weight
    cdef int* row  # of each term
    cdef int* term  # of each row

    def __init__(self, Workspace space, design, bint squared):
        self.is_smoothed, self.terms.max_slope = not squared, INFINITY if squared else 1
        self.n_rows = len(design.weight)
        self.sample_weight = space.vector("weight", design.weight, self.n_rows)
        self.total_weight = design.weight.sum()
        cdef int n = self.n_rows + 1 + N_LANES
        self.row, self.term = space.ints(n), space.ints(n)
        self.terms.weight, self.terms.sign = space.doubles(n), space.doubles(n)
        self.terms.slack, self.terms.direction = space.doubles(n), space.doubles(n)
        self.terms.raw_grad, self.terms.raw_hess = space.doubles(n), space.doubles(n)
        self.shift = space.doubles(n)

    cdef void start(self, Line positives, double weight, bint in_order) noexcept nogil:
        """Begin a label at scores of 0. Positives get a `weight`, unknown rows none."""
        cdef Terms* terms = &self.terms
        cdef int p, t, count = self.n_rows if in_order else positives.size
        cdef size_t used = (terms.size + N_LANES) * sizeof(double)
        for t in range(1, terms.size):
            self.term[self.row[t]] = 0
        memset(terms.weight, 0, used)
        memset(terms.sign, 0, used)
        memset(terms.slack, 0, used)
        self.in_order, terms.size, terms.lipschitz, self.shift[0] = in_order, 1, 2, 0
        terms.weight[0], terms.sign[0], terms.slack[0] = self.total_weight, 1, 1
        for p in range(count):
            self.row[p + 1] = p if self.in_order else positives.indices[p]
            self.term[self.row[p + 1]] = p + 1
        self.split_shared_term(count + 1)
        for p in range(positives.size):
            t = self.term[positives.indices[p]]
            terms.weight[t] *= weight * (positives.values[p] > 0)
            terms.sign[t] = -1

    cdef void touch(self, Line column, int* out) noexcept nogil:
        """Give the rows of a column terms of their own, and list those, less 1."""
        cdef Py_ssize_t p, i, t, is_new, size = self.terms.size
        cdef int* term = self.term
        cdef int* row = self.row
        for p in range(column.size):
            i = column.indices[p]
            is_new = term[i] == 0
            t = term[i] + is_new * size
            term[i], row[size], out[p] = t, i, t - 1
            size += is_new
        self.split_shared_term(size)

    cdef void split_shared_term(self, int size) noexcept nogil:
        """Add terms up to `size`, and take their rows' weights out of term 0."""
        cdef Terms terms = self.terms
        cdef Py_ssize_t t
        cdef double slack = terms.slack[0], shift = self.shift[0], total = 0
        for t in range(terms.size, size):
            terms.weight[t] = self.sample_weight[self.row[t]]
            terms.sign[t], terms.slack[t], self.shift[t] = 1, slack, shift
            total += terms.weight[t]
        self.terms.size = size
        terms.weight[0] = max(terms.weight[0] - total, 0) if size <= self.n_rows else 0

    cdef double best_intercept(self) noexcept nogil:
        """Return the best intercept of a label just begun, if it has no weights.

        A smoothing is also centred on the dual point that proves this the best.
        """
        cdef Terms* terms = &self.terms
        cdef Py_ssize_t t
        cdef double positive = 0, negative = 0
        for t in range(terms.size):
            positive += terms.weight[t] if terms.sign[t] < 0 else 0
            negative += terms.weight[t] if terms.sign[t] > 0 else 0
        if not self.is_smoothed:
            return (positive - negative) / (positive + negative)
        for t in range(terms.size):
            self.shift[t] = min(positive, negative) / terms.lipschitz
            self.shift[t] /= positive if terms.sign[t] < 0 else max(negative, 1e-300)
            terms.slack[t] += self.shift[t]
        if fabs(positive - negative) <= 1e-12 * negative:
            return 0
        return 1 if positive > negative else -1

    cdef void move(self, double length) noexcept nogil:
        """Go `length` along the direction, and differentiate there."""
        move_terms(&self.terms, length)

    cdef double line_search(self, double slope, double l2_curvature) noexcept nogil:
        """Return how far to go, given the objective's slope and the L2 curvature.

        That is 1 if the whole step gains enough, 0 if no length gains, and otherwise
        about the best length. Backtracking would stop short of the row that blocks the
        step, so the next quadratic model would not include that row either.
        """
        cdef int _
        cdef double length = 1, low = 0, high = 1, gain, derivative
        cdef Excess excess
        for _ in range(MAX_LINE_SEARCH_STEPS if slope < 0 else 0):
            measure_excess(&self.terms, length, &excess)
            gain = -length * (slope + l2_curvature * length / 2) - excess.value
            derivative = slope + l2_curvature * length + excess.slope
            if length == 1 and (
                gain >= -SUFFICIENT_DECREASE * slope or derivative <= 0
            ):
                return 1
            if gain > 0 and fabs(derivative) <= -SLOPE_REDUCTION * slope:
                return length
            low, high = (length, high) if derivative < 0 else (low, length)
            length -= derivative / (excess.curvature + l2_curvature)
            if not low < length < high:
                length = (low + high) / 2 if low else high / 4
        return low

    cdef double unit_slope(self, int t) noexcept nogil:
        """Return the magnitude of a term's derivative, per unit of its weight."""
        return clip(self.terms.lipschitz * self.terms.slack[t], 0, self.terms.max_slope)

    cdef double exact_value(self) noexcept nogil:
        """Return the value of the loss itself, without any smoothing."""
        cdef Py_ssize_t t
        cdef double total = 0
        if not self.is_smoothed:
            return self.terms.value
        for t in range(self.terms.size):
            total += self.terms.weight[t] * max(self.terms.slack[t] - self.shift[t], 0)
        return total

    cdef void sharpen(self) noexcept nogil:
        """Narrow the smoothing, and centre it on the present dual point.

        The centring is the method of multipliers: it reaches the plain hinge's optimum
        at a width where the problem is still well conditioned.
        """
        cdef Py_ssize_t t
        cdef double shift, factor = 2 if self.terms.lipschitz < MAX_LIPSCHITZ else 1
        for t in range(self.terms.size):
            shift = self.unit_slope(t) / (factor * self.terms.lipschitz)
            self.terms.slack[t] += shift - self.shift[t]
            self.shift[t] = shift
        self.terms.lipschitz *= factor
