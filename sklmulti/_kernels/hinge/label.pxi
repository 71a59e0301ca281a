# One label's problem: working sets, and steps on each with a line search.

cdef enum:
    MAX_MODELS = 30  # quadratic models per working set
    MAX_STALLS = 8  # working sets in a row that improve neither objective nor gap
    MAX_DOUBLINGS = 8  # of the limit in `drop_costly_candidates`

# A working set is solved to a share of the present gap, which is larger if the set
# lacks some violators. An L2 penalty makes a closer solution cheap.
cdef double COMPLETE_SET_SHARE = 0.005
cdef double PARTIAL_SET_SHARE = 0.3, PARTIAL_SET_SHARE_WITH_L2 = 0.03
# It is never solved beyond a share of `tol`. A smoothing leaves a gap of its own.
cdef double TOL_SHARE = 0.8, SMOOTHED_TOL_SHARE = 0.3
# It gains MIN_GROWTH features and SUPPORT_GROWTH times the support, or if that is more,
# one in VIOLATORS_PER_FEATURE of the violators beyond MANY_VIOLATORS. On wide text, the
# latter also leaves fewer weights.
cdef double MIN_GROWTH = 5, SUPPORT_GROWTH = 0.6
cdef double MANY_VIOLATORS = 2000, VIOLATORS_PER_FEATURE = 6
# With an L2 penalty, violators may stay out that cause this share of the allowed gap.
cdef double DROPPED_SHARE = 0.7
# An L1 penalty far below the gradient of one row is reached from there in stages. Each
# is STAGE_RATIO times weaker, and is solved to max(STAGE_SHARE * tol, STAGE_TOL).
cdef double STAGE_RATIO = 10, STAGE_TOL = 0.003, STAGE_SHARE = 0.3
# Initial weights on so many entries per row of X leave hardly any row untouched.
cdef double MANY_PER_ROW = 3
cdef double FIRST_DAMPING = 0.05, DAMPING_DECAY = 0.3, DAMPING_GROWTH = 4


