"""The robust hinge, label by label. `_solvers.hinge.solver` describes the method."""

from libc.math cimport INFINITY, NAN
from libc.stdlib cimport free
from libc.string cimport memcpy

from ..arrays cimport check_size
from .label cimport LabelSolver
from .lines cimport Line, Lines, line_at
from .workspace cimport Buffer, Workspace, reserve

import numpy as np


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

    `positives` has a line of rows per label, with a value below 0 where it is unknown,
    and `start_coef` one of weights. Returns the CSR arrays of the weights, and the
    intercepts, iterations and gaps, with one row or entry per (label, alpha).
    """
    cdef const double[::1] pos_weight = objectives.pos_weight, l2 = objectives.l2
    cdef const double[:, :] alphas = objectives.alphas
    cdef const double[::1] intercept_l1 = (
        settings.intercept_penalty * objectives.alphas[:, 0]
    )
    cdef Workspace space = Workspace(checkpoint)
    cdef LabelSolver solver = LabelSolver(space, design, settings)
    cdef Lines labels = space.lines("positives", positives, len(pos_weight))
    cdef Lines starts = space.lines("start_coef", start_coef, labels.count)
    check_size("start_intercept", len(start_intercept), labels.count)
    check_size("alphas", len(alphas), labels.count)
    check_size("l2", len(l2), labels.count)
    check_size("max_iter", len(max_iter), labels.count)
    cdef int s
    cdef Py_ssize_t n_alphas = alphas.shape[1], n_fits = labels.count * n_alphas
    cdef Py_ssize_t label, a, at, count = 0
    cdef Line rows
    cdef Py_ssize_t[::1] indptr = np.zeros(n_fits + 1, np.intp)
    cdef double[::1] intercept = np.zeros(n_fits), gap = np.zeros(n_fits)
    cdef int[::1] n_iter = np.zeros(n_fits, np.intc)
    cdef Buffer values = Buffer(NULL, 0), features = Buffer(NULL, 0)
    try:
        with nogil:
            for label in range(labels.count):
                rows = line_at(&labels, label)
                if not has_positive(rows) or rows.size == solver.rows.n_rows:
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
                    reserve(&values, (count + solver.working.X.size) * sizeof(double))
                    reserve(&features, (count + solver.working.X.size) * sizeof(int))
                    for s in range(solver.working.X.size):
                        if solver.coef[s] != 0:
                            (<double*> values.data)[count] = solver.coef[s]
                            (<int*> features.data)[count] = solver.working.X.feature[s]
                            count += 1
                    indptr[at + 1] = count
        data = to_array(values, count, np.float64)
        indices = to_array(features, count, np.intc)
    finally:
        free(values.data)
        free(features.data)
    return data, indices, indptr.base, intercept.base, n_iter.base, gap.base


def largest_gradient(
    design, settings, positives, const double[::1] pos_weight, checkpoint
):
    """Return the largest gradient of any label's loss, in any feature, at w = 0."""
    cdef Workspace space = Workspace(checkpoint)
    cdef LabelSolver solver = LabelSolver(space, design, settings)
    cdef Lines labels = space.lines("positives", positives, len(pos_weight))
    cdef Line rows, no_weights = Line(NULL, NULL, 0, False)
    cdef int label
    cdef double largest = 0
    with nogil:
        for label in range(labels.count):
            rows = line_at(&labels, label)
            if not has_positive(rows) or rows.size == solver.rows.n_rows:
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


cdef to_array(Buffer buffer, Py_ssize_t size, dtype):
    array = np.empty(size, dtype)
    cdef unsigned char[::1] raw = array.view(np.uint8)
    if size:
        memcpy(&raw[0], buffer.data, len(raw))
    return array
