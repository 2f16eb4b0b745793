"""Any distributions between two known bounds."""

cimport cython

from toptwo._core.arms cimport ARMS_FOR_TWINS, unscaled
from toptwo._core.bets cimport MAX_BETS, LogWealth
from toptwo._core.numerics.buffer cimport (
    FEW_VALUES,
    buffer_add,
    buffer_export,
    buffer_free,
    buffer_merge,
    buffer_reserve,
    buffer_reserve_lazily,
    buffer_trim,
)
from toptwo._core.support.common cimport (
    HIGH,
    LOW,
    Batch,
    Pair,
    log_1p,
    scramble,
    set_costless,
    unchecked_reward,
)
from toptwo._core.numerics.cost cimport cost_nested_brent, cost_newton
from toptwo._core.numerics.kinf cimport kinf_brent, kinf_newton
from toptwo._core.numerics.summary cimport (
    summary_add,
    summary_add_many,
    summary_bet_sums,
    summary_free,
    summary_rebuild,
    summary_reserve,
)
from .unit_interval cimport (
    add_results,
    bounded_grow_wealth,
    bounded_sample_ceiling,
    distance,
    finish_log_wealth,
    start_log_wealth,
)

import numpy as np

from toptwo._core.support.state import require

cdef enum:
    LEAST_BULK = 4  # fewer entries than this are added as quickly one at a time


cdef inline void add_deviation(
    Samples* samples, double deviation, double before, double count, bint with_shape
) noexcept nogil:
    # Pebay's (2008) updates, for `count` equal samples that are this far from the mean so far.
    cdef double move = deviation * count / (before + count), rest = deviation - move
    cdef double added = deviation * move * before
    if with_shape:
        samples.fourths += added * (rest * rest - rest * move + move * move) + move * (
            6 * move * samples.scatter - 4 * samples.cubes
        )
        samples.cubes += added * (rest - move) - 3 * move * samples.scatter
    samples.scatter += added


cdef inline double depth_of(const Summary* summary) noexcept nogil:
    return summary.least_reserved if summary.least_reserved else 1


cdef inline double take_batch(
    Samples* samples, const Batch* batch, double origin, double centre, double scale, double before
) noexcept nogil:
    # Does in one pass all that needs each reward, and returns their total above the origin.
    # It adds the powers about the old mean, which is `centre`, and then moves them to the new one.
    cdef double first = 0, second = samples.scatter, third = samples.cubes, fourth = samples.fourths
    cdef double least = samples.least, most = samples.most, total = 0
    cdef double* values = samples.buffer.values + samples.buffer.n_entries
    cdef double* counts = samples.buffer.counts + samples.buffer.n_entries
    cdef double value, count, deviation, square
    cdef ptrdiff_t i
    for i in range(batch.n_entries):
        value, count = batch.values[i], batch.counts[i]
        values[i], counts[i] = value, count
        least, most = min(least, value), max(most, value)
        total += count * (value - origin)
        deviation = (value - centre) * scale
        square = deviation * deviation
        first += count * deviation
        second += count * square
        third += count * square * deviation
        fourth += count * square * square
    samples.buffer.n_entries += batch.n_entries
    samples.least, samples.most = least, most
    cdef double move = first / (before + batch.size)
    samples.fourths = fourth - move * (4 * third - move * (6 * second - 3 * move * first))
    samples.cubes = third - move * (3 * second - 2 * move * first)
    samples.scatter = max(second - move * first, 0)
    return total


