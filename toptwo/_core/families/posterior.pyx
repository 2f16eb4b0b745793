"""The TS leader and the RS challenger, exact in law, by tilted proposals.

A proposal against the leader returns arm j with probability P(j has the best theta) / sum q,
where q_j = exp(-cost of j's tilt). docs/mathematics.rst has the proof.
"""

cimport cython
from libc.math cimport INFINITY, exp

from toptwo._core.support.common cimport HIGH, LOW, not_implemented
from toptwo._core.support.interrupts cimport poll
from toptwo._core.support.rng cimport bit_generator, exponential, pick, uniform

cdef Pair NO_TILT  # all zeros


@cython.no_gc_clear  # a subclass's __dealloc__ may read the arena's arrays
cdef class Posterior:
    def __init__(self, Arms arms):
        self.arms = arms
        self.arena = Arena()
        self.floors = self.arena.doubles(arms.n_arms)
        self.ceilings = self.arena.doubles(arms.n_arms)
        self.chances = self.arena.doubles(arms.n_arms)
        self.tilts = <Pair*>self.arena.zeros(arms.n_arms, sizeof(Pair))
        self.tied = self.arena.indices(arms.n_arms)

    cdef ptrdiff_t thompson(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t best = self.arms.recommended()
        cdef double total = 1 if self.is_sparse else self.tilt_all(best), chance
        self.is_new_choice = True
        if total >= 1:
            return self.plain_best(rng)
        chance = uniform(rng)
        if chance >= total:
            return best
        return self.propose(best, chance / total, rng)

    cdef ptrdiff_t resample(self, ptrdiff_t leader, bitgen_t* rng) except -1 nogil:
        cdef bint plainly = self.tilt_all(leader) >= 1
        cdef ptrdiff_t arm = leader
        self.is_new_choice = True
        while arm == leader:
            arm = self.plain_best(rng) if plainly else self.propose(leader, uniform(rng), rng)
            poll(&self.arms.pacer, 1)
        return arm

    cdef double tilt_all(self, ptrdiff_t leader) except -1 nogil:
        # Returns the sum of the q_j, or 1 as soon as it is known to reach 1.
        cdef double least = INFINITY, total = 0
        cdef ptrdiff_t arm
        cdef Pair* tilt
        for arm in range(self.arms.n_arms):
            tilt = self.tilts + arm
            poll(&self.arms.pacer, 1)
            if arm == leader or not self.arms.in_play[arm]:
                tilt.cost = INFINITY
            elif self.arms.sign == HIGH:
                self.tilt(leader, arm, tilt)
            else:
                self.tilt(arm, leader, tilt)
            total += exp(-tilt.cost)
            if total >= 1:
                return 1
            least = min(least, tilt.cost)
            self.chances[arm] = total
        if least > 500:
            # The q_j are near underflow, and their ratios still matter to the RS challenger.
            for arm in range(self.arms.n_arms):
                self.chances[arm] = exp(least - self.tilts[arm].cost)
                self.chances[arm] += self.chances[arm - 1] if arm else 0
        return total

    cdef ptrdiff_t propose(self, ptrdiff_t leader, double chance, bitgen_t* rng) except -1 nogil:
        # `chance` is uniform on [0, 1). Returns the leader if the proposal is rejected.
        cdef ptrdiff_t n_arms = self.arms.n_arms, proposed = 0, arm, high, low
        chance *= self.chances[n_arms - 1]
        while proposed < n_arms - 1 and self.chances[proposed] <= chance:
            proposed += 1
        if proposed == leader or not self.arms.in_play[proposed]:
            return leader  # only rounding error can lead here
        high, low = (leader, proposed) if self.arms.sign == HIGH else (proposed, leader)
        self.draw(high, HIGH, self.tilts + proposed, rng)
        self.draw(low, LOW, self.tilts + proposed, rng)
        if not self.accept(high, low, self.tilts + proposed, rng):
            return leader
        for arm in range(n_arms):
            if arm != leader and arm != proposed:
                self.draw_plainly(arm, rng)
        return proposed if self.best_drawn(rng) == proposed else leader

    cdef bint accept(
        self, ptrdiff_t high, ptrdiff_t low, const Pair* tilt, bitgen_t* rng
    ) noexcept nogil:
        cdef double log_coin = -exponential(rng)
        cdef double* floors = self.floors
        cdef double* ceilings = self.ceilings
        while (
            ceilings[low] >= floors[high]
            and self.log_acceptance(high, low, tilt, ceilings[high], floors[low]) >= log_coin
        ):
            if (
                floors[low] >= ceilings[high]
                and self.log_acceptance(high, low, tilt, floors[high], ceilings[low]) >= log_coin
            ):
                return True
            if ceilings[high] - floors[high] > ceilings[low] - floors[low]:
                self.refine(high, rng)
            else:
                self.refine(low, rng)
        return False

    cdef ptrdiff_t plain_best(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t arm
        for arm in range(self.arms.n_arms):
            self.draw_plainly(arm, rng)
        return self.best_drawn(rng)

    cdef int draw_plainly(self, ptrdiff_t arm, bitgen_t* rng) except -1 nogil:
        if not self.arms.in_play[arm]:
            self.floors[arm] = self.ceilings[arm] = -self.arms.sign * INFINITY
            return 0
        poll(&self.arms.pacer, 1)
        return self.draw(arm, HIGH, &NO_TILT, rng)

    cdef ptrdiff_t best_drawn(self, bitgen_t* rng) noexcept nogil:
        cdef ptrdiff_t arm
        for arm in range(self.arms.n_arms):
            self.tied[arm] = arm
        return self.best_among(self.arms.n_arms, rng)

    cdef ptrdiff_t best_among(self, ptrdiff_t n_open, bitgen_t* rng) noexcept nogil:
        # Refines only the draws that could still be the best, the widest first.
        cdef int sign = self.arms.sign
        cdef double* worst_cases = self.floors if sign == HIGH else self.ceilings
        cdef double* best_cases = self.ceilings if sign == HIGH else self.floors
        cdef double assured, widest
        cdef ptrdiff_t arm, n_before, i
        while True:
            assured, widest, n_before, n_open = -INFINITY, 0, n_open, 0
            for i in range(n_before):
                assured = max(assured, sign * worst_cases[self.tied[i]])
            for i in range(n_before):
                arm = self.tied[i]
                if sign * best_cases[arm] >= assured:
                    self.tied[n_open] = arm
                    n_open += 1
                    widest = max(widest, self.ceilings[arm] - self.floors[arm])
            if n_open == 1 or widest == 0:
                return pick(rng, self.tied, n_open)
            for i in range(n_open):
                arm = self.tied[i]
                if self.ceilings[arm] - self.floors[arm] > 0.5 * widest:
                    self.refine(arm, rng)

    cdef int tilt(self, ptrdiff_t high, ptrdiff_t low, Pair* tilt) except -1 nogil:
        return not_implemented()

    cdef int tilt_to(self, ptrdiff_t arm, int role, double u, Pair* tilt) except -1 nogil:
        return not_implemented()

    cdef int draw(self, ptrdiff_t arm, int role, const Pair* tilt, bitgen_t* rng) except -1 nogil:
        return not_implemented()

    cdef void refine(self, ptrdiff_t arm, bitgen_t* rng) noexcept nogil:
        self.ceilings[arm] = self.floors[arm]  # draws are exact unless a subclass says otherwise

    cdef double log_acceptance(
        self, ptrdiff_t high, ptrdiff_t low, const Pair* tilt, double theta_high, double theta_low
    ) noexcept nogil:
        # This formula is correct for every tilt that is exponential in theta.
        return tilt.slope * (theta_high - theta_low)

    def sample_means(self, generator):
        """Return one plain draw of every arm's mean, in the rewards' units."""
        cdef bitgen_t* rng = bit_generator(generator)
        cdef ptrdiff_t arm
        means, self.is_new_choice = [], True
        with generator.bit_generator.lock:
            for arm in range(self.arms.n_arms):
                poll(&self.arms.pacer, 1)
                self.draw(arm, HIGH, &NO_TILT, rng)
                while self.floors[arm] < self.ceilings[arm]:
                    self.refine(arm, rng)
                means.append(self.arms.origin + self.arms.width * self.floors[arm])
        return means

    def miss_bound(self, ptrdiff_t leader):
        """Return the sum of the q_j, capped at 1. Below 1, draws are tilted."""
        return self.tilt_all(leader)
