cimport cython

from .dual cimport Dual
from .fista cimport Fista
from .lines cimport Line
from .loss cimport Loss, Terms
from .rows cimport ActiveRows
from .working_set cimport WorkingSet


@cython.final
cdef class LabelSolver:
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

    cdef int start(
        self, Line positives, double pos_weight, Line coef, double intercept,
        double intercept_l1,
    ) except -1 nogil
    cdef int solve(self, double alpha, double l2, int max_iter) except -1 nogil

    cdef int iterate(self, double alpha, double tol, int max_iter) except -1 nogil
    cdef int certify(self) except -1 nogil
    cdef bint is_certain(self) noexcept nogil
    cdef double objective(self) noexcept nogil
    cdef bint smoothing_holds_back(self) noexcept nogil
    cdef double penalty(self) noexcept nogil
    cdef void waive(self, double allowance) noexcept nogil
    cdef int choose_features(self) except -1 nogil
    cdef double entries_in_play(self) noexcept nogil
    cdef int descend(self, double goal, bint easy) except -1 nogil
    cdef double take_step(
        self, const double* step, double intercept_step, const double* loss_gradient
    ) noexcept nogil
    cdef void settle_intercept(self) noexcept nogil
    cdef void aim(self, const double* step, double intercept_step) noexcept nogil
    cdef double intercept_share(self) noexcept nogil
    cdef double working_gap(self, const double* gradient) noexcept nogil
