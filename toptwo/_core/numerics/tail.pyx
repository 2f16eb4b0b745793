"""The chance that a weighted sum of exponentials is at most 0. docs/one_look.rst has the method.

For terms a with counts m, let h(t) = -sum(m log(1 - t a)) - log(-t). The chance is the integral of
exp(h(t)) / (2 pi i) upwards through the saddle of h, which lies between 1 / min(a) and 0. On the
path of steepest descent, h(t(s)) = h(saddle) - s^2 / 2, so nothing oscillates, and the trapezoid
rule in s converges quickly. If any step fails, the result is Chernoff's bound, which is larger.
"""

cimport cython
from libc.math cimport INFINITY, M_PI, atan2, exp, fabs, hypot, log, log1p, pow, sqrt

import numpy as np

cdef enum:
    N_POWERS = 20
    MOST_PARTS = 2
    MOST_ITERATIONS = 100
    STRETCH = 1024  # values are added up so many at a time, which keeps the rounding small
    FEW_VALUES = 3  # this many logarithms take no longer than a series does

cdef double SERIES_ERROR = 1e-14  # the most that a block's series may be off
cdef double FIRST_STEP = 0.3, LEAST_STEP = 0.01
# The sums with one step and with twice that step must agree to this relative error.
cdef double AGREEMENT = 2e-8
cdef double ALLOWANCE = 1e-9  # is added to the logarithm, to cover the error that remains
cdef double UNDERFLOW = -800  # no float is as small as the exponential of this
cdef double WIDEST_RATIO = 1e100  # the largest allowed ratio of the largest term to the floor


cdef struct Slopes:  # a function and its first two derivatives
    double complex value
    double complex first
    double complex second


cdef inline double squared(double complex z) noexcept nogil:
    return z.real * z.real + z.imag * z.imag


cdef inline double complex inverse(double complex z) noexcept nogil:
    return z.conjugate() * (1 / squared(z))


cdef inline double complex log_of_one_plus(double complex z) noexcept nogil:
    cdef double size
    if squared(z) < 0.25:
        size = 0.5 * log1p(2 * z.real + squared(z))
    else:
        size = log(hypot(1 + z.real, z.imag))
    return size + 1j * atan2(z.imag, 1 + z.real)


cdef inline void add_term(Slopes* total, double complex t, double a, double m) noexcept nogil:
    cdef double complex ratio = a * inverse(1 - t * a)
    total.value -= m * log_of_one_plus(-t * a)
    total.first += m * ratio
    total.second += m * ratio * ratio


