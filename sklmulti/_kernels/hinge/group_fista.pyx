"""Accelerated proximal gradient for the squared hinge, on `WIDTH` labels at once.

`_solvers.hinge.grouped` describes the method, and the units of its arguments.
"""

cimport cython
from libc.string cimport memset

from ..arrays cimport Csr, check_size, csr_of
from ..lanes cimport (
    N_SINGLES, any_nonzero, dispatched, each_single, larger, magnitude, singles, smaller
)
from ..workspace cimport Workspace
from .fista_rules cimport FIRST_T, estimate_gap, next_t, power_above

import numpy as np

include "group_passes.pxi"

WIDTH = N_SINGLES

# The Lipschitz constant is a power of this, so that rounding seldom changes it. It
# falls by one power a step, as far as the step's curvature allows.
cdef double LIPSCHITZ_BASE = 1.2, FIRST_LIPSCHITZ = 4
# A step is taken back if its curvature exceeds the constant by this factor.
cdef double LIPSCHITZ_TOLERANCE = 1.5
# FISTA's sequence t restarts from here after the momentum has overshot.
cdef double RESTART_T = 2
# A label gets at most so many steps. The Hessians' diagonals are measured at these.
MAX_STEPS, METRIC_STEPS = 272, (0, 3, 7, 15, 32, 48, 80, 144)


