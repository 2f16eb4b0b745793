# What the races that pace themselves to a budget share. There is no module behind this file.

from libc.math cimport pow


cdef struct Standing:
    double merit
    ptrdiff_t arm


cdef inline int best_first(const void* x, const void* y) noexcept nogil:
    cdef const Standing* first = <const Standing*>x
    cdef const Standing* second = <const Standing*>y
    if first.merit != second.merit:
        return -1 if first.merit > second.merit else 1
    return -1 if first.arm < second.arm else 1


cdef inline void sift(Standing* heap, ptrdiff_t n, ptrdiff_t place) noexcept nogil:
    cdef ptrdiff_t child = 2 * place + 1
    while child < n:
        child += child + 1 < n and best_first(heap + child + 1, heap + child) < 0
        if best_first(heap + place, heap + child) < 0:
            return
        heap[place], heap[child] = heap[child], heap[place]
        place, child = child, 2 * child + 1


cdef inline void make_heap(Standing* standings, ptrdiff_t n) noexcept nogil:
    # Quicker than sorting, if only the best few will be taken.
    cdef ptrdiff_t place
    for place in range(n // 2 - 1, -1, -1):
        sift(standings, n, place)


cdef inline ptrdiff_t take_best(Standing* heap, ptrdiff_t n) noexcept nogil:
    # Moves the best of n to the last place, which leaves a heap of the others. Returns its arm.
    heap[0], heap[n - 1] = heap[n - 1], heap[0]
    sift(heap, n - 1, 0)
    return heap[n - 1].arm


cdef inline ptrdiff_t arms_allowed(double n_arms, double least, double share_spent) noexcept nogil:
    # Returns how many arms may still be scored once this share of the budget is spent. Each halving
    # of the arms takes an equal part of the budget, and for the last fifth only `least` arms are
    # left.
    cdef double progress = share_spent / 0.8
    return <ptrdiff_t>(n_arms * pow(least / n_arms, progress) + 0.5 if progress < 1 else least)