@cython.final
cdef class Block:
    """Some values with their counts, and their power sums about the middle of their range.

    Where the series in those sums would converge too slowly, the block is split at the middle. So a
    million values usually cost one pass, and after that no more than a few values do.
    """

    cdef const double[::1] values
    cdef const double[::1] counts
    cdef readonly double least, most
    cdef double centre, radius
    cdef double reach  # the largest squared ratio of the series that keeps it within its error
    cdef double sums[N_POWERS + 1]  # of count * ((value - centre) / radius) ** power
    cdef Block lower, upper

    def __init__(self, const double[::1] values, const double[::1] counts):
        if values.shape[0] != counts.shape[0] or not values.shape[0]:
            raise ValueError("A block needs at least one value, and a count for each.")
        self.values, self.counts = values, counts
        with nogil:
            self.add_up()

    cdef void add_up(self) noexcept nogil:
        cdef double least = INFINITY, most = -INFINITY
        cdef ptrdiff_t i
        for i in range(self.values.shape[0]):
            least, most = min(least, self.values[i]), max(most, self.values[i])
        self.least, self.most = least, most
        self.centre, self.radius = least / 2 + most / 2, most / 2 - least / 2
        for i in range((self.values.shape[0] - 1) // STRETCH + 1):
            self.add_powers(i * STRETCH, min((i + 1) * STRETCH, self.values.shape[0]))
        # With a ratio r of at most 1/2, the rest of the series is under r^21 sums[20] / 10.
        self.reach = min(
            pow(10 * SERIES_ERROR / max(self.sums[N_POWERS], 1e-300), 2.0 / (N_POWERS + 1)), 0.25
        )

    cdef void add_powers(self, ptrdiff_t start, ptrdiff_t end) noexcept nogil:
        cdef double unit = 1 / self.radius if self.radius > 1e-300 else 0, x, even, odd
        cdef double sums[N_POWERS + 2]
        cdef ptrdiff_t i
        cdef int power
        for power in range(N_POWERS + 2):
            sums[power] = 0
        for i in range(start, end):
            x = (self.values[i] - self.centre) * unit
            even, odd = self.counts[i], self.counts[i] * x
            for power in range(0, N_POWERS + 2, 2):
                sums[power] += even
                sums[power + 1] += odd
                even, odd = even * (x * x), odd * (x * x)
        for power in range(N_POWERS + 1):
            self.sums[power] += sums[power]

    cdef int split(self) except -1:
        values, counts = np.asarray(self.values), np.asarray(self.counts)
        is_low = values < self.centre if self.centre > self.least else values <= self.least
        self.upper = Block(values[~is_low], counts[~is_low])
        self.lower = Block(values[is_low], counts[is_low])
        return 0

    cdef int add_to(self, Slopes* total, double complex t, double scale, double origin) except -1:
        """Add -sum(count * log(1 - t a)) and its derivatives, for a = scale * (value - origin)."""
        cdef ptrdiff_t i
        if self.values.shape[0] <= FEW_VALUES:
            for i in range(self.values.shape[0]):
                add_term(total, t, scale * (self.values[i] - origin), self.counts[i])
            return 0
        cdef double a = scale * (self.centre - origin)
        cdef double complex over = inverse(1 - t * a)
        cdef double complex ratio = t * over * (scale * self.radius)
        if squared(ratio) > self.reach:
            if self.lower is None:
                self.split()
            self.lower.add_to(total, t, scale, origin)
            return self.upper.add_to(total, t, scale, origin)
        cdef double complex series = 0, slope = 0, bend = 0
        cdef double complex rate = over * over * (scale * self.radius)  # of the ratio, in t
        for i in range(N_POWERS, 0, -1):
            bend = bend * ratio + slope
            slope = slope * ratio + self.sums[i]
            series = series * ratio + self.sums[i] / i
        add_term(total, t, a, self.sums[0])
        total.value += series * ratio
        total.first += slope * rate
        total.second += (bend * rate + slope * over * (2 * a)) * rate
        return 0


@cython.final
cdef class Sum:
    """The terms of some blocks and the floor, scaled so that the least of them is -1."""

    cdef list blocks
    cdef double scales[MOST_PARTS]
    cdef double origins[MOST_PARTS]
    cdef double floor

    cdef int at(self, double complex t, Slopes* h) except -1:
        cdef double complex over = inverse(t)
        cdef ptrdiff_t i
        h.value = -log(hypot(t.real, t.imag)) - 1j * atan2(-t.imag, -t.real)
        h.first, h.second = -over, over * over
        add_term(h, t, -self.floor, 1)
        for i in range(len(self.blocks)):
            (<Block>self.blocks[i]).add_to(h, t, self.scales[i], self.origins[i])
        return 0

    cdef double normal_saddle(self) noexcept:
        """Return where the saddle would be if the sum were normal."""
        cdef double mean = -self.floor, variance = self.floor * self.floor, a, b, squares
        cdef Block block
        cdef ptrdiff_t i
        for i in range(len(self.blocks)):
            block = <Block>self.blocks[i]
            a, b = self.scales[i] * (block.centre - self.origins[i]), self.scales[i] * block.radius
            mean += a * block.sums[0] + b * block.sums[1]
            squares = a * a * block.sums[0] + 2 * a * b * block.sums[1] + b * b * block.sums[2]
            variance += max(squares, 0)
        return -(mean + sqrt(mean * mean + 4 * variance)) / (2 * variance)

    cdef double saddle(self, Slopes* h) except? 0:
        """Return the minimum of h between -1 and 0, and leave h at that point."""
        cdef double low = -1, high = 0, t = self.normal_saddle(), slope, following
        cdef int _
        if not -0.9 < t < 0:
            t = -0.9
        for _ in range(MOST_ITERATIONS):
            self.at(t, h)
            slope = h.first.real
            if slope * slope < 1e-18 * h.second.real:
                return t
            low, high = (low, t) if slope > 0 else (t, high)
            # Newton's step for t (1 + t) h'(t), which has no pole at either end.
            following = t - slope / (h.second.real + slope * (1 / t + 1 / (1 + t)))
            if not low < following < high:
                following = low / 2 + high / 2
            if not low < following < high:
                return t
            t = following
        self.at(t, h)
        return t

    cdef double complex descend(
        self, double complex t, double height, double tolerance, Slopes* h
    ) except *:
        """Return the point near t where h has this real value, with its slopes; or else 0."""
        cdef double complex change
        cdef int _
        for _ in range(MOST_ITERATIONS):
            if not t.imag > 0:
                break
            self.at(t, h)
            change = (height - h.value) * inverse(h.first)
            if squared(height - h.value) < tolerance * tolerance:
                h.first += h.second * change
                return t + change
            if change.imag < -t.imag / 2:  # h is one to one above the real axis, so stay there
                change *= -t.imag / 2 / change.imag
            t += change
        return 0

    cdef double integral(self, double saddle, const Slopes* top, double step) except? -1:
        """Return the chance over exp(h(saddle)), or 0 if this step is too long to tell."""
        cdef double complex t = saddle, speed = 1j / sqrt(top.second.real), turn = 0, over, guess
        cdef double fine = speed.imag / 2, coarse = fine, s, weight
        cdef Slopes h
        cdef int k
        for k in range(1, <int>(14 / step)):
            s = k * step
            weight = exp(-s * s / 2)
            guess = t + step * (speed + turn * (step / 2))
            if guess.imag < t.imag / 2:
                guess = guess.real + 0.5j * t.imag
            t = self.descend(guess, top.value.real - s * s / 2, min(1e-6 / sqrt(weight), 0.01), &h)
            if t == 0:
                return 0
            over = inverse(h.first)
            speed = -s * over
            turn = -(1 + h.second * speed * speed) * over
            fine += weight * speed.imag
            if k % 2 == 0:
                coarse += weight * speed.imag
            if weight * sqrt(squared(speed)) < 1e-11 * fine:
                return fine * step / M_PI if fabs(2 * coarse - fine) < AGREEMENT * fine else 0
        return 0


def log_tail(parts, double floor, double enough=-INFINITY):
    """Return the logarithm of P(sum of a * Gamma(count) <= floor * Gamma(1)), rounded up.

    Each of one or two `parts` is a block, a scale and an origin, whose terms are
    a = scale * (value - origin). A result under `enough` may be only an upper bound.
    """
    cdef Sum terms = Sum.__new__(Sum)
    cdef Block block
    cdef double least = -floor, most = 0, scale, origin, step = FIRST_STEP, found
    cdef ptrdiff_t i
    cdef Slopes top
    if not 0 < len(parts) <= MOST_PARTS:
        raise ValueError("There must be one part or two.")
    terms.blocks = []
    for i, (block, scale, origin) in enumerate(parts):
        terms.blocks.append(block)
        terms.scales[i], terms.origins[i] = scale, origin
        least = min(least, scale * (block.least - origin), scale * (block.most - origin))
        most = max(most, scale * (block.least - origin), scale * (block.most - origin))
    if not most > 0:
        return 0.0
    floor = max(floor, most / WIDEST_RATIO)  # a higher floor only raises the chance
    least = min(least, -floor)
    terms.floor = floor / -least
    for i in range(len(parts)):
        terms.scales[i] /= -least

    cdef double saddle = terms.saddle(&top)
    cdef double bound = top.value.real + log(-saddle)
    bound += ALLOWANCE * (1 + fabs(bound))
    if not bound < 0:
        bound = 0
    if bound < max(enough, UNDERFLOW) or not top.first.real ** 2 < 1e-12 * top.second.real:
        return bound
    while step > LEAST_STEP:
        found = terms.integral(saddle, &top, step)
        if found > 0:
            return min(top.value.real + log(found) + ALLOWANCE, bound)
        step /= 2
    return bound
