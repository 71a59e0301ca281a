cimport cython

from .lines cimport Line, Lines
from .rows cimport ActiveRows
from .workspace cimport Workspace


@cython.final
cdef class Dual:
    cdef Workspace space
    cdef ActiveRows rows
    cdef Lines by_row, by_column
    cdef const double* column_sum
    cdef const double* column_norm
    cdef bint fit_intercept
    cdef double* gradient
    cdef double linear, quadratic  # the dual objective's two sums over the rows
    cdef int* support  # the rows that the gradient is summed over, and their factors
    cdef double* factor
    cdef double* factor_by_row
    # The features that have a weight, or nearly violate the constraint; ascending.
    cdef int n_candidates
    cdef int* candidate
    cdef double* priority  # infinite with a weight, positive for a violator

    cdef int update(self) except -1 nogil
    cdef void list_candidates(self, Line coef, double alpha) noexcept nogil
    cdef double bound(self, double alpha, double l2) noexcept nogil
    cdef int add_by_rows(self, int count) except -1 nogil
    cdef int add_by_columns(self, int count) except -1 nogil
    cdef void list_violators(self, int first, int stop, double alpha) noexcept nogil
