# The loss of one label, row by row.
#
# Both losses are one family: a row of slack z = 1 - margin + shift pulls with the
# force v = clip(stiffness * z, 0, cap), and loses v * (z - v / (2 * stiffness)).
# The squared hinge has stiffness 2 and no cap. A smoothed hinge has cap 1 and width
# 1 / stiffness; `sharpen` narrows it.

@cython.final
cdef class Rows:
    """The positive rows, the negatives that a working feature has touched, and the rest.

    Untouched negatives all have the same margin, so they are one weighted row, at
    place 0. Arrays go by place, but for `residual` and `moved`, which go by row.
    """

    cdef int n_rows, size, n_positive
    cdef double stiffness, cap, total_weight
    cdef const double* sample_weight
    cdef int* row
    cdef int* place  # of each row; 0 while it is untouched
    cdef double* weight
    cdef double* slack
    cdef double* shift
    cdef double* direction  # of the slack, along the step being tried
    cdef double* residual  # derivative of the loss in a row's score
    cdef double* moved  # change of a row's score by the step, less the intercept's
    # Sums that `move` keeps: of the forces on each class, of the weights of the rows
    # that have curvature, of force**2 / (2 * stiffness), and of the loss.
    cdef double positive_force, negative_force, curved_weight, quadratic, loss

    def __init__(self, Workspace space, const double[::1] sample_weight):
        cdef int n = len(sample_weight)
        self.n_rows, self.sample_weight = n, &sample_weight[0]
        self.total_weight = np.sum(sample_weight)
        self.row, self.place = space.ints(n + 1), space.ints(n + 1)
        self.weight, self.slack = space.doubles(n + 1), space.doubles(n + 1)
        self.shift, self.direction = space.doubles(n + 1), space.doubles(n + 1)
        self.residual, self.moved = space.doubles(n + 1), space.doubles(n + 1)
        self.row[0] = n

    cdef void start(self, Line positives, double pos_weight, bint squared) noexcept nogil:
        """Begin a label, with every score at 0."""
        cdef int t
        for t in range(1, self.size):
            self.place[self.row[t]] = 0
        self.size, self.n_positive = 1, positives.size
        self.stiffness, self.cap = 2, INFINITY if squared else 1
        self.weight[0], self.slack[0], self.shift[0] = self.total_weight, 1, 0
        self.touch(positives)
        for t in range(1, self.size):
            self.weight[t] *= pos_weight

    cdef double best_constant(self) noexcept nogil:
        """Return the best intercept of a label just begun, if it has no weights.

        A smoothed hinge is also centred on the forces that prove it the best.
        """
        cdef int t
        cdef double positive = 0, negative = self.weight[0]
        for t in range(1, self.size):
            positive += self.weight[t]
        if self.cap == INFINITY:
            return (positive - negative) / (positive + negative)
        for t in range(self.size):
            self.shift[t] = min(positive, negative) / (positive if t else negative)
            self.shift[t] /= self.stiffness
            self.slack[t] += self.shift[t]
        if fabs(positive - negative) <= 1e-12 * negative:
            return 0
        return 1 if positive > negative else -1

    cdef void touch(self, Line column) noexcept nogil:
        """Give the rows of a column places of their own."""
        cdef int p, i, t, size = self.size
        cdef double pull = self.force(self.slack[0]), split_off = 0
        if size > self.n_rows:
            return
        for p in range(column.size):
            i = column.indices[p]
            self.row[size] = i
            size += self.place[i] == 0
        for t in range(self.size, size):
            i = self.row[t]
            self.place[i], self.weight[t] = t, self.sample_weight[i]
            self.slack[t], self.shift[t] = self.slack[0], self.shift[0]
            self.residual[i] = self.weight[t] * pull
            split_off += self.weight[t]
        self.size = size
        self.weight[0] = 0 if size > self.n_rows else max(self.weight[0] - split_off, 0)

    cdef inline double force(self, double slack) noexcept nogil:
        return clip(self.stiffness * slack, 0, self.cap)

    cdef inline bint curved(self, int t) noexcept nogil:
        # Rows on a kink count, so that rounding does not decide.
        cdef double pull = self.stiffness * self.slack[t]
        return (pull > -1e-11) & (pull < self.cap + 1e-11)

    cdef void aim(self, double intercept_step) noexcept nogil:
        """Turn `moved`, which this clears, into the direction of the slacks."""
        cdef int t
        for t in range(self.size):
            self.direction[t] = self.moved[self.row[t]] + intercept_step
            self.moved[self.row[t]] = 0
        for t in range(1, self.n_positive + 1):
            self.direction[t] = -self.direction[t]

    cdef double excess(self, double length) noexcept nogil:
        """Return how far the loss, `length` along the direction, is above its tangent.

        Unlike a difference of two losses, this stays accurate for tiny steps.
        """
        cdef int t
        cdef double slack, before, after, total = 0, half = 0.5 / self.stiffness
        for t in range(self.size):
            slack = self.slack[t] + length * self.direction[t]
            before, after = self.force(self.slack[t]), self.force(slack)
            total += self.weight[t] * (after - before) * (slack - (before + after) * half)
        return total

    cdef void move(self, double length) noexcept nogil:
        """Go `length` along the direction, and update the residuals and the sums."""
        self.curved_weight = self.quadratic = self.loss = 0
        self.positive_force = self.move_class(length, 1, self.n_positive + 1, -1)
        self.negative_force = self.move_class(length, 0, 1, 1)
        self.negative_force += self.move_class(length, self.n_positive + 1, self.size, 1)

    cdef double move_class(
        self, double length, int first, int stop, double sign
    ) noexcept nogil:
        cdef int t
        cdef double stiffness = self.stiffness, cap = self.cap, slack, pull, force
        cdef double total = 0, squares = 0, work = 0, curved = 0
        for t in range(first, stop):
            slack = self.slack[t] + length * self.direction[t]
            self.slack[t] = slack
            curved += self.weight[t] * <double> self.curved(t)
            pull = clip(stiffness * slack, 0, cap)
            force = self.weight[t] * pull
            self.residual[self.row[t]] = sign * force
            total += force
            squares += force * pull
            work += force * slack
        self.curved_weight += curved
        self.quadratic += squares / (2 * stiffness)
        self.loss += work - squares / (2 * stiffness)
        return total

    cdef double plain_hinge(self) noexcept nogil:
        cdef int t
        cdef double total = 0
        for t in range(self.size):
            total += self.weight[t] * clip(self.slack[t] - self.shift[t], 0, INFINITY)
        return total

    cdef void sharpen(self, double factor) noexcept nogil:
        """Narrow the smoothed hinge, and centre it on the present forces.

        The centring is the method of multipliers: it reaches the plain hinge's optimum
        at a width where the problem is still well conditioned.
        """
        cdef int t
        cdef double shift
        for t in range(self.size):
            shift = self.force(self.slack[t]) / (factor * self.stiffness)
            self.slack[t] += shift - self.shift[t]
            self.shift[t] = shift
        self.stiffness *= factor
        self.move(0)
