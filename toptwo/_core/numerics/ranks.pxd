cdef enum:
    FANOUT = 32


cdef struct Node:
    # A leaf has values and their counts. Any other node has each child's greatest value and total
    # count.
    int n
    int children[FANOUT]
    double values[FANOUT]
    double counts[FANOUT]


cdef struct Ranks:
    # A B-tree of counted values, in which adding one and finding a rank take logarithmic time.
    # All zeros is an empty tree.
    Node* nodes
    ptrdiff_t n_nodes
    ptrdiff_t capacity
    int root
    int height  # the number of levels above the leaves


cdef int ranks_reserve(Ranks* self, ptrdiff_t n_more) except -1 nogil
# The room must have been reserved.
cdef void ranks_add(Ranks* self, double value, double count) noexcept nogil
cdef double count_below(const Ranks* self, double value, bint or_equal) noexcept nogil
# The least value that at least `rank` of the counted values are at or under.
cdef double value_at_rank(const Ranks* self, double rank) noexcept nogil
cdef tuple ranks_export(const Ranks* self)
