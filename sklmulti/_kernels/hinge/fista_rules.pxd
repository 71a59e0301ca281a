# What proximal gradient on one label and on a group of labels have in common.

from libc.math cimport ceil, log, pow, sqrt

cdef enum:
    # FISTA's t at the first step. Solves are too short for its slow start from 1.
    FIRST_AGE = 3


cdef inline double older(double age) noexcept nogil:
    """Return FISTA's next t. The momentum is (age - 1) / older(age)."""
    return (1 + sqrt(1 + 4 * age * age)) / 2


cdef inline double power_above(double base, double value) noexcept nogil:
    return pow(base, ceil(log(value) / log(base)))


cdef inline double estimate_gap(
    double alpha, double l2, double loss, double conjugate, double product,
    double largest, double excess_square,
) noexcept nogil:
    """Return the duality gap less the penalty, if the intercept is at its best.

    The loss's gradient has the `product` with the weights, the `largest` size, and the
    `excess_square` beyond `alpha`. Either the dual point is shrunk until there is no
    excess, or the L2 penalty pays for it.
    """
    cdef double shrink = 1 - alpha / largest if largest > alpha else 0
    cdef double gap = (1 - shrink) * product + shrink * (
        loss - (1 - shrink) * conjugate
    )
    return min(gap, product + excess_square / (2 * l2)) if l2 > 0 else gap
