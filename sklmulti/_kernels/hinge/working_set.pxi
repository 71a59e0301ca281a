# The working features, and the Hessian of the loss in them: sum(raw_hess x x').

cdef enum:
    MAX_GRAM_SIZE = 4096
cdef double MIN_GRAM_DENSITY = 0.2
# An entry that is reached through its row costs this many in a column.
cdef double ROW_PENALTY = 1.3
# With this share of the touched rows active, it does not pay to leave out the others.
cdef double MOSTLY_ACTIVE = 0.5
# Working columns with so many entries for each row of X leave too few rows untouched.
cdef double ENTRIES_PER_ROW = 3


cdef struct Entry:
    double value
    int slot
    int position


cdef dispatched scale_by(double* values, double* factors, int size) noexcept nogil:
    cdef Py_ssize_t t
    for t in range(count_vectors(size)):
        store(values, t, load(values, t) * load(factors, t))


@cython.final
cdef class WorkingSet:
    """Multiplies by that Hessian, in whichever of two equivalent ways is cheaper.

    Dense columns keep their `Gram` matrix. Sparse ones are copied on the active rows,
    and multiplied by twice: FISTA takes too few steps to repay a Gram matrix built
    entry by entry.
    """

    cdef Workspace space
    cdef ActiveRows rows
    cdef Terms* terms
    cdef Features X
    cdef Line* column  # whose indices are terms, less 1; empty if it is dense
    cdef Buffer column_terms
    cdef Py_ssize_t n_entries  # in those columns
    cdef int* listed  # scratch, for features or rows
    cdef double* scratch
    cdef int* every_index
    cdef double* mean  # the sum of raw_hess * x: the coupling with the intercept
    cdef double* diagonal
    cdef bint has_gram
    cdef Gram gram
    cdef Line* copy  # whose indices are positions among the active terms
    cdef Buffer copy_values, copy_positions, found, dense_values
    cdef int* position  # of each term, less 1, among the active ones; or -1
    cdef double* active_grad
    cdef double* active_hess
    cdef double* by_position
    # Those, or the loss's own arrays while `copy` is `column` itself.
    cdef double* grad
    cdef double* hess
    cdef int n_positions

    def __init__(self, Workspace space, ActiveRows rows, design):
        cdef int d = len(design.offset), width = len(design.dense_columns)
        self.space, self.rows, self.terms = space, rows, &rows.loss.terms
        self.X.dense_rows = dense_lines("X", design.dense_rows, rows.n_rows, width)
        self.X.dense_columns = dense_lines(
            "X", design.dense_columns, width, rows.n_rows
        )
        space.arrays.append(design)
        self.X.by_row = space.matrix("by_row", design.by_row, rows.n_rows)
        self.X.by_column = space.matrix("by_column", design.by_column, d)
        self.X.dense_slot, self.X.dense_feature = space.ints(width), space.ints(width)
        self.listed = space.ints(max(rows.n_rows, width))
        self.scratch = space.doubles(width)
        cdef int i, n_indices = max(rows.n_rows, width) if width else 0
        self.every_index = space.ints(n_indices)
        for i in range(n_indices):
            self.every_index[i] = i
        self.column_terms, self.found, self.dense_values = Buffer(), Buffer(), Buffer()
        self.copy_values, self.copy_positions = Buffer(), Buffer()
        self.X.feature, self.X.slot = space.ints(d), space.ints(d)
        memset(self.X.slot, -1, d * sizeof(int))
        self.column = <Line*> space.zeros(d, sizeof(Line))
        self.copy = <Line*> space.zeros(d, sizeof(Line))
        self.mean, self.diagonal = space.doubles(d), space.doubles(d)
        self.gram = Gram(space, rows, design.is_large)
        self.gram.features, self.gram.mean = &self.X, self.mean
        cdef int n = rows.n_rows + N_LANES
        self.position, self.by_position = space.ints(n), space.doubles(n)
        memset(self.position, -1, n * sizeof(int))
        self.active_grad, self.active_hess = space.doubles(n), space.doubles(n)

    cdef int select(self, const int* features, int size) except -1 nogil:
        """Change the working set. `Loss.move` must follow, as rows may get terms."""
        cdef int s
        cdef int* terms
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
        if not self.rows.in_order and (
            self.n_entries > ENTRIES_PER_ROW * self.rows.n_rows
        ):
            self.rows.put_in_order()
        if not self.rows.in_order:
            self.column_terms.reserve(self.n_entries * sizeof(int))
            terms = <int*> self.column_terms.data
            for s in range(size):
                self.rows.touch(self.column[s], terms)
                self.column[s].indices = terms
                terms += self.column[s].size
        self.has_gram = 0 < size <= MAX_GRAM_SIZE and (
            self.n_entries
            > (MIN_GRAM_DENSITY * size - self.X.n_dense) * self.terms.size
        )
        return self.gram.clear() if self.has_gram else 0

    cdef int update(self, double* gradient) except -1 nogil:
        """Follow the rows that have crossed a kink, and take the loss's gradient."""
        cdef int s
        spend(
            self.space, 4.0 * self.n_entries + (4.0 + self.X.n_dense) * self.terms.size
        )
        if not self.has_gram:
            return self.copy_columns(gradient)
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

    cdef int copy_columns(self, double* gradient) except -1 nogil:
        cdef Py_ssize_t s, p, q
        cdef double value, weighted, total, squares, slope
        cdef Line column
        cdef Terms* terms = self.terms
        cdef double total_weight = self.rows.total_weight
        cdef double shared = terms.raw_hess[0]
        if self.X.n_dense == 0 and (
            terms.sum_hess - shared > MOSTLY_ACTIVE * (total_weight - terms.weight[0])
        ):
            memcpy(self.copy, self.column, self.X.size * sizeof(Line))
            self.grad, self.hess = terms.raw_grad + 1, terms.raw_hess + 1
            self.n_positions = terms.size - 1
        else:
            self.copy_active()
        cdef const double* grad = self.grad
        cdef const double* hess = self.hess
        for s in range(self.X.size):
            column = self.copy[s]
            total = squares = slope = 0
            for p in range(column.size):
                q, value = column.indices[p], column.values[p]
                slope += grad[q] * value
                weighted = hess[q] * value
                total += weighted
                squares += weighted * value
            self.mean[s], self.diagonal[s], gradient[s] = total, squares, slope
        return 0

    cdef int copy_active(self) except -1 nogil:
        cdef Py_ssize_t q
        self.rows.loss.list_active()
        cdef Terms terms = self.terms[0]
        for q in range(terms.n_active):
            self.active_grad[q] = terms.raw_grad[terms.active[q]]
            self.active_hess[q] = terms.raw_hess[terms.active[q]]
        self.copy_values.reserve((self.n_entries + 1) * sizeof(double))
        self.copy_positions.reserve((self.n_entries + 1) * sizeof(int))
        cdef double row_cost = self.X.by_row.indptr[self.X.by_row.n_rows]
        row_cost = row_cost / self.X.by_row.n_rows + LINE_COST
        if ROW_PENALTY * terms.n_active * row_cost < self.n_entries:
            self.copy_by_rows()
        else:
            self.copy_by_columns()
        self.grad, self.hess = self.active_grad, self.active_hess
        self.n_positions = terms.n_active
        return self.copy_dense() if self.X.n_dense else 0

    cdef int copy_dense(self) except -1 nogil:
        cdef Py_ssize_t q, count = self.terms.n_active
        self.dense_values.reserve(self.X.n_dense * count * sizeof(double))
        cdef double* values = <double*> self.dense_values.data
        for q in range(count):
            self.listed[q] = self.terms.active[q] - 1
        for q in range(self.X.n_dense):
            gather(
                self.X.dense_columns, self.X.dense_feature[q], self.listed, count,
                values
            )
            self.copy[self.X.dense_slot[q]] = Line(
                values, self.every_index, count, True
            )
            values += count
        return 0

    cdef void copy_by_columns(self) noexcept nogil:
        cdef Py_ssize_t s, p, q, count
        cdef double* values = <double*> self.copy_values.data
        cdef int* positions = <int*> self.copy_positions.data
        cdef int* position = self.position
        cdef Line column
        for q in range(self.terms.n_active):
            position[self.terms.active[q] - 1] = q
        for s in range(self.X.size):
            column, count = self.column[s], 0
            for p in range(column.size):
                q = position[column.indices[p]]
                values[count], positions[count] = column.values[p], q
                count += q >= 0
            self.copy[s] = Line(values, positions, count, False)
            values += count
            positions += count
        for q in range(self.terms.n_active):
            position[self.terms.active[q] - 1] = -1

    cdef int copy_by_rows(self) except -1 nogil:
        """Do the same from the active rows, where those are few."""
        cdef Py_ssize_t s, p, q, n_active = self.terms.n_active
        cdef Py_ssize_t e, count = 0
        cdef const int* active = self.terms.active
        cdef const int* slot = self.X.slot
        cdef Line row
        self.found.reserve((self.n_entries + 1) * sizeof(Entry))
        cdef Entry* found = <Entry*> self.found.data
        for q in range(n_active):
            if q + ROWS_AHEAD < n_active:
                row = line_at(&self.X.by_row, self.rows.row[active[q + ROWS_AHEAD]])
                prefetch_row(row.values, row.indices, row.size)
            row = line_at(&self.X.by_row, self.rows.row[active[q]])
            for p in range(row.size):
                s = slot[row.indices[p]]
                found[count] = Entry(row.values[p], s, q)
                count += s >= 0

        cdef double* values = <double*> self.copy_values.data
        cdef int* positions = <int*> self.copy_positions.data
        for s in range(self.X.size):
            self.copy[s].size = 0
        for e in range(count):
            self.copy[found[e].slot].size += 1
        for s in range(self.X.size):
            p, self.copy[s] = self.copy[s].size, Line(values, positions, 0, False)
            values += p
            positions += p
        cdef Line* column
        for e in range(count):
            column = self.copy + found[e].slot
            (<double*> column.values)[column.size] = found[e].value
            (<int*> column.indices)[column.size] = found[e].position
            column.size += 1
        return 0

    cdef int multiply(self, double* vector, double* product) except -1 nogil:
        cdef int s, k = self.X.size, n_active = self.n_positions
        if self.has_gram:
            return self.gram.multiply(vector, product)
        memset(self.by_position, 0, (n_active + N_LANES - 1) * sizeof(double))
        for s in range(k):
            if vector[s] != 0:
                add_to(self.by_position, vector[s], self.copy[s])
        scale_by(self.by_position, self.hess, n_active)
        for s in range(k):
            product[s] = dot(self.copy[s], self.by_position)
        return spend(
            self.space, 2.0 * self.n_entries + (1.0 + self.X.n_dense) * n_active
        )
