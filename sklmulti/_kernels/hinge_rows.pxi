# Which rows of one label need a place of their own in its `Loss`.

@cython.final
cdef class Rows:
    """The positives, the negatives that a working feature has touched, and the rest.

    Untouched negatives all have the same margin, so they are one weighted row, at
    place 0. A rare label then costs far less than a pass over X. Where a column is
    full there are none, and row i has place i + 1, so that BLAS can read columns.
    """

    cdef Loss loss
    cdef int n_rows
    cdef bint in_order
    cdef double total_weight
    cdef const double* sample_weight
    cdef int* row  # at each place
    cdef int* place  # of each row; 0 while it is untouched
    cdef double* shift

    def __init__(self, Workspace space, const double[::1] sample_weight, bint in_order):
        cdef int n = len(sample_weight) + 1 + N_LANES
        self.n_rows, self.sample_weight = len(sample_weight), &sample_weight[0]
        self.total_weight, self.in_order = np.sum(sample_weight), in_order
        self.row, self.place = space.ints(n), space.ints(n)
        self.shift = space.doubles(n)
        self.loss.weight, self.loss.sign = space.doubles(n), space.doubles(n)
        self.loss.slack, self.loss.moved = space.doubles(n), space.doubles(n)
        self.loss.residual, self.loss.curved = space.doubles(n), space.doubles(n)

    cdef void start(
        self, Line positives, double pos_weight, bint squared
    ) noexcept nogil:
        """Begin a label, with every score at 0. `move` must follow."""
        cdef Loss* loss = &self.loss
        cdef int p, t
        for t in range(1, loss.size):
            self.place[self.row[t]] = 0
        memset(loss.weight, 0, (loss.size + N_LANES) * sizeof(double))
        memset(loss.sign, 0, (loss.size + N_LANES) * sizeof(double))
        memset(loss.slack, 0, (loss.size + N_LANES) * sizeof(double))
        loss.size, loss.stiffness, loss.cap = 1, 2, INFINITY if squared else 1
        loss.weight[0], loss.sign[0], loss.slack[0] = self.total_weight, 1, 1
        self.shift[0] = 0
        cdef int count = self.n_rows if self.in_order else positives.size
        for p in range(count):
            self.row[p + 1] = p if self.in_order else positives.indices[p]
            self.place[self.row[p + 1]] = p + 1
        self.split_off(count + 1)
        for p in range(positives.size):
            t = self.place[positives.indices[p]]
            loss.weight[t], loss.sign[t] = pos_weight * loss.weight[t], -1

    cdef double best_constant(self) noexcept nogil:
        """Return the best intercept of a label just begun, if it has no weights.

        A smoothed hinge is also centred on the forces that prove it the best.
        """
        cdef Loss* loss = &self.loss
        cdef int t
        cdef double positive = 0, negative = 0
        for t in range(loss.size):
            positive += loss.weight[t] if loss.sign[t] < 0 else 0
            negative += loss.weight[t] if loss.sign[t] > 0 else 0
        if loss.cap == INFINITY:
            return (positive - negative) / (positive + negative)
        for t in range(loss.size):
            self.shift[t] = min(positive, negative) / loss.stiffness
            self.shift[t] /= positive if loss.sign[t] < 0 else max(negative, 1e-300)
            loss.slack[t] += self.shift[t]
        if fabs(positive - negative) <= 1e-12 * negative:
            return 0
        return 1 if positive > negative else -1

    cdef void touch(self, Line column, int* places) noexcept nogil:
        """Give the rows of a column places of their own, and list those, less 1."""
        cdef int p, i, t, new, size = self.loss.size
        cdef int* place = self.place
        cdef int* row = self.row
        for p in range(column.size):
            i = column.indices[p]
            new = place[i] == 0
            t = place[i] + new * size
            place[i], row[size], places[p] = t, i, t - 1
            size += new
        self.split_off(size)

    cdef void split_off(self, int size) noexcept nogil:
        """Make the new places, up to `size`, copies of the untouched row."""
        cdef Loss loss = self.loss
        cdef int t
        cdef double slack = loss.slack[0], shift = self.shift[0], total = 0, weight
        for t in range(loss.size, size):
            weight = self.sample_weight[self.row[t]]
            loss.weight[t], loss.sign[t], loss.slack[t] = weight, 1, slack
            self.shift[t] = shift
            total += weight
        self.loss.size = size
        loss.weight[0] = 0 if size > self.n_rows else max(loss.weight[0] - total, 0)

    cdef inline double force(self, int t) noexcept nogil:
        return clip(self.loss.stiffness * self.loss.slack[t], 0, self.loss.cap)

    cdef double plain_hinge(self) noexcept nogil:
        cdef int t
        cdef double total = 0
        for t in range(self.loss.size):
            total += self.loss.weight[t] * max(self.loss.slack[t] - self.shift[t], 0)
        return total

    cdef void sharpen(self, double factor) noexcept nogil:
        """Narrow the smoothed hinge, and centre it on the present forces.

        The centring is the method of multipliers: it reaches the plain hinge's optimum
        at a width where the problem is still well conditioned. `move` must follow.
        """
        cdef int t
        cdef double shift
        for t in range(self.loss.size):
            shift = self.force(t) / (factor * self.loss.stiffness)
            self.loss.slack[t] += shift - self.shift[t]
            self.shift[t] = shift
        self.loss.stiffness *= factor
