"""The loop of a paired race: score some arms on their next item, and test the goal."""

from libc.math cimport INFINITY, NAN

from toptwo._core.goals.goal cimport OPEN
from toptwo._core.support.interrupts cimport seconds


cdef class RaceLoop:
    def __init__(self, Goal goal):
        cdef ptrdiff_t n_arms = goal.arms.n_arms, arm
        self.goal, self.evidence, self.scores = goal, goal.evidence, goal.arms
        self.wanted = self.scores.arena.indices(n_arms)
        self.step = self.scores.arena.indices(n_arms)
        self.latest, self.n_wanted, self.money = self.scores.arena.doubles(n_arms), n_arms, INFINITY
        self.costs = self.scores.arena.doubles(n_arms)
        for arm in range(n_arms):
            self.wanted[arm] = arm

    cdef int choose(self) except -1 nogil:
        cdef ptrdiff_t n_kept = 0, arm, i
        for i in range(self.n_wanted):
            arm = self.wanted[n_kept] = self.wanted[i]
            n_kept += self.goal.status[arm] == OPEN or arm == self.goal.hub
        self.n_changes += n_kept < self.n_wanted
        self.n_wanted = n_kept
        return 0

    cdef int plan(self) except -1 nogil:
        # The step is for the wanted arms that are furthest behind.
        cdef ptrdiff_t i
        self.n_in_step = 0
        if self.goal.winner >= 0:
            return 0
        self.choose()
        self.turn = self.scores.n_items
        for i in range(self.n_wanted):
            self.turn = min(self.turn, <ptrdiff_t>self.scores.counts[self.wanted[i]])
        for i in range(self.n_wanted if self.turn < self.scores.n_items else 0):
            self.step[self.n_in_step] = self.wanted[i]
            self.n_in_step += self.scores.counts[self.wanted[i]] == self.turn
        return 0

    cdef int add_latest(self) except -1 nogil:
        cdef ptrdiff_t i
        for i in range(self.n_in_step):
            self.scores.reserve(self.step[i], 0, 1)
        self.evidence.before_step(self.step, self.n_in_step, self.latest)
        for i in range(self.n_in_step):
            self.scores.add(self.step[i], self.latest[self.step[i]], 1)
        self.evidence.after_step(self.step, self.n_in_step)
        return 0

    cdef int test(self) except -1 nogil:
        if not self.evidence.affects_all:
            return self.goal.test_some(self.step, self.n_in_step)
        self.goal.test()
        self.evidence.affects_all = False
        return 0

    def start(self):
        """Plan the first step, once the race is built or loaded."""
        self.plan()

    def take_step(self, const double[::1] scores, const double[::1] costs):
        """Take a score and a cost for each arm of the step, in order."""
        cdef ptrdiff_t i
        for i in range(self.n_in_step):
            self.latest[self.step[i]], self.costs[self.step[i]] = scores[i], costs[i]
        self.add_latest()
        self.test()
        self.plan()

    def replay(self, const ptrdiff_t[::1] arms, const double[::1] scores):
        """Take these arms' next scores from a saved race, and settle nothing."""
        cdef ptrdiff_t i
        self.n_in_step = arms.shape[0]
        for i in range(self.n_in_step):
            self.step[i], self.latest[arms[i]] = arms[i], scores[i]
        self.add_latest()

    def run(
        self, const double[:, ::1] table, const double[:, ::1] costs, const ptrdiff_t[::1] order,
        double limit, double duration,
    ):
        """Take steps from a table, up to `limit` scores. Return False if time is all that is up."""
        cdef double end = seconds() + duration, next_look = self.scores.n_samples + 4096
        cdef const double* prices = self.scores.prices
        cdef bint has_costs = costs is not None, is_late = False
        cdef double price, cost
        cdef ptrdiff_t arm, i
        with nogil:
            while self.n_in_step and self.scores.n_samples + self.n_in_step <= limit:
                price = cost = 0
                for i in range(self.n_in_step):
                    arm = self.step[i]
                    self.latest[arm] = table[order[self.turn], arm]
                    price += 1 if prices == NULL else prices[arm]
                    self.costs[arm] = costs[order[self.turn], arm] if has_costs else NAN
                    cost += self.costs[arm]
                if price > self.money:
                    break
                self.add_latest()
                self.money -= cost if has_costs else price
                self.test()
                self.plan()
                if self.scores.n_samples > next_look:
                    next_look, is_late = self.scores.n_samples + 4096, seconds() > end
                    if is_late:
                        break
        return not is_late

    def get_wanted(self):
        cdef ptrdiff_t i
        return [self.wanted[i] for i in range(self.n_wanted)]

    def get_step(self):
        cdef ptrdiff_t i
        return [self.step[i] for i in range(self.n_in_step)]

    def get_state(self):
        return {}

    def set_state(self, state):
        pass
