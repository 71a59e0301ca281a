# The loss of one label, summed over weighted rows. This is all that the solver knows
# of it; `loss.pyx` has the formulas.

cimport cython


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


cdef class Loss:
    cdef Terms terms
    cdef double* shift  # of each slack, by a smoothing
    # The dual objective is sum(u - dual_curvature * u**2 / weight); u = |raw_grad|.
    cdef double dual_curvature
    cdef bint is_smoothed  # so that `terms` only approximates the loss

    # Begin a label with one negative row, whose score is 0.
    cdef void reset(self, double weight) noexcept nogil
    # Split the terms up to `size` off the first, with the weights of `rows[t]`.
    cdef void split_first(
        self, int size, const double* weight, const int* rows
    ) noexcept nogil
    # Return the best intercept of a label just begun, for a model with no weights.
    cdef double best_intercept(self) noexcept nogil
    # Go `length` along the direction, and differentiate there. It must follow `reset`,
    # `split_first`, `best_intercept` and `sharpen` before `terms` is read.
    cdef void move(self, double length) noexcept nogil
    cdef void list_active(self) noexcept nogil
    # Return how far to go, given the objective's slope and the penalty's curvature.
    cdef double line_search(self, double slope, double l2_curvature) noexcept nogil
    # Return |raw_grad| of one term, per unit of its weight.
    cdef double unit_slope(self, int t) noexcept nogil
    # Return the value of the loss itself, without any smoothing.
    cdef double exact_value(self) noexcept nogil
    # Bring a smoothed loss closer to the loss itself.
    cdef void sharpen(self) noexcept nogil


@cython.final
cdef class SquaredHinge(Loss):
    pass


@cython.final
cdef class SmoothedHinge(Loss):
    pass
