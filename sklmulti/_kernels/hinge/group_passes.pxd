# The passes of `group_fista` over the rows and over the features.

from ..lanes cimport singles
from .group cimport LABELS, VECTORS


cdef struct Rows:
    const float* data
    const int* indices
    const Py_ssize_t* indptr
    const float* length_factor  # of each row, in the metric
    Py_ssize_t count


cdef struct Columns:  # each has a weighted length of 1, if rows count as in the metric
    const float* inverse_norm  # what it was multiplied by
    const float* mean
    Py_ssize_t count


cdef struct Iterates:  # each array has VECTORS entries for a weight, or for a row
    singles* last  # at the last step that was accepted
    singles* ahead  # extrapolated from it
    singles* trial  # after a step from there


cdef struct Curvature:  # sums over the rows that have any, for one feature
    singles coupling[VECTORS]  # with the intercept
    singles own[VECTORS]


cdef struct Group:  # each array has an entry per label
    float alpha[LABELS]
    float l2[LABELS]
    float tilt[LABELS]  # the slope of the intercept's penalty
    float lipschitz[LABELS]
    float accepted[LABELS]  # 1 if the last trial is to be taken, else 0
    float momentum[LABELS]
    float total_weight, fit_intercept
    # At the extrapolated point: the loss, its slope in the intercept, and the weight of
    # the rows that had curvature when the metric was measured.
    float loss[LABELS]
    float slope[LABELS]
    float curved[LABELS]
    # Sums and a maximum over the features there, for the duality gap.
    float penalty[LABELS]
    float product[LABELS]
    float excess_square[LABELS]
    float largest[LABELS]
    # Of the trial step: its square in the metric, its product with the whole move from
    # the last iterate, and the excess of the loss over its tangent.
    float norm[LABELS]
    float agreement[LABELS]
    float excess[LABELS]


cdef struct State:
    Rows rows
    Columns columns
    singles* cost  # a row's weight, negated if it is positive; 0 if it is unknown
    Iterates slack
    Iterates coef  # the features' weights, and then the intercept
    singles* gradient
    Curvature* curvature


cdef void try_step(State* state, Group* group) noexcept nogil
cdef void differentiate(State* state, Group* group, bint measure) noexcept nogil
cdef void propose_step(State* state, Group* group) noexcept nogil
