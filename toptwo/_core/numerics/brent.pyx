"""Brent's method: parabolic steps, with golden sections when they are not to be trusted.

R. P. Brent, Algorithms for Minimization without Derivatives (1973), chapter 5.
"""

from libc.math cimport copysign, fabs

cdef double GOLDEN = 0.3819660112501051

cdef struct Probe:
    double x
    double value


cdef inline double parabolic_step(Probe best, Probe second, Probe third) noexcept nogil:
    cdef double near = (best.x - second.x) * (best.value - third.value)
    cdef double far = (best.x - third.x) * (best.value - second.value)
    return ((best.x - second.x) * near - (best.x - third.x) * far) / (2 * (far - near))


cdef double brent_minimum(Objective f, void* context, double* argmin) except? -1 nogil:
    cdef double low = 0, high = 1, step = 0, earlier_step = 0, proposal, tolerance, longer_side
    cdef Probe best = Probe(GOLDEN, f(GOLDEN, context))
    cdef Probe second = best, third = best, new
    cdef int end
    while True:
        # The duals can be steep at either end, so precision is relative to the nearer one.
        tolerance = 1e-8 * min(best.x, 1 - best.x) + 1e-13
        if max(best.x - low, high - best.x) <= 2 * tolerance:
            break
        longer_side = (high if high - best.x > best.x - low else low) - best.x
        proposal = parabolic_step(best, second, third)
        if (
            tolerance < fabs(earlier_step) and fabs(proposal) < 0.5 * fabs(earlier_step)
            and low < best.x + proposal < high
        ):
            earlier_step, step = step, proposal
            if not low + 2 * tolerance < best.x + step < high - 2 * tolerance:
                step = copysign(tolerance, longer_side)
        else:
            earlier_step, step = longer_side, GOLDEN * longer_side
        new.x = best.x + copysign(max(fabs(step), tolerance), step)
        new.value = f(new.x, context)

        if new.value <= best.value:
            low, high = (best.x, high) if new.x > best.x else (low, best.x)
            best, second, third = new, best, second
        else:
            low, high = (low, new.x) if new.x > best.x else (new.x, high)
            if new.value <= second.value or second.x == best.x:
                second, third = new, second
            elif new.value <= third.value or third.x == best.x or third.x == second.x:
                third = new

    # The search never lands on an end, and the minimum is often there.
    for end in range(2):
        if low == end or high == end:
            new = Probe(end, f(end, context))
            if new.value <= best.value:
                best = new
    argmin[0] = best.x
    return best.value
