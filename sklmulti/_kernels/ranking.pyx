"""Select each row's k best labels: higher score first, then lower index."""

from .arrays cimport Csr, check_size, csr_of
from .heap cimport Heap, offer, sort_best_first

import numpy as np


cdef make_top(Py_ssize_t n_rows, Py_ssize_t k, Py_ssize_t n_labels):
    if not 1 <= k <= n_labels:
        raise ValueError(f"k must be from 1 to the {n_labels} labels scored; got {k}.")
    return np.empty((n_rows, k), np.intp), np.empty((n_rows, k))


def top_of_dense(const double[:, :] scores, Py_ssize_t k):
    """Return the indices and scores of each row's best `k`."""
    top = make_top(scores.shape[0], k, scores.shape[1])
    cdef Py_ssize_t[:, ::1] top_labels = top[0]
    cdef double[:, ::1] top_scores = top[1]
    cdef Py_ssize_t i, label
    cdef Heap heap
    with nogil:
        for i in range(scores.shape[0]):
            heap = Heap(&top_scores[i, 0], &top_labels[i, 0], 0, k)
            for label in range(scores.shape[1]):
                offer(&heap, scores[i, label], label)
            sort_best_first(&heap)
    return top


def top_of_listed(
    listed, const double[::1] rest, const Py_ssize_t[::1] rest_order, Py_ssize_t k
):
    """The same for CSR scores, where a label that a row does not list has `rest`.

    `rest_order` sorts `rest` best first, so a row costs its listed labels plus k.
    """
    cdef Csr A = csr_of(listed)
    check_size("rest_order", len(rest_order), len(rest))
    top = make_top(A.n_rows, k, len(rest))
    cdef Py_ssize_t[:, ::1] top_labels = top[0]
    cdef double[:, ::1] top_scores = top[1]
    cdef int[::1] listed_by = np.zeros(rest.shape[0], np.intc)  # last row, plus one
    cdef Py_ssize_t i, p, label
    cdef Heap heap
    with nogil:
        for i in range(A.n_rows):
            heap = Heap(&top_scores[i, 0], &top_labels[i, 0], 0, k)
            for p in range(A.indptr[i], A.indptr[i + 1]):
                listed_by[A.indices[p]] = <int> i + 1
                offer(&heap, A.data[p], A.indices[p])
            for p in range(rest.shape[0]):
                label = rest_order[p]
                if listed_by[label] != i + 1 and not offer(&heap, rest[label], label):
                    break
            sort_best_first(&heap)
    return top
