"""Which k arms are best? Each open arm that is inside, by its rank, must beat each one outside.

An arm that has done so is settled, and so is one that all those inside have beaten.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport qsort

from .goal cimport EACH_OUTSIDE, IN, OPEN, OUT, Claim, Goal

from toptwo._core.support.state import require

cdef enum:
    MANY_PAIRS = 20_000    # with more pairs than this, reports use only the closest pairs
    WORTH_BOUNDING = 1000  # with more pairs than this, a bound for each arm saves time


cdef struct Place:
    double deficit
    ptrdiff_t precedence
    ptrdiff_t arm


cdef struct Bound:
    double point
    double count  # the arm's count when the bound was found, negated if the arm was outside


cdef int compare(const void* x, const void* y) noexcept nogil:
    cdef const Place* first = <const Place*>x
    cdef const Place* second = <const Place*>y
    if first.deficit != second.deficit:
        return -1 if first.deficit < second.deficit else 1
    return -1 if first.precedence < second.precedence else 1


@cython.final
cdef class TopKGoal(Goal):
    cdef ptrdiff_t k
    cdef ptrdiff_t n_places   # the places in the answer that are left for the open arms
    cdef char* inside
    # Bounds on the deficits of the arms inside and outside. If the two sides may overlap, the arms
    # are sorted again.
    cdef double worst_inside
    cdef double best_outside
    cdef Place* places        # the open arms, best first, as of the last sort
    cdef Bound* bounds
    cdef ptrdiff_t* rivals    # the arm that each last failed against
    cdef ptrdiff_t blocker[2]

    def __init__(self, evidence, arms, ptrdiff_t k):
        Goal.__init__(self, evidence, arms)
        cdef ptrdiff_t n_arms = self.arms.n_arms
        self.k = self.n_places = k
        self.inside = <char*>self.arms.arena.zeros(n_arms, 1)
        self.outside = <char*>self.arms.arena.zeros(n_arms, 1)
        self.places = <Place*>self.arms.arena.zeros(n_arms, sizeof(Place))
        self.bounds = <Bound*>self.arms.arena.zeros(n_arms, sizeof(Bound))
        self.rivals = self.arms.arena.indices(n_arms)
        self.sort()

    cdef int claims(self, ptrdiff_t arm, Claim* out) noexcept nogil:
        out[0] = Claim(arm, EACH_OUTSIDE, self.arms.epsilon, True, True, IN, False)
        return self.inside[arm] and self.n_places < self.n_open

    cdef void sort(self) noexcept nogil:
        cdef ptrdiff_t n = 0, arm, i
        for arm in range(self.arms.n_arms):
            if self.status[arm] == OPEN:
                self.places[n] = Place(self.arms.deficits[arm], self.arms.precedence[arm], arm)
                n += 1
        qsort(self.places, n, sizeof(Place), compare)
        for i in range(n):
            arm = self.places[i].arm
            self.n_changes += self.inside[arm] != (i < self.n_places)
            self.inside[arm], self.outside[arm] = i < self.n_places, i >= self.n_places
        self.find_edges()

    cdef void keep_sorted(self) noexcept nogil:
        if self.worst_inside >= self.best_outside or not self.evidence.is_frequent:
            self.find_edges()
            if self.worst_inside >= self.best_outside:
                self.sort()

    cdef void find_edges(self) noexcept nogil:
        cdef ptrdiff_t i
        self.worst_inside, self.best_outside = -INFINITY, INFINITY
        for i in range(self.n_listed):
            self.move_edge(self.listed[i])

    cdef inline void move_edge(self, ptrdiff_t arm) noexcept nogil:
        if self.inside[arm]:
            self.worst_inside = max(self.worst_inside, self.arms.deficits[arm])
        elif self.outside[arm]:
            self.best_outside = min(self.best_outside, self.arms.deficits[arm])

    cdef void settle(self, ptrdiff_t arm, int status, double statistic) noexcept nogil:
        Goal.settle(self, arm, status, statistic)
        self.n_places -= status == IN
        self.inside[arm] = self.outside[arm] = False

    cdef void remove(self, ptrdiff_t arm) noexcept nogil:
        Goal.remove(self, arm)
        self.reopen()  # what was settled may have rested on this arm

    cdef void reopen(self) noexcept nogil:
        Goal.reopen(self)
        self.n_places = self.k
        self.sort()

    cdef void observe(self, ptrdiff_t arm, double count) noexcept nogil:
        self.move_edge(arm)
        Goal.observe(self, arm, count)

    cdef int review(self) except -1 nogil:
        self.keep_sorted()
        return 0 if self.arms.n_unseen else Goal.review(self)

    cdef double sure_bound(self, ptrdiff_t arm, int side) except? -1 nogil:
        # Higher is better. The evidence offers these only with a threshold that is constant.
        cdef Bound* bound = self.bounds + arm
        cdef int sign = self.arms.sign
        if bound.count != side * self.arms.counts[arm]:
            bound.point = sign * self.evidence.sure_bound(arm, side * sign, self.level)
            bound.count = side * self.arms.counts[arm]
        return bound.point

    cdef inline int are_far_apart(
        self, ptrdiff_t first, ptrdiff_t second, double shift
    ) except -1 nogil:
        return (
            self.k * <double>(self.arms.n_arms - self.k) > WORTH_BOUNDING
            and self.sure_bound(first, 1) + shift > self.sure_bound(second, -1)
        )

    cdef int look_at(self, ptrdiff_t arm) except -1 nogil:
        cdef const char* opposite = self.outside if self.inside[arm] else self.inside
        cdef ptrdiff_t n_arms = self.arms.n_arms, other, first, second, i
        cdef bint closely = self.agenda.is_thorough
        cdef double least = INFINITY, cost, found
        for i in range(n_arms):
            other = self.rivals[arm] + i
            other -= n_arms if other >= n_arms else 0
            if not opposite[other]:
                continue
            first, second = (arm, other) if self.inside[arm] else (other, arm)
            if closely and self.are_far_apart(first, second, 0):
                continue
            found = cost = self.evidence.cost_bound(first, second, 0)
            closely |= cost >= self.agenda.due_costs[arm] or i > 0
            if closely and cost > self.level:
                found = self.evidence.rough_statistic(first, second, 0, self.level)
            if not (closely and found > self.level):
                self.rivals[arm] = other
                self.agenda.put_off(arm, cost, self.level - found if closely else -1)
                return 0
            least = min(least, found)
        self.settle(arm, IN if self.inside[arm] else OUT, least)
        return 0

    cdef int blocks(self, ptrdiff_t first, ptrdiff_t second) except -1 nogil:
        if not (self.inside[first] and self.outside[second]):
            return False
        if not self.evidence.blocks(first, second, self.arms.epsilon):
            return False
        self.blocker[0], self.blocker[1] = first, second
        return True

    cdef int is_answered(self) except -1 nogil:
        cdef ptrdiff_t n_arms = self.arms.n_arms, first, second, arm, i, j
        cdef ptrdiff_t row = self.blocker[0], column = self.blocker[1]
        cdef double epsilon = self.arms.epsilon
        if self.arms.n_unseen:
            return False
        if self.evidence.is_blocked(self.inside[row] and self.outside[column]):
            return False
        if self.blocks(row, column) or self.blocks(self.hint[0], self.hint[1]):
            return False
        self.update_level()
        for i in range(n_arms):
            first = (row + i) % n_arms
            for j in range(n_arms if self.inside[first] else 0):
                second = (column + 1 + j) % n_arms
                if self.outside[second] and not self.are_far_apart(first, second, epsilon):
                    if self.blocks(first, second):
                        return False
        self.agenda.is_thorough = True
        for arm in range(n_arms):
            if self.status[arm] == OPEN:
                self.look_at(arm)
        return True

    def has_many_comparisons(self):
        return self.n_places * (self.n_open - self.n_places) > MANY_PAIRS

    def needs(self, bint in_full):
        cdef ptrdiff_t i
        self.sort()
        inside = [self.places[i].arm for i in range(self.n_places - 1, -1, -1)]
        outside = [self.places[i].arm for i in range(self.n_places, self.n_open)]
        if self.has_many_comparisons() and not in_full:
            pairs = [(arm, outside[0]) for arm in inside]
            pairs += [(inside[0], arm) for arm in outside[1:]]
        else:
            pairs = [(first, second) for first in inside for second in outside]
        return [[(first, second, 0.0, True)] for first, second in pairs]

    def statistic(self):
        cdef double least = INFINITY, epsilon = self.arms.epsilon, then
        cdef ptrdiff_t first, second
        self.update_level()
        if self.winner >= 0 and self.k * (self.arms.n_arms - self.k) > MANY_PAIRS:
            return self.level  # which every pair is known to have reached
        for (first, second, _, _), in self.needs(False):
            if not self.evidence.is_tied(first, second, epsilon):
                least = min(least, self.evidence.statistic(first, second, epsilon, least))
        if self.has_many_comparisons():
            return min(least, 0)  # another pair could be lower, so the p-value must stay 1
        answer = self.answer()
        rest = [*filter(self.arms.is_in_play, set(range(self.arms.n_arms)).difference(answer))]
        for first in answer if least > self.level else ():
            for second in rest:
                if not (self.inside[first] and self.outside[second]):
                    then = max(min(self.records[first], self.records[second]), self.level)
                    least = min(
                        least, self.evidence.settled_statistic(first, second, epsilon, then, least)
                    )
        return least

    def answer(self):
        cdef ptrdiff_t arm
        self.keep_sorted()
        return [
            arm for arm in range(self.arms.n_arms)
            if self.status[arm] == IN or (self.inside[arm] and self.arms.counts[arm])
        ]

    def get_state(self):
        cdef ptrdiff_t arm
        state = Goal.get_state(self)
        state["goal"]["rivals"] = [self.rivals[arm] for arm in range(self.arms.n_arms)]
        return state

    def set_state(self, state):
        cdef ptrdiff_t arm
        Goal.set_state(self, state)
        require("status", 0 <= self.n_places <= self.n_open)
        rivals = state.part("goal").counts("rivals", self.arms.n_arms)
        for arm in range(self.arms.n_arms):
            self.rivals[arm] = int(rivals[arm]) % self.arms.n_arms
        if state.n_added:
            self.reopen()  # a new arm may take a settled arm's place
        self.sort()
