"""The environments' draws. None of them holds random state."""

cimport cython
from libc.math cimport floor, sqrt

from .support.common cimport not_implemented
from .support.memory cimport Arena, from_sequence
from .support.rng cimport binomial, bit_generator, exponential, gamma, normal, poisson, uniform

cdef double MOST_EVENTS = 1e18


cdef class Source:
    cdef double pull(self, ptrdiff_t arm, bitgen_t* rng) except? -1 nogil:
        return not_implemented()

    cdef int pull_many(
        self, ptrdiff_t arm, bitgen_t* rng, double* out, ptrdiff_t n
    ) except -1 nogil:
        cdef ptrdiff_t i
        for i in range(n):
            out[i] = self.pull(arm, rng)
        return 0

    cdef int pull_batch(self, ptrdiff_t arm, bitgen_t* rng, Batch* out) except -1 nogil:
        cdef ptrdiff_t i
        out.n_entries = <ptrdiff_t>out.size
        for i in range(out.n_entries):
            out.counts[i] = 1
        return self.pull_many(arm, rng, out.values, out.n_entries)

    cdef ptrdiff_t most_entries(self, ptrdiff_t arm, double size) noexcept nogil:
        return <ptrdiff_t>size

    cdef int tally(self, ptrdiff_t arm, double n, bitgen_t* rng, Tally* out) except -1 nogil:
        return not_implemented()

    def draw(self, ptrdiff_t arm, generator):
        """Return one reward of the arm with this index."""
        with generator.bit_generator.lock:
            return self.pull(arm, bit_generator(generator))

    def fill(self, ptrdiff_t arm, generator, double[::1] out):
        """Write rewards of the arm with this index. No other thread may be using the generator."""
        if out.shape[0]:
            self.pull_many(arm, bit_generator(generator), &out[0], out.shape[0])


cdef inline int fill_tally(
    Tally* out, double n, double value, double count, double other
) noexcept nogil:
    out.values[0], out.counts[0], out.values[1], out.counts[1] = value, count, other, n - count
    return 0


cdef class ParametricSource(Source):
    cdef Arena arena
    cdef double* means

    def __init__(self, means):
        self.n_arms = len(means)
        self.arena = Arena()
        self.means = self.arena.doubles(self.n_arms)
        from_sequence(self.means, self.n_arms, means)


@cython.final
cdef class BernoulliSource(ParametricSource):
    cdef double pull(self, ptrdiff_t arm, bitgen_t* rng) except? -1 nogil:
        return uniform(rng) < self.means[arm]

    cdef int tally(self, ptrdiff_t arm, double n, bitgen_t* rng, Tally* out) except -1 nogil:
        return fill_tally(out, n, 1, binomial(rng, n, self.means[arm]), 0)


@cython.final
cdef class TwoValueSource(ParametricSource):
    """Each arm gives its high value with some chance, or else its low one. It only tallies."""

    cdef double* values

    def __init__(self, chances, lows, highs):
        ParametricSource.__init__(self, chances)
        self.values = self.arena.doubles(2 * self.n_arms)
        from_sequence(self.values, 2 * self.n_arms, [*lows, *highs])

    cdef int tally(self, ptrdiff_t arm, double n, bitgen_t* rng, Tally* out) except -1 nogil:
        cdef double n_high = binomial(rng, n, self.means[arm])
        return fill_tally(out, n, self.values[self.n_arms + arm], n_high, self.values[arm])


@cython.final
cdef class GaussianSource(ParametricSource):
    cdef double* sigmas

    def __init__(self, means, sigmas):
        ParametricSource.__init__(self, means)
        self.sigmas = self.arena.doubles(self.n_arms)
        from_sequence(self.sigmas, self.n_arms, sigmas)

    cdef double pull(self, ptrdiff_t arm, bitgen_t* rng) except? -1 nogil:
        return self.means[arm] + self.sigmas[arm] * normal(rng)

    cdef int tally(self, ptrdiff_t arm, double n, bitgen_t* rng, Tally* out) except -1 nogil:
        cdef double mean = self.means[arm] + self.sigmas[arm] * normal(rng) / sqrt(n)
        if n == 1:
            return fill_tally(out, n, mean, n, mean)
        # The squared deviations add up to sigma^2 times a chi-squared, whatever the mean is.
        cdef double half = floor(n / 2), rest = n - half
        cdef double step = self.sigmas[arm] * sqrt(2 * gamma(rng, (n - 1) / 2) / (n * half * rest))
        return fill_tally(out, n, mean + step * rest, half, mean - step * half)


