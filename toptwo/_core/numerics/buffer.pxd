cdef enum:
    # Up to this many distinct values are kept sorted at all times, and summed directly.
    FEW_VALUES = 16

cdef struct Buffer:
    # The exact record of one arm. The first n_sorted entries are distinct and increasing; the
    # rest are as they came. All zeros is an empty buffer.
    double* values
    double* counts
    ptrdiff_t n_entries
    ptrdiff_t n_sorted
    ptrdiff_t capacity

# Each function that can fail leaves the samples as they were.
cdef int buffer_reserve(Buffer* self, ptrdiff_t n_more) except -1 nogil
# Does as buffer_reserve, but puts off merging for longer, which takes more memory and much less
# time.
cdef int buffer_reserve_lazily(Buffer* self, ptrdiff_t n_more) except -1 nogil
# The room must have been reserved.
cdef void buffer_add(Buffer* self, double value, double count) noexcept nogil
cdef int buffer_merge(Buffer* self) except -1 nogil
cdef void buffer_trim(Buffer* self) noexcept nogil
cdef void buffer_free(Buffer* self) noexcept nogil
cdef tuple buffer_export(Buffer* self)
