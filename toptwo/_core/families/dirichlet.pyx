"""The paper's Dirichlet sampler: a random reweighting of an arm's samples and both bounds.

A draw starts with one Gamma mass for each block of the sorted buffer, which brackets theta.
Splitting a block by a Dirichlet draw keeps the law, and is done only while it matters.

Under a tilt, the Gammas have rate 1 + bet (x - u). Then theta = u + H / (1 - bet H), where H is
the plain Dirichlet mean of the score h(x) = (x - u) / (1 + bet (x - u)).
"""

cimport cython
from libc.math cimport sqrt
from libc.stdlib cimport free

from .bounded cimport BoundedStore
from toptwo._core.numerics.buffer cimport Buffer, buffer_merge
from toptwo._core.support.common cimport Pair, clip
from toptwo._core.numerics.cost cimport Problem, cost_newton
from toptwo._core.numerics.kinf cimport kinf_newton
from toptwo._core.support.kernels cimport MOST_PARTS, Lanes, Parts, Sums, kernels
from toptwo._core.support.memory cimport resize
from .posterior cimport Posterior
from toptwo._core.support.rng cimport bitgen_t, exponential, gamma
from toptwo._core.numerics.view cimport View, view_sums
from .unit_interval cimport dirichlet_log_acceptance, distance

cdef enum:
    FIRST_BLOCKS = 16  # the most blocks that a draw starts with
    SPLIT = 4          # the most parts into which one block is split
    MAX_SOLVES = 20

# Any feasible point gives an exact sampler, and the best one only saves proposals.
cdef double TILT_TOLERANCE = 0.05

# A bracket reaches this many sub-Gaussian standard deviations. It misses with probability under
# 4e-22, which is far below the 1e-16 that a uniform draw resolves.
cdef double DEVIATIONS = 10

cdef struct Prefix:
    # The totals over all the sorted entries that come before a given one.
    double count
    double sum

cdef struct Block:
    ptrdiff_t start
    ptrdiff_t end
    double mass
    double least     # its expected mass * score is between least and most
    double most
    double variance  # mass * score is sub-Gaussian about that expectation, with this variance

cdef struct Whole:
    double mass
    ptrdiff_t end  # where its parts end in the batch

cdef struct Batch:
    # Blocks that are being split together, so that their random numbers come in vectors.
    Lanes lanes  # seeded from the run's generator at each choice, so that they need no saving
    Parts parts
    Block* blocks[MOST_PARTS]
    ptrdiff_t n_parts
    Whole wholes[MOST_PARTS]
    ptrdiff_t n_wholes

cdef struct Draw:
    const Buffer* buffer
    double origin     # x = (value - origin) * scale
    double scale
    Prefix* prefixes
    double n_indexed  # the samples that the prefixes cover, which tells when they have changed
    Block* blocks
    ptrdiff_t n_blocks
    double mass       # of everything
    double singles    # mass * score, over the bounds and the unsorted entries
    double variance   # of all blocks
    double bet
    double point


cdef inline double value_at(const Draw* draw, ptrdiff_t i) noexcept nogil:
    return (draw.buffer.values[i] - draw.origin) * draw.scale


cdef inline double factor(const Draw* draw, double x) noexcept nogil:
    return 1 + draw.bet * (x - draw.point)


cdef inline double score(const Draw* draw, double x) noexcept nogil:
    return (x - draw.point) / factor(draw, x) if draw.bet else x - draw.point


cdef int index_buffer(Draw* draw, Buffer* buffer, double count) except -1 nogil:
    cdef ptrdiff_t n_unsorted = buffer.n_entries - buffer.n_sorted, i
    cdef Prefix running = Prefix(0, 0)
    if n_unsorted * n_unsorted > buffer.n_sorted // 4:
        buffer_merge(buffer)
    for i in range(buffer.n_sorted, buffer.n_entries):
        count -= buffer.counts[i]
    if count == draw.n_indexed:
        return 0
    draw.prefixes = <Prefix*>resize(draw.prefixes, buffer.n_sorted + 1, sizeof(Prefix))
    draw.blocks = <Block*>resize(draw.blocks, buffer.n_sorted, sizeof(Block))
    draw.n_indexed, draw.prefixes[0] = count, running
    for i in range(buffer.n_sorted):
        running.count += buffer.counts[i]
        running.sum += buffer.counts[i] * value_at(draw, i)
        draw.prefixes[i + 1] = running
    return 0


