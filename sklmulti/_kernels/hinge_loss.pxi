# The loss of one label, row by row.
#
# Both losses are one family: a row of slack z = 1 - margin + shift pulls with the
# force v = clip(stiffness * z, 0, cap), and loses v * (z - v / (2 * stiffness)).
# The squared hinge has stiffness 2 and no cap. A smoothed hinge has cap 1 and width
# 1 / stiffness; `Rows.sharpen` narrows it.

cdef enum:
    MOST_LENGTHS = 60  # tried in one line search


cdef struct Loss:  # its arrays go by place, padded with rows of no weight
    int size
    double stiffness, cap
    double* weight
    double* sign  # of the slack's change with the score: -1 on a positive row
    double* slack
    double* moved  # change of the score by the step being tried, less `moved_all`
    double moved_all
    # What `move` derives from the slacks.
    double* residual  # derivative of the loss in the score
    double* curved  # the weight, if the row is where the loss has curvature
    double value, force, imbalance, curved_weight
    double quadratic  # sum of weight * force**2 / (2 * stiffness)


cdef inline lanes* vectors(double* array) noexcept nogil:
    return <lanes*> array


cdef inline double total_of(lanes* sums) noexcept nogil:
    cdef int lane
    cdef double total = 0
    for lane in range(N_LANES):
        total += (<double*> sums)[lane]
    return total


cdef struct Excess:  # of the loss over its tangent, as a function of a step's length
    double value, slope, bend


cdef dispatched measure_excess(Loss* rows, double length, Excess* out) noexcept nogil:
    """Unlike a difference of two losses, the excess stays accurate for tiny steps."""
    cdef Loss loss = rows[0]
    cdef int t
    cdef lanes zero = splat(0), cap = splat(loss.cap)
    cdef lanes value = zero, slope = zero, bend = zero
    cdef lanes before, after, pull, direction, weight, change
    for t in range((loss.size + N_LANES - 1) // N_LANES):
        before, weight = vectors(loss.slack)[t], vectors(loss.weight)[t]
        direction = vectors(loss.sign)[t] * (vectors(loss.moved)[t] + loss.moved_all)
        pull = loss.stiffness * (before + length * direction)
        before = loss.stiffness * before
        before = by_sign(before, zero, by_sign(before - cap, before, cap))
        after = by_sign(pull, zero, by_sign(pull - cap, pull, cap))
        change = weight * (after - before)
        value += change * (pull - 0.5 * (before + after))
        slope += change * direction
        weight = by_sign(pull, zero, by_sign(pull - cap, weight, zero))
        bend += weight * direction * direction
    out.value, out.slope = total_of(&value) / loss.stiffness, total_of(&slope)
    out.bend = total_of(&bend) * loss.stiffness


cdef dispatched move(Loss* rows, double length) noexcept nogil:
    """Go `length` along the step, and derive everything else from the new slacks."""
    cdef Loss loss = rows[0]
    cdef int t
    cdef lanes zero = splat(0), cap = splat(loss.cap)
    cdef lanes forces = zero, signed = zero, squares = zero, work = zero, curved = zero
    cdef lanes slack, pull, force, weight
    for t in range((loss.size + N_LANES - 1) // N_LANES):
        slack = vectors(loss.sign)[t] * (vectors(loss.moved)[t] + loss.moved_all)
        slack = vectors(loss.slack)[t] + length * slack
        vectors(loss.slack)[t] = slack
        pull, weight = loss.stiffness * slack, vectors(loss.weight)[t]
        # Rows on a kink count as curved, so that rounding does not decide.
        force = by_sign(pull + 1e-11, zero, by_sign(pull - 1e-11 - cap, weight, zero))
        vectors(loss.curved)[t] = force
        curved += force
        pull = by_sign(pull, zero, by_sign(pull - cap, pull, cap))
        force = weight * pull
        forces += force
        squares += force * pull
        work += force * slack
        force = vectors(loss.sign)[t] * force
        vectors(loss.residual)[t] = force
        signed += force
    rows.force, rows.imbalance = total_of(&forces), total_of(&signed)
    rows.curved_weight = total_of(&curved)
    rows.quadratic = total_of(&squares) / (2 * loss.stiffness)
    rows.value = total_of(&work) - rows.quadratic


cdef double line_search(Loss* loss, double slope, double l2_bend) noexcept nogil:
    """Return 1 if the whole step pays, else about the best length; 0 if none does.

    A length that only paid would stop short of the row that blocks the step, so the
    next model would not know of that row either.
    """
    cdef int _
    cdef double length = 1, low = 0, high = 1, gain, derivative
    cdef Excess excess
    for _ in range(MOST_LENGTHS if slope < 0 else 0):
        measure_excess(loss, length, &excess)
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
