"""An arm's values in order, for ranks and quantiles."""

from libc.string cimport memcpy, memmove

from toptwo._core.support.memory cimport resize

import numpy as np

cdef extern from * nogil:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define tt_prefetch __builtin_prefetch
    #else
    #define tt_prefetch(address) ((void)(address))
    #endif
    """
    void prefetch "tt_prefetch" (const void* address) noexcept

cdef enum:
    CACHE_LINE = 64
    HALF = FANOUT // 2


cdef int ranks_reserve(Ranks* self, ptrdiff_t n_more) except -1 nogil:
    # A value splits at most one node on each level, and a new half takes many values to fill.
    cdef ptrdiff_t needed = self.n_nodes + min(
        n_more * (self.height + 3), self.n_nodes + n_more // (HALF // 2) + HALF
    )
    if self.height == 0 and n_more + (self.nodes[0].n if self.n_nodes else 0) < FANOUT:
        needed = 1
    if needed > self.capacity:
        needed = max(needed, self.capacity + self.capacity // 2)
        self.nodes, self.capacity = <Node*>resize(self.nodes, needed, sizeof(Node)), needed
    if self.n_nodes == 0:
        self.nodes[0].n, self.n_nodes = 0, 1
    return 0


cdef inline int n_under(const Node* node, double value, bint or_equal) noexcept nogil:
    cdef int low = 0, n = node.n, half
    while n > 0:
        half = n // 2
        if node.values[low + half] < value or (or_equal and node.values[low + half] == value):
            low, n = low + half + 1, n - half - 1
        else:
            n = half
    return low


cdef inline double total(const Node* node, int n) noexcept nogil:
    cdef double even = 0, odd = 0
    cdef int i
    for i in range(0, n - 1, 2):
        even += node.counts[i]
        odd += node.counts[i + 1]
    return even + odd + (node.counts[n - 1] if n % 2 else 0)


cdef inline void insert(Node* node, int at, double value, double count) noexcept nogil:
    memmove(node.values + at + 1, node.values + at, (node.n - at) * sizeof(double))
    memmove(node.counts + at + 1, node.counts + at, (node.n - at) * sizeof(double))
    node.values[at], node.counts[at] = value, count
    node.n += 1


cdef void split_child(Ranks* self, Node* parent, int at) noexcept nogil:
    cdef Node* left = self.nodes + parent.children[at]
    cdef Node* right = self.nodes + self.n_nodes
    left.n = right.n = HALF
    memcpy(right.values, left.values + HALF, HALF * sizeof(double))
    memcpy(right.counts, left.counts + HALF, HALF * sizeof(double))
    memcpy(right.children, left.children + HALF, HALF * sizeof(int))
    memmove(parent.children + at + 2, parent.children + at + 1, (parent.n - at - 1) * sizeof(int))
    parent.children[at + 1] = <int>self.n_nodes
    parent.values[at], parent.counts[at] = left.values[HALF - 1], total(left, HALF)
    insert(parent, at + 1, right.values[HALF - 1], total(right, HALF))
    self.n_nodes += 1


cdef void ranks_add(Ranks* self, double value, double count) noexcept nogil:
    # Full nodes are split on the way down, so that a parent always has room.
    cdef Node* node = self.nodes + self.root
    cdef int at, line, _
    if node.n == FANOUT:
        node = self.nodes + self.n_nodes
        node.n, node.children[0], self.root = 1, self.root, <int>self.n_nodes
        self.n_nodes += 1
        self.height += 1
        split_child(self, node, 0)
    for _ in range(self.height):
        at = min(n_under(node, value, False), node.n - 1)
        # In a large tree the time goes in cache misses, so the child is fetched all at once.
        for line in range(<int>sizeof(Node) // CACHE_LINE + 1):
            prefetch(<char*>(self.nodes + node.children[at]) + line * CACHE_LINE)
        if self.nodes[node.children[at]].n == FANOUT:
            split_child(self, node, at)
            at += value > node.values[at]
        node.values[at] = max(node.values[at], value)
        node.counts[at] += count
        node = self.nodes + node.children[at]
    at = n_under(node, value, False)
    if at < node.n and node.values[at] == value:
        node.counts[at] += count
    else:
        insert(node, at, value, count)


cdef double count_below(const Ranks* self, double value, bint or_equal) noexcept nogil:
    cdef const Node* node = self.nodes + self.root
    cdef double found = 0
    cdef int at, level
    for level in range(self.height + 1 if self.n_nodes else 0):
        at = n_under(node, value, or_equal)
        found += total(node, at)
        if at == node.n or level == self.height:
            break
        node = self.nodes + node.children[at]
    return found


cdef double value_at_rank(const Ranks* self, double rank) noexcept nogil:
    cdef const Node* node = self.nodes + self.root
    cdef int at = 0, level
    for level in range(self.height + 1):
        if level:
            node = self.nodes + node.children[at]
        at = 0
        while at < node.n - 1 and node.counts[at] < rank:
            rank -= node.counts[at]
            at += 1
    return node.values[at]


cdef ptrdiff_t copy_leaves(
    const Ranks* self, int index, int height, double* values, double* counts
) noexcept nogil:
    cdef const Node* node = self.nodes + index
    cdef ptrdiff_t n = 0
    cdef int i
    if height == 0:
        memcpy(values, node.values, node.n * sizeof(double))
        memcpy(counts, node.counts, node.n * sizeof(double))
        return node.n
    for i in range(node.n):
        n += copy_leaves(self, node.children[i], height - 1, values + n, counts + n)
    return n


cdef tuple ranks_export(const Ranks* self):
    table = np.empty((2, FANOUT * self.n_nodes + 1))
    cdef double[:, ::1] out = table
    cdef ptrdiff_t n = 0
    if self.n_nodes:
        n = copy_leaves(self, self.root, self.height, &out[0, 0], &out[1, 0])
    return tuple(table[:, :n].copy())