@cython.final
cdef class LabelSolver:
    """Solves one label after another, reusing its memory."""

    cdef Loss loss
    cdef Terms* terms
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
    cdef double intercept_l1  # the slope of its L1 penalty, on the side where it began
    # The damping adds the curvature of so many rows of `unit_weight`, which keeps steps
    # short where few rows have any. It grows when a step is cut, and shrinks otherwise.
    cdef double damping, unit_weight
    cdef double* scratch
    cdef double primal, gap  # the objective, and its relative duality gap

    def __init__(self, Workspace space, design, settings):
        cdef int d = len(design.offset)
        self.loss = Loss(space, design, settings.squared)
        self.terms = &self.loss.terms
        self.working = WorkingSet(space, self.loss, design)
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
        cdef double per_row = 0
        for s in range(coef.size):
            per_row += self.occupied[coef.indices[s]] / self.loss.total_weight
        cdef bint has_dense = self.working.X.dense_columns.count > 0
        self.loss.start(positives, pos_weight, has_dense or per_row > MANY_PER_ROW)
        if not self.fit_intercept:
            intercept = 0
        elif not isfinite(intercept):
            intercept = self.loss.best_intercept()
        self.intercept, self.damping, self.fista.lipschitz = intercept, FIRST_DAMPING, 1
        self.intercept_l1 = intercept_l1 if intercept > 0 else -intercept_l1
        self.working.select(coef.indices, coef.size)
        for s in range(coef.size):
            self.coef[s] = coef.values[s]
        self.set_direction(self.coef, intercept)
        self.loss.move(1)
        self.settle_intercept()
        return 0

    cdef int solve(self, double alpha, double l2, int max_iter) except -1 nogil:
        """Iterate until the gap is within `tol`; return the number of iterations.

        A label that outgrows `max_entries` in the first half of them stops there, with
        an infinite gap, unless its penalty is so weak that it needs the exact Hessian.
        """
        cdef int n_iter = 0
        cdef double stage = self.row_gradient if self.working.X.size == 0 == l2 else 0
        cdef bint weak = l2 == 0 and self.row_gradient > STAGE_RATIO * alpha
        self.l2, self.last_exit = l2, 0 if weak else max_iter // 2
        self.dual.earlier_linear = self.dual.earlier_quadratic = 0
        while stage > STAGE_RATIO * alpha and n_iter < max_iter // 2:
            n_iter += self.iterate(
                stage, max(STAGE_SHARE * self.tol, STAGE_TOL), max_iter // 2 - n_iter
            )
            self.dual.remember(alpha)
            stage /= STAGE_RATIO
        return max(n_iter + self.iterate(alpha, self.tol, max_iter - n_iter), 1)

    cdef int iterate(self, double alpha, double tol, int max_iter) except -1 nogil:
        cdef int n_iter = 0, stalls = 0
        cdef double target, best_gap = INFINITY, best_primal = INFINITY
        cdef bint complete, smoothed = self.loss.is_smoothed
        cdef double least = (SMOOTHED_TOL_SHARE if smoothed else TOL_SHARE) * tol
        cdef double share = PARTIAL_SET_SHARE_WITH_L2 if self.l2 else PARTIAL_SET_SHARE
        self.alpha, self.stage_tol = alpha, tol
        self.certify()
        while self.gap > tol and n_iter < max_iter and stalls < MAX_STALLS:
            if n_iter < self.last_exit and self.candidate_entries() > self.max_entries:
                self.gap = INFINITY
                break
            if self.l2 > 0:
                self.drop_costly_candidates(DROPPED_SHARE * tol * self.primal)
            # A new stage makes violators of nearly all features, most of them falsely.
            # If they joined, they would keep tiny weights that the gap cannot show.
            if n_iter == 0 and self.dual.remembered_bound(alpha) > 0:
                self.dual.keep_support()
            complete = self.choose_features()
            target = max((COMPLETE_SET_SHARE if complete else share) * self.gap, least)
            if smoothed and complete and self.smoothing_causes_gap():
                self.loss.sharpen()
            self.descend(target * self.primal)
            self.settle_intercept()
            self.certify()
            n_iter += 1
            if self.intercept_l1 * self.intercept < 0:  # Its penalty has a kink at 0.
                break
            stalls += 1
            if self.gap < 0.99 * best_gap or self.primal < (1 - 1e-12) * best_primal:
                stalls = 0
            best_gap = min(self.gap, best_gap)
            best_primal = min(self.primal, best_primal)
        return n_iter

    cdef int certify(self) except -1 nogil:
        """Compute the objective and its relative duality gap."""
        self.dual.update(self.coef, self.alpha, self.intercept_l1)
        cdef double bound = self.dual.bound(self.l2)
        self.primal = self.objective()
        self.gap = clip(1 - bound / self.primal, 0, 1) if self.primal != 0 else 0
        if isnan(bound) or not isfinite(self.primal):
            self.gap = 1
        return 0

    cdef bint is_certified(self) noexcept nogil:
        """Whether the dual point of an earlier stage already shows a small gap."""
        cdef double bound = self.dual.remembered_bound(self.alpha)
        return bound > 0 and (1 - self.stage_tol) * self.objective() <= bound

    cdef double objective(self) noexcept nogil:
        cdef double value = self.loss.exact_value() + self.penalty()
        return value + fabs(self.intercept_l1 * self.intercept)

    cdef bint smoothing_causes_gap(self) noexcept nogil:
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

    cdef void drop_costly_candidates(self, double allowance) noexcept nogil:
        """Drop the candidates that cause least gap per entry, `allowance` in all.

        A rare label's last violators are common words, which would touch every row.
        """
        cdef int q, j, _, count = 0, n_candidates = self.dual.n_candidates
        cdef int* candidate = self.dual.candidate
        cdef double* priority = self.dual.priority
        cdef double* gap_per_entry = self.scratch
        cdef double excess, total, limit, entries = 0
        for q in range(n_candidates):
            j = candidate[q]
            excess = max(priority[q], 0) * self.dual.column_norm[j]
            gap_per_entry[q] = excess * excess / (2 * self.l2 * self.occupied[j])
            entries += self.occupied[j] if priority[q] < INFINITY else 0
        limit = allowance / entries
        for _ in range(MAX_DOUBLINGS):
            total = 0
            for q in range(n_candidates):
                if gap_per_entry[q] < 2 * limit:
                    total += gap_per_entry[q] * self.occupied[candidate[q]]
            if not total < allowance:
                break
            limit *= 2
        for q in range(n_candidates):
            candidate[count], priority[count] = candidate[q], priority[q]
            count += not gap_per_entry[q] < limit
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
            s = n_others - <int> (room + 1e-6)
            nth_element(self.scratch, self.scratch + s, self.scratch + n_others)
            cut = self.scratch[s] - 1e-9 * fabs(self.scratch[s])  # ties go in together
        for q in range(n_candidates):
            if priority[q] >= cut:
                s = self.working.X.slot[candidate[q]]
                self.scratch[size] = self.coef[s] if s >= 0 else 0
                candidate[size] = candidate[q]
                size += 1
        self.coef, self.scratch = self.scratch, self.coef
        self.working.select(candidate, size)
        return cut <= 0

    cdef double candidate_entries(self) noexcept nogil:
        """Count the entries of the support and the violators; 0 before any step."""
        cdef int q
        cdef double total = 0
        for q in range(self.dual.n_candidates if self.working.X.size else 0):
            if self.dual.priority[q] > 0:
                total += self.occupied[self.dual.candidate[q]]
        return total

    cdef int descend(self, double target) except -1 nogil:
        """Minimise over the working features, until their own gap is about `target`."""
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
            slope = self.terms.sum_grad + self.intercept_l1
            intercept_step = -slope * self.fista.intercept_share
            shift = intercept_step * self.terms.lipschitz
            for s in range(self.working.X.size):
                gradient[s] = loss_gradient[s] + shift * self.working.mean[s]
            gap = self.working_gap(gradient) - slope * intercept_step
            if n_models and (gap <= target or self.is_certified()):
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
            # On the squared hinge, a whole step leaves about a third of the gap.
            if length == 0 or (
                length == 1 and gap <= 3 * target and not self.loss.is_smoothed
            ):
                break
        return 0

    cdef double take_step(
        self, const double* step, double intercept_step, const double* loss_gradient
    ) noexcept nogil:
        """Go as far along a step as the line search says, and return that length."""
        cdef int s
        cdef double slope = (self.terms.sum_grad + self.intercept_l1) * intercept_step
        cdef double squares = 0
        for s in range(self.working.X.size):
            slope += step[s] * (loss_gradient[s] + self.l2 * self.coef[s])
            slope += self.alpha * absolute_change(self.coef[s], step[s])
            squares += step[s] * step[s]
        self.set_direction(step, intercept_step)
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
        cdef double slope = self.terms.sum_grad + self.intercept_l1
        cdef double step = -slope * self.intercept_share(), length
        if fabs(slope) > 1e-6 * self.tol * self.terms.sum_abs_grad and step != 0:
            self.set_direction(NULL, step)
            length = self.loss.line_search(slope * step, 0)
            if length:
                self.intercept += length * step
                self.loss.move(length)

    cdef void set_direction(self, const double* step, double intercept) noexcept nogil:
        """Tell the loss how a step, or none, in the weights would move the scores."""
        memset(self.terms.direction, 0, (self.terms.size + N_LANES) * sizeof(double))
        self.terms.common_direction = intercept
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
