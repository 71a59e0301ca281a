"""Dual coordinate ascent for the squared hinge, on `WIDTH` labels at once.

`_solvers.hinge.coordinate` describes the method, and the units of its arguments.
"""

cimport cython
from libc.math cimport copysignf, fabsf
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from ..arrays cimport Csr, check_size, csr_of
from ..lanes cimport (
    N_SINGLES, any_nonzero, dispatched, each_single, larger, magnitude, singles, smaller
)
from ..prefetch cimport ROWS_AHEAD, prefetch
from ..workspace cimport Buffer, Workspace, spend

import numpy as np

WIDTH = N_SINGLES


cdef struct Rows:
    const float* data
    const int* indices
    const Py_ssize_t* indptr
    const float* weight
    const float* square  # the squared length of each row
    int* order  # in which an epoch visits them
    int count, n_features


cdef struct Group:  # every vector has an entry for each label
    int size  # the labels in use
    uint32_t* positive  # for each row, a bit for each label
    singles* duals  # u, for each row
    singles* sums  # X' (y u) / l2, which soft thresholding turns into the weights
    singles pos_weight, intercept
    singles threshold  # alpha / l2
    singles rate  # 1 / l2, or 0 once the label has stopped
    # These are summed over one epoch, each term as its row is visited.
    singles imbalance, objective, gap


cdef struct Weight:
    float value
    int feature


cdef struct Options:
    float bias_square
    bint free_intercept
    float relaxation
    float tol
    int max_iter


cdef dispatched run_epoch(Rows rows, Group* group, Options options) noexcept nogil:
    """Update the dual variable of each row once."""
    cdef const uint32_t* positive = group.positive
    cdef singles* duals = group.duals
    cdef singles* sums = group.sums
    cdef singles high = group.threshold, low = -high, intercept = group.intercept
    cdef singles score, value, flags, sign, cost, slack, dual, half, residual, change
    cdef Py_ssize_t p, start, stop
    cdef int q, i, k
    group.imbalance = group.objective = group.gap = 0
    for q in range(rows.count):
        if q + 2 * ROWS_AHEAD < rows.count:
            i = rows.order[q + 2 * ROWS_AHEAD]
            prefetch(rows.indptr + i)
            prefetch(positive + i)
            prefetch(rows.weight + i)
            prefetch(rows.square + i)
            i = rows.order[q + ROWS_AHEAD]
            prefetch(duals + i)
            for p in range(rows.indptr[i], rows.indptr[i + 1], 16):
                prefetch(rows.data + p)
                prefetch(rows.indices + p)
        i = rows.order[q + 1 if q + 1 < rows.count else q]
        for p in range(rows.indptr[i], rows.indptr[i + 1]):
            prefetch(sums + rows.indices[p])
        i = rows.order[q]
        start, stop = rows.indptr[i], rows.indptr[i + 1]
        score = intercept
        for p in range(start, stop):
            value = sums[rows.indices[p]]
            score += rows.data[p] * (value - smaller(larger(value, low), high))

        sign = -1
        cost = rows.weight[i]
        half = <float> 0.5 / rows.weight[i]
        if positive[i]:  # Most rows have none of the labels.
            for k in range(N_SINGLES):
                each_single(&flags)[k] = (positive[i] & (1u << k)) != 0
            sign += flags + flags
            cost *= flags * group.pos_weight + (1 - flags)
            half = 0.5 / cost
        dual = duals[i]
        slack = 1 - sign * score
        value = larger(slack, 0)
        residual = value - dual * half
        group.gap += cost * residual * residual + dual * (value - slack)
        group.objective += cost * value * value
        # The penalty is at least half of sum(u * margin) at the optimum.
        group.objective += 0.5 * dual * sign * score
        value = (rows.square[i] + options.bias_square) * group.rate + half
        value = larger(dual + options.relaxation * (slack - dual * half) / value, 0)
        duals[i] = value
        group.imbalance += sign * value
        change = (value - dual) * sign * group.rate
        intercept += options.bias_square * change
        if any_nonzero(change * change):
            for p in range(start, stop):
                sums[rows.indices[p]] += rows.data[p] * change
    group.intercept = intercept


cdef dispatched list_weights(
    const Group* group, Py_ssize_t n_features, Weight* listed, int* counts
) noexcept nogil:
    """Write the non-zero weights of label k from `listed[k * n_features]` on."""
    cdef const float* threshold = each_single(&group.threshold)
    cdef Py_ssize_t j
    cdef int k
    cdef float value
    memset(counts, 0, N_SINGLES * sizeof(int))
    for j in range(n_features):
        if any_nonzero(larger(magnitude(group.sums[j]) - group.threshold, 0)):
            for k in range(group.size):
                value = each_single(group.sums + j)[k]
                listed[k * n_features + counts[k]] = Weight(
                    value - copysignf(threshold[k], value), <int> j
                )
                counts[k] += fabsf(value) > threshold[k]


cdef void shuffle(int* order, int count, uint64_t* state) noexcept nogil:
    """Draw a permutation, with Knuth's 64-bit linear congruential generator."""
    cdef int i, j
    for i in range(count):
        state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
        j = <int> (((state[0] >> 32) * <uint64_t> (i + 1)) >> 32)
        order[i] = order[j]
        order[j] = i


