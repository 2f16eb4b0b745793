"""The evidence in a live paired race. docs/races.rst has the proofs."""

cimport cython
from libc.math cimport INFINITY, fabs, log

from toptwo._core.arms cimport VALUE
from .scores cimport difference_at, score_at, total_of

import numpy as np

from toptwo._core.support.state import require

cdef enum:
    SLOTS_AN_ARM = 8
    N_LEADING = 3  # arms whose comparisons are pooled. Leaving the others out is always valid.
    N_RECENT = 10

# Taking up a new leading arm means going through the earlier items again. Each score allows so many
# steps of that, which keeps the time linear. Until there are enough, that arm is left out.
cdef double STEPS_A_SCORE = 8
cdef double FIRST_STEPS = 1e5


cdef inline bint is_cheaper_to_lose(const Slot* slot, const Slot* other) noexcept nogil:
    # All the slots of an arm that is set aside come to have the same number of items.
    return slot.t < other.t or (slot.t == other.t and slot.last_used < other.last_used)


cdef class PairedEvidence(Evidence):
    def __init__(self, Scores scores, threshold, Duel duel, bint is_finite):
        cdef ptrdiff_t n_slots = SLOTS_AN_ARM * scores.n_arms, i
        Evidence.__init__(self, scores, threshold)
        self.scores, self.duel, self.is_finite = scores, duel, is_finite
        self.slots = <Slot*>self.arena.zeros(n_slots, sizeof(Slot))
        cdef double* tallies = self.arena.doubles(n_slots * duel.size)
        for i in range(n_slots):
            self.slots[i] = Slot(VALUE, VALUE, 0, -1, tallies + i * duel.size, 0)
        self.affects_all = True

    cdef void before_step(
        self, const ptrdiff_t* arms, ptrdiff_t n_arms, const double* scores
    ) noexcept nogil:
        pass

    cdef void after_step(self, const ptrdiff_t* arms, ptrdiff_t n_arms) noexcept nogil:
        self.affects_all = True

    cdef const Slot* slot(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil:
        cdef ptrdiff_t one = first if second == VALUE else second, t, i
        cdef ptrdiff_t other = second if first == VALUE else first
        cdef ptrdiff_t n_shared = <ptrdiff_t>min(self.arms.counts[one], self.arms.counts[other])
        cdef Slot* oldest = self.slots + SLOTS_AN_ARM * one
        cdef Slot* slot
        for i in range(2 * SLOTS_AN_ARM):
            slot = self.slots + SLOTS_AN_ARM * (one if i < SLOTS_AN_ARM else other - 1) + i
            if slot.first == first and slot.second == second and slot.shift == shift:
                break
            oldest = slot if is_cheaper_to_lose(slot, oldest) else oldest
        else:
            # A pair that is taken up late starts from the first item, never from the present one.
            slot = oldest
            slot[0] = Slot(first, second, shift, 0, slot.tally, 0)
            self.duel.start(slot.tally)
        for t in range(slot.t, n_shared):
            self.duel.play(slot.tally, difference_at(self.scores, first, second, t), shift, t)
        self.n_lookups += 1
        slot.t, slot.last_used = n_shared, self.n_lookups
        return slot

    cdef double wealth(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil:
        cdef const Slot* slot = self.slot(first, second, shift)
        return self.duel.value(slot.tally, shift, slot.t)

    cdef int exact_outcome(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil:
        cdef double n_items = self.scores.n_items
        cdef double totals[2]
        cdef ptrdiff_t arm, i
        if not self.is_finite:
            return UNKNOWN
        for i in range(2):
            arm = second if i else first
            if arm == VALUE:
                totals[i] = (self.scores.unscaled_value - self.arms.origin) * self.scores.scale
                totals[i] *= n_items * self.scores.mean_weight
            elif self.arms.counts[arm] == n_items:
                totals[i] = total_of(self.scores, arm)
            else:
                return UNKNOWN
        cdef double lead = (totals[0] - totals[1]) / n_items + shift * self.scores.mean_weight
        cdef double rounding = 4e-16 * self.scores.largest * fabs(self.scores.scale)
        return (lead > rounding) - (lead < -rounding)

    cdef double statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double enough
    ) except? -1 nogil:
        cdef int outcome = self.exact_outcome(first, second, shift)
        if outcome != UNKNOWN:
            return INFINITY if outcome > 0 else -INFINITY
        return log(self.wealth(first, second, shift))

    cdef double lead(self, ptrdiff_t first, ptrdiff_t second, double shift) except? -1 nogil:
        cdef const Slot* slot = self.slot(first, second, shift)
        if self.exact_outcome(first, second, shift) == 0 or slot.t == 0:
            return 0
        return self.duel.lead(slot.tally, shift, slot.t)

    cdef int is_tied(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil:
        return self.exact_outcome(first, second, shift) == 0

    cdef double settled_statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double then, double enough
    ) except? -1 nogil:
        return then  # a settled arm has had no score since


cdef struct Recent:
    # An arm that has led lately, whose comparisons with the others are up to date as of item `t`.
    ptrdiff_t arm
    double shift
    ptrdiff_t t
    ptrdiff_t last_used


cdef struct Lead:
    # The two arms that led when the race first reached an item, and the first one's total then.
    int arms[2]
    double total


@cython.final
cdef class PooledPairedEvidence(PairedEvidence):
    """Adds up an arm's losses to the few leading arms, and to whichever arm led before each item.

    `weight` is the share of delta for that last term. Unless `adds`, only the largest loss counts.
    """

    cdef double weight
    cdef bint adds
    cdef ptrdiff_t leading[N_LEADING]
    cdef int n_leading
    cdef bint is_affordable[N_LEADING]
    cdef bint is_epsilon_affordable
    # For each leading arm at the last step, 2 * arm + whether it was affordable.
    cdef ptrdiff_t last_terms[N_LEADING]
    cdef double* against_leaders  # each arm's tally against whichever other arm led
    cdef Lead* leads              # by turn
    cdef ptrdiff_t n_leads
    cdef ptrdiff_t n_ranked       # the items that the leading arms have
    cdef ptrdiff_t* in_front      # room for a list of arms
    cdef double spare_steps
    cdef Recent recent[N_RECENT]
    cdef ptrdiff_t n_uses

    def __init__(self, Scores scores, threshold, Duel duel, is_finite, weight, adds):
        cdef ptrdiff_t arm
        PairedEvidence.__init__(self, scores, threshold, duel, is_finite)
        self.weight, self.adds, self.spare_steps = weight, adds, FIRST_STEPS
        self.against_leaders = self.arena.doubles(scores.n_arms * duel.size)
        self.leads = <Lead*>self.arena.zeros(scores.n_items if weight else 1, sizeof(Lead))
        self.in_front = self.arena.indices(scores.n_arms)
        for arm in range(scores.n_arms):
            duel.start(self.against_leaders + arm * duel.size)

    cdef ptrdiff_t leader(self) noexcept nogil:
        return self.leading[0]

    cdef void rank(self, const ptrdiff_t* arms, ptrdiff_t n_arms) noexcept nogil:
        cdef double totals[N_LEADING]
        cdef double total
        cdef ptrdiff_t i
        cdef int place
        self.n_leading = 0
        for i in range(n_arms):
            total, place = total_of(self.scores, arms[i]), self.n_leading
            while place and total > totals[place - 1]:
                if place < N_LEADING:
                    self.leading[place], totals[place] = self.leading[place - 1], totals[place - 1]
                place -= 1
            if place < N_LEADING:
                self.leading[place], totals[place] = arms[i], total
            self.n_leading = min(self.n_leading + 1, <int>N_LEADING)

    cdef void before_step(
        self, const ptrdiff_t* arms, ptrdiff_t n_arms, const double* scores
    ) noexcept nogil:
        cdef ptrdiff_t turn = <ptrdiff_t>self.arms.counts[arms[0]], arm, ahead, i
        cdef double* tally
        if not self.weight:
            return
        cdef Lead* lead = self.leads + turn
        if turn == self.n_leads:
            self.rank(arms, n_arms)
            lead.arms[0], lead.arms[1] = self.leading[0], self.leading[1]
            self.n_leads += 1
        cdef bint is_late = turn < self.scores.n_reached
        if not is_late:
            lead.total = total_of(self.scores, lead.arms[0])
        for i in range(n_arms):
            arm = arms[i]
            ahead = lead.arms[arm == lead.arms[0]]
            tally = self.against_leaders + arm * self.duel.size
            tally[0] = lead.total if is_late else total_of(self.scores, ahead)
            tally[0] -= total_of(self.scores, arm)
            self.duel.play(
                tally,
                ((score_at(self.scores, ahead, turn) if is_late else scores[ahead]) - scores[arm])
                * self.scores.scale,
                0, turn,
            )

    cdef void after_step(self, const ptrdiff_t* arms, ptrdiff_t n_arms) noexcept nogil:
        # Only arms with the most items may lead, so all the terms of a sum are over the same items.
        cdef ptrdiff_t n_reached = self.scores.n_reached, n_in_front = 0, arm, term
        cdef int k
        if self.arms.counts[arms[0]] == n_reached > self.n_ranked:
            self.rank(arms, n_arms)
        elif self.arms.counts[arms[0]] == n_reached:  # they have just caught up
            for arm in range(self.arms.n_arms):
                self.in_front[n_in_front] = arm
                n_in_front += self.arms.counts[arm] == n_reached
            self.rank(self.in_front, n_in_front)
        self.n_ranked = n_reached
        self.spare_steps += STEPS_A_SCORE * n_arms
        self.is_affordable[0] = self.afford(self.leading[0], 0, n_arms)
        if self.arms.epsilon:
            self.is_epsilon_affordable = self.afford(self.leading[0], self.arms.epsilon, n_arms)
        for k in range(1, self.n_leading):
            self.is_affordable[k] = (
                self.is_affordable[0] and self.afford(self.leading[k], 0, n_arms)
            )
        # The leading arms have the most items, so their new scores add nothing against the others.
        for k in range(N_LEADING):
            term = 2 * self.leading[k] + self.is_affordable[k] if k < self.n_leading else -1
            self.affects_all |= term != self.last_terms[k]
            self.last_terms[k] = term

    cdef bint afford(self, ptrdiff_t arm, double shift, ptrdiff_t n_arms) noexcept nogil:
        cdef ptrdiff_t t = <ptrdiff_t>self.arms.counts[arm], start = 0, i
        cdef Recent* recent = self.recent
        for i in range(min(<ptrdiff_t>N_RECENT, 2 * self.arms.n_arms)):
            if self.recent[i].arm == arm and self.recent[i].shift == shift and self.recent[i].t:
                recent, start = self.recent + i, self.recent[i].t
                break
            if self.recent[i].last_used < recent.last_used:
                recent = self.recent + i
        if (t - start) * n_arms > self.spare_steps:
            return False
        self.spare_steps -= (t - start) * n_arms
        self.n_uses += 1
        recent[0] = Recent(arm, shift, t, self.n_uses)
        return True

    cdef double statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double enough
    ) except? -1 nogil:
        cdef double total = 0, term
        cdef int k
        if self.exact_outcome(first, second, shift) != UNKNOWN:
            return PairedEvidence.statistic(self, first, second, shift, enough)
        if first != self.leading[0]:  # one pair alone has only the share 1 - weight
            return log((1 - self.weight) * self.wealth(first, second, shift))
        if shift == self.arms.epsilon and not self.is_epsilon_affordable:
            shift = 0
        if self.weight:
            total = self.weight * (self.arms.n_arms - 1) * self.duel.value(
                self.against_leaders + second * self.duel.size, 0, self.arms.counts[second]
            )
        for k in range(self.n_leading):
            if self.leading[k] != second and (self.is_affordable[k] or (k == 0 and shift != 0)):
                term = (1 - self.weight) * self.wealth(self.leading[k], second, 0 if k else shift)
                total = total + term if self.adds else max(total, term)
        return log(total)

    def get_state(self):
        """Return each turn at which the two leading arms changed, and those arms."""
        cdef ptrdiff_t t
        return {"leads": np.array([
            (t, self.leads[t].arms[0], self.leads[t].arms[1]) for t in range(self.n_leads)
            if t == 0 or self.leads[t].arms[0] != self.leads[t - 1].arms[0]
            or self.leads[t].arms[1] != self.leads[t - 1].arms[1]
        ], float).ravel()}

    def set_state(self, state):
        """Take those back, before the scores are played again."""
        cdef ptrdiff_t t
        changes, counts = np.reshape(state["leads"], (-1, 3)).astype(np.intp), state["counts"]
        ends = [*changes[1:, 0], int(max(counts))]
        for (start, first, second), end in zip(changes if self.weight else (), ends):
            require("leads", start == self.n_leads < end and 0 <= first != second >= 0)
            require("leads", end <= min(counts[first], counts[second]))
            for t in range(start, end):
                self.leads[t].arms[0], self.leads[t].arms[1] = first, second
            self.n_leads = end
