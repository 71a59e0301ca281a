# The two diagonals by which both Newton solvers divide a gradient, given the L2 penalty
# and a feature's variance under the loss's curvature. They are macros, to take vectors.
#
# The preconditioner has only a share of the variance. Any share undoes the columns'
# scales, and a small one keeps the eigenvalues that cluster at alpha together.
#
# A gradient g leaves a duality gap of |g|^2 / (2 alpha), which rounding alone would
# keep open on a huge column. So there alpha is raised by a tiny share of the variance.

cdef extern from * nogil:
    """
    #define preconditioner_diagonal(alpha, variance) ((alpha) + 0.1 * (variance))
    #define gap_diagonal(alpha, variance) ((alpha) + 1e-8 * (variance))
    """
    double preconditioner_diagonal(double alpha, double variance)
    double gap_diagonal(double alpha, double variance)
