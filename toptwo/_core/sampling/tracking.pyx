"""Baselines that follow an allocation: uniform, fixed, and Track-and-Stop's estimate of w*."""

cimport cython
from libc.math cimport INFINITY, sqrt

from toptwo._core.arms cimport Arms
from toptwo._core.support.kernels cimport kernels
from toptwo._core.support.memory cimport from_sequence, to_list
from .oracle cimport Oracle
from toptwo._core.support.rng cimport pick

from toptwo._core.support.state import require


@cython.final
cdef class RoundRobin(SamplingRule):
    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        return self.arms.lightest(False)

    def get_memory(self):
        return []


cdef class Tracker(SamplingRule):
    def __init__(self, Arms arms):
        SamplingRule.__init__(self, arms)
        self.surpluses = self.arena.doubles(arms.n_arms)
        self.tied = self.arena.indices(arms.n_arms)

    cdef ptrdiff_t track(self, const double* targets, double scale, bitgen_t* rng) noexcept nogil:
        cdef ptrdiff_t n_arms = self.arms.n_arms, arm, n_tied
        for arm in range(n_arms):
            self.surpluses[arm] = (
                self.arms.planned[arm] - scale * targets[arm] if self.arms.in_play[arm]
                else INFINITY
            )
        n_tied = kernels.select_at_most(
            self.surpluses, n_arms, kernels.minimum(self.surpluses, n_arms) + 1e-9, self.tied
        )
        return pick(rng, self.tied, n_tied) if n_tied else self.arms.lightest(False)

    cdef ptrdiff_t track_shares(self, const double* shares, bitgen_t* rng) noexcept nogil:
        cdef double pulls = self.arms.n_samples + self.arms.n_pending, total = 1
        cdef ptrdiff_t arm
        if self.arms.n_in_play < self.arms.n_arms:
            pulls = total = 0
            for arm in range(self.arms.n_arms):
                pulls += self.arms.in_play[arm] * self.arms.planned[arm]
                total += self.arms.in_play[arm] * shares[arm]
        return self.track(shares, pulls / total, rng)

    cdef ptrdiff_t starved(self) noexcept nogil:
        cdef ptrdiff_t arm = self.arms.lightest(False)
        cdef double least = sqrt(self.arms.n_samples + self.arms.n_pending) - 0.5 * self.arms.n_arms
        return arm if self.arms.planned[arm] <= least else -1


@cython.final
cdef class FixedAllocation(Tracker):
    cdef double* proportions

    def __init__(self, Arms arms, proportions):
        Tracker.__init__(self, arms)
        self.proportions = self.arena.doubles(arms.n_arms)
        from_sequence(self.proportions, arms.n_arms, proportions)

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        return self.track_shares(self.proportions, rng)

    def get_memory(self):
        return []


@cython.final
cdef class TrackAndStop(Tracker):
    """D-tracking of the optimal allocation for the samples so far."""

    cdef Oracle oracle
    cdef double solved_at  # the number of samples that the oracle's shares are for

    def __init__(self, Arms arms):
        Tracker.__init__(self, arms)
        self.oracle = Oracle(arms, 0, None)

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t arm = self.starved(), n_top, i
        if arm >= 0:
            return arm
        if self.solved_at != self.arms.n_samples:
            n_top = self.arms.find_top()
            if n_top == 1 or self.arms.epsilon > 0:
                # More precision would be wasted, since the sampling noise in the shares is several
                # times this.
                self.oracle.precision = min(1 / sqrt(self.arms.n_samples), 0.03)
                self.oracle.solve(self.arms.recommended())
            else:
                for i in range(self.arms.n_arms):
                    self.oracle.shares[i] = 0
                for i in range(n_top):
                    self.oracle.shares[self.arms.top[i]] = 1.0 / n_top
            self.solved_at = self.arms.n_samples
        return self.track_shares(self.oracle.shares, rng)

    def get_memory(self):
        cdef ptrdiff_t n_arms = self.arms.n_arms
        ratios, shares = to_list(self.oracle.ratios, n_arms), to_list(self.oracle.shares, n_arms)
        return [self.solved_at, *ratios, *shares]

    def set_memory(self, memory):
        cdef ptrdiff_t n_arms = self.arms.n_arms
        require("rule_memory", min(memory[1:1 + n_arms]) > 0)
        self.solved_at = memory[0]
        from_sequence(self.oracle.ratios, n_arms, memory[1:1 + n_arms])
        from_sequence(self.oracle.shares, n_arms, memory[1 + n_arms:])

    def set_state(self, state):
        if len(state["rule_memory"]):  # with none, the next solve starts from even shares
            Tracker.set_state(self, state)
