"""Select each row's labels: those above a cut, or the k best.

The best has the highest score, and then the lowest index.
"""

from libc.stdlib cimport qsort

from .arrays cimport Csr, check_size, csr_of, doubles_of, ints_of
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


cdef int compare_ints(const void* first, const void* second) noexcept nogil:
    return (<const int*> first)[0] - (<const int*> second)[0]


def labels_above(listed, rest_array, cut_array):
    """Return the sorted CSR indices, and the indptr, of scores above their label's cut.

    Rows that list every label need no indices.
    """
    cdef Py_ssize_t i, p, n_labels = len(rest_array), n_common = 0, count = 0
    cdef Csr A = csr_of(listed, n_labels)
    cdef const double* rest = doubles_of("rest", rest_array, n_labels)
    cdef const double* cut = doubles_of("cut", cut_array, n_labels)
    cdef bint is_full = len(listed.indices) < A.indptr[A.n_rows]
    scratch = np.zeros(2 * n_labels, np.intc)
    cdef int* listed_by = ints_of(scratch)  # the last row, plus one
    cdef int* common = listed_by + n_labels  # pass on the rows that do not list them
    cdef int label
    for label in range(0 if is_full else n_labels):
        common[n_common] = label
        n_common += rest[label] > cut[label]
    size = A.indptr[A.n_rows] + A.n_rows * n_common + 1
    out = np.empty(size, np.intc), np.zeros(A.n_rows + 1, np.intc)
    cdef int* labels = ints_of(out[0])
    cdef int* indptr = ints_of(out[1])
    with nogil:
        for i in range(A.n_rows):
            for p in range(A.indptr[i], A.indptr[i + 1]):
                label = <int> (p - A.indptr[i]) if is_full else A.indices[p]
                labels[count], listed_by[label] = label, <int> i + 1
                count += A.data[p] > cut[label]
            for p in range(n_common):
                labels[count] = common[p]
                count += listed_by[common[p]] != i + 1
            qsort(&labels[indptr[i]], count - indptr[i], sizeof(int), compare_ints)
            indptr[i + 1] = <int> count
    return out[0][:count].copy(), out[1]
