# Which rows of one label need a term of their own in its loss.


@cython.final
cdef class ActiveRows:
    """The positives, the negatives that a working feature has touched, and the rest.

    Untouched negatives all have the same margin, so they share term 0. A rare label
    then costs far less than a pass over X. Where few rows would be untouched, all have
    terms, `in_order`, and the columns of X serve as they are.
    """

    cdef Loss loss
    cdef int n_rows
    cdef bint in_order  # row i is term i + 1
    cdef bint always_in_order
    cdef double* scratch
    cdef double total_weight
    cdef const double* sample_weight
    cdef int* row  # of each term
    cdef int* term  # of each row; 0 while it is untouched

    def __init__(self, Workspace space, Loss loss, sample_weight, bint in_order):
        self.loss, self.n_rows = loss, len(sample_weight)
        self.always_in_order, self.scratch = in_order, space.doubles(self.n_rows)
        self.sample_weight = space.vector("weight", sample_weight, self.n_rows)
        self.total_weight = np.sum(sample_weight)
        self.row, self.term = space.ints(self.n_rows + 2), space.ints(self.n_rows)

    cdef void start(self, Line positives, double pos_weight) noexcept nogil:
        """Begin a label, with every score at 0. An unknown row gets no weight."""
        cdef Terms* terms = &self.loss.terms
        self.in_order = self.always_in_order
        cdef int p, t, count = self.n_rows if self.in_order else positives.size
        for t in range(1, terms.size):
            self.term[self.row[t]] = 0
        self.loss.reset(self.total_weight)
        for p in range(count):
            self.row[p + 1] = p if self.in_order else positives.indices[p]
            self.term[self.row[p + 1]] = p + 1
        self.split_off(count + 1)
        for p in range(positives.size):
            t = self.term[positives.indices[p]]
            terms.weight[t] *= pos_weight * (positives.values[p] > 0)
            terms.sign[t] = -1

    cdef void touch(self, Line column, int* terms) noexcept nogil:
        """Give the rows of a column terms of their own, and list those, less 1."""
        cdef Py_ssize_t p, i, t, new, size = self.loss.terms.size
        cdef int* term = self.term
        cdef int* row = self.row
        for p in range(column.size):
            i = column.indices[p]
            new = term[i] == 0
            t = term[i] + new * size
            term[i], row[size], terms[p] = t, i, t - 1
            size += new
        self.split_off(size)

    cdef void put_in_order(self) noexcept nogil:
        """Give every row a term, and sort the terms. `Loss.move` must follow."""
        cdef Terms* terms = &self.loss.terms
        cdef Py_ssize_t i, k, size = terms.size
        cdef double* arrays[4]
        for i in range(self.n_rows):
            self.row[size] = i
            size += self.term[i] == 0
        self.split_off(size)
        arrays[:] = [terms.weight, terms.sign, terms.slack, self.loss.shift]
        for k in range(3 + self.loss.is_smoothed):
            for i in range(1, size):
                self.scratch[self.row[i]] = arrays[k][i]
            memcpy(arrays[k] + 1, self.scratch, self.n_rows * sizeof(double))
        for i in range(self.n_rows):
            self.row[i + 1], self.term[i] = i, i + 1
        self.in_order = True

    cdef void split_off(self, int size) noexcept nogil:
        self.loss.split_first(size, self.sample_weight, self.row)
        if size > self.n_rows:  # all that is left of the shared term is rounding
            self.loss.terms.weight[0] = 0
