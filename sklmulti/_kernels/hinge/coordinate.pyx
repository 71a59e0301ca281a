# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: cdivision=True, cpow=True, auto_pickle=False
"""Dual coordinate ascent for the squared hinge, on `WIDTH` labels at once.

`_solvers.hinge.coordinate` describes the method, and the units of its arguments.
"""

cimport cython
from libc.math cimport copysignf, fabsf
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from ..arrays cimport check_size
from ..lanes cimport any_single, dispatched, larger, singles, smaller, splat_single
from ..prefetch cimport ROWS_AHEAD, prefetch
from .group cimport LABELS, VECTORS, aligned, of

import numpy as np

WIDTH = LABELS


cdef struct Rows:
    const float* data
    const int* indices
    const Py_ssize_t* indptr
    const float* weight
    const float* square  # the squared length of each row
    int* order
    int count


cdef struct Group:  # each array has an entry per label
    float pos_weight[LABELS]
    float threshold[LABELS]  # alpha / l2
    float rate[LABELS]  # 1 / l2; 0 once the label has stopped
    float intercept[LABELS]
    # Sums over one epoch, each term taken as its row is visited.
    float imbalance[LABELS]
    float objective[LABELS]
    float gap[LABELS]


cdef dispatched run_epoch(
    Rows rows, Group* group, const uint32_t* positive, singles* duals, singles* sums,
    float bias_square, float relaxation,
) noexcept nogil:
    """Visit each row once. `sums` is X' (y u) / l2, which shrinks to the weights."""
    cdef singles zero = splat_single(0)
    cdef singles[VECTORS] score, change, high, low, intercept
    cdef singles value, sign, cost, slack, dual, new, half, residual, rate
    cdef float flags[LABELS]
    cdef float x
    cdef Py_ssize_t p, start, stop
    cdef int q, i, v, lane
    cdef singles* at
    for v in range(VECTORS):
        high[v], intercept[v] = of(group.threshold)[v], of(group.intercept)[v]
        low[v] = -high[v]
        of(group.imbalance)[v] = of(group.objective)[v] = of(group.gap)[v] = zero
    for q in range(rows.count):
        if q + 2 * ROWS_AHEAD < rows.count:
            i = rows.order[q + 2 * ROWS_AHEAD]
            prefetch(rows.indptr + i)
            prefetch(positive + i)
            prefetch(rows.weight + i)
            prefetch(rows.square + i)
            i = rows.order[q + ROWS_AHEAD]
            prefetch(duals + <Py_ssize_t> i * VECTORS)
            for p in range(rows.indptr[i], rows.indptr[i + 1], 16):
                prefetch(rows.data + p)
                prefetch(rows.indices + p)
        i = rows.order[q + 1 if q + 1 < rows.count else q]
        for p in range(rows.indptr[i], rows.indptr[i + 1]):
            prefetch(sums + <Py_ssize_t> rows.indices[p] * VECTORS)
        i = rows.order[q]
        start, stop = rows.indptr[i], rows.indptr[i + 1]
        for v in range(VECTORS):
            score[v] = intercept[v]
        for p in range(start, stop):
            x, at = rows.data[p], sums + <Py_ssize_t> rows.indices[p] * VECTORS
            for v in range(VECTORS):
                value = at[v]
                score[v] += x * (value - smaller(larger(value, low[v]), high[v]))

        for lane in range(LABELS):
            flags[lane] = (positive[i] >> lane) & 1
        for v in range(VECTORS):
            value, rate = of(flags)[v], of(group.rate)[v]
            sign = value + value - splat_single(1)
            cost = value * of(group.pos_weight)[v] + (splat_single(1) - value)
            cost = rows.weight[i] * cost
            half = splat_single(0.5) / cost
            dual = duals[<Py_ssize_t> i * VECTORS + v]
            slack = splat_single(1) - sign * score[v]
            value = larger(slack, zero)
            residual = value - dual * half
            of(group.gap)[v] += cost * residual * residual + dual * (value - slack)
            # The penalty is at least half of sum(u * margin) at the optimum.
            of(group.objective)[v] += cost * value * value
            of(group.objective)[v] += splat_single(0.5) * dual * sign * score[v]
            new = (rows.square[i] + bias_square) * rate + half
            new = larger(dual + relaxation * (slack - dual * half) / new, zero)
            duals[<Py_ssize_t> i * VECTORS + v] = new
            of(group.imbalance)[v] += sign * new
            change[v] = (new - dual) * sign * rate
            intercept[v] += bias_square * change[v]
        if any_single(change[0] * change[0] + change[1] * change[1]):
            for p in range(start, stop):
                x, at = rows.data[p], sums + <Py_ssize_t> rows.indices[p] * VECTORS
                for v in range(VECTORS):
                    at[v] += x * change[v]
    for v in range(VECTORS):
        of(group.intercept)[v] = intercept[v]


cdef dispatched count_weights(
    const float* sums, const float* threshold, Py_ssize_t n_features, int* indptr
) noexcept nogil:
    cdef Py_ssize_t j
    cdef int label, count
    for j in range(n_features):
        count = 0
        for label in range(LABELS):
            count += fabsf(sums[j * LABELS + label]) > threshold[label]
        indptr[j + 1] = indptr[j] + count


