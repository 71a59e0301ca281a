from .lanes cimport (
    by_sign, count_vectors, dispatched, lanes, larger, load, magnitude, smaller, store
)


cdef inline dispatched hinge_link(
    double* scores, Py_ssize_t size, double factor, double floor, double knee
) noexcept nogil:
    """Turn scores, which are padded to whole vectors, into `factor` * probabilities.

    The expected squared hinge is least at the score 2p - 1; this inverts that. At a
    score of -1 the probability is `floor`. Below that, and above the `knee`, it nears
    0 or 1 as the inverse square of the score.
    """
    cdef Py_ssize_t t
    cdef lanes score, inside, distance, proba, limit
    for t in range(count_vectors(size)):
        score = load(scores, t)
        inside = smaller(larger(score, -1), knee)
        distance = 1 + magnitude(score - inside)
        proba = 0.5 * (inside + 1) - floor * inside
        limit = by_sign(knee - score, 1, 0)
        store(scores, t, factor * (limit + (proba - limit) / (distance * distance)))