@cython.final
@cython.no_gc_clear  # __dealloc__ reads the arena's arrays
cdef class BoundedStore(Arms):
    def __init__(self, n_arms, maximize, epsilon, bets, low, high, brent):
        Arms.__init__(self, n_arms, maximize, epsilon, bets, low, high - low)
        self.lowest, self.highest, self.has_sample_gain = 0, 1, True
        self.high, self.scale, self.brent = high, 1 / self.width, brent
        self.samples = <Samples*>self.arena.zeros(n_arms, sizeof(Samples))

    def __dealloc__(self):
        cdef ptrdiff_t arm
        for arm in range(self.n_arms if self.samples != NULL else 0):
            buffer_free(&self.samples[arm].buffer)
            summary_free(&self.samples[arm].sides[0].summary)
            summary_free(&self.samples[arm].sides[1].summary)

    cdef bint accepts(self, double reward) noexcept nogil:
        return self.origin <= reward <= self.high

    cdef bint surely_accepts(self, const double* rewards, ptrdiff_t n) noexcept nogil:
        cdef ptrdiff_t n_inside = 0, i
        for i in range(n):
            n_inside += (self.origin <= rewards[i]) & (rewards[i] <= self.high)
        return n_inside == n

    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil:
        cdef Samples* samples = self.samples + arm
        cdef ptrdiff_t i
        if not self.accepts(reward):  # the callers check, but `add` would write past its arrays
            return unchecked_reward(reward)
        buffer_reserve(&samples.buffer, n_entries)
        if samples.buffer.n_entries + n_entries > FEW_VALUES:
            self.reserve_summaries(samples, reward)
            if samples.buffer.n_entries <= FEW_VALUES:
                for i in range(samples.buffer.n_entries):
                    self.reserve_summaries(samples, samples.buffer.values[i])
        return 0

    cdef int reserve_summaries(self, Samples* samples, double reward) except -1 nogil:
        summary_reserve(&samples.sides[0].summary, (reward - self.origin) * self.scale)
        return summary_reserve(&samples.sides[1].summary, (self.high - reward) * self.scale)

    cdef const Summary* summary_of(self, Samples* samples, int role) noexcept nogil:
        cdef Side* side = samples.sides + (role != HIGH)
        cdef double origin = self.origin if role == HIGH else self.high
        if not side.n_adds_left:
            summary_rebuild(&side.summary, &samples.buffer, origin, role * self.scale)
        # The side is kept up to date for as many more samples as a rebuild would go through. So the
        # time spent on a side that is not read is never more than that of rebuilding it.
        side.n_adds_left = samples.buffer.n_entries
        return &side.summary

    cdef void add(self, ptrdiff_t arm, double reward, double count) noexcept nogil:
        cdef Samples* samples = self.samples + arm
        cdef double before = self.counts[arm]
        cdef double deviation = (reward - self.origin) * self.scale - self.centres[arm]
        samples.least = min(samples.least, reward) if before else reward
        samples.most = max(samples.most, reward) if before else reward
        add_deviation(samples, deviation, before, count, self.n_arms > 2)
        if self.n_arms >= ARMS_FOR_TWINS:  # + 0.0 turns -0.0 into 0.0
            samples.hash += scramble(reward + 0.0, 0) * <uint64_t>count
        Arms.add(self, arm, reward, count)
        buffer_add(&samples.buffer, reward, count)
        if samples.sides[0].n_adds_left:
            samples.sides[0].n_adds_left -= 1
            summary_add(&samples.sides[0].summary, (reward - self.origin) * self.scale, count)
        if samples.sides[1].n_adds_left:
            samples.sides[1].n_adds_left -= 1
            summary_add(&samples.sides[1].summary, (self.high - reward) * self.scale, count)

    cdef int reserve_many(self, ptrdiff_t arm, const Batch* batch) except -1 nogil:
        # The summaries already have room for a reward that is well inside their deepest levels.
        cdef Samples* samples = self.samples + arm
        cdef ptrdiff_t n = batch.n_entries, i
        buffer_reserve_lazily(&samples.buffer, n)
        self.reserve(arm, batch.values[0], n)
        cdef double least = self.origin + self.width * 1.001 * depth_of(&samples.sides[0].summary)
        cdef double most = self.high - self.width * 1.001 * depth_of(&samples.sides[1].summary)
        for i in range(n):
            if not least < batch.values[i] < most:
                self.reserve(arm, batch.values[i], n)
        return 0

    cdef void add_many(self, ptrdiff_t arm, const Batch* batch) noexcept nogil:
        cdef Samples* samples = self.samples + arm
        cdef double before = self.counts[arm], centre = unscaled(self, self.centres[arm])
        cdef ptrdiff_t n = batch.n_entries, i
        # Sums about the old mean are accurate only if the batch does not move it far.
        if n < LEAST_BULK or batch.size > before or samples.buffer.n_entries <= FEW_VALUES:
            Arms.add_many(self, arm, batch)
            return
        cdef double total = take_batch(samples, batch, self.origin, centre, self.scale, before)
        for i in range(n if self.n_arms >= ARMS_FOR_TWINS else 0):
            samples.hash += scramble(batch.values[i] + 0.0, 0) * <uint64_t>batch.counts[i]
        Arms.add(self, arm, self.origin + total / batch.size, batch.size)
        for i in range(2):
            samples.sides[i].n_adds_left = max(samples.sides[i].n_adds_left - n, 0)
            if samples.sides[i].n_adds_left:
                summary_add_many(
                    &samples.sides[i].summary, batch, self.high if i else self.origin,
                    -self.scale if i else self.scale,
                )

    cdef int trim(self, ptrdiff_t arm) except -1 nogil:
        buffer_merge(&self.samples[arm].buffer)
        buffer_trim(&self.samples[arm].buffer)
        return 0

    cdef void view(self, ptrdiff_t arm, int role, View* out) noexcept nogil:
        cdef Samples* samples = self.samples + arm
        out.buffer = &samples.buffer
        out.summary = NULL
        if samples.buffer.n_entries > FEW_VALUES:
            out.summary = self.summary_of(samples, role)
        out.origin = self.origin if role == HIGH else self.high
        out.scale = role * self.scale
        out.padded = False
        out.count = self.counts[arm]
        out.mean = distance(self.centres[arm], role)
        out.variance = samples.scatter / out.count
        out.least = ((samples.least if role == HIGH else samples.most) - out.origin) * out.scale
        out.most = ((samples.most if role == HIGH else samples.least) - out.origin) * out.scale

    cdef void pose(
        self, ptrdiff_t high, ptrdiff_t low, double high_weight, double low_weight,
        double epsilon, Problem* out,
    ) noexcept nogil:
        self.view(high, HIGH, &out.high)
        self.view(low, LOW, &out.low)
        out.high_weight, out.low_weight = high_weight, low_weight
        out.span = 1 - epsilon
        out.gap = (self.centres[high] - self.centres[low]) + epsilon

    cdef int swap_cost(
        self, ptrdiff_t high, ptrdiff_t low, double high_weight, double low_weight,
        double epsilon, double tolerance, Pair* pair,
    ) except -1 nogil:
        cdef Problem problem
        self.pose(high, low, high_weight, low_weight, epsilon, &problem)
        if problem.gap < 1e-100:
            set_costless(pair, self.centres[high])  # W <= gap * weights, and gap^2 may underflow
        elif self.brent:
            cost_nested_brent(&problem, pair)
        else:
            cost_newton(&problem, tolerance, pair)
        return 0

    cdef double kinf(self, ptrdiff_t arm, int role, double u, double* slope) except -1 nogil:
        cdef View view
        self.view(arm, role, &view)
        if self.brent:
            return kinf_brent(&view, distance(u, role), slope)
        return kinf_newton(&view, distance(u, role), slope)

    cdef double sample_ceiling(self, ptrdiff_t arm, int role, double u, double x) noexcept nogil:
        return bounded_sample_ceiling(role, u, x)

    cdef double sample_gain(self, int role, double u, double bet, double x) noexcept nogil:
        return log_1p(bet * role * (x - u))

    cdef int spread(self, ptrdiff_t arm, int role, double* variance, double* reach) except -1 nogil:
        variance[0] = self.samples[arm].scatter / self.counts[arm]
        reach[0] = distance(self.centres[arm], role)
        return 0

    cdef bint shape(self, ptrdiff_t arm, int role, double* third, double* fourth) noexcept nogil:
        third[0] = role * self.samples[arm].cubes / self.counts[arm]
        fourth[0] = self.samples[arm].fourths / self.counts[arm]
        return self.n_arms > 2

    cdef uint64_t fingerprint(self, ptrdiff_t arm) noexcept nogil:
        return self.samples[arm].hash

    cdef int log_wealth(self, ptrdiff_t arm, int role, double u, LogWealth* out) except -1 nogil:
        cdef double v = distance(u, role), y
        cdef double scaled[MAX_BETS]
        cdef View view
        cdef ptrdiff_t i
        self.view(arm, role, &view)
        start_log_wealth(&self.bets, v, scaled, out)
        if view.summary != NULL:
            summary_bet_sums(
                view.summary, v, scaled, self.bets.n, out.values, out.slopes, out.curvatures
            )
        else:
            for i in range(view.buffer.n_entries):
                y = (view.buffer.values[i] - view.origin) * view.scale
                add_results(self.bets.n, scaled, y - v, view.buffer.counts[i], out)
        finish_log_wealth(&self.bets, role, v, self.counts[arm], out)
        return 0

    cdef int grow_wealth(
        self, ptrdiff_t arm, int role, double u, double x, double* wealth
    ) except -1 nogil:
        bounded_grow_wealth(&self.bets, role, u, x, wealth)
        return 0

    def mean_of(self, ptrdiff_t arm):
        return unscaled(self, self.centres[arm])

    def variance_of(self, ptrdiff_t arm):
        """Return the variance of the arm's rewards, with the divisor n."""
        return self.samples[arm].scatter / self.counts[arm] * self.width * self.width

    def distribution(self, ptrdiff_t arm):
        """Return the arm's distinct rewards, increasing, and their counts."""
        return buffer_export(&self.samples[arm].buffer)

    def get_samples(self):
        rewards, counts = zip(*map(self.distribution, range(self.n_arms)))
        return {
            "n_distinct": [len(each) for each in rewards],
            "rewards": np.concatenate(rewards),
            "multiplicities": np.concatenate(counts),
        }

    def set_samples(self, counts, state):
        n_distinct = state.counts("n_distinct", self.n_arms).astype(np.intp)
        rewards = state.numbers("rewards", n_distinct.sum())
        require("rewards", np.all((self.origin <= rewards) & (rewards <= self.high)))
        arms = np.repeat(np.arange(self.n_arms, dtype=np.intp), n_distinct)
        multiplicities = state.numbers("multiplicities", len(rewards))
        require("multiplicities", np.all((multiplicities > 0) & (multiplicities <= counts[arms])))
        self.fill(arms, rewards, multiplicities)
