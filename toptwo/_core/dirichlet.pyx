"""The paper's Dirichlet sampler: a random reweighting of an arm's samples and both bounds.

A draw starts with one Gamma mass for each block of the sorted buffer, which brackets theta.
Splitting a block by a Dirichlet draw keeps the law, and is done only while it matters.
"""

cimport cython
from libc.stdlib cimport free

from .bounded cimport BoundedArms
from .buffer cimport Buffer, buffer_merge
from .common cimport Pair
from .cost cimport Problem, cost_newton
from .memory cimport resize
from .posterior cimport Posterior
from .rng cimport bitgen_t, gamma
from .side cimport Side
from .unit_interval cimport dirichlet_log_acceptance

cdef enum:
    FIRST_BLOCKS = 48  # the most blocks that a draw starts with
    SPLIT = 4          # how many blocks each becomes
    MAX_SOLVES = 20

# Any feasible point gives an exact sampler, and the best one only saves proposals.
cdef double TILT_TOLERANCE = 0.05

cdef struct Mass:
    double total
    double moment

cdef struct Draw:
    double* counts_before  # how many samples come before each sorted entry
    double* masses         # each block's Gamma, at the index of its first entry
    ptrdiff_t n_sorted
    double n_counted       # the samples in those entries, which tells when they have changed
    ptrdiff_t block_size
    Mass singles           # the bounds and the unsorted entries, drawn one by one
    double bet             # the Gammas have rate 1 + bet (x - point)
    double point


cdef inline void weigh(Mass* mass, const Draw* draw, double x, double gamma_draw) noexcept nogil:
    cdef double weight = gamma_draw / (1 + draw.bet * (x - draw.point))
    mass.total += weight
    mass.moment += weight * x


cdef inline double block_gamma(
    const Draw* draw, ptrdiff_t start, ptrdiff_t size, bitgen_t* rng
) noexcept nogil:
    cdef ptrdiff_t end = min(start + size, draw.n_sorted)
    return gamma(rng, draw.counts_before[end] - draw.counts_before[start])


cdef int index_buffer(Draw* draw, Buffer* buffer, double count) except -1 nogil:
    cdef ptrdiff_t n_unsorted = buffer.n_entries - buffer.n_sorted, i
    if n_unsorted * n_unsorted > buffer.n_sorted // 4:
        buffer_merge(buffer)
    for i in range(buffer.n_sorted, buffer.n_entries):
        count -= buffer.counts[i]
    if count == draw.n_counted:
        return 0
    draw.counts_before = <double*>resize(draw.counts_before, buffer.n_sorted + 1, sizeof(double))
    draw.masses = <double*>resize(draw.masses, buffer.n_sorted, sizeof(double))
    draw.n_sorted, draw.n_counted = buffer.n_sorted, count
    count = draw.counts_before[0] = 0
    for i in range(buffer.n_sorted):
        count += buffer.counts[i]
        draw.counts_before[i + 1] = count
    return 0


cdef inline void pad(Side* side) noexcept nogil:
    side.padded = True
    side.variance = (side.variance * side.count + 0.5) / (side.count + 2)  # only a first guess
    side.mean = (side.mean * side.count + 1) / (side.count + 2)
    side.count += 2
    side.least, side.most = 0, 1


