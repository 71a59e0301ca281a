"""Beam search down label trees. `_solvers.tree.forest.Forest` gives their layout."""

cimport cython
from libc.math cimport pow
from libc.stdint cimport uint32_t, uint64_t

from ..arrays cimport Csr, csr_of
from ..heap cimport Heap, offer
from ..lanes cimport N_LANES
from ..link cimport hinge_link
from ..prefetch cimport prefetch

import numpy as np

cdef enum:
    GROUP = 64  # So many features are looked up at once, to overlap cache misses.
    EMPTY = -1


cdef struct Run:  # the weights of one feature in one node
    int feature
    int start
    int stop


cdef inline Py_ssize_t first_probe(int feature, Py_ssize_t n_slots) noexcept nogil:
    """Map a key to a slot of a hash table, by Knuth's multiplicative hash."""
    return (<uint64_t> (<uint32_t> feature * 0x9E3779B1U) * <uint64_t> n_slots) >> 32


@cython.final
cdef class ForestIndex:
    """A forest that `Forest.check` has passed, with a hash table for each node."""

    cdef const Py_ssize_t[::1] first_child, first_weight
    cdef const int[::1] target, weight_child
    cdef const float[::1] weight
    cdef const double[::1] intercept
    cdef Py_ssize_t[::1] first_slot
    cdef int[:, ::1] slots  # each is a `Run`
    cdef int n_trees, depth, most_children
    cdef object forest

    def __init__(self, forest):
        self.first_child, self.first_weight = forest.first_child, forest.first_weight
        self.target, self.intercept = forest.target, forest.intercept
        self.weight, self.weight_child = forest.weight, forest.weight_child
        self.n_trees, self.depth = forest.n_trees, forest.depth
        self.most_children, self.forest = forest.most_children, forest
        cdef const int[::1] features = forest.weight_feature
        cdef Py_ssize_t node, p, first, count, at, n_nodes = len(self.first_child) - 1
        cdef Run* table
        self.first_slot = np.zeros(n_nodes + 1, np.intp)
        with nogil:
            for node in range(n_nodes):
                first, count = self.first_weight[node], 0
                for p in range(first, self.first_weight[node + 1]):
                    count += p == first or features[p] != features[p - 1]
                self.first_slot[node + 1] = self.first_slot[node] + 2 * count + 1
        self.slots = np.full((self.first_slot[n_nodes], 3), EMPTY, np.intc)
        with nogil:
            for node in range(n_nodes):
                first, at = self.first_weight[node], 0
                table = <Run*> &self.slots[self.first_slot[node], 0]
                count = self.first_slot[node + 1] - self.first_slot[node]
                for p in range(first, self.first_weight[node + 1]):
                    if p == first or features[p] != features[p - 1]:
                        at = first_probe(features[p], count)
                        while table[at].feature != EMPTY:
                            at = at + 1 if at + 1 < count else 0
                        table[at].feature, table[at].start = features[p], p - first
                    table[at].stop = p + 1 - first

    @cython.boundscheck(False)  # a node may have no children, and no weights
    cdef int score_children(
        self, Py_ssize_t node, const Csr* X, Py_ssize_t i, double* margins
    ) noexcept nogil:
        """Set the margins of a node's children on row i, and count them."""
        cdef Py_ssize_t first = self.first_child[node], p = X.indptr[i]
        cdef Py_ssize_t n_slots = self.first_slot[node + 1] - self.first_slot[node], at
        cdef const Run* table = <Run*> &self.slots[self.first_slot[node], 0]
        cdef const int* children = &self.weight_child[self.first_weight[node]]
        cdef const float* weights = &self.weight[self.first_weight[node]]
        cdef int c, g, q, count, feature, size = self.first_child[node + 1] - first
        cdef Py_ssize_t found[GROUP]
        cdef double value
        for c in range(size):
            margins[c] = self.intercept[first + c]
        while p < X.indptr[i + 1]:
            count = <int> min(X.indptr[i + 1] - p, <Py_ssize_t> GROUP)
            for g in range(count):
                found[g] = first_probe(X.indices[p + g], n_slots)
                prefetch(table + found[g])
            for g in range(count):
                at, feature = found[g], X.indices[p + g]
                while table[at].feature != feature and table[at].feature != EMPTY:
                    at = at + 1 if at + 1 < n_slots else 0
                found[g] = at
                prefetch(children + max(table[at].start, 0))
                prefetch(weights + max(table[at].start, 0))
            for g in range(count):
                value = X.data[p + g]
                for q in range(table[found[g]].start, table[found[g]].stop):
                    margins[children[q]] += value * weights[q]
            p += count
        return size


