"""Count probabilities by label, in bins of their log-odds."""

from libc.math cimport fabs, log, log1p

from .arrays cimport Csr, check_size, csr_of

import numpy as np

# Bins are WIDTH wide up to log-odds of ±CORE. Beyond, they widen e-fold every SPAN /
# WIDTH bins, so that all float64 probabilities are covered. Bin MIDDLE is centred on
# 0, as with an edge there, rounding would decide the bin of a probability of 0.5.
cdef double WIDTH = 0.05, CORE = 12, SPAN = 4
cdef enum:
    MIDDLE = 660
    BINS = 1060

N_BINS, MIDDLE_BIN, BIN_WIDTH = BINS, MIDDLE, WIDTH


def log_odds_at(bins):
    """Return the log-odds at positions on the axis of bins; bin b spans b ± 0.5."""
    position = (np.asarray(bins) - MIDDLE) * WIDTH
    beyond = np.maximum(np.abs(position) - CORE, 0)
    return position + np.sign(position) * (SPAN * np.expm1(beyond / SPAN) - beyond)


cdef inline int bin_of(double proba) noexcept nogil:
    if not 0 < proba < 1:
        return BINS - 1 if proba >= 1 else 0
    cdef double z = log(proba / (1 - proba))
    if fabs(z) > CORE:
        z = (CORE + SPAN * log1p((fabs(z) - CORE) / SPAN)) * (1 if z > 0 else -1)
    return <int> (z / WIDTH + (MIDDLE + 0.5))


def bins_of(const double[::1] proba):
    """Return the bin of each probability."""
    cdef int[::1] bins = np.empty(len(proba), np.intc)
    cdef Py_ssize_t i
    with nogil:
        for i in range(proba.shape[0]):
            bins[i] = bin_of(proba[i])
    return bins.base


def count_batch(
    listed,
    const double[::1] rest,
    truth,
    const double[::1] weight,
    const Py_ssize_t[::1] floor,
    const unsigned char[::1] pooled,
):
    """Count the probabilities of some rows: those `listed`, and each label's `rest`.

    Returns the CSR arrays of the weight by label and bin, from each label's `floor`
    up; the weight in each bin of all the labels that are `pooled`; and the bin of each
    entry of `truth`.
    """
    cdef Py_ssize_t n_labels = len(rest)
    cdef Csr A = csr_of(listed, n_labels), Y = csr_of(truth)
    check_size("truth", Y.n_rows, A.n_rows)
    check_size("weight", len(weight), A.n_rows)
    check_size("floor", len(floor), n_labels)
    check_size("pooled", len(pooled), n_labels)
    cdef Py_ssize_t i, p, q, start, n_entries = A.indptr[A.n_rows]
    cdef bint dense = n_entries == A.n_rows * n_labels and len(listed.indices) == 0
    cdef int label, b
    cdef double total = np.sum(weight)
    cdef short[::1] bins = np.empty(n_entries, np.short)
    cdef int[::1] rest_bin = bins_of(rest)
    cdef int[::1] true_bins = np.empty(len(truth.data), np.intc)
    cdef int[::1] last_bin = np.empty(n_labels, np.intc)
    cdef double[::1] unlisted = np.full(n_labels, total), sums = np.zeros(BINS)
    cdef Py_ssize_t[::1] ends = np.zeros(n_labels + 1, np.intp)
    with nogil:
        for i in range(A.n_rows):
            start = A.indptr[i]
            for p in range(Y.indptr[i], Y.indptr[i + 1]):
                last_bin[Y.indices[p]] = rest_bin[Y.indices[p]]
            for p in range(start, A.indptr[i + 1]):
                label = <int> (p - start) if dense else A.indices[p]
                b = bins[p] = last_bin[label] = bin_of(A.data[p])
                sums[b] += weight[i] * pooled[label]
                unlisted[label] -= weight[i]
                ends[label + 1] += b >= floor[label]
            for p in range(Y.indptr[i], Y.indptr[i + 1]):
                true_bins[p] = last_bin[Y.indices[p]]
        for label in range(n_labels):
            if unlisted[label] < 1e-10 * total:  # only rounding is left
                unlisted[label] = 0
            sums[rest_bin[label]] += unlisted[label] * pooled[label]
            ends[label + 1] += ends[label] + 1

    # Sort the entries that are kept by label. Each label's last one is its rest.
    cdef int[::1] out_bins = np.empty(ends[n_labels], np.intc)
    cdef double[::1] out = np.empty(ends[n_labels])
    with nogil:
        for i in range(A.n_rows):
            start = A.indptr[i]
            for p in range(start, A.indptr[i + 1]):
                label = <int> (p - start) if dense else A.indices[p]
                if bins[p] >= floor[label]:
                    q = ends[label]
                    out_bins[q], out[q], ends[label] = bins[p], weight[i], q + 1
        for label in range(n_labels):
            q, b = ends[label], rest_bin[label]
            out_bins[q], out[q] = b, unlisted[label] * (b >= floor[label])
            ends[label] = q + 1
    return merge_repeats(out, out_bins, ends), sums.base, true_bins.base


cdef merge_repeats(double[::1] values, int[::1] bins, const Py_ssize_t[::1] ends):
    """Return canonical CSR arrays, in the memory of those given."""
    cdef Py_ssize_t label, p, start = 0, size = 0, n_labels = len(ends) - 1
    cdef int[::1] indptr = np.zeros(n_labels + 1, np.intc)
    cdef double[::1] sums = np.zeros(BINS)
    cdef int b, low, high
    with nogil:
        for label in range(n_labels):
            low, high = BINS, -1
            for p in range(start, ends[label]):
                if values[p] != 0:
                    sums[bins[p]] += values[p]
                    low, high = min(low, bins[p]), max(high, bins[p])
            for b in range(low, high + 1):
                if sums[b] != 0:
                    values[size], bins[size], sums[b] = sums[b], b, 0
                    size += 1
            start, indptr[label + 1] = ends[label], <int> size
    return values.base[:size], bins.base[:size], indptr.base
