"""The loop: choose an arm, record its reward, test the stopping rule."""

cimport cython
from libc.math cimport INFINITY, isfinite

from .support.interrupts cimport poll, seconds
from .support.rng cimport bit_generator

from contextlib import suppress

cdef double FAR_FROM_LIMIT = 1e14  # a number of samples that is safely under MAX_SAMPLES

cdef enum:
    # The clock is read after ever more rounds, up to this many, while they stay quick.
    LONGEST_STRIDE = 64
    # An arm that gets more entries than this in one batch gives back the room it did not need.
    LARGE_BATCH = 1024
    # This many consecutive rows of one arm are recorded as a batch.
    LONG_STRETCH = 4096
    # Arms with no result are pulled first, until they have this many more pulls than the others.
    # After that, all the arms share the pulls, in case those results never come.
    HEAD_START = 16


cdef Batch stretch_at(
    const ptrdiff_t* arms, const double* rewards, const double* counts, ptrdiff_t n
) noexcept nogil:
    # The first of n rows, with any that follow it and have results of the same arm.
    cdef Batch found = Batch(<double*>rewards, <double*>counts, 1, counts[0])
    cdef ptrdiff_t i
    for i in range(1, min(n, <ptrdiff_t>LONG_STRETCH) if counts[0] else 0):
        if arms[i] != arms[0] or not counts[i]:
            break
        found.n_entries += 1
        found.size += counts[i]
    return found


