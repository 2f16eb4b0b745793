"""The TS leader among many arms with positive means, which draws only the arms that could win.

The best theta nearly always passes a high level. An arm that is unlikely to pass it is proposed
with a bound q on that chance, drawn under a tilt, and accepted so that it passes with exactly the
true chance. The other arms matter only if none passes. docs/mathematics.rst has the proof.
"""

cimport cython
from libc.math cimport INFINITY, exp, sqrt

from toptwo._core.arms cimport Arms
from toptwo._core.families.posterior cimport Posterior
from toptwo._core.support.common cimport HIGH, Pair, log_1p
from toptwo._core.support.interrupts cimport poll
from toptwo._core.support.rng cimport bitgen_t, exponential
from .leaders cimport Leader

from toptwo._core.support.state import require

# The level is set so that about this many arms are drawn. It is set again when that number has
# halved or doubled.
cdef double USUAL_DRAWS = 48
cdef double PLAIN_COST = 0.7  # an arm whose tilt costs less is simply drawn
cdef double FAR = 1e110  # past any mean that has no bound, and its inverse too

cdef enum:
    FEWEST_ARMS = 100  # with fewer arms in play than this, the usual Thompson draw is used

MANY_ARMS = FEWEST_ARMS


@cython.final
cdef class ThompsonAmongMany(Leader):
    cdef Posterior posterior
    cdef Arms arms
    cdef double level       # 0 until it is first set
    cdef double n_draws     # the sum of the chances
    cdef ptrdiff_t n_in_play
    cdef Pair* tilts        # each arm's tilt to the level
    cdef double* tilted_at  # each arm's count when its tilt was found
    cdef double* chances    # q, or 1 for an arm that is simply drawn
    cdef double* hazards    # -log(1 - q)
    cdef ptrdiff_t* drawn

    def __init__(self, Posterior posterior):
        self.posterior, self.arms = posterior, posterior.arms
        n_arms = self.arms.n_arms
        self.tilts = <Pair*>self.arms.arena.zeros(n_arms, sizeof(Pair))
        self.tilted_at = self.arms.arena.doubles(n_arms)
        self.chances = self.arms.arena.doubles(n_arms)
        self.hazards = self.arms.arena.doubles(n_arms)
        self.drawn = self.arms.arena.indices(n_arms)

    cdef int tilt(self, ptrdiff_t arm) except -1 nogil:
        cdef double chance = 0
        poll(&self.arms.pacer, 1)
        if self.arms.in_play[arm]:
            self.posterior.tilt_to(arm, -self.arms.sign, self.level, self.tilts + arm)
            chance = exp(-self.tilts[arm].cost) if self.tilts[arm].cost > PLAIN_COST else 1
        self.n_draws += chance - self.chances[arm]
        self.chances[arm], self.tilted_at[arm] = chance, self.arms.counts[arm]
        self.hazards[arm] = -log_1p(-chance) if chance < 1 else INFINITY
        return 0

    cdef int tilt_all(self, double level) except -1 nogil:
        cdef ptrdiff_t arm
        self.level, self.n_in_play = level, 0  # so that an interrupt leaves all out of date
        for arm in range(self.arms.n_arms):
            self.tilt(arm)
        self.n_in_play = self.arms.n_in_play
        return 0

    cdef int update(self) except -1 nogil:
        cdef bint is_bounded = self.arms.highest == 1
        cdef double low = 0 if is_bounded else 1 / FAR, high = 1 if is_bounded else FAR
        cdef ptrdiff_t arm
        if self.n_in_play != self.arms.n_in_play:
            self.tilt_all(self.level or 0.5)
        for arm in range(self.arms.n_arms):
            if self.tilted_at[arm] != self.arms.counts[arm]:
                self.tilt(arm)
        if 0.5 * USUAL_DRAWS < self.n_draws < 2 * USUAL_DRAWS:
            return 0
        while (
            high - low > 1e-9 * (1 if is_bounded else high)
            and not 0.8 * USUAL_DRAWS < self.n_draws < 1.25 * USUAL_DRAWS
        ):
            if (self.n_draws > USUAL_DRAWS) == (self.arms.sign == HIGH):
                low = self.level
            else:
                high = self.level
            self.tilt_all(0.5 * (low + high) if is_bounded else sqrt(low * high))
        return 0

    cdef bint passes(self, ptrdiff_t arm, double log_coin, bitgen_t* rng) noexcept nogil:
        # Whether the arm's draw is past the level, and its tilt accepts it with this coin.
        cdef int sign = self.arms.sign
        cdef double* nearest = self.posterior.floors if sign == HIGH else self.posterior.ceilings
        cdef double* furthest = self.posterior.ceilings if sign == HIGH else self.posterior.floors
        while sign * (furthest[arm] - self.level) > 0:
            if sign * (nearest[arm] - self.level) > 0:
                if log_coin == -INFINITY or self.log_acceptance(arm, furthest[arm]) >= log_coin:
                    return True
                if not self.log_acceptance(arm, nearest[arm]) >= log_coin:
                    return False
            self.posterior.refine(arm, rng)
        return False

    cdef double log_acceptance(self, ptrdiff_t arm, double theta) noexcept nogil:
        if self.arms.sign == HIGH:
            return self.posterior.log_acceptance(arm, arm, self.tilts + arm, self.level, theta)
        return self.posterior.log_acceptance(arm, arm, self.tilts + arm, theta, self.level)

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        if self.arms.n_in_play < FEWEST_ARMS:
            return self.posterior.thompson(rng)
        self.update()
        self.posterior.is_new_choice = True
        cdef ptrdiff_t n_drawn = 0, arm, i
        cdef double wait = exponential(rng)  # until the next proposal
        for arm in range(self.arms.n_arms):
            wait -= self.hazards[arm]
            if wait >= 0:
                continue
            wait = exponential(rng)
            if self.chances[arm] == 1:
                self.posterior.draw_plainly(arm, rng)
            else:
                self.posterior.draw(arm, -self.arms.sign, self.tilts + arm, rng)
                if not self.passes(arm, -exponential(rng), rng):
                    continue
            self.drawn[n_drawn] = self.posterior.tied[n_drawn] = arm
            n_drawn += 1
        if n_drawn:
            arm = self.posterior.best_among(n_drawn, rng)
            if self.passes(arm, -INFINITY, rng):
                return arm
        # No arm is past the level, so those that were not drawn are known to be short of it.
        i = 0
        for arm in range(self.arms.n_arms):
            if i < n_drawn and self.drawn[i] == arm:
                i += 1
                continue
            self.posterior.draw_plainly(arm, rng)
            while self.passes(arm, -INFINITY, rng):
                self.posterior.draw_plainly(arm, rng)
        return self.posterior.best_drawn(rng)

    def get_state(self):
        return {"thompson_level": self.level}

    def set_state(self, state):
        self.level = state["thompson_level"] if "thompson_level" in state else 0
        require("thompson_level", 0 <= self.level < self.arms.highest)
