# The working features, and the Hessian of the loss in them: the sum of
# weight * x * x.T over the rows that have curvature, without the factor `stiffness`.

cdef enum:
    LARGEST_GRAM = 4096
    PANEL_ROWS = 64
cdef double GRAM_DENSITY = 0.2


@cython.final
cdef class WorkingSet:
    """Multiplies by that Hessian, in whichever of two equivalent ways is cheaper.

    Dense columns keep their Gram matrix, updated through BLAS as rows cross a kink.
    Sparse ones are copied on the curved rows, and multiplied by twice: FISTA takes
    too few steps to repay a Gram matrix built entry by entry.
    """

    cdef Workspace space
    cdef Rows rows
    cdef Lines by_row, by_column
    cdef int size
    cdef int* feature  # ascending
    cdef int* slot  # of each feature among those, or -1
    cdef Line* column  # whose indices are places, less 1
    cdef Buffer places
    cdef Py_ssize_t n_entries  # in those columns
    cdef double* mean  # sum of weight * x: the coupling with the intercept
    cdef double* diagonal
    cdef bint has_gram
    cdef Buffer gram, panel
    cdef int* held  # whether the row at a place is in the Gram matrix
    cdef Line* copy
    cdef Buffer copy_values, copy_places
    cdef double* by_place

    def __init__(self, Workspace space, Rows rows, design):
        cdef int d = len(design.offset)
        self.space, self.rows = space, rows
        self.by_row = space.lines(design.by_row, d)
        self.by_column = space.lines(design.by_column, rows.n_rows)
        self.feature, self.slot = space.ints(d), space.ints(d)
        memset(self.slot, -1, d * sizeof(int))
        self.column = <Line*> space.zeros(d * sizeof(Line), np.uint8)
        self.copy = <Line*> space.zeros(d * sizeof(Line), np.uint8)
        self.mean, self.diagonal = space.doubles(d), space.doubles(d)
        self.held = space.ints(rows.n_rows + 1)
        self.by_place = space.doubles(rows.n_rows + N_LANES)

    def __dealloc__(self):
        free(self.places.data)
        free(self.gram.data)
        free(self.panel.data)
        free(self.copy_values.data)
        free(self.copy_places.data)

    cdef int select(self, const int* features, int size) except -1 nogil:
        """Change the working set. `move` must follow, as rows may get places."""
        cdef int s
        cdef int* places
        for s in range(self.size):
            self.slot[self.feature[s]] = -1
        self.size, self.n_entries = size, 0
        for s in range(size):
            self.feature[s], self.slot[features[s]] = features[s], s
            self.column[s] = line_at(&self.by_column, features[s])
            self.n_entries += self.column[s].size
        if not self.rows.in_order:
            reserve(&self.places, self.n_entries * sizeof(int))
            places = <int*> self.places.data
            for s in range(size):
                self.rows.touch(self.column[s], places)
                self.column[s].indices = places
                places += self.column[s].size
        self.has_gram = 0 < size <= LARGEST_GRAM and (
            self.n_entries > GRAM_DENSITY * size * self.rows.loss.size
        )
        return self.clear_gram() if self.has_gram else 0

    cdef int update(self, double* gradient) except -1 nogil:
        """Follow the rows that have crossed a kink, and take the loss's gradient."""
        cdef int s, t, n_curved = 0, n_changed = 0
        cdef const double* curved = self.rows.loss.curved
        self.space.spend(4.0 * self.n_entries + 4.0 * self.rows.loss.size)
        if not self.has_gram:
            return self.copy_columns(gradient)
        for t in range(1, self.rows.loss.size):
            n_curved += curved[t] > 0
            n_changed += (curved[t] > 0) != self.held[t]
        if n_changed > n_curved:
            self.clear_gram()
        self.add_rows(-1)
        self.add_rows(1)
        for s in range(self.size):
            self.diagonal[s] = (<double*> self.gram.data)[s * self.size + s]
            gradient[s] = dot(self.column[s], self.rows.loss.residual + 1)
        return 0

    cdef int clear_gram(self) except -1 nogil:
        reserve(&self.gram, self.size * self.size * sizeof(double))
        reserve(&self.panel, PANEL_ROWS * self.size * sizeof(double))
        memset(self.gram.data, 0, self.size * self.size * sizeof(double))
        memset(self.mean, 0, self.size * sizeof(double))
        memset(self.held, 0, self.rows.loss.size * sizeof(int))
        return 0

    cdef int add_rows(self, double sign) except -1 nogil:
        """Add the rows that became curved; for a sign of -1, drop those that ceased."""
        cdef int t, p, filled = 0, k = self.size, wanted = sign > 0
        cdef double root, one = 1
        cdef double* panel = <double*> self.panel.data
        cdef double* line
        cdef Line row
        for t in range(1, self.rows.loss.size):
            if self.held[t] != wanted and (self.rows.loss.curved[t] > 0) == wanted:
                self.held[t] = wanted
                row = line_at(&self.by_row, self.rows.row[t])
                line, root = panel + filled * k, sqrt(self.rows.loss.weight[t])
                if row.full:
                    for p in range(k):
                        line[p] = root * row.values[self.feature[p]]
                else:
                    memset(line, 0, k * sizeof(double))
                    for p in range(row.size):
                        if self.slot[row.indices[p]] >= 0:
                            line[self.slot[row.indices[p]]] = root * row.values[p]
                for p in range(k):
                    self.mean[p] += sign * root * line[p]
                filled += 1
            if filled == PANEL_ROWS or (filled and t == self.rows.loss.size - 1):
                dsyrk(
                    "L", "N", &k, &filled, &sign, panel, &k, &one,
                    <double*> self.gram.data, &k,
                )
                self.space.spend(0.1 * filled * k * k)
                filled = 0
        return 0

    cdef int copy_columns(self, double* gradient) except -1 nogil:
        cdef int s, p, t, count
        cdef double value, weighted, total, squares, slope
        cdef const double* curved = self.rows.loss.curved + 1
        cdef const double* residual = self.rows.loss.residual + 1
        cdef Line column
        reserve(&self.copy_values, (self.n_entries + 1) * sizeof(double))
        reserve(&self.copy_places, (self.n_entries + 1) * sizeof(int))
        cdef double* values = <double*> self.copy_values.data
        cdef int* places = <int*> self.copy_places.data
        for s in range(self.size):
            column = self.column[s]
            total = squares = slope = count = 0
            for p in range(column.size):
                t, value = column.indices[p], column.values[p]
                slope += residual[t] * value
                weighted = curved[t] * value
                total += weighted
                squares += weighted * value
                values[count], places[count] = value, t
                count += curved[t] > 0
            self.mean[s], self.diagonal[s], gradient[s] = total, squares, slope
            self.copy[s] = Line(values, places, count, False)
            values += count
            places += count
        return 0

    cdef int multiply(self, double* vector, double* product) except -1 nogil:
        cdef int s, step = 1, k = self.size, n_places = self.rows.loss.size - 1
        cdef double one = 1, zero = 0
        if self.has_gram:
            dsymv(
                "L", &k, &one, <double*> self.gram.data, &k, vector, &step, &zero,
                product, &step,
            )
            return self.space.spend(100.0 + k * k / 4.0)
        memset(self.by_place, 0, (n_places + N_LANES - 1) * sizeof(double))
        for s in range(k):
            if vector[s] != 0:
                add_to(self.by_place, vector[s], self.copy[s])
        scale_by(self.by_place, self.rows.loss.curved + 1, n_places)
        for s in range(k):
            product[s] = dot(self.copy[s], self.by_place)
        return self.space.spend(2.0 * self.n_entries + n_places)


cdef dispatched scale_by(double* values, double* factors, int size) noexcept nogil:
    cdef int t
    for t in range((size + N_LANES - 1) // N_LANES):
        vectors(values)[t] = vectors(values)[t] * vectors(factors)[t]
