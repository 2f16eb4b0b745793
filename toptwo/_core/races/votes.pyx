"""The evidence in votes between two arms at a time. docs/races.rst has the proofs."""

cimport cython
from libc.math cimport INFINITY, exp, log, sqrt
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from toptwo._core.support.common cimport log_1p
from toptwo._core.support.memory cimport from_sequence, resize, to_list

import numpy as np

from toptwo._core.support.state import require

cdef enum:
    LAST_POINT = N_POINTS - 1
    TALLY_SIZE = 4 + N_POINTS

# The evidence is a mixture in which each opponent counts with a chance q. The three values of q are
# 1, MIDDLE_CHANCE and 1 / (K - 1). The first has the weight WEIGHT_OF_ALL, and the other two share
# the rest. docs/races.rst calls those weights r.
cdef double MIDDLE_CHANCE = 0.3
cdef double WEIGHT_OF_ALL = 0.6

cdef double FIRST_PRECISION = 2    # the precision of a rating before any vote
cdef double OPTIMISM = 1.5         # standard errors, by which an arm may be better than it seems
cdef double LARGE = 1e100          # a product is kept between this and its inverse
cdef double LOG_LARGE = 230


cdef inline double gain_on(double score, double shift) noexcept nogil:
    # What a bet of 1 wins against an arm that is said to score 1/2 + shift. It is at least -1.
    return (0.5 + shift - score) / max(0.5 + shift, 0.5 - shift)


cdef inline double add_logs(double x, double y) noexcept nogil:
    cdef double most = max(x, y)
    return most if most == -INFINITY else most + log_1p(exp(min(x, y) - most))


@cython.final
cdef class Tallies(Arms):
    def __init__(self, n_arms, epsilon, bets):
        Arms.__init__(self, n_arms, True, epsilon, bets)
        self.places = <int*>self.arena.zeros(self.n_arms * self.n_arms, sizeof(int))
        self.n_tallies, self.capacity = 1, 2 * self.n_arms
        self.tallies = <Tally*>resize(NULL, self.capacity, sizeof(Tally))
        memset(self.tallies, 0, sizeof(Tally))

    def __dealloc__(self):
        free(self.tallies)

    cdef Tally* make_tally(self, ptrdiff_t first, ptrdiff_t second) except NULL nogil:
        cdef int* place = self.places + min(first, second) * self.n_arms + max(first, second)
        if place[0] == 0:
            if self.n_tallies == self.capacity:
                self.tallies = <Tally*>resize(self.tallies, 2 * self.capacity, sizeof(Tally))
                self.capacity *= 2
            place[0] = self.n_tallies
            memset(self.tallies + self.n_tallies, 0, sizeof(Tally))
            self.n_tallies += 1
        return self.tallies + place[0]

    def pairs(self):
        """Return each pair that has a tally, with the lower index first, and those tallies."""
        places = np.frombuffer((<char*>self.places)[:self.n_arms**2 * sizeof(int)], np.intc)
        table = np.frombuffer((<char*>self.tallies)[:self.n_tallies * sizeof(Tally)])
        codes = np.flatnonzero(places)
        return *np.divmod(codes, self.n_arms), table.reshape(-1, TALLY_SIZE)[places[codes]]

    def record(self, ptrdiff_t first, ptrdiff_t second):
        """Return the votes that the first arm won, those that it lost, and all of the pair's."""
        cdef const Tally* tally = tally_of(self, first, second)
        won, lost = int(tally.n_won), int(tally.n_lost)
        return (*((won, lost) if first < second else (lost, won)), int(tally.n_votes))

    def pending_between(self, ptrdiff_t first, ptrdiff_t second):
        return int(tally_of(self, first, second).n_pending)

    def get_state(self):
        cdef ptrdiff_t arm
        return {
            "tallies": np.column_stack(self.pairs()).ravel(),
            "precedence": [self.precedence[arm] for arm in range(self.n_arms)],
            "sums": np.array(to_list(self.sums, self.n_arms)),
            "sum_errors": np.array(to_list(self.sum_errors, self.n_arms)),
        }

    def set_state(self, state):
        cdef ptrdiff_t row, arm
        saved = np.array(state["tallies"], float).reshape(-1, 2 + TALLY_SIZE)
        low, high, n_votes, n_won, n_lost = saved[:, :5].T
        require("tallies", np.all(np.isfinite(saved) & (saved >= 0)))
        require("tallies", np.all((low < high) & (high < self.n_arms)))
        require("tallies", np.all(n_won + n_lost <= n_votes * (1 + 1e-9)))
        require("tallies", np.allclose(saved[:, 6:].sum(axis=1), n_votes, rtol=1e-6, atol=0))
        require("precedence", sorted(state["precedence"]) == list(range(self.n_arms)))
        self.set_precedence(state["precedence"])
        cdef const double[:, ::1] rows = saved
        for row in range(rows.shape[0]):
            memcpy(
                self.make_tally(<ptrdiff_t>rows[row, 0], <ptrdiff_t>rows[row, 1]), &rows[row, 2],
                sizeof(Tally),
            )
            for arm in <ptrdiff_t>rows[row, 0], <ptrdiff_t>rows[row, 1]:
                self.change_pending(arm, rows[row, 5])
                if rows[row, 2]:
                    self.add(arm, 0, rows[row, 2])
        from_sequence(self.sums, self.n_arms, state.by_arm("sums", self.n_arms))
        from_sequence(self.sum_errors, self.n_arms, state.by_arm("sum_errors", self.n_arms))


