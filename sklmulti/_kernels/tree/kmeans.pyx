# distutils: language = c++
"""Balanced spherical 2-means over labels, each the normalised sum of its rows."""

cimport cython
from libc.math cimport rint, sqrt
from libcpp.algorithm cimport nth_element

from ..arrays cimport Csr, csr_of
from ..prefetch cimport ROWS_AHEAD, prefetch_row

import numpy as np

cdef int MAX_ROUNDS = 10
# There is another round if the last raised the summed similarity by this share.
cdef double MIN_GAIN = 0.01


@cython.final
cdef class Halver:
    """Splits sets of labels in two.

    The labels' sums are never formed, as they can be several times larger than X:
    products with them go through the rows.
    """

    cdef object arrays
    cdef Csr X, members
    cdef int[::1] rows, columns, spare  # rows and columns are those of the present set
    cdef int n_rows, n_columns
    cdef unsigned char[::1] row_seen, column_seen
    cdef double[:, ::1] row_share, centre  # a column per half
    cdef double[::1] row_margin, margin, ranked

    def __init__(self, X, labels, int n_features):
        # `labels` holds each label's rows, with the factors of its normalised sum.
        self.arrays, self.X, self.members = (X, labels), csr_of(X), csr_of(labels)
        n_rows, n_labels = self.X.n_rows, self.members.n_rows
        self.rows, self.row_seen = np.empty(n_rows + 1, np.intc), np.zeros(n_rows, "B")
        self.columns = np.empty(n_features + 1, np.intc)
        self.column_seen = np.zeros(n_features, "B")
        self.row_share, self.centre = np.zeros((n_rows, 2)), np.zeros((n_features, 2))
        self.row_margin, self.spare = np.empty(n_rows), np.empty(n_labels, np.intc)
        self.margin, self.ranked = np.empty(n_labels), np.empty(n_labels)

    def halve(self, int[::1] labels, int[::1] sample, int first, int second):
        """Reorder `labels` into two halves of similar ones; an odd one goes last.

        The centres are fitted on `sample`, which is `labels` or a copy of some, and
        start at its labels at the positions `first` and `second`.
        """
        cdef int _
        cdef double similarity, last = 0
        if not max(first, second) < len(sample) <= len(labels) <= len(self.spare):
            raise ValueError("The seeds, sample and labels must lie within each other.")
        with nogil:
            self.find_rows_and_columns(sample)
            self.add_label(sample[first], 0)
            self.add_label(sample[second], 1)
            for _ in range(MAX_ROUNDS):
                if last:
                    self.add_halves(sample)
                similarity = self.update_centres()
                self.assign(sample)
                if similarity < (1 + MIN_GAIN) * last:
                    break
                last = similarity
            if sample.shape[0] < labels.shape[0]:
                self.find_rows_and_columns(labels)
                self.add_halves(sample)
                self.update_centres()
                self.assign(labels)

    cdef void find_rows_and_columns(self, int[::1] labels) noexcept nogil:
        cdef Py_ssize_t q, p
        cdef int label, row, index, n_rows = 0, n_columns = 0
        cdef double entries = 0
        for q in range(labels.shape[0]):
            label = labels[q]
            for p in range(self.members.indptr[label], self.members.indptr[label + 1]):
                index = self.rows[n_rows] = self.members.indices[p]
                n_rows += 1 - self.row_seen[index]
                self.row_seen[index] = 1
        self.n_rows = n_rows
        for q in range(n_rows):
            row = self.rows[q]
            self.row_seen[row] = 0
            entries += self.X.indptr[row + 1] - self.X.indptr[row]
        if entries > 2.0 * self.centre.shape[0]:  # not worth looking for empty columns
            self.n_columns = self.centre.shape[0]
            for index in range(self.n_columns):
                self.columns[index] = index
            return
        for q in range(n_rows):
            row = self.row_at(q)
            for p in range(self.X.indptr[row], self.X.indptr[row + 1]):
                index = self.columns[n_columns] = self.X.indices[p]
                n_columns += 1 - self.column_seen[index]
                self.column_seen[index] = 1
        self.n_columns = n_columns
        for q in range(n_columns):
            self.column_seen[self.columns[q]] = 0

    cdef inline int row_at(self, Py_ssize_t q) noexcept nogil:
        """Return the q-th row of the set, and prefetch a later one."""
        cdef const Py_ssize_t* ends
        if q + ROWS_AHEAD < self.n_rows:
            ends = self.X.indptr + self.rows[q + ROWS_AHEAD]
            prefetch_row(
                self.X.data + ends[0], self.X.indices + ends[0], ends[1] - ends[0]
            )
        return self.rows[q]

    cdef inline void add_label(self, int label, int side) noexcept nogil:
        cdef Py_ssize_t p
        for p in range(self.members.indptr[label], self.members.indptr[label + 1]):
            self.row_share[self.members.indices[p], side] += self.members.data[p]

    cdef void add_halves(self, int[::1] labels) noexcept nogil:
        cdef int q
        for q in range(labels.shape[0]):
            self.add_label(labels[q], q >= labels.shape[0] // 2)

    cdef double update_centres(self) noexcept nogil:
        """Sum the labels added since the last call, and find each row's margin.

        That is its similarity to centre 1 less that to centre 0. Returns the labels'
        summed similarity to their centres.
        """
        cdef Py_ssize_t q, p
        cdef int i
        cdef double left, right, total, value
        cdef double* centre = &self.centre[0, 0]
        cdef const double* values = self.X.data
        cdef const int* features = self.X.indices
        cdef double* both
        for q in range(self.n_columns):
            self.centre[self.columns[q], 0] = self.centre[self.columns[q], 1] = 0
        for q in range(self.n_rows):
            i = self.row_at(q)
            left, right = self.row_share[i, 0], self.row_share[i, 1]
            self.row_share[i, 0] = self.row_share[i, 1] = 0
            if left or right:
                for p in range(self.X.indptr[i], self.X.indptr[i + 1]):
                    both = centre + 2 * <Py_ssize_t> features[p]
                    value = values[p]
                    both[0] += left * value
                    both[1] += right * value
        left = right = 1e-300
        for q in range(self.n_columns):
            both = &self.centre[self.columns[q], 0]
            left, right = left + both[0] * both[0], right + both[1] * both[1]
        left, right = 1 / sqrt(left), 1 / sqrt(right)
        for q in range(self.n_columns):
            both = &self.centre[self.columns[q], 0]
            both[0] = right * both[1] - left * both[0]
        for q in range(self.n_rows):
            i, total = self.row_at(q), 0
            for p in range(self.X.indptr[i], self.X.indptr[i + 1]):
                total += values[p] * centre[2 * <Py_ssize_t> features[p]]
            self.row_margin[i] = total
        return 1 / left + 1 / right

    cdef void assign(self, int[::1] labels) noexcept nogil:
        """Put the half of the labels that are nearest to centre 0 first, stably."""
        cdef Py_ssize_t p
        cdef int q, label, size = labels.shape[0], n_left = 0, n_right = 0
        cdef int ties = size // 2
        cdef double total, median
        cdef double* ranked = &self.ranked[0]
        for q in range(size):
            total = 0
            label = labels[q]
            for p in range(self.members.indptr[label], self.members.indptr[label + 1]):
                total -= self.members.data[p] * self.row_margin[self.members.indices[p]]
            # Rounded, so that rounding errors break no tie.
            self.margin[q] = ranked[q] = rint(1e8 * total)
        nth_element(ranked, ranked + size - ties, ranked + size)
        median = ranked[size - ties]
        for q in range(size):
            ties -= self.margin[q] > median
        for q in range(size):
            if self.margin[q] > median or (self.margin[q] == median and ties > 0):
                ties -= self.margin[q] == median
                labels[n_left] = labels[q]
                n_left += 1
            else:
                self.spare[n_right] = labels[q]
                n_right += 1
        for q in range(n_right):
            labels[n_left + q] = self.spare[q]
