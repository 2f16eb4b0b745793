"""A paired race that scores only the goal's hub and one rival at a time.

Each pair is judged on the items that both have, from the start of the one order, so the arms need
not advance together. A cheap rival then puts most candidates out, and dear arms are called last.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from toptwo._core.goals.goal cimport MOST_CLAIMS, Claim
from .loop cimport RaceLoop
from .paired cimport Slot

from toptwo._core.support.state import require

cdef double OPTIMISM = 1.5  # standard errors, by which a rival may be better than it seems
cdef double PRIOR_ITEMS = 4  # imagined items, so that a few equal scores do not look certain
cdef ptrdiff_t STRETCH = 16  # items between choices, so that calls made ahead are seldom wasted


@cython.final
cdef class RivalLoop(RaceLoop):
    cdef ptrdiff_t hub
    cdef ptrdiff_t rival
    cdef ptrdiff_t until  # the rival is kept until it shares this many items with the hub

    cdef inline ptrdiff_t n_shared(self, ptrdiff_t arm) noexcept nogil:
        return <ptrdiff_t>min(self.scores.counts[arm], self.scores.counts[self.goal.hub])

    cdef double promise(self, ptrdiff_t arm, const Claim* claim) noexcept nogil:
        # The evidence against the hub for each unit of money, if the rival is as good as it may be.
        cdef const Slot* slot = self.evidence.slot(claim.first, claim.second, claim.shift)
        cdef const double* prices = self.scores.prices
        cdef double n = slot.t, price = prices[self.goal.hub], lead, variance
        if self.scores.counts[arm] <= n:  # otherwise the rival's next scores are already paid for
            price += prices[arm]
        if n < 2:
            return 1e100 / price
        variance = self.evidence.duel.variance(slot.tally, n)
        lead = self.evidence.duel.lead(slot.tally, claim.shift, n)
        variance = n * variance + PRIOR_ITEMS * self.evidence.duel.usual_variance
        variance = max(variance / (n + PRIOR_ITEMS), 1e-12 * lead * lead, 1e-300)
        lead += OPTIMISM * sqrt(variance / n)
        return lead * fabs(lead) / (variance * price)

    cdef int choose(self) except -1 nogil:
        cdef Claim claims[MOST_CLAIMS]
        cdef ptrdiff_t rival = self.rival, arm
        cdef double best = -INFINITY, found
        cdef int i
        if not (
            self.hub == self.goal.hub and rival >= 0 and self.goal.claims(rival, claims)
            and self.n_shared(rival) < self.until
        ):
            rival = -1
            for arm in range(self.scores.n_arms):
                for i in range(self.goal.claims(arm, claims)):
                    if claims[i].settles_hub and self.n_shared(arm) < self.scores.n_items:
                        found = self.promise(arm, claims + i)
                        if found > best:
                            rival, best = arm, found
            if rival >= 0:
                self.until = min(self.n_shared(rival) + STRETCH, self.scores.n_items)
        self.n_changes += rival != self.rival or self.hub != self.goal.hub
        self.hub, self.rival, self.n_wanted = self.goal.hub, rival, 2 if rival >= 0 else 0
        if rival >= 0:
            self.wanted[0], self.wanted[1] = min(self.hub, rival), max(self.hub, rival)
        return 0

    def get_state(self):
        return {"schedule": [self.hub, self.rival, self.until]}

    def set_state(self, state):
        self.hub, self.rival, self.until = state["schedule"]
        require("schedule", self.rival < self.scores.n_arms and self.until <= self.scores.n_items)
