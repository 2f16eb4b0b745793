"""One arm's mixture of bets against a mean, and the confidence intervals that invert it."""

from libc.math cimport fabs, isinf, log

from toptwo._core.arms cimport unscaled
from toptwo._core.numerics.bracket cimport MAX_STEPS, Bracket, advance, bracket
from toptwo._core.support.common cimport HIGH, LOW
from toptwo._core.support.interrupts cimport poll
from toptwo._core.support.kernels cimport kernels


cdef int log_mixture(
    Arms arms, ptrdiff_t arm, int role, double u, Curve* out, LogWealth* bets
) except -1 nogil:
    poll(&arms.pacer, 1)
    arms.log_wealth(arm, role, u, bets)
    kernels.mix(bets.values, arms.bets.log_priors, bets.slopes, bets.curvatures, arms.bets.n, out)
    return 0


cdef double log_evidence(Arms arms, ptrdiff_t arm, int role, double u) except? -1 nogil:
    cdef Curve curve
    cdef LogWealth bets
    log_mixture(arms, arm, role, u, &curve, &bets)
    return curve.value


cdef double confidence_bound(Arms arms, ptrdiff_t arm, int role, double level) except? -1 nogil:
    # The search runs over x = -role * u, along which E increases.
    cdef double bound = arms.lowest if role == HIGH else arms.highest
    cdef double mean = arms.centres[arm], x, following, excess
    cdef Bracket points = bracket(-role * mean, -role * bound, fabs(mean))
    cdef Curve curve
    cdef LogWealth bets
    cdef int _
    if arms.counts[arm] == 0:
        return bound
    x = advance(&points, points.low, -1, 0)
    if x == points.low:
        return bound
    for _ in range(MAX_STEPS):
        log_mixture(arms, arm, role, -role * x, &curve, &bets)
        excess = curve.value - level
        if excess >= 0:
            bound = -role * x
            if excess < 2e-9:
                break
        following = advance(&points, x, excess, (excess - 1e-9) / (role * curve.slope))
        if following == x or isinf(following * following):
            break
        x = following
    return arms.tighten(arm, role, bound) if arms.lowest < bound < arms.highest else bound


def evidence_above(Arms arms, ptrdiff_t arm, double u):
    """Return the log-evidence that an arm's mean is above u, in the family's units."""
    return log_evidence(arms, arm, HIGH, u)


def least_mean(Arms arms, ptrdiff_t arm, double level):
    """Return a u up to which that evidence reaches the level, or else the least possible mean."""
    return confidence_bound(arms, arm, HIGH, level)


def confidence_intervals(Arms arms, double delta):
    """Return bounds on every mean, in the rewards' units, which hold at all times."""
    cdef double level = log(2 * arms.n_arms) - log(delta), lower, upper
    cdef ptrdiff_t arm
    intervals = []
    for arm in range(arms.n_arms):
        lower = confidence_bound(arms, arm, HIGH, level)
        upper = confidence_bound(arms, arm, LOW, level)
        intervals.append((unscaled(arms, lower), unscaled(arms, upper)))
    return intervals