@cython.final
cdef class Loop:
    def __init__(self, Goal goal, PairTable table, SamplingRule sampling, generator):
        self.arms, self.table, self.evidence = table.arms, table, goal.evidence
        if self.evidence.arms is not self.arms:
            self.mirror = self.evidence.arms
        self.goal, self.sampling = goal, sampling
        self.least_reward, self.most_reward, self.money = -INFINITY, INFINITY, INFINITY
        self.generator, self.rng = generator, bit_generator(generator)
        self.held = self.refused_arm = -1
        self.tallies = self.arms.arena.indices(self.arms.n_arms)

    cdef ptrdiff_t choose(self) except -1 nogil:
        cdef ptrdiff_t arm
        if self.n_changes != self.goal.n_changes:
            self.n_changes = self.goal.n_changes
            self.table.forget_removed()
        if not self.arms.n_unseen:
            return self.sampling.choose(self.rng)
        cdef ptrdiff_t unseen = self.arms.lightest(True)
        if self.arms.planned[unseen] < HEAD_START:
            return unseen
        arm = self.arms.lightest(False)
        return unseen if self.arms.planned[unseen] < self.arms.planned[arm] + HEAD_START else arm

    cdef bint admit(self, ptrdiff_t arm, double* reward, double count) noexcept nogil:
        if (reward[0] < self.least_reward or reward[0] > self.most_reward) and isfinite(reward[0]):
            reward[0] = min(max(reward[0], self.least_reward), self.most_reward)
            self.n_clipped += count
        if self.arms.accepts(reward[0]):
            return True
        self.refused_arm, self.refused_reward = arm, reward[0]
        return False

    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil:
        if self.mirror is not None:
            self.mirror.reserve(arm, reward, n_entries)
        self.evidence.reserve(arm, reward, n_entries)
        return self.arms.reserve(arm, reward, n_entries)

    cdef int record(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        self.arms.add(arm, reward, count)
        if self.mirror is not None:
            self.mirror.add(arm, reward, count)
        if count == 1 and self.table.keeps_tangents:
            self.table.observe(arm, reward)
        else:
            self.table.forget(arm)
        self.goal.observe(arm, count)
        return self.evidence.observe(arm, reward, count)

    cdef int reserve_batch(self, ptrdiff_t arm, const Batch* batch) except -1 nogil:
        if self.mirror is not None:
            self.mirror.reserve_many(arm, batch)
        self.evidence.reserve_many(arm, batch)
        return self.arms.reserve_many(arm, batch)

    cdef int record_batch(self, ptrdiff_t arm, const Batch* batch) except -1 nogil:
        self.arms.add_many(arm, batch)
        if self.mirror is not None:
            self.mirror.add_many(arm, batch)
        self.table.forget(arm)
        self.goal.observe(arm, batch.size)
        return self.evidence.observe_many(arm, batch)

    cdef void change_pending(self, ptrdiff_t arm, double change) noexcept nogil:
        change = max(change, -self.arms.pending[arm])
        if change:
            self.arms.change_pending(arm, change)
            self.table.forget(arm)

    cdef ptrdiff_t ask(self) except -1 nogil:
        cdef ptrdiff_t arm = self.choose()
        self.change_pending(arm, 1)
        return arm

    cdef int tell(self, ptrdiff_t arm, double reward) except -1 nogil:
        if not self.arms.accepts(reward):
            return False
        self.reserve(arm, reward, 1)
        self.record(arm, reward, 1)
        self.change_pending(arm, -1)
        self.goal.test()
        return True

    cdef int stream(
        self, Source source, bitgen_t* rng, double limit, double duration
    ) except -1 nogil:
        cdef double start = seconds(), last = start, now, reward, price
        cdef ptrdiff_t stride = 1, countdown = 1, arm
        self.refused_arm = -1
        while self.goal.winner < 0 and self.arms.n_samples < limit:
            arm = self.held if self.held >= 0 and self.arms.in_play[self.held] else self.choose()
            price = 1 if self.arms.prices == NULL else self.arms.prices[arm]
            self.held = arm if price > self.money else -1
            if self.held >= 0:
                break
            reward = source.pull(arm, rng)
            if not self.admit(arm, &reward, 1):
                break
            self.reserve(arm, reward, 1)
            self.record(arm, reward, 1)
            self.money -= price
            self.goal.test()
            countdown -= 1
            if countdown == 0:
                now = seconds()
                if now - start >= duration:
                    break
                stride = min(2 * stride, <ptrdiff_t>LONGEST_STRIDE) if now - last < 1e-3 else 1
                last, countdown = now, stride
        return 0

    def run(self, Source source, generator, double limit, double duration):
        """Sample until the rule stops, there are `limit` samples, or time or money is up.

        Return False if time is all that is up.
        """
        cdef bitgen_t* rng = bit_generator(generator)
        if source.needs_gil:
            self.stream(source, rng, limit, duration)
        else:
            with nogil:
                self.stream(source, rng, limit, duration)
        return (
            self.goal.winner >= 0 or self.arms.n_samples >= limit
            or self.refused_arm >= 0 or self.held >= 0
        )

    def ask_one(self):
        return self.ask()

    def ask_within(self, double limit):
        """Return an arm; or -1 if the rule has stopped, or the pulls have reached the limit."""
        if self.goal.winner >= 0 or self.arms.n_samples + self.arms.n_pending >= limit:
            return -1
        return self.ask()

    def tell_plainly(self, dict index, label, reward):
        """Record and test. Return 1, or 2 if that ends the run.

        If the case needs any care, return 0, with nothing changed.
        """
        if not (type(reward) is float and (type(label) is str or type(label) is int)):
            return 0
        cdef ptrdiff_t arm = index.get(label, -1)
        if arm < 0 or self.goal.winner >= 0 or self.arms.n_samples >= FAR_FROM_LIMIT:
            return 0
        return self.tell(arm, reward) + (self.goal.winner >= 0)

    def ask_many(self, ptrdiff_t[::1] out):
        """Fill `out` with arms to pull. After an error, none of them is pending."""
        cdef ptrdiff_t n_asked = 0, i
        try:
            with nogil:
                while n_asked < out.shape[0]:
                    out[n_asked] = self.ask()
                    n_asked += 1
                    poll(&self.arms.pacer, 1)
        except BaseException:
            for i in range(n_asked):
                self.change_pending(out[i], -1)
            raise

    def tell_one(self, ptrdiff_t arm, double reward):
        """Record and test; or return False, with nothing changed, for an impossible reward."""
        return <bint>self.tell(arm, reward)

    def record_many(
        self, const ptrdiff_t[::1] arms, const double[::1] rewards, const double[::1] counts,
        bint releases=True,
    ):
        """Record valid rewards without testing: all of them, or none if memory runs out."""
        cdef ptrdiff_t n = arms.shape[0], start = 0, arm, i
        cdef Batch stretch
        try:
            with nogil:
                for i in range(n):
                    self.tallies[arms[i]] += 1
                while start < n:
                    arm = arms[start]
                    stretch = stretch_at(&arms[start], &rewards[start], &counts[start], n - start)
                    for i in range(1 if stretch.n_entries == LONG_STRETCH else stretch.n_entries):
                        self.reserve(arm, stretch.values[i], self.tallies[arm])
                    if stretch.n_entries == LONG_STRETCH:
                        self.reserve_batch(arm, &stretch)
                    start += stretch.n_entries
                start = 0
                while start < n:
                    arm = arms[start]
                    stretch = stretch_at(&arms[start], &rewards[start], &counts[start], n - start)
                    if stretch.n_entries == LONG_STRETCH:
                        self.record_batch(arm, &stretch)
                    elif stretch.size:
                        for i in range(stretch.n_entries):
                            self.record(arm, stretch.values[i], stretch.counts[i])
                    self.change_pending(arm, -stretch.size * releases)
                    start += stretch.n_entries
            with suppress(MemoryError):
                for i in range(self.arms.n_arms if n > LARGE_BATCH else 0):
                    if self.tallies[i] > LARGE_BATCH:
                        self.arms.trim(i)
        finally:
            for i in range(n):
                self.tallies[arms[i]] = 0

    def clip_to(self, double least, double most):
        """Have a stream count a reward past either bound as that bound."""
        self.least_reward, self.most_reward = least, most

    def add_pending(self, ptrdiff_t arm, double change):
        self.change_pending(arm, change)
