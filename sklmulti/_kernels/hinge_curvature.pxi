# The Hessian of the loss in the working features: sum of weight * x * x.T over the
# rows that have curvature, without the factor `stiffness`.

cdef enum:
    LARGEST_GRAM = 4096
    PANEL_ROWS = 64


@cython.final
cdef class Curvature:
    """Multiplies by that Hessian, in whichever of two equivalent ways is cheaper.

    A small working set keeps its Gram matrix, updated as rows cross a kink. A large,
    sparse one keeps a copy of its columns on the curved rows, and multiplies twice.
    """

    cdef Workspace space
    cdef Rows rows
    cdef Lines by_row, by_column
    cdef int size
    cdef int* feature  # the working set, ascending
    cdef int* slot  # of each feature in it, or -1
    cdef double* mean  # sum of weight * x: the coupling with the intercept
    cdef double* diagonal
    cdef Py_ssize_t n_entries  # of the working columns
    cdef bint has_gram, dense
    cdef Buffer gram, spare  # upper triangle, row-major
    cdef int* held  # whether the row at a place is in the Gram matrix
    cdef int n_held  # places from here on are not
    cdef int* changed
    cdef int* old_slot  # of each working feature before `select`, or -1
    cdef int* entry_slot  # the working entries of one row
    cdef double* entry_value
    cdef int* new_entry
    cdef Buffer copy_values, copy_places
    cdef Py_ssize_t* copy_starts
    cdef double* by_place

    def __init__(self, Workspace space, Rows rows, int n_features):
        cdef int n = rows.n_rows + 1, d = n_features
        self.space, self.rows = space, rows
        self.feature, self.slot, self.old_slot = space.ints(d), space.ints(d), space.ints(d)
        memset(self.slot, -1, d * sizeof(int))
        self.mean, self.diagonal = space.doubles(d), space.doubles(d)
        self.held, self.changed = space.ints(n), space.ints(n)
        self.entry_slot, self.new_entry = space.ints(d), space.ints(d)
        self.entry_value, self.by_place = space.doubles(d), space.doubles(n)
        self.copy_starts = <Py_ssize_t*> space.zeros(d + 1, np.intp)

    def __dealloc__(self):
        free(self.gram.data)
        free(self.spare.data)
        free(self.copy_values.data)
        free(self.copy_places.data)

    cdef int select(self, const int* features, int size) except -1 nogil:
        """Change the working set, keeping what the old one shares with it."""
        cdef int s, old_size = self.size
        cdef bint had_gram = self.has_gram and old_size > 0
        cdef Line column
        self.n_entries = 0
        for s in range(size):
            column = line_at(&self.by_column, features[s])
            self.n_entries += column.size
            self.old_slot[s] = self.slot[features[s]]
            if self.old_slot[s] < 0:
                self.rows.touch(column)
        for s in range(old_size):
            self.slot[self.feature[s]] = -1
        for s in range(size):
            self.feature[s], self.slot[features[s]] = features[s], s
        self.size = size
        self.has_gram = size <= LARGEST_GRAM and size * size <= P[0] * self.n_entries
        self.dense = size >= 8 and self.n_entries > 0.25 * size * self.rows.size
        if self.has_gram and had_gram and not self.dense:
            return self.extend_gram(old_size)
        return self.clear_gram() if self.has_gram else 0

    cdef int clear_gram(self) except -1 nogil:
        reserve(&self.gram, (self.size * self.size + 1) * sizeof(double))
        memset(self.gram.data, 0, self.size * self.size * sizeof(double))
        memset(self.mean, 0, self.size * sizeof(double))
        memset(self.held, 0, self.n_held * sizeof(int))
        self.n_held = 0
        return 0

    cdef int extend_gram(self, int old_size) except -1 nogil:
        cdef int a, b, t, count = 0, k = self.size
        cdef const int* old_slot = self.old_slot
        reserve(&self.spare, (k * k + 1) * sizeof(double))
        self.gram, self.spare = self.spare, self.gram
        cdef double* new = <double*> self.gram.data
        cdef const double* old
        memset(new, 0, k * k * sizeof(double))
        memcpy(self.entry_value, self.mean, old_size * sizeof(double))
        for a in range(k):
            self.mean[a] = self.entry_value[old_slot[a]] if old_slot[a] >= 0 else 0
            if old_slot[a] >= 0:
                old = <double*> self.spare.data + old_slot[a] * old_size
                for b in range(a, k):
                    if old_slot[b] >= 0:
                        new[a * k + b] = old[old_slot[b]]

        cdef Line column
        for a in range(k):  # only held rows with a new feature have anything to add
            if old_slot[a] < 0:
                column = line_at(&self.by_column, self.feature[a])
                for b in range(column.size):
                    t = self.rows.place[column.indices[b]]
                    self.changed[count] = t
                    count += self.held[t] == 1
                    self.held[t] += self.held[t] == 1
        for b in range(count):
            t = self.changed[b]
            self.held[t] = 1
            self.add_new_products(self.gather(t), self.rows.weight[t])
            self.space.spend(k)
        return 0

    cdef inline int gather(self, int t) noexcept nogil:
        """List the working entries of the row at place `t`, and count them."""
        cdef Line row = line_at(&self.by_row, self.rows.row[t])
        cdef const int* slot = self.slot
        cdef int* entry_slot = self.entry_slot
        cdef double* entry_value = self.entry_value
        cdef int p, s, count = 0
        for p in range(row.size):
            s = slot[row.indices[p]]
            entry_slot[count], entry_value[count] = s, row.values[p]
            count += s >= 0
        return count

    cdef inline void add_products_of(self, int a, int count, double weight) noexcept nogil:
        """Add the products of entry `a` with itself and with the later entries."""
        cdef const int* slot = self.entry_slot
        cdef const double* value = self.entry_value
        cdef double* target = <double*> self.gram.data + slot[a] * self.size
        cdef double factor = weight * value[a]
        cdef int b
        self.mean[slot[a]] += factor
        for b in range(a, count):
            target[slot[b]] += factor * value[b]

    cdef void add_new_products(self, int count, double weight) noexcept nogil:
        cdef int a, b, q, n_new = 0
        cdef double* target
        for a in range(count - 1, -1, -1):
            if self.old_slot[self.entry_slot[a]] < 0:
                self.add_products_of(a, count, weight)
                self.new_entry[n_new] = a
                n_new += 1
                continue
            target = <double*> self.gram.data + self.entry_slot[a] * self.size
            for q in range(n_new):
                b = self.new_entry[q]
                target[self.entry_slot[b]] += (
                    weight * self.entry_value[a] * self.entry_value[b]
                )

    cdef int update(self) except -1 nogil:
        """Follow the rows that have crossed a kink."""
        cdef int s, t, n_curved = 0, n_changed = 0
        cdef bint curved
        if not self.has_gram:
            return self.copy_columns()
        for t in range(1, self.rows.size):
            curved = self.rows.curved(t)
            n_curved += curved
            self.changed[n_changed] = t
            n_changed += curved != self.held[t]
        if n_changed > n_curved:
            self.clear_gram()
            return self.update()
        self.n_held = self.rows.size
        if self.dense:
            self.add_panels(n_changed, 0)
            self.add_panels(n_changed, 1)
        else:
            self.add_rows(n_changed)
        for t in range(n_changed):
            self.held[self.changed[t]] ^= 1
        for s in range(self.size):
            self.diagonal[s] = (<double*> self.gram.data)[s * self.size + s]
        return 0

    cdef int add_rows(self, int n_changed) except -1 nogil:
        cdef int a, q, t, count
        cdef double weight
        for q in range(n_changed):
            t = self.changed[q]
            count = self.gather(t)
            weight = self.rows.weight[t] * (1 - 2 * self.held[t])
            for a in range(count):
                self.add_products_of(a, count, weight)
            self.space.spend(20.0 + <double> count * count)
        return 0

    cdef int add_panels(self, int n_changed, int held) except -1 nogil:
        """Add the changed rows, or remove those that are `held`, through BLAS."""
        cdef int a, q, t, filled = 0, k = self.size
        cdef double root, one = 1, sign = 1 - 2 * held
        reserve(&self.spare, PANEL_ROWS * k * sizeof(double))
        cdef double* panel = <double*> self.spare.data
        cdef double* line
        for q in range(n_changed):
            t = self.changed[q]
            if self.held[t] == held:
                line, root = panel + filled * k, sqrt(self.rows.weight[t])
                memset(line, 0, k * sizeof(double))
                for a in range(self.gather(t)):
                    line[self.entry_slot[a]] = root * self.entry_value[a]
                for a in range(k):
                    self.mean[a] += sign * root * line[a]
                filled += 1
            if filled == PANEL_ROWS or (filled and q == n_changed - 1):
                dsyrk(
                    "L", "N", &k, &filled, &sign, panel, &k, &one,
                    <double*> self.gram.data, &k,
                )
                self.space.spend(0.1 * filled * k * k)
                filled = 0
        return 0

    cdef int copy_columns(self) except -1 nogil:
        """Copy the working columns on the curved rows, times the roots of the weights."""
        cdef int s, p, t
        cdef Py_ssize_t count = 0
        cdef double value, total, squares
        cdef double* root = self.by_place
        cdef Line column
        reserve(&self.copy_values, (self.n_entries + 1) * sizeof(double))
        reserve(&self.copy_places, (self.n_entries + 1) * sizeof(int))
        cdef double* values = <double*> self.copy_values.data
        cdef int* places = <int*> self.copy_places.data
        for t in range(self.rows.size):
            root[t] = sqrt(self.rows.weight[t]) * <double> self.rows.curved(t)
        for s in range(self.size):
            column = line_at(&self.by_column, self.feature[s])
            total = squares = 0
            for p in range(column.size):
                t = self.rows.place[column.indices[p]]
                value = root[t] * column.values[p]
                values[count], places[count] = value, t
                count += value != 0
                total += root[t] * value
                squares += value * value
            self.mean[s], self.diagonal[s], self.copy_starts[s + 1] = total, squares, count
        return self.space.spend(self.n_entries)

    cdef inline Line copied_column(self, int s) noexcept nogil:
        cdef Py_ssize_t start = self.copy_starts[s]
        return Line(
            <double*> self.copy_values.data + start,
            <int*> self.copy_places.data + start,
            <int> (self.copy_starts[s + 1] - start),
            False,
        )

    cdef int multiply(self, double* vector, double* product) except -1 nogil:
        cdef int s, step = 1, k = self.size
        cdef double one = 1, zero = 0
        if self.has_gram:
            dsymv(
                "L", &k, &one, <double*> self.gram.data, &k, vector, &step, &zero,
                product, &step,
            )
            return self.space.spend(100.0 + k * k / 4.0)
        memset(self.by_place, 0, self.rows.size * sizeof(double))
        for s in range(k):
            if vector[s] != 0:
                add_to(self.by_place, vector[s], self.copied_column(s))
        for s in range(k):
            product[s] = dot(self.copied_column(s), self.by_place)
        return self.space.spend(2.0 * self.copy_starts[k] + self.rows.size + 10.0 * k)
