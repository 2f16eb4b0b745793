# Works like realloc, but raises MemoryError on failure, and the block then stays as it was.
cdef void* resize(void* block, size_t n_items, size_t item_size) except NULL nogil


cdef class Arena:
    # Owns fixed-size arrays, and frees them when it dies.
    cdef void** blocks
    cdef ptrdiff_t n_blocks

    cdef void* zeros(self, size_t n_items, size_t item_size) except NULL
    cdef double* doubles(self, size_t n_items) except NULL
    cdef ptrdiff_t* indices(self, size_t n_items) except NULL


cdef list to_list(const double* values, ptrdiff_t n)
cdef int from_sequence(double* values, ptrdiff_t n, sequence) except -1
