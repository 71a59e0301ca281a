# The Gram matrix of the working features, updated as rows cross a kink.

cdef enum:
    PANEL_ROWS = 256  # that one call of BLAS adds
# The dense columns of a large X need only a sample of the negative rows, of at least
# MIN_SAMPLE + SAMPLE_PER_FEATURE * n_columns. The line search makes up for its error.
cdef double MIN_SAMPLE = 200, SAMPLE_PER_FEATURE = 5


cdef struct Features:  # X, and which of its features are in the working set
    DenseLines dense_rows, dense_columns  # the first features of X
    Csr by_row, by_column  # the others
    int size, n_dense  # of the working set, and of its dense features
    int* feature  # in each slot of the working set
    int* slot  # of each feature, or -1
    int* dense_slot
    int* dense_feature


@cython.final
cdef class Gram:
    """The sum of raw_hess x x' over the rows. The caller sets `features` and `mean`."""

    cdef Workspace space
    cdef Loss loss
    cdef Terms* terms
    cdef Features* features
    cdef Buffer matrix, panel
    cdef double* mean  # the sum of raw_hess * x, in the caller's array
    cdef double weight  # the sum of raw_hess
    cdef bint may_sample
    cdef unsigned int stride  # One in so many negative rows is sampled.
    cdef int* included  # whether each term is in the matrix
    cdef int* leaving
    cdef int* joining

    def __init__(self, Workspace space, Loss loss, bint may_sample):
        self.space, self.loss, self.terms = space, loss, &loss.terms
        self.included = space.ints(loss.n_rows + 1)
        self.leaving, self.joining = space.ints(loss.n_rows), space.ints(loss.n_rows)
        self.may_sample, self.stride = may_sample, 1
        self.matrix, self.panel = Buffer(), Buffer()

    cdef int clear(self) except -1 nogil:
        cdef size_t k = self.features.size
        self.matrix.reserve(k * k * sizeof(double))
        self.panel.reserve(PANEL_ROWS * k * sizeof(double))
        memset(self.matrix.data, 0, k * k * sizeof(double))
        memset(self.mean, 0, k * sizeof(double))
        memset(self.included, 0, self.terms.size * sizeof(int))
        self.weight = 0
        return 0

    cdef int update(self, double* diagonal) except -1 nogil:
        cdef unsigned int stride = self.choose_stride()
        cdef int s, k = self.features.size
        if stride != self.stride:
            self.stride = stride
            self.clear()
        self.follow_rows()
        for s in range(k):
            diagonal[s] = (<double*> self.matrix.data)[s * k + s]
        return 0

    cdef unsigned int choose_stride(self) noexcept nogil:
        cdef unsigned int stride = 1
        cdef int t, n_curved = 0, k = self.features.size
        cdef const double* raw_hess = self.terms.raw_hess
        if self.may_sample and self.features.n_dense == k:
            for t in range(1, self.terms.size):
                n_curved += raw_hess[t] > 0
            while n_curved > 2 * stride * (MIN_SAMPLE + SAMPLE_PER_FEATURE * k):
                stride *= 2
        return stride

    cdef int follow_rows(self) except -1 nogil:
        """Drop the rows that ceased to be curved, and add those that became so."""
        cdef int t, wanted, n_wanted = 0, n_leaving = 0, n_joining = 0
        cdef unsigned int mask = self.stride - 1
        cdef int* included = self.included
        cdef int* leaving = self.leaving
        cdef int* joining = self.joining
        cdef const double* raw_hess = self.terms.raw_hess
        cdef const double* sign = self.terms.sign
        for t in range(1, self.terms.size):
            # Negative rows are sampled by Knuth's multiplicative hash.
            wanted = ((<unsigned int> t * 2654435761u) >> 12) & mask == 0
            wanted = (wanted | (sign[t] < 0)) & (raw_hess[t] > 0)
            n_wanted += wanted
            if wanted != included[t]:
                leaving[n_leaving] = joining[n_joining] = t
                n_leaving, n_joining = n_leaving + 1 - wanted, n_joining + wanted
        if n_leaving + n_joining > n_wanted:  # It is cheaper to start again.
            self.clear()
            return self.follow_rows()
        self.add_rows(leaving, n_leaving, -1)
        return self.add_rows(joining, n_joining, 1)

    cdef int add_rows(self, const int* terms, int count, double sign) except -1 nogil:
        """Add the rows of some terms, or for a sign of -1 subtract them."""
        while count > 0:
            self.add_panel(terms, min(count, <int> PANEL_ROWS), sign)
            terms, count = terms + PANEL_ROWS, count - PANEL_ROWS
        return 0

    cdef int add_panel(self, const int* terms, int count, double sign) except -1 nogil:
        cdef Features X = self.features[0]
        cdef int q, p, s, k = X.size
        cdef double weight, one = 1
        cdef double roots[PANEL_ROWS]
        cdef int rows[PANEL_ROWS]
        cdef double* panel = <double*> self.panel.data  # a line for each feature
        cdef Line row
        for q in range(count):
            self.included[terms[q]], rows[q] = sign > 0, self.loss.row[terms[q]]
            weight = self.terms.weight[terms[q]]
            weight *= self.stride if self.terms.sign[terms[q]] > 0 else 1
            roots[q] = sqrt(weight)
            self.weight += sign * weight
        if X.n_dense < k:
            memset(panel, 0, k * count * sizeof(double))
            for q in range(count):
                row = line_at(&X.by_row, rows[q])
                for p in range(row.size):
                    if X.slot[row.indices[p]] >= 0:
                        panel[X.slot[row.indices[p]] * count + q] = row.values[p]
        for s in range(X.n_dense):
            p = X.dense_slot[s] * count
            gather(X.dense_columns, X.dense_feature[s], rows, count, panel + p)
        row = Line(&roots[0], NULL, count, True)
        for s in range(k):
            for q in range(count):
                panel[s * count + q] *= roots[q]
            self.mean[s] += sign * dot(row, panel + s * count)
        dsyrk(
            "L", "T", &k, &count, &sign, panel, &count, &one,
            <double*> self.matrix.data, &k,
        )
        return spend(self.space, 0.1 * count * k * k)

    cdef int multiply(self, double* vector, double* product) except -1 nogil:
        cdef int step = 1, k = self.features.size
        cdef double one = 1, zero = 0
        dsymv(
            "L", &k, &one, <double*> self.matrix.data, &k, vector, &step, &zero,
            product, &step,
        )
        return spend(self.space, 100.0 + k * k / 4.0)
