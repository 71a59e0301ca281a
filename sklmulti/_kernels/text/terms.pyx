# distutils: language = c++
"""Find the terms of texts in a hash table, and weigh them by tf-idf.

Each text is first rewritten in UTF-8 with one space around each word, as in
" rye bread ? ". Every word, pair of words and character n-gram is then a slice of that.
"""

cimport cython
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.unicode cimport PyUnicode_AsUCS4, PyUnicode_GetLength
from libc.math cimport log, sqrt
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset
from libcpp.string cimport string
from libcpp.vector cimport vector

from ..arrays cimport check_size
from ..prefetch cimport prefetch
from ..workspace cimport Buffer

import secrets

import numpy as np

from .characters import STARTS_WORD, describe, normalise

SLOT = np.dtype([("hash", np.uint32), ("number", np.intc)])

include "vocabulary.pxi"

cdef enum:
    WORDS = c'0', PAIRS, CHARS
    QUEUE_SIZE = 256  # the terms whose slots are fetched from memory at once
    BATCH_SIZE = 65_536  # the characters that are copied before the GIL is released
    UTF8_SIZE = 32, KIND = 40, NEEDS_CONTEXT = 56  # bits of what `describe` returns

# What `describe` says of each character. An entry is made on first use, and threads
# that make it at once write the same value.
cdef uint64_t[0x110000] ALPHABET
cdef uint8_t[4][4] IS_START = STARTS_WORD
cdef float[256] SUBLINEAR = 1 + np.log(np.arange(256).clip(1))


cdef bint copy_text(text, Buffer out, Py_ssize_t start) except -1:
    """Copy the characters; return whether `ALPHABET` alone can normalise them."""
    cdef Py_ssize_t i, size = PyUnicode_GetLength(text)
    cdef uint32_t* codes = <uint32_t*> out.reserve(4 * (start + size)) + start
    cdef uint64_t flags = 0
    PyUnicode_AsUCS4(text, <Py_UCS4*> codes, size, False)
    for i in range(size):
        if ALPHABET[codes[i]] == 0:
            ALPHABET[codes[i]] = describe(chr(codes[i]))
        flags |= ALPHABET[codes[i]]
    return flags >> NEEDS_CONTEXT == 0


