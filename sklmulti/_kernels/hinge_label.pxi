# One label's problem: working sets, steps with a line search, and the certificate.

cdef enum:
    MOST_MODELS = 30  # quadratic models per working set
    MOST_LENGTHS = 60
    MOST_STALLS = 8  # working sets in a row that improve neither bound
cdef double NEAR = 0.9  # of alpha: a feature with such a gradient may soon violate it
cdef double STIFFEST = 1e4  # of the smoothed hinge; from there on it is only recentred


@cython.final
cdef class LabelSolver:
    """Solves one label after another, reusing its memory."""

    cdef Workspace space
    cdef Rows rows
    cdef Loss* loss
    cdef WorkingSet working
    cdef Fista fista
    cdef int n_features
    cdef const double* column_sum
    cdef const double* column_norm
    cdef const double* entry_square
    cdef bint squared, fit_intercept
    cdef double alpha, l2, tol
    cdef double* coef  # of the working features
    cdef double intercept
    # Made-up curvature, in rows of `unit_weight`, keeps steps short where few real rows
    # have any. It grows when a step has to be cut, and fades otherwise.
    cdef double damping, unit_weight
    cdef double* gradient  # of the loss, in all features, at the balanced forces
    cdef double dual_linear, dual_quadratic  # the dual's sums over those forces
    cdef int* pulling  # the rows that it is summed over
    cdef double* pull
    cdef int n_candidates
    cdef int* candidate
    cdef double* priority
    cdef double* scratch
    cdef double primal, gap  # the objective, and its relative duality gap

    def __init__(self, Workspace space, design, settings):
        cdef const double[::1] column_sum = design.column_sum
        cdef const double[::1] column_norm = design.column_norm
        cdef const double[::1] entry_square = design.entry_square
        cdef int d = len(column_sum)
        self.space, self.n_features = space, d
        self.column_sum, self.column_norm = &column_sum[0], &column_norm[0]
        self.entry_square = &entry_square[0]
        full = np.diff(design.by_column.indptr).max() == len(design.weight)
        self.rows = Rows(space, design.weight, full)
        self.loss, self.unit_weight = &self.rows.loss, min(self.rows.total_weight, 1)
        self.pulling = space.ints(self.rows.n_rows + 1)
        self.pull = space.doubles(self.rows.n_rows + 1)
        self.working = WorkingSet(space, self.rows, d)
        self.working.by_row = space.lines(design.by_row, d)
        self.working.by_column = space.lines(design.by_column, self.rows.n_rows)
        self.fista = Fista(space, self.working, d)
        self.squared, self.fit_intercept = settings.squared, design.fit_intercept
        self.l2, self.tol = settings.l2, settings.tol
        self.coef, self.gradient = space.doubles(d), space.doubles(d)
        self.candidate, self.priority = space.ints(d), space.doubles(d)
        self.scratch = space.doubles(d)

    cdef int start(
        self, Line positives, double pos_weight, Line coef, double intercept
    ) except -1 nogil:
        """Begin a label from given weights; one that is not finite means the best intercept."""
        self.working.select(NULL, 0)
        self.rows.start(positives, pos_weight, self.squared)
        if not self.fit_intercept:
            intercept = 0
        elif not isfinite(intercept):
            intercept = self.rows.best_constant()
        self.intercept = intercept
        self.damping, self.fista.lipschitz = 0.05, 1
        self.working.select(coef.indices, coef.size)
        memcpy(self.coef, coef.values, coef.size * sizeof(double))
        self.aim(self.coef, self.intercept)
        move(self.loss, 1)
        return self.update_gradient()

    cdef int solve(self, double alpha, int max_iter) except -1 nogil:
        """Iterate until the gap is within `tol`, and return the number of iterations."""
        cdef int n_iter = 0, stalls = 0
        cdef double goal, best_gap = INFINITY, best_primal = INFINITY
        cdef bint complete
        self.alpha = alpha
        self.certify()
        while self.gap > self.tol and n_iter < max_iter and stalls < MOST_STALLS:
            complete = self.choose_features()
            # A working set that lacks violators is not worth solving well.
            goal = max((0.02 if complete else 0.3) * self.gap, 0.8 * self.tol)
            if not self.squared and complete and n_iter:
                self.rows.sharpen(2 if self.loss.stiffness < STIFFEST else 1)
            self.descend(goal * self.primal)
            self.update_gradient()
            self.certify()
            n_iter += 1
            stalls += 1
            if self.gap < 0.99 * best_gap or self.primal < (1 - 1e-12) * best_primal:
                stalls = 0
            best_gap, best_primal = min(self.gap, best_gap), min(self.primal, best_primal)
        return max(n_iter, 1)

    cdef void aim(self, const double* step, double intercept_step) noexcept nogil:
        """Tell the rows how a step, or none, in the weights would move their scores."""
        cdef int s
        memset(self.loss.moved, 0, (self.loss.size + N_LANES) * sizeof(double))
        self.loss.moved_all = intercept_step
        for s in range(self.working.size if step else 0):
            if step[s] != 0:
                add_to(self.loss.moved + 1, step[s], self.working.column[s])

    cdef double line_search(self, double slope, double l2_bend) noexcept nogil:
        """Return 1 if the whole step pays, else about the best length; 0 if none does.

        A length that only paid would stop short of the row that blocks the step, so
        the next model would not know of that row either.
        """
        cdef int _
        cdef double length = 1, low = 0, high = 1, gain, derivative
        cdef Excess excess
        for _ in range(MOST_LENGTHS if slope < 0 else 0):
            measure_excess(self.loss, length, &excess)
            gain = -length * (slope + l2_bend * length / 2) - excess.value
            derivative = slope + l2_bend * length + excess.slope
            if length == 1 and (gain >= -0.13 * slope or derivative <= 0):
                return 1
            if gain > 0 and fabs(derivative) <= -0.1 * slope:
                return length
            low, high = (length, high) if derivative < 0 else (low, length)
            length -= derivative / (excess.bend + l2_bend)
            if not low < length < high:
                length = (low + high) / 2 if low else high / 4
        return low

    cdef inline double intercept_share(self) noexcept nogil:
        """Return the inverse of the curvature in the intercept; 0 if it is fixed."""
        cdef double weight = self.loss.curved_weight + self.damping * self.unit_weight
        return self.fit_intercept / (self.loss.stiffness * weight)

    cdef int descend(self, double goal) except -1 nogil:
        """Minimise over the working features, until their own gap is about `goal`."""
        cdef int s, n_models, k
        cdef double imbalance, slope, squares, intercept_step, length, damping
        cdef double* gradient = self.fista.gradient
        cdef double* loss_gradient = self.scratch
        cdef double* step
        k = self.working.size
        move(self.loss, 0)
        for n_models in range(MOST_MODELS):
            self.working.update(loss_gradient)
            self.fista.stiffness = self.loss.stiffness
            self.fista.intercept_share = self.intercept_share()
            imbalance = self.loss.imbalance
            intercept_step = -imbalance * self.fista.intercept_share
            for s in range(k):
                gradient[s] = loss_gradient[s] + (
                    intercept_step * self.loss.stiffness * self.working.mean[s]
                )
            if n_models and self.working_gap(gradient) - imbalance * intercept_step <= goal:
                break

            damping = self.damping * self.unit_weight * self.loss.stiffness
            for s in range(k):
                gradient[s] += self.l2 * self.coef[s]
                self.fista.ridge[s] = self.l2 + (
                    damping * self.entry_square[self.working.feature[s]]
                )
            self.fista.solve(self.coef, self.alpha)
            step = self.fista.step
            intercept_step -= self.fista.coupling(step)
            slope, squares = imbalance * intercept_step, 0
            for s in range(k):
                slope += step[s] * (loss_gradient[s] + self.l2 * self.coef[s])
                slope += self.alpha * absolute_change(self.coef[s], step[s])
                squares += step[s] * step[s]
            self.aim(step, intercept_step)
            length = self.line_search(slope, self.l2 * squares)
            if length == 0:
                break
            for s in range(k):
                self.coef[s] += length * step[s]
            self.intercept += length * intercept_step
            move(self.loss, length)
            if length == 1:
                self.damping = max(0.3 * self.damping, 1e-10)
            else:
                self.damping = min(4 * max(self.damping, 1e-5), 1e10)
        return 0

    cdef double working_gap(self, const double* gradient) noexcept nogil:
        """Estimate the gap of the smooth problem on the working features alone."""
        cdef int s
        cdef double largest = 0, squares = 0, product = 0
        for s in range(self.working.size):
            largest = max(largest, fabs(gradient[s]))
            squares += max(fabs(gradient[s]) - self.alpha, 0) ** 2
            product += gradient[s] * self.coef[s]
        cdef double shrink = 1 - self.alpha / largest if largest > self.alpha else 0
        cdef double gap = (1 - shrink) * product + shrink * (
            self.loss.value - (1 - shrink) * self.loss.quadratic
        )
        if self.l2 > 0:
            gap = min(gap, product + squares / (2 * self.l2))
        return self.penalty() + gap

    cdef double penalty(self) noexcept nogil:
        cdef int s
        cdef double total = 0
        for s in range(self.working.size):
            total += fabs(self.coef[s]) * (self.alpha + self.l2 * fabs(self.coef[s]) / 2)
        return total

    cdef void settle_intercept(self) noexcept nogil:
        """Step towards the best intercept, so that balancing changes the forces little."""
        cdef double imbalance = self.loss.imbalance
        cdef double step = -imbalance * self.intercept_share(), length
        if fabs(imbalance) > 1e-6 * self.tol * self.loss.force and step != 0:
            self.aim(NULL, step)
            length = self.line_search(imbalance * step, 0)
            self.intercept += length * step
            move(self.loss, length)

    cdef int update_gradient(self) except -1 nogil:
        """Make the forces feasible for the dual, and take the gradient they give."""
        cdef int j, t, count = 0
        cdef double force, squares = 0
        cdef double scale[2]  # of the negative rows' forces, and of the positive ones'
        cdef Line row
        self.settle_intercept()
        cdef Loss loss = self.loss[0]
        cdef double negative = (loss.force + loss.imbalance) / 2
        cdef double positive = (loss.force - loss.imbalance) / 2
        scale[0] = positive / negative if self.fit_intercept and negative > positive else 1
        scale[1] = negative / positive if self.fit_intercept and positive > negative else 1

        # Count the force of the untouched rows on every row, through the column sums;
        # then only the rows whose force differs from it need be read.
        cdef double common = scale[0] * self.rows.force(0)
        if loss.size > self.rows.n_rows:
            common = 0
        set_multiple(self.gradient, common, self.column_sum, self.n_features)
        for t in range(loss.size):
            force = scale[loss.sign[t] < 0] * loss.residual[t]
            squares += force * force / (loss.weight[t] + 1e-300)
            force -= common * self.rows.sample_weight[self.rows.row[t]]
            self.pulling[count], self.pull[count] = self.rows.row[t], force
            count += (force != 0) & (t > 0)
        for j in range(count):
            row = line_at(&self.working.by_row, self.pulling[j])
            add_to(self.gradient, self.pull[j], row)
            self.space.spend(row.size)
        self.dual_linear = scale[0] * negative + scale[1] * positive
        self.dual_quadratic = squares / 4 if self.squared else 0
        return self.space.spend(self.n_features)

    cdef void certify(self) noexcept nogil:
        """Set `gap`, and list the support and the features that press to join it."""
        cdef int j, s = 0, count = 0, stop, first = 0
        cdef double size, largest = 0, squares = 0, near = NEAR * self.alpha
        cdef const double* gradient = self.gradient
        for s in range(self.working.size + 1):
            if s < self.working.size and self.coef[s] == 0:
                continue
            stop = self.working.feature[s] if s < self.working.size else self.n_features
            for j in range(first, stop):
                if fabs(gradient[j]) > near:
                    self.candidate[count] = j
                    self.priority[count] = (fabs(gradient[j]) - self.alpha) / self.column_norm[j]
                    count += 1
            if s < self.working.size:
                self.candidate[count], self.priority[count] = stop, INFINITY
                count += 1
            first = stop + 1
        self.n_candidates = count
        for j in range(count):
            size = fabs(gradient[self.candidate[j]])
            largest = max(largest, size)
            squares += max(size - self.alpha, 0) ** 2

        cdef double scale = self.alpha / largest if largest > self.alpha else 1
        cdef double dual = scale * (self.dual_linear - scale * self.dual_quadratic)
        if self.l2 > 0:
            dual = max(dual, self.dual_linear - self.dual_quadratic - squares / (2 * self.l2))
        self.primal = self.penalty() + (
            self.loss.value if self.squared else self.rows.plain_hinge()
        )
        self.gap = clip(1 - dual / self.primal, 0, 1) if self.primal != 0 else 0
        if isnan(dual) or not isfinite(self.primal):
            self.gap = 1

    cdef int choose_features(self) except -1 nogil:
        """Work on the support and the worst violators. Say if that is all of them."""
        cdef int q, s, size = 0, n_support = 0, n_others = 0
        cdef double cut = -INFINITY
        for q in range(self.n_candidates):
            if self.priority[q] == INFINITY:
                n_support += 1
            else:
                self.scratch[n_others] = self.priority[q]
                n_others += 1
        # Labels with more to explain get more; small sets touch few rows.
        cdef double room = 5 + 0.6 * n_support + sqrt(self.loss.force / 2)
        if n_others > room:
            cut = nth_largest(self.scratch, n_others, <int> (room + 1e-6) - 1)
            cut -= 1e-9 * fabs(cut)  # ties go in together, whatever their rounding
        for q in range(self.n_candidates):
            if self.priority[q] >= cut:
                s = self.working.slot[self.candidate[q]]
                self.scratch[size] = self.coef[s] if s >= 0 else 0
                self.candidate[size] = self.candidate[q]
                size += 1
        memcpy(self.coef, self.scratch, size * sizeof(double))
        self.working.select(self.candidate, size)
        return cut <= 0


cdef inline double absolute_change(double value, double step) noexcept nogil:
    """Return |value + step| - |value|, accurately for a tiny step."""
    if value * (value + step) > 0:
        return step if value > 0 else -step
    return fabs(value + step) - fabs(value)


cdef dispatched set_multiple(
    double* out, double factor, const double* values, int size
) noexcept nogil:
    cdef int j
    for j in range(size):
        out[j] = factor * values[j]
