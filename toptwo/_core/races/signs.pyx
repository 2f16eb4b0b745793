"""A paired race on signs: one arm is better than another if it wins more items than it loses."""

cimport cython

from .paired cimport UNKNOWN, PairedEvidence, Slot


@cython.final
cdef class SignEvidence(PairedEvidence):
    """Arms are ranked by the share of the others that they beat on an item, on average."""

    cdef double* points
    cdef ptrdiff_t champion

    def __init__(self, scores, threshold, duel, is_finite):
        PairedEvidence.__init__(self, scores, threshold, duel, is_finite)
        self.points = self.arena.doubles(self.arms.n_arms)

    cdef void before_step(
        self, const ptrdiff_t* arms, ptrdiff_t n_arms, const double* scores
    ) noexcept nogil:
        cdef ptrdiff_t balance, i, j
        for i in range(n_arms if n_arms > 1 else 0):
            balance = 0
            for j in range(n_arms):
                balance += (scores[arms[i]] > scores[arms[j]]) - (scores[arms[i]] < scores[arms[j]])
            self.points[arms[i]] += <double>balance / (n_arms - 1)

    cdef void after_step(self, const ptrdiff_t* arms, ptrdiff_t n_arms) noexcept nogil:
        cdef ptrdiff_t i
        for i in range(n_arms):
            self.arms.move_centre(arms[i], 0, self.points[arms[i]] / self.arms.counts[arms[i]])
        # An arm that beats each of the others need not rank first, but this pass finds it.
        self.champion = self.arms.recommended()
        for i in range(n_arms):
            if arms[i] != self.champion and self.slot(self.champion, arms[i], 0).tally[0] < 0:
                self.champion = arms[i]

    cdef ptrdiff_t leader(self) noexcept nogil:
        return self.champion

    cdef int exact_outcome(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil:
        cdef const Slot* slot = self.slot(first, second, shift)
        if not self.is_finite or slot.t < self.scores.n_items:
            return UNKNOWN
        return (slot.tally[0] > 0) - (slot.tally[0] < 0)
