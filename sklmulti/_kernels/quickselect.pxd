cdef inline double nth_largest(double* values, int size, int n) noexcept nogil:
    """Quickselect, counting from 0. It reorders `values`."""
    cdef int low = 0, high = size - 1, i, j
    cdef double pivot
    while low < high:
        pivot, i, j = values[n], low, high
        while i <= j:
            while values[i] > pivot:
                i += 1
            while values[j] < pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low = i if j < n else low
        high = j if n < i else high
    return values[n]
