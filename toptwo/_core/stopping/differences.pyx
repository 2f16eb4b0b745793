"""Intervals on differences and ratios: the pairs of means that two arms' evidence does not reject.

Each arm's means are cut into steps, over which its evidence is monotone. Every step is taken at its
most lenient end, so the intervals are a little wide, and never too narrow.
"""

from libc.math cimport INFINITY, isinf

from toptwo._core.arms cimport Arms, unscaled
from toptwo._core.support.common cimport HIGH, LOW

from .wealth cimport confidence_bound, log_evidence

cdef enum:
    N_STEPS = 64
    N_REFERENCE_STEPS = 512
    MANY_ARMS = 2000  # which get a quarter of the steps

cdef struct Step:
    double evidence  # the least within the step
    double reach     # its end that is furthest from the arm's mean


cdef int climb(
    Arms arms, ptrdiff_t arm, int role, double level, double floor, int n_steps, Step* steps
) except -1 nogil:
    # Step 0 is every mean well to the other side of the arm's own, where the evidence is least.
    cdef double end = confidence_bound(arms, arm, role, level - floor)
    cdef double start = 1.5 * arms.centres[arm] - 0.5 * end
    cdef bint is_unbounded = arms.counts[arm] == 0 or isinf(end)
    cdef int i
    steps[0] = Step(floor, end if is_unbounded else start)
    for i in range(1, n_steps):
        steps[i] = Step(steps[i - 1].evidence, end)
        if not is_unbounded:
            steps[i].reach += (start - end) * (n_steps - 1 - i) / (n_steps - 1)
            if arms.lowest < steps[i - 1].reach < arms.highest:
                steps[i].evidence = max(
                    steps[i].evidence, log_evidence(arms, arm, role, steps[i - 1].reach)
                )
    return 0


def difference_bounds(Arms arms, ptrdiff_t reference, double level, double floor, bint relative):
    """Return bounds on each mean less the reference's, or over it less 1, in the rewards' units.

    An arm's log-evidence is taken to be at least `floor`.
    """
    cdef Step own[N_STEPS]
    cdef Step other[N_REFERENCE_STEPS]
    cdef ptrdiff_t arm
    cdef int n_steps = N_STEPS // (1 if arms.n_arms < MANY_ARMS else 4), role, i, j
    cdef double least, u, v, value
    bounds = []
    for role in HIGH, LOW:
        climb(arms, reference, -role, level, floor, N_REFERENCE_STEPS, other)
        bounds.append([])
        for arm in range(arms.n_arms):
            climb(arms, arm, role, level, floor, n_steps, own)
            least, j = INFINITY, N_REFERENCE_STEPS - 1
            for i in range(n_steps):
                while j and own[i].evidence + other[j].evidence > level:
                    j -= 1
                u, v = unscaled(arms, own[i].reach), unscaled(arms, other[j].reach)
                if relative:
                    value = max(u, 0) / v - 1 if v > 0 else INFINITY
                else:
                    value = u - v if arms.on_logs else (own[i].reach - other[j].reach) * arms.width
                least = min(least, role * value)
            bounds[len(bounds) - 1].append(role * least)
    return list(zip(*bounds))