@cython.final
cdef class PoissonSource(ParametricSource):
    cdef double pull(self, ptrdiff_t arm, bitgen_t* rng) except? -1 nogil:
        return poisson(rng, self.means[arm])

    cdef int tally(self, ptrdiff_t arm, double n, bitgen_t* rng, Tally* out) except -1 nogil:
        cdef double expected = n * self.means[arm]
        if expected > MOST_EVENTS:  # NumPy's count would overflow, and is normal to nine digits
            return fill_tally(out, n, (expected + sqrt(expected) * normal(rng)) / n, n, 0)
        return fill_tally(out, n, poisson(rng, expected) / n, n, 0)


@cython.final
cdef class ExponentialSource(ParametricSource):
    cdef double pull(self, ptrdiff_t arm, bitgen_t* rng) except? -1 nogil:
        return self.means[arm] * max(exponential(rng), 1e-17)  # a draw can round to 0

    cdef int tally(self, ptrdiff_t arm, double n, bitgen_t* rng, Tally* out) except -1 nogil:
        return fill_tally(out, n, self.means[arm] * max(gamma(rng, n) / n, 1e-17), n, 0)


cdef enum:
    FEW_REPEATS = 8
    # If a value is expected to be drawn this many times, it is quicker to draw its count from a
    # binomial.
    WORTH_COUNTING = 2

cdef struct Atom:
    # The two are stored side by side, since most of a draw's time goes in cache misses.
    double cumulative
    double value

cdef struct Table:
    ptrdiff_t start
    ptrdiff_t n_values
    double total
    double* listed  # every sample, in order, if there are few repeats; otherwise NULL

cdef struct Span:
    # The atoms from `first` up to `end`, and the cumulative counts before them and after them.
    ptrdiff_t first
    ptrdiff_t end
    double low
    double high


cdef inline void append(Batch* batch, double value, double count) noexcept nogil:
    batch.values[batch.n_entries], batch.counts[batch.n_entries] = value, count
    batch.n_entries += 1


