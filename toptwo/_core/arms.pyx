"""The state that every family shares: counts, means, pending pulls and who is ahead."""

cimport cython
from libc.math cimport INFINITY, NAN, fabs, fma, ilogb, ldexp, log, sqrt

from .bets cimport MAX_BETS
from .support.common cimport HIGH, LOW, not_implemented, set_costless
from .support.interrupts cimport poll
from .support.kernels cimport kernels
from .support.memory cimport from_sequence, to_list

from .support.state import require

# Means this close, in proportion, differ by rounding alone.
cdef double MEAN_TOLERANCE = 1e-15


cdef inline double tie_level(double deficit) noexcept nogil:
    return deficit + MEAN_TOLERANCE * fabs(deficit)


cdef inline bint is_eligible(Arms arms, ptrdiff_t arm, bint unseen_only) noexcept nogil:
    return arms.in_play[arm] and not (unseen_only and arms.counts[arm])


cdef inline bint goes_first(Arms arms, ptrdiff_t arm, ptrdiff_t other) noexcept nogil:
    # Breaks a tie between two arms' means: the one with more samples goes first.
    if arms.counts[arm] != arms.counts[other]:
        return arms.counts[arm] > arms.counts[other]
    return arms.precedence[arm] < arms.precedence[other]


cdef inline ptrdiff_t best_after(Arms arms, ptrdiff_t arm, double before) noexcept nogil:
    # The recommended arm after a change in this one's deficit, or -1 if that takes a search.
    cdef ptrdiff_t best = arms.known_best
    cdef double now = arms.deficits[arm], least = arms.deficits[best]
    if arm == best:
        return best if now <= before else -1
    if now == least:
        return arm if goes_first(arms, arm, best) else best
    if now > tie_level(least):
        return best
    return arm if least > tie_level(now) else -1


