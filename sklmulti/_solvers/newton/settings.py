"""What the two Newton solvers share: the compiled one, and `conjugate`."""

from typing import NamedTuple

# Conjugate gradients stop when they have shrunk the remainder by this factor.
FORCING = 0.3
MAX_CONJUGATE_STEPS = 500
# They lose their orthogonality on correlated columns. That costs steps, and magnifies
# rounding until dense and sparse X give different models. So each remainder is made
# orthogonal to the first ones, as many as these limits allow.
MAX_KEPT, MAX_KEPT_VALUES = 64, 2**18
# The preconditioner is alpha plus this share of a feature's variance under the loss's
# curvature. A small share keeps the eigenvalues that cluster at alpha together.
SCALING_SHARE = 0.1
# A gradient g leaves a duality gap of |g|^2 / (2 alpha), which rounding alone would
# keep open on a huge column. So there alpha is raised by this share of the variance.
GAP_SHARE = 1e-8
# `tol` is relative to the objective plus this share of its value at the start. On
# separable rows it would otherwise follow an objective that falls towards 0.
NEGLIGIBLE = 1e-8
# `gradient_tol` tightens `tol` by at most this factor, so that it can be reached.
TIGHTEST = 1e-6


class NewtonSettings(NamedTuple):
    """The model, and when to stop."""

    fit_intercept: bool
    tol: float  # of the duality gap, over the objective
    max_iter: int
    gradient_tol: float = float("inf")  # also of the gradient, over the rows' weight
    squared_hinge: bool = False  # in place of the log loss, for binary problems
