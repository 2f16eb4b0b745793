"""The mixture stopping rule: min over u of log E_high(u) + log E_low(u + epsilon).

The function is convex, in u or in 1 / u, so its tangents certify the minimum from below.
docs/stopping.rst has the proof of the rule.
"""

from libc.math cimport INFINITY, exp, fabs

from toptwo._core.arms cimport VALUE, point_of, scaled
from toptwo._core.numerics.bracket cimport MAX_STEPS, Bracket, advance, bracket
from toptwo._core.support.common cimport HIGH, LOW, clip
from toptwo._core.support.kernels cimport kernels
from .rules cimport StoppingRule
from .wealth cimport Curve, confidence_bound, log_mixture

cdef double TOLERANCE = 1e-10

# Watched shares never go below this, which keeps them upper bounds and away from denormals.
cdef double LEAST_SHARE = 1e-19


cdef inline double tangent_floor(const Bracket* ends, Curve left, Curve right) noexcept nogil:
    # The tangents are at the bracket's ends; one with no slope has not been taken.
    cdef double width = ends.high - ends.low, crossing
    if right.slope == 0:
        return left.value + left.slope * width
    if left.slope == 0:
        return right.value - right.slope * width
    crossing = (right.value - left.value - right.slope * width) / (left.slope - right.slope)
    crossing = clip(crossing, 0, width)
    # The gentler tangent is the one that rounding in the crossing moves less.
    if -left.slope < right.slope:
        return left.value + left.slope * crossing
    return right.value - right.slope * (width - crossing)


cdef void watch(Stakes* stakes, int n_bets, double share) noexcept nogil:
    cdef int m
    for m in range(n_bets):
        stakes.watched[m] = share * stakes.best[m]
    add_up(stakes, n_bets)


cdef void add_up(Stakes* stakes, int n_bets) noexcept nogil:
    stakes.total = kernels.floored_sum(stakes.watched, n_bets, LEAST_SHARE)


