# A hash table that numbers terms in the order in which they are added.

cdef enum:
    N_VIEWS = 3
    SPARE_BYTES = 8  # may be read after the end of a term

cdef struct Term:
    const char* text
    Py_ssize_t size
    uint32_t hash
    char view  # as a digit

cdef struct Slot:
    uint32_t hash
    int number  # -1 in an empty slot

# Terms cannot be chosen to collide, since these are secret. No result depends on them.
cdef uint64_t[2] MULTIPLIERS = [secrets.randbits(64) | 1, secrets.randbits(64) | 1]
# The masks that keep the first 0 to 8 bytes of a chunk.
cdef uint64_t[9] FIRST_BYTES = np.tri(9, 8, -1, np.uint8).view(np.uint64)[:, 0] * 255


cdef inline Term make_term(char view, const char* text, Py_ssize_t size) noexcept nogil:
    cdef uint64_t chunk, state = MULTIPLIERS[1] * view
    cdef Py_ssize_t i
    for i in range(0, size, 8):
        memcpy(&chunk, text + i, 8)
        state = (state ^ (chunk & FIRST_BYTES[min(size - i, 8)])) * MULTIPLIERS[0]
        state = (state ^ (state >> 32)) * MULTIPLIERS[1]
        state ^= state >> 32
    return Term(text, size, <uint32_t> state, view)


@cython.final
cdef class Vocabulary:
    """Terms, each kept as a line: the digit of its view, its text and a line feed."""

    cdef string text
    cdef vector[Py_ssize_t] starts  # of the lines, and the end of the last
    cdef Slot[::1] slots
    cdef size_t mask
    cdef readonly int size

    def __cinit__(self):
        self.starts.push_back(0)
        self.slots = np.full(1, -1, SLOT)

    def add_lines(self, bytes lines not None):
        """Return the numbers of some terms, which are added if they are new."""
        cdef string text = lines + bytes(SPARE_BYTES)
        cdef int[::1] numbers = np.empty(lines.count(b"\n"), np.intc)
        cdef size_t start = 0, end
        cdef Term term
        for i in range(len(numbers)):
            end = text.find(<char> c'\n', start)
            if not c'0' <= text[start] < c'0' + N_VIEWS:
                raise ValueError(f"The stored term {i} is corrupt: it has no view.")
            term = make_term(text[start], &text[start + 1], end - start - 1)
            numbers[i], start = self.number_of(&term, True), end + 1
        return numbers.base

    def lines(self, const Py_ssize_t[::1] numbers=None):
        """Return the lines of some terms, or of all."""
        if numbers is None:
            return self.text
        cdef string lines
        for i in range(len(numbers)):
            lines.append(self.line(numbers[i]), self.line_size(numbers[i]))
        return lines

    def views(self):
        """Return the view of each term."""
        cdef uint8_t[::1] views = np.empty(self.size, np.uint8)
        for number in range(self.size):
            views[number] = self.line(number)[0] - c'0'
        return views.base

    cdef inline const char* line(self, Py_ssize_t number) noexcept nogil:
        return self.text.data() + self.starts[number]

    cdef inline size_t line_size(self, Py_ssize_t number) noexcept nogil:
        return self.starts[number + 1] - self.starts[number]

    cdef inline int number_of(self, const Term* term, bint add) except -2 nogil:
        """Return the number of a term; -1 if it is new and is not to be added."""
        cdef size_t place = term.hash & self.mask
        cdef int number
        while (number := self.slots[place].number) >= 0:
            if (
                self.slots[place].hash == term.hash
                and self.line_size(number) == <size_t> term.size + 2
                and self.line(number)[0] == term.view
                and memcmp(self.line(number) + 1, term.text, term.size) == 0
            ):
                return number
            place = (place + 1) & self.mask
        if not add:
            return -1
        self.text.push_back(term.view)
        self.text.append(term.text, term.size)
        self.text.push_back(c'\n')
        self.starts.push_back(self.text.size())
        self.slots[place] = Slot(term.hash, self.size)
        self.size += 1
        if <size_t> self.size > self.mask // 2:
            self.grow()
        return self.size - 1

    cdef int grow(self) except -1 with gil:
        if self.size >= 1 << 30:
            raise MemoryError("The texts have 2**30 or more different terms.")
        cdef Slot[::1] old = self.slots
        cdef size_t place
        self.slots, self.mask = np.full(2 * len(old), -1, SLOT), 2 * len(old) - 1
        for i in range(len(old)):
            if old[i].number >= 0:
                place = old[i].hash & self.mask
                while self.slots[place].number >= 0:
                    place = (place + 1) & self.mask
                self.slots[place] = old[i]
        return 0
