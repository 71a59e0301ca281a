# distutils: language = c++
# The vectors of lanes.h, which explains them. Cython takes them for plain numbers. A
# module that cimports this file is compiled as C++.

cdef extern from "lanes.h" nogil:
    ctypedef void dispatched
    bint has_avx512()

    ctypedef double lanes
    enum: N_LANES
    lanes load(const double* array, Py_ssize_t t)
    lanes load(const float* array, Py_ssize_t t)
    void store(double* array, Py_ssize_t t, lanes x)
    lanes larger(lanes a, lanes b)
    lanes smaller(lanes a, lanes b)
    lanes magnitude(lanes x)
    lanes by_sign(lanes x, lanes if_negative, lanes otherwise)
    lanes decay(lanes x)
    const double LARGEST_DECAY
    double total_of(lanes x)
    lanes pooled(lanes x, bint together)
    bint any_nonzero(lanes x)

    # `larger`, `smaller`, `magnitude` and `any_nonzero` also take these. They hold
    # floats, but Cython would then insert casts between float and double.
    ctypedef double singles
    enum: N_SINGLES


cdef inline double* each(const lanes* vectors) noexcept nogil:
    """Return the entries of some vectors as an array."""
    return <double*> vectors


cdef inline float* each_single(const singles* vectors) noexcept nogil:
    return <float*> vectors


cdef inline Py_ssize_t count_vectors(Py_ssize_t size) noexcept nogil:
    """Return how many `lanes` cover `size` doubles. The array must be padded."""
    return (size + N_LANES - 1) // N_LANES
