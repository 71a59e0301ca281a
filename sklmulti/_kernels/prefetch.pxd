# Rows are read out of order, so without this each would start by waiting for memory.

cdef extern from * nogil:
    """
    #if defined(__GNUC__) && !defined(SKLMULTI_NO_GNU_VECTORS)
    #define sklmulti_prefetch __builtin_prefetch
    #elif defined(_M_X64) || defined(__x86_64__)
    #include <xmmintrin.h>
    #define sklmulti_prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
    #else
    #define sklmulti_prefetch(p)
    #endif
    """
    void prefetch "sklmulti_prefetch"(const void* address)

cdef enum:
    ROWS_AHEAD = 4
    PREFETCHED_ENTRIES = 192


cdef inline void prefetch_row(
    const double* values, const int* indices, Py_ssize_t size
) noexcept nogil:
    """Prefetch the first entries of a row. The CPU does so itself for later ones."""
    cdef Py_ssize_t p
    prefetch(values)
    prefetch(values + 8)
    prefetch(indices)
    for p in range(16, min(size, <Py_ssize_t> PREFETCHED_ENTRIES), 16):
        prefetch(values + p)
        prefetch(values + p + 8)
        prefetch(indices + p)
