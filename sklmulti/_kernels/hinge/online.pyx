# distutils: language = c++
"""Learn hinges row by row, by FTRL-Proximal (McMahan et al., KDD 2013).

That is proximal gradient with a step size for each weight. A pair of a feature and a
label keeps two sums, of its steps and of its squared gradients. Its weight is the first
sum, soft-thresholded by the L1 penalty, over a divisor that grows with the second.

The model is an average of the weights over time, which is counted in the label's
positives. So a frequent label's noise is smoothed out, and a rare one learns at once.
Each change of a weight is summed into a lag, times the `elapsed` time. The average is
then the weight, less the lag over the time that has elapsed in all.
"""

from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.string cimport memcpy
from libcpp.algorithm cimport lower_bound
from libcpp.vector cimport vector

from ..arrays cimport Csr, address_of, check_size, csr_of, doubles_of
from ..workspace cimport Workspace, spend

import numpy as np

ENTRY = np.dtype([("label", "i4"), ("steps", "f4"), ("squares", "f4"), ("lag", "f4")])

cdef struct Entry:
    int label  # counted within the block
    float steps
    float squares
    float lag

cdef struct Rule:  # a row of `rules`
    double l1
    double damping  # the divisor before any gradient
    double positive  # the weight of a positive row
    double negative
    double intercept_step  # over that of a weight
    double least_gradient  # of the negative rows, for a step

cdef struct Label:  # a row of `state`
    double intercept
    double squares
    double lag
    double n_positives
    double unspent  # the gradient of the negative rows since the label's last step

cdef struct Weight:
    int label
    float value

cdef struct Cell:
    Entry entry
    int place  # among the feature's weights, or -1

# A feature's cells are sorted by label. Scoring reads only the few that have a weight.
cdef cppclass Feature:
    vector[Cell] cells
    vector[Weight] weights


cdef inline double divisor(const Rule* rule, double squares) noexcept nogil:
    return rule.damping + sqrt(squares)


cdef inline double shrunk(const Rule* rule, double steps) noexcept nogil:
    return copysign(max(fabs(steps) - rule.l1, 0.0), steps)


cdef inline double elapsed(double n_positives) noexcept nogil:
    """The power makes the average favour the last seventh of the positives."""
    cdef double cube = (n_positives / 1000) ** 3  # the unit keeps a lag within float32
    return cube * cube


def average_intercepts(const double[:, ::1] state):
    """Return the intercepts of the model."""
    cdef const Label* labels = <Label*> doubles_of("state", state.base, 5 * len(state))
    cdef double[::1] out = np.empty(len(state))
    cdef Py_ssize_t k
    cdef double now
    for k in range(state.shape[0]):
        now = elapsed(labels[k].n_positives + 1)
        out[k] = labels[k].intercept - labels[k].lag / now
    return out.base


def gather(segments, const int[::1] features):
    """Return the indptr and the entries of some features, which are in ascending order.

    Each comes from the last of the segments that has it.
    """
    cdef Py_ssize_t n = len(features), j, at, n_entries, start, stop
    cdef Py_ssize_t[::1] indptr = np.zeros(n + 1, np.intp)
    cdef vector[Entry*] source
    source.resize(n)
    cdef const int[::1] keys
    cdef const Py_ssize_t[::1] bounds
    cdef Entry* entries
    cdef int* first
    for segment in segments:
        keys, bounds, n_entries = segment[0], segment[1], len(segment[2])
        check_size("indptr", len(bounds), len(keys) + 1)
        entries, at = <Entry*> address_of(segment[2], sizeof(Entry)), 0
        for j in range(n if len(keys) else 0):
            first = <int*> &keys[0]
            at = lower_bound(first + at, first + keys.shape[0], features[j]) - first
            if at < keys.shape[0] and keys[at] == features[j]:
                start, stop = bounds[at], bounds[at + 1]
                if not 0 <= start <= stop <= n_entries:
                    raise ValueError("The stored state of partial_fit is damaged.")
                source[j], indptr[j + 1] = entries + start, stop - start
    for j in range(n):
        indptr[j + 1] += indptr[j]
    out = np.empty(indptr[n], ENTRY)
    entries = <Entry*> address_of(out, sizeof(Entry))
    with nogil:
        for j in range(n):
            if indptr[j + 1] > indptr[j]:
                at = indptr[j]
                memcpy(entries + at, source[j], (indptr[j + 1] - at) * sizeof(Entry))
    return indptr.base, out


