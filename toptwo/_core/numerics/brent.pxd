ctypedef double (*Objective)(double x, void* context) except? -1 nogil

# The least value of a unimodal function on [0, 1], ends included. Writes where it is to argmin.
cdef double brent_minimum(Objective f, void* context, double* argmin) except? -1 nogil
