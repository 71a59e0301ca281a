# Accelerated proximal gradient on the quadratic model of the objective.

cdef enum:
    MAX_GRADIENT_STEPS = 5000
# Rows cross kinks with every step, so a closer solution of a model would be wasted.
cdef double MODEL_ACCURACY = 0.25
# A solve starts from LIPSCHITZ_DECAY times the last one's Lipschitz constant. If a step
# meets LIPSCHITZ_TOLERANCE times that curvature, it rises to a power of the growth.
cdef double LIPSCHITZ_DECAY = 0.7, LIPSCHITZ_GROWTH = 1.2, LIPSCHITZ_TOLERANCE = 1.1


@cython.final
cdef class Fista:
    """Minimises g.d + d.H.d / 2 + alpha * |w + d|_1 over the working features.

    H is the loss's Hessian, with the intercept eliminated, plus a diagonal `ridge`.
    Steps are scaled by the diagonal of H, and the momentum restarts when it overshoots.
    """

    cdef WorkingSet working
    # The caller sets these four.
    cdef double loss_lipschitz
    cdef double intercept_share  # inverse curvature of the intercept; 0 without one
    cdef double* gradient
    cdef double* ridge
    cdef double lipschitz  # of the scaled Hessian, as last estimated
    cdef double* scale
    cdef double* inverse_scale
    # The iterate, the extrapolated point and the trial, each times the Hessian too.
    cdef double* step
    cdef double* step_product
    cdef double* ahead
    cdef double* ahead_product
    cdef double* trial
    cdef double* trial_product

    def __init__(self, Workspace space, WorkingSet working, int d):
        self.working = working
        self.gradient, self.ridge = space.doubles(d), space.doubles(d)
        self.scale, self.inverse_scale = space.doubles(d), space.doubles(d)
        self.step, self.step_product = space.doubles(d), space.doubles(d)
        self.ahead, self.ahead_product = space.doubles(d), space.doubles(d)
        self.trial, self.trial_product = space.doubles(d), space.doubles(d)

    cdef double coupling(self, const double* step) noexcept nogil:
        """Return by how much `step` lowers the best intercept."""
        cdef Line mean = Line(self.working.mean, NULL, self.working.X.size, True)
        return self.loss_lipschitz * self.intercept_share * dot(mean, step)

    cdef int multiply(self, double* step, double* product) except -1 nogil:
        cdef Py_ssize_t s
        cdef double coupling = self.coupling(step), factor = self.loss_lipschitz
        cdef const double* mean = self.working.mean
        cdef const double* ridge = self.ridge
        self.working.multiply(step, product)
        for s in range(self.working.X.size):
            product[s] = factor * (product[s] - coupling * mean[s])
            product[s] += ridge[s] * step[s]
        return 0

    cdef void start(self) noexcept nogil:
        cdef Py_ssize_t s
        cdef double coupled, own
        for s in range(self.working.X.size):
            coupled = self.loss_lipschitz * self.working.mean[s]
            own = self.loss_lipschitz * self.working.diagonal[s]
            own = max(own - self.intercept_share * coupled * coupled, 0)
            self.scale[s] = own + self.ridge[s]
            self.inverse_scale[s] = 1 / self.scale[s]
            self.step[s] = self.step_product[s] = 0
            self.ahead[s] = self.ahead_product[s] = 0

    cdef void proximal_step(self, const double* coef, double alpha) noexcept nogil:
        cdef Py_ssize_t s
        cdef double rate, target, length = 1 / self.lipschitz
        for s in range(self.working.X.size):
            rate = length * self.inverse_scale[s]
            target = self.ahead[s] - rate * (self.gradient[s] + self.ahead_product[s])
            # Soft thresholding of coef + target, as a step that lands on 0 exactly.
            self.trial[s] = clip(-coef[s], target - rate * alpha, target + rate * alpha)

    cdef int solve(self, const double* coef, double alpha) except -1 nogil:
        """Set `step`, once the gradient mapping has fallen by `MODEL_ACCURACY`."""
        cdef Py_ssize_t s, _, k = self.working.X.size
        cdef double change, norm, curvature, overshoot, mapping, momentum
        cdef double t = FIRST_T, goal = -1
        self.start()
        self.lipschitz = max(LIPSCHITZ_DECAY * self.lipschitz, 1)
        for _ in range(MAX_GRADIENT_STEPS if k else 0):
            self.proximal_step(coef, alpha)
            norm = curvature = overshoot = 0
            for s in range(k):
                change = self.trial[s] - self.ahead[s]
                norm += self.scale[s] * change * change
                overshoot -= self.scale[s] * change * (self.trial[s] - self.step[s])
            mapping = self.lipschitz * self.lipschitz * norm
            if mapping <= goal or not norm > 0:
                self.step, self.trial = self.trial, self.step
                break

            self.multiply(self.trial, self.trial_product)
            for s in range(k):
                change = self.trial[s] - self.ahead[s]
                curvature += change * (self.trial_product[s] - self.ahead_product[s])
            # The estimate only rises within a solve, and by fixed steps. One that also
            # follows the curvature down is no faster, and amplifies rounding errors
            # until weights and repeated rows give different models. It need not pass k,
            # the trace of the scaled H.
            if (
                curvature > LIPSCHITZ_TOLERANCE * self.lipschitz * norm
                and self.lipschitz < k
            ):
                self.lipschitz = power_above(LIPSCHITZ_GROWTH, curvature / norm)
                self.lipschitz = min(self.lipschitz, k)
                continue

            t = 1 if overshoot > 0 else t
            momentum, t = (t - 1) / next_t(t), next_t(t)
            extrapolate(self.ahead, self.trial, self.step, momentum, k)
            extrapolate(
                self.ahead_product, self.trial_product, self.step_product, momentum, k
            )
            self.step, self.trial = self.trial, self.step
            self.step_product, self.trial_product = (
                self.trial_product, self.step_product
            )
            goal = MODEL_ACCURACY ** 2 * mapping if goal < 0 else goal
        return 0


cdef inline void extrapolate(
    double* out, const double* new, const double* old, double momentum, int size
) noexcept nogil:
    cdef Py_ssize_t s
    for s in range(size):
        out[s] = new[s] + momentum * (new[s] - old[s])
