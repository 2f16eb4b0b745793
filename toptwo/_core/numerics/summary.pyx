"""Sums of log(1 + bet (value - centre)) in a time that does not grow with the samples.

docs/mathematics.rst derives the series.
"""

from libc.math cimport ldexp
from libc.stdlib cimport free
from libc.string cimport memset

from toptwo._core.support.kernels cimport Cluster, Panel, kernels
from toptwo._core.support.memory cimport resize

cdef enum:
    # Values under 2^-64 share the last level. Only a bet above 2^64 could tell them from zero,
    # and it takes them as zero, which understates the sum of logarithms.
    LAST_LEVEL = 64
    CHUNK = 256  # values that go into the panels together
    FEW_POINTS = 4  # up to this many values are added more quickly one at a time

cdef struct Chunk:
    # With room for the kernel's padding.
    double values[CHUNK + 4]
    double counts[CHUNK + 4]
    ptrdiff_t n


cdef int summary_deepen(Summary* self, double value) except -1 nogil:
    cdef int level = 0
    while 0 < value < 0.5 and level < LAST_LEVEL:
        value *= 2
        level += 1
    if level >= self.n_levels:
        self.levels = <Level*>resize(self.levels, level + 1, sizeof(Level))
        memset(self.levels + self.n_levels, 0, (level + 1 - self.n_levels) * sizeof(Level))
        self.n_levels = level + 1
        self.least_reserved = ldexp(1, -self.n_levels)
    return 0


cdef void summary_add(Summary* self, double value, double count) noexcept nogil:
    cdef int level
    if value == 0:
        self.zeros += count
        return
    for level in range(LAST_LEVEL + 1):
        # Here value is relative to the level's top.
        kernels.add_to_panel(&self.levels[level].below, 2 * value - 1, count)
        if value >= 0.5:
            kernels.add_to_panel(&self.levels[level].upper, 4 * value - 3, count)
            return
        value *= 2


cdef void add_chunk(Panel* panel, const Chunk* chunk, double scale, double shift) noexcept nogil:
    cdef Chunk points
    cdef ptrdiff_t i
    if chunk.n <= FEW_POINTS:
        for i in range(chunk.n):
            kernels.add_to_panel(panel, scale * chunk.values[i] - shift, chunk.counts[i])
        return
    for i in range(chunk.n):
        points.values[i], points.counts[i] = scale * chunk.values[i] - shift, chunk.counts[i]
    for i in range(chunk.n, chunk.n + 4):
        points.values[i] = points.counts[i] = 0
    kernels.add_all_to_panel(panel, points.values, points.counts, chunk.n)


cdef inline ptrdiff_t append_if(
    Chunk* chunk, ptrdiff_t n, double value, double count, bint wanted
) noexcept nogil:
    # Without a branch, since the values may come in any order. The caller keeps n in a register.
    chunk.values[n], chunk.counts[n] = value, count
    return n + wanted


cdef void add_level_by_level(Summary* self, Chunk* rest) noexcept nogil:
    # Does for a chunk what `summary_add` does for one value.
    cdef Chunk upper
    cdef ptrdiff_t n_upper, n_rest, i
    cdef double value, count
    cdef int level
    for level in range(LAST_LEVEL + 1):
        if not rest.n:
            return
        add_chunk(&self.levels[level].below, rest, 2, 1)
        n_upper = n_rest = 0
        for i in range(rest.n):
            value, count = rest.values[i], rest.counts[i]
            n_upper = append_if(&upper, n_upper, value, count, value >= 0.5)
            n_rest = append_if(rest, n_rest, 2 * value, count, value < 0.5)
        upper.n, rest.n = n_upper, n_rest
        if upper.n:
            add_chunk(&self.levels[level].upper, &upper, 4, 3)


cdef inline void add_in_chunks(
    Summary* self, const double* values, const double* counts, ptrdiff_t n, double origin,
    double scale,
) noexcept nogil:
    cdef Chunk chunk
    cdef ptrdiff_t n_kept = 0, i
    cdef double value, count
    for i in range(n):
        value, count = (values[i] - origin) * scale, counts[i]
        n_kept = append_if(&chunk, n_kept, value, count, value != 0)
        if value == 0:
            self.zeros += count
        if n_kept == CHUNK or i == n - 1:
            chunk.n, n_kept = n_kept, 0
            add_level_by_level(self, &chunk)


cdef void summary_add_many(
    Summary* self, const Batch* batch, double origin, double scale
) noexcept nogil:
    add_in_chunks(self, batch.values, batch.counts, batch.n_entries, origin, scale)


cdef void summary_rebuild(
    Summary* self, const Buffer* buffer, double origin, double scale
) noexcept nogil:
    self.zeros = 0
    if self.n_levels:
        memset(self.levels, 0, self.n_levels * sizeof(Level))
    add_in_chunks(self, buffer.values, buffer.counts, buffer.n_entries, origin, scale)


cdef void summary_free(Summary* self) noexcept nogil:
    free(self.levels)


cdef void summary_sums(const Summary* self, double centre, double bet, Sums* out) noexcept nogil:
    cdef double factor_at_zero = 1 - bet * centre, top = 1, zeros = self.zeros
    cdef Cluster clusters[LAST_LEVEL + 2]
    cdef const Level* level
    cdef int n = 0, depth, i
    for depth in range(self.n_levels):
        level = self.levels + depth
        if level.below.count == 0:
            break
        if bet * top <= factor_at_zero:
            # One series converges on all that is left.
            clusters[n] = Cluster(&level.below, level.below.count, 0.5 * top - centre, 0.5 * top)
            n += 1
            break
        if depth == LAST_LEVEL:
            zeros += level.below.count
        elif level.upper.count:
            clusters[n] = Cluster(&level.upper, level.upper.count, 0.75 * top - centre, 0.25 * top)
            n += 1
        top *= 0.5
    clusters[n] = Cluster(NULL, zeros, -centre, 0)
    n += zeros != 0
    for i in range(0, n, 4):
        kernels.add_cluster_sums(clusters + i, min(n - i, 4), bet, out)


cdef void summary_bet_sums(
    const Summary* self, double centre, const double* bets, int n, double* logs, double* first,
    double* second,
) noexcept nogil:
    # The last bets are small enough for one series. The few before them go one at a time.
    cdef int n_large = n, m
    cdef Sums sums
    cdef Cluster cluster = Cluster(NULL, self.zeros, -centre, 0)
    while n_large and bets[n_large - 1] <= 1 - bets[n_large - 1] * centre:
        n_large -= 1
    for m in range(n_large):
        sums = Sums(logs[m], first[m], second[m])
        summary_sums(self, centre, bets[m], &sums)
        logs[m], first[m], second[m] = sums.logs, sums.first, sums.second
    m = n_large
    if self.zeros:
        kernels.add_bet_sums(&cluster, bets + m, n - m, logs + m, first + m, second + m)
    if self.n_levels:
        cluster = Cluster(&self.levels[0].below, self.levels[0].below.count, 0.5 - centre, 0.5)
        kernels.add_bet_sums(&cluster, bets + m, n - m, logs + m, first + m, second + m)
