"""Find in one pass whether arrays are fit to be read by the other kernels."""

from cython cimport floating
from libc.math cimport fabs

from .lanes cimport dispatched


cdef dispatched count_within(
    const floating* values, Py_ssize_t size, double low, double high, Py_ssize_t* out
) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(size):
        count += (fabs(values[i]) > low) & (fabs(values[i]) <= high)
    out[0] = count


def all_within(const floating[::1] values, double low, double high):
    """Return whether all magnitudes are above `low` and at most `high`; NaN is not."""
    cdef Py_ssize_t count = 0, size = values.shape[0]
    if size:
        with nogil:
            count_within(&values[0], size, low, high, &count)
    return count == size


cdef dispatched count_descents(
    const int* values, Py_ssize_t size, unsigned int limit, Py_ssize_t* out
) noexcept nogil:
    """Count the values that do not exceed the one before, and those out of range."""
    cdef Py_ssize_t i
    cdef int descents = 0, outside = <unsigned int> values[0] >= limit
    for i in range(1, size):
        descents += values[i] <= values[i - 1]
        outside |= <unsigned int> values[i] >= limit
    out[0], out[1] = descents, outside


def is_canonical(const int[::1] indices, const int[::1] indptr, Py_ssize_t n_columns):
    """Return whether the rows cover `indices`, and each rises within the columns."""
    cdef Py_ssize_t i, start, size = indices.shape[0], n_rows = indptr.shape[0] - 1
    cdef Py_ssize_t[2] found
    if n_rows < 0 or indptr[0] != 0 or indptr[n_rows] != size or n_columns >= 2**31:
        return False
    if size == 0:
        return not any(indptr)
    with nogil:
        count_descents(&indices[0], size, n_columns, found)
        for i in range(n_rows):  # a row may start lower than the last one ended
            start = indptr[i]
            if not 0 <= start <= indptr[i + 1] <= size:
                found[1] = 1
            elif 0 < start < indptr[i + 1]:
                found[0] -= indices[start] <= indices[start - 1]
    return found[0] == 0 and found[1] == 0