@cython.final
cdef class EmpiricalSource(Source):
    """Draws each arm's values in proportion to their counts, by a guide table."""

    cdef Arena arena
    cdef Table* tables
    cdef Atom* atoms
    cdef ptrdiff_t* guides  # no uniform in an arm's ith slice of [0, 1) draws an earlier value

    def __init__(self, distributions):
        cdef const double[::1] values, counts
        cdef ptrdiff_t size = sum([len(each[0]) for each in distributions]), start = 0, arm, n, i, j
        cdef double total
        self.n_arms = len(distributions)
        self.arena = Arena()
        self.tables = <Table*>self.arena.zeros(self.n_arms, sizeof(Table))
        self.atoms = <Atom*>self.arena.zeros(size, sizeof(Atom))
        self.guides = self.arena.indices(size)
        for arm in range(self.n_arms):
            values, counts = distributions[arm]
            n, total, j = values.shape[0], 0, start
            for i in range(n):
                total += counts[i]
                self.atoms[start + i] = Atom(total, values[i])
            for i in range(n):
                while self.atoms[j].cumulative < total * i / n * (1 - 1e-15):
                    j += 1
                self.guides[start + i] = j
            self.tables[arm] = Table(start, n, total, NULL)
            if total <= FEW_REPEATS * n:
                self.tables[arm].listed = self.arena.doubles(<size_t>total)
                j = start
                for i in range(<ptrdiff_t>total):
                    while self.atoms[j].cumulative <= i:
                        j += 1
                    self.tables[arm].listed[i] = self.atoms[j].value
            start += n

    cdef double pull(self, ptrdiff_t arm, bitgen_t* rng) except? -1 nogil:
        cdef const Table* table = self.tables + arm
        cdef double chance = uniform(rng)
        if table.listed != NULL:
            return table.listed[<ptrdiff_t>(chance * table.total)]
        cdef ptrdiff_t i = self.guides[table.start + <ptrdiff_t>(chance * table.n_values)]
        while self.atoms[i].cumulative <= chance * table.total:
            i += 1
        return self.atoms[i].value

    cdef int pull_many(
        self, ptrdiff_t arm, bitgen_t* rng, double* out, ptrdiff_t n
    ) except -1 nogil:
        cdef const Table* table = self.tables + arm
        cdef ptrdiff_t i
        if table.listed == NULL:
            return Source.pull_many(self, arm, rng, out, n)
        # In two passes, so that the cache misses of the second overlap.
        for i in range(n):
            out[i] = uniform(rng) * table.total
        for i in range(n):
            out[i] = table.listed[<ptrdiff_t>out[i]]
        return 0

    cdef int pull_batch(self, ptrdiff_t arm, bitgen_t* rng, Batch* out) except -1 nogil:
        cdef const Table* table = self.tables + arm
        cdef Span whole = Span(table.start, table.start + table.n_values, 0, table.total)
        if self.split_at(table, whole, out.size) < 0:
            return Source.pull_batch(self, arm, rng, out)
        out.n_entries = 0
        self.draw_counts(table, whole, out.size, rng, out)
        return 0

    cdef ptrdiff_t most_entries(self, ptrdiff_t arm, double size) noexcept nogil:
        return <ptrdiff_t>min(size, WORTH_COUNTING * self.tables[arm].n_values)

    cdef inline ptrdiff_t atom_at(self, const Table* table, Span span, double share) noexcept nogil:
        # The atom that is this share of the way through the span's counts.
        cdef double place = span.low + share * (span.high - span.low)
        cdef ptrdiff_t guide = <ptrdiff_t>(place / table.total * table.n_values)
        cdef ptrdiff_t i = self.guides[table.start + min(guide, table.n_values - 1)]
        i = min(max(i, span.first), span.end - 1)
        while i < span.end - 1 and self.atoms[i].cumulative <= place:
            i += 1
        return i

    cdef inline double before(self, ptrdiff_t atom, Span span) noexcept nogil:
        return self.atoms[atom - 1].cumulative if atom > span.first else span.low

    cdef ptrdiff_t split_at(self, const Table* table, Span span, double n) noexcept nogil:
        # Returns the span's median atom, or -1 if n draws would repeat too little to be counted.
        cdef ptrdiff_t median = self.atom_at(table, span, 0.5)
        cdef double weight = self.atoms[median].cumulative - self.before(median, span)
        cdef double share = max(weight / (span.high - span.low), 1.0 / (span.end - span.first))
        return median if n * share >= WORTH_COUNTING else -1

    cdef void draw_counts(
        self, const Table* table, Span span, double n, bitgen_t* rng, Batch* out
    ) noexcept nogil:
        # A multinomial draw. Two binomials share the n among the median atom and the two sides of
        # it. Neither side has over half of the span's weight, which keeps the recursion shallow.
        if n == 0:
            return
        cdef ptrdiff_t median = self.split_at(table, span, n), _
        if median < 0:
            for _ in range(<ptrdiff_t>n):
                append(out, self.atoms[self.atom_at(table, span, uniform(rng))].value, 1)
            return
        cdef double start = self.before(median, span), end = self.atoms[median].cumulative
        cdef double n_below = binomial(rng, n, (start - span.low) / (span.high - span.low))
        cdef double n_above = binomial(rng, n - n_below, (span.high - end) / (span.high - start))
        self.draw_counts(table, Span(span.first, median, span.low, start), n_below, rng, out)
        if n_below + n_above < n:
            append(out, self.atoms[median].value, n - n_below - n_above)
        self.draw_counts(table, Span(median + 1, span.end, end, span.high), n_above, rng, out)


@cython.final
cdef class CallableSource(Source):
    """A Python function of the arm's index, which brings its own generator."""

    cdef object function

    def __init__(self, function, n_arms):
        self.function, self.n_arms, self.needs_gil = function, n_arms, True

    cdef double pull(self, ptrdiff_t arm, bitgen_t* rng) except? -1 nogil:
        with gil:
            return self.function(arm)