@cython.final
@cython.no_gc_clear  # __dealloc__ reads the pool's arrays
cdef class DirichletPosterior(Posterior):
    cdef BoundedArms bounded
    cdef Draw* draws
    cdef ptrdiff_t n_draws

    def __init__(self, BoundedArms arms):
        Posterior.__init__(self, arms)
        self.bounded = arms
        self.draws = <Draw*>self.pool.zeros(arms.n_arms, sizeof(Draw))
        self.n_draws = arms.n_arms

    def __dealloc__(self):
        cdef ptrdiff_t arm
        for arm in range(self.n_draws):
            free(self.draws[arm].counts_before)
            free(self.draws[arm].masses)

    cdef int tilt(self, ptrdiff_t high, ptrdiff_t low, Pair* tilt) except -1 nogil:
        cdef Problem problem
        cdef double shortfall
        cdef int _
        self.bounded.pose(
            high, low, self.arms.counts[high] + 2, self.arms.counts[low] + 2, 0, &problem
        )
        pad(&problem.high)
        pad(&problem.low)
        problem.gap = problem.high.mean + problem.low.mean - 1
        tilt.cost = 0
        for _ in range(MAX_SOLVES if problem.gap > 0 else 0):
            cost_newton(&problem, 1, tilt)
            # The tilt's cost is the dual at the very point used, which is a step short of W.
            shortfall = tilt.cost + tilt.slack - tilt.high_part - tilt.low_part
            tilt.cost = tilt.high_part + tilt.low_part
            if shortfall <= TILT_TOLERANCE:
                break
        return 0

    cdef int draw(self, ptrdiff_t arm, int side, const Pair* tilt, bitgen_t* rng) except -1 nogil:
        cdef Draw* draw = self.draws + arm
        cdef Buffer* buffer = &self.bounded.samples[arm].buffer
        cdef ptrdiff_t i
        index_buffer(draw, buffer, self.arms.counts[arm])
        draw.bet = side * tilt.slope / (self.arms.counts[arm] + 2)
        draw.point = tilt.point
        draw.singles = Mass(0, 0)
        weigh(&draw.singles, draw, 0, gamma(rng, 1))
        weigh(&draw.singles, draw, 1, gamma(rng, 1))
        for i in range(buffer.n_sorted, buffer.n_entries):
            weigh(&draw.singles, draw, self.scaled(buffer, i), gamma(rng, buffer.counts[i]))

        draw.block_size = 1
        while draw.block_size * FIRST_BLOCKS < draw.n_sorted:
            draw.block_size *= SPLIT
        i = 0
        while i < draw.n_sorted:
            draw.masses[i] = block_gamma(draw, i, draw.block_size, rng)
            i += draw.block_size
        self.set_bracket(arm)
        return 0

    cdef void refine(self, ptrdiff_t arm, bitgen_t* rng) noexcept nogil:
        cdef Draw* draw = self.draws + arm
        cdef ptrdiff_t size = draw.block_size // SPLIT, start = 0, n_parts, part
        cdef double total, mass
        while start < draw.n_sorted:
            mass, total = draw.masses[start], 0
            n_parts = min(<ptrdiff_t>SPLIT, (draw.n_sorted - start + size - 1) // size)
            for part in range(n_parts):
                draw.masses[start + part * size] = block_gamma(draw, start + part * size, size, rng)
                total += draw.masses[start + part * size]
            mass /= total
            for part in range(n_parts):
                draw.masses[start + part * size] *= mass
            start += draw.block_size
        draw.block_size = size
        self.set_bracket(arm)

    cdef inline double scaled(self, const Buffer* buffer, ptrdiff_t i) noexcept nogil:
        return (buffer.values[i] - self.arms.origin) * self.bounded.scale

    cdef void set_bracket(self, ptrdiff_t arm) noexcept nogil:
        # Theta rises with every value, under any tilt, so the blocks' ends bound it.
        cdef const Draw* draw = self.draws + arm
        cdef const Buffer* buffer = &self.bounded.samples[arm].buffer
        cdef Mass floor = draw.singles, ceiling = draw.singles
        cdef ptrdiff_t start = 0, end
        while start < draw.n_sorted:
            end = min(start + draw.block_size, draw.n_sorted)
            weigh(&floor, draw, self.scaled(buffer, start), draw.masses[start])
            weigh(&ceiling, draw, self.scaled(buffer, end - 1), draw.masses[start])
            start = end
        self.floors[arm] = floor.moment / floor.total
        self.ceilings[arm] = max(ceiling.moment / ceiling.total, self.floors[arm])

    cdef double log_acceptance(
        self, ptrdiff_t high, ptrdiff_t low, const Pair* tilt, double theta_high, double theta_low
    ) noexcept nogil:
        return dirichlet_log_acceptance(
            tilt, self.arms.counts[high] + 2, self.arms.counts[low] + 2, theta_high, theta_low
        )
