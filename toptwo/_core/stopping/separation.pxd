from toptwo._core.arms cimport Arms

# Kinf, or with `means_only` the Bernoulli divergence of bounded arms, which is never larger.
cdef double divergence(Arms arms, bint means_only, ptrdiff_t arm, int role, double u,
                       double* slope) except -1 nogil
