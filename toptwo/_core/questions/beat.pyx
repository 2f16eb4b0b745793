"""Which arms beat a control, or a value? "Better" is certified at 0, "not better" at epsilon."""

cimport cython
from libc.math cimport INFINITY, NAN, isnan, log

from toptwo._core.pairs cimport PairTable
from toptwo._core.stopping.rules cimport StoppingRule
from toptwo._core.support.common cimport Pair, not_implemented
from toptwo._core.support.rng cimport bitgen_t

from .settling cimport IN, OPEN, OUT, SettlingQuestion


cdef inline double score(double cost, double planned) noexcept nogil:
    # The logarithm keeps an arm that is tied with the mark from taking every sample.
    return min(cost, 1e300) + log(planned)


cdef class BeatQuestion(SettlingQuestion):
    """Each arm has two claims, IN and OUT. A claim's cost is at least its statistic."""

    cdef double cost(self, ptrdiff_t arm, int claim) except -1 nogil:
        return not_implemented()

    cdef double claim_statistic(self, ptrdiff_t arm, int claim, bint roughly) except? -1 nogil:
        return not_implemented()

    cdef double mark(self) noexcept nogil:
        return 0  # the mean to beat, or NaN while that is unknown

    cdef int look_at(self, ptrdiff_t arm) except -1 nogil:
        cdef double most = 0, lack = INFINITY, cost, statistic
        cdef int claim
        if isnan(self.mark()):
            return 0
        for claim in range(IN, OUT - 1, -2):
            statistic = cost = self.cost(arm, claim)
            most = max(most, cost)
            if self.agenda.exact or cost >= self.agenda.due_costs[arm]:
                if cost > self.level:
                    statistic = self.claim_statistic(arm, claim, True)
                if statistic > self.level:
                    self.settle(arm, claim)
                    return 0
                lack = min(lack, self.level - statistic)
        self.agenda.put_off(arm, most, lack if lack < INFINITY else -1)
        return 0

    def statistic(self):
        # An arm counts as it stands now, but on the side of the threshold that its status shows.
        cdef double least = INFINITY, found
        cdef ptrdiff_t arm
        with nogil:
            self.update_level()
            for arm in range(self.arms.n_arms):
                if self.status[arm] == OPEN:
                    found = self.claim_statistic(arm, IN, False)
                    found = max(found, self.claim_statistic(arm, OUT, False))
                    least = min(least, found, self.level - 2e-9)
                elif not self.n_open and self.arms.in_play[arm]:
                    found = self.claim_statistic(arm, self.status[arm], False)
                    least = min(least, max(found, self.level))
        return least

    def answer(self):
        cdef double to_beat = -self.arms.sign * self.mark()
        cdef ptrdiff_t arm
        return [
            arm for arm in range(self.arms.n_arms)
            if self.status[arm] == IN
            or (self.status[arm] == OPEN and self.arms.deficits[arm] < to_beat)
        ]


@cython.final
cdef class ControlQuestion(BeatQuestion):
    cdef ptrdiff_t control
    cdef Pair* pairs  # each arm's two claims, with pending pulls counted

    def __init__(self, PairTable table, StoppingRule rule, ptrdiff_t control):
        BeatQuestion.__init__(self, table, rule)
        self.control = control
        self.pairs = <Pair*>self.arms.pool.zeros(2 * self.arms.n_arms, sizeof(Pair))
        self.settle(control, OUT)

    cdef double mark(self) noexcept nogil:
        return self.arms.means[self.control] if self.arms.counts[self.control] else NAN

    cdef double cost(self, ptrdiff_t arm, int claim) except -1 nogil:
        if claim == IN:
            return self.rule.pair_cost(arm, self.control, 0)
        return self.rule.pair_cost(self.control, arm, self.arms.epsilon)

    cdef double claim_statistic(self, ptrdiff_t arm, int claim, bint roughly) except? -1 nogil:
        cdef ptrdiff_t first = arm if claim == IN else self.control
        cdef ptrdiff_t second = arm + self.control - first
        cdef double epsilon = 0 if claim == IN else self.arms.epsilon
        if arm == self.control:
            return INFINITY
        if roughly:
            return self.rule.rough_statistic(first, second, epsilon, self.level)
        return self.rule.pair_statistic(first, second, epsilon, INFINITY)

    cdef ptrdiff_t aim_at(self, ptrdiff_t arm, bitgen_t* rng) except -1 nogil:
        cdef Pair* better = self.pairs + 2 * arm
        cdef Pair* no_better = better + 1
        cdef double own = self.arms.planned[arm], other = self.arms.planned[self.control]
        self.arms.cost(arm, self.control, own, other, 0, 1e-3, better)
        self.arms.cost(self.control, arm, other, own, self.arms.epsilon, 1e-3, no_better)
        self.scores[arm] = score(max(better.cost, no_better.cost), own)
        if better.cost > no_better.cost:
            return self.one_of(arm, self.control, better, rng)
        return self.one_of(self.control, arm, no_better, rng)


@cython.final
cdef class ValueQuestion(BeatQuestion):
    """In `duel` and `parts`, the arm -1 stands for the value."""

    cdef double value

    def __init__(self, PairTable table, StoppingRule rule, double value):
        BeatQuestion.__init__(self, table, rule)
        self.value = (value - self.arms.origin) / self.arms.width

    cdef double mark(self) noexcept nogil:
        return self.value

    cdef inline double point(self, int claim, double epsilon) noexcept nogil:
        return self.value if claim == IN else self.value + self.arms.sign * epsilon

    cdef double kinf(self, ptrdiff_t arm, int claim, double epsilon) except -1 nogil:
        cdef double u = self.point(claim, epsilon), slope
        if not self.arms.lowest < u < self.arms.highest:
            return INFINITY  # no mean is more than epsilon better than the value
        return self.rule.arms.kinf(arm, claim * self.arms.sign, u, &slope)

    cdef double cost(self, ptrdiff_t arm, int claim) except -1 nogil:
        return self.arms.counts[arm] * self.kinf(arm, claim, self.arms.epsilon)

    cdef double claim_statistic(self, ptrdiff_t arm, int claim, bint roughly) except? -1 nogil:
        return self.evidence(arm, claim, self.arms.epsilon)

    cdef double evidence(self, ptrdiff_t arm, int claim, double epsilon) except? -1 nogil:
        cdef double u = self.point(claim, epsilon)
        if not self.arms.lowest < u < self.arms.highest:
            return INFINITY
        return self.rule.arm_statistic(arm, claim * self.arms.sign, u)

    cdef ptrdiff_t aim_at(self, ptrdiff_t arm, bitgen_t* rng) except -1 nogil:
        cdef double most = max(self.kinf(arm, IN, 0), self.kinf(arm, OUT, self.arms.epsilon))
        self.scores[arm] = score(self.arms.planned[arm] * most, self.arms.planned[arm])
        return arm

    def duel(self, ptrdiff_t first, ptrdiff_t second, double epsilon):
        cdef int claim = OUT if first < 0 else IN
        return self.evidence(max(first, second), claim, epsilon / self.arms.width)

    def parts(self, ptrdiff_t first, ptrdiff_t second, double epsilon):
        if first < 0:
            return 0.0, self.arms.counts[second] * self.kinf(second, OUT, epsilon / self.arms.width)
        return self.arms.counts[first] * self.kinf(first, IN, 0), 0.0
