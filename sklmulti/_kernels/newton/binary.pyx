"""Newton's method for the log loss or the squared hinge, on several labels at once.

Each label has a lane of every vector, its own step lengths and its own stopping tests,
and waits unchanged for the others once it has met one. So labels share the passes over
X and nothing else. A pair of classes has rows of its own, so there all lanes work
together on one problem. `_solvers.newton.settings` explains the constants.

`positives` lists each label's rows. An entry below 0 marks a row where it is unknown.
"""

cimport cython
from cython cimport floating
from libc.float cimport DBL_MIN
from libc.math cimport log
from libc.string cimport memcpy, memset

from ..arrays cimport Csr, check_size, csr_of, doubles_of
from ..lanes cimport (
    N_LANES, any_nonzero, by_sign, count_vectors, decay, dispatched, each, has_avx512,
    lanes, larger, load, magnitude, pooled, smaller, store, total_of,
)
from ..workspace cimport Workspace, spend
from .line_search cimport MAX_TRIALS, Bracket, start_search, take_derivatives

import numpy as np

include "row_passes.pxi"
include "system.pxi"

HAS_AVX512 = has_avx512()


@cython.final
cdef class NewtonSolver:
    """The memory for one problem after another, of at most a given size."""

    cdef Workspace space
    cdef Rows rows
    cdef System system
    cdef Py_ssize_t max_rows, max_features, max_kept_values
    cdef bint fit_intercept, together
    cdef int max_iter, max_steps, max_kept
    cdef double tol, gradient_tol, forcing, negligible, tightest
    # The result in each lane.
    cdef lanes intercept
    cdef int[N_LANES] n_iter
    cdef bint[N_LANES] active

    def __init__(
        self, Py_ssize_t n_rows, Py_ssize_t n_features, settings, constants, checkpoint
    ):
        self.space = Workspace(checkpoint)
        self.max_rows, self.max_features = n_rows, n_features
        self.fit_intercept, self.max_iter = settings.fit_intercept, settings.max_iter
        self.tol, self.gradient_tol = settings.tol, settings.gradient_tol
        self.tightest, self.negligible = constants.TIGHTEST, constants.NEGLIGIBLE
        self.forcing, self.max_steps = constants.FORCING, constants.MAX_CONJUGATE_STEPS
        self.max_kept = constants.MAX_KEPT
        # This is for 8 lanes even in a module with 4, so that both give the same model.
        self.max_kept_values = constants.MAX_KEPT_VALUES // 8
        self.rows = new_rows(self.space, n_rows, settings.squared_hinge)
        cdef System* s = &self.system
        s.scaling_share, s.gap_share = constants.SCALING_SHARE, constants.GAP_SHARE
        cdef lanes* memory = <lanes*> self.space.zeros(11 * n_features, sizeof(lanes))
        s.coef, s.mean = memory, memory + n_features
        s.preconditioner = memory + 2 * n_features
        s.gap_weight, s.remainder = memory + 3 * n_features, memory + 4 * n_features
        s.direction, s.product = memory + 5 * n_features, memory + 6 * n_features
        s.solution, s.moments = memory + 7 * n_features, memory + 8 * n_features
        s.kept = <lanes*> self.space.zeros(
            self.max_kept_values + self.max_kept, sizeof(lanes)
        )

    def fit_labels(
        self, rows, weight, positives, const double[::1] pos_weight,
        const double[::1] alpha
    ):
        """Fit labels that all have positive and negative rows.

        `rows` is X, whose indices are those of one row if it is dense. Returns a row
        of weights for each label, and its intercept, Newton steps and convergence.
        """
        cdef Py_ssize_t n = self.max_rows, d = self.max_features, n_labels = len(alpha)
        cdef Csr X = csr_of(rows, d), Y = csr_of(positives)
        cdef bint dense = X.indptr[X.n_rows] == n * d
        check_size("X", X.n_rows, n)
        if dense:
            check_size("indices", min(len(rows.indices), d), d)
        check_size("positives", Y.n_rows, n_labels)
        check_size("pos_weight", len(pos_weight), n_labels)
        cdef const double* w = doubles_of("weight", weight, n)
        cdef double[:, ::1] coef = np.empty((n_labels, d))
        cdef double[:, ::1] results = np.empty((3, n_labels))
        cdef Py_ssize_t group, first, label, i, p
        cdef int lane
        self.together = False
        with nogil:
            for group in range(count_vectors(n_labels)):
                first = group * N_LANES
                for i in range(n):
                    self.rows.cost[i] = -w[i]
                for lane in range(N_LANES):
                    label = min(first + lane, n_labels - 1)  # Spare lanes repeat it.
                    each(&self.system.alpha)[lane] = alpha[label]
                    for p in range(Y.indptr[label], Y.indptr[label + 1]):
                        i = Y.indices[p]
                        each(self.rows.cost + i)[lane] = (
                            w[i] * pos_weight[label] * (Y.data[p] > 0)
                        )
                self.solve(X, dense, d)
                for lane in range(min(<Py_ssize_t> N_LANES, n_labels - first)):
                    for i in range(d):
                        coef[first + lane, i] = each(self.system.coef + i)[lane]
                    self.note_result(lane, results, first + lane)
        return coef.base, *results.base

    def fit_pairs(
        self, rows, Py_ssize_t n_features, weight, const Py_ssize_t[::1] class_starts,
        const Py_ssize_t[:, ::1] pairs, const double[:, ::1] class_weight,
    ):
        """Fit each pair's second class against its first, on their rows and columns.

        The rows are sorted by class, and the penalty is 1. If they are full, their
        indices are not read. Returns the CSR arrays of the weights, and each pair's
        intercept, Newton steps and convergence.
        """
        cdef Csr X = csr_of(rows, n_features), part
        cdef const double* w = doubles_of("weight", weight, X.n_rows)
        cdef Py_ssize_t n_pairs = len(pairs)
        check_size("The classes together", max(class_starts), X.n_rows)
        check_size("class_weight", len(class_weight), n_pairs)
        n_rows = np.diff(class_starts)[np.asarray(pairs)].sum(axis=1)
        n_entries = np.diff(rows.indptr[np.asarray(class_starts)])
        n_entries = n_entries[np.asarray(pairs)].sum(axis=1)
        n_columns = np.minimum(n_entries, n_features)
        if n_rows.max() > self.max_rows or n_columns.max() > self.max_features:
            raise ValueError("A pair is larger than the solver's memory.")
        cdef bint dense = X.indptr[X.n_rows] == X.n_rows * n_features
        cdef Py_ssize_t padded = N_LANES * count_vectors(n_features) if dense else 0
        cdef double[::1] data = np.zeros(n_entries.max() + n_rows.max() * N_LANES)
        cdef int[::1] indices = np.empty(len(data), np.intc)
        cdef Py_ssize_t[::1] indptr = np.zeros(self.max_rows + 1, np.intp)
        cdef int[::1] position = np.full(n_features, -1, np.intc)
        cdef double[::1] coef = np.empty(n_columns.sum() + 1)
        cdef int[::1] features = np.empty(len(coef), np.intc)
        cdef Py_ssize_t[::1] ends = np.zeros(n_pairs + 1, np.intp)
        cdef double[:, ::1] results = np.empty((3, n_pairs))
        cdef Py_ssize_t pair, side, c, i, j, p, n, d, count
        cdef double* cost = each(self.rows.cost)
        part.data, part.indices, part.indptr = &data[0], &indices[0], &indptr[0]
        self.together = True
        self.system.alpha = 1
        with nogil:
            for pair in range(n_pairs):
                n, count, d = 0, 0, n_features if dense else 0
                for j in range(d):
                    features[ends[pair] + j] = j
                for side in range(2):
                    c = pairs[pair, side]
                    for i in range(class_starts[c], class_starts[c + 1]):
                        if dense:
                            memcpy(&data[count], X.data + i * d, d * sizeof(double))
                            count += padded
                        for p in range(X.indptr[i], 0 if dense else X.indptr[i + 1]):
                            j = X.indices[p]
                            if position[j] < 0:
                                position[j], features[ends[pair] + d] = d, j
                                d += 1
                            data[count], indices[count] = X.data[p], position[j]
                            count += 1
                        cost[n] = (2 * side - 1) * w[i] * class_weight[pair, side]
                        n += 1
                        indptr[n] = count
                memset(cost + n, 0, (N_LANES * count_vectors(n) - n) * sizeof(double))
                part.n_rows, ends[pair + 1] = n, ends[pair] + d
                self.solve(part, dense, d)
                memcpy(&coef[ends[pair]], self.system.coef, d * sizeof(double))
                self.note_result(0, results, pair)
                for p in range(ends[pair], ends[pair + 1]):
                    position[features[p]] = -1
        count = ends[n_pairs]
        arrays = coef.base[:count].copy(), features.base[:count].copy(), ends.base
        return arrays, *results.base

    cdef void note_result(
        self, int lane, double[:, ::1] results, Py_ssize_t at
    ) noexcept nogil:
        results[0, at], results[1, at] = each(&self.intercept)[lane], self.n_iter[lane]
        results[2, at] = not self.active[lane]

    cdef void multiply(
        self, Csr X, bint dense, lanes* coef, lanes* intercept, lanes* curvature,
        lanes* out,
    ) noexcept nogil:
        if self.together:
            multiply_together(
                X, dense, each(coef), each(intercept)[0], each(curvature), each(out)
            )
        else:
            multiply(X, dense, coef, intercept, curvature, out)

    cdef int solve(self, Csr X, bint dense, Py_ssize_t n_features) except -1 nogil:
        """Minimise from the best constant models, given `rows.cost` and the penalty."""
        cdef Rows* rows = &self.rows
        cdef System* system = &self.system
        cdef lanes penalty = 0, step = 0
        cdef lanes floor, inverse, intercept_step, gap, value, allowed, max_gap
        cdef lanes[3] along
        cdef int lane, iteration, n_active
        rows.size = count_vectors(X.n_rows) if self.together else X.n_rows
        system.size = count_vectors(n_features) if self.together else n_features
        system.capacity = min(self.max_kept, self.max_kept_values // max(n_features, 1))
        self.start(&max_gap)
        evaluate(rows, &step, self.together)
        floor = self.negligible * rows.loss
        for iteration in range(self.max_iter + 1):
            rows.scores, rows.moved = rows.moved, rows.scores
            inverse = <double> self.fit_intercept / (rows.sum_curvature + DBL_MIN)
            memset(system.moments, 0, 3 * system.size * sizeof(lanes))
            if self.together:
                add_moments_together(X, dense, rows, system.moments)
            else:
                add_moments(X, dense, rows, system.moments)
            start_system(system, &rows.sum_residual, &inverse, self.together)
            intercept_step = -rows.sum_residual * inverse
            gap = system.gap - 0.5 * rows.sum_residual * intercept_step
            value, n_active = rows.loss + penalty, 0
            allowed = self.tol * (value + floor)
            allowed = larger(smaller(max_gap, allowed), self.tightest * allowed)
            for lane in range(N_LANES):
                if min(each(&gap)[lane], each(&value)[lane]) <= each(&allowed)[lane]:
                    self.active[lane] = False
                n_active += self.active[lane]
            if iteration == self.max_iter or n_active == 0:
                break

            self.conjugate_gradients(X, dense, &allowed)
            measure_solution(system, along, self.together)
            intercept_step = intercept_step + along[0]
            self.multiply(
                X, dense, system.solution, &intercept_step, NULL, rows.direction
            )
            self.line_search(&step, along + 1, along + 2)
            move_coef(system, &step)
            self.intercept = self.intercept + step * intercept_step
            penalty = penalty + step * (along[1] + 0.5 * step * along[2])
            for lane in range(N_LANES):
                self.n_iter[lane] += self.active[lane]
        return 0

    cdef void start(self, lanes* max_gap) noexcept nogil:
        """Also set the gap that a gradient of `gradient_tol` per row would leave."""
        cdef Py_ssize_t i
        cdef int lane
        cdef double odds
        cdef lanes positive = 0, negative = 0, cost
        for i in range(self.rows.size):
            cost = self.rows.cost[i]
            positive += larger(cost, 0)
            negative -= smaller(cost, 0)
        positive = pooled(positive, self.together)
        negative = pooled(negative, self.together)
        for lane in range(N_LANES):
            odds = each(&positive)[lane] / each(&negative)[lane]
            each(&self.intercept)[lane] = self.fit_intercept * (
                (odds - 1) / (odds + 1) if self.rows.squared_hinge else log(odds)
            )
            self.n_iter[lane], self.active[lane] = 0, True
        for i in range(self.rows.size):
            self.rows.scores[i], self.rows.direction[i] = self.intercept, 0
        memset(self.system.coef, 0, self.system.size * sizeof(lanes))
        cost = self.gradient_tol * (positive + negative)
        max_gap[0] = cost * cost / (2.0 * self.system.alpha)

    cdef int conjugate_gradients(
        self, Csr X, bint dense, lanes* allowed
    ) except -1 nogil:
        """Solve the Newton equation roughly, and at most to half the gap allowed."""
        cdef System* system = &self.system
        cdef lanes active, goal = (self.forcing * self.forcing) * system.norm
        cdef int _, lane
        for lane in range(N_LANES):
            each(&active)[lane] = self.active[lane]
        for _ in range(self.max_steps):
            spend(self.space, 8.0 * (X.indptr[X.n_rows] + X.n_rows + system.size))
            memset(system.product, 0, system.size * sizeof(lanes))
            self.multiply(
                X, dense, system.direction, &system.shift, self.rows.curvature,
                system.product
            )
            advance_system(system, &active, self.together)
            for lane in range(N_LANES):
                each(&active)[lane] *= each(&system.norm)[lane] > each(&goal)[lane]
                each(&active)[lane] *= each(&system.gap)[lane] > each(allowed)[lane] / 2
            if not any_nonzero(active):
                break
        return 0

    cdef void line_search(
        self, lanes* step, lanes* cross, lanes* square
    ) noexcept nogil:
        """Leave the rows at the best step, given the penalty's derivatives."""
        cdef Bracket[N_LANES] lines
        cdef lanes slope, second
        cdef int _, lane, n_searching
        for lane in range(N_LANES):
            lines[lane] = start_search(self.active[lane])
        for _ in range(MAX_TRIALS):
            for lane in range(N_LANES):
                each(step)[lane] = lines[lane].step
            evaluate(&self.rows, step, self.together)
            slope = self.rows.slope + cross[0] + step[0] * square[0]
            second, n_searching = self.rows.second + square[0], 0
            for lane in range(N_LANES):
                n_searching += take_derivatives(
                    lines + lane, each(&slope)[lane], each(&second)[lane]
                )
            if n_searching == 0:
                break


def advance_labels(
    double[:, ::1] scores, const floating[:, ::1] direction, floating[:, ::1] residual,
    const double[::1] weight, positives, const double[:, :] parameters,
    double max_limit, double limit_per_total, bint squared_hinge,
):
    """Search along a direction of each label's scores, and differentiate there.

    The lanes hold rows here. `parameters` has the rows pos_weight and the penalty's two
    derivatives; no step is taken where the second is negative. Returns each label's
    step, loss, sum of residuals, and sum of curvatures; and the CSR arrays of the
    curvatures that, per unit of weight, exceed the lower of two limits.
    """
    cdef Py_ssize_t n = len(weight), n_labels = len(scores), label, i, p, count = 0
    cdef Csr Y = csr_of(positives)
    check_size("scores", scores.shape[1], n)
    check_size("direction", direction.size, n_labels * n)
    check_size("residual", residual.size, n_labels * n)
    check_size("positives", Y.n_rows, n_labels)
    check_size("parameters", parameters.shape[0] * parameters.shape[1], 3 * n_labels)
    cdef Workspace space = Workspace(None)
    cdef Rows rows = new_rows(space, count_vectors(n), squared_hinge)
    cdef double[:, ::1] totals = np.empty((4, n_labels))
    cdef int[::1] kept_rows = np.empty(n_labels * n + 1, np.intc)
    cdef double[::1] kept = np.empty(len(kept_rows))
    cdef Py_ssize_t[::1] ends = np.zeros(n_labels + 1, np.intp)
    cdef Bracket line
    cdef lanes step
    cdef double square, limit
    cdef int _
    with nogil:
        for label in range(n_labels):
            for i in range(n):
                each(rows.cost)[i], each(rows.scores)[i] = -weight[i], scores[label, i]
                each(rows.direction)[i] = direction[label, i]
            for p in range(Y.indptr[label], Y.indptr[label + 1]):
                each(rows.cost)[Y.indices[p]] *= -parameters[0, label] * (Y.data[p] > 0)
            square = parameters[2, label]
            line = start_search(square >= 0)
            for _ in range(MAX_TRIALS):
                totals[0, label] = line.step
                step = line.step
                evaluate(&rows, &step, False)
                if not take_derivatives(
                    &line,
                    total_of(rows.slope) + parameters[1, label] + line.step * square,
                    total_of(rows.second) + square,
                ):
                    break
            totals[1, label] = total_of(rows.loss)
            totals[2, label] = total_of(rows.sum_residual)
            totals[3, label] = total_of(rows.sum_curvature)
            limit = min(max_limit, totals[3, label] * limit_per_total)
            for i in range(n):
                scores[label, i] = each(rows.moved)[i]
                residual[label, i] = each(rows.residual)[i]
            for i in range(n):
                kept_rows[count], kept[count] = i, each(rows.curvature)[i]
                count += kept[count] > limit * weight[i]
            ends[label + 1] = count
    return totals.base, (kept.base[:count], kept_rows.base[:count], ends.base)
