"""Assign groups of rows to folds, so that each label is spread in proportion."""

from .arrays cimport Csr, check_size, csr_of

import numpy as np


def deal_groups(
    shares,
    const Py_ssize_t[::1] group_sizes,
    const Py_ssize_t[::1] fold_sizes,
    Py_ssize_t n_labels,
):
    """Return the fold of each group, given how much of each label it holds, in CSR.

    In turn, each group joins the fold that holds least of its labels for the room that
    it has left. A label counts the more, the fewer of its groups remain. A group that
    fits nowhere joins the fold with the most room, and no fold stays empty.
    """
    cdef Csr A = csr_of(shares)
    cdef Py_ssize_t n_folds = len(fold_sizes), n_empty = n_folds
    check_size("group_sizes", len(group_sizes), A.n_rows)
    check_size("The folds together", np.sum(fold_sizes), np.sum(group_sizes))
    result = np.empty(A.n_rows, np.intp)
    cdef Py_ssize_t[::1] fold_of = result
    cdef Py_ssize_t[::1] left = np.bincount(shares.indices, minlength=n_labels)
    cdef Py_ssize_t[::1] room = np.array(fold_sizes)
    # Starting from a half rounds each share to the nearest row (Sainte-Laguë).
    cdef double[:, ::1] held = np.full((len(left), n_folds), 0.5)
    cdef double[::1] load = np.empty(n_folds)
    cdef Py_ssize_t i, p, fold, best, emptiest
    cdef double importance
    with nogil:
        for i in range(A.n_rows):
            load[:] = 0.0 if A.indptr[i + 1] > A.indptr[i] else 1.0
            for p in range(A.indptr[i], A.indptr[i + 1]):
                importance = 1.0 / left[A.indices[p]]
                importance *= importance * A.data[p]
                for fold in range(n_folds):
                    load[fold] += importance * held[A.indices[p], fold]
            best = emptiest = -1
            for fold in range(n_folds):
                if A.n_rows - i <= n_empty and room[fold] < fold_sizes[fold]:
                    continue
                if emptiest < 0 or room[fold] > room[emptiest]:
                    emptiest = fold
                if room[fold] >= group_sizes[i]:
                    load[fold] /= room[fold]
                    if best < 0 or load[fold] < load[best]:
                        best = fold
            fold_of[i] = best = emptiest if best < 0 else best
            n_empty -= room[best] == fold_sizes[best]
            room[best] -= group_sizes[i]
            for p in range(A.indptr[i], A.indptr[i + 1]):
                held[A.indices[p], best] += A.data[p]
                left[A.indices[p]] -= 1
    return result
