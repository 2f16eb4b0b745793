"""Kinf of bounded samples, by its dual (Honda and Takemura 2010)."""

from libc.math cimport INFINITY, fabs, fmax

from .bracket cimport MAX_STEPS, Bracket, advance, bracket
from .brent cimport brent_minimum
from toptwo._core.support.common cimport check_signals
from toptwo._core.support.kernels cimport Sums
from .view cimport view_sums

cdef double TOLERANCE = 1e-13


cdef inline bint is_feasible(const View* view, double u, double bet) noexcept nogil:
    return 1 + bet * (view.least - u) > 4e-16


cdef double kinf_newton(const View* view, double u, double* bet) noexcept nogil:
    cdef double gap = view.mean - u, t, step, following, change, value = 0
    cdef Sums sums
    cdef int _
    bet[0] = 0
    if gap <= 0:
        return 0
    if u <= 0:
        return INFINITY
    cdef double largest = (1 if is_feasible(view, u, 1 / u) else 1 - 1e-15) / u
    cdef bint largest_tried = False
    cdef Bracket bets = bracket(0, largest, 0)

    # The first guess is exact for samples at the two extremes, the second for narrow ones.
    t = fmax(gap / (view.most - u) / u, gap / (view.variance + gap * gap))
    t = min(t, 0.9 * largest)
    for _ in range(MAX_STEPS):
        view_sums(view, u, t, &sums)
        if sums.logs > value:
            value, bet[0] = sums.logs, t
        largest_tried = largest_tried or t == largest
        step = sums.first / sums.second
        # While the step changes no factor by much, the quadratic model is certain to hold,
        # to the relative error `change` (as in cost.pyx).
        change = fabs(step) * max(
            fabs((view.least - u) / (1 + t * (view.least - u))),
            (view.most - u) / (1 + t * (view.most - u)),
        )
        if (
            change <= 0.25 and 0 <= t + step <= largest
            and change * sums.first * step <= TOLERANCE * max(sums.logs, 1e-6 * view.count)
        ):
            bet[0] = t + step
            value = max(value, sums.logs + 0.5 * sums.first * step * (1 - change))
            break
        if t + step >= largest and not largest_tried and view.least > 0:
            bets.low, following = t, largest
        else:
            following = advance(&bets, t, -sums.first, step)
        if following == t or sums.first == 0:
            break
        t = following
    return value / view.count


cdef struct Dual:
    const View* view
    double u


cdef double negative_dual(double fraction, void* context) except? -1 nogil:
    cdef Dual* dual = <Dual*>context
    cdef Sums sums
    if not is_feasible(dual.view, dual.u, fraction / dual.u):
        return INFINITY
    view_sums(dual.view, dual.u, fraction / dual.u, &sums)
    return -sums.logs


cdef double kinf_brent(const View* view, double u, double* bet) except -1 nogil:
    cdef View direct = view[0]
    cdef Dual dual = Dual(&direct, u)
    cdef double value
    bet[0] = 0
    if view.mean <= u:
        return 0
    if u <= 0:
        return INFINITY
    if view.buffer.n_entries > 2000:
        check_signals()  # one round of the nested method can take seconds
    direct.summary = NULL
    value = -brent_minimum(negative_dual, &dual, bet)
    bet[0] /= u
    return max(value, 0) / view.count
