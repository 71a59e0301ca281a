cimport cython

from .lanes cimport N_LANES, as_lanes, by_sign, dispatched, lanes, splat


@cython.cdivision(True)
cdef inline dispatched hinge_link(
    double* scores, Py_ssize_t size, double factor, double floor, double knee
) noexcept nogil:
    """Turn scores, which are padded to whole vectors, into `factor` * probabilities.

    The expected squared hinge is least at the score 2p - 1; this inverts that. At a
    score of -1 the probability is `floor`. Below that, and above the `knee`, it nears
    0 or 1 as the inverse square of the score.
    """
    cdef Py_ssize_t vector
    cdef lanes score, inside, distance, proba, limit
    for vector in range((size + N_LANES - 1) // N_LANES):
        score = as_lanes(scores)[vector]
        inside = by_sign(score + 1.0, splat(-1), score)
        inside = by_sign(knee - score, splat(knee), inside)
        distance = 1.0 + by_sign(score - inside, inside - score, score - inside)
        proba = 0.5 * (inside + 1.0) - floor * inside
        limit = by_sign(knee - score, splat(1), splat(0))
        proba = limit + (proba - limit) / (distance * distance)
        as_lanes(scores)[vector] = factor * proba
