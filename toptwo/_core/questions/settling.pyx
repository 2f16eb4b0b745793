"""The base of the goals other than the best arm."""

from libc.math cimport INFINITY

from toptwo._core.arms cimport leader_share
from toptwo._core.pairs cimport PairTable
from toptwo._core.stopping.rules cimport StoppingRule
from toptwo._core.support.common cimport not_implemented
from toptwo._core.support.kernels cimport kernels
from toptwo._core.support.memory cimport from_sequence, to_list
from toptwo._core.support.rng cimport pick, uniform

from .agenda cimport next_due, note_results

import numpy as np

from toptwo._core.support.state import finite_numbers, require

cdef double MARGIN = 1e-9
cdef double SWEEP_GROWTH = 1.05


cdef class SettlingQuestion(Question):
    def __init__(self, PairTable table, StoppingRule rule):
        Question.__init__(self, table, rule)
        self.agenda, self.n_open = Agenda(self.arms, SWEEP_GROWTH), self.arms.n_arms
        self.status = <signed char*>self.arms.pool.zeros(self.n_open, 1)
        self.scores = self.arms.pool.doubles(self.n_open)
        self.tied = self.arms.pool.indices(self.n_open)
        self.scores_are_stale = True

    cdef void settle(self, ptrdiff_t arm, int status) noexcept nogil:
        self.n_open -= self.status[arm] == OPEN
        self.status[arm], self.scores[arm] = status, INFINITY

    cdef void remove(self, ptrdiff_t arm) noexcept nogil:
        Question.remove(self, arm)
        self.settle(arm, OUT)

    cdef int update_level(self) except -1 nogil:
        self.level = self.rule.threshold.at(max(self.arms.n_samples, 1)) + MARGIN
        return 0

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        note_results(self.agenda, arm, count)
        return self.rule.observe(arm, reward, count)

    cdef int review(self) except -1 nogil:
        cdef ptrdiff_t arm
        self.agenda.begin(self.n_open)
        self.scores_are_stale |= self.agenda.exact and self.n_open > 1
        if self.agenda.n_due:
            self.update_level()
        while self.agenda.n_due:
            arm = next_due(self.agenda)
            if self.status[arm] == OPEN and self.arms.counts[arm]:
                self.look_at(arm)
        return 0

    cdef int is_answered(self) except -1 nogil:
        return self.n_open == 0

    cdef ptrdiff_t choose(self, bitgen_t* rng) except -1 nogil:
        cdef ptrdiff_t n_arms = self.arms.n_arms, arm
        cdef double least
        if self.scores_are_stale:
            for arm in range(n_arms):
                if self.scores[arm] < INFINITY:
                    self.aim_at(arm, rng)
            self.scores_are_stale = False
        least = kernels.minimum(self.scores, n_arms)
        if least == INFINITY:
            return self.arms.lightest(False)
        arm = pick(rng, self.tied, kernels.select_at_most(self.scores, n_arms, least, self.tied))
        return self.aim_at(arm, rng)

    cdef ptrdiff_t one_of(
        self, ptrdiff_t first, ptrdiff_t second, const Pair* pair, bitgen_t* rng
    ) noexcept nogil:
        cdef double* planned = self.arms.planned
        cdef double share = leader_share(pair, self.arms.sign, planned[first], planned[second])
        return first if uniform(rng) < share else second

    cdef int look_at(self, ptrdiff_t arm) except -1 nogil:
        return not_implemented()

    cdef ptrdiff_t aim_at(self, ptrdiff_t arm, bitgen_t* rng) except -1 nogil:
        return not_implemented()

    def accepted(self):
        cdef ptrdiff_t arm
        return [arm for arm in range(self.arms.n_arms) if self.status[arm] == IN]

    def candidates(self):
        cdef ptrdiff_t arm
        return [arm for arm in range(self.arms.n_arms) if self.status[arm] != OUT]

    def get_state(self):
        cdef ptrdiff_t n_arms = self.arms.n_arms, arm
        settling = {
            "status": [self.status[arm] for arm in range(n_arms)],
            "scores": np.array(to_list(self.scores, n_arms)),
            "scores_are_stale": self.scores_are_stale,
        }
        return {"settling": settling | self.agenda.get_state()}

    def set_state(self, state):
        settling = state["settling"]
        self.agenda.set_state(settling)
        for arm, status in enumerate(finite_numbers(settling, "status", self.arms.n_arms)):
            require("status", status in (OUT, OPEN, IN))
            if status != OPEN:
                self.settle(arm, int(status))
        require("scores", not np.isnan(settling["scores"]).any())
        from_sequence(self.scores, self.arms.n_arms, settling["scores"])
        for arm in range(self.arms.n_arms):
            require("scores", self.status[arm] == OPEN or self.scores[arm] == INFINITY)
        self.scores_are_stale = settling["scores_are_stale"]
