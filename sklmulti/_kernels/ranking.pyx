# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""Select each row's k best labels: higher score first, then lower index."""

import numpy as np

include "heap.pxi"


def top_of_dense(const double[:, :] scores, Py_ssize_t k):
    """Return the indices and scores of each row's best `k`, 1 <= k <= n_labels."""
    top = np.empty((scores.shape[0], k), np.intp), np.empty((scores.shape[0], k))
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
    const double[::1] scores,
    const int[::1] labels,
    const Py_ssize_t[::1] indptr,
    const double[::1] rest,
    const Py_ssize_t[::1] rest_order,
    Py_ssize_t k,
):
    """The same for CSR scores, where a label that a row does not list has `rest`.

    `rest_order` sorts `rest` best first, so a row costs its listed labels plus k.
    """
    cdef Py_ssize_t n_rows = indptr.shape[0] - 1
    top = np.empty((n_rows, k), np.intp), np.empty((n_rows, k))
    cdef Py_ssize_t[:, ::1] top_labels = top[0]
    cdef double[:, ::1] top_scores = top[1]
    cdef int[::1] listed_by = np.zeros(rest.shape[0], np.intc)  # last row, plus one
    cdef Py_ssize_t i, p, label
    cdef Heap heap
    with nogil:
        for i in range(n_rows):
            heap = Heap(&top_scores[i, 0], &top_labels[i, 0], 0, k)
            for p in range(indptr[i], indptr[i + 1]):
                listed_by[labels[p]] = <int> i + 1
                offer(&heap, scores[p], labels[p])
            for p in range(rest.shape[0]):
                label = rest_order[p]
                if listed_by[label] != i + 1 and not offer(&heap, rest[label], label):
                    break
            sort_best_first(&heap)
    return top
