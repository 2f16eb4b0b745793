"""The GLR statistic, and the watch that spares most rounds from working it out."""

from libc.math cimport INFINITY

from toptwo._core.arms cimport VALUE, point_of, scaled
from toptwo._core.evidence cimport count_of
from toptwo._core.support.common cimport HIGH
from toptwo._core.thresholds cimport Threshold
from .wealth cimport log_evidence


cdef class StoppingRule(Evidence):
    def __init__(self, Arms arms, Threshold threshold):
        Evidence.__init__(self, arms, threshold)
        self.pairs = <Pair*>self.arena.zeros(arms.n_arms + 1, sizeof(Pair)) + 1
        self.ceiling, self.is_frequent = INFINITY, True

    cdef int role_of(self, ptrdiff_t arm) noexcept nogil:
        # 0 for an arm outside the watched pair.
        return self.arms.sign * ((arm == self.watched_first) - (arm == self.watched_second))

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        cdef int role = self.role_of(arm)
        if role and self.ceiling < INFINITY:
            self.ceiling += count * self.arms.sample_ceiling(
                arm, role, point_of(self.point, self.watched_shift, role), scaled(self.arms, reward)
            )
        return 0

    cdef bint watch_holds(self) noexcept nogil:
        return self.ceiling < self.level

    cdef void drop_watch(self) noexcept nogil:
        self.ceiling = INFINITY

    cdef int is_blocked(self, bint still_matters) except -1 nogil:
        if still_matters and self.threshold.never_falls and self.watch_holds():
            return True
        self.level = self.threshold.at(self.arms.n_samples)
        if still_matters and self.watch_holds():
            return True
        self.drop_watch()
        return False

    cdef double cost_bound(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil:
        self.arms.cost(first, second, count_of(self.arms, first), count_of(self.arms, second),
                       shift, 1e-12, self.pairs + second)
        return self.pairs[second].cost

    cdef int blocks(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil:
        cdef const Pair* pair = self.pairs + second
        self.watched_first, self.watched_second, self.watched_shift = first, second, shift
        if self.cost_bound(first, second, shift) > self.level:
            return False
        cdef double bound = pair.cost + self.excess_over_cost(second, shift)
        if not bound <= self.level:
            return False
        self.point, self.ceiling = pair.point, bound + pair.slack
        if pair.cost == 0 or not 0 < pair.high_part or not 0 < pair.low_part:
            self.ceiling = INFINITY  # u is at an end of its range, and rounding may put it outside
        return True

    cdef double statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double enough
    ) except? -1 nogil:
        return self.cost_bound(first, second, shift)

    cdef double bets_against_value(
        self, ptrdiff_t first, ptrdiff_t second, double shift
    ) except? -1 nogil:
        cdef int role = self.arms.sign if second == VALUE else -self.arms.sign
        cdef double u = self.arms.value - role * shift
        if not self.arms.lowest < u < self.arms.highest:
            return INFINITY if (u <= self.arms.lowest) == (role == HIGH) else -INFINITY
        return log_evidence(self.arms, max(first, second), role, u)
