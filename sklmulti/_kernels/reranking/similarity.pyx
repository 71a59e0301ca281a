"""Compare each sparse row with a few rows of a table."""

from ..arrays cimport Csr, check_size, csr_of
from ..heap cimport Heap, offer

import numpy as np


def products_with(rows, table, Py_ssize_t n_features, const Py_ssize_t[:, ::1] picks):
    """Return each row's dot products with the rows of `table` that it picks.

    A negative pick gives 0.
    """
    cdef Csr X = csr_of(rows), T = csr_of(table)
    check_size("picks", picks.shape[0], X.n_rows)
    cdef double[:, ::1] out = np.zeros((X.n_rows, picks.shape[1]))
    cdef double[::1] row = np.zeros(n_features)
    cdef Py_ssize_t i, j, p, pick
    cdef double total
    with nogil:
        for i in range(X.n_rows):
            for p in range(X.indptr[i], X.indptr[i + 1]):
                row[X.indices[p]] = X.data[p]
            for j in range(picks.shape[1]):
                pick, total = picks[i, j], 0
                if pick >= 0:
                    for p in range(T.indptr[pick], T.indptr[pick + 1]):
                        total += row[T.indices[p]] * T.data[p]
                out[i, j] = total
            for p in range(X.indptr[i], X.indptr[i + 1]):
                row[X.indices[p]] = 0
    return out.base


def shared_sums(
    rows,
    table,
    Py_ssize_t n_features,
    const Py_ssize_t[:, ::1] picks,
    const double[:, ::1] terms,
    const Py_ssize_t[::1] powers,
):
    """Sum `terms` over the features that a row shares with each pick from `table`.

    `terms` has a row for each entry of `table`. Each of its columns is multiplied by
    the row's value to a power of 0, 1 or 2.
    """
    cdef Csr X = csr_of(rows), T = csr_of(table)
    check_size("picks", picks.shape[0], X.n_rows)
    check_size("terms", terms.shape[0], T.indptr[T.n_rows])
    check_size("powers", powers.shape[0], terms.shape[1])
    if not set(powers) <= {0, 1, 2}:
        raise ValueError(f"powers must be 0, 1 or 2; got {list(powers)}.")
    cdef double[:, :, ::1] out = np.zeros((X.n_rows, picks.shape[1], terms.shape[1]))
    cdef double[::1] row = np.zeros(n_features)
    cdef double raised[3]
    cdef Py_ssize_t i, j, p, m
    cdef double x
    raised[0] = 1
    with nogil:
        for i in range(X.n_rows):
            for p in range(X.indptr[i], X.indptr[i + 1]):
                row[X.indices[p]] = X.data[p]
            for j in range(picks.shape[1]):
                for p in range(T.indptr[picks[i, j]], T.indptr[picks[i, j] + 1]):
                    x = row[T.indices[p]]
                    if x != 0:
                        raised[1], raised[2] = x, x * x
                        for m in range(terms.shape[1]):
                            out[i, j, m] += terms[p, m] * raised[powers[m]]
            for p in range(X.indptr[i], X.indptr[i + 1]):
                row[X.indices[p]] = 0
    return out.base


def largest_entries(rows, Py_ssize_t k):
    """Return a mask of each row's `k` stored values of largest magnitude."""
    cdef Csr X = csr_of(rows)
    if k < 1:
        raise ValueError(f"k must be at least 1; got {k}.")
    cdef unsigned char[::1] kept = np.zeros(X.indptr[X.n_rows], np.uint8)
    cdef double[::1] values = np.empty(k)
    cdef Py_ssize_t[::1] places = np.empty(k, np.intp)
    cdef Py_ssize_t i, p
    cdef Heap heap
    with nogil:
        for i in range(X.n_rows):
            heap = Heap(&values[0], &places[0], 0, k)
            for p in range(X.indptr[i], X.indptr[i + 1]):
                offer(&heap, abs(X.data[p]), p)
            for p in range(heap.size):
                kept[places[p]] = 1
    return kept.base.view(bool)