@cython.final
cdef class VoteEvidence(Evidence):
    """The claim of a comparison is that its second arm scores under 1/2 + shift against its first.

    With no control, it is that this holds, or that some other arm beats the second.
    """

    def __init__(self, Tallies tallies, threshold, control, are_dependent):
        cdef ptrdiff_t arm
        Evidence.__init__(self, tallies, threshold)
        self.tallies, self.control, self.are_dependent = tallies, control, are_dependent
        self.level = self.threshold.at(1)
        self.looks = <Look*>self.arena.zeros(2 * tallies.n_arms, sizeof(Look))
        self.ratings = self.arena.doubles(tallies.n_arms)
        self.precisions = self.arena.doubles(tallies.n_arms)
        for arm in range(tallies.n_arms):
            self.precisions[arm] = FIRST_PRECISION
            self.looks[2 * arm] = self.looks[2 * arm + 1] = Look(-1, -1, 0, 0, 0)
            if control < 0:
                self.looks[2 * arm].second = arm

    cdef int add(
        self, ptrdiff_t first, ptrdiff_t second, double score, double count
    ) except -1 nogil:
        cdef Tally* tally = self.tallies.make_tally(first, second)
        cdef double own = score if first < second else 1 - score, chance, gain
        cdef int point = min(<int>(own * LAST_POINT), LAST_POINT - 1), i
        cdef double share = own * LAST_POINT - point
        cdef Look* look
        tally.n_votes += count
        tally.n_won += count * (own > 0.5)
        tally.n_lost += count * (own < 0.5)
        tally.points[point] += count * (1 - share)
        tally.points[point + 1] += count * share
        self.tallies.add(first, score, count)
        self.tallies.add(second, 1 - score, count)

        for i in range(4):
            look = self.looks + 2 * (first if i < 2 else second) + i % 2
            if look.second == first or look.second == second:
                gain = gain_on(score if look.second == first else 1 - score, look.shift)
                look.bound += count * max(gain, 0)  # since log(1 + bet * gain) is no more

        chance = 1 / (1 + exp(self.ratings[second] - self.ratings[first]))
        self.precisions[first] += count * chance * (1 - chance)
        self.precisions[second] += count * chance * (1 - chance)
        self.ratings[first] += count * (score - chance) / self.precisions[first]
        self.ratings[second] -= count * (score - chance) / self.precisions[second]
        return 0

    cdef int has_crossed(self, ptrdiff_t arm) except -1 nogil:
        cdef Look* look
        cdef int i
        for i in range(2):
            look = self.looks + 2 * arm + i
            if look.value <= self.level < look.bound:
                if self.statistic(look.first, look.second, look.shift, INFINITY) > self.level:
                    return True
        return False

    cdef int elect(self, const ptrdiff_t* arms, ptrdiff_t n_arms) except -1 nogil:
        cdef double best = -INFINITY, found
        cdef ptrdiff_t arm, i
        for i in range(n_arms):
            arm = arms[i]
            found = self.ratings[arm] - 1 / sqrt(self.precisions[arm])
            if self.control < 0 and self.rough_statistic(-1, arm, 0, self.level) > self.level:
                found -= 1e6  # it is about to be ruled out, and leads only if all the others are
            if self.arms.counts[arm] == 0:
                found -= 1e3
            if found > best or (
                found == best
                and self.arms.precedence[arm] < self.arms.precedence[self.named_leader]
            ):
                self.named_leader, best = arm, found
        best = -INFINITY
        for i in range(n_arms):
            arm = arms[i]
            found = self.ratings[arm] + OPTIMISM / sqrt(self.precisions[arm])
            if found > best and arm != self.named_leader:
                self.favourite, best = arm, found
        return 0

    cdef ptrdiff_t leader(self) noexcept nogil:
        return self.named_leader

    cdef void log_wealth(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double* out
    ) noexcept nogil:
        cdef const Tally* tally = tally_of(self.tallies, first, second)
        cdef Factors* factors = self.factors + (shift > 0) + (shift >= 0)
        cdef int n_bets = self.arms.bets.n, point, m
        cdef double count, gain
        if factors.shift != shift:
            factors.shift = shift
            memset(factors.is_known, 0, sizeof(factors.is_known))
        memset(out, 0, n_bets * sizeof(double))
        for point in range(N_POINTS):
            count = tally.points[point if second < first else LAST_POINT - point]
            if count == 0:
                continue
            if not factors.is_known[point]:
                factors.is_known[point], gain = True, gain_on(<double>point / LAST_POINT, shift)
                for m in range(n_bets):
                    factors.logs[point][m] = log_1p(self.arms.bets.sizes[m] * gain)
            for m in range(n_bets):
                out[m] += count * factors.logs[point][m]

    cdef double mixed(self, const double* logs) noexcept nogil:
        cdef double most = -INFINITY, total = 0
        cdef int m
        for m in range(self.arms.bets.n):
            most = max(most, logs[m])
        for m in range(self.arms.bets.n):
            total += self.arms.bets.priors[m] * exp(logs[m] - most)
        return most + log(total)

    cdef double of_pair(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil:
        cdef double logs[MAX_BETS]
        if tally_of(self.tallies, first, second).n_votes == 0:
            return 0
        self.log_wealth(first, second, shift, logs)
        return self.mixed(logs)

    cdef double of_all(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil:
        cdef ptrdiff_t n_arms = self.arms.n_arms, other
        cdef int n_bets = self.arms.bets.n, m, k
        cdef double total = -INFINITY, wealth
        if self.are_dependent or n_arms == 2:
            for other in range(n_arms):
                if other != second:
                    total = add_logs(total, self.of_pair(other, second, shift * (other == first)))
            return total - log(n_arms - 1)

        # For the two chances under 1, a product over the opponents is `products` times e^`sums`.
        cdef double logs[MAX_BETS]
        cdef double sums[3][MAX_BETS]
        cdef double products[2][MAX_BETS]
        cdef double chances[2]
        chances[0], chances[1] = MIDDLE_CHANCE, 1.0 / (n_arms - 1)
        for m in range(n_bets):
            sums[0][m] = sums[1][m] = sums[2][m] = 0
            products[0][m] = products[1][m] = 1
        for other in range(n_arms):
            if other == second or tally_of(self.tallies, other, second).n_votes == 0:
                continue
            self.log_wealth(other, second, shift * (other == first), logs)
            for m in range(n_bets):
                sums[2][m] += logs[m]
                wealth = exp(min(logs[m], LOG_LARGE))
                for k in range(2):
                    products[k][m] *= 1 + chances[k] * (wealth - 1)
                    sums[k][m] += max(logs[m] - LOG_LARGE, 0)
                    if not 1 / LARGE < products[k][m] < LARGE:
                        sums[k][m] += log(products[k][m])
                        products[k][m] = 1
        for m in range(n_bets):
            total = max(total, sums[0][m], sums[1][m], sums[2][m])
        wealth = 0
        for m in range(n_bets):
            wealth += self.arms.bets.priors[m] * (
                WEIGHT_OF_ALL * exp(sums[2][m] - total) + (1 - WEIGHT_OF_ALL) / 2 * (
                    products[0][m] * exp(sums[0][m] - total)
                    + products[1][m] * exp(sums[1][m] - total)
                )
            )
        return total + log(wealth)

    cdef Look* look_for(self, ptrdiff_t first, ptrdiff_t second, double shift) noexcept nogil:
        if self.control < 0:
            return self.looks + 2 * second + (shift != 0)
        return self.looks + (2 * first + 1 if second == self.control else 2 * second)

    cdef double statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double enough
    ) except? -1 nogil:
        cdef double found = (
            self.of_all(first, second, shift) if self.control < 0
            else self.of_pair(first, second, shift)
        )
        self.look_for(first, second, shift)[0] = Look(first, second, shift, found, found)
        return found

    cdef double rough_statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double level
    ) except? -1 nogil:
        cdef const Look* look = self.look_for(first, second, shift)
        if (
            look.second == second and look.shift == shift and look.bound <= level
            and (look.first == first or (self.control < 0 and shift == 0))
        ):
            return look.value
        return self.statistic(first, second, shift, level)

    cdef double lead(self, ptrdiff_t first, ptrdiff_t second, double shift) except? -1 nogil:
        cdef const Tally* tally = tally_of(self.tallies, first, second)
        cdef double total = 0
        cdef int point
        for point in range(N_POINTS):
            total += tally.points[point] * (<double>point / LAST_POINT - 0.5)
        return (total if first < second else -total) / max(tally.n_votes, 1) + shift

    def between(self, ptrdiff_t first, ptrdiff_t second, double shift):
        """Return the log-evidence in the votes of these two arms alone."""
        return self.of_pair(first, second, shift)

    def against(self, ptrdiff_t first, ptrdiff_t second, double shift):
        """Return a comparison's statistic."""
        return self.statistic(first, second, shift, INFINITY)

    def set_ratings(self, ratings, precisions):
        from_sequence(self.ratings, self.arms.n_arms, ratings)
        from_sequence(self.precisions, self.arms.n_arms, np.maximum(precisions, FIRST_PRECISION))

    def get_state(self):
        return {
            "ratings": np.array(to_list(self.ratings, self.arms.n_arms)),
            "precisions": np.array(to_list(self.precisions, self.arms.n_arms)),
            "leading": [self.named_leader, self.favourite],
        }

    def set_state(self, state):
        cdef ptrdiff_t n_arms = self.arms.n_arms, arm
        self.set_ratings(state.by_arm("ratings", n_arms), state.by_arm("precisions", n_arms))
        require("leading", set(state["leading"]) <= set(range(n_arms)))
        self.named_leader, self.favourite = state["leading"]
        for arm in range(n_arms):
            self.looks[2 * arm].bound = INFINITY if self.control < 0 else 0
