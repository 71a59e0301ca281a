# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: cdivision=True, auto_pickle=False
"""Beam search down label trees. `_solvers.tree.forest.Forest` gives their layout."""

cimport cython

from ..arrays cimport Csr, check_size, csr_of
from ..heap cimport Heap, offer
from ..link cimport hinge_proba

import numpy as np

cdef enum:
    GROUP = 32  # of a row's features, that are looked up together


cdef inline void bisect_all(
    const int* values, Py_ssize_t size, const int* wanted, int count, Py_ssize_t* found
) noexcept nogil:
    """Find the first value at least each of `count` wanted ones, among `size` > 0.

    The searches advance together and without branches, so their cache misses overlap.
    """
    cdef int g
    cdef Py_ssize_t half
    for g in range(count):
        found[g] = 0
    while size > 1:
        half = size >> 1
        for g in range(count):
            found[g] += half * (values[found[g] + half - 1] < wanted[g])
        size -= half


@cython.final
cdef class BeamSearch:
    """The memory of one thread's search."""

    cdef const Py_ssize_t[::1] first_child, first_weight
    cdef const int[::1] target, weight_feature, weight_child
    cdef const float[::1] weight
    cdef const double[::1] intercept
    cdef object arrays
    cdef Csr X
    cdef double[::1] margins
    cdef double[:, ::1] beam_proba  # this level's beam and the next one's
    cdef Py_ssize_t[:, ::1] beam_node
    cdef Py_ssize_t[::1] position  # hash table from a label to its place in the output
    cdef double[::1] out_proba
    cdef int[::1] out_label
    cdef Py_ssize_t count  # of the output
    cdef int n_trees, depth, beam_size

    def __init__(self, forest, X, int beam_size):
        self.first_child, self.first_weight = forest.first_child, forest.first_weight
        self.target, self.intercept = forest.target, forest.intercept
        self.weight, self.weight_feature = forest.weight, forest.weight_feature
        self.weight_child = forest.weight_child
        self.n_trees, self.depth = forest.n_trees, forest.depth
        self.arrays, self.X = X, csr_of(X)
        cdef Py_ssize_t n_nodes = len(self.first_child) - 1
        check_size("first_weight", len(self.first_weight), n_nodes + 1)
        for name in "target", "intercept":
            check_size(name, len(getattr(forest, name)), self.first_child[n_nodes])
        for name in "weight", "weight_feature", "weight_child":
            check_size(name, len(getattr(forest, name)), self.first_weight[n_nodes])
        self.beam_size, self.margins = beam_size, np.empty(forest.most_children + 1)
        self.beam_proba = np.empty((2, beam_size))
        self.beam_node = np.empty((2, beam_size), np.intp)
        most = forest.most_listed(beam_size)
        self.position = np.full(2 << most.bit_length(), -1, np.intp)
        self.out_proba = np.empty(most * (len(X.indptr) - 1))
        self.out_label = np.empty(len(self.out_proba), np.intc)

    def run(self):
        """Return the CSR arrays of the labels' mean probabilities in the trees."""
        cdef Py_ssize_t[::1] indptr = np.zeros(self.X.n_rows + 1, np.intp)
        cdef Py_ssize_t i
        cdef int tree
        with nogil:
            for i in range(indptr.shape[0] - 1):
                for tree in range(self.n_trees):
                    self.descend(tree, i, indptr[i])
                indptr[i + 1] = self.count
        proba, labels = self.out_proba.base, self.out_label.base
        return proba[: self.count], labels[: self.count], indptr.base

    @cython.boundscheck(False)  # a node may have no children, and no weights
    cdef void descend(
        self, int root, Py_ssize_t i, Py_ssize_t row_start
    ) noexcept nogil:
        cdef int level, now, c
        cdef Py_ssize_t b, node, size = 1
        cdef const int* target
        cdef double proba
        cdef Heap heap
        self.beam_node[0, 0], self.beam_proba[0, 0] = root, 1.0 / self.n_trees
        for level in range(self.depth):
            now = level % 2
            heap.scores = &self.beam_proba[1 - now, 0]
            heap.labels = &self.beam_node[1 - now, 0]
            heap.size, heap.capacity = 0, self.beam_size
            for b in range(size):
                node = self.beam_node[now, b]
                target = &self.target[self.first_child[node]]
                for c in range(self.score_children(node, i)):
                    proba = self.beam_proba[now, b] * hinge_proba(self.margins[c])
                    if level < self.depth - 1:
                        offer(&heap, proba, target[c])
                    else:
                        self.credit(target[c], proba, row_start)
            size = heap.size

    @cython.boundscheck(False)
    cdef int score_children(self, Py_ssize_t node, Py_ssize_t i) noexcept nogil:
        """Set the margins of a node's children on row i, and count them."""
        cdef Py_ssize_t first = self.first_child[node], start = self.first_weight[node]
        cdef Py_ssize_t n_weights = self.first_weight[node + 1] - start
        cdef Py_ssize_t q, p = self.X.indptr[i]
        cdef Py_ssize_t found[GROUP]
        cdef int c, g, count, feature, size = <int> (self.first_child[node + 1] - first)
        cdef double value
        cdef double* margins = &self.margins[0]
        cdef const int* features = &self.weight_feature[start]
        cdef const int* children = &self.weight_child[start]
        cdef const float* weights = &self.weight[start]
        for c in range(size):
            margins[c] = self.intercept[first + c]
        while n_weights and p < self.X.indptr[i + 1]:
            count = <int> min(self.X.indptr[i + 1] - p, <Py_ssize_t> GROUP)
            bisect_all(features, n_weights, &self.X.indices[p], count, found)
            for g in range(count):
                q, feature, value = found[g], self.X.indices[p + g], self.X.data[p + g]
                while q < n_weights and features[q] == feature:
                    margins[children[q]] += value * weights[q]
                    q += 1
            p += count
        return size

    cdef inline void credit(
        self, int label, double proba, Py_ssize_t row_start
    ) noexcept nogil:
        """Add to a label of the present row. Places of earlier rows count as empty."""
        cdef size_t mask = self.position.shape[0] - 1
        cdef size_t at = ((label * 0x9E3779B97F4A7C15ULL) >> 32) & mask
        while self.position[at] >= row_start:
            if self.out_label[self.position[at]] == label:
                self.out_proba[self.position[at]] += proba
                return
            at = (at + 1) & mask
        self.position[at] = self.count
        self.out_label[self.count], self.out_proba[self.count] = label, proba
        self.count += 1
