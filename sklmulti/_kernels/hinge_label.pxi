# One label's problem: working sets, steps with a line search, and the certificate.

cdef enum:
    MOST_MODELS = 30  # quadratic models per working set
    MOST_BACKTRACKS = 40
    MOST_STALLS = 8  # working sets in a row that improve neither bound


@cython.final
cdef class LabelSolver:
    """Solves one label after another, reusing its memory."""

    cdef Workspace space
    cdef Rows rows
    cdef Curvature working
    cdef Fista fista
    cdef int n_features
    cdef const double* column_sum
    cdef const double* column_norm
    cdef const double* entry_square
    cdef bint squared, fit_intercept
    cdef double alpha, l2, tol
    cdef double* coef  # of the working features
    cdef double intercept
    cdef double damping  # keeps a step short where few rows have curvature
    cdef double* gradient  # of the loss, in all features, at the balanced forces
    cdef double dual_linear, dual_quadratic  # the dual's sums over those forces
    cdef int n_candidates, n_violators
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
        self.rows = Rows(space, design.weight)
        self.working = Curvature(space, self.rows, d)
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
        """Begin a label from given weights; an intercept of NaN means the best one."""
        self.working.select(NULL, 0)
        self.rows.start(positives, pos_weight, self.squared)
        if not self.fit_intercept:
            intercept = 0
        elif isnan(intercept):
            intercept = self.rows.best_constant()
        self.intercept = intercept
        self.damping, self.fista.lipschitz = P[4], 1
        self.working.select(coef.indices, coef.size)
        memcpy(self.coef, coef.values, coef.size * sizeof(double))
        self.aim(self.coef, self.intercept)
        self.rows.move(1)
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
            goal = max((P[5] if complete else P[6]) * self.gap, P[7] * self.tol)
            if not self.squared and complete and n_iter:
                self.rows.sharpen(P[8] if self.rows.stiffness < P[9] else 1)
            self.descend(goal * self.primal)
            self.update_gradient()
            self.certify()
            n_iter += 1
            stalls += 1
            if self.gap < 0.99 * best_gap or self.primal < (1 - 1e-12) * best_primal:
                stalls = 0
            best_gap, best_primal = min(self.gap, best_gap), min(self.primal, best_primal)
        STAT[2] += n_iter
        return max(n_iter, 1)

    cdef inline Line column(self, int s) noexcept nogil:
        return line_at(&self.working.by_column, self.working.feature[s])

    cdef void aim(self, const double* step, double intercept_step) noexcept nogil:
        cdef int s
        for s in range(self.working.size if step else 0):
            if step[s] != 0:
                add_to(self.rows.moved, step[s], self.column(s))
        self.rows.aim(intercept_step)

    cdef double line_search(self, double slope, double penalty_bend) noexcept nogil:
        """Return a length that lowers the objective enough, or 0 if there is none."""
        cdef int _
        cdef double excess, length = 1
        for _ in range(MOST_BACKTRACKS if slope < 0 else 0):
            excess = self.rows.excess(length) + penalty_bend * length * length
            STAT[3] += 1
            if excess <= -0.9 * length * slope:
                return length
            length *= clip(-0.5 * length * slope / excess, 0.1, 0.7)
        return 0

    cdef inline double intercept_share(self) noexcept nogil:
        """Return the inverse of the curvature in the intercept; 0 if it is fixed."""
        cdef double weight = self.rows.curved_weight + P[10] * self.damping
        return self.fit_intercept / (self.rows.stiffness * weight)

    cdef int descend(self, double goal) except -1 nogil:
        """Minimise over the working features, until their own gap is about `goal`."""
        cdef int s, n_models, k
        cdef double imbalance, slope, squares, intercept_step, length
        cdef double* gradient = self.fista.gradient
        cdef double* loss_gradient = self.scratch
        cdef double* step
        k = self.working.size
        for n_models in range(MOST_MODELS):
            self.working.update()
            self.fista.stiffness = self.rows.stiffness
            self.fista.intercept_share = self.intercept_share()
            imbalance = self.rows.negative_force - self.rows.positive_force
            intercept_step = -imbalance * self.fista.intercept_share
            for s in range(k):
                loss_gradient[s] = dot(self.column(s), self.rows.residual)
                gradient[s] = loss_gradient[s] + (
                    intercept_step * self.rows.stiffness * self.working.mean[s]
                )
            if n_models and self.working_gap(gradient) - imbalance * intercept_step <= goal:
                break

            for s in range(k):
                gradient[s] += self.l2 * self.coef[s]
                self.fista.ridge[s] = self.l2 + self.damping * self.rows.stiffness * (
                    self.entry_square[self.working.feature[s]]
                )
            self.fista.solve(self.coef, self.alpha, P[11])
            STAT[1] += 1
            step = self.fista.step
            intercept_step -= self.fista.coupling(step)
            slope, squares = imbalance * intercept_step, 0
            for s in range(k):
                slope += step[s] * (loss_gradient[s] + self.l2 * self.coef[s])
                slope += self.alpha * absolute_change(self.coef[s], step[s])
                squares += step[s] * step[s]
            self.aim(step, intercept_step)
            length = self.line_search(slope, self.l2 * squares / 2)
            if length == 0:
                break
            for s in range(k):
                self.coef[s] += length * step[s]
            self.intercept += length * intercept_step
            self.rows.move(length)
            if length == 1:
                self.damping = max(P[12] * self.damping, 1e-10)
            else:
                self.damping = min(max(self.damping, P[13]) * P[14] / length, 1e10)
            self.space.spend(2.0 * self.working.n_entries + 10.0 * self.rows.size)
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
            self.rows.loss - (1 - shrink) * self.rows.quadratic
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
        cdef double imbalance = self.rows.negative_force - self.rows.positive_force
        cdef double step = -imbalance * self.intercept_share(), length
        if fabs(imbalance) > P[15] * self.tol * self.rows.positive_force and step != 0:
            self.aim(NULL, step)
            length = self.line_search(imbalance * step, 0)
            self.intercept += length * step
            self.rows.move(length)

    cdef int update_gradient(self) except -1 nogil:
        """Make the forces feasible for the dual, and take the gradient they give."""
        cdef int j, t, i, n_pulling = 0, n_apart = 0
        cdef double positive_scale = 1, negative_scale = 1, force, squares = 0
        cdef Line row
        self.settle_intercept()
        cdef double positive = self.rows.positive_force, negative = self.rows.negative_force
        if self.fit_intercept and positive > negative:
            positive_scale = negative / positive
        elif self.fit_intercept and negative > positive:
            negative_scale = positive / negative

        # Count the force of the untouched rows on every row, through the column sums;
        # then only the rows whose force differs from it need be read.
        cdef double common = negative_scale * self.rows.force(self.rows.slack[0])
        if self.rows.size > self.rows.n_rows:
            common = 0
        for j in range(self.n_features):
            self.gradient[j] = common * self.column_sum[j]
        for t in range(self.rows.size):
            force = self.rows.force(self.rows.slack[t])
            force *= -positive_scale if 0 < t <= self.rows.n_positive else negative_scale
            squares += self.rows.weight[t] * force * force
            i = self.rows.row[t]
            if t > 0:
                force = self.rows.weight[t] * force - self.rows.sample_weight[i] * common
                if force != 0:
                    row = line_at(&self.working.by_row, i)
                    add_to(self.gradient, force, row)
                    self.space.spend(row.size)
        self.dual_linear = positive_scale * positive + negative_scale * negative
        self.dual_quadratic = squares / 4 if self.squared else 0
        return self.space.spend(self.n_features)

    cdef void certify(self) noexcept nogil:
        """Set `gap`, and list the support and the features that press to join it."""
        cdef int j, s = 0, count = 0, stop, first = 0
        cdef double size, largest = 0, squares = 0, near = P[16] * self.alpha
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
            self.rows.loss if self.squared else self.rows.plain_hinge()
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
        cdef int room = <int> (P[17] + P[18] * n_support + P[19] * sqrt(self.rows.positive_force))
        if n_others > room:
            cut = nth_largest(self.scratch, n_others, room - 1)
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


cdef double nth_largest(double* values, int size, int n) noexcept nogil:
    """Quickselect, counting from 0. It reorders `values`."""
    cdef int low = 0, high = size - 1, i, j
    cdef double pivot
    while low < high:
        pivot, i, j = values[n], low, high
        while i <= j:
            while values[i] > pivot:
                i += 1
            while values[j] < pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low = i if j < n else low
        high = j if n < i else high
    return values[n]
