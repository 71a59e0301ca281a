"""Dual coordinate ascent for the squared hinge, on `WIDTH` labels at once.

`_solvers.hinge.coordinate` describes the method, and the units of its arguments.
"""

cimport cython
from libc.math cimport copysignf, fabsf
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from ..arrays cimport Csr, check_size, csr_of
from ..lanes cimport any_single, dispatched, larger, singles, smaller, splat_single
from ..prefetch cimport ROWS_AHEAD, prefetch
from .group cimport LABELS, VECTORS, aligned, of

import numpy as np

WIDTH = LABELS

cdef double ENTRIES_PER_CHECKPOINT = 5e6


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
    int size  # the labels in use


cdef struct Weight:
    float value
    int feature


cdef struct Options:
    float bias_square
    bint free_intercept
    float relaxation
    float tol
    int max_iter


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


cdef dispatched list_weights(
    const float* sums, Py_ssize_t n_features, Group* group, Weight* listed, int* counts
) noexcept nogil:
    """Write the non-zero weights of label k from `listed[k * n_features]` on."""
    cdef Py_ssize_t j
    cdef int label, n_over
    cdef float value
    memset(counts, 0, LABELS * sizeof(int))
    for j in range(n_features):
        n_over = 0
        for label in range(LABELS):
            n_over += fabsf(sums[j * LABELS + label]) > group.threshold[label]
        for label in range(group.size if n_over else 0):
            value = sums[j * LABELS + label]
            listed[label * n_features + counts[label]] = Weight(
                value - copysignf(group.threshold[label], value), <int> j
            )
            counts[label] += fabsf(value) > group.threshold[label]


cdef void shuffle(int* order, int count, uint64_t* state) noexcept nogil:
    cdef int i, j
    for i in range(count):
        state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
        j = <int> (((state[0] >> 32) * <uint64_t> (i + 1)) >> 32)
        order[i] = order[j]
        order[j] = i


cdef _longer(array, Py_ssize_t more):
    return np.concatenate([array, np.empty(more, array.base.dtype)])


