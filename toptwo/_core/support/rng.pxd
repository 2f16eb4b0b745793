from libc.stdint cimport uint64_t


cdef extern from "numpy/random/bitgen.h" nogil:
    ctypedef struct bitgen_t:
        void* state
        uint64_t next_uint64(void* state) noexcept nogil
        double next_double(void* state) noexcept nogil

# The caller must keep the Generator alive, and must not let other threads use it.
cdef bitgen_t* bit_generator(generator) except NULL

cdef double normal(bitgen_t* rng) noexcept nogil
cdef double exponential(bitgen_t* rng) noexcept nogil
cdef double gamma(bitgen_t* rng, double shape) noexcept nogil
cdef double binomial(bitgen_t* rng, double n, double chance) noexcept nogil
cdef double poisson(bitgen_t* rng, double mean) noexcept nogil


cdef inline double uniform(bitgen_t* rng) noexcept nogil:
    return rng.next_double(rng.state)


cdef inline ptrdiff_t pick(bitgen_t* rng, const ptrdiff_t* options, ptrdiff_t n) noexcept nogil:
    # Picks one of n options at random. It draws no random number if there is only one, so that a
    # run's stream depends only on its real ties.
    return options[0] if n == 1 else options[<ptrdiff_t>(uniform(rng) * n)]