@cython.final
cdef class BeamSearch:
    """The memory of one thread's search."""

    cdef ForestIndex index
    cdef object arrays
    cdef Csr X
    cdef double floor, knee, upper_power  # of the link
    cdef int beam_size
    cdef double[::1] margins
    cdef double[:, ::1] beam_proba  # this level's beam and the next one's
    cdef Py_ssize_t[:, ::1] beam_node
    cdef Py_ssize_t[::1] position  # hash table from a label to its place in the output
    cdef double[::1] out_proba
    cdef int[::1] out_label
    cdef Py_ssize_t count  # of the output

    def __init__(self, ForestIndex index, X, int beam_size, floor, knee, upper_power):
        self.index, self.arrays, self.X = index, X, csr_of(X)
        self.floor, self.knee, self.upper_power = floor, knee, upper_power
        self.beam_size = beam_size
        self.margins = np.zeros(index.most_children + N_LANES)
        self.beam_proba = np.empty((2, beam_size))
        self.beam_node = np.empty((2, beam_size), np.intp)
        most = index.forest.most_listed(beam_size)
        if index.n_trees > 1:
            self.position = np.full(2 << most.bit_length(), -1, np.intp)
        self.out_proba = np.empty(most * self.X.n_rows)
        self.out_label = np.empty(len(self.out_proba), np.intc)

    def run(self):
        """Return the CSR arrays of the labels' mean probabilities in the trees."""
        cdef int[::1] indptr = np.zeros(self.X.n_rows + 1, np.intc)
        cdef Py_ssize_t i
        cdef int tree
        with nogil:
            for i in range(self.X.n_rows):
                for tree in range(self.index.n_trees):
                    self.descend(tree, i, indptr[i])
                indptr[i + 1] = self.count
        proba, labels = self.out_proba.base, self.out_label.base
        return proba[: self.count], labels[: self.count], indptr.base

    @cython.boundscheck(False)
    cdef void descend(
        self, int root, Py_ssize_t i, Py_ssize_t row_start
    ) noexcept nogil:
        cdef int level, now, c, n_children, depth = self.index.depth
        cdef Py_ssize_t b, node, size = 1
        cdef const int* target
        cdef double* proba = &self.margins[0]
        cdef double reach, floor = self.floor, knee = self.knee
        cdef Heap heap
        self.beam_node[0, 0], self.beam_proba[0, 0] = root, 1
        for level in range(depth):
            now = level % 2
            heap.scores = &self.beam_proba[1 - now, 0]
            heap.labels = &self.beam_node[1 - now, 0]
            heap.size, heap.capacity = 0, self.beam_size
            for b in range(size):
                # `reach` is the probability that the row reaches the node.
                node, reach = self.beam_node[now, b], self.beam_proba[now, b]
                if level == depth - 1:
                    reach = pow(reach, self.upper_power) / self.index.n_trees
                target = &self.index.target[self.index.first_child[node]]
                n_children = self.index.score_children(node, &self.X, i, proba)
                hinge_link(proba, n_children, reach, floor, knee)
                if level == depth - 1:
                    self.add_to_output(target, proba, n_children, row_start)
                else:
                    for c in range(n_children):
                        offer(&heap, proba[c], target[c])
            size = heap.size

    @cython.boundscheck(False)
    cdef void add_to_output(
        self, const int* labels, const double* proba, int size, Py_ssize_t row_start
    ) noexcept nogil:
        """Add to labels of the present row. Places of earlier rows count as empty."""
        cdef int c
        cdef Py_ssize_t at, count = self.count
        cdef int* out_label = &self.out_label[0]
        cdef double* out_proba = &self.out_proba[0]
        if self.index.n_trees == 1:  # no label comes twice
            for c in range(size):
                out_label[count + c], out_proba[count + c] = labels[c], proba[c]
            self.count += size
            return
        cdef Py_ssize_t n_slots = self.position.shape[0]
        cdef Py_ssize_t* position = &self.position[0]
        for c in range(size):
            at = first_probe(labels[c], n_slots)
            while position[at] >= row_start and out_label[position[at]] != labels[c]:
                at = (at + 1) & (n_slots - 1)
            if position[at] < row_start:
                position[at], out_label[count], out_proba[count] = count, labels[c], 0
                count += 1
            out_proba[position[at]] += proba[c]
        self.count = count