cdef inline void add_single(Draw* draw, double x, double mass) noexcept nogil:
    draw.mass += mass
    draw.singles += mass * score(draw, x)


cdef inline void add_parts(Batch* batch, Draw* draw, ptrdiff_t index, int n_parts) noexcept nogil:
    # Cuts a block up. One part takes its place, and the rest go last.
    cdef ptrdiff_t start = draw.blocks[index].start, size = draw.blocks[index].end - start
    cdef ptrdiff_t begin = start, end, n = batch.n_parts, i
    cdef Block* block = draw.blocks + index
    n_parts = <int>min(n_parts, size)
    batch.wholes[batch.n_wholes] = Whole(block.mass, n + n_parts)
    cdef double stride = (size + 0.25) / n_parts  # so that rounding cannot lose the last entry
    for i in range(n_parts):
        end = start + <ptrdiff_t>(stride * (i + 1))
        block.start, block.end, batch.blocks[n + i] = begin, end, block
        batch.parts.counts[n + i] = draw.prefixes[end].count - draw.prefixes[begin].count
        batch.parts.sums[n + i] = draw.prefixes[end].sum - draw.prefixes[begin].sum
        batch.parts.firsts[n + i] = value_at(draw, begin)
        batch.parts.lasts[n + i] = value_at(draw, end - 1)
        begin, block = end, draw.blocks + draw.n_blocks + i
    draw.n_blocks += n_parts - 1
    batch.n_parts += n_parts
    batch.n_wholes += 1


cdef double draw_parts(Batch* batch, Draw* draw, bitgen_t* rng) noexcept nogil:
    # The parts of a block share its mass, unless that is 0, in which case they keep their Gammas.
    # Empties the batch, and returns the sum of the last block's Gammas.
    cdef Parts* parts = &batch.parts
    cdef double allowance = exponential(rng), total = 0, scale
    cdef ptrdiff_t start = 0, i, j
    kernels.normals(&batch.lanes, parts.masses, batch.n_parts)
    kernels.propose_masses(parts, batch.n_parts)
    for j in range(batch.n_wholes):
        total = 0
        for i in range(start, batch.wholes[j].end):
            # An exponential variable has no memory, so what is left of the allowance after one
            # proposal can serve for the next.
            allowance -= parts.losses[i]
            if allowance <= 0:
                parts.masses[i], allowance = gamma(rng, parts.counts[i]), exponential(rng)
            total += parts.masses[i]
        scale = (batch.wholes[j].mass or total) / total
        for i in range(start, batch.wholes[j].end):
            parts.masses[i] *= scale
        start = batch.wholes[j].end
    kernels.bracket_parts(parts, batch.n_parts, draw.bet, draw.point)
    for i in range(batch.n_parts):
        batch.blocks[i].mass, batch.blocks[i].variance = parts.masses[i], parts.variances[i]
        batch.blocks[i].least, batch.blocks[i].most = parts.least[i], parts.most[i]
    batch.n_parts = batch.n_wholes = 0
    return total


cdef inline double theta(const Draw* draw, double total) noexcept nogil:
    cdef double mean = clip(total / draw.mass, score(draw, 0), score(draw, 1))
    return draw.point + mean / (1 - draw.bet * mean)


cdef inline void pad(View* view) noexcept nogil:
    view.padded = True
    view.variance = (view.variance * view.count + 0.5) / (view.count + 2)  # only a first guess
    view.mean = (view.mean * view.count + 1) / (view.count + 2)
    view.count += 2
    view.least, view.most = 0, 1


