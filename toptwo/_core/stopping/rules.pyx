"""The GLR statistic, and the watch that spares most rounds from working it out."""

from libc.math cimport INFINITY

from toptwo._core.arms cimport point_of


cdef class StoppingRule:
    def __init__(self, Arms arms, Threshold threshold):
        self.arms, self.threshold = arms, threshold
        self.pool = Pool()
        self.pairs = <Pair*>self.pool.zeros(arms.n_arms, sizeof(Pair))
        self.ceiling = INFINITY

    cdef int role_of(self, ptrdiff_t arm) noexcept nogil:
        # 0 for an arm outside the watched pair.
        return self.arms.sign * ((arm == self.leader) - (arm == self.blocker))

    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil:
        return 0

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        cdef int role = self.role_of(arm)
        if role and self.ceiling < INFINITY:
            self.ceiling += count * self.arms.sample_ceiling(
                arm, role, point_of(self.point, self.epsilon, role),
                (reward - self.arms.origin) / self.arms.width,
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

    cdef double pair_cost(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon) except -1 nogil:
        self.arms.cost(leader, arm, self.arms.counts[leader], self.arms.counts[arm], epsilon,
                       1e-12, self.pairs + arm)
        return self.pairs[arm].cost

    cdef int blocks(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon) except -1 nogil:
        cdef const Pair* pair = self.pairs + arm
        self.leader, self.blocker, self.epsilon = leader, arm, epsilon
        if self.pair_cost(leader, arm, epsilon) > self.level:
            return False
        cdef double bound = pair.cost + self.excess_over_cost(arm, epsilon)
        if not bound <= self.level:
            return False
        self.point, self.ceiling = pair.point, bound + pair.slack
        if pair.cost == 0 or not 0 < pair.high_part or not 0 < pair.low_part:
            self.ceiling = INFINITY  # u is at an end of its range, and rounding may put it outside
        return True

    cdef double pair_statistic(
        self, ptrdiff_t leader, ptrdiff_t arm, double epsilon, double enough
    ) except? -1 nogil:
        return self.pair_cost(leader, arm, epsilon)

    cdef double rough_statistic(
        self, ptrdiff_t leader, ptrdiff_t arm, double epsilon, double level
    ) except? -1 nogil:
        return self.pair_statistic(leader, arm, epsilon, level)

    cdef double arm_statistic(self, ptrdiff_t arm, int role, double u) except? -1 nogil:
        cdef double slope
        return self.arms.counts[arm] * self.arms.kinf(arm, role, u, &slope)

    cdef double excess_over_cost(self, ptrdiff_t arm, double epsilon) except? -1 nogil:
        return 0

    def get_state(self):
        return {}

    def set_state(self, state):
        pass

    def current_threshold(self):
        return self.threshold.at(max(self.arms.n_samples, 1))