cdef void shuffle(int* order, int count, uint64_t* state) noexcept nogil:
    cdef int i, j
    for i in range(count):
        state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
        j = <int> (((state[0] >> 32) * <uint64_t> (i + 1)) >> 32)
        order[i] = order[j]
        order[j] = i


cdef class CoordinateAscent:
    """The rows, and the memory for one group of labels after another."""

    cdef object arrays
    cdef Rows rows
    cdef float[::1] duals, sums
    cdef uint32_t[::1] positive
    cdef Py_ssize_t n_features

    @cython.boundscheck(False)  # an empty array has an address too
    def __init__(
        self,
        const float[::1] data,
        const int[::1] indices,
        const Py_ssize_t[::1] indptr,
        Py_ssize_t n_features,
        const float[::1] weight,
        const float[::1] square,
    ):
        cdef int n = len(weight)
        check_size("indptr", len(indptr), n + 1)
        check_size("square", len(square), n)
        check_size("data", len(data), indptr[n])
        check_size("indices", len(indices), indptr[n])
        cdef int[::1] order = np.zeros(n, np.intc)
        self.arrays = data, indices, indptr, weight, square, order
        self.n_features = n_features
        self.rows = Rows(
            &data[0], &indices[0], &indptr[0], &weight[0], &square[0], &order[0], n,
        )
        self.duals, self.sums = aligned(n * LABELS), aligned(n_features * LABELS)
        self.positive = np.zeros(n, np.uint32)

    def fit(self, positives, parameters, settings, checkpoint):
        """Fit at most `WIDTH` labels, whose rows are the CSR arrays `positives`.

        `parameters` has the rows pos_weight, alpha, l2 and the first intercept. Returns
        the CSC arrays of the weights, and the intercepts, epochs and estimated gaps.
        """
        cdef const int[::1] members = positives.indices
        cdef const Py_ssize_t[::1] starts = positives.indptr
        cdef const double[:, :] given = parameters
        cdef int label, epoch, n_labels = given.shape[1], n_active = n_labels
        check_size("parameters", given.shape[0], 4)
        check_size("positives", len(starts), min(n_labels, LABELS) + 1)
        check_size("positives", len(members), starts[n_labels])
        cdef float bias_square, relaxation, tol
        cdef bint free_intercept
        cdef int max_iter
        bias_square, free_intercept, relaxation, tol, max_iter = settings
        cdef int[::1] n_iter = np.zeros(n_labels, np.intc)
        cdef double[::1] gap = np.ones(n_labels)
        cdef uint64_t state = 0
        cdef Py_ssize_t p
        cdef Group group
        with nogil:
            memset(&group, 0, sizeof(Group))
            self.positive[:] = 0
            memset(&self.duals[0], 0, self.duals.shape[0] * sizeof(float))
            memset(&self.sums[0], 0, self.sums.shape[0] * sizeof(float))
            for label in range(LABELS):
                group.pos_weight[label] = 1
            for label in range(n_labels):
                group.pos_weight[label] = given[0, label]
                group.threshold[label] = given[1, label] / given[2, label]
                group.rate[label] = 1 / given[2, label]
                group.intercept[label] = given[3, label]
                for p in range(starts[label], starts[label + 1]):
                    self.positive[members[p]] |= 1u << label
        for epoch in range(max_iter):
            checkpoint()
            with nogil:
                for label in range(n_labels if epoch and free_intercept else 0):
                    group.intercept[label] += (
                        bias_square * group.rate[label] * group.imbalance[label]
                    )
                shuffle(self.rows.order, self.rows.count, &state)
                run_epoch(
                    self.rows, &group, &self.positive[0], of(&self.duals[0]),
                    of(&self.sums[0]), bias_square, relaxation,
                )
                for label in range(n_labels):
                    if group.rate[label] != 0:
                        n_iter[label] += 1
                        gap[label] = group.gap[label] / max(
                            group.objective[label], group.gap[label], 1e-30
                        )
                        if gap[label] <= tol:
                            group.rate[label], n_active = 0, n_active - 1
            if n_active == 0:
                break
        intercept = np.array([group.intercept[label] for label in range(n_labels)])
        return self.weights(&group, n_labels), intercept, n_iter.base, gap.base

    cdef weights(self, Group* group, int n_labels):
        """Return the CSC arrays of the labels' non-zero weights."""
        cdef Py_ssize_t j, count = 0
        cdef int label
        cdef float value
        cdef float* sums = &self.sums[0]
        cdef int[::1] indptr = np.zeros(self.n_features + 1, np.intc)
        with nogil:
            count_weights(sums, group.threshold, self.n_features, &indptr[0])
        cdef float[::1] values = np.empty(indptr[self.n_features] + 1, np.float32)
        cdef int[::1] labels = np.empty(len(values), np.intc)
        with nogil:
            for j in range(self.n_features):
                for label in range(n_labels if indptr[j + 1] > count else 0):
                    value = sums[j * LABELS + label]
                    values[count] = value - copysignf(group.threshold[label], value)
                    labels[count] = label
                    count += fabsf(value) > group.threshold[label]
        return values.base[:count], labels.base[:count], indptr.base
