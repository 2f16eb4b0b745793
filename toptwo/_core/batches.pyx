"""Runs for studies: in batches, and several in one call."""

cimport cython
from libc.math cimport ceil, floor, round
from libc.stdlib cimport free

from .arms cimport Arms
from .loop cimport Loop
from .sources cimport Source, Tally
from .support.common cimport Batch
from .support.interrupts cimport poll, seconds
from .support.memory cimport Arena, from_sequence, resize
from .support.rng cimport bit_generator, bitgen_t

from .goals.best_arm import BestArmGoal

# One choice of the sampling rule stands for up to this share of the average arm's pulls.
cdef double LUMP = 0.03
# After a batch that adds less than this share to the samples, the search for arms to rule out is
# the usual quick one. The test for the best arm is exact either way.
cdef double WORTH_A_REVIEW = 0.05

cdef enum:
    BATCHES_BETWEEN_READINGS = 16  # small batches between two readings of the clock
    LARGE_BATCH = 1000


cdef struct Part:
    # One arm's part of a batch.
    ptrdiff_t arm
    ptrdiff_t size
    Batch batch
    Tally tally


@cython.final
cdef class Run:
    """A loop with its environment, and the size of its batches.

    A batch adds `growth` times the samples so far, and goes on to the next multiple of `size`.
    `by_tallies` needs a source that has `tally`, and a family for which that is enough. `shares`,
    which add up to 1, take the place of the sampling rule.
    """

    cdef Loop loop
    cdef Arms arms
    cdef Source source
    cdef object generator
    cdef bitgen_t* rng
    cdef double size, growth
    cdef bint by_tallies
    cdef double* shares
    cdef double target  # the samples after the latest batch, before any rounding to shares
    cdef bint is_batched
    cdef Part* parts
    cdef ptrdiff_t n_parts
    cdef double* room  # for the values and counts of all the parts
    cdef ptrdiff_t capacity

    def __init__(
        self, Loop loop, Source source, generator, size=1, growth=0, by_tallies=False, shares=None
    ):
        self.loop, self.arms, self.source = loop, loop.arms, source
        self.generator, self.rng = generator, bit_generator(generator)
        self.size, self.growth, self.by_tallies = size, growth, by_tallies
        self.is_batched = size > 1 or growth > 0
        if self.is_batched:
            self.parts = <Part*>self.arms.arena.zeros(self.arms.n_arms, sizeof(Part))
            if isinstance(loop.goal, BestArmGoal):
                loop.goal.agenda.least_thorough_growth = WORTH_A_REVIEW
        if shares is not None:
            self.shares = self.arms.arena.doubles(self.arms.n_arms)
            from_sequence(self.shares, self.arms.n_arms, shares)

    def __dealloc__(self):
        free(self.room)

    cdef bint has_ended(self, double limit) noexcept nogil:
        return (
            self.loop.goal.winner >= 0 or max(self.arms.n_samples, self.target) >= limit
            or self.loop.refused_arm >= 0
        )

    cdef int advance(self, double limit, double deadline) except -1 nogil:
        cdef double size
        cdef ptrdiff_t n_batches = 0
        if not self.is_batched:
            return self.loop.stream(self.source, self.rng, limit, deadline - seconds())
        while not self.has_ended(limit):
            size = self.target + max(floor(self.growth * self.target), 1)
            size = min(ceil(ceil(size / self.size) * self.size), limit) - self.target
            self.target += size
            if self.shares == NULL:
                self.choose(size)
            else:
                self.split()
            if self.by_tallies:
                self.record_tallies()
            elif self.draw_each():
                self.record_each()
            self.loop.goal.test()
            n_batches += 1
            if size > LARGE_BATCH or n_batches % BATCHES_BETWEEN_READINGS == 0:
                if seconds() >= deadline:
                    break
        return 0

    cdef int choose(self, double size) except -1 nogil:
        # One choice of the sampling rule stands for a lump of pulls. The lump's size does not
        # depend on the arm chosen, so a rule that chooses at random keeps its expected shares.
        cdef ptrdiff_t arm, i
        cdef double lump
        self.n_parts = 0
        while size:
            lump = 1
            if not (self.arms.n_unseen or self.loop.sampling.names_each_pull):
                lump = floor(LUMP * (self.arms.n_samples + self.arms.n_pending) / self.arms.n_arms)
                lump = min(max(lump, 1), size)
            arm = self.loop.choose()
            if not self.arms.pending[arm]:
                self.parts[self.n_parts].arm = arm
                self.n_parts += 1
            self.loop.change_pending(arm, lump)
            size -= lump
            poll(&self.arms.pacer, 1)
        for i in range(self.n_parts):
            arm = self.parts[i].arm
            self.parts[i].size = <ptrdiff_t>self.arms.pending[arm]
            self.loop.change_pending(arm, -self.arms.pending[arm])
        return 0

    cdef void split(self) noexcept nogil:
        cdef ptrdiff_t arm
        cdef double size
        self.n_parts = 0
        for arm in range(self.arms.n_arms):
            size = round(self.target * self.shares[arm]) - self.arms.counts[arm]
            self.parts[self.n_parts].arm, self.parts[self.n_parts].size = arm, <ptrdiff_t>size
            self.n_parts += size > 0

    cdef int record_tallies(self) except -1 nogil:
        cdef Part* part
        cdef ptrdiff_t i, j
        # Room is made for the whole batch first, which fixes the leader before any of it is seen.
        for i in range(self.n_parts):
            part = self.parts + i
            self.source.tally(part.arm, part.size, self.rng, &part.tally)
            for j in range(2):
                if part.tally.counts[j]:
                    self.loop.reserve(part.arm, part.tally.values[j], 2)
        for i in range(self.n_parts):
            part = self.parts + i
            for j in range(2):
                if part.tally.counts[j]:
                    self.loop.record(part.arm, part.tally.values[j], part.tally.counts[j])
        return 0

    cdef int draw_each(self) except -1 nogil:
        # Returns False if a reward is refused.
        cdef ptrdiff_t n_needed = 0, n_entries, i, j
        cdef Part* part
        for i in range(self.n_parts):
            n_needed += 2 * self.source.most_entries(self.parts[i].arm, self.parts[i].size)
        if n_needed > self.capacity:
            self.room = <double*>resize(self.room, 2 * n_needed, sizeof(double))
            self.capacity = 2 * n_needed
        cdef double* unused = self.room
        for i in range(self.n_parts):
            part = self.parts + i
            n_entries = self.source.most_entries(part.arm, part.size)
            part.batch = Batch(unused, unused + n_entries, 0, part.size)
            unused += 2 * n_entries
            self.source.pull_batch(part.arm, self.rng, &part.batch)
            if self.arms.surely_accepts(part.batch.values, part.batch.n_entries):
                continue
            for j in range(part.batch.n_entries):
                if not self.loop.admit(part.arm, part.batch.values + j, part.batch.counts[j]):
                    return False
        return True

    cdef int record_each(self) except -1 nogil:
        cdef ptrdiff_t i
        for i in range(self.n_parts):
            self.loop.reserve_batch(self.parts[i].arm, &self.parts[i].batch)
        for i in range(self.n_parts):
            self.loop.record_batch(self.parts[i].arm, &self.parts[i].batch)
        return 0


def advance_all(list runs, double limit, double duration):
    """Take each run in turn to its end or to `limit` samples. Return False if time is up first.

    The GIL is given up once for all of them, since handing it to another thread and back takes
    about as long as a short run.
    """
    cdef Arena arena = Arena()
    cdef ptrdiff_t n_runs = len(runs), i
    cdef void** each = <void**>arena.zeros(n_runs, sizeof(void*))
    cdef double deadline = seconds() + duration
    cdef bint has_ended = True
    for i in range(n_runs):
        each[i] = <void*><Run?>runs[i]
    with nogil:
        for i in range(n_runs):
            if not (<Run>each[i]).has_ended(limit):
                (<Run>each[i]).advance(limit, deadline)
                has_ended = (<Run>each[i]).has_ended(limit)
                if not has_ended:
                    break
    return has_ended