@cython.final
cdef class CoordinateAscent:
    """The rows, and the memory for one group of labels after another."""

    cdef object arrays, checkpoint
    cdef Rows rows
    cdef Options options
    cdef float[::1] duals, sums
    cdef uint32_t[::1] positive
    cdef int[:, ::1] listed  # each is a `Weight`
    cdef Py_ssize_t n_features
    cdef double entries  # read since the last checkpoint
    # The weights of the labels so far.
    cdef float[::1] values
    cdef int[::1] features

    @cython.boundscheck(False)  # an empty array has an address too
    def __init__(
        self,
        const float[::1] data,
        const int[::1] indices,
        const Py_ssize_t[::1] indptr,
        Py_ssize_t n_features,
        const float[::1] weight,
        const float[::1] square,
        Options options,
        checkpoint,
    ):
        cdef int n = len(weight)
        check_size("indptr", len(indptr), n + 1)
        check_size("square", len(square), n)
        check_size("data", len(data), indptr[n])
        check_size("indices", len(indices), indptr[n])
        cdef int[::1] order = np.zeros(n, np.intc)
        self.arrays = data, indices, indptr, weight, square, order
        self.n_features, self.options, self.checkpoint = n_features, options, checkpoint
        self.rows = Rows(
            &data[0], &indices[0], &indptr[0], &weight[0], &square[0], &order[0], n,
        )
        self.duals, self.sums = aligned(n * LABELS), aligned(n_features * LABELS)
        self.positive = np.zeros(n, np.uint32)
        self.listed = np.empty((n_features * LABELS, 2), np.intc)

    def fit(self, positives, const double[:, :] parameters):
        """Fit the labels whose rows are the CSR arrays `positives`.

        `parameters` has the rows pos_weight, alpha, l2 and the first intercept. Returns
        the CSR arrays of the weights, and the intercepts, epochs and estimated gaps.
        """
        cdef Csr Y = csr_of(positives)
        check_size("parameters", parameters.shape[0], 4)
        check_size("positives", Y.n_rows, parameters.shape[1])
        cdef double[::1] intercept = np.empty(Y.n_rows), gap = np.ones(Y.n_rows)
        cdef int[::1] n_iter = np.zeros(Y.n_rows, np.intc)
        cdef Py_ssize_t[::1] ends = np.zeros(Y.n_rows + 1, np.intp)
        cdef Py_ssize_t number, first, count
        cdef int label
        cdef Group group
        self.values, self.features = np.empty(0, np.float32), np.empty(0, np.intc)
        with nogil:
            for number in range((Y.n_rows + LABELS - 1) // LABELS):
                first = number * LABELS
                self.start(&group, &Y, parameters, first)
                self.ascend(&group, &n_iter[first], &gap[first])
                self.add_weights(&group, &ends[first])
                for label in range(group.size):
                    intercept[first + label] = group.intercept[label]
        count = ends[Y.n_rows]
        arrays = self.values.base[:count], self.features.base[:count], ends.base
        return arrays, intercept.base, n_iter.base, gap.base

    cdef void start(
        self, Group* group, Csr* Y, const double[:, :] parameters, Py_ssize_t first
    ) noexcept nogil:
        """Set up the group that begins with the label `first`."""
        cdef int label
        cdef Py_ssize_t at, p
        memset(group, 0, sizeof(Group))
        memset(&self.positive[0], 0, self.rows.count * sizeof(uint32_t))
        memset(&self.duals[0], 0, self.duals.shape[0] * sizeof(float))
        memset(&self.sums[0], 0, self.sums.shape[0] * sizeof(float))
        group.size = min(Y.n_rows - first, <Py_ssize_t> LABELS)
        for label in range(LABELS):
            group.pos_weight[label] = 1
        for label in range(group.size):
            at = first + label
            group.pos_weight[label] = parameters[0, at]
            group.threshold[label] = parameters[1, at] / parameters[2, at]
            group.rate[label] = 1 / parameters[2, at]
            group.intercept[label] = parameters[3, at]
            for p in range(Y.indptr[at], Y.indptr[at + 1]):
                self.positive[Y.indices[p]] |= 1u << label

    cdef int ascend(self, Group* group, int* n_iter, double* gap) except -1 nogil:
        """Run epochs until each label of the group has stopped."""
        cdef Options options = self.options
        cdef int epoch, label, n_active = group.size
        cdef uint64_t state = 0
        for epoch in range(options.max_iter):
            self.entries += self.rows.indptr[self.rows.count] + self.rows.count
            if self.entries > ENTRIES_PER_CHECKPOINT:
                self.entries = 0
                with gil:
                    self.checkpoint()
            for label in range(group.size if epoch and options.free_intercept else 0):
                group.intercept[label] += (
                    options.bias_square * group.rate[label] * group.imbalance[label]
                )
            shuffle(self.rows.order, self.rows.count, &state)
            run_epoch(
                self.rows, group, &self.positive[0], of(&self.duals[0]),
                of(&self.sums[0]), options.bias_square, options.relaxation,
            )
            for label in range(group.size):
                if group.rate[label] != 0:
                    n_iter[label] += 1
                    gap[label] = group.gap[label] / max(
                        group.objective[label], group.gap[label], 1e-30
                    )
                    if gap[label] <= options.tol:
                        group.rate[label], n_active = 0, n_active - 1
            if n_active == 0:
                break
        return 0

    cdef int add_weights(self, Group* group, Py_ssize_t* ends) except -1 nogil:
        """Append the group's weights, and note where each label's end."""
        cdef Weight* listed = <Weight*> &self.listed[0, 0]
        cdef int counts[LABELS]
        cdef int label, k
        list_weights(&self.sums[0], self.n_features, group, listed, counts)
        for label in range(group.size):
            ends[label + 1] = ends[label] + counts[label]
        if ends[group.size] > self.values.shape[0]:
            with gil:
                self.values = _longer(self.values, ends[group.size])
                self.features = _longer(self.features, ends[group.size])
        for label in range(group.size):
            for k in range(counts[label]):
                self.values[ends[label] + k] = listed[k].value
                self.features[ends[label] + k] = listed[k].feature
            listed += self.n_features
        return 0
