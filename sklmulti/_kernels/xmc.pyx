# cython: language_level=3, boundscheck=False, wraparound=False
"""Parse rows such as "0,2 0:1 3:0.5" into the arrays of two CSR matrices."""

from cpython cimport array
from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport NAN, isfinite
from libc.stdint cimport INT32_MAX, int64_t

import array
import reprlib

import numpy as np

# Scans need no length: bytes end with a NUL, which is in none of the classes below.


cdef inline bint is_digit(char c) noexcept:
    return c'0' <= c <= c'9'


cdef inline bint is_blank(char c) noexcept:
    return c == c' ' or c == c'\t' or c == c'\n'


cdef inline char* skip_blanks(char* at) noexcept:
    while is_blank(at[0]):
        at += 1
    return at


cdef inline char* skip_digits(char* at) noexcept:
    while is_digit(at[0]):
        at += 1
    return at


cdef inline int64_t to_integer(char* at, char* stop) noexcept:
    """The value of some digits, or any number above INT32_MAX if it is one."""
    cdef int64_t value = 0
    while at < stop and value <= INT32_MAX:
        value = 10 * value + (at[0] - c'0')
        at += 1
    return value


cdef inline double to_real(char* at, char** stop):
    """The number that starts at `at`, or NaN; `stop` is set to its end."""
    stop[0] = skip_digits(at)
    if 0 < stop[0] - at <= 9 and is_blank(stop[0][0]):  # a count, the usual value
        return to_integer(at, stop[0])
    try:
        return PyOS_string_to_double(at, stop, NULL)
    except ValueError:
        return NAN


cdef str quoted(char* at, char* end):
    """The word that starts at `at`, for an error message."""
    return reprlib.repr(at[:end - at].decode().rstrip("\n").split(" ")[0])


cdef class RowParser:
    """The rows read so far. `add` reads one more, or raises a `ValueError`."""

    cdef array.array labels, label_ends, features, feature_ends, values
    cdef int64_t n_features, n_labels

    def __init__(self, n_features, n_labels):
        self.n_features, self.n_labels = n_features, n_labels
        self.labels, self.label_ends = array.array("i"), array.array("q", [0])
        self.features, self.feature_ends = array.array("i"), array.array("q", [0])
        self.values = array.array("d")

    def __len__(self):
        return len(self.label_ends) - 1

    def add(self, str line not None):
        cdef bytes text = line.encode()
        cdef char* at = text
        cdef char* end = at + len(text)
        at = self.add_labels(skip_blanks(at), end)
        self.add_features(skip_blanks(at), end, "feature")
        self.end_row()

    def add_pairs(self, str line not None, str kind not None):
        """Read a row of index:value pairs alone; errors call each one a `kind`."""
        cdef bytes text = line.encode()
        cdef char* at = text
        self.add_features(skip_blanks(at), at + len(text), kind)
        self.end_row()

    cdef end_row(self):
        self.label_ends.append(len(self.labels))
        self.feature_ends.append(len(self.features))

    def arrays(self):
        """Return (data, indices, indptr) of features, (indices, indptr) of labels."""
        return (
            tuple(map(np.asarray, (self.values, self.features, self.feature_ends))),
            tuple(map(np.asarray, (self.labels, self.label_ends))),
        )

    cdef char* add_labels(self, char* word, char* end) except NULL:
        cdef char* at = word
        cdef char* stop = skip_digits(at)
        if at == end or stop[0] == c':':
            return at
        while stop > at:
            append_index(self.labels, at, stop, self.n_labels, "label")
            if stop == end or is_blank(stop[0]):
                return stop
            if stop[0] != c',':
                break
            at = stop + 1
            stop = skip_digits(at)
        raise ValueError(
            "labels must be indices joined by commas, as in 0,2; got "
            f"{quoted(word, end)}"
        )

    cdef int add_features(self, char* at, char* end, str kind) except -1:
        cdef Py_ssize_t first = len(self.features)
        cdef int64_t index, previous = -1
        cdef bint increasing = True
        cdef double value
        cdef char* colon
        cdef char* stop = at
        while at < end:
            colon = skip_digits(at)
            value = NAN
            if colon > at and colon[0] == c':':
                value = to_real(colon + 1, &stop)
            if not (isfinite(value) and (stop == end or is_blank(stop[0]))):
                raise ValueError(
                    f"a {kind} must be an index, a colon and a finite number, as in "
                    f"3:0.5; got {quoted(at, end)}"
                )
            index = append_index(self.features, at, colon, self.n_features, kind)
            array.extend_buffer(self.values, <char*> &value, 1)
            increasing &= index > previous
            previous = index
            at = skip_blanks(stop)
        if not increasing:
            refuse_repeats(self.features[first:], kind)
        return 0


cdef inline int64_t append_index(
    array.array indices, char* at, char* stop, int64_t size, str kind
) except -1:
    cdef int64_t index = to_integer(at, stop)
    cdef int narrow = <int> index
    if index >= size:
        raise ValueError(
            f"{kind} {quoted(at, stop)} is out of range: indices start at 0 and must "
            f"be below {size}"
        )
    array.extend_buffer(indices, <char*> &narrow, 1)
    return index


cdef refuse_repeats(indices, str kind):
    seen = set()
    for index in indices:
        if index in seen:
            raise ValueError(f"{kind} {index} is given twice; keep one value")
        seen.add(index)