cdef class MixtureRule(StoppingRule):
    def __init__(self, arms, threshold):
        cdef int m
        StoppingRule.__init__(self, arms, threshold)
        for m in range(self.arms.bets.n):
            if self.arms.bets.sizes[m] == 0:
                self.least_log_evidence = self.arms.bets.log_priors[m]

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        cdef int role = self.role_of(arm)
        cdef Stakes* stakes = &self.stakes[role == HIGH]
        StoppingRule.observe(self, arm, reward, count)
        if role == 0 or self.headroom == 0:
            return 0
        if count != 1:
            self.headroom = 0
            return 0
        self.arms.grow_wealth(
            arm, role, point_of(self.watched_point, self.watched_shift, role),
            scaled(self.arms, reward), stakes.watched,
        )
        add_up(stakes, self.arms.bets.n)
        return 0

    cdef bint watch_holds(self) noexcept nogil:
        return (
            self.ceiling < self.level or self.stakes[0].total * self.stakes[1].total < self.headroom
        )

    cdef void drop_watch(self) noexcept nogil:
        self.ceiling, self.headroom = INFINITY, 0

    cdef int blocks(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon) except -1 nogil:
        cdef Minimum found
        if StoppingRule.blocks(self, leader, arm, epsilon):
            return True
        self.minimize(leader, arm, epsilon, self.level, self.level, &found)
        if found.floor > self.level:
            return False
        self.watched_point = found.point
        self.headroom = exp(self.level - found.value)
        self.watch_best()
        return True

    cdef double statistic(
        self, ptrdiff_t leader, ptrdiff_t arm, double epsilon, double enough
    ) except? -1 nogil:
        cdef Minimum found
        if leader == VALUE or arm == VALUE:
            return self.bets_against_value(leader, arm, epsilon)
        self.cost_bound(leader, arm, epsilon)
        self.minimize(leader, arm, epsilon, -INFINITY, enough, &found)
        return found.floor

    cdef double rough_statistic(
        self, ptrdiff_t leader, ptrdiff_t arm, double epsilon, double level
    ) except? -1 nogil:
        cdef Minimum found
        if leader == VALUE or arm == VALUE:
            return self.bets_against_value(leader, arm, epsilon)
        self.cost_bound(leader, arm, epsilon)
        self.minimize(leader, arm, epsilon, level, level, &found)
        return found.floor if found.floor > level else min(found.value, level)

    cdef double sure_bound(self, ptrdiff_t arm, int role, double level) except? -1 nogil:
        # At any u, one arm's evidence is above this level, and the other's has its zero bet.
        return confidence_bound(self.arms, arm, role, level - self.least_log_evidence)

    cdef int objective(
        self, ptrdiff_t high, ptrdiff_t low, double u, double epsilon, Curve* out
    ) except -1 nogil:
        cdef Curve other
        log_mixture(self.arms, high, HIGH, u, out, &self.stakes[True].latest)
        log_mixture(self.arms, low, LOW, u + epsilon, &other, &self.stakes[False].latest)
        out.value += other.value
        out.slope += other.slope
        out.curvature += other.curvature
        return 0

    cdef void keep_best(self) noexcept nogil:
        self.stakes[0].best = self.stakes[0].latest.values
        self.stakes[1].best = self.stakes[1].latest.values

    cdef void watch_best(self) noexcept nogil:
        watch(&self.stakes[0], self.arms.bets.n, 1)
        watch(&self.stakes[1], self.arms.bets.n, 1)

    cdef int minimize(
        self, ptrdiff_t leader, ptrdiff_t arm, double epsilon, double short_of, double enough,
        Minimum* found,
    ) except -1 nogil:
        # Starts where W is attained. Ends early once the minimum is known to be above `enough`,
        # or has been roughly located below `short_of`.
        cdef ptrdiff_t high = leader if self.arms.sign == HIGH else arm, low = leader + arm - high
        cdef bint in_rate = self.arms.convex_in_rate
        cdef double least = self.arms.lowest, most = self.arms.highest - epsilon
        cdef double x = self.pairs[arm].point, u, step, drop, following
        cdef Curve left = Curve(0, 0, 0), right = left, here
        cdef int _
        if in_rate:
            x = 1 / x  # which has the same range as u
        if not (least < x < most and x + epsilon < self.arms.highest):
            x = least + 1 / (1 + self.arms.counts[low]) if most == INFINITY else 0.5 * most
        cdef Bracket ends = bracket(
            least, most, x if in_rate else fabs(x) + fabs(self.arms.centres[high] - x)
        )

        found[0] = Minimum(-INFINITY, INFINITY, 0)
        for _ in range(MAX_STEPS):
            u = 1 / x if in_rate else x
            self.objective(high, low, u, epsilon, &here)
            if in_rate:
                here.curvature = (here.curvature * u + 2 * here.slope) * u * u * u
                here.slope *= -u * u
            if here.value < found.value:
                found.value, found.point = here.value, u
                self.keep_best()
            if here.slope < 0:
                left = here
            elif here.slope > 0:
                right = here
            else:
                if here.slope == 0:
                    found.floor = here.value
                break
            step = -here.slope / here.curvature
            drop = -here.slope * step
            if drop < 0.1 * TOLERANCE or here.value - 4 * drop > enough:
                step *= 2  # cross the minimum, for a tangent from the other side
            following = advance(&ends, x, here.slope, step)
            found.floor = max(found.floor, tangent_floor(&ends, left, right))
            if (
                found.value - found.floor <= TOLERANCE * max(1, fabs(found.value))
                or found.floor > enough
                or (found.value < short_of and 0 <= drop < 0.05 * (short_of - found.value))
                or following == x or following + epsilon >= self.arms.highest
            ):
                break
            x = following
        found.floor = min(found.floor, found.value)
        return 0
