"""The product `rows @ by_feature` of two sparse matrices, whole or in part."""

from .arrays cimport Csr, check_size, csr_of, doubles_of, ints_of
from .heap cimport Heap, offer

import numpy as np


cdef inline void add_row(Csr X, Csr W, Py_ssize_t i, double* sums) noexcept nogil:
    """Add row i of the product to `sums`."""
    cdef Py_ssize_t p, q
    cdef double x
    for p in range(X.indptr[i], X.indptr[i + 1]):
        x = X.data[p]
        for q in range(W.indptr[X.indices[p]], W.indptr[X.indices[p] + 1]):
            sums[W.indices[q]] += x * W.data[q]


cdef inline Py_ssize_t add_and_list_row(
    Csr X, Csr W, Py_ssize_t i, double* sums, int* marks, int* reached
) noexcept nogil:
    """Also list and count the columns. `marks` has the last row of each, plus one."""
    cdef Py_ssize_t p, q, count = 0
    cdef int column
    cdef double x
    for p in range(X.indptr[i], X.indptr[i + 1]):
        x = X.data[p]
        for q in range(W.indptr[X.indices[p]], W.indptr[X.indices[p] + 1]):
            column = reached[count] = W.indices[q]
            count += marks[column] != i + 1
            marks[column] = <int> i + 1
            sums[column] += x * W.data[q]
    return count


def list_scores(rows, by_feature, const double[::1] intercept):
    """Return the CSR arrays of the product, plus the intercept where stored."""
    cdef Csr X = csr_of(rows), W = csr_of(by_feature)
    cdef Py_ssize_t i, p, count, size = 1, n_labels = len(intercept)
    with nogil:
        for i in range(X.n_rows):
            count = 0
            for p in range(X.indptr[i], X.indptr[i + 1]):
                count += W.indptr[X.indices[p] + 1] - W.indptr[X.indices[p]]
            size += min(count, n_labels)
    out = np.empty(size), np.empty(size, np.intc), np.zeros(X.n_rows + 1, np.intc)
    scratch = np.zeros(n_labels), np.zeros(n_labels, np.intc)
    cdef double* scores = doubles_of("scores", out[0], size)
    cdef double* sums = doubles_of("sums", scratch[0], n_labels)
    cdef int* labels = ints_of(out[1])
    cdef int* indptr = ints_of(out[2])
    cdef int* marks = ints_of(scratch[1])
    count = 0
    with nogil:
        for i in range(X.n_rows):
            count += add_and_list_row(X, W, i, sums, marks, labels + count)
            for p in range(indptr[i], count):
                scores[p], sums[labels[p]] = sums[labels[p]] + intercept[labels[p]], 0
            indptr[i + 1] = count
    return out[0][:count], out[1][:count], out[2]


def all_scores(rows, by_feature, const double[::1] intercept):
    """Return the product plus the intercept, as a dense array."""
    cdef Csr X = csr_of(rows), W = csr_of(by_feature)
    cdef double[:, ::1] out = np.empty((X.n_rows, len(intercept)))
    cdef Py_ssize_t i
    with nogil:
        for i in range(X.n_rows if intercept.shape[0] else 0):
            out[i, :] = intercept
            add_row(X, W, i, &out[i, 0])
    return out.base


def products_at(rows, by_feature, Py_ssize_t n_columns, const Py_ssize_t[:, ::1] picks):
    """Return the product in the columns that each row picks."""
    cdef Csr X = csr_of(rows), W = csr_of(by_feature)
    check_size("picks", picks.shape[0], X.n_rows)
    cdef double[:, ::1] out = np.empty((X.n_rows, picks.shape[1]))
    cdef double[::1] sums = np.zeros(n_columns)  # never read where it was not reset
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(X.n_rows):
            for j in range(picks.shape[1]):
                sums[picks[i, j]] = 0
            add_row(X, W, i, &sums[0])
            for j in range(picks.shape[1]):
                out[i, j] = sums[picks[i, j]]
    return out.base


def largest_products(rows, by_feature, Py_ssize_t n_columns, Py_ssize_t k):
    """Return the columns of each row's `k` largest stored values of the product.

    They come in no order, and -1 fills up a row that stores fewer.
    """
    cdef Csr X = csr_of(rows), W = csr_of(by_feature)
    if k < 1:
        raise ValueError(f"k must be at least 1; got {k}.")
    cdef Py_ssize_t[:, ::1] top = np.full((X.n_rows, k), -1, np.intp)
    cdef double[::1] values = np.empty(k), sums = np.zeros(n_columns + 1)
    cdef int[::1] reached = np.empty(n_columns + 1, np.intc)
    cdef int[::1] marks = np.zeros(n_columns + 1, np.intc)
    cdef Py_ssize_t i, p
    cdef Heap heap
    with nogil:
        for i in range(X.n_rows):
            heap = Heap(&values[0], &top[i, 0], 0, k)
            for p in range(add_and_list_row(X, W, i, &sums[0], &marks[0], &reached[0])):
                offer(&heap, sums[reached[p]], reached[p])
                sums[reached[p]] = 0
    return top.base
