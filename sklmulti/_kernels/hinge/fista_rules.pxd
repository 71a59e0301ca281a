# What FISTA on one label and on a group of labels have in common.

from libc.math cimport ceil, log, pow, sqrt

cdef enum:
    # FISTA's sequence t starts here. Solves are too short for the usual start from 1.
    FIRST_T = 3


cdef inline double next_t(double t) noexcept nogil:
    """Advance FISTA's sequence t. The momentum of a step is (t - 1) / next_t(t)."""
    return (1 + sqrt(1 + 4 * t * t)) / 2


cdef inline double power_above(double base, double value) noexcept nogil:
    """Round `value` up to a power of `base`."""
    return pow(base, ceil(log(value) / log(base)))


cdef inline double estimate_gap(
    double alpha, double l2, double loss, double conjugate, double product,
    double largest, double excess_square,
) noexcept nogil:
    """Return the duality gap less the penalty, if the intercept is at its best.

    Three arguments describe the loss's gradient: its `product` with the weights, its
    `largest` magnitude, and the sum of the squares by which it exceeds `alpha`. Either
    the dual point is shrunk until there is no excess, or the L2 penalty absorbs it.
    """
    cdef double shrink = 1 - alpha / largest if largest > alpha else 0
    cdef double gap = (1 - shrink) * product + shrink * (
        loss - (1 - shrink) * conjugate
    )
    return min(gap, product + excess_square / (2 * l2)) if l2 > 0 else gap
