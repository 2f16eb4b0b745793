# Kinf and W for bounded samples in the caller's own array. These functions allocate nothing and
# need no GIL. Each returns False if there are no samples, or if one is outside [low, high].

cdef bint kinf_unsorted(const double* samples, ptrdiff_t n, double low, double high, bint upper,
                        double u, double* result) noexcept nogil
cdef bint cost_unsorted(const double* x, ptrdiff_t n_x, const double* y, ptrdiff_t n_y, double low,
                        double high, double epsilon, double* result) noexcept nogil
