"""The mixture stopping rule: the least, over u, of the log of both arms' mixed wealth.

For means, that function is convex on each piece of the matching, in u or in 1 / u, so its tangents
certify the minimum from below. For quantiles, one arm's part only falls and the other's only rises,
which bounds it on any interval. docs/stopping.rst has the proofs.
"""

cimport cython
from libc.math cimport INFINITY, exp, fabs, isnan, log

from toptwo._core.arms cimport VALUE, scaled, unscaled
from toptwo._core.bets cimport LogWealth
from toptwo._core.evidence cimport Evidence
from toptwo._core.numerics.bracket cimport MAX_STEPS, Bracket, advance, bracket
from toptwo._core.support.common cimport HIGH, Batch, clip
from toptwo._core.support.kernels cimport kernels
from .matching cimport Band
from .wealth cimport confidence_bound, log_mixture

cdef double MONOTONE_TOLERANCE = 1e-3  # for a continuous function, whose bounds close slowly
cdef double FAR = 1e100                # past any positive mean, and its inverse too
cdef double TOLERANCE = 1e-10
cdef double LARGEST_RATIO = 1e6

# Watched shares never go below this, which keeps them upper bounds and away from denormals.
cdef double LEAST_SHARE = 1e-19


cdef inline double tangent_floor(const Bracket* ends, Curve left, Curve right) noexcept nogil:
    # The tangents are at the bracket's ends; one with no slope has not been taken.
    cdef double width = ends.high - ends.low, crossing
    if right.slope == 0:
        return left.value + left.slope * width
    if left.slope == 0:
        return right.value - right.slope * width
    crossing = (right.value - left.value - right.slope * width) / (left.slope - right.slope)
    crossing = clip(crossing, 0, width)
    # The gentler tangent is the one that rounding in the crossing moves less.
    if -left.slope < right.slope:
        return left.value + left.slope * crossing
    return right.value - right.slope * (width - crossing)


cdef inline void stretch_curve(Curve* curve, LogWealth* bets, int n, double by) noexcept nogil:
    # The chain rule, for derivatives in a point that moves `by` times as fast as the search's.
    cdef int m
    curve.slope *= by
    curve.curvature *= by * by
    for m in range(n):
        bets.slopes[m] *= by
        bets.curvatures[m] *= by * by


cdef void watch(Stakes* stakes, int n_bets, double share) noexcept nogil:
    cdef int m
    for m in range(n_bets):
        stakes.watched[m] = share * stakes.best[m]
    add_up(stakes, n_bets)


cdef void add_up(Stakes* stakes, int n_bets) noexcept nogil:
    stakes.total = kernels.floored_sum(stakes.watched, n_bets, LEAST_SHARE)


