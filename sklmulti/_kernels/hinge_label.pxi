# One label's problem: working sets, and steps on each with a line search.

cdef enum:
    MOST_MODELS = 30  # quadratic models per working set
    MOST_STALLS = 8  # working sets in a row that improve neither objective nor gap
cdef double STIFFEST = 1e4  # of the smoothed hinge; from there on it is only recentred


@cython.final
cdef class LabelSolver:
    """Solves one label after another, reusing its memory."""

    cdef Rows rows
    cdef Loss* loss
    cdef WorkingSet working
    cdef Fista fista
    cdef Dual dual
    cdef const double* entry_square
    cdef bint squared, fit_intercept
    cdef double alpha, l2, tol
    cdef double* coef  # of the working features
    cdef double intercept
    # Made-up curvature, in rows of `unit_weight`, keeps steps short where few real
    # rows have any. It grows when a step has to be cut, and fades otherwise.
    cdef double damping, unit_weight
    cdef double* scratch
    cdef double primal, gap  # the objective, and its relative duality gap

    def __init__(self, Workspace space, design, settings):
        cdef int d = len(design.offset)
        has_full_column = np.diff(design.by_column.indptr).max() == len(design.weight)
        self.rows = Rows(space, design.weight, has_full_column)
        self.loss, self.unit_weight = &self.rows.loss, min(self.rows.total_weight, 1)
        self.working = WorkingSet(space, self.rows, design)
        self.fista = Fista(space, self.working, d)
        self.dual = Dual(space, self.rows, self.working, design)
        self.entry_square = data_of(design.entry_square)
        self.squared, self.fit_intercept = settings.squared, design.fit_intercept
        self.l2, self.tol = settings.l2, settings.tol
        self.coef, self.scratch = space.doubles(d), space.doubles(d)

    cdef int start(
        self, Line positives, double pos_weight, Line coef, double intercept
    ) except -1 nogil:
        """Begin a label from given weights, and a given intercept if that is finite."""
        self.rows.start(positives, pos_weight, self.squared)
        if not self.fit_intercept:
            intercept = 0
        elif not isfinite(intercept):
            intercept = self.rows.best_constant()
        self.intercept, self.damping, self.fista.lipschitz = intercept, 0.05, 1
        self.working.select(coef.indices, coef.size)
        memcpy(self.coef, coef.values, coef.size * sizeof(double))
        self.aim(self.coef, intercept)
        move(self.loss, 1)
        self.settle_intercept()
        return self.dual.update()

    cdef int solve(self, double alpha, int max_iter) except -1 nogil:
        """Iterate until the gap is within `tol`; return the number of iterations."""
        cdef int n_iter = 0, stalls = 0
        cdef double goal, best_gap = INFINITY, best_primal = INFINITY
        cdef bint complete
        self.alpha = alpha
        self.certify()
        while self.gap > self.tol and n_iter < max_iter and stalls < MOST_STALLS:
            complete = self.choose_features()
            # A working set that lacks violators is not worth solving well.
            goal = (0.02 if complete else 0.3) * self.gap
            goal = max(goal, (0.8 if self.squared else 0.3) * self.tol)
            if not self.squared and complete and self.smoothing_holds_back():
                self.rows.sharpen(2 if self.loss.stiffness < STIFFEST else 1)
            self.descend(goal * self.primal, self.squared and n_iter < 10)
            self.settle_intercept()
            self.dual.update()
            self.certify()
            n_iter += 1
            stalls += 1
            if self.gap < 0.99 * best_gap or self.primal < (1 - 1e-12) * best_primal:
                stalls = 0
            best_gap = min(self.gap, best_gap)
            best_primal = min(self.primal, best_primal)
        return max(n_iter, 1)

    cdef void certify(self) noexcept nogil:
        cdef Line coef = Line(self.coef, self.working.feature, self.working.size, False)
        self.dual.list_candidates(coef, self.alpha)
        cdef double bound = self.dual.bound(self.alpha, self.l2)
        cdef double loss = self.loss.value if self.squared else self.rows.plain_hinge()
        self.primal = loss + self.penalty()
        self.gap = clip(1 - bound / self.primal, 0, 1) if self.primal != 0 else 0
        if isnan(bound) or not isfinite(self.primal):
            self.gap = 1

    cdef bint smoothing_holds_back(self) noexcept nogil:
        """Whether the smoothed hinge is solved too well to account for the gap.

        Sharpening it any sooner leaves a stiff problem far from its solution.
        """
        cdef int s
        for s in range(self.working.size):
            self.scratch[s] = self.dual.gradient[self.working.feature[s]]
        return self.working_gap(self.scratch) <= 0.5 * self.gap * self.primal

    cdef double penalty(self) noexcept nogil:
        cdef int s
        cdef double size, total = 0
        for s in range(self.working.size):
            size = fabs(self.coef[s])
            total += size * (self.alpha + self.l2 * size / 2)
        return total

    cdef int choose_features(self) except -1 nogil:
        """Work on the support and the worst violators. Say if that is all of them."""
        cdef int q, s, size = 0, n_others = 0, n_candidates = self.dual.n_candidates
        cdef int* candidate = self.dual.candidate
        cdef const double* priority = self.dual.priority
        cdef double room, cut = -INFINITY
        for q in range(n_candidates):
            self.scratch[n_others] = priority[q]
            n_others += priority[q] < INFINITY
        # Small sets touch few rows; a label with more to explain gets a larger one.
        room = 5 + 0.6 * (n_candidates - n_others) + sqrt(self.loss.force / 2)
        room = max(room, (n_others - 2000) / 6.0)
        if n_others > room:
            cut = nth_largest(self.scratch, n_others, <int> (room + 1e-6) - 1)
            cut -= 1e-9 * fabs(cut)  # ties go in together, whatever their rounding
        for q in range(n_candidates):
            if priority[q] >= cut:
                s = self.working.slot[candidate[q]]
                self.scratch[size] = self.coef[s] if s >= 0 else 0
                candidate[size] = candidate[q]
                size += 1
        memcpy(self.coef, self.scratch, size * sizeof(double))
        self.working.select(candidate, size)
        return cut <= 0

    cdef int descend(self, double goal, bint easy) except -1 nogil:
        """Minimise over the working features, until their own gap is about `goal`."""
        cdef int s, n_models
        cdef double intercept_step, gap, shift, damping, length
        cdef double* gradient = self.fista.gradient
        cdef double* loss_gradient = self.scratch
        move(self.loss, 0)
        for n_models in range(MOST_MODELS):
            self.working.update(loss_gradient)
            self.fista.stiffness = self.loss.stiffness
            self.fista.intercept_share = self.intercept_share()
            # The model's gradient is the one after the intercept's own step.
            intercept_step = -self.loss.imbalance * self.fista.intercept_share
            shift = intercept_step * self.loss.stiffness
            for s in range(self.working.size):
                gradient[s] = loss_gradient[s] + shift * self.working.mean[s]
            gap = self.working_gap(gradient) - self.loss.imbalance * intercept_step
            if n_models and gap <= goal:
                break

            damping = self.damping * self.unit_weight * self.loss.stiffness
            for s in range(self.working.size):
                gradient[s] += self.l2 * self.coef[s]
                self.fista.ridge[s] = (
                    self.l2 + damping * self.entry_square[self.working.feature[s]]
                )
            self.fista.solve(self.coef, self.alpha)
            intercept_step -= self.fista.coupling(self.fista.step)
            length = self.take_step(self.fista.step, intercept_step, loss_gradient)
            # On an easy problem a whole step leaves about a third of the gap.
            if length == 0 or (easy and length == 1 and gap <= 3 * goal):
                break
        return 0

    cdef double take_step(
        self, const double* step, double intercept_step, const double* loss_gradient
    ) noexcept nogil:
        """Go as far along a step as pays, and return that length."""
        cdef int s
        cdef double slope = self.loss.imbalance * intercept_step, squares = 0
        for s in range(self.working.size):
            slope += step[s] * (loss_gradient[s] + self.l2 * self.coef[s])
            slope += self.alpha * absolute_change(self.coef[s], step[s])
            squares += step[s] * step[s]
        self.aim(step, intercept_step)
        cdef double length = line_search(self.loss, slope, self.l2 * squares)
        if length == 0:
            return 0
        for s in range(self.working.size):
            self.coef[s] += length * step[s]
        self.intercept += length * intercept_step
        move(self.loss, length)
        if length == 1:
            self.damping = max(0.3 * self.damping, 1e-10)
        else:
            self.damping = min(4 * max(self.damping, 1e-5), 1e10)
        return length

    cdef void settle_intercept(self) noexcept nogil:
        """Step towards the best intercept, so that the dual's forces balance."""
        cdef double imbalance = self.loss.imbalance
        cdef double step = -imbalance * self.intercept_share(), length
        if fabs(imbalance) > 1e-6 * self.tol * self.loss.force and step != 0:
            self.aim(NULL, step)
            length = line_search(self.loss, imbalance * step, 0)
            if length:
                self.intercept += length * step
                move(self.loss, length)

    cdef void aim(self, const double* step, double intercept_step) noexcept nogil:
        """Tell the rows how a step, or none, in the weights would move their scores."""
        cdef int s
        memset(self.loss.moved, 0, (self.loss.size + N_LANES) * sizeof(double))
        self.loss.moved_all = intercept_step
        for s in range(self.working.size if step else 0):
            if step[s] != 0:
                add_to(self.loss.moved + 1, step[s], self.working.column[s])

    cdef inline double intercept_share(self) noexcept nogil:
        """Return the inverse of the curvature in the intercept; 0 if it is fixed."""
        cdef double weight = self.loss.curved_weight + self.damping * self.unit_weight
        return self.fit_intercept / (self.loss.stiffness * weight)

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


cdef inline double absolute_change(double value, double step) noexcept nogil:
    """Return |value + step| - |value|, accurately for a tiny step."""
    if value * (value + step) > 0:
        return step if value > 0 else -step
    return fabs(value + step) - fabs(value)
