# The scale-free martingale T for normal values of unknown variance. docs/stopping.rst defines it.
# There is no module behind this file.

from libc.math cimport INFINITY, exp, log

from toptwo._core.support.common cimport log_1p

cdef enum:
    N_SCALES = 6

cdef struct Student:
    double value            # log T
    double terms[N_SCALES]  # the logarithm of each weighted term. Each is concave in gap^2.


cdef inline void student(double n, double gap, double scatter, Student* out) noexcept nogil:
    # Computes log T for n values whose mean is `gap` from the one tested, and whose squared
    # deviations from their own mean sum to `scatter`. T rises with |gap|. It is a mixture over
    # scales c, each of which suits gaps of about 1 / c standard deviations. The first suits a gap
    # of 2, and each later one a quarter of the gap before.
    cdef double[N_SCALES] priors = [0.2, 0.3, 0.3, 0.1, 0.06, 0.04]
    cdef double explained = n * gap * gap, total = scatter + explained
    cdef double c_squared = 0.25, top = -INFINITY, mixed = 0, kept, lost
    cdef int m
    for m in range(N_SCALES):
        out.terms[m] = log(priors[m])
        if total > 0:
            kept = c_squared / (n + c_squared)
            lost = explained / total * (n / (n + c_squared))
            out.terms[m] += 0.5 * log(kept) - 0.5 * n * (
                log_1p(-lost) if lost < 0.5 else log(scatter / total + explained / total * kept)
            )
        top = max(top, out.terms[m])
        c_squared *= 16
    for m in range(N_SCALES):
        mixed += exp(out.terms[m] - top)
    out.value = top + log(mixed)


cdef inline double log_student(double n, double gap, double scatter) noexcept nogil:
    cdef Student found
    student(n, gap, scatter, &found)
    return found.value
