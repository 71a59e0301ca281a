cimport cython

from .lines cimport Line, Lines
from .rows cimport ActiveRows
from .working_set cimport WorkingSet
from .workspace cimport Workspace


@cython.final
cdef class Dual:
    cdef Workspace space
    cdef ActiveRows rows
    cdef Lines by_row, by_column
    cdef WorkingSet working
    cdef const double* column_sum
    cdef const double* largest_sum  # of the absolute column sums, from each column on
    cdef const double* column_norm
    cdef bint fit_intercept
    cdef double linear, quadratic  # the dual objective's two sums over the rows
    # The gradient is `common * column_sum + scattered`, and `scattered` is summed over
    # the rows in `support`. It is zero between updates.
    cdef double common
    cdef double* scattered
    cdef int* support
    cdef double* factor
    cdef double* factor_by_row
    # What is kept of the gradient.
    cdef double alpha, largest, excess_square
    cdef double* working_gradient
    cdef int n_candidates
    cdef int* candidate  # a feature with a weight, or near its constraint
    cdef double* priority  # infinite with a weight, positive for a violator
    # The two terms of the objective at a point that is feasible for an alpha of 1.
    cdef double earlier_linear, earlier_quadratic

    cdef int update(self, const double* coef, double alpha, double tilt) except -1 nogil
    cdef void keep_support(self) noexcept nogil
    cdef double bound(self, double l2) noexcept nogil
    cdef int list_support(self, const double* scale) noexcept nogil
    cdef int add_by_rows(self, int count) except -1 nogil
    cdef int add_by_columns(self, int count) except -1 nogil
    cdef void collect(self, const double* coef, int n_rows) noexcept nogil
    cdef void note(self, int feature, double gradient, bint weighted) noexcept nogil
    cdef void forget(self) noexcept nogil
    cdef void remember(self, double alpha) noexcept nogil
    cdef double remembered_bound(self, double alpha) noexcept nogil
