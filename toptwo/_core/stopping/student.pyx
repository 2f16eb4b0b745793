"""The rule for unknown variances: the least log T_high(x) + log T_low(gap - x).

That function is not convex. It is bounded from below on intervals, which are split until the
bounds decide. docs/stopping.rst has the proof.
"""

cimport cython
from libc.math cimport INFINITY, exp, fabs

from toptwo._core.arms cimport VALUE
from toptwo._core.families.student cimport StudentStore
from toptwo._core.numerics.student cimport N_SCALES, Student, student
from toptwo._core.support.common cimport HIGH, clip
from toptwo._core.support.interrupts cimport poll

from .rules cimport StoppingRule
from toptwo._core.thresholds cimport Threshold

cdef double TOLERANCE = 1e-10

cdef enum:
    MOST_SPLITS = 200

cdef struct Point:
    # How far each arm's mean is moved. They sum to the gap, but either may be tiny beside it.
    double moves[2]
    Student factors[2]


cdef double far_end(const Student* near, const Student* far) noexcept nogil:
    # With the terms' shares kept as at the near end, log T is no larger, and concave in x^2.
    cdef double rise = 0
    cdef int m
    for m in range(N_SCALES):
        rise += exp(near.terms[m] - near.value) * (far.terms[m] - near.terms[m])
    return rise


cdef double floor_between(const Point* left, const Point* right) noexcept nogil:
    # Each factor is above its chord in x^2: a parabola in the share s of the way along.
    cdef double a = left.moves[0], b = right.moves[1]
    cdef double width = right.moves[0] - a if a < b else left.moves[1] - b
    cdef double base = left.factors[0].value + right.factors[1].value
    if not width > 0:
        return base
    cdef double first = far_end(&left.factors[0], &right.factors[0]) / (2 * a + width)
    cdef double second = far_end(&right.factors[1], &left.factors[1]) / (2 * b + width)
    if not (first >= 0 and second >= 0 and first + second > 0):
        return base
    cdef double s = clip((second * (b + width) - first * a) / (width * (first + second)), 0, 1)
    return base + first * s * (2 * a + s * width) + second * (1 - s) * (2 * b + (1 - s) * width)


@cython.final
cdef class StudentRule(StoppingRule):
    cdef StudentStore store
    cdef ptrdiff_t sides[2]    # the high arm and the low one
    cdef double gap
    cdef double least          # the least value seen
    cdef double least_share    # the high arm's share of the gap at that value
    cdef double short_of
    cdef double enough
    cdef double watched_share  # -1 for none

    def __init__(self, StudentStore arms, Threshold threshold):
        StoppingRule.__init__(self, arms, threshold)
        self.store, self.watched_share = arms, -1

    cdef void pose(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon) noexcept nogil:
        self.sides[self.arms.sign != HIGH], self.sides[self.arms.sign == HIGH] = leader, arm
        self.gap = max(self.store.gap(self.sides[0], self.sides[1]) + epsilon, 0)
        if not (self.store.has_evidence(leader) and self.store.has_evidence(arm)):
            self.gap = 0  # since that arm's mean could be anywhere
        self.least = INFINITY

    cdef void evaluate(self, double high_move, double low_move, Point* out) noexcept nogil:
        cdef int side
        out.moves[0], out.moves[1] = high_move, low_move
        for side in range(2):
            student(self.arms.counts[self.sides[side]], out.moves[side],
                    self.store.scatters[self.sides[side]], &out.factors[side])
        if out.factors[0].value + out.factors[1].value < self.least:
            self.least = out.factors[0].value + out.factors[1].value
            self.least_share = high_move / self.gap if self.gap else 0

    cdef double search(self, const Point* left, const Point* right, int depth) noexcept nogil:
        cdef double floor = floor_between(left, right)
        cdef Point middle
        if (
            floor > self.enough or self.least <= self.short_of or depth == MOST_SPLITS
            or floor >= self.least - TOLERANCE * max(1, fabs(self.least))
        ):
            return floor
        self.evaluate(0.5 * (left.moves[0] + right.moves[0]),
                      0.5 * (left.moves[1] + right.moves[1]), &middle)
        # The better half first, so that the other is soon ruled out.
        if floor_between(left, &middle) < floor_between(&middle, right):
            floor = self.search(left, &middle, depth + 1)
            return min(floor, self.search(&middle, right, depth + 1))
        floor = self.search(&middle, right, depth + 1)
        return min(floor, self.search(left, &middle, depth + 1))

    cdef double minimum(
        self, ptrdiff_t leader, ptrdiff_t arm, double epsilon, double short_of, double enough
    ) except? -1 nogil:
        cdef Point left, right
        cdef double floor
        poll(&self.arms.pacer, 10)
        self.pose(leader, arm, epsilon)
        self.short_of, self.enough = short_of, enough
        self.evaluate(0, self.gap, &left)
        self.evaluate(self.gap, 0, &right)
        floor = self.search(&left, &right, 0)
        return min(floor, self.least)

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        if self.role_of(arm):
            self.ceiling = INFINITY
        return 0

    cdef bint watch_holds(self) noexcept nogil:
        cdef Point point
        if self.ceiling == INFINITY and self.watched_share >= 0:
            self.pose(self.watched_first, self.watched_second, self.watched_shift)
            self.evaluate(
                self.gap * self.watched_share, self.gap * (1 - self.watched_share), &point
            )
            self.ceiling = self.least
        return self.ceiling < self.level

    cdef void drop_watch(self) noexcept nogil:
        self.ceiling, self.watched_share = INFINITY, -1

    cdef int blocks(self, ptrdiff_t leader, ptrdiff_t arm, double epsilon) except -1 nogil:
        if self.minimum(leader, arm, epsilon, self.level, self.level) > self.level:
            return False
        self.watched_first, self.watched_second, self.watched_shift = leader, arm, epsilon
        self.ceiling, self.watched_share = self.least, self.least_share
        return True

    cdef double statistic(
        self, ptrdiff_t leader, ptrdiff_t arm, double epsilon, double enough
    ) except? -1 nogil:
        if leader == VALUE or arm == VALUE:
            return self.bets_against_value(leader, arm, epsilon)
        return self.minimum(leader, arm, epsilon, -INFINITY, enough)
