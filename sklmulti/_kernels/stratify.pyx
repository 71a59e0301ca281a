# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Deal rows to folds, so that each label is spread in proportion to their sizes."""

from .arrays cimport check_size

import numpy as np


def deal_rows(
    const Py_ssize_t[::1] labels,
    const Py_ssize_t[::1] indptr,
    const Py_ssize_t[::1] counts,
    const Py_ssize_t[::1] sizes,
):
    """Return the fold of each CSR row. `sizes` must sum to the number of rows.

    In turn, each row joins the fold that holds least of its labels for the room that
    it has left. A label counts the more, the fewer of its `counts` rows remain.
    """
    cdef Py_ssize_t n_rows = indptr.shape[0] - 1, n_folds = sizes.shape[0]
    check_size("labels", len(labels), indptr[n_rows])
    check_size("The folds together", np.sum(sizes), n_rows)
    result = np.empty(n_rows, np.intp)
    cdef Py_ssize_t[::1] fold_of = result
    cdef Py_ssize_t[::1] left = np.array(counts)
    cdef Py_ssize_t[::1] room = np.array(sizes)
    # Starting from a half rounds each share to the nearest row (Sainte-Laguë).
    cdef double[:, ::1] held = np.full((counts.shape[0], n_folds), 0.5)
    cdef double[::1] crowding = np.empty(n_folds)
    cdef Py_ssize_t i, p, fold, best
    cdef double urgency
    with nogil:
        for i in range(n_rows):
            crowding[:] = 0.0 if indptr[i + 1] > indptr[i] else 1.0
            for p in range(indptr[i], indptr[i + 1]):
                urgency = 1.0 / left[labels[p]]
                urgency *= urgency
                for fold in range(n_folds):
                    crowding[fold] += urgency * held[labels[p], fold]
            best = -1
            for fold in range(n_folds):
                if room[fold] > 0:
                    crowding[fold] /= room[fold]
                    if best < 0 or crowding[fold] < crowding[best]:
                        best = fold
            fold_of[i] = best
            room[best] -= 1
            for p in range(indptr[i], indptr[i + 1]):
                held[labels[p], best] += 1.0
                left[labels[p]] -= 1
    return result
