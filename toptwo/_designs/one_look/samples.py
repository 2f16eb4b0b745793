"""Gaffke's test of a bounded mean, and the device of Berger and Boos for two of them."""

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
_RUNG = 0.5  # a range is found at multiples of this level, so that its ends can be kept
_ROUGH = 0.05  # a range's ends may have so much more evidence than they need
_N_STEPS = 16  # across a range, if its middle is weaker than its ends suggest
_FAR_AHEAD = 2.0  # of a level, past which a lower bound on the evidence will do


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
        """Return the nearest value that the mean is surely on that side of."""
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
    """If factor * the high mean + extra is at most the low mean, then some u lies between them.

    That is, the high mean is at most u, and the low one is at least factor * u + extra. The u meant
    here is the one at which the larger sample's mean is met exactly.
    """

    high: Sample
    low: Sample
    factor: float
    extra: float

    @property
    def share(self) -> float:
        """That of the chance of an error which goes to the range of u.

        A larger one narrows the range, which matters only to small samples.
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
    """Return the evidence of a test whose range widens with its level. `z` is a normal score."""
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
