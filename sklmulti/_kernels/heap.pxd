# Keep the best few of many scored labels: higher score first, then lower index.

cdef struct Heap:  # of the best labels so far, with the worst of them at the root
    double* scores
    Py_ssize_t* labels
    Py_ssize_t size
    Py_ssize_t capacity


cdef inline bint beats(
    double score, Py_ssize_t label, Heap* heap, Py_ssize_t at
) noexcept nogil:
    return score > heap.scores[at] or (
        score == heap.scores[at] and label < heap.labels[at]
    )


cdef inline void sink(
    Heap* heap, Py_ssize_t at, double score, Py_ssize_t label
) noexcept nogil:
    """Put an entry in the hole `at`, and let it sink to its place."""
    cdef Py_ssize_t child = 2 * at + 1
    while child < heap.size:
        if child + 1 < heap.size:
            child += beats(heap.scores[child], heap.labels[child], heap, child + 1)
        if not beats(score, label, heap, child):
            break
        heap.scores[at], heap.labels[at] = heap.scores[child], heap.labels[child]
        at, child = child, 2 * child + 1
    heap.scores[at], heap.labels[at] = score, label


cdef inline bint offer(Heap* heap, double score, Py_ssize_t label) noexcept nogil:
    """Keep the label if it is among the best so far, and say whether it was."""
    cdef Py_ssize_t at
    if heap.size == heap.capacity:
        if not beats(score, label, heap, 0):
            return False
        sink(heap, 0, score, label)
        return True
    heap.scores[heap.size], heap.labels[heap.size] = score, label
    heap.size += 1
    if heap.size == heap.capacity:
        for at in range(heap.size // 2 - 1, -1, -1):
            sink(heap, at, heap.scores[at], heap.labels[at])
    return True


cdef inline void sort_best_first(Heap* heap) noexcept nogil:
    cdef double score
    cdef Py_ssize_t label
    while heap.size > 1:
        heap.size -= 1
        score, label = heap.scores[heap.size], heap.labels[heap.size]
        heap.scores[heap.size], heap.labels[heap.size] = heap.scores[0], heap.labels[0]
        sink(heap, 0, score, label)
