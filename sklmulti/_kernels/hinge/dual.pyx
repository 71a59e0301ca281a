# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
# cython: cdivision=True, cpow=True, auto_pickle=False
"""A lower bound on the optimum, and the features that violate its constraint."""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from ..lanes cimport dispatched
from ..prefetch cimport ROWS_AHEAD, prefetch_row
from .lines cimport add_to, dot, line_at
from .loss cimport Terms
from .working_set cimport WorkingSet
from .workspace cimport spend

# A feature whose gradient is this share of alpha may soon violate the constraint.
cdef double NEAR = 0.9
# Starting a row or a column costs about as much as this many of its entries.
cdef double LINE_COST = 20


cdef dispatched set_multiple(
    double* out, double factor, const double* values, int size
) noexcept nogil:
    cdef int j
    for j in range(size):
        out[j] = factor * values[j]


@cython.final
cdef class Dual:
    """A feasible point of the dual problem, and the gradient in all features there."""

    def __init__(self, Workspace space, WorkingSet working, design):
        cdef int n = working.rows.n_rows + 1, d = working.by_column.count
        self.space, self.rows = space, working.rows
        self.by_row, self.by_column = working.by_row, working.by_column
        self.fit_intercept = design.fit_intercept
        self.column_sum = space.vector("column_sum", design.column_sum, d)
        self.column_norm = space.vector("column_norm", design.column_norm, d)
        self.gradient, self.support = space.doubles(d), space.ints(n)
        self.factor, self.factor_by_row = space.doubles(n), space.doubles(n)
        self.candidate, self.priority = space.ints(d), space.doubles(d)

    cdef int update(self) except -1 nogil:
        """Take the loss's derivatives, with the class of the larger sum scaled down.

        With an intercept, the dual needs equal sums over both classes. Without that,
        an intercept that is slightly off would give a false certificate.
        """
        cdef Terms terms = self.rows.loss.terms
        cdef int t, count = 0
        cdef double grad, squares = 0
        cdef double negative = (terms.sum_abs_grad + terms.sum_grad) / 2
        cdef double positive = (terms.sum_abs_grad - terms.sum_grad) / 2
        cdef double scale[2]  # of the negative rows, and of the positive ones
        scale[0] = scale[1] = 1
        if self.fit_intercept and negative > positive:
            scale[0] = max(positive, 0) / negative
        elif self.fit_intercept and positive > negative:
            scale[1] = max(negative, 0) / positive

        # Count the derivative of the untouched rows on every row, through the column
        # sums. Then only the rows whose derivative differs from it need be read.
        cdef double common = scale[0] * self.rows.loss.unit_slope(0)
        if terms.size > self.rows.n_rows:
            common = 0
        set_multiple(self.gradient, common, self.column_sum, self.by_column.count)
        for t in range(terms.size):
            grad = scale[terms.sign[t] < 0] * terms.raw_grad[t]
            squares += grad * grad / (terms.weight[t] + 1e-300)
            grad -= common * self.rows.sample_weight[self.rows.row[t]]
            self.support[count], self.factor[count] = self.rows.row[t], grad
            count += (grad != 0) & (t > 0)
        # Entries that are read in order cost half.
        cdef double entries = self.by_row.starts[self.by_row.count]
        cdef double by_rows = count * (entries / self.by_row.count + LINE_COST)
        if by_rows > entries / 2 + LINE_COST * self.by_column.count:
            self.add_by_columns(count)
        else:
            self.add_by_rows(count)
        self.linear = scale[0] * negative + scale[1] * positive
        self.quadratic = self.rows.loss.dual_curvature * squares
        return spend(self.space, self.by_column.count)

    cdef int add_by_rows(self, int count) except -1 nogil:
        cdef int q
        cdef Line row
        for q in range(count):
            if q + ROWS_AHEAD < count:
                row = line_at(&self.by_row, self.support[q + ROWS_AHEAD])
                prefetch_row(row.values, row.indices)
            row = line_at(&self.by_row, self.support[q])
            add_to(self.gradient, self.factor[q], row)
            spend(self.space, row.size)
        return 0

    cdef int add_by_columns(self, int count) except -1 nogil:
        """Read all of X, but in order: faster when many rows have a derivative."""
        cdef int q, j
        cdef Line column
        memset(self.factor_by_row, 0, self.rows.n_rows * sizeof(double))
        for q in range(count):
            self.factor_by_row[self.support[q]] = self.factor[q]
        for j in range(self.by_column.count):
            column = line_at(&self.by_column, j)
            self.gradient[j] += dot(column, self.factor_by_row)
            spend(self.space, column.size)
        return 0

    cdef void list_candidates(self, Line coef, double alpha) noexcept nogil:
        cdef int s, first = 0
        self.n_candidates = 0
        for s in range(coef.size):
            if coef.values[s] != 0:
                self.list_violators(first, coef.indices[s], alpha)
                self.candidate[self.n_candidates] = coef.indices[s]
                self.priority[self.n_candidates] = INFINITY
                self.n_candidates += 1
                first = coef.indices[s] + 1
        self.list_violators(first, self.by_column.count, alpha)

    cdef void list_violators(self, int first, int stop, double alpha) noexcept nogil:
        cdef int j, count = self.n_candidates
        cdef const double* gradient = self.gradient
        for j in range(first, stop):
            if fabs(gradient[j]) > NEAR * alpha:
                self.candidate[count] = j
                self.priority[count] = (fabs(gradient[j]) - alpha) / self.column_norm[j]
                count += 1
        self.n_candidates = count

    cdef double bound(self, double alpha, double l2) noexcept nogil:
        """Return the dual's value, once the candidates are listed."""
        cdef int q
        cdef double size, largest = 0, squares = 0
        for q in range(self.n_candidates):
            size = fabs(self.gradient[self.candidate[q]])
            largest = max(largest, size)
            squares += max(size - alpha, 0) ** 2
        # Either shrink the point until no feature violates, or pay for those that do.
        cdef double scale = alpha / largest if largest > alpha else 1
        cdef double value = scale * (self.linear - scale * self.quadratic)
        if l2 > 0:
            value = max(value, self.linear - self.quadratic - squares / (2 * l2))
        return value
