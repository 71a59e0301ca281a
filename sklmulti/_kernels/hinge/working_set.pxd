cimport cython

from .gram cimport Features, Gram
from .lines cimport Line
from .loss cimport Terms
from .rows cimport ActiveRows
from .workspace cimport Buffer, Workspace


@cython.final
cdef class WorkingSet:
    cdef Workspace space
    cdef ActiveRows rows
    cdef Terms* terms
    cdef Features X
    cdef Line* column  # whose indices are terms, less 1; empty if it is dense
    cdef Buffer column_terms
    cdef Py_ssize_t n_entries  # in those columns
    cdef int* listed  # scratch, for features or rows
    cdef double* scratch
    cdef const int* every_index
    cdef double* mean  # the sum of raw_hess * x: the coupling with the intercept
    cdef double* diagonal
    cdef bint has_gram
    cdef Gram gram
    cdef Line* copy  # whose indices are positions among the active terms
    cdef Buffer copy_values, copy_positions, found, dense_values
    cdef int* position  # of each term, less 1, among the active ones; or -1
    cdef double* active_grad
    cdef double* active_hess
    cdef double* by_position
    # Those, or the loss's own arrays while `copy` is `column` itself.
    cdef double* grad
    cdef double* hess
    cdef int n_positions

    cdef int select(self, const int* features, int size) except -1 nogil
    cdef int update(self, double* gradient) except -1 nogil
    cdef int multiply(self, double* vector, double* product) except -1 nogil
    cdef void add_scores(self, const double* step, double* scores) noexcept nogil
    cdef double curved_weight(self) noexcept nogil
    cdef int copy_dense(self) except -1 nogil
    cdef int copy_columns(self, double* gradient) except -1 nogil
    cdef int copy_active(self) except -1 nogil
    cdef void copy_by_columns(self) noexcept nogil
    cdef int copy_by_rows(self) except -1 nogil
