# SIMD vectors of doubles and of floats, and functions compiled for several CPUs.

cdef extern from "lanes.h" nogil:
    ctypedef double lanes
    ctypedef void dispatched
    enum: N_LANES
    const double LARGEST_DECAY
    lanes splat(double x)
    lanes by_sign(lanes x, lanes if_negative, lanes otherwise)
    lanes decay(lanes x)
    lanes widen(const float* floats)
    double total_of(lanes x)
    lanes pooled(lanes x, bint together)
    bint has_avx512()

    ctypedef float singles
    enum: N_SINGLES
    singles splat_single(float x)
    singles larger(singles a, singles b)
    singles smaller(singles a, singles b)
    bint any_single(singles x)


cdef inline lanes* as_lanes(const double* array) noexcept nogil:
    return <lanes*> array


cdef inline int count_vectors(int size) noexcept nogil:
    """Return how many vectors cover `size` doubles; the array must be padded."""
    return (size + N_LANES - 1) // N_LANES


cdef inline double sum_lanes(lanes* vector) noexcept nogil:
    cdef int lane
    cdef double total = 0
    for lane in range(N_LANES):
        total += (<double*> vector)[lane]
    return total
