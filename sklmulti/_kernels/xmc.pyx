"""Parse rows such as "0,2 0:1 3:0.5" into the arrays of two CSR matrices."""

from cpython.bytearray cimport PyByteArray_Resize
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

    cdef bytearray labels, features, values  # of ints, ints and doubles
    cdef object label_ends, feature_ends
    cdef int64_t n_features, n_labels

    def __init__(self, n_features, n_labels):
        self.n_features, self.n_labels = n_features, n_labels
        self.labels, self.features, self.values = bytearray(), bytearray(), bytearray()
        self.label_ends = array.array("q", [0])
        self.feature_ends = array.array("q", [0])

    def __len__(self):
        return len(self.label_ends) - 1

    def add(self, str line not None, str kind=None):
        """With a `kind`, the row has only index:value pairs, which errors call so."""
        cdef bytes text = line.encode()
        cdef char* at = text
        cdef char* end = at + len(text)
        if kind is None:
            at = self.add_labels(skip_blanks(at), end)
        self.add_features(skip_blanks(at), end, kind or "feature")
        self.label_ends.append(len(self.labels) // sizeof(int))
        self.feature_ends.append(len(self.features) // sizeof(int))

    def arrays(self):
        """Return (data, indices, indptr) of features, (indices, indptr) of labels."""
        features = np.frombuffer(self.values), np.frombuffer(self.features, np.intc)
        labels = np.frombuffer(self.labels, np.intc), np.asarray(self.label_ends)
        return (*features, np.asarray(self.feature_ends)), labels

    cdef char* add_labels(self, char* word, char* end) except NULL:
        cdef char* at = word
        cdef char* stop = skip_digits(at)
        if at == end or stop[0] == c':':
            return at
        while stop > at:
            (<int*> grow(self.labels, sizeof(int)))[0] = to_index(
                at, stop, self.n_labels, "label"
            )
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
        cdef Py_ssize_t count = 0, most = (end - at) // len("0:1")
        cdef int* indices = <int*> grow(self.features, most * sizeof(int))
        cdef double* values = <double*> grow(self.values, most * sizeof(double))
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
            indices[count] = to_index(at, colon, self.n_features, kind)
            values[count] = value
            increasing &= count == 0 or indices[count] > indices[count - 1]
            count += 1
            at = skip_blanks(stop)
        if not increasing:
            refuse_repeats(indices, count, kind)
        grow(self.features, (count - most) * sizeof(int))
        grow(self.values, (count - most) * sizeof(double))
        return 0


cdef char* grow(bytearray items, Py_ssize_t n_bytes) except NULL:
    """Lengthen an array, or shorten it, and return the address of its former end."""
    cdef Py_ssize_t end = len(items)
    PyByteArray_Resize(items, end + n_bytes)
    return <char*> items + end


cdef inline int to_index(char* at, char* stop, int64_t size, str kind) except -1:
    cdef int64_t index = to_integer(at, stop)
    if index >= size:
        raise ValueError(
            f"{kind} {quoted(at, stop)} is out of range: indices start at 0 and must "
            f"be below {size}"
        )
    return index


cdef refuse_repeats(const int* indices, Py_ssize_t count, str kind):
    seen = set()
    for index in indices[:count]:
        if index in seen:
            raise ValueError(f"{kind} {index} is given twice; keep one value")
        seen.add(index)