@cython.final
@cython.no_gc_clear  # __dealloc__ reads the arena's arrays
cdef class DirichletPosterior(Posterior):
    cdef BoundedStore bounded
    cdef Draw* draws
    cdef ptrdiff_t n_draws
    cdef Batch* batch

    def __init__(self, BoundedStore arms):
        cdef ptrdiff_t arm
        Posterior.__init__(self, arms)
        self.bounded = arms
        self.draws = <Draw*>self.arena.zeros(arms.n_arms, sizeof(Draw))
        self.n_draws = arms.n_arms
        self.batch = <Batch*>self.arena.zeros(1, sizeof(Batch))
        for arm in range(arms.n_arms):
            self.draws[arm].buffer = &arms.samples[arm].buffer
            self.draws[arm].origin, self.draws[arm].scale = arms.origin, arms.scale

    def __dealloc__(self):
        cdef ptrdiff_t arm
        for arm in range(self.n_draws):
            free(self.draws[arm].prefixes)
            free(self.draws[arm].blocks)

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

    cdef int tilt_to(self, ptrdiff_t arm, int role, double u, Pair* tilt) except -1 nogil:
        cdef View view
        cdef Sums sums
        cdef double bet
        self.bounded.view(arm, role, &view)
        pad(&view)
        kinf_newton(&view, distance(u, role), &bet)
        view_sums(&view, distance(u, role), bet, &sums)  # the dual at the very bet that is used
        tilt.point, tilt.slope, tilt.cost = u, bet * view.count, sums.logs
        return 0

    cdef int draw(self, ptrdiff_t arm, int role, const Pair* tilt, bitgen_t* rng) except -1 nogil:
        cdef Draw* draw = self.draws + arm
        cdef Buffer* buffer = &self.bounded.samples[arm].buffer
        cdef ptrdiff_t i
        index_buffer(draw, buffer, self.arms.counts[arm])
        for i in range(16 if self.is_new_choice else 0):
            self.batch.lanes.words[i // 4][i % 4] = rng.next_uint64(rng.state)
        self.is_new_choice = False
        draw.bet, draw.point = role * tilt.slope / (self.arms.counts[arm] + 2), tilt.point
        draw.blocks[0].start, draw.blocks[0].end, draw.n_blocks = 0, buffer.n_sorted, 1
        draw.blocks[0].mass = 0
        add_parts(self.batch, draw, 0, FIRST_BLOCKS)
        draw.mass, draw.singles = draw_parts(self.batch, draw, rng), 0
        add_single(draw, 0, gamma(rng, 1))
        add_single(draw, 1, gamma(rng, 1))
        for i in range(buffer.n_sorted, buffer.n_entries):
            add_single(draw, value_at(draw, i), gamma(rng, buffer.counts[i]))
        self.set_bracket(arm)
        return 0

    cdef void refine(self, ptrdiff_t arm, bitgen_t* rng) noexcept nogil:
        cdef Draw* draw = self.draws + arm
        cdef double typical = 0.5 * draw.variance / draw.n_blocks
        cdef ptrdiff_t i
        for i in range(draw.n_blocks):
            if draw.blocks[i].variance > typical:
                if self.batch.n_parts + SPLIT > MOST_PARTS:
                    draw_parts(self.batch, draw, rng)
                add_parts(self.batch, draw, i, SPLIT)
        draw_parts(self.batch, draw, rng)
        self.set_bracket(arm)

    cdef void set_bracket(self, ptrdiff_t arm) noexcept nogil:
        cdef Draw* draw = self.draws + arm
        cdef double least = draw.singles, most = draw.singles, variance = 0, margin
        cdef ptrdiff_t i
        for i in range(draw.n_blocks):
            least += draw.blocks[i].least
            most += draw.blocks[i].most
            variance += draw.blocks[i].variance
        draw.variance, margin = variance, DEVIATIONS * sqrt(variance)
        self.floors[arm] = self.ceilings[arm] = theta(draw, least - margin)
        if variance > 0:
            self.ceilings[arm] = max(theta(draw, most + margin), self.floors[arm])

    cdef double log_acceptance(
        self, ptrdiff_t high, ptrdiff_t low, const Pair* tilt, double theta_high, double theta_low
    ) noexcept nogil:
        return dirichlet_log_acceptance(
            tilt, self.arms.counts[high] + 2, self.arms.counts[low] + 2, theta_high, theta_low
        )
