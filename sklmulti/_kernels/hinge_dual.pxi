# A lower bound on the optimum, from the forces on the rows, and the features that
# stand in its way.

cdef double NEAR = 0.9  # of alpha: a feature with such a gradient may soon violate it


@cython.final
cdef class Dual:
    """A feasible point of the dual problem, and the gradient in all features there."""

    cdef Workspace space
    cdef Rows rows
    cdef Lines by_row, by_column
    cdef const double* column_sum
    cdef const double* column_norm
    cdef bint fit_intercept
    cdef double* gradient
    cdef double linear, quadratic  # the dual's two sums over the rows
    cdef int* pulling  # the rows that the gradient is summed over, and their factors
    cdef double* pull
    cdef double* pull_by_row
    # The support and the features that press to join it, ascending.
    cdef int n_candidates
    cdef int* candidate
    cdef double* priority  # infinite in the support, positive for a violator

    def __init__(self, Workspace space, Rows rows, WorkingSet working, design):
        cdef int n = rows.n_rows + 1, d = working.by_column.count
        self.space, self.rows, self.fit_intercept = space, rows, design.fit_intercept
        self.by_row, self.by_column = working.by_row, working.by_column
        self.column_sum = data_of(design.column_sum)
        self.column_norm = data_of(design.column_norm)
        self.gradient, self.pulling = space.doubles(d), space.ints(n)
        self.pull, self.pull_by_row = space.doubles(n), space.doubles(n)
        self.candidate, self.priority = space.ints(d), space.doubles(d)

    cdef int update(self) except -1 nogil:
        """Take the present forces, with those of the stronger class scaled down.

        With an intercept the dual needs both classes to pull equally. Without that, an
        intercept that is slightly off would give a false certificate.
        """
        cdef Loss loss = self.rows.loss
        cdef int t, count = 0
        cdef double force, squares = 0
        cdef double negative = (loss.force + loss.imbalance) / 2
        cdef double positive = (loss.force - loss.imbalance) / 2
        cdef double scale[2]  # of the negative rows' forces, and of the positive ones'
        scale[0] = scale[1] = 1
        if self.fit_intercept and negative > positive:
            scale[0] = max(positive, 0) / negative
        elif self.fit_intercept and positive > negative:
            scale[1] = max(negative, 0) / positive

        # Count the force of the untouched rows on every row, through the column sums;
        # then only the rows whose force differs from it need be read.
        cdef double common = scale[0] * self.rows.force(0)
        if loss.size > self.rows.n_rows:
            common = 0
        set_multiple(self.gradient, common, self.column_sum, self.by_column.count)
        for t in range(loss.size):
            force = scale[loss.sign[t] < 0] * loss.residual[t]
            squares += force * force / (loss.weight[t] + 1e-300)
            force -= common * self.rows.sample_weight[self.rows.row[t]]
            self.pulling[count], self.pull[count] = self.rows.row[t], force
            count += (force != 0) & (t > 0)
        # Entries read in order cost half, and starting a line costs about 20 of them.
        cdef double entries = self.by_row.starts[self.by_row.count]
        cdef double by_rows = count * (entries / self.by_row.count + 20)
        if by_rows > entries / 2 + 20.0 * self.by_column.count:
            self.add_by_columns(count)
        else:
            self.add_by_rows(count)
        self.linear = scale[0] * negative + scale[1] * positive
        self.quadratic = squares / 4 if loss.cap == INFINITY else 0
        return self.space.spend(self.by_column.count)

    cdef int add_by_rows(self, int count) except -1 nogil:
        cdef int q
        cdef Line row
        for q in range(count):
            if q + ROWS_AHEAD < count:
                row = line_at(&self.by_row, self.pulling[q + ROWS_AHEAD])
                prefetch_row(row.values, row.indices)
            row = line_at(&self.by_row, self.pulling[q])
            add_to(self.gradient, self.pull[q], row)
            self.space.spend(row.size)
        return 0

    cdef int add_by_columns(self, int count) except -1 nogil:
        """Read all of X, but in order: faster when many rows pull."""
        cdef int q, j
        cdef Line column
        memset(self.pull_by_row, 0, self.rows.n_rows * sizeof(double))
        for q in range(count):
            self.pull_by_row[self.pulling[q]] = self.pull[q]
        for j in range(self.by_column.count):
            column = line_at(&self.by_column, j)
            self.gradient[j] += dot(column, self.pull_by_row)
            self.space.spend(column.size)
        return 0

    cdef void list_candidates(self, Line coef, double alpha) noexcept nogil:
        cdef int s, first = 0
        self.n_candidates = 0
        for s in range(coef.size):
            if coef.values[s] != 0:
                self.list_pressing(first, coef.indices[s], alpha)
                self.candidate[self.n_candidates] = coef.indices[s]
                self.priority[self.n_candidates] = INFINITY
                self.n_candidates += 1
                first = coef.indices[s] + 1
        self.list_pressing(first, self.by_column.count, alpha)

    cdef inline void list_pressing(
        self, int first, int stop, double alpha
    ) noexcept nogil:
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
        # Either shrink the forces until no feature violates, or pay for those that do.
        cdef double scale = alpha / largest if largest > alpha else 1
        cdef double value = scale * (self.linear - scale * self.quadratic)
        if l2 > 0:
            value = max(value, self.linear - self.quadratic - squares / (2 * l2))
        return value


cdef dispatched set_multiple(
    double* out, double factor, const double* values, int size
) noexcept nogil:
    cdef int j
    for j in range(size):
        out[j] = factor * values[j]
