# The scale-free martingale T for normal values of unknown variance. docs/stopping.rst defines it.
# There is no module behind this file.

from libc.math cimport INFINITY, exp, log

from toptwo._core.support.common cimport log_1p

cdef enum:
    N_SCALES = 6


cdef inline double log_student(double n, double gap, double scatter) noexcept nogil:
    # log T for n values whose mean is `gap` from the one tested, and whose squared deviations from
    # their own mean sum to `scatter`. It rises with |gap|.
    # Each c suits gaps of about 1 / c standard deviations: here 2, and then a quarter as much.
    cdef double[N_SCALES] priors = [0.2, 0.3, 0.3, 0.1, 0.06, 0.04]
    cdef double terms[N_SCALES]
    cdef double explained = n * gap * gap, total = scatter + explained
    cdef double c_squared = 0.25, top = -INFINITY, mixed = 0, kept, lost
    cdef int m
    if not total > 0:
        return 0
    for m in range(N_SCALES):
        kept = c_squared / (n + c_squared)
        lost = explained / total * (n / (n + c_squared))
        terms[m] = 0.5 * log(kept) - 0.5 * n * (
            log_1p(-lost) if lost < 0.5 else log(scatter / total + explained / total * kept)
        )
        top = max(top, terms[m])
        c_squared *= 16
    for m in range(N_SCALES):
        mixed += priors[m] * exp(terms[m] - top)
    return top + log(mixed)