@cython.final
cdef class GroupFista:
    """The rows, and the memory for one group of labels after another."""

    cdef Workspace space
    cdef Rows rows
    cdef Group group
    cdef const float[::1] weight
    cdef Py_ssize_t n_vectors  # in all the arrays of `group`, which start with `cost`
    cdef double t[N_SINGLES]
    cdef bint running[N_SINGLES]

    def __init__(self, rows, checkpoint):
        cdef const float[::1] data = rows.data, length_factor = rows.length_factor
        cdef const float[::1] inverse_norm = rows.inverse_norm, mean = rows.mean
        cdef const int[::1] indices = rows.indices
        cdef const Py_ssize_t[::1] indptr = rows.indptr
        cdef Py_ssize_t n = len(length_factor), d = len(mean)
        self.space, self.weight = Workspace(checkpoint), rows.weight
        self.space.arrays.append(rows)
        check_size("weight", len(self.weight), n)
        check_size("inverse_norm", len(inverse_norm), d)
        check_size("indptr", len(indptr), n + 1)
        check_size("data", len(data), indptr[n])
        check_size("indices", len(indices), indptr[n])
        self.rows = Rows(
            &data[0], &indices[0], &indptr[0], &length_factor[0], &inverse_norm[0],
            &mean[0], n, d,
        )
        self.group.total_weight = np.sum(rows.weight)
        d += 1  # for the intercept
        self.n_vectors = 4 * n + 6 * d
        cdef singles* at = <singles*> self.space.zeros(self.n_vectors, sizeof(singles))
        self.group.cost, self.group.slack = at, Iterates(at + n, at + 2 * n, at + 3 * n)
        at += 4 * n
        self.group.coef = Iterates(at, at + d, at + 2 * d)
        self.group.gradient = at + 3 * d
        self.group.curvature = <Curvature*> (at + 4 * d)

    def fit(
        self, positives, start, const double[:, :] parameters, fit_intercept, double tol
    ):
        """Fit at most `WIDTH` labels, which have a row in `positives` and in `start`.

        `parameters` has the rows pos_weight, alpha, l2, the first intercept and the
        slope of its L1 penalty. Returns a row per label, of its weights and its
        intercept.
        """
        cdef Csr Y = csr_of(positives), coef = csr_of(start)
        cdef int label, n_labels = parameters.shape[1]
        cdef bint measure_metric, any_running
        check_size("parameters", parameters.shape[0], 5)
        check_size("positives", Y.n_rows, min(n_labels, <int> N_SINGLES))
        check_size("start", coef.n_rows, n_labels)
        self.group.fit_intercept = fit_intercept
        with nogil:
            self.start(Y, coef, parameters)
        for step in range(MAX_STEPS):
            self.space.checkpoint()
            measure_metric, any_running = step in METRIC_STEPS, False
            with nogil:
                differentiate(&self.rows, &self.group, measure_metric)
                if measure_metric:
                    finish_metric(&self.rows, &self.group)
                propose_step(&self.rows, &self.group)
                try_step(&self.rows, &self.group)
                for label in range(n_labels):
                    any_running |= self.review_trial(label, tol)
            if not any_running:
                break
        return self.result(n_labels)

    cdef void start(self, Csr Y, Csr coef, const double[:, :] given) noexcept nogil:
        cdef Group* group = &self.group
        cdef singles* trial = group.coef.trial
        cdef singles in_use = 0
        cdef Py_ssize_t i, p
        cdef int k
        memset(group.cost, 0, self.n_vectors * sizeof(singles))
        for k in range(Y.n_rows):
            each_single(&in_use)[k] = 1
        for i in range(self.rows.count):
            group.cost[i] = self.weight[i] * in_use
        group.alpha = group.l2 = group.intercept_l1 = group.momentum = 0
        group.accepted = in_use
        group.lipschitz = FIRST_LIPSCHITZ
        for k in range(Y.n_rows):
            each_single(&group.alpha)[k] = given[1, k]
            each_single(&group.l2)[k] = given[2, k]
            each_single(trial + self.rows.n_features)[k] = given[3, k]
            each_single(&group.intercept_l1)[k] = given[4, k]
            self.t[k], self.running[k] = FIRST_T, True
            for p in range(Y.indptr[k], Y.indptr[k + 1]):
                i = Y.indices[p]
                each_single(group.cost + i)[k] *= -given[0, k] * (Y.data[p] > 0)
            for p in range(coef.indptr[k], coef.indptr[k + 1]):
                each_single(trial + coef.indices[p])[k] = coef.data[p]
        try_step(&self.rows, group)

    cdef bint review_trial(self, int k, double tol) noexcept nogil:
        """Accept or refuse label k's trial, and say whether it needs more steps."""
        cdef Group* group = &self.group
        cdef float* lipschitz = each_single(&group.lipschitz) + k
        cdef double ratio, t, norm = each_single(&group.norm)[k]
        each_single(&group.accepted)[k] = 0
        if not self.running[k] or not norm > 0:
            self.running[k] = False
            return False
        ratio = 2 * each_single(&group.excess)[k] / <float> norm
        lipschitz[0] = power_above(
            LIPSCHITZ_BASE, lipschitz[0] * max(ratio, 0.99 / LIPSCHITZ_BASE)
        )
        if not ratio <= LIPSCHITZ_TOLERANCE:
            return True
        t = RESTART_T if each_single(&group.agreement)[k] < 0 else self.t[k]
        self.t[k] = next_t(t)
        each_single(&group.accepted)[k] = 1
        each_single(&group.momentum)[k] = (t - 1) / self.t[k]
        self.running[k] = self.gap(k) > tol
        return self.running[k]

    cdef double gap(self, int k) noexcept nogil:
        """Estimate label k's relative duality gap at the extrapolated point."""
        cdef Group* group = &self.group
        cdef double loss = each_single(&group.loss)[k]
        cdef double slope = each_single(&group.slope)[k]
        cdef double curvature = each_single(&group.intercept_curvature)[k]
        cdef double penalty = each_single(&group.penalty)[k]
        cdef double gap = penalty + estimate_gap(
            each_single(&group.alpha)[k], each_single(&group.l2)[k], loss, loss,
            each_single(&group.product)[k], each_single(&group.largest)[k],
            each_single(&group.excess_square)[k],
        )
        gap += group.fit_intercept * slope * slope / curvature
        return gap / (loss + penalty)

    cdef result(self, int n_labels):
        cdef Py_ssize_t j, size = self.rows.n_features + 1
        cdef float[:, ::1] coef = np.empty((n_labels, size), np.float32)
        cdef const float* accepted = each_single(&self.group.accepted)
        cdef Iterates found = self.group.coef
        cdef const singles* latest[N_SINGLES]
        cdef int k
        with nogil:
            for k in range(n_labels):
                latest[k] = found.trial if accepted[k] else found.last
            for j in range(size):
                for k in range(n_labels):
                    coef[k, j] = each_single(latest[k] + j)[k]
        return coef.base
