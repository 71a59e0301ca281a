"""Accelerated proximal gradient for the squared hinge, on `WIDTH` labels at once.

`_solvers.hinge.head_start` describes the method, and the units of its arguments.
"""

cimport cython
from libc.string cimport memset

from ..arrays cimport Csr, check_size, csr_of
from ..lanes cimport singles
from .fista_rules cimport FIRST_AGE, estimate_gap, older, power_above
from .group cimport LABELS, VECTORS, aligned, of
from .group_passes cimport (
    Columns, Curvature, Group, Iterates, Rows, State,
    differentiate, propose_step, try_step,
)

import numpy as np

WIDTH = LABELS

# The Lipschitz constant is a power of this, so that rounding seldom changes it. It
# falls by one power a step, as far as the step's curvature allows.
cdef double LIPSCHITZ_BASE = 1.2, FIRST_LIPSCHITZ = 4
# A step is taken back if its curvature exceeds the constant by this factor.
cdef double LIPSCHITZ_TOLERANCE = 1.5
# FISTA's t after the momentum has overshot.
cdef double RESTART_AGE = 2


cdef inline float* floats(singles* vectors) noexcept nogil:
    return <float*> vectors


@cython.final
cdef class GroupFista:
    """The rows, and the memory for one group of labels after another."""

    cdef object arrays
    cdef State state
    cdef Group group
    cdef const float[::1] weight
    cdef double total_weight
    cdef float[::1] memory
    cdef double age[LABELS]
    cdef bint running[LABELS]

    def __init__(self, rows):
        cdef const float[::1] data = rows.data, length_factor = rows.length_factor
        cdef const float[::1] inverse_norm = rows.inverse_norm, mean = rows.mean
        cdef const int[::1] indices = rows.indices
        cdef const Py_ssize_t[::1] indptr = rows.indptr
        cdef Py_ssize_t n = len(length_factor), d = len(mean)
        self.arrays, self.weight = rows, rows.weight
        self.total_weight = np.sum(rows.weight)
        check_size("weight", len(self.weight), n)
        check_size("inverse_norm", len(inverse_norm), d)
        check_size("indptr", len(indptr), n + 1)
        check_size("data", len(data), indptr[n])
        check_size("indices", len(indices), indptr[n])
        self.state.rows = Rows(&data[0], &indices[0], &indptr[0], &length_factor[0], n)
        self.state.columns = Columns(&inverse_norm[0], &mean[0], d)
        self.memory = aligned(LABELS * (4 * n + 6 * (d + 1)))
        cdef singles* at = of(&self.memory[0])
        n, d = n * VECTORS, (d + 1) * VECTORS
        self.state.slack, self.state.cost = Iterates(at, at + n, at + 2 * n), at + 3 * n
        at += 4 * n
        self.state.coef = Iterates(at, at + d, at + 2 * d)
        self.state.gradient = at + 3 * d
        self.state.curvature = <Curvature*> (at + 4 * d)

    def fit(self, positives, start, parameters, settings, checkpoint):
        """Fit at most `WIDTH` labels, which have a line in `positives` and in `start`.

        `parameters` has the rows pos_weight, alpha, l2, the first intercept and the
        slope of its penalty. Returns a row per label, of its weights and its intercept,
        and whether each label needs more steps.
        """
        cdef const double[:, :] given = parameters
        cdef Csr marks = csr_of(positives), coef = csr_of(start)
        cdef int label, n_labels = given.shape[1]
        cdef double tol
        cdef bint fit_intercept, measure, any_running
        check_size("parameters", given.shape[0], 5)
        check_size("positives", marks.n_rows, min(n_labels, LABELS))
        check_size("start", coef.n_rows, n_labels)
        fit_intercept, tol, n_steps, metric_steps = settings
        with nogil:
            self.start(marks, coef, given, fit_intercept)
        for step in range(n_steps):
            checkpoint()
            measure, any_running = step == 0 or step in metric_steps, False
            with nogil:
                differentiate(&self.state, &self.group, measure)
                propose_step(&self.state, &self.group)
                try_step(&self.state, &self.group)
                for label in range(n_labels):
                    any_running |= self.judge(label, tol)
            if not any_running:
                break
        return self.result(n_labels)

    cdef void start(
        self, Csr marks, Csr coef, const double[:, :] given, bint fit_intercept
    ) noexcept nogil:
        cdef Group* group = &self.group
        cdef float* cost = floats(self.state.cost)
        cdef float* trial = floats(self.state.coef.trial)
        cdef Py_ssize_t i, p
        cdef int label, n_labels = marks.n_rows
        memset(&self.memory[0], 0, self.memory.shape[0] * sizeof(float))
        memset(group, 0, sizeof(Group))
        group.fit_intercept, group.total_weight = fit_intercept, self.total_weight
        for i in range(self.state.rows.count):
            for label in range(n_labels):
                cost[i * LABELS + label] = self.weight[i]
        for label in range(LABELS):
            group.lipschitz[label] = FIRST_LIPSCHITZ
        for label in range(n_labels):
            group.alpha[label], group.l2[label] = given[1, label], given[2, label]
            trial[self.state.columns.count * LABELS + label] = given[3, label]
            group.tilt[label], group.accepted[label] = given[4, label], 1
            self.age[label], self.running[label] = FIRST_AGE, True
            for p in range(marks.indptr[label], marks.indptr[label + 1]):
                i = marks.indices[p]
                cost[i * LABELS + label] *= -given[0, label] * (marks.data[p] > 0)
            for p in range(coef.indptr[label], coef.indptr[label + 1]):
                trial[<Py_ssize_t> coef.indices[p] * LABELS + label] = coef.data[p]
        try_step(&self.state, group)

    cdef bint judge(self, int label, double tol) noexcept nogil:
        """Accept or refuse a label's trial, and say whether it needs more steps."""
        cdef Group* group = &self.group
        cdef double ratio, age = self.age[label], lipschitz = group.lipschitz[label]
        group.accepted[label] = 0
        if not self.running[label] or not group.norm[label] > 0:
            self.running[label] = False
            return False
        ratio = 2 * group.excess[label] / group.norm[label]
        group.lipschitz[label] = power_above(
            LIPSCHITZ_BASE, lipschitz * max(ratio, 0.99 / LIPSCHITZ_BASE)
        )
        if not ratio <= LIPSCHITZ_TOLERANCE:
            return True
        age = RESTART_AGE if group.agreement[label] < 0 else age
        self.age[label] = older(age)
        group.accepted[label], group.momentum[label] = 1, (age - 1) / self.age[label]
        self.running[label] = self.gap(label) > tol
        return self.running[label]

    cdef double gap(self, int label) noexcept nogil:
        """Estimate the relative duality gap at the extrapolated point."""
        cdef Group* group = &self.group
        cdef double loss = group.loss[label], slope = group.slope[label]
        cdef double gap = group.penalty[label] + estimate_gap(
            group.alpha[label], group.l2[label], loss, loss, group.product[label],
            group.largest[label], group.excess_square[label],
        )
        gap += group.fit_intercept * slope * slope / group.curved[label]
        return gap / (loss + group.penalty[label])

    cdef result(self, int n_labels):
        cdef Py_ssize_t j, size = self.state.columns.count + 1
        cdef float[:, ::1] coef = np.empty((n_labels, size), np.float32)
        cdef Iterates found = self.state.coef
        cdef const float* latest[LABELS]
        cdef int label
        with nogil:
            for label in range(n_labels):
                latest[label] = floats(
                    found.trial if self.group.accepted[label] else found.last
                )
            for j in range(size):
                for label in range(n_labels):
                    coef[label, j] = latest[label][j * LABELS + label]
        return coef.base, [self.running[label] for label in range(n_labels)]
