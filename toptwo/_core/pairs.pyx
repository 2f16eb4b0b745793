"""The search for the cheapest challenger, which solves few of the K - 1 pairs.

A solve leaves a tangent to the challenger's term of W. With a few numbers that describe the
leader, it bounds the score from below, so one vector pass rules out all but a few arms. These
are solved roughly, to an interval, and precisely only if the intervals overlap.
"""

cimport cython
from libc.math cimport INFINITY, fabs

from .arms cimport ARMS_FOR_TWINS, challenger_part, point_of, scaled
from .support.common cimport scramble
from .support.kernels cimport Envelope, kernels

cdef double ROUGH = 1e-2
cdef double PRECISE = 1e-11
cdef double TIE = 1e-9  # scores this close, well above the solver's error, are tied


cdef inline double tie_level(double score) noexcept nogil:
    return score + TIE * max(1, score)


@cython.final
cdef class PairTable:
    def __init__(self, Arms arms, bint exhaustive):
        cdef ptrdiff_t n_arms = arms.n_arms, arm
        self.arms, self.exhaustive, self.eligible = arms, exhaustive, arms.in_play
        self.arena = Arena()
        self.entries = <Entry*>self.arena.zeros(n_arms, sizeof(Entry))
        self.slopes = self.arena.doubles(n_arms)
        self.offsets = self.arena.doubles(n_arms)
        self.penalties = self.arena.doubles(n_arms)
        self.bounds = self.arena.doubles(n_arms)
        self.changed = self.arena.indices(n_arms)
        self.cheapest = self.arena.indices(n_arms)
        if n_arms >= ARMS_FOR_TWINS and not exhaustive:
            self.slot_mask = 1
            while self.slot_mask < <uint64_t>(2 * n_arms):
                self.slot_mask = 2 * self.slot_mask + 1
            self.slots = <Slot*>self.arena.zeros(self.slot_mask + 1, sizeof(Slot))
        elif n_arms > 2:
            self.keeps_tangents = arms.has_sample_gain
        for arm in range(n_arms):
            self.forget(arm)

    cdef void forget(self, ptrdiff_t arm) noexcept nogil:
        if not self.entries[arm].changed:
            self.entries[arm].changed = True
            self.changed[self.n_changed] = arm
            self.n_changed += 1

    cdef void observe(self, ptrdiff_t arm, double reward) noexcept nogil:
        # The dual is a lower bound with any bet, so the old bet still gives a line that lies under
        # the arm's term of W.
        cdef Entry* entry = self.entries + arm
        cdef double n = self.arms.counts[arm], gain = -INFINITY, bet
        cdef int sign = self.arms.sign
        if self.slopes[arm] and not (entry.changed or self.arms.pending[arm]):
            bet = self.slopes[arm] / (n - 1)
            gain = self.arms.sample_gain(-sign, entry.tangent_point, bet, scaled(self.arms, reward))
        if not gain > -INFINITY:
            self.forget(arm)
            return
        self.slopes[arm] += bet
        self.offsets[arm] += gain - bet * (sign * entry.tangent_point - self.arms.epsilon)
        self.penalties[arm] = self.penalty(n) if self.penalty else 0
        entry.search = 0  # so that its score is not taken for a bound

    cdef void forget_removed(self) noexcept nogil:
        cdef ptrdiff_t arm
        for arm in range(self.arms.n_arms):
            if not self.arms.in_play[arm] and self.penalties[arm] < INFINITY:
                self.forget(arm)

    cdef int solve(self, ptrdiff_t arm, double tolerance) except -1 nogil:
        cdef Entry* entry = self.entries + arm
        cdef int sign = self.arms.sign
        cdef double at
        self.arms.cost(self.leader, arm, self.arms.planned[self.leader], self.arms.planned[arm],
                       self.arms.epsilon, tolerance, &entry.pair)
        entry.score = entry.pair.cost + self.penalties[arm]
        if entry.score + entry.pair.slack <= self.ceiling:
            self.ceiling, self.ceiling_arm = entry.score + entry.pair.slack, arm
        if entry.pair.slope > 0 and self.arms.convex_in_rate:
            at = point_of(entry.pair.point, self.arms.epsilon, -sign)
            self.slopes[arm] = entry.pair.slope * at * at
            self.offsets[arm] = challenger_part(&entry.pair, sign) + entry.pair.slope * sign * at
        elif entry.pair.slope > 0:
            self.slopes[arm] = entry.pair.slope
            entry.tangent_point = point_of(entry.pair.point, self.arms.epsilon, -sign)
            self.offsets[arm] = challenger_part(&entry.pair, sign) - (
                entry.pair.slope * sign * point_of(entry.pair.point, self.arms.epsilon, sign)
            )
        return 0

    cdef int visit(self, ptrdiff_t arm) except -1 nogil:
        # Gives the arm a score for this search: its own, or a twin's.
        cdef Entry* entry = self.entries + arm
        cdef uint64_t place = entry.fingerprint
        cdef Slot* slot = NULL
        if entry.search == self.search:
            return 0
        entry.search, entry.twin = self.search, arm
        while self.slots != NULL:
            slot = self.slots + (place & self.slot_mask)
            if slot.search != self.search:
                slot[0] = Slot(self.search, arm)
                break
            if self.entries[slot.arm].fingerprint == entry.fingerprint:
                entry.twin, entry.score = slot.arm, self.entries[slot.arm].score
                self.slopes[arm], self.offsets[arm] = self.slopes[slot.arm], self.offsets[slot.arm]
                return 0
            place += 1
        return self.solve(arm, PRECISE if self.exhaustive else ROUGH)

    cdef int visit_changed(self) except -1 nogil:
        # Only the leader stays on the list. It is first, so that an interrupt cannot drop it.
        cdef ptrdiff_t arm, i
        self.forget(self.leader)
        self.penalties[self.leader] = INFINITY
        for i in range(self.n_changed):
            if self.changed[i] == self.leader:
                self.changed[0], self.changed[i] = self.leader, self.changed[0]
        while self.n_changed > 1:
            self.n_changed -= 1
            arm = self.changed[self.n_changed]
            self.entries[arm].changed = False
            self.slopes[arm] = self.offsets[arm] = 0
            if not self.eligible[arm]:
                self.penalties[arm] = INFINITY
                continue
            self.penalties[arm] = self.penalty(self.arms.planned[arm]) if self.penalty else 0
            if self.slots != NULL:
                self.entries[arm].fingerprint = scramble(
                    self.arms.planned[arm],
                    scramble(self.arms.counts[arm], self.arms.fingerprint(arm)),
                )
            self.visit(arm)
        return 0

    cdef double bound_scores(self) except? -1 nogil:
        cdef double weight = self.arms.planned[self.leader], mean = self.arms.centres[self.leader]
        cdef double variance, reach, third, fourth, share = 1 / weight
        cdef double usual = self.slopes[self.ceiling_arm]
        cdef Envelope envelope
        self.arms.spread(self.leader, self.arms.sign, &variance, &reach)
        if self.arms.convex_in_rate:
            mean = -1 / max(mean + self.arms.sign * self.arms.epsilon, 1e-300)
        # The margins cover rounding. Up to the limit, 1 / (1 - z) <= 1 + 2 z.
        envelope.linear = self.arms.sign * mean - 2e-15 * fabs(mean)
        envelope.quadratic = 0.500001 * variance * share
        envelope.cubic = 2 * envelope.quadratic * reach * share if variance else 0
        envelope.quartic = 0
        # Two more terms of the logarithm's series are closer, unless the leader has a long tail.
        if self.arms.shape(self.leader, self.arms.sign, &third, &fourth):
            third, fourth = -third * share * share / 3, 0.500001 * fourth * share * share * share
            if third + usual * fourth < envelope.cubic:
                envelope.cubic, envelope.quartic = third, fourth
        envelope.limit = 0.5 * weight / reach if reach else INFINITY
        return kernels.score_bounds(
            self.slopes, self.offsets, self.penalties, self.arms.n_arms, &envelope, self.bounds
        )

    cdef ptrdiff_t shortlist(self) except -1 nogil:
        # Lists, with their scores, the arms that their bounds do not rule out.
        cdef ptrdiff_t n_arms = self.arms.n_arms, n_listed = 0, n_open, arm, i
        cdef double least
        if self.exhaustive or n_arms == 2:
            for arm in range(n_arms):
                if arm != self.leader and self.eligible[arm]:
                    self.visit(arm)
                    self.cheapest[n_listed] = arm
                    n_listed += 1
            return n_listed
        least = self.bound_scores()
        kernels.select_at_most(self.bounds, n_arms, least, self.cheapest)
        self.visit(self.cheapest[0])
        # The arm that sets the ceiling is listed even if rounding has lifted its bound.
        self.bounds[self.ceiling_arm] = -INFINITY
        n_open = kernels.select_at_most(self.bounds, n_arms, tie_level(self.ceiling), self.cheapest)
        for i in range(n_open):
            arm = self.cheapest[i]
            if self.steady_since <= self.entries[arm].search < self.search:
                self.bounds[arm] = max(self.bounds[arm], self.entries[arm].score)
            if self.bounds[arm] <= tie_level(self.ceiling):
                self.visit(arm)
                self.cheapest[n_listed] = arm
                n_listed += 1
        return n_listed

    cdef ptrdiff_t keep_at_most(self, ptrdiff_t n_listed, double score) noexcept nogil:
        cdef ptrdiff_t n_kept = 0, i
        cdef double level = tie_level(score)
        for i in range(n_listed):
            self.cheapest[n_kept] = self.cheapest[i]
            n_kept += self.entries[self.entries[self.cheapest[i]].twin].score <= level
        return n_kept

    cdef ptrdiff_t find_cheapest(self, ptrdiff_t leader) except -1 nogil:
        cdef ptrdiff_t n_listed, twin, i
        cdef double least = INFINITY
        cdef const Pair* pair
        self.search += 1
        if (
            leader != self.leader or self.arms.counts[leader] != self.leader_count
            or self.arms.planned[leader] < self.leader_planned
        ):
            self.steady_since, self.leader_count = self.search, self.arms.counts[leader]
        self.leader, self.leader_planned, self.ceiling = leader, self.arms.planned[leader], INFINITY
        self.visit_changed()
        n_listed = self.shortlist()
        n_listed = self.keep_at_most(n_listed, self.ceiling)
        if n_listed == 1:
            return 1
        for i in range(n_listed):
            twin = self.entries[self.cheapest[i]].twin
            pair = &self.entries[twin].pair
            if pair.slack > PRECISE * max(1, pair.cost):
                self.solve(twin, PRECISE)
            least = min(least, self.entries[twin].score)
        return self.keep_at_most(n_listed, least)

    cdef const Pair* solved_pair(self, ptrdiff_t leader, ptrdiff_t arm) except NULL nogil:
        # The parts converge more slowly than their sum, hence the tolerance.
        self.arms.cost(leader, arm, self.arms.planned[leader], self.arms.planned[arm],
                       self.arms.epsilon, 1e-24, &self.entries[arm].pair)
        return &self.entries[arm].pair
