# One label's problem: working sets, and steps on each with a line search.

cdef enum:
    MAX_MODELS = 30  # quadratic models per working set
    MAX_STALLS = 8  # working sets in a row that improve neither objective nor gap
    EASY_ITERATIONS = 10  # a label that takes more is not trusted to converge quickly
    MAX_PRICES = 8  # doublings in the search for the violators to waive

# A working set is solved to a share of the present gap: roughly if it lacks violators.
cdef double COMPLETE_SET_GOAL = 0.005, PARTIAL_SET_GOAL = 0.3
# An L2 penalty makes that cheap, and the next set is then spared false violators.
cdef double PARTIAL_SET_GOAL_WITH_L2 = 0.03
# But never further than to a share of `tol`. A smoothing leaves a gap of its own.
cdef double EXACT_LOSS_GOAL = 0.8, SMOOTHED_LOSS_GOAL = 0.3
# New features per working set: a few, a share of the support, and a share of the
# violators beyond a number that only large problems reach.
cdef double MIN_GROWTH = 5, SUPPORT_GROWTH = 0.6
cdef double MANY_VIOLATORS = 2000, VIOLATORS_PER_FEATURE = 6
# With an L2 penalty, violators may stay out that cause this share of the allowed gap.
cdef double WAIVED_SHARE = 0.7
# An L1 penalty far below the gradient of one row is reached from there in stages.
cdef double STAGE_RATIO = 10, STAGE_TOL = 0.003, STAGE_SHARE = 0.3
cdef double FIRST_DAMPING = 0.05, DAMPING_DECAY = 0.3, DAMPING_GROWTH = 4


