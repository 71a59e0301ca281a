# The squared hinge, and the plain hinge as a limit of smoothed ones.
#
# Both are Huber functions of a row's slack z = 1 - margin + shift. The slope is
# u = clip(lipschitz * z, 0, max_slope), and the value u * (z - u / (2 * lipschitz)).

cdef enum:
    MAX_LINE_SEARCH_STEPS = 60
# A whole step is taken if it gains this share of what its first slope promises.
cdef double SUFFICIENT_DECREASE = 0.13
# A shorter one is taken once the slope has fallen to this share.
cdef double SLOPE_REDUCTION = 0.1
# Rows this close to a kink count as curved, so that rounding does not decide.
cdef double KINK_WIDTH = 1e-11
# From here on the smoothed hinge is only recentred, and not narrowed.
cdef double MAX_LIPSCHITZ = 1e4


cdef struct Terms:  # one for each row; the arrays are padded with terms of no weight
    int size
    double lipschitz  # the second derivative in the score, where it is not 0
    double max_slope
    double* weight
    double* sign  # of the slack's change with the score: -1 on a positive row
    double* slack
    # The solver sets these: a step moves each score by `direction + common_direction`.
    double* direction
    double common_direction
    # `move` sets the rest.
    double* raw_grad  # the derivative of the loss in the score
    double* raw_hess  # the second derivative, without the factor `lipschitz`
    double value, sum_abs_grad, sum_grad, sum_hess
    double conjugate  # the sum of raw_grad**2 / (2 * lipschitz * weight)
    # `list_active` sets these: the terms after the first that have a derivative.
    int* active
    int n_active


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


cdef class Loss:
    cdef Terms terms
    cdef double* shift  # of each slack, by a smoothing
    # The dual objective is sum(u - dual_curvature * u**2 / weight); u = |raw_grad|.
    cdef double dual_curvature
    cdef bint is_smoothed  # so that `terms` only approximates the loss

    def __init__(self, Workspace space, int n_rows):
        cdef int n = n_rows + 1 + N_LANES
        self.shift, self.terms.active = space.doubles(n), space.ints(n)
        self.terms.weight, self.terms.sign = space.doubles(n), space.doubles(n)
        self.terms.slack, self.terms.direction = space.doubles(n), space.doubles(n)
        self.terms.raw_grad, self.terms.raw_hess = space.doubles(n), space.doubles(n)

    cdef void reset(self, double weight) noexcept nogil:
        cdef Terms* terms = &self.terms
        cdef size_t used = (terms.size + N_LANES) * sizeof(double)
        memset(terms.weight, 0, used)
        memset(terms.sign, 0, used)
        memset(terms.slack, 0, used)
        terms.size, terms.lipschitz = 1, 2
        terms.weight[0], terms.sign[0], terms.slack[0] = weight, 1, 1
        self.shift[0] = 0

    cdef void split_first(
        self, int size, const double* weight, const int* rows
    ) noexcept nogil:
        cdef Terms terms = self.terms
        cdef Py_ssize_t t
        cdef double slack = terms.slack[0], shift = self.shift[0], total = 0
        for t in range(terms.size, size):
            terms.weight[t], terms.sign[t], terms.slack[t] = weight[rows[t]], 1, slack
            self.shift[t] = shift
            total += terms.weight[t]
        self.terms.size = size
        terms.weight[0] = max(terms.weight[0] - total, 0)

    cdef double best_intercept(self) noexcept nogil:
        return 0

    cdef void move(self, double length) noexcept nogil:
        move_terms(&self.terms, length)
        self.terms.n_active = -1

    cdef void list_active(self) noexcept nogil:
        cdef Terms terms = self.terms
        cdef Py_ssize_t t, count = 0
        if terms.n_active < 0:
            for t in range(1, terms.size):
                terms.active[count] = t
                count += terms.raw_hess[t] + fabs(terms.raw_grad[t]) > 0
            self.terms.n_active = count

    cdef double line_search(self, double slope, double l2_curvature) noexcept nogil:
        """Return 1 if the whole step pays, else about the best length; 0 if none does.

        A length that only paid would stop short of the row that blocks the step, so
        the next quadratic model would not know of that row either.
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
        return clip(self.terms.lipschitz * self.terms.slack[t], 0, self.terms.max_slope)

    cdef double exact_value(self) noexcept nogil:
        return self.terms.value

    cdef void sharpen(self) noexcept nogil:
        pass


@cython.final
cdef class SquaredHinge(Loss):
    """max(0, 1 - margin)**2."""

    def __cinit__(self):
        self.terms.max_slope, self.dual_curvature = INFINITY, 0.25

    cdef double best_intercept(self) noexcept nogil:
        cdef double positive = class_weight(&self.terms, -1)
        cdef double negative = class_weight(&self.terms, 1)
        return (positive - negative) / (positive + negative)


@cython.final
cdef class SmoothedHinge(Loss):
    """max(0, 1 - margin), with the kink rounded over a width of 1 / lipschitz."""

    def __cinit__(self):
        self.terms.max_slope, self.is_smoothed = 1, True

    cdef double best_intercept(self) noexcept nogil:
        """Also centre the smoothing on the dual point that proves it the best."""
        cdef Terms* terms = &self.terms
        cdef Py_ssize_t t
        cdef double positive = class_weight(terms, -1)
        cdef double negative = class_weight(terms, 1)
        for t in range(terms.size):
            self.shift[t] = min(positive, negative) / terms.lipschitz
            self.shift[t] /= positive if terms.sign[t] < 0 else max(negative, 1e-300)
            terms.slack[t] += self.shift[t]
        if fabs(positive - negative) <= 1e-12 * negative:
            return 0
        return 1 if positive > negative else -1

    cdef double exact_value(self) noexcept nogil:
        cdef Py_ssize_t t
        cdef double total = 0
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


cdef double class_weight(const Terms* terms, double sign) noexcept nogil:
    cdef Py_ssize_t t
    cdef double total = 0
    for t in range(terms.size):
        total += terms.weight[t] if terms.sign[t] == sign else 0
    return total