@cython.final
cdef class CoordinateAscent:
    """The rows, and the memory for one group of labels after another."""

    cdef Workspace space
    cdef Rows rows
    cdef Group group
    cdef Options options
    cdef int[:, ::1] listed  # each is a `Weight`
    cdef Buffer values, features  # the weights of the labels so far

    @cython.boundscheck(False)  # An empty array has an address too.
    def __init__(
        self,
        const float[::1] data,
        const int[::1] indices,
        const Py_ssize_t[::1] indptr,
        int n_features,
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
        self.space, self.options = Workspace(checkpoint), options
        self.space.arrays += [data, indices, indptr, weight, square]
        self.rows = Rows(
            &data[0], &indices[0], &indptr[0], &weight[0], &square[0],
            self.space.ints(n), n, n_features,
        )
        self.group.positive = <uint32_t*> self.space.ints(n)
        self.group.duals = <singles*> self.space.zeros(n, sizeof(singles))
        self.group.sums = <singles*> self.space.zeros(n_features, sizeof(singles))
        self.listed = np.empty((<Py_ssize_t> n_features * N_SINGLES, 2), np.intc)
        self.values, self.features = Buffer(), Buffer()

    def fit(self, positives, const double[:, :] parameters):
        """Fit the labels whose rows the CSR arrays `positives` list.

        `parameters` has the rows pos_weight, alpha, l2 and the first intercept. Returns
        the CSR arrays of the weights, and the intercepts, epochs and estimated gaps.
        """
        cdef Csr Y = csr_of(positives)
        check_size("parameters", parameters.shape[0], 4)
        check_size("positives", Y.n_rows, parameters.shape[1])
        cdef double[::1] intercept = np.empty(Y.n_rows), gap = np.ones(Y.n_rows)
        cdef int[::1] n_iter = np.zeros(Y.n_rows, np.intc)
        cdef Py_ssize_t[::1] ends = np.zeros(Y.n_rows + 1, np.intp)
        cdef Py_ssize_t k, first = 0
        with nogil:
            while first < Y.n_rows:
                self.start(&Y, parameters, first)
                self.ascend(&n_iter[first], &gap[first])
                self.append_weights(&ends[first])
                for k in range(self.group.size):
                    intercept[first + k] = each_single(&self.group.intercept)[k]
                first += N_SINGLES
        values = self.values.to_array(ends[Y.n_rows], np.float32)
        features = self.features.to_array(ends[Y.n_rows], np.intc)
        return (values, features, ends.base), intercept.base, n_iter.base, gap.base

    cdef void start(
        self, const Csr* Y, const double[:, :] parameters, Py_ssize_t first
    ) noexcept nogil:
        """Set up the group that begins with the label `first`."""
        cdef Group* group = &self.group
        cdef Py_ssize_t k, at, p
        memset(group.positive, 0, self.rows.count * sizeof(uint32_t))
        memset(group.duals, 0, self.rows.count * sizeof(singles))
        memset(group.sums, 0, self.rows.n_features * sizeof(singles))
        group.size = min(Y.n_rows - first, <Py_ssize_t> N_SINGLES)
        group.pos_weight = 1
        group.threshold = group.rate = group.intercept = 0
        for k in range(group.size):
            at = first + k
            each_single(&group.pos_weight)[k] = parameters[0, at]
            each_single(&group.threshold)[k] = parameters[1, at] / parameters[2, at]
            each_single(&group.rate)[k] = 1 / parameters[2, at]
            each_single(&group.intercept)[k] = parameters[3, at]
            for p in range(Y.indptr[at], Y.indptr[at + 1]):
                group.positive[Y.indices[p]] |= 1u << k

    cdef int ascend(self, int* n_iter, double* gap) except -1 nogil:
        """Run epochs until each label of the group has stopped."""
        cdef Options options = self.options
        cdef Group* group = &self.group
        cdef float* rate = each_single(&group.rate)
        cdef Py_ssize_t n_entries = self.rows.indptr[self.rows.count]
        cdef int epoch, k, n_active = group.size
        cdef uint64_t state = 0
        for epoch in range(options.max_iter):
            spend(self.space, N_SINGLES * (n_entries + self.rows.count))
            if epoch and options.free_intercept:
                group.intercept += options.bias_square * group.rate * group.imbalance
            if 2 * epoch >= options.max_iter:  # over-relaxed steps can cycle
                options.relaxation = 1
            shuffle(self.rows.order, self.rows.count, &state)
            run_epoch(self.rows, group, options)
            for k in range(group.size):
                if rate[k] != 0:
                    n_iter[k] += 1
                    gap[k] = each_single(&group.gap)[k]
                    gap[k] /= max(each_single(&group.objective)[k], gap[k], 1e-30)
                    if gap[k] <= options.tol:
                        rate[k], n_active = 0, n_active - 1
            if n_active == 0:
                break
        return 0

    cdef int append_weights(self, Py_ssize_t* ends) except -1 nogil:
        """Append the group's weights to the buffers, and note where labels end."""
        cdef Weight* listed = <Weight*> &self.listed[0, 0]
        cdef int counts[N_SINGLES]
        cdef int k, q, size = self.group.size
        list_weights(&self.group, self.rows.n_features, listed, counts)
        for k in range(size):
            ends[k + 1] = ends[k] + counts[k]
        cdef float* values = <float*> self.values.reserve(ends[size] * sizeof(float))
        cdef int* features = <int*> self.features.reserve(ends[size] * sizeof(int))
        for k in range(size):
            for q in range(counts[k]):
                values[ends[k] + q] = listed[q].value
                features[ends[k] + q] = listed[q].feature
            listed += self.rows.n_features
        return 0