@cython.final
cdef class TermLists:
    """The number of each term of each text, or -1 for one that is not in `vocabulary`.

    Without a vocabulary, a new one is made of all the terms. `rules` holds the
    vectorizer's `word_ngrams`, `char_ngrams` (0 for none) and `lead`.
    """

    cdef readonly Vocabulary vocabulary
    cdef Buffer numbers, spaced, spaces
    cdef vector[Py_ssize_t] indptr
    cdef Py_ssize_t word_ngrams, char_ngrams, lead, size, n_queued
    cdef bint learns
    cdef Term[QUEUE_SIZE] queue

    def __cinit__(self, list texts not None, Vocabulary vocabulary, rules, checkpoint):
        self.learns = vocabulary is None
        self.vocabulary = Vocabulary() if self.learns else vocabulary
        self.word_ngrams, self.char_ngrams, self.lead = rules
        self.numbers, self.spaced, self.spaces = Buffer(), Buffer(), Buffer()
        self.indptr.push_back(0)
        cdef Buffer codes = Buffer()
        cdef vector[Py_ssize_t] ends = vector[Py_ssize_t](1)  # of the texts in `codes`
        cdef Py_ssize_t row
        cdef size_t i
        for row, text in enumerate(texts):
            if not copy_text(text, codes, ends.back()):
                text = normalise(text)
                copy_text(text, codes, ends.back())
            ends.push_back(ends.back() + PyUnicode_GetLength(text))
            if ends.back() >= BATCH_SIZE or row == len(texts) - 1:
                with nogil:
                    for i in range(ends.size() - 1):
                        self.read(<uint32_t*> codes.data, ends[i], ends[i + 1])
                ends.resize(1)
                checkpoint()

    cdef int read(self, uint32_t* codes, size_t first, size_t last) except -1 nogil:
        """Append the terms of the text from `first` to before `last`."""
        cdef Py_ssize_t i, byte, size = last - first, n_words = 0, lead = self.lead
        cdef char* text = <char*> self.spaced.reserve(5 * size + 1 + SPARE_BYTES)
        cdef char** spaces = <char**> self.spaces.reserve((size + 1) * sizeof(char*))
        cdef char* end = text
        cdef char* end_of_lead = text + 5 * size
        cdef uint8_t before, kind = 0, is_start
        cdef uint64_t entry
        # There is no branch at the end of a word, since the CPU could not predict it.
        for i in range(size):
            if i == lead:
                end_of_lead = end
            entry = ALPHABET[codes[first + i]]
            before, kind = kind, <uint8_t> (entry >> KIND)
            is_start = IS_START[before][kind]
            end[0], spaces[n_words] = c' ', end
            end, n_words = end + is_start, n_words + is_start
            for byte in range(4):
                end[byte] = <char> (entry >> 8 * byte)
            end += <uint8_t> (entry >> UTF8_SIZE)
        end[0], spaces[n_words] = c' ', end

        for i in range(n_words):
            self.push(WORDS, spaces[i] + 1, spaces[i + 1])
            if spaces[i + 1] <= end_of_lead and self.word_ngrams == 2 and i > 0:
                self.push(PAIRS, spaces[i - 1] + 1, spaces[i + 1])
            if spaces[i + 1] <= end_of_lead and self.char_ngrams:
                self.push_ngrams(spaces[i], spaces[i + 1] + 1)
        self.flush()
        self.indptr.push_back(self.size)
        return 0

    cdef inline int push_ngrams(self, char* start, char* end) except -1 nogil:
        cdef char* stop = start
        cdef Py_ssize_t length = 0
        while stop < end:
            stop, length = next_character(stop, end), length + 1
            if length >= self.char_ngrams:
                self.push(CHARS, start, stop)
                start = next_character(start, end)
        return 0

    cdef inline int push(self, char view, char* start, char* end) except -1 nogil:
        cdef Term term = make_term(view, start, end - start)
        prefetch(&self.vocabulary.slots[term.hash & self.vocabulary.mask])
        self.queue[self.n_queued] = term
        self.n_queued += 1
        return self.flush() if self.n_queued == QUEUE_SIZE else 0

    cdef int flush(self) except -1 nogil:
        cdef Py_ssize_t i, start = self.size
        self.size, self.n_queued = start + self.n_queued, 0
        cdef int* numbers = <int*> self.numbers.reserve(self.size * sizeof(int))
        for i in range(self.size - start):
            numbers[start + i] = self.vocabulary.number_of(&self.queue[i], self.learns)
        return 0

    def count_texts(self):
        """Return how many of the texts have each term of the new vocabulary."""
        # Beside each count is the last text that had the term.
        cdef int[:, ::1] counts = np.zeros((self.vocabulary.size, 2), np.intc)
        cdef int* numbers = <int*> self.numbers.data
        cdef Py_ssize_t row, p
        with nogil:
            for row in range(1, <Py_ssize_t> self.indptr.size()):
                for p in range(self.indptr[row - 1], self.indptr[row]):
                    counts[numbers[p], 0] += counts[numbers[p], 1] != row
                    counts[numbers[p], 1] = row
        return counts.base[:, 0]

    def renumber(self, const int[::1] new, Vocabulary vocabulary not None):
        """Give each term its number in another vocabulary, or -1."""
        check_size("new", len(new), self.vocabulary.size)
        cdef int* numbers = <int*> self.numbers.data
        cdef Py_ssize_t p
        with nogil:
            for p in range(self.size):
                numbers[p] = new[numbers[p]]
        self.vocabulary = vocabulary

    def weigh(self, const float[::1] idf, view_ends, view_weights):
        """Return the arrays of a CSR matrix. This uses up the lists."""
        check_size("idf", len(idf), self.vocabulary.size)
        cdef int[N_VIEWS] ends = view_ends
        cdef double[N_VIEWS] weights = view_weights
        # For one short text, NumPy's own arrays would take longer than all the rest.
        cdef bytearray data = PyByteArray_FromStringAndSize(NULL, 4 * self.size)
        cdef bytearray indices = PyByteArray_FromStringAndSize(NULL, 4 * self.size)
        cdef float* values = <float*> <char*> data
        cdef int* columns = <int*> <char*> indices
        cdef int* terms = <int*> self.numbers.data
        cdef Py_ssize_t row, view, size, first, p = 0, nnz = 0
        with nogil:
            for row in range(1, <Py_ssize_t> self.indptr.size()):
                size = 0
                while p < self.indptr[row]:
                    terms[size] = terms[p]
                    size, p = size + (terms[p] >= 0), p + 1
                keys = radix_sort(terms, columns + nnz, size, idf.shape[0])
                size = count_runs(keys, size, columns + nnz, values + nnz)
                self.indptr[row] = nnz + size
                for view in range(N_VIEWS):
                    first, squares = nnz, 0.0
                    while nnz < self.indptr[row] and columns[nnz] < ends[view]:
                        values[nnz] *= idf[columns[nnz]]
                        squares += values[nnz] * values[nnz]
                        nnz += 1
                    for i in range(first, nnz):
                        values[i] *= weights[view] / sqrt(squares)
        del data[4 * nnz:], indices[4 * nnz:]
        indptr = np.array(self.indptr, "i4" if nnz < 1LL << 31 else "i8")
        return np.frombuffer(data, "f4"), np.frombuffer(indices, "i4"), indptr


cdef inline char* next_character(char* at, char* end) noexcept nogil:
    at += 1
    while at < end and at[0] & 0xC0 == 0x80:
        at += 1
    return at


cdef int* radix_sort(int* keys, int* spare, Py_ssize_t size, size_t top) noexcept nogil:
    """Sort keys below `top`, and return which of the two arrays has them."""
    cdef Py_ssize_t[256] places
    cdef Py_ssize_t i, total, shift = 0
    while top >> shift:
        memset(places, 0, sizeof(places))
        for i in range(size):
            places[keys[i] >> shift & 255] += 1
        total = 0
        for i in range(256):
            places[i], total = total, total + places[i]
        for i in range(size):
            spare[places[keys[i] >> shift & 255]] = keys[i]
            places[keys[i] >> shift & 255] += 1
        keys, spare, shift = spare, keys, shift + 8
    return keys


cdef int count_runs(int* keys, Py_ssize_t size, int* out, float* tf) noexcept nogil:
    """Write each sorted key once, with 1 + log(its count); return how many."""
    cdef Py_ssize_t i, count = 0
    cdef int is_last, n_runs = 0
    for i in range(size):
        count, is_last = count + 1, i + 1 == size or keys[i + 1] != keys[i]
        out[n_runs] = keys[i]
        tf[n_runs] = SUBLINEAR[count] if count < 256 else <float> (1 + log(count))
        n_runs, count = n_runs + is_last, count * (not is_last)
    return n_runs
