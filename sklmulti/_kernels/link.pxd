cimport cython
from libc.math cimport fabs


@cython.cdivision(True)
cdef inline double hinge_proba(double score, double floor, double knee) noexcept nogil:
    """The expected squared hinge is least at the score 2p - 1; this inverts that.

    At a score of -1 the probability is `floor`. Below that, and above the `knee`, it
    nears 0 or 1 as the inverse square of the score.
    """
    # Without branches, as scores fall on either side of -1 at random.
    cdef double inside = score if score > -1 else -1
    inside = inside if inside < knee else knee
    cdef double distance = 1 + fabs(score - inside)
    cdef double proba = 0.5 * (inside + 1) - floor * inside
    cdef double limit = score > knee
    return limit + (proba - limit) / (distance * distance)
