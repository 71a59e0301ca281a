# The matrix X as the solver reads it, and the solver's scratch memory.

cdef struct Line:  # a row or a column
    const double* values
    const int* indices
    int size
    bint full  # holds every index in order, so BLAS can read it


cdef struct Lines:  # all the rows, or all the columns
    const double* values
    const int* indices
    const Py_ssize_t* starts
    const int* every_index  # 0, 1, 2, ...: full lines need store no indices
    int count
    int length


cdef inline Line line_at(const Lines* lines, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t start = lines.starts[i]
    cdef int size = <int> (lines.starts[i + 1] - start)
    if size == lines.length:
        return Line(lines.values + start, lines.every_index, size, True)
    return Line(lines.values + start, lines.indices + start, size, False)


cdef inline double dot(Line line, const double* vector) noexcept nogil:
    cdef int p, one = 1
    cdef double a = 0, b = 0, c = 0, d = 0
    if line.full:
        return ddot(&line.size, <double*> line.values, &one, <double*> vector, &one)
    for p in range(0, line.size - 3, 4):  # four sums hide the latency of an addition
        a += line.values[p] * vector[line.indices[p]]
        b += line.values[p + 1] * vector[line.indices[p + 1]]
        c += line.values[p + 2] * vector[line.indices[p + 2]]
        d += line.values[p + 3] * vector[line.indices[p + 3]]
    for p in range(line.size & ~3, line.size):
        a += line.values[p] * vector[line.indices[p]]
    return (a + b) + (c + d)


cdef inline void add_to(double* vector, double factor, Line line) noexcept nogil:
    cdef int p, one = 1
    if line.full:
        daxpy(&line.size, &factor, <double*> line.values, &one, vector, &one)
    else:
        for p in range(0, line.size - 3, 4):
            vector[line.indices[p]] += factor * line.values[p]
            vector[line.indices[p + 1]] += factor * line.values[p + 1]
            vector[line.indices[p + 2]] += factor * line.values[p + 2]
            vector[line.indices[p + 3]] += factor * line.values[p + 3]
        for p in range(line.size & ~3, line.size):
            vector[line.indices[p]] += factor * line.values[p]


cdef inline double clip(double value, double low, double high) noexcept nogil:
    value = value if value > low else low
    return value if value < high else high


cdef const double* data_of(const double[::1] array) noexcept:
    """Point into an array that the caller keeps alive."""
    return &array[0]


@cython.final
cdef class Workspace:
    """Owns the arrays that the solver points into, and paces its checkpoints."""

    cdef list arrays
    cdef object checkpoint
    cdef double work

    def __init__(self, checkpoint):
        self.arrays, self.checkpoint = [], checkpoint

    cdef void* zeros(self, Py_ssize_t size, dtype) except NULL:
        cdef unsigned char[::1] raw = np.zeros(size + 1, dtype).view(np.uint8)
        self.arrays.append(raw)
        return &raw[0]

    cdef double* doubles(self, Py_ssize_t size) except NULL:
        return <double*> self.zeros(size, np.float64)

    cdef int* ints(self, Py_ssize_t size) except NULL:
        return <int*> self.zeros(size, np.intc)

    cdef Lines lines(self, matrix, int length) except *:
        """Point into a `Compressed` matrix, which the caller keeps alive."""
        cdef const double[::1] values = matrix.data
        cdef const int[::1] indices = matrix.indices
        cdef const Py_ssize_t[::1] starts = matrix.indptr
        cdef int i
        cdef int* every_index = self.ints(length)
        for i in range(length):
            every_index[i] = i
        return Lines(
            &values[0], &indices[0], &starts[0], every_index, len(starts) - 1, length
        )

    cdef inline int spend(self, double operations) except -1 nogil:
        self.work += operations
        if self.work > 5e7:
            self.work = 0
            self.pause()
        return 0

    cdef int pause(self) except -1 with gil:
        self.checkpoint()
        return 0


cdef struct Buffer:  # memory that grows on demand and keeps its content
    void* data
    size_t size


cdef int reserve(Buffer* buffer, size_t size) except -1 nogil:
    cdef void* larger
    if size > buffer.size:
        size += size // 2
        larger = realloc(buffer.data, size)
        if larger == NULL:
            return out_of_memory(size)
        buffer[0] = Buffer(larger, size)
    return 0


cdef int out_of_memory(size_t size) except -1 with gil:
    raise MemoryError(f"The hinge solver could not allocate {size:,} bytes.")
