cimport cython

from .lines cimport Line
from .loss cimport Loss


@cython.final
cdef class ActiveRows:
    cdef Loss loss
    cdef int n_rows
    cdef bint in_order  # row i is term i + 1
    cdef bint always_in_order
    cdef double* scratch
    cdef double total_weight
    cdef const double* sample_weight
    cdef int* row  # of each term
    cdef int* term  # of each row; 0 while it is untouched

    cdef void start(self, Line positives, double pos_weight) noexcept nogil
    cdef void touch(self, Line column, int* terms) noexcept nogil
    cdef void put_in_order(self) noexcept nogil
    cdef void split_off(self, int size) noexcept nogil
