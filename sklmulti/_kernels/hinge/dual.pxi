# A lower bound on the optimum, and the features that violate its constraint.

# A feature whose gradient is this share of alpha may soon violate the constraint.
cdef double NEAR = 0.9
# An entry of a row costs as much as this many features in a scan of all, and starting a
# row as much as this many of its entries.
cdef double SCAN_ADVANTAGE = 3, ROW_COST = 20


@cython.final
cdef class Dual:
    """A feasible point of the dual problem, and the gradient in all features there."""

    cdef Workspace space
    cdef Loss loss
    cdef const Features* X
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
    # Only these parts of the gradient are kept; see also `estimate_gap`.
    cdef double alpha, largest, excess_square
    cdef double* working_gradient
    cdef int n_candidates
    cdef int* candidate  # a feature with a weight, or near its constraint
    cdef double* priority  # infinite with a weight, positive for a violator
    # The two terms of the objective at a point that is feasible for an alpha of 1.
    cdef double earlier_linear, earlier_quadratic

    def __init__(self, Workspace space, WorkingSet working, design):
        cdef int n = working.loss.n_rows, d = working.X.by_column.n_rows
        self.space, self.loss, self.X = space, working.loss, &working.X
        self.fit_intercept = design.fit_intercept
        self.column_sum = space.vector("column_sum", design.column_sum, d)
        self.largest_sum = space.vector("largest_sum", design.largest_sum, d)
        self.column_norm = space.vector("column_norm", design.column_norm, d)
        self.scattered, self.working_gradient = space.doubles(d), space.doubles(d)
        self.support, self.factor = space.ints(n), space.doubles(n)
        self.candidate, self.priority = space.ints(d), space.doubles(d)

    cdef int update(
        self, const double* coef, double alpha, double intercept_l1
    ) except -1 nogil:
        """Take the loss's derivatives, with the class of the larger sum scaled down.

        With an intercept, the dual needs the sums over both classes to be equal, or to
        differ by at most the slope of its L1 penalty. Without that, an intercept that
        is slightly off would give a false certificate.
        """
        cdef Terms terms = self.loss.terms
        cdef double negative = (terms.sum_abs_grad + terms.sum_grad) / 2
        cdef double positive = (terms.sum_abs_grad - terms.sum_grad) / 2
        cdef double scale[2]  # of the negative rows, and of the positive ones
        scale[0] = scale[1] = 1
        if self.fit_intercept and negative + intercept_l1 > positive and negative > 0:
            scale[0] = max(positive - intercept_l1, 0) / negative
        elif self.fit_intercept and positive > negative + intercept_l1 and positive > 0:
            scale[1] = max(negative + intercept_l1, 0) / positive
        self.alpha, self.linear = alpha, scale[0] * negative + scale[1] * positive

        cdef int count = self.list_support(scale)
        cdef double row_size = self.X.by_row.indptr[self.loss.n_rows]
        row_size = row_size / self.loss.n_rows + self.X.dense_rows.length
        cdef double cost = count * (row_size + ROW_COST)
        self.scatter_rows(count)
        self.collect(coef, count, SCAN_ADVANTAGE * cost < self.X.by_column.n_rows)
        return spend(self.space, cost + self.X.size + terms.size)

    cdef int list_support(self, const double* scale) noexcept nogil:
        """List the rows whose derivative differs from that of the untouched ones.

        That `common` derivative is counted on every row, through the column sums.
        """
        cdef Terms terms = self.loss.terms
        cdef Py_ssize_t t, i, n_terms = 0, count = 0
        cdef double factor, grad, common = scale[0] * self.loss.unit_slope(0)
        cdef double squares = scale[0] * scale[0] * terms.raw_grad[0] * terms.slack[0]
        if terms.size > self.loss.n_rows and self.X.size:  # No row is untouched.
            common = 0
        self.common = common
        for t in range(1, terms.size):
            self.support[n_terms] = t
            n_terms += fabs(terms.raw_grad[t]) + common > 0
        for t in self.support[:n_terms]:
            factor, i = scale[terms.sign[t] < 0], self.loss.row[t]
            grad = factor * terms.raw_grad[t]
            squares += fabs(grad) * factor * terms.slack[t]
            grad -= common * self.loss.sample_weight[i]
            self.support[count], self.factor[count] = i, grad
            count += grad != 0
        # The dual objective is sum(u - u**2 / (4 * weight)), where u = |raw_grad| =
        # 2 * weight * slack. That of the plain hinge has no second term.
        self.quadratic = 0 if self.loss.is_smoothed else squares / 2
        return count

    cdef void scatter_rows(self, int count) noexcept nogil:
        """Add the rows in `support`, each times its `factor`, to `scattered`."""
        cdef Py_ssize_t q
        cdef Line row
        cdef Csr rows = self.X.by_row
        cdef DenseLines dense = self.X.dense_rows
        if dense.length:
            add_lines(dense, self.support, self.factor, count, self.scattered)
        for q in range(count if rows.indptr[rows.n_rows] else 0):
            if q + 2 * ROWS_AHEAD < count:
                prefetch(rows.indptr + self.support[q + 2 * ROWS_AHEAD])
                row = line_at(&rows, self.support[q + ROWS_AHEAD])
                prefetch_row(row.values, row.indices, row.size)
            add_to(self.scattered, self.factor[q], line_at(&rows, self.support[q]))

    cdef void collect(self, const double* coef, int count, bint by_rows) noexcept nogil:
        """List the candidates for the next working set, and clear `scattered`.

        A candidate is in one of the `count` rows of `support`, or has a large column
        sum. If those rows are few, `by_rows` looks there, and not at all features.
        """
        cdef Py_ssize_t s, j, q, p, d = self.X.by_column.n_rows
        cdef Py_ssize_t n_scanned = self.X.dense_columns.count if by_rows else d
        cdef double gradient, part, common = self.common, cut = NEAR * self.alpha
        cdef double* scattered = self.scattered
        cdef const double* column_sum = self.column_sum
        cdef Line row
        self.n_candidates, self.largest, self.excess_square = 0, 0, 0
        for s in range(self.X.size):
            j = self.X.feature[s]
            gradient, scattered[j] = scattered[j] + common * column_sum[j], 0
            self.working_gradient[s] = gradient
            if coef[s] != 0 or fabs(gradient) > cut:
                self.add_candidate(j, gradient, coef[s] != 0)
        while n_scanned < d and common * self.largest_sum[n_scanned] > cut:
            n_scanned += 1
        for j in range(n_scanned):
            gradient = scattered[j] + common * column_sum[j]
            if fabs(gradient) > cut and self.X.slot[j] < 0:
                self.add_candidate(j, gradient, False)
        memset(scattered, 0, n_scanned * sizeof(double))
        for q in range(count if by_rows else 0):
            row = line_at(&self.X.by_row, self.support[q])
            for p in range(row.size):
                j = row.indices[p]
                part, scattered[j] = scattered[j], 0
                gradient = part + common * column_sum[j] if common else part
                if fabs(gradient) > cut and part != 0:
                    self.add_candidate(j, gradient, False)

    cdef void add_candidate(self, int j, double gradient, bint weighted) noexcept nogil:
        cdef double excess = fabs(gradient) - self.alpha
        self.candidate[self.n_candidates] = j
        self.priority[self.n_candidates] = (
            INFINITY if weighted else excess / self.column_norm[j]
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
        # Either shrink the point until it is feasible, or let the L2 term absorb that.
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