cdef class MixtureRule(StoppingRule):
    def __init__(self, arms, threshold, Matching matching):
        cdef int m
        StoppingRule.__init__(self, arms, threshold)
        self.matching, self.weights.balance = matching, INFINITY
        for m in range(self.arms.bets.n):
            if self.arms.bets.sizes[m] == 0:
                self.least_log_evidence = self.arms.bets.log_priors[m] + log(matching.product)

    cdef int observe(self, ptrdiff_t arm, double reward, double count) except -1 nogil:
        cdef int role = self.role_of(arm)
        cdef Stakes* stakes = &self.own if arm == self.watched_first else &self.other
        cdef double point = self.watched_point
        StoppingRule.observe(self, arm, reward, count)
        if role == 0 or self.headroom == 0:
            return 0
        if count != 1:
            self.headroom = 0
            return 0
        point -= role * self.watched_shift if arm == self.watched_first else 0
        self.arms.grow_wealth(arm, role, point, scaled(self.arms, reward), stakes.watched)
        add_up(stakes, self.arms.bets.n)
        self.watched_value = -1
        return 0

    cdef int observe_many(self, ptrdiff_t arm, const Batch* batch) except -1 nogil:
        if batch.n_entries <= FEW_RESULTS:
            return StoppingRule.observe_many(self, arm, batch)
        if self.role_of(arm):
            self.drop_watch()
        return 0

    cdef double value_of(self, Stakes* own) noexcept nogil:
        cdef const double* high = own.watched
        cdef const double* low = self.other.watched
        if self.arms.sign != HIGH:
            high, low = low, high
        cdef double value = self.matching.product * own.total * self.other.total
        cdef const Band* band
        cdef int side
        for side in range(2):
            band = self.watched_weights.bands + side
            if band.n:
                value += kernels.triple_dot(high + band.high, low + band.low, band.factors, band.n)
        return value

    cdef double current_value(self) noexcept nogil:
        return self.value_of(&self.own)

    cdef bint watch_holds(self) noexcept nogil:
        if self.ceiling < self.level or not self.headroom:
            return self.ceiling < self.level
        if self.watched_value < 0:
            self.watched_value = self.current_value()
        return self.watched_value < self.headroom

    cdef void drop_watch(self) noexcept nogil:
        self.ceiling, self.headroom = INFINITY, 0

    cdef int blocks(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil:
        if self.arms.is_stepwise:  # W's ceiling would last only a few samples
            self.watched_first, self.watched_second, self.watched_shift = first, second, shift
            self.cost_bound(first, second, shift)
        elif StoppingRule.blocks(self, first, second, shift):
            return True
        self.minimize(first, second, shift, 1, self.level, self.level)
        if self.search.floor > self.level:
            return False
        self.use_piece(self.search.piece)
        self.watched_point, self.watched_weights = self.search.point, self.weights
        self.headroom, self.watched_value = exp(self.level - self.search.value), -1
        self.watch_best()
        return True

    cdef double statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double enough
    ) except? -1 nogil:
        if first == VALUE or second == VALUE:
            return self.bets_against_value(first, second, shift)
        self.cost_bound(first, second, shift)
        self.minimize(first, second, shift, 1, -INFINITY, enough)
        return self.search.floor

    cdef double rough_statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double level
    ) except? -1 nogil:
        if first == VALUE or second == VALUE:
            return self.bets_against_value(first, second, shift)
        self.cost_bound(first, second, shift)
        self.minimize(first, second, shift, 1, level, level)
        return self.search.floor if self.search.floor > level else min(self.search.value, level)

    cdef double sure_bound(self, ptrdiff_t arm, int role, double level) except? -1 nogil:
        # If the two bounds are apart, then at any point one arm's evidence is above this level, and
        # the other arm contributes at least what its zero bet assures.
        return confidence_bound(self.arms, arm, role, level - self.least_log_evidence)

    cdef int first_factor(self, double point, double opposite, Curve* out) except -1 nogil:
        return log_mixture(
            self.arms, self.search.first, self.arms.sign, point, out, &self.own.latest
        )

    cdef double rate_offset(self) noexcept nogil:
        return self.search.shift if self.arms.sign == HIGH else 0

    cdef int objective(self, double point, double first_as_at, Curve* out) except -1 nogil:
        cdef int sign = self.arms.sign, side, i
        cdef const LogWealth* high = &self.own.latest if sign == HIGH else &self.other.latest
        cdef const LogWealth* low = &self.other.latest if sign == HIGH else &self.own.latest
        cdef double first_point = (first_as_at - self.search.offset) * self.search.stretch
        cdef double part, slope
        cdef const Band* band
        cdef Curve own, other
        if self.arms.convex_in_rate:
            first_point = max(first_point, 1 / FAR)
        self.first_factor(first_point, first_as_at, &own)
        if self.search.stretch != 1:
            stretch_curve(&own, &self.own.latest, self.arms.bets.n, self.search.stretch)
        log_mixture(self.arms, self.search.second, -sign, point, &other, &self.other.latest)
        out[0] = Curve(
            own.value + other.value, own.slope + other.slope, own.curvature + other.curvature
        )
        self.search.latest_point, self.search.product = point, out[0]
        # Sums over the pairs of bets, with each slope taken from that of the product.
        cdef double total = self.matching.product, slopes = 0, curvatures = total * out.curvature
        for side in range(2):
            band = self.weights.bands + side
            for i in range(band.n):
                part = band.factors[i] * high.values[band.high + i] * low.values[band.low + i]
                if part:
                    slope = high.slopes[band.high + i] + low.slopes[band.low + i] - out.slope
                    total += part
                    slopes += part * slope
                    curvatures += part * (
                        high.curvatures[band.high + i] + low.curvatures[band.low + i]
                        + slope * slope
                    )
        slopes /= total
        out.value += log(total)
        out.slope += slopes
        out.curvature = curvatures / total - slopes * slopes
        return 0

    cdef int visit(self, double point, Curve* out) except -1 nogil:
        self.objective(point, point, out)
        if out.value < self.search.value:
            self.search.value, self.search.point = out.value, point
            self.search.piece = self.weights.piece
            self.search.scale = exp(out.value - self.search.product.value)
            self.keep_best()
        return 0

    cdef void keep_best(self) noexcept nogil:
        self.own.best, self.other.best = self.own.latest.values, self.other.latest.values

    cdef void watch_best(self) noexcept nogil:
        watch(&self.own, self.arms.bets.n, 1)
        watch(&self.other, self.arms.bets.n, 1 / self.search.scale)

    cdef void use_piece(self, int piece) noexcept nogil:
        if self.weights.piece != piece or self.weights.balance != self.search.balance:
            self.matching.weigh(self.search.balance, piece, &self.weights)

    cdef int minimize(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double ratio, double short_of,
        double enough,
    ) except -1 nogil:
        # Starts where W is attained. Ends early once the minimum is known to be above `enough`,
        # or has been roughly located below `short_of`.
        cdef Search* search = &self.search
        cdef double lowest = self.arms.lowest, highest = self.arms.highest
        cdef double start = self.pairs[second].point, offset = -shift / ratio, stretch = ratio
        if self.arms.sign == HIGH:
            start, offset, stretch = ratio * start + shift, shift, 1 / ratio
        cdef double least = max(lowest, offset + lowest / stretch)
        cdef double most = min(highest, offset + highest / stretch)
        cdef Curve curve
        search.offset, search.stretch = offset, stretch
        search.first, search.second, search.shift = first, second, shift
        search.short_of, search.enough, search.value = short_of, enough, INFINITY
        search.balance = self.matching.balance(first, second)
        if not (least < start < most and lowest < (start - offset) * stretch < highest):
            start = 0.5 * (least + most)
            if most == INFINITY:
                start = least + 1 / (1 + self.arms.counts[second])
        self.use_piece(self.matching.piece_at(search.balance, start))
        if self.arms.is_stepwise or (self.arms.convex_in_rate and shift < 0):
            if not self.arms.is_stepwise:
                least, most = max(least, 1 / FAR), FAR
            self.visit(start, &curve)
            if search.value >= short_of:
                self.visit(least, &curve)
                self.visit(most, &curve)
            search.floor = self.search_monotone(least, start)
            search.floor = min(search.floor, self.search_monotone(start, most))
        elif self.matching.has_pieces:
            search.floor = self.search_pieces(start, least, most)
        else:
            search.floor = self.search_convex(start, least, most, False, False)
        search.floor = min(search.floor, search.value)
        return 0

    cdef double floor_on_line(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double ratio, double short_of,
        double enough,
    ) except? -1 nogil:
        cdef ptrdiff_t high = first if self.arms.sign == HIGH else second
        cdef ptrdiff_t low = first + second - high
        # A ratio of rewards is the same ratio of scaled ones, with a shift if the origin is not 0.
        shift = (shift + (ratio - 1) * self.arms.origin) / self.arms.width
        if shift >= 1 or ratio + shift <= 0:  # the bounds alone decide
            return INFINITY if shift > 1 else -INFINITY
        if ratio < 1 / LARGEST_RATIO:  # the derivatives could overflow
            return -INFINITY
        # The guess closes the gap between the means, and moves the arm with fewer results further.
        cdef double gap = ratio * self.arms.centres[high] + shift - self.arms.centres[low]
        cdef double odds = self.arms.counts[high] / self.arms.counts[low]
        self.pairs[second].point = self.arms.centres[high] - gap / (ratio + odds)
        self.minimize(first, second, shift, ratio, short_of, enough)
        return self.search.floor

    cdef double search_pieces(self, double start, double least, double most) except? -1 nogil:
        # The product part is a convex floor under every piece, which disposes of the distant ones.
        cdef Search* search = &self.search
        cdef int first_piece = self.weights.piece, piece, direction
        cdef double low = self.matching.piece_start(search.balance, first_piece)
        cdef double high = self.matching.piece_start(search.balance, first_piece + 1)
        cdef double floor = self.search_convex(
            clip(start, low, high), max(low, least), min(high, most), low > least, high < most
        )
        cdef double edge, bound
        for direction in range(-1, 2, 2):
            piece, edge = first_piece, high if direction > 0 else low
            while least < edge < most:
                if search.value < search.short_of:
                    return -INFINITY
                bound = log(self.matching.product) + search.product.value + search.product.slope * (
                    edge - search.latest_point
                )
                if (
                    search.product.slope * direction >= 0
                    and bound > min(search.value, search.enough)
                ):
                    floor = min(floor, bound)
                    break
                piece, start = piece + direction, edge
                edge = self.matching.piece_start(search.balance, piece + (direction > 0))
                self.use_piece(piece)
                floor = min(floor, self.search_convex(
                    start, max(min(start, edge), least), min(max(start, edge), most),
                    min(start, edge) > least, max(start, edge) < most,
                ))
        return floor

    cdef double search_convex(
        self, double start, double least, double most, bint has_least, bint has_most
    ) except? -1 nogil:
        # Newton's method, on the point or on a rate. `has_least` and `has_most` say whether each
        # end of the range may itself be visited.
        cdef Search* search = &self.search
        cdef bint in_rate = self.arms.convex_in_rate
        cdef double offset = self.rate_offset()
        if in_rate and least > offset:
            most = 1 / (least - offset)
        cdef double x = 1 / (start - offset) if in_rate else start, floor = -INFINITY
        cdef double lowest = INFINITY, u = 0, step, drop, following, first_point
        cdef Curve left = Curve(0, 0, 0), right = left, here
        cdef Bracket ends = bracket(
            0 if in_rate else least, most,
            x if in_rate else fabs(x) + fabs(self.arms.centres[search.first] - x),
        )
        cdef int _
        for _ in range(MAX_STEPS):
            u = 1 / x if in_rate else 0
            self.visit(u + offset if in_rate else x, &here)
            if in_rate:
                here.curvature = (here.curvature * u + 2 * here.slope) * u * u * u
                here.slope *= -u * u
            lowest = min(lowest, here.value)
            if here.slope < 0 and not (has_most and x == most):
                left = here
            elif here.slope > 0 and not (has_least and x == least):
                right = here
            else:
                return floor if isnan(here.slope) else here.value
            step = -here.slope / here.curvature
            drop = -here.slope * step
            if drop < 0.1 * TOLERANCE or here.value - 4 * drop > min(search.enough, search.value):
                step *= 2  # cross the minimum, for a tangent from the other side
            following = advance(&ends, x, here.slope, step)
            floor = max(floor, tangent_floor(&ends, left, right))
            first_point = (following - search.offset) * search.stretch
            if (
                min(lowest, search.value) - floor <= TOLERANCE * max(1, fabs(lowest))
                or floor > search.enough
                or (lowest < search.short_of and 0 <= drop < 0.05 * (search.short_of - lowest))
                or following == x
                or not (in_rate or self.arms.lowest < first_point < self.arms.highest)
            ):
                break
            if has_most and right.slope == 0 and x + step >= most:
                following = most
            elif has_least and left.slope == 0 and x + step <= least:
                following = least
            x = following
        return min(floor, lowest)

    cdef double search_monotone(self, double start, double end) except? -1 nogil:
        # Returns a floor for the points between two that have been visited.
        cdef Search* search = &self.search
        cdef int role = -self.arms.sign
        cdef double middle, floor, tolerance = 0 if self.arms.is_stepwise else MONOTONE_TOLERANCE
        cdef Curve curve
        if search.value < search.short_of:
            return -INFINITY
        middle = self.arms.point_between(search.second, start, end)
        if isnan(middle) and self.arms.is_stepwise:
            return INFINITY  # the least value is at one of the second arm's samples, or at infinity
        self.objective(end if role == HIGH else start, start if role == HIGH else end, &curve)
        floor = curve.value
        if floor > search.enough or floor >= search.value - tolerance or isnan(middle):
            return floor
        self.visit(middle, &curve)
        floor = self.search_monotone(start, middle)
        return min(floor, self.search_monotone(middle, end))

    def log_evidence(self, ptrdiff_t first, ptrdiff_t second, double shift=0, double ratio=1):
        """Return the evidence that the first arm is the better, for bounded arms with no pool.

        The mean that would have to be the higher is multiplied by `ratio`, and has `shift` added,
        in the rewards' units.
        """
        if self.arms.highest != 1:
            raise ValueError("The means must be bounded.")
        return self.floor_on_line(first, second, shift, ratio, -INFINITY, INFINITY)


