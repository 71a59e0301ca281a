"""The robust hinge, label by label. `_solvers.hinge.solver` describes the method."""

cimport cython
from cython cimport floating
from libc.math cimport INFINITY, NAN, fabs, isfinite, isnan, sqrt
from libc.string cimport memset
from libcpp.algorithm cimport nth_element
from scipy.linalg.cython_blas cimport daxpy, ddot, dsymv, dsyrk

from ..arrays cimport Csr, check_size
from ..lanes cimport (
    N_LANES, by_sign, count_vectors, dispatched, lanes, larger, load, smaller, store,
    total_of,
)
from ..prefetch cimport ROWS_AHEAD, prefetch, prefetch_row
from ..workspace cimport Buffer, Workspace, spend
from .fista_rules cimport FIRST_T, estimate_gap, next_t, power_above

import numpy as np

# Each part uses only those above it.
include "lines.pxi"
include "dense.pxi"
include "loss.pxi"
include "gram.pxi"
include "working_set.pxi"
include "fista.pxi"
include "dual.pxi"
include "label.pxi"


def solve_paths(
    design,
    settings,
    positives,
    objectives,
    start_coef,
    const double[::1] start_intercept,
    const int[::1] max_iter,
    checkpoint,
):
    """Solve each label at each of its `objectives.alphas` in turn, each from the last.

    `positives` lists each label's rows, with a value below 0 where it is unknown.
    Returns the CSR arrays of the weights, and the intercepts, iterations and gaps, with
    one row or entry per (label, alpha).
    """
    cdef const double[::1] pos_weight = objectives.pos_weight, l2 = objectives.l2
    cdef const double[:, :] alphas = objectives.alphas
    cdef const double[::1] intercept_l1 = (
        settings.intercept_penalty * objectives.alphas[:, 0]
    )
    cdef Workspace space = Workspace(checkpoint)
    cdef LabelSolver solver = LabelSolver(space, design, settings)
    cdef Csr labels = space.matrix("positives", positives, len(pos_weight))
    cdef Csr starts = space.matrix("start_coef", start_coef, labels.n_rows)
    check_size("start_intercept", len(start_intercept), labels.n_rows)
    check_size("alphas", len(alphas), labels.n_rows)
    check_size("l2", len(l2), labels.n_rows)
    check_size("max_iter", len(max_iter), labels.n_rows)
    cdef int s
    cdef Py_ssize_t n_alphas = alphas.shape[1], n_fits = labels.n_rows * n_alphas
    cdef Py_ssize_t label, a, at, count = 0
    cdef Line rows
    cdef Py_ssize_t[::1] indptr = np.zeros(n_fits + 1, np.intp)
    cdef double[::1] intercept = np.zeros(n_fits), gap = np.zeros(n_fits)
    cdef int[::1] n_iter = np.zeros(n_fits, np.intc)
    cdef Buffer values = Buffer(), features = Buffer()
    with nogil:
        for label in range(labels.n_rows):
            rows = line_at(&labels, label)
            if not has_positive(rows) or rows.size == solver.loss.n_rows:
                for at in range(label * n_alphas, (label + 1) * n_alphas):
                    intercept[at] = INFINITY if has_positive(rows) else -INFINITY
                    indptr[at + 1] = count
                continue
            solver.start(
                rows,
                pos_weight[label],
                line_at(&starts, label),
                start_intercept[label],
                intercept_l1[label],
            )
            for a in range(n_alphas):
                at = label * n_alphas + a
                if a == 0 or solver.gap < INFINITY:
                    n_iter[at] = solver.solve(
                        alphas[label, a], l2[label], max_iter[label]
                    )
                intercept[at], gap[at] = solver.intercept, solver.gap
                values.reserve((count + solver.working.X.size) * sizeof(double))
                features.reserve((count + solver.working.X.size) * sizeof(int))
                for s in range(solver.working.X.size):
                    if solver.coef[s] != 0:
                        (<double*> values.data)[count] = solver.coef[s]
                        (<int*> features.data)[count] = solver.working.X.feature[s]
                        count += 1
                indptr[at + 1] = count
    arrays = values.to_array(count, np.float64), features.to_array(count, np.intc)
    return *arrays, indptr.base, intercept.base, n_iter.base, gap.base


def largest_gradient(
    design, settings, positives, const double[::1] pos_weight, checkpoint
):
    """Return the largest gradient of any label's loss, in any feature, at w = 0."""
    cdef Workspace space = Workspace(checkpoint)
    cdef LabelSolver solver = LabelSolver(space, design, settings)
    cdef Csr labels = space.matrix("positives", positives, len(pos_weight))
    cdef Line rows, no_weights = Line(NULL, NULL, 0, False)
    cdef int label
    cdef double largest = 0
    with nogil:
        for label in range(labels.n_rows):
            rows = line_at(&labels, label)
            if not has_positive(rows) or rows.size == solver.loss.n_rows:
                continue
            solver.start(rows, pos_weight[label], no_weights, NAN, 0)
            solver.dual.update(solver.coef, 0, 0)
            largest = max(largest, solver.dual.largest)
    return largest


cdef bint has_positive(Line rows) noexcept nogil:
    cdef int p
    for p in range(rows.size):
        if rows.values[p] > 0:
            return True
    return False
