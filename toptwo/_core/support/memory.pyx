"""Every allocation of the core, and copies between its arrays and Python."""

from libc.stdlib cimport free, realloc
from libc.string cimport memset

cdef ptrdiff_t allocations_until_failure = 0


def fail_allocation(ptrdiff_t nth):
    """Make the nth allocation from now fail, or none for 0. For tests."""
    global allocations_until_failure
    allocations_until_failure = nth


cdef int raise_memory_error(size_t n_bytes) except -1 with gil:
    raise MemoryError(f"toptwo could not allocate {n_bytes} bytes.")


cdef void* resize(void* block, size_t n_items, size_t item_size) except NULL nogil:
    global allocations_until_failure
    cdef size_t n_bytes = max(n_items, <size_t>1) * item_size
    if allocations_until_failure:
        allocations_until_failure -= 1
        if not allocations_until_failure:
            raise_memory_error(n_bytes)
    block = realloc(block, n_bytes)
    if block == NULL:
        raise_memory_error(n_bytes)
    return block


cdef class Arena:
    def __dealloc__(self):
        cdef ptrdiff_t i
        for i in range(self.n_blocks):
            free(self.blocks[i])
        free(self.blocks)

    cdef void* zeros(self, size_t n_items, size_t item_size) except NULL:
        self.blocks = <void**>resize(self.blocks, self.n_blocks + 1, sizeof(void*))
        cdef void* block = resize(NULL, n_items, item_size)
        self.blocks[self.n_blocks] = block
        self.n_blocks += 1
        return memset(block, 0, n_items * item_size)

    cdef double* doubles(self, size_t n_items) except NULL:
        return <double*>self.zeros(n_items, sizeof(double))

    cdef ptrdiff_t* indices(self, size_t n_items) except NULL:
        return <ptrdiff_t*>self.zeros(n_items, sizeof(ptrdiff_t))


cdef list to_list(const double* values, ptrdiff_t n):
    cdef ptrdiff_t i
    return [values[i] for i in range(n)]


cdef int from_sequence(double* values, ptrdiff_t n, sequence) except -1:
    cdef ptrdiff_t i = 0
    if len(sequence) != n:
        raise ValueError(f"Expected {n} values, got {len(sequence)}.")
    for value in sequence:
        values[i] = value
        i += 1
    return 0