@cython.no_gc_clear  # a subclass's __dealloc__ may read the arena's arrays
cdef class Arms:
    def __init__(
        self, ptrdiff_t n_arms, bint maximize, double epsilon, bets,
        double origin=0, double width=1,
    ):
        cdef ptrdiff_t i
        sizes, priors = bets
        if len(sizes) > MAX_BETS:
            raise ValueError(f"At most {MAX_BETS} bets are supported, got {len(sizes)}.")
        self.bets.n = len(sizes)
        from_sequence(self.bets.sizes, self.bets.n, sizes)
        from_sequence(self.bets.priors, self.bets.n, priors)
        for i in range(self.bets.n):
            self.bets.log_priors[i] = log(self.bets.priors[i])

        self.n_arms = self.n_in_play = self.n_unseen = n_arms
        self.sign = HIGH if maximize else LOW
        self.origin, self.width, self.unit = origin, width, ldexp(1, -ilogb(width))
        self.epsilon = epsilon / width
        self.lowest, self.highest = -INFINITY, INFINITY
        self.arena = Arena()
        self.in_play = <char*>self.arena.zeros(n_arms, 1)
        self.counts = self.arena.doubles(n_arms)
        self.pending = self.arena.doubles(n_arms)
        self.planned = self.arena.doubles(n_arms)
        self.centres = self.arena.doubles(n_arms)
        self.sums = self.arena.doubles(n_arms)
        self.sum_errors = self.arena.doubles(n_arms)
        self.deficits = self.arena.doubles(n_arms)
        self.precedence = self.arena.indices(n_arms)
        self.top = self.arena.indices(n_arms)
        self.rival_deficit, self.known_best = -INFINITY, -1
        for i in range(n_arms):
            self.in_play[i], self.deficits[i] = True, INFINITY

    cdef int reserve(self, ptrdiff_t arm, double reward, ptrdiff_t n_entries) except -1 nogil:
        return 0  # counts and sums take no more room as they grow

    cdef int reserve_many(self, ptrdiff_t arm, const Batch* batch) except -1 nogil:
        cdef ptrdiff_t i
        for i in range(batch.n_entries):
            self.reserve(arm, batch.values[i], batch.n_entries)
        return 0

    cdef void add_many(self, ptrdiff_t arm, const Batch* batch) noexcept nogil:
        cdef ptrdiff_t i
        for i in range(batch.n_entries):
            self.add(arm, batch.values[i], batch.counts[i])

    cdef int trim(self, ptrdiff_t arm) except -1 nogil:
        return 0

    cdef void add(self, ptrdiff_t arm, double reward, double count) noexcept nogil:
        cdef double value = (reward - self.origin) * self.unit, term = value * count
        cdef double total = self.sums[arm] + term, added = total - self.sums[arm]
        self.sum_errors[arm] += (self.sums[arm] - (total - added)) + (term - added)
        if count != 1:
            self.sum_errors[arm] += fma(value, count, -term)
        self.sums[arm] = total
        self.update_centre(arm, count)

    cdef void update_centre(self, ptrdiff_t arm, double count) noexcept nogil:
        cdef double total = self.sums[arm] + self.sum_errors[arm]
        cdef double mean = total / ((self.counts[arm] + count) * (self.width * self.unit))
        self.move_centre(arm, count, min(mean, self.highest))

    cdef void move_centre(self, ptrdiff_t arm, double count, double centre) noexcept nogil:
        cdef double before = self.deficits[arm]
        self.n_unseen -= self.counts[arm] == 0 and self.in_play[arm] != 0
        self.n_samples += count
        self.counts[arm] += count
        self.planned[arm] += count
        self.centres[arm] = centre
        if self.in_play[arm]:
            self.deficits[arm] = -self.sign * self.centres[arm]
        if arm != self.top[0]:
            self.rival_deficit = min(self.rival_deficit, self.deficits[arm])
        if self.known_best >= 0:
            self.known_best = best_after(self, arm, before)

    cdef void change_pending(self, ptrdiff_t arm, double change) noexcept nogil:
        self.pending[arm] += change
        self.planned[arm] += change
        self.n_pending += change
        if self.planned[arm] <= self.lightest_cursor.level:
            self.lightest_cursor.level = -1
        if self.planned[arm] <= self.unseen_cursor.level:
            self.unseen_cursor.level = -1

    cdef void remove(self, ptrdiff_t arm) noexcept nogil:
        if self.in_play[arm]:
            self.in_play[arm], self.deficits[arm] = False, INFINITY
            self.n_in_play -= 1
            if arm == self.known_best:
                self.known_best = -1
            self.n_unseen -= self.counts[arm] == 0

    cdef ptrdiff_t find_top(self) noexcept nogil:
        if tie_level(self.deficits[self.top[0]]) < self.rival_deficit:
            return 1
        cdef double least = kernels.minimum(self.deficits, self.n_arms)
        cdef ptrdiff_t n_top = kernels.select_at_most(
            self.deficits, self.n_arms, tie_level(least), self.top
        )
        self.rival_deficit = least
        if n_top == 1:
            self.deficits[self.top[0]] = INFINITY
            self.rival_deficit = kernels.minimum(self.deficits, self.n_arms)
            self.deficits[self.top[0]] = least
        return n_top

    cdef ptrdiff_t recommended(self) noexcept nogil:
        if self.known_best >= 0:
            return self.known_best
        cdef ptrdiff_t n_top = self.find_top(), best = self.top[0], arm, i
        for i in range(1, n_top):
            arm = self.top[i]
            if goes_first(self, arm, best):
                best = arm
        self.known_best = best
        return best

    cdef ptrdiff_t lightest(self, bint unseen_only) noexcept nogil:
        # Planned pulls seldom fall, so one sweep over the arms serves K calls.
        cdef Cursor* cursor = &self.unseen_cursor if unseen_only else &self.lightest_cursor
        cdef ptrdiff_t arm
        for arm in range(cursor.arm if cursor.level >= 0 else self.n_arms, self.n_arms):
            if self.planned[arm] == cursor.level and is_eligible(self, arm, unseen_only):
                cursor.arm = arm
                return arm
        cursor.level = INFINITY
        for arm in range(self.n_arms):
            if self.planned[arm] < cursor.level and is_eligible(self, arm, unseen_only):
                cursor.arm, cursor.level = arm, self.planned[arm]
        return cursor.arm

    cdef int cost(
        self, ptrdiff_t leader, ptrdiff_t challenger, double leader_weight,
        double challenger_weight, double epsilon, double tolerance, Pair* pair,
    ) except -1 nogil:
        poll(&self.pacer, 1)
        if challenger == VALUE:
            return self.cost_to_value(leader, self.sign, leader_weight, epsilon, pair)
        if leader == VALUE:
            return self.cost_to_value(challenger, -self.sign, challenger_weight, epsilon, pair)
        # To minimise, the arms swap roles. Negating the rewards would not do, since the negatives
        # of Poisson or exponential rewards are not in their family.
        if self.sign == LOW:
            leader, challenger = challenger, leader
            leader_weight, challenger_weight = challenger_weight, leader_weight
        if (self.centres[leader] - self.centres[challenger]) + epsilon <= 0:
            set_costless(pair, self.centres[leader])
            return 0
        return self.swap_cost(
            leader, challenger, leader_weight, challenger_weight, epsilon, tolerance, pair
        )

    cdef int cost_to_value(
        self, ptrdiff_t arm, int role, double weight, double epsilon, Pair* pair
    ) except -1 nogil:
        cdef double u = self.value - role * epsilon, slope
        set_costless(pair, u)
        if self.lowest < u < self.highest:
            pair.cost = weight * self.kinf(arm, role, u, &slope)
        elif (u <= self.lowest) == (role == HIGH):
            pair.cost = INFINITY  # no mean could be on the other side of u
        if role == HIGH:
            pair.high_part = pair.cost
        else:
            pair.low_part = pair.cost
        return 0

    cdef bint accepts(self, double reward) noexcept nogil:
        return False

    cdef bint surely_accepts(self, const double* rewards, ptrdiff_t n) noexcept nogil:
        return False

    cdef int swap_cost(
        self, ptrdiff_t high, ptrdiff_t low, double high_weight, double low_weight,
        double epsilon, double tolerance, Pair* pair,
    ) except -1 nogil:
        return not_implemented()

    cdef double kinf(self, ptrdiff_t arm, int role, double u, double* slope) except -1 nogil:
        return not_implemented()

    cdef double sample_ceiling(self, ptrdiff_t arm, int role, double u, double x) noexcept nogil:
        return INFINITY

    cdef double sample_gain(self, int role, double u, double bet, double x) noexcept nogil:
        return -INFINITY

    cdef int spread(self, ptrdiff_t arm, int role, double* variance, double* reach) except -1 nogil:
        return not_implemented()

    cdef bint shape(self, ptrdiff_t arm, int role, double* third, double* fourth) noexcept nogil:
        return False

    cdef double tighten(self, ptrdiff_t arm, int role, double u) noexcept nogil:
        return u

    cdef double point_between(self, ptrdiff_t arm, double start, double end) noexcept nogil:
        cdef double middle = sqrt(start) * sqrt(end)
        return middle if start < middle < end else NAN

    cdef uint64_t fingerprint(self, ptrdiff_t arm) noexcept nogil:
        return arm

    cdef int log_wealth(self, ptrdiff_t arm, int role, double u, LogWealth* out) except -1 nogil:
        return not_implemented()

    cdef int grow_wealth(
        self, ptrdiff_t arm, int role, double u, double x, double* wealth
    ) except -1 nogil:
        return not_implemented()

    def fill(self, const ptrdiff_t[::1] arms, const double[::1] rewards, const double[::1] counts):
        """Add valid samples to arms that no loop is watching."""
        cdef ptrdiff_t i
        with nogil:
            for i in range(arms.shape[0]):
                if counts[i]:
                    self.reserve(arms[i], rewards[i], 1)
                    self.add(arms[i], rewards[i], counts[i])

    def get_samples(self):
        """Return, by name, what the family keeps of the samples besides their counts."""
        raise NotImplementedError

    def set_samples(self, counts, state):
        """Fill empty arms from what `get_samples` returned."""
        raise NotImplementedError

    def get_state(self):
        cdef ptrdiff_t arm
        return {
            "counts": [int(count) for count in self.get_counts()],
            "pending": [int(count) for count in self.get_pending()],
            "precedence": [self.precedence[arm] for arm in range(self.n_arms)],
            **self.get_samples(),
        }

    def set_state(self, state):
        counts = state.counts("counts", self.n_arms)
        self.set_samples(counts, state)
        require("counts", counts.tolist() == self.get_counts())
        for arm, pending in enumerate(state.counts("pending", self.n_arms)):
            self.change_pending(arm, pending)
        ranks = [*state["precedence"], *range(self.n_arms - state.n_added, self.n_arms)]
        require("precedence", sorted(ranks) == list(range(self.n_arms)))
        self.set_precedence(ranks)

    def is_in_play(self, ptrdiff_t arm):
        return <bint>self.in_play[arm]

    def get_in_play(self):
        cdef ptrdiff_t arm
        return [<bint>self.in_play[arm] for arm in range(self.n_arms)]

    def get_counts(self):
        return to_list(self.counts, self.n_arms)

    def count_of(self, ptrdiff_t arm):
        return 1 if arm == VALUE else <long long>self.counts[arm]

    def get_pending(self):
        return to_list(self.pending, self.n_arms)

    def get_means(self):
        """Return the means in the rewards' units, with NaN for an unseen arm."""
        cdef ptrdiff_t arm
        return [
            self.origin + (self.sums[arm] + self.sum_errors[arm]) / self.counts[arm] / self.unit
            for arm in range(self.n_arms)
        ]

    def get_centres(self):
        """Return what the arms are compared by, in the rewards' units."""
        return self.get_means()

    def set_centres(self, counts, centres):
        """Rank arms whose results are kept elsewhere. Only the order of the centres matters."""
        cdef ptrdiff_t arm
        for arm in range(self.n_arms):
            if counts[arm]:
                self.move_centre(arm, counts[arm] - self.counts[arm], centres[arm])

    def set_value(self, double value):
        self.value = scaled(self, value)

    def set_prices(self, prices):
        self.prices = self.arena.doubles(self.n_arms)
        from_sequence(self.prices, self.n_arms, prices)

    def set_precedence(self, ranks):
        cdef ptrdiff_t arm
        for arm in range(self.n_arms):
            self.precedence[arm] = ranks[arm]
        self.known_best = -1

    def best(self):
        """Return the index of the recommended arm."""
        return self.recommended()

    def ties_for_best(self):
        """Return the indices of the arms that share the best mean."""
        cdef ptrdiff_t n_top = self.find_top(), i
        return [self.top[i] for i in range(n_top)]

    def cost_between(self, ptrdiff_t leader, ptrdiff_t challenger):
        """Return W, with pending pulls counted as if they had the arm's distribution."""
        cdef Pair pair
        pair.slope_ratio = 0
        with nogil:
            self.cost(leader, challenger, self.planned[leader], self.planned[challenger],
                      self.epsilon, 1e-12, &pair)
        return pair.cost

    def cost_parts(
        self, ptrdiff_t first, ptrdiff_t second, double first_weight, double second_weight,
        double epsilon,
    ):
        """Return each arm's term of W. Epsilon is in the rewards' units."""
        cdef Pair pair
        pair.slope_ratio = 0
        self.cost(first, second, first_weight, second_weight, epsilon / self.width, 1e-24, &pair)
        return leader_part(&pair, self.sign), challenger_part(&pair, self.sign)

    def kinf_at(self, ptrdiff_t arm, bint upper, double u):
        """Return Kinf+ or Kinf- at u, which is in the rewards' units."""
        cdef double slope
        return self.kinf(arm, LOW if upper else HIGH, (u - self.origin) / self.width, &slope)
