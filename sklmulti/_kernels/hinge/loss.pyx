"""The squared hinge, and the plain hinge as a limit of smoothed ones.

Both are Huber functions of a row's slack z = 1 - margin + shift. The slope is
u = clip(lipschitz * z, 0, max_slope), and the value u * (z - u / (2 * lipschitz)).
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from ..lanes cimport (
    N_LANES, as_lanes, by_sign, count_vectors, dispatched, lanes, splat, sum_lanes
)
from .lines cimport clip
from .workspace cimport Workspace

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


cdef struct Excess:  # of the loss over its tangent, as a function of a step's length
    double value, slope, curvature


cdef dispatched measure_excess(Terms* at, double length, Excess* out) noexcept nogil:
    """Unlike a difference of two losses, the excess stays accurate for tiny steps."""
    cdef Terms terms = at[0]
    cdef Py_ssize_t t
    cdef lanes zero = splat(0), cap = splat(terms.max_slope)
    cdef lanes value = zero, slope = zero, curvature = zero
    cdef lanes before, after, unclipped, direction, weight, change
    for t in range(count_vectors(terms.size)):
        before, weight = as_lanes(terms.slack)[t], as_lanes(terms.weight)[t]
        direction = as_lanes(terms.direction)[t] + terms.common_direction
        direction = as_lanes(terms.sign)[t] * direction
        unclipped = terms.lipschitz * (before + length * direction)
        before = terms.lipschitz * before
        before = by_sign(before, zero, by_sign(before - cap, before, cap))
        after = by_sign(unclipped, zero, by_sign(unclipped - cap, unclipped, cap))
        change = weight * (after - before)
        value += change * (unclipped - 0.5 * (before + after))
        slope += change * direction
        weight = by_sign(unclipped, zero, by_sign(unclipped - cap, weight, zero))
        curvature += weight * direction * direction
    out.value, out.slope = sum_lanes(&value) / terms.lipschitz, sum_lanes(&slope)
    out.curvature = sum_lanes(&curvature) * terms.lipschitz


cdef dispatched move(Terms* out, double length) noexcept nogil:
    cdef Terms terms = out[0]
    cdef Py_ssize_t t
    cdef lanes zero = splat(0), cap = splat(terms.max_slope), kink = splat(KINK_WIDTH)
    cdef lanes sum_abs_grad = zero, sum_grad = zero, sum_hess = zero
    cdef lanes squares = zero, products = zero
    cdef lanes slack, slope, grad, hess, weight
    for t in range(count_vectors(terms.size)):
        slack = as_lanes(terms.direction)[t] + terms.common_direction
        slack = as_lanes(terms.slack)[t] + length * (as_lanes(terms.sign)[t] * slack)
        as_lanes(terms.slack)[t] = slack
        slope, weight = terms.lipschitz * slack, as_lanes(terms.weight)[t]
        hess = by_sign(slope + kink, zero, by_sign(slope - kink - cap, weight, zero))
        as_lanes(terms.raw_hess)[t] = hess
        sum_hess += hess
        slope = by_sign(slope, zero, by_sign(slope - cap, slope, cap))
        grad = weight * slope
        sum_abs_grad += grad
        squares += grad * slope
        products += grad * slack
        grad = as_lanes(terms.sign)[t] * grad
        as_lanes(terms.raw_grad)[t] = grad
        sum_grad += grad
    out.sum_abs_grad, out.sum_grad = sum_lanes(&sum_abs_grad), sum_lanes(&sum_grad)
    out.sum_hess = sum_lanes(&sum_hess)
    out.conjugate = sum_lanes(&squares) / (2 * terms.lipschitz)
    out.value = sum_lanes(&products) - out.conjugate


cdef class Loss:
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
        move(&self.terms, length)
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
