# Newton's method on a line, inside a shrinking bracket. Values of the function are not
# used, as near the optimum their differences are mostly rounding.

from libc.math cimport INFINITY, fabs

cdef enum:
    MAX_TRIALS = 60
    ACCURACY_PERCENT = 10  # A step is taken once it would change by less than this.
    GROWTH = 4  # Trials differ by at most this factor, as the curvature may be near 0.


cdef struct Bracket:
    double step, low, high
    bint searching


cdef inline Bracket start_search(bint searching) noexcept nogil:
    """A line that is not searched keeps a step of 0."""
    return Bracket(searching, 0, INFINITY, searching)


cdef inline bint take_derivatives(
    Bracket* line, double slope, double curvature
) noexcept nogil:
    """Take the derivatives at `line.step`, and say whether it has a new one to try."""
    cdef double step = line.step, trial
    cdef double enough = ACCURACY_PERCENT * step * fabs(curvature) / 100
    if not line.searching or fabs(slope) <= enough:
        line.searching = False
        return False
    line.low, line.high = (step, line.high) if slope < 0 else (line.low, step)
    trial = step - slope / curvature if curvature > 0 else -slope * INFINITY
    trial = min(max(trial, step / GROWTH), step * GROWTH)
    line.step = trial if line.low < trial < line.high else (line.low + line.high) / 2
    return True
