"""Products and the line search, for the Newton solver that is written in NumPy."""

from cython cimport floating
from scipy.linalg.cython_blas cimport daxpy, ddot, saxpy, sdot

from ..arrays cimport Csr, check_size, csr_of
from ..lanes cimport dispatched
from .line_search cimport MAX_TRIALS, Bracket, take_derivatives, start_search

import numpy as np


cdef dispatched _add_row(
    Py_ssize_t size, const double* x, const int* columns,
    Py_ssize_t width, const double* B, double* out,
) noexcept nogil:
    cdef Py_ssize_t group, k, j
    cdef const double *b0
    cdef const double *b1
    cdef const double *b2
    cdef const double *b3
    cdef double x0, x1, x2, x3
    for group in range(size // 4):  # Four terms share each load and store of `out`.
        k = 4 * group
        x0, x1, x2, x3 = x[k], x[k + 1], x[k + 2], x[k + 3]
        b0, b1 = B + width * columns[k], B + width * columns[k + 1]
        b2, b3 = B + width * columns[k + 2], B + width * columns[k + 3]
        for j in range(width):
            out[j] += x0 * b0[j] + x1 * b1[j] + x2 * b2[j] + x3 * b3[j]
    for k in range(size - size % 4, size):
        x0, b0 = x[k], B + width * columns[k]
        for j in range(width):
            out[j] += x0 * b0[j]


def add_product(A, const double[:, ::1] B, double[:, ::1] out, const int[::1] targets):
    """Do `out[targets] += A @ B`, for the arrays `A` of a CSR matrix."""
    cdef Csr X = csr_of(A)
    check_size("A row of out", out.shape[1], B.shape[1])
    check_size("targets", len(targets), X.n_rows)
    cdef Py_ssize_t i, start
    with nogil:
        for i in range(targets.shape[0]):
            start = X.indptr[i]
            _add_row(
                X.indptr[i + 1] - start, X.data + start, X.indices + start,
                B.shape[1], &B[0, 0], &out[targets[i], 0],
            )


def add_curvature(
    const floating[:, ::1] dense, sparse, entries, const floating[:, ::1] vectors,
    floating[:, ::1] out,
):
    """Multiply by the part of a Hessian that some (row, label) entries make up.

    A row x is that of `dense`, then that of `sparse`, then a 1. An entry with the share
    p and the weight w adds w p (z - m) x to its label's row of `out`. z is x times
    its label's row of `vectors`. m is the sum of p z over the entry's group, or 0 if
    `entries.group_ends` is empty.
    """
    cdef Csr S = csr_of(sparse)
    cdef const int[::1] rows = entries.rows, labels = entries.labels
    cdef const double[::1] shares = entries.shares, weights = entries.weights
    cdef const Py_ssize_t[::1] group_ends = entries.group_ends
    cdef Py_ssize_t n_entries = len(rows), n_groups = len(group_ends)
    cdef Py_ssize_t group, e, p, start = 0, stop, last = vectors.shape[1] - 1
    cdef int size = dense.shape[1], one = 1
    check_size("sparse", S.n_rows, dense.shape[0])
    for name in "labels", "shares", "weights":
        check_size(name, len(getattr(entries, name)), n_entries)
    check_size("out", out.shape[0] * out.shape[1], vectors.shape[0] * (last + 1))
    check_size("A vector", max(last, size), last)
    if n_groups:
        check_size("The groups together", group_ends[n_groups - 1], n_entries)
    cdef double[::1] z = np.empty(n_entries)
    cdef double mean
    cdef floating factor
    cdef floating* x
    cdef floating* v
    with nogil:
        for group in range(n_groups if n_groups else n_entries):
            stop, mean = group_ends[group] if n_groups else group + 1, 0
            for e in range(start, stop):
                x = <floating*> &dense[rows[e], 0]
                v = <floating*> &vectors[labels[e], 0]
                if floating is float:
                    z[e] = sdot(&size, x, &one, v, &one) + v[last]
                else:
                    z[e] = ddot(&size, x, &one, v, &one) + v[last]
                for p in range(S.indptr[rows[e]], S.indptr[rows[e] + 1]):
                    z[e] += S.data[p] * v[size + S.indices[p]]
                mean += shares[e] * z[e] if n_groups else 0
            for e in range(start, stop):
                x, v = <floating*> &dense[rows[e], 0], &out[labels[e], 0]
                factor = weights[e] * shares[e] * (z[e] - mean)
                if floating is float:
                    saxpy(&size, &factor, x, &one, v, &one)
                else:
                    daxpy(&size, &factor, x, &one, v, &one)
                for p in range(S.indptr[rows[e]], S.indptr[rows[e] + 1]):
                    v[size + S.indices[p]] += factor * S.data[p]
                v[last] += factor
            start = stop


def search_line(derivatives):
    """Return the best step, given the first and second `derivatives(step)`.

    They were last asked for at that step.
    """
    cdef Bracket line = start_search(True)
    for _ in range(MAX_TRIALS):
        step = line.step
        slope, curvature = derivatives(step)
        if not take_derivatives(&line, slope, curvature):
            break
    return step
