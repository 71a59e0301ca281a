cimport cython

from .dense cimport DenseLines
from .lines cimport Lines
from .loss cimport Terms
from .rows cimport ActiveRows
from .workspace cimport Buffer, Workspace


cdef struct Features:  # the working ones, and X
    DenseLines dense_rows, dense_columns  # the first features of X
    Lines by_row, by_column  # the others
    int size
    int* feature
    int* slot  # of each feature among the working ones, or -1
    int n_dense
    int* dense_slot
    int* dense_feature


@cython.final
cdef class Gram:
    cdef Workspace space
    cdef ActiveRows rows
    cdef Terms* terms
    cdef Features* features
    cdef Buffer matrix, panel
    cdef double* mean  # the sum of raw_hess * x, in the caller's array
    cdef double weight  # the sum of raw_hess
    cdef bint may_sample
    cdef unsigned int stride  # a negative row in the matrix stands for so many
    cdef int* included  # of each term
    cdef int* leaving
    cdef int* joining

    cdef int clear(self) except -1 nogil
    cdef int update(self, double* diagonal) except -1 nogil
    cdef int multiply(self, double* vector, double* product) except -1 nogil
    cdef unsigned int choose_stride(self) noexcept nogil
    cdef int follow_rows(self) except -1 nogil
    cdef int add_rows(self, const int* terms, int count, double sign) except -1 nogil