cdef class Learner:
    """The models of one block of `labels`, on the features that `gather` returned.

    `rules` and `state` have a row for every label, of this block or not.
    """

    cdef vector[Feature] features
    cdef vector[Rule] rules
    cdef vector[Cell*] found
    cdef const Py_ssize_t[::1] labels
    cdef object state  # of this block's labels

    def __init__(self, const Py_ssize_t[::1] indptr, entries, labels, rules, state):
        cdef Py_ssize_t j, p, n_labels = len(labels)
        own, self.state, self.labels = rules[labels], state[labels], labels
        cdef Rule* rule = <Rule*> doubles_of("rules", own, 6 * n_labels)
        self.rules.assign(rule, rule + n_labels)
        check_size("entries", len(entries), indptr[len(indptr) - 1])
        self.features.resize(len(indptr) - 1)
        cdef Entry* stored = <Entry*> address_of(entries, sizeof(Entry))
        cdef Feature* feature
        cdef double value
        with nogil:
            for j in range(indptr.shape[0] - 1):
                feature = &self.features[j]
                feature.cells.reserve(indptr[j + 1] - indptr[j])
                for p in range(indptr[j], indptr[j + 1]):
                    if not 0 <= stored[p].label < n_labels:
                        raise ValueError("The stored state of partial_fit is damaged.")
                    feature.cells.push_back(Cell(stored[p], -1))
                    rule = &self.rules[stored[p].label]
                    if (value := shrunk(rule, stored[p].steps)) != 0:
                        value /= divisor(rule, stored[p].squares)
                        set_weight(feature, &feature.cells.back(), value)

    def weights(self):
        """Return the values, the labels and the features of the model's weights."""
        cdef Py_ssize_t j, size = 0, n = self.features.size()
        for j in range(n):
            size += self.features[j].weights.size()
        cdef double[::1] values = np.empty(size)
        cdef int[:, ::1] places = np.empty((2, size), np.intc)
        cdef Label* labels = self.own_labels()
        cdef Cell cell
        cdef double value, now
        with nogil:
            size = 0
            for j in range(n):
                for cell in self.features[j].cells:
                    if cell.place < 0:
                        continue
                    value = self.features[j].weights[cell.place].value
                    now = elapsed(labels[cell.entry.label].n_positives + 1)
                    # A weight of 0 is not averaged, so that the model stays sparse.
                    values[size] = value - cell.entry.lag / now if value else 0
                    places[0, size] = <int> self.labels[cell.entry.label]
                    places[1, size] = <int> j
                    size += 1
        return values.base, *places.base

    cdef Label* own_labels(self) except? NULL:
        return <Label*> doubles_of("state", self.state, 5 * self.rules.size())

    def entries(self):
        """Return the state in the form that it came in."""
        cdef Py_ssize_t j, p, n = self.features.size()
        cdef Py_ssize_t[::1] indptr = np.zeros(n + 1, np.intp)
        for j in range(n):
            indptr[j + 1] = indptr[j] + self.features[j].cells.size()
        out = np.empty(indptr[n], ENTRY)
        cdef Entry* stored = <Entry*> address_of(out, sizeof(Entry))
        with nogil:
            for j in range(n):
                for p in range(indptr[j], indptr[j + 1]):
                    stored[p] = self.features[j].cells[p - indptr[j]].entry
        return indptr.base, out

    def learn(
        self,
        rows,
        marks,
        const double[::1] weight,
        state,
        bint squared,
        checkpoint,
    ):
        """Take the rows in turn, and write the block's new part into `state`.

        `marks` has 1 for a positive entry, and -1 for an unknown one.
        """
        cdef Csr X = csr_of(rows), Y = csr_of(marks)
        check_size("marks", Y.n_rows, X.n_rows)
        check_size("weight", len(weight), X.n_rows)
        cdef Py_ssize_t i, p, k, n = self.rules.size()
        places = np.full(len(state), -1, np.intc)
        places[self.labels] = np.arange(n)
        cdef const int[::1] place = places
        cdef Label* labels = self.own_labels()
        cdef Workspace space = Workspace(checkpoint)
        cdef double* scores = space.doubles(n)
        cdef double x, gap, cost, work
        cdef Weight w
        self.found.resize(self.features.size())
        with nogil:
            for i in range(X.n_rows):
                work = n
                for k in range(n):
                    scores[k] = labels[k].intercept
                for p in range(X.indptr[i], X.indptr[i + 1]):
                    x = X.data[p]
                    work += 100 + self.features[X.indices[p]].weights.size()
                    for w in self.features[X.indices[p]].weights:
                        scores[w.label] += x * w.value
                for p in range(Y.indptr[i], Y.indptr[i + 1]):
                    if (k := place[Y.indices[p]]) >= 0:
                        gap, cost = 1 - scores[k], weight[i] * self.rules[k].positive
                        if Y.data[p] > 0 and gap > 0:
                            x = cost * (2 * gap if squared else 1)
                            self.step(X, i, k, &labels[k], x, x / gap)
                        labels[k].n_positives += Y.data[p] > 0
                        scores[k] = -INFINITY
                # Most negatives have a tiny gradient. It is saved up until it is worth
                # a step, so a row is chosen for one in proportion to its gradient.
                for k in range(n):
                    gap = max(1 + scores[k], 0.0)
                    cost = weight[i] * self.rules[k].negative
                    x = cost * (2 * gap if squared else <double> (gap > 0))
                    labels[k].unspent += x
                    if labels[k].unspent > self.rules[k].least_gradient and x > 0:
                        self.step(X, i, k, &labels[k], -labels[k].unspent, x / gap)
                        labels[k].unspent = 0
                spend(space, work)
        state[self.labels] = self.state

    cdef int step(
        self,
        const Csr X,
        Py_ssize_t row,
        int k,
        Label* label,
        double push,
        double curvature,
    ) except -1 nogil:
        """Move a label's margin on a row, by `push` times the step sizes.

        The step is implicit: it is shortened so that the margin never overshoots,
        however long the row and however large its weight.
        """
        cdef Rule* rule = &self.rules[k]
        cdef Py_ssize_t p, start = X.indptr[row], stop = X.indptr[row + 1]
        cdef double rate = rule.intercept_step / divisor(rule, label.squares)
        cdef double reach = rate  # how far a push of 1 moves the margin
        cdef double x, before, after, old, new, now = elapsed(label.n_positives)
        cdef Cell* cell
        for p in range(start, stop):
            cell = self.found[p - start] = cell_of(&self.features[X.indices[p]], k)
            reach += X.data[p] ** 2 / divisor(rule, cell.entry.squares)
        push /= 1 + curvature * reach
        label.intercept += rate * push
        label.lag += now * rate * push
        label.squares += push * push
        for p in range(start, stop):
            cell, x = self.found[p - start], push * X.data[p]
            before = divisor(rule, cell.entry.squares)
            old = shrunk(rule, cell.entry.steps) / before
            cell.entry.squares += x * x
            after = divisor(rule, cell.entry.squares)
            cell.entry.steps += x + (after - before) * old
            new = shrunk(rule, cell.entry.steps) / after
            cell.entry.lag += now * (new - old)
            set_weight(&self.features[X.indices[p]], cell, new)
        return 0


cdef inline Cell* cell_of(Feature* feature, int label) except NULL nogil:
    """Find a label's cell by bisection, and add it if there is none."""
    cdef Py_ssize_t size = feature.cells.size(), low = 0, middle
    cdef Py_ssize_t high = min(size, label)  # as no label comes twice
    cdef Cell blank = Cell(Entry(label, 0, 0, 0), -1)
    if high == label < size and feature.cells[label].entry.label == label:
        low = high
    while low < high:
        middle = (low + high) // 2
        if feature.cells[middle].entry.label < label:
            low = middle + 1
        else:
            high = middle
    if low == size or feature.cells[low].entry.label != label:
        feature.cells.insert(feature.cells.begin() + low, blank)
    return &feature.cells[low]


cdef inline int set_weight(Feature* feature, Cell* cell, double value) except -1 nogil:
    if cell.place >= 0:
        feature.weights[cell.place].value = value
    elif value != 0:
        cell.place = feature.weights.size()
        feature.weights.push_back(Weight(cell.entry.label, value))
    return 0
