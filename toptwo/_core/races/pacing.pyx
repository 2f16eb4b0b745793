"""A paired race that sets arms aside as its budget runs down. docs/races.rst has the method.

An arm that is set aside stays open, and goes on from its own next item if it is brought back. Which
arms are wanted depends only on the steps taken: never on a score or a cost that is not evidence.
"""

cimport cython
from libc.math cimport INFINITY, fabs, isnan, sqrt
from libc.string cimport memset

from toptwo._core.goals.goal cimport IN, OPEN, Goal
from .loop cimport RaceLoop
from .paired cimport Slot
from .standings cimport Standing, arms_allowed, make_heap, take_best

from toptwo._core.support.state import require

cdef double PRIOR_ITEMS = 4  # imagined items, so that a few equal scores do not look certain
cdef double RETURN_HANDICAP = 0.5  # standard errors, since an arm that returns must catch up
# The wanted arms are chosen again whenever the spending has grown by this factor.
cdef double REVIEW_GROWTH = 1.02
# They are also chosen again when the number of open or allowed arms changes by at least one for
# every this many allowed arms.
cdef ptrdiff_t ARMS_A_CHANGE = 100
cdef double LAST_CENTRE = 1e300


@cython.final
cdef class PacedLoop(RaceLoop):
    """The answer has `n_places` arms. Until it is given a budget, it wants every open arm."""

    cdef readonly double budget
    cdef double spent         # what the steps taken so far have cost
    cdef ptrdiff_t n_places
    cdef bint is_paced        # whether it has ever had a budget
    cdef double next_review   # the spending at which the next review is due
    cdef ptrdiff_t n_allowed  # the number of arms allowed at the last review
    cdef ptrdiff_t n_open     # the number of open arms at the last review
    cdef ptrdiff_t n_reached  # the items reached when all the laggards were last ranked
    cdef char* is_wanted
    cdef Standing* standings

    def __init__(self, Goal goal, ptrdiff_t n_places):
        RaceLoop.__init__(self, goal)
        self.budget, self.n_places = INFINITY, n_places
        self.is_wanted = <char*>self.scores.arena.zeros(self.scores.n_arms, 1)
        self.standings = <Standing*>self.scores.arena.zeros(self.scores.n_arms, sizeof(Standing))

    cdef inline double price(self, ptrdiff_t arm) noexcept nogil:
        return 1 if self.scores.prices == NULL else self.scores.prices[arm]

    cdef int add_latest(self) except -1 nogil:
        cdef ptrdiff_t arm, i
        RaceLoop.add_latest(self)
        for i in range(self.n_in_step):
            arm = self.step[i]
            self.spent += self.price(arm) if isnan(self.costs[arm]) else self.costs[arm]
        if self.is_paced:
            self.rank_laggards_last()
        return 0

    cdef void rank_laggards_last(self) noexcept nogil:
        # The mean of an arm that is behind is over other items, which may have been easier.
        # While arms only catch up, no other arm falls behind.
        cdef bint is_catching_up = self.n_reached == self.scores.n_reached
        cdef ptrdiff_t arm, i
        self.n_reached = self.scores.n_reached
        for i in range(self.n_in_step if is_catching_up else self.goal.n_listed):
            arm = self.step[i] if is_catching_up else self.goal.listed[i]
            if 0 < self.scores.counts[arm] < self.scores.n_reached:
                if self.goal.status[arm] == OPEN and self.scores.deficits[arm] != LAST_CENTRE:
                    self.scores.move_centre(arm, 0, -self.scores.sign * LAST_CENTRE)

    cdef bint can_pay_for_all(self) noexcept nogil:
        cdef double rest = 0
        cdef ptrdiff_t arm
        for arm in range(self.scores.n_arms):
            if self.goal.status[arm] == OPEN:
                rest += self.price(arm) * (self.scores.n_items - self.scores.counts[arm])
        return rest <= self.budget - self.spent

    cdef double merit(self, ptrdiff_t arm, ptrdiff_t edge) noexcept nogil:
        # How far the arm is ahead of the last one in the answer, in the standard errors that
        # it would have if the two were level.
        cdef const Slot* slot = self.evidence.slot(edge, arm, 0)
        cdef double n = slot.t, lead = self.evidence.duel.lead(slot.tally, 0, n)
        cdef double variance = n * (self.evidence.duel.variance(slot.tally, n) + lead * lead)
        variance += PRIOR_ITEMS * self.evidence.duel.usual_variance
        variance = max(variance / (n + PRIOR_ITEMS), 1e-300)
        return -lead / sqrt(variance / n)

    cdef int is_cleared(self, ptrdiff_t arm, ptrdiff_t n_inside) except -1 nogil:
        # Whether each arm in the answer is already known to be within epsilon of this one.
        cdef double epsilon = self.scores.epsilon, level = self.goal.level
        cdef ptrdiff_t i
        for i in range(self.n_open - n_inside, self.n_open):
            if self.evidence.statistic(self.standings[i].arm, arm, epsilon, level) <= level:
                return False
        return True

    cdef int choose(self) except -1 nogil:
        if not self.is_paced or self.scores.n_unseen:
            return RaceLoop.choose(self)
        cdef ptrdiff_t n_steppable = 0, i
        cdef ptrdiff_t n_allowed = arms_allowed(
            self.scores.n_arms, self.n_places + 1, self.spent / self.budget
        )
        cdef double change = fabs(<double>(n_allowed - self.n_allowed))
        change = max(change, fabs(<double>(self.goal.n_open - self.n_open)))
        cdef bint has_changed = change > 0 and ARMS_A_CHANGE * change >= self.n_allowed
        if self.goal.n_open != self.n_open and not has_changed:
            RaceLoop.choose(self)
        for i in range(self.n_wanted):
            n_steppable += self.scores.counts[self.wanted[i]] < self.scores.n_items
        if has_changed or not n_steppable or self.spent >= self.next_review:
            self.n_allowed, self.n_open = n_allowed, self.goal.n_open
            self.next_review = REVIEW_GROWTH * self.spent
            self.review(self.scores.n_arms if self.can_pay_for_all() else n_allowed)
        return 0

    cdef ptrdiff_t rank_open_arms(self) noexcept nogil:
        # Returns how many of them are in the present answer. Those come last in `standings`, after
        # a heap of the others.
        cdef ptrdiff_t n_open = 0, n_inside = self.n_places, arm, edge, i
        cdef Standing* standings = self.standings
        for arm in range(self.scores.n_arms):
            n_inside -= self.goal.status[arm] == IN
            standings[n_open] = Standing(-self.scores.deficits[arm], arm)
            if self.n_places == 1:
                standings[n_open].merit = arm == self.evidence.leader()
            n_open += self.goal.status[arm] == OPEN
        make_heap(standings, n_open)
        edge = standings[0].arm
        n_inside = min(n_inside, n_open)
        for i in range(n_inside):
            edge = take_best(standings, n_open - i)
        for i in range(n_open - n_inside):
            arm = standings[i].arm
            standings[i].merit = self.merit(arm, edge) - RETURN_HANDICAP * (not self.is_wanted[arm])
        make_heap(standings, n_open - n_inside)
        return n_inside

    cdef int review(self, ptrdiff_t n_allowed) except -1 nogil:
        # Wants the arms in the answer, and the most promising of those that need more scores.
        cdef ptrdiff_t n_rivals = 0, n_inside, arm, i
        memset(self.is_wanted, False, self.scores.n_arms)
        for i in range(self.n_wanted):
            self.is_wanted[self.wanted[i]] = True
        n_inside = self.rank_open_arms()
        memset(self.is_wanted, False, self.scores.n_arms)
        self.goal.update_level()
        for i in range(self.n_open - n_inside, self.n_open):
            self.is_wanted[self.standings[i].arm] = True
        for i in range(self.n_open - n_inside, 0, -1):
            if n_rivals >= n_allowed - self.n_places:
                break
            arm = take_best(self.standings, i)
            if self.scores.counts[arm] < self.scores.n_items and not (
                self.scores.epsilon and self.is_cleared(arm, n_inside)
            ):
                self.is_wanted[arm] = True
                n_rivals += 1
        self.n_wanted = 0
        for arm in range(self.scores.n_arms if n_rivals else 0):
            self.wanted[self.n_wanted] = arm
            self.n_wanted += self.is_wanted[arm]
        self.n_changes += 1
        return 0

    def set_budget(self, double budget):
        """Take a new budget, and plan the next step by it."""
        self.budget, self.is_paced, self.next_review = budget, True, 0
        self.plan()

    def start(self):
        self.n_reached = 0
        if self.is_paced:
            self.rank_laggards_last()
        RaceLoop.start(self)

    def get_state(self):
        figures = [self.budget, self.spent, self.next_review, self.n_allowed, self.n_open]
        return {"pacing": [self.is_paced, *figures], "wanted": self.get_wanted()}

    def set_state(self, state):
        wanted = state["wanted"]
        require("wanted", wanted == sorted(set(wanted) & set(range(self.scores.n_arms))))
        self.is_paced, self.budget, self.spent, self.next_review = state["pacing"][:4]
        self.n_allowed, self.n_open = state["pacing"][4:]
        require("pacing", self.budget >= 0 and self.spent >= 0)
        if self.is_paced:
            self.n_wanted = len(wanted)
            for i, arm in enumerate(wanted):
                self.wanted[<ptrdiff_t>i] = arm
