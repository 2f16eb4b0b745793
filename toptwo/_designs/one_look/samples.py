"""Gaffke's test of a bounded mean, extended to two means by the method of Berger and Boos.

That method first finds a confidence range for the unknown common mean, and then takes the largest
p-value over that range.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from toptwo._core.numerics.tail import Block, log_tail
from toptwo._utils.bisection import first_above
from toptwo._utils.validation import Floats

from .base import MOST_EVIDENCE

ABOVE, BELOW = 1, -1  # the side of a value on which a mean is claimed to be

Terms: TypeAlias = tuple[Block, float, float]  # as `log_tail` takes them

_LEAST_SHARE, _MOST_SHARE = 1 / 50, 1 / 10  # see `UnknownMean`
# The range of an unknown mean is found only at levels that are multiples of this, so that its ends
# can be cached.
_RUNG = 0.5
_ROUGH = 0.05  # the tolerance: a range's ends may have this much more evidence than they need
# The number of steps in a scan across a range. It is scanned if its middle has less evidence than
# its ends suggest.
_N_STEPS = 16
_FAR_AHEAD = 2.0  # once the evidence is this far above the level, a lower bound on it will do


class Sample:
    """Independent results between two limits. With weights, their mean is a ratio of sums.

    If the values were rounded down, `ceilings` are the same values rounded up.
    """

    def __init__(
        self,
        values: Floats,
        counts: Floats,
        limits: tuple[float, float] = (0, 1),
        weights: Floats | None = None,
        ceilings: Floats | None = None,
    ) -> None:
        self.values, self.counts, self.weights = values, counts, weights
        self.low, self.high = limits
        self.size = float(counts.sum())
        sizes = counts if weights is None else counts * weights
        self.total = float(sizes.sum())
        self.mean, self.error = (self.low + self.high) / 2, self.high - self.low
        self._bounds: dict[tuple[int, float], float] = {}
        if not self.total:
            return
        self.mean = float(sizes @ values) / self.total
        apart = values - self.mean if weights is None else (values - self.mean) * weights
        scatter = float((counts * apart) @ apart)
        self.error = math.sqrt(scatter + (self.high - self.low) ** 2 / 4) / self.total
        if weights is None:
            block = Block(values, counts)
            self._blocks = {ABOVE: block, BELOW: block}
            if ceilings is not None:
                self._blocks[BELOW] = Block(ceilings, counts)

    def terms(self, side: int, value: float, scale: float = 1) -> Terms:
        """Return terms whose means are at most 0, unless the mean is on that side of the value."""
        if self.weights is None:
            return self._blocks[side], side * scale, value
        return Block(self.weights * (self.values - value), self.counts), side * scale, 0

    def floor(self, side: int, value: float) -> float:
        """Return how far below 0 such a term could be, before it is scaled."""
        return max(value - self.low if side == ABOVE else self.high - value, 0)

    def strength(self, side: int, value: float, level: float) -> float:
        """See `PairTest`. The claim is that the mean is on that side of the value."""
        if not (self.total and side * (self.mean - value) > 0):
            return 0.0
        return strength_of([self.terms(side, value)], self.floor(side, value), level)

    def bound(self, side: int, level: float, tolerance: float = 1e-6) -> float:
        """Return a lower confidence bound on the mean for ABOVE, or an upper one for BELOW."""
        if (side, level) not in self._bounds:
            room = self.floor(side, self.mean)
            found = first_above(
                lambda distance: self.strength(side, self.mean - side * distance, level),
                level,
                0,
                self.error,
                room,
                tolerance,
            )
            limit = self.low if side == ABOVE else self.high
            self._bounds[side, level] = self.mean - side * found if found < room else limit
        return self._bounds[side, level]


def strength_of(terms: list[Terms], floor: float, level: float) -> float:
    """Return -log p, or if that is far above the level, a lower bound that is above it too."""
    return min(-log_tail(terms, floor, -level - _FAR_AHEAD), MOST_EVIDENCE)


def _rung_of(level: float) -> int:
    return int(min(level, MOST_EVIDENCE) / _RUNG)


class UnknownMean(NamedTuple):
    """The unknown value u at which two means would meet, if the claim about them were false.

    The claim is false if factor * the high mean + extra is at most the low mean. Then there is a u
    such that the high mean is at most u, and the low mean is at least factor * u + extra. There may
    be many. The one meant here makes the larger sample's inequality an equality.
    """

    high: Sample
    low: Sample
    factor: float
    extra: float

    @property
    def share(self) -> float:
        """The share of the chance of an error that is spent on the range of u.

        A larger share narrows the range, which matters only for small samples.
        """
        return min(max(1 / min(self.high.size, self.low.size), _LEAST_SHARE), _MOST_SHARE)

    @property
    def cost(self) -> float:
        """The evidence that this share takes from the test."""
        return -math.log1p(-self.share)

    def ends(self, level: float) -> tuple[float, float]:
        """Return the range of u, from three bounds. It may reach past the samples' limits."""
        high, low, factor, extra = self
        own = (_rung_of(level) + 1) * _RUNG + math.log(3 / self.share)
        least = high.bound(ABOVE, own, _ROUGH)
        most = (low.bound(BELOW, own, _ROUGH) - extra) / factor
        if least > most:
            return least, most
        if high.size >= low.size:
            return least, min(most, high.bound(BELOW, own, _ROUGH))
        return max(least, (low.bound(ABOVE, own, _ROUGH) - extra) / factor), most

    def weakest(self, strength_at: Callable[[float], float], level: float) -> float:
        """Return the least strength over the range of u, less the cost of that range."""
        least, most = self.ends(level)
        if least > most:
            return MOST_EVIDENCE
        at_ends = strength_at(least), strength_at(most)
        found = min(at_ends)
        # No p-value inside the range is larger than the sum of the two at its ends.
        is_close = level < found - self.cost < level + _RUNG + math.log(2)
        if is_close and strength_at(least / 2 + most / 2) < sum(at_ends) / 2:
            found = min(found, *map(strength_at, np.linspace(least, most, _N_STEPS + 1)[1:-1]))
        return max(found - self.cost, 0)


def strength_of_two(high: Sample, low: Sample, factor: float, extra: float, level: float) -> float:
    """See `PairTest`. The claim is that factor * the high mean + extra is above the low mean."""
    if not (high.total and low.total and factor * high.mean + extra > low.mean):
        return 0.0
    scales = factor / high.size, 1 / low.size

    def strength_at(u: float) -> float:
        v = factor * u + extra
        floor = max(scales[0] * high.floor(ABOVE, u), scales[1] * low.floor(BELOW, v))
        terms = [high.terms(ABOVE, u, scales[0]), low.terms(BELOW, v, scales[1])]
        return strength_of(terms, floor, level)

    return UnknownMean(high, low, factor, extra).weakest(strength_at, level)


def highest_level(strength: Callable[[float], float], z: float) -> float:
    """Return the highest level at which a claim holds, when the range of u depends on the level.

    `z` is the gap divided by its standard error, and only gives the first level to try.
    """
    found, least, most = 0.0, 0, _rung_of(MOST_EVIDENCE)
    rung = _rung_of(min(z, 100) ** 2 / 2 + 1)
    for n_tries in range(most):
        bottom, top = rung * _RUNG, (rung + 1) * _RUNG
        own = strength(bottom)
        if own > bottom:
            found, least = max(found, min(own, top)), rung + 1
        else:
            most = rung - 1
        if bottom < own <= top or least > most:
            break
        rung = int(np.clip(_rung_of(own), least, most)) if n_tries < 3 else (least + most) // 2
    return min(found, MOST_EVIDENCE)
