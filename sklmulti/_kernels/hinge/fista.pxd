cimport cython

from .working_set cimport WorkingSet


@cython.final
cdef class Fista:
    cdef WorkingSet working
    # The caller sets these four.
    cdef double loss_lipschitz
    cdef double intercept_share  # inverse curvature of the intercept; 0 without one
    cdef double* gradient
    cdef double* ridge
    cdef double lipschitz  # of the scaled Hessian, as last estimated
    cdef double* scale
    cdef double* inverse_scale
    # The iterate, the extrapolated point and the trial, each times the Hessian too.
    cdef double* step
    cdef double* step_product
    cdef double* ahead
    cdef double* ahead_product
    cdef double* trial
    cdef double* trial_product

    cdef int solve(self, const double* coef, double alpha) except -1 nogil
    cdef double coupling(self, const double* step) noexcept nogil
    cdef int multiply(self, double* step, double* product) except -1 nogil
    cdef void start(self) noexcept nogil
    cdef void proximal_step(self, const double* coef, double alpha) noexcept nogil
