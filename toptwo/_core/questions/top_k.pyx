"""Which k arms are best? Each open arm that is inside, by its mean, must beat each one outside.

An arm that has done so is settled, and so is one that all those inside have beaten.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport qsort

from toptwo._core.pairs cimport PairTable
from toptwo._core.stopping.rules cimport StoppingRule
from toptwo._core.support.common cimport Pair
from toptwo._core.support.rng cimport bitgen_t, pick

from .settling cimport IN, OPEN, OUT, SettlingQuestion

from toptwo._core.support.state import require, whole_numbers

cdef double TURN_SHARE = 0.2  # of the partner's pulls
cdef double MOST_TURNS = 12

cdef struct Place:
    double deficit
    ptrdiff_t precedence
    ptrdiff_t arm


cdef int compare(const void* x, const void* y) noexcept nogil:
    cdef const Place* first = <const Place*>x
    cdef const Place* second = <const Place*>y
    if first.deficit != second.deficit:
        return -1 if first.deficit < second.deficit else 1
    return -1 if first.precedence < second.precedence else 1


@cython.final
cdef class TopKQuestion(SettlingQuestion):
    cdef ptrdiff_t k
    cdef ptrdiff_t n_places   # in the answer, for the open arms
    cdef char* inside
    cdef char* outside
    cdef double worst_inside  # bounds on the two sides' deficits; they are sorted if these part
    cdef double best_outside
    cdef Place* places
    cdef ptrdiff_t* rivals    # the arm that each last failed against
    cdef ptrdiff_t* partners  # the arm outside that each was last sampled against,
    cdef ptrdiff_t* turns     # and how many more times it will be
    cdef Pair* pairs
    cdef ptrdiff_t blocker[2]
    cdef ptrdiff_t chosen[2]  # the pair that was last sampled for, which is likely to block

    def __init__(self, PairTable table, StoppingRule rule, ptrdiff_t k):
        cdef ptrdiff_t n_arms = table.arms.n_arms
        SettlingQuestion.__init__(self, table, rule)
        self.k = self.n_places = k
        self.inside = <char*>self.arms.pool.zeros(n_arms, 1)
        self.outside = <char*>self.arms.pool.zeros(n_arms, 1)
        table.eligible = self.outside
        self.places = <Place*>self.arms.pool.zeros(n_arms, sizeof(Place))
        self.pairs = <Pair*>self.arms.pool.zeros(n_arms, sizeof(Pair))
        self.rivals = self.arms.pool.indices(n_arms)
        self.partners, self.turns = self.arms.pool.indices(n_arms), self.arms.pool.indices(n_arms)
        self.sort()

    cdef void sort(self) noexcept nogil:
        cdef ptrdiff_t n = 0, arm, i
        for arm in range(self.arms.n_arms):
            if self.status[arm] == OPEN:
                self.places[n] = Place(self.arms.deficits[arm], self.arms.precedence[arm], arm)
                n += 1
        qsort(self.places, n, sizeof(Place), compare)
        for i in range(n):
            arm = self.places[i].arm
            if not (self.inside if i < self.n_places else self.outside)[arm]:
                self.inside[arm], self.outside[arm] = i < self.n_places, i >= self.n_places
                self.scores[arm] = 0 if self.inside[arm] else INFINITY
                self.table.forget(arm)

    cdef void keep_sorted(self) noexcept nogil:
        if self.worst_inside < self.best_outside:
            return
        self.find_bounds()
        if self.worst_inside >= self.best_outside:
            self.sort()
            self.find_bounds()

    cdef void find_bounds(self) noexcept nogil:
        cdef ptrdiff_t arm
        self.worst_inside, self.best_outside = -INFINITY, INFINITY
        for arm in range(self.arms.n_arms):
            self.widen(arm)

    cdef inline void widen(self, ptrdiff_t arm) noexcept nogil:
        if self.inside[arm]:
            self.worst_inside = max(self.worst_inside, self.arms.deficits[arm])
        elif self.outside[arm]:
            self.best_outside = min(self.best_outside, self.arms.deficits[arm])

    cdef void settle(self, ptrdiff_t arm, int status) noexcept nogil:
        SettlingQuestion.settle(self, arm, status)
        self.n_places -= status == IN
        self.inside[arm] = self.outside[arm] = False
        self.table.forget(arm)

    cdef void remove(self, ptrdiff_t arm) noexcept nogil:
        # What was settled may have rested on this arm.
        cdef ptrdiff_t other
        SettlingQuestion.remove(self, arm)
        for other in range(self.arms.n_arms):
            self.status[other] = OPEN if self.arms.in_play[other] else OUT
        self.n_open, self.n_places, self.agenda.reviewed_at = self.arms.n_in_play, self.k, 0
        self.sort()
        self.find_bounds()

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        self.widen(arm)
        return SettlingQuestion.observe(self, arm, reward, count)

    cdef int review(self) except -1 nogil:
        self.keep_sorted()
        return 0 if self.arms.n_unseen else SettlingQuestion.review(self)

    cdef int look_at(self, ptrdiff_t arm) except -1 nogil:
        cdef const char* opposite = self.outside if self.inside[arm] else self.inside
        cdef ptrdiff_t n_arms = self.arms.n_arms, other, first, second, i
        cdef bint closely = self.agenda.exact
        cdef double cost, statistic
        for i in range(n_arms):
            other = (self.rivals[arm] + i) % n_arms
            if not opposite[other]:
                continue
            first, second = (arm, other) if self.inside[arm] else (other, arm)
            statistic = cost = self.rule.pair_cost(first, second, 0)
            closely |= cost >= self.agenda.due_costs[arm] or i > 0
            if closely and cost > self.level:
                statistic = self.rule.rough_statistic(first, second, 0, self.level)
            if not (closely and statistic > self.level):
                self.rivals[arm] = other
                self.agenda.put_off(arm, cost, self.level - statistic if closely else -1)
                return 0
        self.settle(arm, IN if self.inside[arm] else OUT)
        return 0

    cdef int blocks(self, ptrdiff_t first, ptrdiff_t second) except -1 nogil:
        if not (self.inside[first] and self.outside[second]):
            return False
        if not self.rule.blocks(first, second, self.arms.epsilon):
            return False
        self.blocker[0], self.blocker[1] = first, second
        return True

    cdef int is_answered(self) except -1 nogil:
        cdef ptrdiff_t n_arms = self.arms.n_arms, first, arm, i, j
        cdef ptrdiff_t row = self.blocker[0], column = self.blocker[1]
        if self.rule.is_blocked(self.inside[row] and self.outside[column]):
            return False
        if self.blocks(row, column) or self.blocks(self.chosen[0], self.chosen[1]):
            return False
        for i in range(n_arms):
            first = (row + i) % n_arms
            for j in range(n_arms if self.inside[first] else 0):
                if self.blocks(first, (column + 1 + j) % n_arms):
                    return False
        self.update_level()
        self.agenda.exact = True
        for arm in range(n_arms):
            if self.status[arm] == OPEN:
                self.look_at(arm)
        return True

    cdef ptrdiff_t aim_at(self, ptrdiff_t arm, bitgen_t* rng) except -1 nogil:
        # An arm keeps its partner for a few rounds, which spares most of the searches.
        cdef ptrdiff_t other = self.partners[arm]
        cdef double* planned = self.arms.planned
        cdef Pair* pair = self.pairs + arm
        if self.outside[other] and self.turns[arm] > 0 and not self.scores_are_stale:
            self.turns[arm] -= 1
            self.arms.cost(arm, other, planned[arm], planned[other], self.arms.epsilon, 0.1, pair)
        else:
            other = pick(rng, self.table.cheapest, self.table.find_cheapest(arm))
            pair[0] = self.table.entries[self.table.entries[other].twin].pair
            self.partners[arm] = other
            self.turns[arm] = <ptrdiff_t>min(TURN_SHARE * planned[other], MOST_TURNS)
        self.scores[arm] = pair.cost
        if self.table.penalty:
            self.scores[arm] += self.table.penalty(planned[arm] * planned[other])
        self.chosen[0], self.chosen[1] = arm, other
        return self.one_of(arm, other, pair, rng)

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        self.keep_sorted()
        if not 0 < self.n_places < self.n_open:
            return self.arms.lightest(False)
        return SettlingQuestion.choose(self, rng)

    def statistic(self):
        # A pair that is settled counts as it stands now, or as it stood then if that is more.
        cdef double least = INFINITY, found
        cdef ptrdiff_t first, second
        cdef bint settled
        self.update_level()
        answer = self.answer()
        rest = [*filter(self.arms.is_in_play, set(range(self.arms.n_arms)).difference(answer))]
        for settled in False, True:
            for first in answer if least > self.level else ():
                for second in rest:
                    if settled != (self.inside[first] and self.outside[second]):
                        found = self.rule.pair_statistic(first, second, self.arms.epsilon, least)
                        least = min(least, max(found, self.level) if settled else found)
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
        state = SettlingQuestion.get_state(self)
        state["settling"] |= {
            "rivals": [self.rivals[arm] for arm in range(self.arms.n_arms)],
            "partners": [self.partners[arm] for arm in range(self.arms.n_arms)],
            "turns": [self.turns[arm] for arm in range(self.arms.n_arms)],
        }
        return state

    def set_state(self, state):
        cdef ptrdiff_t n_arms = self.arms.n_arms, arm
        SettlingQuestion.set_state(self, state)
        require("status", 0 <= self.n_places <= self.n_open)
        self.sort()
        self.find_bounds()
        rivals, partners, turns = [
            whole_numbers(state["settling"], name, n_arms).astype("intp")
            for name in ("rivals", "partners", "turns")
        ]
        require("partners", partners.max() < n_arms)
        for arm in range(self.arms.n_arms):
            self.rivals[arm], self.partners[arm] = rivals[arm], partners[arm]
            self.turns[arm] = turns[arm]
            score = state["settling"]["scores"][arm]
            self.scores[arm] = (score if score < INFINITY else 0) if self.inside[arm] else INFINITY
