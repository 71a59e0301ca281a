cimport cython


@cython.cdivision(True)
cdef inline double hinge_proba(double score) noexcept nogil:
    """The expected squared hinge is least at the score 2p - 1; this inverts that.

    Most scores of rare labels sit near -1. The value there must be far below
    1 / n_labels, or a row's probabilities would sum to too many labels.
    """
    cdef double tail = 1e-5
    cdef double inside = -1.0 if score < -1 else 1.0 if score > 1 else score
    cdef double square = score * score
    return 0.5 * (inside + 1) - tail * inside / (square if square > 1 else 1.0)
