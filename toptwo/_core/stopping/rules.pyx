"""The GLR stopping rule, and the search for a pair that stands in the way of any rule.

One such pair is enough to go on, and it is watched by a cheap upper bound. A stop is declared
only after every pair has been solved.
"""

from libc.math cimport INFINITY

from toptwo._core.arms cimport point_of


cdef class StoppingRule:
    def __init__(self, PairTable table, Threshold threshold):
        self.arms, self.table, self.threshold = table.arms, table, threshold
        self.exhaustive = table.exhaustive
        self.pool = Pool()
        self.pairs = <Pair*>self.pool.zeros(self.arms.n_arms, sizeof(Pair))
        self.blocker, self.ceiling = 1, INFINITY

    cdef int side_of(self, ptrdiff_t arm) noexcept nogil:
        # 0 for an arm outside the watched pair.
        return self.arms.sign * ((arm == self.leader) - (arm == self.blocker))

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        cdef int side = self.side_of(arm)
        if side and self.ceiling < INFINITY:
            self.ceiling += count * self.arms.sample_ceiling(
                arm, side, point_of(self.point, self.arms.epsilon, side),
                (reward - self.arms.origin) / self.arms.width,
            )
        return 0

    cdef bint still_blocked(self) noexcept nogil:
        return self.ceiling < self.level

    cdef double pair_cost(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon) except -1 nogil:
        self.arms.cost(leader, arm, self.arms.counts[leader], self.arms.counts[arm], epsilon,
                       1e-12, self.pairs + arm)
        return self.pairs[arm].cost

    cdef int blocks(self, ptrdiff_t arm) except -1 nogil:
        cdef const Pair* pair = self.pairs + arm
        if self.pair_cost(self.leader, arm, self.arms.epsilon) > self.level:
            return False
        self.blocker, self.point = arm, pair.point
        self.ceiling = pair.cost + pair.slack
        if pair.cost == 0 or not 0 < pair.high_part or not 0 < pair.low_part:
            self.ceiling = INFINITY  # u is at an end of its range, and rounding may put it outside
        return True

    cdef double pair_statistic(
        self, ptrdiff_t leader, ptrdiff_t arm, double epsilon, double enough
    ) except? -1 nogil:
        return self.pair_cost(leader, arm, epsilon)

    cdef int should_stop(self) except -1 nogil:
        cdef ptrdiff_t n_arms = self.arms.n_arms, leader, arm, i
        if self.arms.n_unseen:
            return False
        leader = self.arms.recommended()
        if self.exhaustive:
            self.level = self.threshold.at(self.arms.n_samples)
            return self.least_statistic(leader, True) > self.level
        if leader == self.leader and self.threshold.never_falls and self.still_blocked():
            return False
        self.level = self.threshold.at(self.arms.n_samples)
        if leader == self.leader and self.still_blocked():
            return False

        self.forget_ceiling()
        if leader != self.leader:
            self.leader, self.blocker = leader, self.leader
        if self.blocks(self.blocker):
            return False
        self.table.find_cheapest(leader)
        if self.table.cheapest[0] != self.blocker and self.blocks(self.table.cheapest[0]):
            return False
        # Going on from the last blocker, an arm that has passed waits a whole turn.
        for i in range(1, n_arms):
            arm = (self.blocker + i) % n_arms
            if arm != leader and self.blocks(arm):
                return False
        return True

    cdef void forget_ceiling(self) noexcept nogil:
        self.ceiling = INFINITY

    cdef double least_statistic(self, ptrdiff_t leader, bint exhaustive) except? -1 nogil:
        cdef double least = INFINITY
        cdef ptrdiff_t arm, i
        for i in range(self.arms.n_arms):
            arm = (self.blocker + i) % self.arms.n_arms
            if arm != leader:
                least = min(least, self.pair_statistic(
                    leader, arm, self.arms.epsilon, INFINITY if exhaustive else least
                ))
        return least

    def statistic(self):
        """Return the least statistic against the recommended arm: 0 while an arm is unseen."""
        cdef double least = 0
        if not self.arms.n_unseen:
            with nogil:
                least = self.least_statistic(self.arms.recommended(), False)
        return least

    def current_threshold(self):
        return self.threshold.at(max(self.arms.n_samples, 1))

    def candidates(self):
        """Return the arms that the recommended one does not beat at epsilon = 0."""
        cdef double level = self.current_threshold()
        cdef ptrdiff_t leader = self.arms.recommended(), arm
        return [
            arm for arm in range(self.arms.n_arms)
            if arm == leader or self.arms.counts[arm] == 0
            or self.pair_statistic(leader, arm, 0, level) <= level
        ]