@cython.final
cdef class LabelSolver:
    """Solves one label after another, reusing its memory."""

    cdef Loss loss
    cdef Terms* terms
    cdef ActiveRows rows
    cdef WorkingSet working
    cdef Fista fista
    cdef Dual dual
    cdef const double* entry_square
    cdef const double* occupied
    cdef double max_entries
    cdef int last_exit  # the iteration from which `max_entries` no longer holds
    cdef bint fit_intercept
    cdef double alpha, l2, tol, stage_tol, row_gradient
    cdef double* coef  # of the working features
    cdef double intercept
    cdef double tilt  # the slope of the intercept's penalty, on the side where it began
    # Made-up curvature, in rows of `unit_weight`, keeps steps short where few real
    # rows have any. It grows when a step has to be cut, and fades otherwise.
    cdef double damping, unit_weight
    cdef double* scratch
    cdef double primal, gap  # the objective, and its relative duality gap

    def __init__(self, Workspace space, design, settings):
        cdef int n = len(design.weight), d = len(design.offset)
        self.loss = (SquaredHinge if settings.squared else SmoothedHinge)(space, n)
        self.terms = &self.loss.terms
        self.rows = ActiveRows(space, self.loss, design.weight, design.dense_rows.size)
        self.working = WorkingSet(space, self.rows, design)
        self.fista = Fista(space, self.working, d)
        self.dual = Dual(space, self.working, design)
        self.entry_square = space.vector("entry_square", design.entry_square, d)
        self.occupied = space.vector("occupied", design.occupied, d)
        self.max_entries = settings.max_entries
        self.unit_weight, self.row_gradient = design.unit, design.row_gradient
        self.fit_intercept, self.tol = design.fit_intercept, settings.tol
        self.coef, self.scratch = space.doubles(d), space.doubles(d)

    cdef int start(
        self, Line positives, double pos_weight, Line coef, double intercept,
        double intercept_l1,
    ) except -1 nogil:
        """Begin a label from given weights, and a given intercept if that is finite."""
        cdef int s
        self.rows.start(positives, pos_weight)
        if not self.fit_intercept:
            intercept = 0
        elif not isfinite(intercept):
            intercept = self.loss.best_intercept()
        self.intercept, self.damping, self.fista.lipschitz = intercept, FIRST_DAMPING, 1
        self.tilt = intercept_l1 if intercept > 0 else -intercept_l1
        self.working.select(coef.indices, coef.size)
        for s in range(coef.size):
            self.coef[s] = coef.values[s]
        self.aim(self.coef, intercept)
        self.loss.move(1)
        self.settle_intercept()
        return 0

    cdef int solve(self, double alpha, double l2, int max_iter) except -1 nogil:
        """Iterate until the gap is within `tol`; return the number of iterations.

        A label that outgrows `max_entries` in the first half of them stops there, with
        an infinite gap. Not so under a weak penalty, which needs the exact Hessian.
        """
        cdef int n_iter = 0
        cdef double stage = self.row_gradient if self.working.X.size == 0 == l2 else 0
        cdef bint weak = l2 == 0 and self.row_gradient > STAGE_RATIO * alpha
        self.l2, self.last_exit = l2, 0 if weak else max_iter // 2
        self.dual.forget()
        while stage > STAGE_RATIO * alpha and n_iter < max_iter // 2:
            n_iter += self.iterate(
                stage, max(STAGE_SHARE * self.tol, STAGE_TOL), max_iter // 2 - n_iter
            )
            self.dual.remember(alpha)
            stage /= STAGE_RATIO
        return max(n_iter + self.iterate(alpha, self.tol, max_iter - n_iter), 1)

    cdef int iterate(self, double alpha, double tol, int max_iter) except -1 nogil:
        cdef int n_iter = 0, stalls = 0
        cdef double goal, best_gap = INFINITY, best_primal = INFINITY
        cdef bint complete, smoothed = self.loss.is_smoothed
        cdef double last_goal = SMOOTHED_LOSS_GOAL if smoothed else EXACT_LOSS_GOAL
        cdef double partial_goal = PARTIAL_SET_GOAL
        if self.l2 > 0:
            partial_goal = PARTIAL_SET_GOAL_WITH_L2
        self.alpha, self.stage_tol = alpha, tol
        self.certify()
        while self.gap > tol and n_iter < max_iter and stalls < MAX_STALLS:
            if n_iter < self.last_exit and self.entries_in_play() > self.max_entries:
                self.gap = INFINITY
                break
            if self.l2 > 0:
                self.waive(WAIVED_SHARE * tol * self.primal)
            # A new stage makes violators of nearly all features, most of them falsely.
            if n_iter == 0 and self.dual.remembered_bound(alpha) > 0:
                self.dual.keep_support()
            complete = self.choose_features()
            goal = (COMPLETE_SET_GOAL if complete else partial_goal) * self.gap
            goal = max(goal, last_goal * tol)
            if smoothed and complete and self.smoothing_holds_back():
                self.loss.sharpen()
            self.descend(goal * self.primal, not smoothed and n_iter < EASY_ITERATIONS)
            self.settle_intercept()
            self.certify()
            n_iter += 1
            if self.tilt * self.intercept < 0:
                break
            stalls += 1
            if self.gap < 0.99 * best_gap or self.primal < (1 - 1e-12) * best_primal:
                stalls = 0
            best_gap = min(self.gap, best_gap)
            best_primal = min(self.primal, best_primal)
        return n_iter

    cdef int certify(self) except -1 nogil:
        self.dual.update(self.coef, self.alpha, self.tilt)
        cdef double bound = self.dual.bound(self.l2)
        self.primal = self.objective()
        self.gap = clip(1 - bound / self.primal, 0, 1) if self.primal != 0 else 0
        if isnan(bound) or not isfinite(self.primal):
            self.gap = 1
        return 0

    cdef bint is_certain(self) noexcept nogil:
        """Whether the dual point of an earlier stage already shows a small gap."""
        cdef double bound = self.dual.remembered_bound(self.alpha)
        return bound > 0 and (1 - self.stage_tol) * self.objective() <= bound

    cdef double objective(self) noexcept nogil:
        cdef double value = self.loss.exact_value() + self.penalty()
        return value + fabs(self.tilt * self.intercept)

    cdef bint smoothing_holds_back(self) noexcept nogil:
        """Whether the smoothed hinge is solved too well to account for the gap.

        Sharpening it any sooner leaves a stiff problem far from its solution.
        """
        cdef double gap = self.working_gap(self.dual.working_gradient)
        return gap <= 0.5 * self.gap * self.primal

    cdef double penalty(self) noexcept nogil:
        cdef int s
        cdef double size, total = 0
        for s in range(self.working.X.size):
            size = fabs(self.coef[s])
            total += size * (self.alpha + self.l2 * size / 2)
        return total

    cdef void waive(self, double allowance) noexcept nogil:
        """Drop candidates that add up to less than this gap, and have most entries.

        A rare label's last violators are common words, which would touch every row.
        """
        cdef int q, j, _, count = 0, n_candidates = self.dual.n_candidates
        cdef int* candidate = self.dual.candidate
        cdef double* priority = self.dual.priority
        cdef double* worth = self.scratch  # the gap that it causes, for each entry
        cdef double excess, total, price, entries = 0
        for q in range(n_candidates):
            j = candidate[q]
            excess = max(priority[q], 0) * self.dual.column_norm[j]
            worth[q] = excess * excess / (2 * self.l2 * self.occupied[j])
            entries += self.occupied[j] if priority[q] < INFINITY else 0
        price = allowance / entries
        for _ in range(MAX_PRICES):
            total = 0
            for q in range(n_candidates):
                if worth[q] < 2 * price:
                    total += worth[q] * self.occupied[candidate[q]]
            if not total < allowance:
                break
            price *= 2
        for q in range(n_candidates):
            candidate[count], priority[count] = candidate[q], priority[q]
            count += not worth[q] < price
        self.dual.n_candidates = count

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
        room = MIN_GROWTH + SUPPORT_GROWTH * (n_candidates - n_others)
        room += sqrt(self.terms.sum_abs_grad / (2 * self.unit_weight))
        room = max(room, (n_others - MANY_VIOLATORS) / VIOLATORS_PER_FEATURE)
        if n_others > room:
            cut = nth_largest(self.scratch, n_others, <int> (room + 1e-6) - 1)
            cut -= 1e-9 * fabs(cut)  # ties go in together, whatever their rounding
        for q in range(n_candidates):
            if priority[q] >= cut:
                s = self.working.X.slot[candidate[q]]
                self.scratch[size] = self.coef[s] if s >= 0 else 0
                candidate[size] = candidate[q]
                size += 1
        self.coef, self.scratch = self.scratch, self.coef
        self.working.select(candidate, size)
        return cut <= 0

    cdef double entries_in_play(self) noexcept nogil:
        """Weigh the support and the violators, which say little before any weight."""
        cdef int q
        cdef double total = 0
        for q in range(self.dual.n_candidates if self.working.X.size else 0):
            if self.dual.priority[q] > 0:
                total += self.occupied[self.dual.candidate[q]]
        return total

    cdef int descend(self, double goal, bint easy) except -1 nogil:
        """Minimise over the working features, until their own gap is about `goal`."""
        cdef int s, n_models
        cdef double intercept_step, slope, gap, shift, damping, length
        cdef double* gradient = self.fista.gradient
        cdef double* loss_gradient = self.scratch
        self.loss.move(0)
        for n_models in range(MAX_MODELS):
            self.working.update(loss_gradient)
            self.fista.loss_lipschitz = self.terms.lipschitz
            self.fista.intercept_share = self.intercept_share()
            # The model's gradient is the one after the intercept's own step.
            slope = self.terms.sum_grad + self.tilt
            intercept_step = -slope * self.fista.intercept_share
            shift = intercept_step * self.terms.lipschitz
            for s in range(self.working.X.size):
                gradient[s] = loss_gradient[s] + shift * self.working.mean[s]
            gap = self.working_gap(gradient) - slope * intercept_step
            if n_models and (gap <= goal or self.is_certain()):
                break

            damping = self.damping * self.unit_weight * self.terms.lipschitz
            for s in range(self.working.X.size):
                gradient[s] += self.l2 * self.coef[s]
                self.fista.ridge[s] = (
                    self.l2 + damping * self.entry_square[self.working.X.feature[s]]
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
        cdef double slope = (self.terms.sum_grad + self.tilt) * intercept_step
        cdef double squares = 0
        for s in range(self.working.X.size):
            slope += step[s] * (loss_gradient[s] + self.l2 * self.coef[s])
            slope += self.alpha * absolute_change(self.coef[s], step[s])
            squares += step[s] * step[s]
        self.aim(step, intercept_step)
        cdef double length = self.loss.line_search(slope, self.l2 * squares)
        if length == 0:
            return 0
        for s in range(self.working.X.size):
            self.coef[s] += length * step[s]
        self.intercept += length * intercept_step
        self.loss.move(length)
        if length == 1:
            self.damping = max(DAMPING_DECAY * self.damping, 1e-10)
        else:
            self.damping = min(DAMPING_GROWTH * max(self.damping, 1e-5), 1e10)
        return length

    cdef void settle_intercept(self) noexcept nogil:
        """Step towards the best intercept, where the dual needs no scaling."""
        cdef double slope = self.terms.sum_grad + self.tilt
        cdef double step = -slope * self.intercept_share(), length
        if fabs(slope) > 1e-6 * self.tol * self.terms.sum_abs_grad and step != 0:
            self.aim(NULL, step)
            length = self.loss.line_search(slope * step, 0)
            if length:
                self.intercept += length * step
                self.loss.move(length)

    cdef void aim(self, const double* step, double intercept_step) noexcept nogil:
        """Tell the loss how a step, or none, in the weights would move the scores."""
        memset(self.terms.direction, 0, (self.terms.size + N_LANES) * sizeof(double))
        self.terms.common_direction = intercept_step
        if step:
            self.working.add_scores(step, self.terms.direction + 1)

    cdef double intercept_share(self) noexcept nogil:
        """Return the inverse of the curvature in the intercept; 0 if it is fixed."""
        cdef double weight = (
            self.working.curved_weight() + self.damping * self.unit_weight
        )
        return self.fit_intercept / (self.terms.lipschitz * weight)

    cdef double working_gap(self, const double* gradient) noexcept nogil:
        """Estimate the gap of the smooth problem on the working features alone."""
        cdef int s
        cdef double largest = 0, squares = 0, product = 0
        for s in range(self.working.X.size):
            largest = max(largest, fabs(gradient[s]))
            squares += max(fabs(gradient[s]) - self.alpha, 0) ** 2
            product += gradient[s] * self.coef[s]
        return self.penalty() + estimate_gap(
            self.alpha, self.l2, self.terms.value, self.terms.conjugate, product,
            largest, squares,
        )


cdef inline double absolute_change(double value, double step) noexcept nogil:
    """Return |value + step| - |value|, accurately for a tiny step."""
    if value * (value + step) > 0:
        return step if value > 0 else -step
    return fabs(value + step) - fabs(value)
