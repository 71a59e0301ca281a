# The working features, and the Hessian of the loss in them: sum(raw_hess x x').

# A working set keeps a Gram matrix if it is at most this large and at least this dense.
cdef double MAX_GRAM_SIZE = 4096, MIN_GRAM_DENSITY = 0.2


cdef dispatched scale_by(double* values, double* factors, int size) noexcept nogil:
    cdef Py_ssize_t t
    for t in range(count_vectors(size)):
        store(values, t, load(values, t) * load(factors, t))


@cython.final
cdef class WorkingSet:
    """Multiplies by that Hessian, in whichever of two equivalent ways is cheaper.

    Dense columns keep their `Gram` matrix. Sparse ones are copied on the rows that have
    a derivative, the active ones, and each product passes over that copy twice: FISTA
    takes too few steps to repay a Gram matrix built entry by entry.
    """

    cdef Workspace space
    cdef Loss loss
    cdef Terms* terms
    cdef Features X
    cdef Line* column  # whose indices are terms, less 1; empty if it is dense
    cdef Py_ssize_t n_entries  # in those columns
    cdef double* mean  # the sum of raw_hess * x, which couples x with the intercept
    cdef double* diagonal
    cdef bint has_gram
    cdef Gram gram
    cdef Line* copy  # whose indices are positions among the active terms
    cdef Buffer column_terms, copy_values, copy_positions
    cdef int n_active
    cdef int* position  # of each term, less 1, among the active ones; or -1
    cdef int* every_position  # 0, 1, 2, ...
    cdef double* active_grad
    cdef double* active_hess
    cdef double* scratch  # for values by position, or by dense feature
    cdef int* listed  # for active rows, or for dense features

    def __init__(self, Workspace space, Loss loss, design):
        cdef int i, n = loss.n_rows, d = len(design.offset)
        cdef int width = len(design.dense_columns)
        self.space, self.loss, self.terms = space, loss, &loss.terms
        space.arrays.append(design)
        self.X.dense_rows = dense_lines("X", design.dense_rows, n, width)
        self.X.dense_columns = dense_lines("X", design.dense_columns, width, n)
        self.X.by_row = space.matrix("by_row", design.by_row, n)
        self.X.by_column = space.matrix("by_column", design.by_column, d)
        self.X.dense_slot, self.X.dense_feature = space.ints(width), space.ints(width)
        self.X.feature, self.X.slot = space.ints(d), space.ints(d)
        memset(self.X.slot, -1, d * sizeof(int))
        self.column = <Line*> space.zeros(d, sizeof(Line))
        self.copy = <Line*> space.zeros(d, sizeof(Line))
        self.column_terms = Buffer()
        self.copy_values, self.copy_positions = Buffer(), Buffer()
        self.mean, self.diagonal = space.doubles(d), space.doubles(d)
        self.gram = Gram(space, loss, design.is_large)
        self.gram.features, self.gram.mean = &self.X, self.mean
        n = max(n, width) + N_LANES
        self.position, self.every_position = space.ints(n), space.ints(n)
        for i in range(n):
            self.every_position[i] = i
        self.active_grad, self.active_hess = space.doubles(n), space.doubles(n)
        self.scratch, self.listed = space.doubles(n), space.ints(n)

    cdef int select(self, const int* features, int size) except -1 nogil:
        """Change the working set. `Loss.move` must follow, as rows may get terms."""
        cdef int s
        cdef int* terms
        cdef double per_row
        for s in range(self.X.size):
            self.X.slot[self.X.feature[s]] = -1
        self.X.size, self.n_entries, self.X.n_dense = size, 0, 0
        for s in range(size):
            self.X.feature[s], self.X.slot[features[s]] = features[s], s
            self.column[s] = line_at(&self.X.by_column, features[s])
            self.n_entries += self.column[s].size
            if features[s] < self.X.dense_columns.count:
                self.X.dense_slot[self.X.n_dense] = s
                self.X.dense_feature[self.X.n_dense] = features[s]
                self.X.n_dense += 1
        if not self.loss.in_order:
            terms = <int*> self.column_terms.reserve(self.n_entries * sizeof(int))
            for s in range(size):
                self.loss.touch(self.column[s], terms)
                self.column[s].indices = terms
                terms += self.column[s].size
        per_row = self.X.n_dense + <double> self.n_entries / self.loss.n_rows
        self.has_gram = size <= MAX_GRAM_SIZE and per_row > MIN_GRAM_DENSITY * size
        return self.gram.clear() if self.has_gram else 0

    cdef int update(self, double* gradient) except -1 nogil:
        """Bring the Hessian up to date, and write the loss's gradient."""
        cdef int s
        spend(
            self.space, 4.0 * self.n_entries + (4.0 + self.X.n_dense) * self.terms.size
        )
        if not self.has_gram:
            return self.update_copies(gradient)
        self.gram.update(self.diagonal)
        for s in range(self.X.size):
            gradient[s] = dot(self.column[s], self.terms.raw_grad + 1)
        dot_lines(
            self.X.dense_columns, self.X.dense_feature, self.terms.raw_grad + 1,
            self.X.n_dense, self.scratch,
        )
        for s in range(self.X.n_dense):
            gradient[self.X.dense_slot[s]] = self.scratch[s]
        return 0

    cdef void add_scores(self, const double* step, double* scores) noexcept nogil:
        """Add how a step in the working features moves each term's score."""
        cdef int s, count = 0
        for s in range(self.X.size):
            if step[s] != 0 and self.X.feature[s] < self.X.dense_columns.count:
                self.listed[count], self.scratch[count] = self.X.feature[s], step[s]
                count += 1
            elif step[s] != 0:
                add_to(scores, step[s], self.column[s])
        add_lines(self.X.dense_columns, self.listed, self.scratch, count, scores)

    cdef double curved_weight(self) noexcept nogil:
        """Return the Hessian's entry for the intercept."""
        if self.has_gram and self.gram.stride > 1:
            return max(self.gram.weight, 0)
        return self.terms.sum_hess

    cdef void list_active(self) noexcept nogil:
        """Gather the terms after the first that have a derivative."""
        cdef Terms terms = self.terms[0]
        cdef Py_ssize_t t, q, count = 0
        for t in range(1, terms.size):
            self.listed[count] = t - 1
            count += terms.raw_hess[t] + fabs(terms.raw_grad[t]) > 0
        memset(self.position, -1, terms.size * sizeof(int))
        for q in range(count):
            t = self.listed[q] + 1
            self.position[t - 1] = q
            self.active_grad[q] = terms.raw_grad[t]
            self.active_hess[q] = terms.raw_hess[t]
        self.n_active = count

    cdef int update_copies(self, double* gradient) except -1 nogil:
        """Copy the columns on the active rows, and take their sums."""
        cdef Py_ssize_t s, p, q
        cdef double value, weighted, total, squares, slope
        cdef Line column
        self.list_active()
        self.copy_columns()
        for s in range(self.X.size):
            column = self.copy[s]
            total = squares = slope = 0
            for p in range(column.size):
                q, value = column.indices[p], column.values[p]
                slope += self.active_grad[q] * value
                weighted = self.active_hess[q] * value
                total += weighted
                squares += weighted * value
            self.mean[s], self.diagonal[s], gradient[s] = total, squares, slope
        return 0

    cdef int copy_columns(self) except -1 nogil:
        cdef Py_ssize_t s, p, q, count, n_active = self.n_active
        cdef size_t most = self.n_entries + 1
        cdef int* positions = <int*> self.copy_positions.reserve(most * sizeof(int))
        most += self.X.n_dense * n_active
        cdef double* values = <double*> self.copy_values.reserve(most * sizeof(double))
        cdef const int* position = self.position
        cdef Line column
        for s in range(self.X.size):
            column, count = self.column[s], 0
            for p in range(column.size):
                q = position[column.indices[p]]
                values[count], positions[count] = column.values[p], q
                count += q >= 0
            self.copy[s] = Line(values, positions, count, False)
            values, positions = values + count, positions + count
        for q in range(self.X.n_dense):
            s, p = self.X.dense_slot[q], self.X.dense_feature[q]
            gather(self.X.dense_columns, p, self.listed, n_active, values)
            self.copy[s] = Line(values, self.every_position, n_active, True)
            values += n_active
        return 0

    cdef int multiply(self, double* vector, double* product) except -1 nogil:
        cdef int s, n_active = self.n_active
        if self.has_gram:
            return self.gram.multiply(vector, product)
        memset(self.scratch, 0, (n_active + N_LANES - 1) * sizeof(double))
        for s in range(self.X.size):
            if vector[s] != 0:
                add_to(self.scratch, vector[s], self.copy[s])
        scale_by(self.scratch, self.active_hess, n_active)
        for s in range(self.X.size):
            product[s] = dot(self.copy[s], self.scratch)
        return spend(
            self.space, 2.0 * self.n_entries + (1.0 + self.X.n_dense) * n_active
        )
