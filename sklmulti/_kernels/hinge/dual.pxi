# A lower bound on the optimum, and the features that violate its constraint.

# A feature whose gradient is this share of alpha may soon violate the constraint.
cdef double NEAR = 0.9
# A feature that is reached through a row costs as much as so many in a scan of all.
cdef double SCAN_ADVANTAGE = 3

cdef enum:
    SCAN_WIDTH = 32


cdef dispatched skip_small(
    double* scattered, const double* column_sum, double common, double cut,
    Py_ssize_t* at, Py_ssize_t stop,
) noexcept nogil:
    """Move `at` past runs of features whose gradient is within `cut`; clear those."""
    cdef Py_ssize_t j, start = at[0], found
    while start + SCAN_WIDTH <= stop:
        found = 0
        if common:
            for j in range(start, start + SCAN_WIDTH):
                found += fabs(scattered[j] + common * column_sum[j]) > cut
        else:
            for j in range(start, start + SCAN_WIDTH):
                found += fabs(scattered[j]) > cut
        if found:
            break
        for j in range(start, start + SCAN_WIDTH):
            scattered[j] = 0
        start += SCAN_WIDTH
    at[0] = start


@cython.final
cdef class Dual:
    """A feasible point of the dual problem, and the gradient in all features there."""

    cdef Workspace space
    cdef ActiveRows rows
    cdef Csr by_row, by_column
    cdef WorkingSet working
    cdef const double* column_sum
    cdef const double* largest_sum  # of the absolute column sums, from each column on
    cdef const double* column_norm
    cdef bint fit_intercept
    cdef double linear, quadratic  # the dual objective's two sums over the rows
    # The gradient is `common * column_sum + scattered`, and `scattered` is summed over
    # the rows in `support`. It is zero between updates.
    cdef double common
    cdef double* scattered
    cdef int* support
    cdef double* factor
    cdef double* factor_by_row
    # What is kept of the gradient.
    cdef double alpha, largest, excess_square
    cdef double* working_gradient
    cdef int n_candidates
    cdef int* candidate  # a feature with a weight, or near its constraint
    cdef double* priority  # infinite with a weight, positive for a violator
    # The two terms of the objective at a point that is feasible for an alpha of 1.
    cdef double earlier_linear, earlier_quadratic

    def __init__(self, Workspace space, WorkingSet working, design):
        cdef int n = working.rows.n_rows + 1, d = working.X.by_column.n_rows
        self.space, self.working, self.rows = space, working, working.rows
        self.by_row, self.by_column = working.X.by_row, working.X.by_column
        self.fit_intercept = design.fit_intercept
        self.column_sum = space.vector("column_sum", design.column_sum, d)
        self.largest_sum = space.vector("largest_sum", design.largest_sum, d)
        self.column_norm = space.vector("column_norm", design.column_norm, d)
        self.scattered, self.support = space.doubles(d), space.ints(n)
        self.working_gradient = space.doubles(d)
        self.factor, self.factor_by_row = space.doubles(n), space.doubles(n)
        self.candidate, self.priority = space.ints(d), space.doubles(d)

    cdef int update(
        self, const double* coef, double alpha, double tilt
    ) except -1 nogil:
        """Take the loss's derivatives, with the class of the larger sum scaled down.

        With an intercept, the dual needs the sums over both classes to be equal, or to
        differ by at most the `tilt` of its penalty. Without that, an intercept that is
        slightly off would give a false certificate.
        """
        cdef Terms terms = self.rows.loss.terms
        cdef double negative = (terms.sum_abs_grad + terms.sum_grad) / 2
        cdef double positive = (terms.sum_abs_grad - terms.sum_grad) / 2
        cdef double scale[2]  # of the negative rows, and of the positive ones
        scale[0] = scale[1] = 1
        if self.fit_intercept and negative + tilt > positive and negative > 0:
            scale[0] = max(positive - tilt, 0) / negative
        elif self.fit_intercept and positive > negative + tilt and positive > 0:
            scale[1] = max(negative + tilt, 0) / positive

        self.alpha, self.linear = alpha, scale[0] * negative + scale[1] * positive

        cdef int count = self.list_support(scale)
        cdef double entries = self.by_row.indptr[self.by_row.n_rows]
        entries += <double> self.working.X.dense_rows.length * self.by_row.n_rows
        cdef double by_rows = count * (entries / self.by_row.n_rows + LINE_COST)
        # Entries that are read in order cost half.
        if by_rows > entries / 2 + LINE_COST * self.by_column.n_rows:
            self.add_by_columns(count)
        else:
            self.add_by_rows(count)
        by_rows *= SCAN_ADVANTAGE
        self.collect(coef, count if by_rows < self.by_column.n_rows else -1)
        return spend(self.space, self.working.X.size + self.rows.loss.terms.size)

    cdef int list_support(self, const double* scale) noexcept nogil:
        """List the rows whose derivative differs from that of the untouched ones.

        That one is counted on every row, through the column sums.
        """
        cdef Terms* terms = &self.rows.loss.terms
        cdef Py_ssize_t q, t, i, count = 0
        cdef double common = scale[0] * self.rows.loss.unit_slope(0)
        cdef double grad = scale[0] * terms.raw_grad[0]
        cdef double squares = grad * grad / (terms.weight[0] + 1e-300)
        if terms.size > self.rows.n_rows and self.working.X.size:  # no row is untouched
            common = 0
        self.common = common
        if common == 0:
            self.rows.loss.list_active()
        for q in range(terms.n_active if common == 0 else terms.size - 1):
            t = terms.active[q] if common == 0 else q + 1
            grad, i = scale[terms.sign[t] < 0] * terms.raw_grad[t], self.rows.row[t]
            squares += grad * grad / (terms.weight[t] + 1e-300)
            grad -= common * self.rows.sample_weight[i]
            self.support[count], self.factor[count] = i, grad
            count += grad != 0
        self.quadratic = self.rows.loss.dual_curvature * squares
        return count

    cdef int add_by_rows(self, int count) except -1 nogil:
        cdef Py_ssize_t q
        cdef Line row
        cdef Csr rows = self.by_row
        cdef double entries = rows.indptr[rows.n_rows]
        cdef int width = self.working.X.dense_rows.length
        add_lines(
            self.working.X.dense_rows, self.support, self.factor, count if width else 0,
            self.scattered,
        )
        for q in range(count if entries else 0):
            if q + 2 * ROWS_AHEAD < count:
                prefetch(rows.indptr + self.support[q + 2 * ROWS_AHEAD])
                row = line_at(&rows, self.support[q + ROWS_AHEAD])
                prefetch_row(row.values, row.indices, row.size)
            add_to(self.scattered, self.factor[q], line_at(&rows, self.support[q]))
        return spend(self.space, count * (width + entries / rows.n_rows))

    cdef int add_by_columns(self, int count) except -1 nogil:
        """Read all of X, but in order: faster when many rows have a derivative."""
        cdef int q, j, width = self.working.X.dense_columns.count
        cdef Line column
        memset(self.factor_by_row, 0, self.rows.n_rows * sizeof(double))
        for q in range(count):
            self.factor_by_row[self.support[q]] = self.factor[q]
        dot_lines(
            self.working.X.dense_columns, self.working.every_index, self.factor_by_row,
            width, self.scattered,
        )
        spend(self.space, <double> width * self.rows.n_rows)
        for j in range(width, self.by_column.n_rows):
            column = line_at(&self.by_column, j)
            self.scattered[j] += dot(column, self.factor_by_row)
            spend(self.space, column.size)
        return 0

    cdef void collect(self, const double* coef, int n_rows) noexcept nogil:
        """Keep what matters of the gradient, and clear `scattered`.

        Only features of the `n_rows` rows in `support`, or with a large column sum, can
        matter. -1 says that it is cheaper to look at all features.
        """
        cdef Py_ssize_t s, j, q, p, start = 0, stop, d = self.by_column.n_rows
        cdef Py_ssize_t first = self.working.X.dense_columns.count
        cdef double gradient, part, common = self.common, cut = NEAR * self.alpha
        cdef double* scattered = self.scattered
        cdef const double* column_sum = self.column_sum
        cdef Line row
        self.n_candidates, self.largest, self.excess_square = 0, 0, 0
        for s in range(self.working.X.size):
            j = self.working.X.feature[s]
            gradient, scattered[j] = scattered[j] + common * column_sum[j], 0
            self.working_gradient[s] = gradient
            if coef[s] != 0 or fabs(gradient) > cut:
                self.note(j, gradient, coef[s] != 0)
        while first < d and n_rows >= 0 and common * self.largest_sum[first] > cut:
            first += 1
        stop = first if n_rows >= 0 else d
        while start < stop:
            skip_small(scattered, column_sum, common, cut, &start, stop)
            for j in range(start, min(start + SCAN_WIDTH, stop)):
                gradient, scattered[j] = scattered[j] + common * column_sum[j], 0
                if fabs(gradient) > cut and self.working.X.slot[j] < 0:
                    self.note(j, gradient, False)
            start += SCAN_WIDTH
        for q in range(n_rows):
            row = line_at(&self.by_row, self.support[q])
            for p in range(row.size):
                j = row.indices[p]
                part, scattered[j] = scattered[j], 0
                gradient = part + common * column_sum[j] if common else part
                if fabs(gradient) > cut and part != 0:
                    self.note(j, gradient, False)

    cdef void note(self, int feature, double gradient, bint weighted) noexcept nogil:
        cdef double excess = fabs(gradient) - self.alpha
        self.candidate[self.n_candidates] = feature
        self.priority[self.n_candidates] = (
            INFINITY if weighted else excess / self.column_norm[feature]
        )
        self.n_candidates += 1
        self.largest = max(self.largest, fabs(gradient))
        self.excess_square += max(excess, 0) ** 2

    cdef void keep_support(self) noexcept nogil:
        """Drop the candidates that have no weight."""
        cdef int q, count = 0
        for q in range(self.n_candidates):
            if self.priority[q] == INFINITY:
                self.candidate[count] = self.candidate[q]
                self.priority[count] = INFINITY
                count += 1
        self.n_candidates = count

    cdef double bound(self, double l2) noexcept nogil:
        """Return the dual objective."""
        # Either shrink the point until no feature violates, or pay for those that do.
        cdef double scale = (
            self.alpha / self.largest if self.largest > self.alpha else 1
        )
        cdef double value = scale * (self.linear - scale * self.quadratic)
        if l2 > 0:
            value = max(
                value, self.linear - self.quadratic - self.excess_square / (2 * l2)
            )
        cdef double earlier = self.remembered_bound(self.alpha)
        return earlier if 0 < earlier > value else value

    cdef void forget(self) noexcept nogil:
        self.earlier_linear = self.earlier_quadratic = 0

    cdef void remember(self, double alpha) noexcept nogil:
        """Keep this point, if it gives the best bound so far at a smaller `alpha`.

        Once rows are nearly separated, the optimal point only shrinks with `alpha`. To
        find it anew would take far more steps than the weights need.
        """
        cdef double size = max(self.largest, self.alpha)
        cdef double linear = self.linear / size
        cdef double quadratic = self.quadratic / size / size
        if alpha * (linear - alpha * quadratic) > self.remembered_bound(alpha):
            self.earlier_linear, self.earlier_quadratic = linear, quadratic

    cdef double remembered_bound(self, double alpha) noexcept nogil:
        return alpha * (self.earlier_linear - alpha * self.earlier_quadratic)