@cython.final
cdef class RatioRule(MixtureRule):
    """The rule for goals whose margins are logarithms of ratios between two arms' means.

    Results must be bounded and never negative, and no comparison may be with VALUE. W is not known
    for a ratio, so nothing is watched, and every test is a full one.
    """

    def __init__(self, arms, threshold, matching):
        MixtureRule.__init__(self, arms, threshold, matching)
        self.is_frequent = False

    cdef double ratio_of(self, double shift) noexcept nogil:
        # A goal has divided its margin by the width. A smaller ratio only lowers the evidence.
        return min(exp(shift * self.arms.width), LARGEST_RATIO)

    cdef double statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double enough
    ) except? -1 nogil:
        return self.floor_on_line(first, second, 0, self.ratio_of(shift), -INFINITY, enough)

    cdef double rough_statistic(
        self, ptrdiff_t first, ptrdiff_t second, double shift, double level
    ) except? -1 nogil:
        return self.floor_on_line(first, second, 0, self.ratio_of(shift), level, level)

    cdef double lead(self, ptrdiff_t first, ptrdiff_t second, double shift) except? -1 nogil:
        cdef double high = self.arms.centres[first if self.arms.sign == HIGH else second]
        shift = (self.ratio_of(shift) - 1) * unscaled(self.arms, high) / self.arms.width
        return Evidence.lead(self, first, second, shift)

    cdef double cost_bound(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil:
        return INFINITY

    cdef double sure_bound(self, ptrdiff_t arm, int role, double level) except? -1 nogil:
        return Evidence.sure_bound(self, arm, role, level)

    cdef int blocks(self, ptrdiff_t first, ptrdiff_t second, double shift) except -1 nogil:
        return Evidence.blocks(self, first, second, shift)
