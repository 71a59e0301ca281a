# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""Multiply sparse rows by a wide dense matrix, in place and with wide vectors."""

from ..arrays cimport Csr, check_size, csr_of
from ..lanes cimport dispatched


cdef dispatched _add_row(
    Py_ssize_t size, const double* x, const int* columns,
    Py_ssize_t width, const double* B, double* out,
) noexcept nogil:
    cdef Py_ssize_t group, k, j
    cdef const double *b0
    cdef const double *b1
    cdef const double *b2
    cdef const double *b3
    cdef double x0, x1, x2, x3
    for group in range(size // 4):  # four terms for each load and store of `out`
        k = 4 * group
        x0, x1, x2, x3 = x[k], x[k + 1], x[k + 2], x[k + 3]
        b0, b1 = B + width * columns[k], B + width * columns[k + 1]
        b2, b3 = B + width * columns[k + 2], B + width * columns[k + 3]
        for j in range(width):
            out[j] += x0 * b0[j] + x1 * b1[j] + x2 * b2[j] + x3 * b3[j]
    for k in range(size - size % 4, size):
        x0, b0 = x[k], B + width * columns[k]
        for j in range(width):
            out[j] += x0 * b0[j]


def add_product(A, const double[:, ::1] B, double[:, ::1] out, const int[::1] targets):
    """Do `out[targets] += A @ B`, for the arrays `A` of a CSR matrix."""
    cdef Csr X = csr_of(A)
    check_size("A row of out", out.shape[1], B.shape[1])
    check_size("targets", len(targets), X.n_rows)
    cdef Py_ssize_t i, start
    with nogil:
        for i in range(targets.shape[0]):
            start = X.indptr[i]
            _add_row(
                X.indptr[i + 1] - start, X.data + start, X.indices + start,
                B.shape[1], &B[0, 0], &out[targets[i], 0],
            )
