"""Score sparse rows with sparse weights."""

from .arrays cimport Csr, csr_of, doubles_of, ints_of

import numpy as np


def list_scores(rows, by_feature, const double[::1] intercept):
    """Return the CSR arrays of `rows @ by_feature`, plus the intercept where stored."""
    cdef Csr X = csr_of(rows), W = csr_of(by_feature)
    cdef Py_ssize_t i, p, q, reached, count = 0, n_labels = len(intercept)
    with nogil:
        for i in range(X.n_rows):
            reached = 0
            for p in range(X.indptr[i], X.indptr[i + 1]):
                reached += W.indptr[X.indices[p] + 1] - W.indptr[X.indices[p]]
            count += min(reached, n_labels)
    size = count + 1
    out = np.empty(size), np.empty(size, np.intc), np.zeros(X.n_rows + 1, np.intc)
    scratch = np.zeros(n_labels), np.zeros(n_labels, np.intc)
    cdef double* scores = doubles_of("scores", out[0], size)
    cdef double* sums = doubles_of("sums", scratch[0], n_labels)
    cdef int* labels = ints_of(out[1])
    cdef int* indptr = ints_of(out[2])
    cdef int* marks = ints_of(scratch[1])  # the last row to reach each label, plus one
    cdef int label
    cdef double x
    count = 0
    with nogil:
        for i in range(X.n_rows):
            for p in range(X.indptr[i], X.indptr[i + 1]):
                x = X.data[p]
                for q in range(W.indptr[X.indices[p]], W.indptr[X.indices[p] + 1]):
                    label = labels[count] = W.indices[q]
                    count += marks[label] != i + 1
                    marks[label] = i + 1
                    sums[label] += x * W.data[q]
            for p in range(indptr[i], count):
                label = labels[p]
                scores[p], sums[label] = sums[label] + intercept[label], 0
            indptr[i + 1] = count
    return out[0][:count], out[1][:count], out[2]


def all_scores(rows, by_feature, const double[::1] intercept):
    """Return `rows @ by_feature + intercept` as a dense array."""
    cdef Csr X = csr_of(rows), W = csr_of(by_feature)
    cdef double[:, ::1] out = np.empty((X.n_rows, len(intercept)))
    cdef Py_ssize_t i, p, q
    cdef double* sums
    cdef double x
    with nogil:
        for i in range(X.n_rows if intercept.shape[0] else 0):
            out[i, :] = intercept
            sums = &out[i, 0]
            for p in range(X.indptr[i], X.indptr[i + 1]):
                x = X.data[p]
                for q in range(W.indptr[X.indices[p]], W.indptr[X.indices[p] + 1]):
                    sums[W.indices[q]] += x * W.data[q]
    return out.base
