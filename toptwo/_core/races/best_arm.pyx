"""A paired race for the best arm.

An arm is ruled out by its duels with the few leading arms, and by a chase: one run of bets on
whichever other arm led before each item. docs/races.rst has the proof.
"""

cimport cython
from libc.math cimport INFINITY, log

from toptwo._core.support.memory cimport from_sequence, to_list

from .duels cimport Duel
from .field cimport Field, Row, tie_of, total_of

cdef enum:
    N_LEADING = 3  # arms whose duels count. Leaving the others out is always valid.
    N_ROWS = 10

# Replays are paid for from an income for each score, which keeps the time linear. A row that cannot
# be paid for yet is left out.
cdef double INCOME = 8
cdef double FIRST_CREDIT = 1e5


@cython.final
cdef class BestArmRace(Field):
    cdef readonly ptrdiff_t leader
    cdef public bint replaying  # nothing is ruled out: the caller does that, from its record
    cdef double epsilon
    cdef double level           # (K - 1) / delta
    cdef double chase_weight    # w
    cdef bint adds              # whether the duels may be added up, or only the largest taken
    cdef bint is_finite
    cdef double credit
    cdef ptrdiff_t leading[N_LEADING]
    cdef double* chases
    cdef double* evidence       # against each arm, with epsilon, now or when it went out

    def __init__(
        self, Duel duel, ptrdiff_t n_arms, n_items, scale, epsilon, level, chase_weight, adds,
        is_finite,
    ):
        cdef ptrdiff_t arm
        Field.__init__(self, duel, n_arms, n_items, scale, min(N_ROWS, 2 * n_arms))
        self.epsilon, self.level, self.chase_weight = epsilon, level, chase_weight
        self.adds, self.is_finite = adds, is_finite
        self.credit, self.leading[1] = FIRST_CREDIT, 1
        self.chases = self.pool.doubles(n_arms * duel.size)
        self.evidence = self.pool.doubles(n_arms)
        for arm in range(n_arms):
            duel.start(self.chases + arm * duel.size)
            self.evidence[arm] = 1

    cdef void before_item(self) noexcept nogil:
        cdef ptrdiff_t arm, ahead, i
        cdef double difference
        cdef double* cell
        if not self.chase_weight:
            return
        self.rank()
        for i in range(self.n_in_play):
            arm = self.survivors[i]
            ahead = self.leading[arm == self.leading[0]]
            cell = self.chases + arm * self.duel.size
            cell[0] = total_of(self, ahead) - total_of(self, arm)
            difference = (self.scores[ahead][self.t] - self.scores[arm][self.t]) * self.scale
            self.duel.play(cell, difference, 0, self.t)

    cdef int rank(self) noexcept nogil:
        # Returns how many leading arms there are.
        cdef int n = 0, place
        cdef ptrdiff_t arm, i
        for i in range(self.n_in_play):
            arm, place = self.survivors[i], n
            while place and total_of(self, arm) > total_of(self, self.leading[place - 1]):
                if place < N_LEADING:
                    self.leading[place] = self.leading[place - 1]
                place -= 1
            if place < N_LEADING:
                self.leading[place] = arm
            n = min(n + 1, <int>N_LEADING)
        self.leader = self.leading[0]
        return n

    cdef inline double duel_in(self, const Row* row, ptrdiff_t arm) noexcept nogil:
        if row == NULL or row.arm == arm:
            return 0
        return (1 - self.chase_weight) * self.duel.value(
            row.cells + arm * self.duel.size, row.shift, self.t
        )

    cdef inline double join(self, double x, double y) noexcept nogil:
        return x + y if self.adds else max(x, y)

    cdef int judge(self) except -1 nogil:
        cdef int n_leading = self.rank(), k
        cdef ptrdiff_t n_kept = 0, arm, i
        cdef Row* rows[N_LEADING]
        cdef Row* lenient = NULL
        cdef double others, strict
        cdef bint is_exact = self.is_finite and self.t == self.n_items, all_pass = True
        self.credit += INCOME * self.n_in_play
        rows[0] = self.row(self.leader, 0, 1, &self.credit)
        if self.epsilon:
            lenient = self.row(self.leader, self.epsilon, 1, &self.credit)
        for k in range(1, n_leading):
            rows[k] = NULL if rows[0] == NULL else self.row(self.leading[k], 0, 1, &self.credit)
        if self.replaying:
            return 0
        for i in range(self.n_in_play):
            arm, strict = self.survivors[i], 0
            if is_exact:
                self.evidence[arm] = INFINITY
                if total_of(self, self.leader) - total_of(self, arm) > tie_of(self):
                    continue
            elif arm != self.leader:
                others = 0
                if self.chase_weight:
                    others = self.chase_weight * (self.n_arms - 1) * self.duel.value(
                        self.chases + arm * self.duel.size, 0, self.t
                    )
                for k in range(1, n_leading):
                    others = self.join(others, self.duel_in(rows[k], arm))
                strict = self.join(others, self.duel_in(rows[0], arm))
                self.evidence[arm] = strict
                if strict > self.level:
                    continue
                self.evidence[arm] = max(strict, self.join(others, self.duel_in(lenient, arm)))
                all_pass &= self.evidence[arm] > self.level
            self.survivors[n_kept] = arm
            n_kept += 1
        self.n_in_play, self.stopped = n_kept, all_pass
        return 0

    def statistic(self):
        """Return the least evidence against an arm other than the leader."""
        cdef double least = INFINITY
        cdef ptrdiff_t arm
        for arm in range(self.n_arms):
            if arm != self.leader:
                least = min(least, self.evidence[arm])
        return log(least)

    def get_state(self):
        return {"evidence": to_list(self.evidence, self.n_arms), "stopped": self.stopped}

    def set_state(self, state):
        """Finish a replay."""
        from_sequence(self.evidence, self.n_arms, state["evidence"])
        self.stopped, self.replaying = state["stopped"], False
        self.rank()
