"""From a value per pair of classes i < j, in the order of `np.triu_indices`, to one per
class."""

from libc.math cimport NAN
from scipy.linalg.cython_lapack cimport dposv

from .arrays cimport check_size

import numpy as np

ctypedef fused vote_or_margin:
    unsigned char
    double


def net_gain(const vote_or_margin[:, ::1] pairs, Py_ssize_t n_classes):
    """Add each pair's value to its second class, and take it from its first."""
    check_size("pairs", pairs.shape[1], n_classes * (n_classes - 1) // 2)
    cdef double[:, ::1] gain = np.zeros((pairs.shape[0], n_classes))
    cdef Py_ssize_t row, i, j, size
    cdef const vote_or_margin* values
    cdef double* later
    cdef double even, odd
    with nogil:
        for row in range(pairs.shape[0] if n_classes > 1 else 0):
            values = &pairs[row, 0]
            for i in range(n_classes - 1):
                later, size = &gain[row, i + 1], n_classes - 1 - i
                for j in range(size):
                    later[j] += values[j]
                even, odd = values[size - 1] if size & 1 else 0, 0
                for j in range(0, size - 1, 2):  # two sums hide an addition's latency
                    even, odd = even + values[j], odd + values[j + 1]
                gain[row, i] -= even + odd
                values += size
    return gain.base


def solve_coupling(const double[:, ::1] pairs, int n_classes, double least):
    """Solve (Q + 1) p = 1 for each row; `_solvers.coupling` defines Q."""
    check_size("pairs", pairs.shape[1], <Py_ssize_t> n_classes * (n_classes - 1) // 2)
    cdef double[:, ::1] proba = np.ones((pairs.shape[0], n_classes))
    cdef double[:, ::1] system = np.empty((n_classes, n_classes))
    cdef double[::1] diagonal = np.empty(n_classes)
    cdef Py_ssize_t row, i, j, pair
    cdef double won, total
    cdef int one = 1, failed
    with nogil:
        for row in range(pairs.shape[0]):
            diagonal[:], pair = 1, 0
            for i in range(n_classes):
                total = 0
                for j in range(i + 1, n_classes):
                    won = pairs[row, pair + j - i - 1]
                    won = (
                        least if won < least else 1 - least if won > 1 - least else won
                    )
                    system[i, j] = 1 - won * (1 - won)
                    diagonal[j] += (1 - won) * (1 - won)
                    total += won * won
                system[i, i], pair = diagonal[i] + total, pair + n_classes - 1 - i
            dposv(
                "L", &n_classes, &one, &system[0, 0], &n_classes, &proba[row, 0],
                &n_classes, &failed,
            )
            if failed:  # only on NaN
                proba[row, :] = NAN
    return proba.base
