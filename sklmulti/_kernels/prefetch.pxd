# Rows are read out of order, so without this each would start by waiting for memory.

cdef extern from * nogil:
    """
    #if !defined(__GNUC__)
    #define __builtin_prefetch(address)
    #endif
    """
    void prefetch "__builtin_prefetch"(const void* address)

cdef enum:
    ROWS_AHEAD = 4


cdef inline void prefetch_row(const double* values, const int* indices) noexcept nogil:
    """Ask for the first 32 entries of a row; the CPU foresees the rest."""
    cdef int line
    for line in range(4):
        prefetch(values + 8 * line)
    prefetch(indices)
    prefetch(indices + 16)
