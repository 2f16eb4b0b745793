"""A paired race's scores, and its duels, which are played only when they are needed."""

cimport cython
from libc.math cimport INFINITY, fabs, log
from libc.stdlib cimport free

from toptwo._core.support.interrupts cimport seconds
from toptwo._core.support.memory cimport resize

import numpy as np


@cython.no_gc_clear  # __dealloc__ reads the pool's arrays
cdef class Field:
    def __init__(self, Duel duel, ptrdiff_t n_arms, n_items, scale, ptrdiff_t n_rows):
        cdef ptrdiff_t i
        self.duel, self.n_items, self.scale = duel, n_items, scale
        self.pool = Pool()
        self.scores = <double**>self.pool.zeros(n_arms, sizeof(double*))
        self.n_arms = self.n_in_play = n_arms
        self.survivors = self.pool.indices(n_arms)
        self.counts = self.pool.indices(n_arms)
        self.sums = self.pool.doubles(n_arms)
        self.sum_errors = self.pool.doubles(n_arms)
        self.rows, self.n_rows = <Row*>self.pool.zeros(n_rows, sizeof(Row)), n_rows
        for i in range(n_rows):
            self.rows[i].cells = self.pool.doubles(n_arms * duel.size)
        for i in range(n_arms):
            self.survivors[i] = i

    def __dealloc__(self):
        cdef ptrdiff_t arm
        for arm in range(self.n_arms):
            free(self.scores[arm])

    cdef int reserve(self) except -1 nogil:
        cdef ptrdiff_t capacity = min(self.t + self.t // 2 + 16, self.n_items), arm, i
        if self.t == self.capacity:
            for i in range(self.n_in_play):
                arm = self.survivors[i]
                self.scores[arm] = <double*>resize(self.scores[arm], capacity, sizeof(double))
            self.capacity = capacity
        return 0

    cdef int advance(self) except -1 nogil:
        cdef ptrdiff_t arm, i
        cdef double term, total, added
        if self.t == 0:
            self.origin = self.scores[self.survivors[0]][0]
        self.before_item()
        for i in range(self.n_in_play):
            arm = self.survivors[i]
            term = (self.scores[arm][self.t] - self.origin) * self.scale
            self.largest = max(self.largest, fabs(self.scores[arm][self.t]))
            total = self.sums[arm] + term
            added = total - self.sums[arm]
            self.sum_errors[arm] += (self.sums[arm] - (total - added)) + (term - added)
            self.sums[arm] = total
            self.counts[arm] += 1
        self.n_scores += self.n_in_play
        self.t += 1
        return self.judge()

    cdef void before_item(self) noexcept nogil:
        pass

    cdef int judge(self) except -1 nogil:
        return 0

    cdef Row* row(self, ptrdiff_t arm, double shift, int direction, double* credit) noexcept nogil:
        cdef Row* row = self.rows
        cdef ptrdiff_t start = 0, other, i, t
        cdef double scale = direction * self.scale
        cdef const double* own = self.scores[arm] if arm >= 0 else NULL
        cdef double score
        cdef double* cell
        for i in range(self.n_rows):
            if self.rows[i].arm == arm and self.rows[i].shift == shift:
                if self.rows[i].direction == direction:
                    row, start = self.rows + i, self.rows[i].t
                    break
            if self.rows[i].last_used < row.last_used:
                row = self.rows + i
        if (self.t - start) * self.n_in_play > credit[0]:
            return NULL
        credit[0] -= (self.t - start) * self.n_in_play
        # A pair that is taken up late is replayed from the first item, never restarted.
        for i in range(self.n_in_play):
            other = self.survivors[i]
            cell = row.cells + other * self.duel.size
            if start == 0:
                self.duel.start(cell)
            for t in range(start, self.t):
                score = own[t] if own != NULL else self.value
                self.duel.play(cell, (score - self.scores[other][t]) * scale, shift, t)
        self.n_uses += 1
        row[0] = Row(arm, shift, direction, self.t, self.n_uses, row.cells)
        return row

    def add_item(self, const double[::1] scores):
        """Take the next item's scores: one for each arm in play, in order."""
        cdef ptrdiff_t i
        self.reserve()
        for i in range(self.n_in_play):
            self.scores[self.survivors[i]][self.t] = scores[i]
        self.advance()

    def run(
        self, const double[:, ::1] table, const ptrdiff_t[::1] order, double limit, double duration
    ):
        """Take items from a table, until the race stops, or at `limit` scores or the time."""
        cdef double end = seconds() + duration, next_look = self.n_scores + 4096
        cdef ptrdiff_t arm, i
        with nogil:
            while not self.stopped and self.t < self.n_items:
                self.reserve()
                for i in range(self.n_in_play):
                    arm = self.survivors[i]
                    self.scores[arm][self.t] = table[order[self.t], arm]
                self.advance()
                if self.n_scores + self.n_in_play > limit:
                    break
                if self.n_scores > next_look:
                    next_look = self.n_scores + 4096
                    if seconds() > end:
                        break

    def log_evidence(self, ptrdiff_t arm, double shift, int direction):
        """Return, for each arm in play, the evidence in its duel with this one."""
        cdef double credit = INFINITY
        cdef Row* row = self.row(arm, shift, direction, &credit)
        cdef ptrdiff_t i
        return np.array([
            log(self.duel.value(row.cells + self.survivors[i] * self.duel.size, shift, self.t))
            for i in range(self.n_in_play)
        ])

    def keep(self, arms):
        """Take all but these arms, which are in play and in order, out of play."""
        cdef ptrdiff_t i
        for i in range(len(arms)):
            self.survivors[i] = arms[i]
        self.n_in_play = len(arms)

    def get_survivors(self):
        cdef ptrdiff_t i
        return [self.survivors[i] for i in range(self.n_in_play)]

    def get_counts(self):
        cdef ptrdiff_t arm
        return [self.counts[arm] for arm in range(self.n_arms)]

    def count_of(self, ptrdiff_t arm):
        return self.counts[arm]

    def get_leads(self, ptrdiff_t arm):
        """Return its mean's scaled lead over each arm in play, and the least that is no tie."""
        cdef double own = (self.value - self.origin) * self.scale * self.t
        cdef ptrdiff_t i
        if arm >= 0:
            own = total_of(self, arm)
        leads = [own - total_of(self, self.survivors[i]) for i in range(self.n_in_play)]
        return np.array(leads) / self.t, tie_of(self) / self.t

    def get_sums(self):
        """Return each arm's sum, in the scores' units."""
        cdef ptrdiff_t arm
        return [
            total_of(self, arm) / self.scale + self.origin * self.counts[arm]
            for arm in range(self.n_arms)
        ]

    def get_scores(self, ptrdiff_t arm):
        """Return the arm's scores, in the order of the race."""
        if not self.counts[arm]:
            return np.empty(0)
        return np.frombuffer((<char*>self.scores[arm])[:self.counts[arm] * sizeof(double)])
