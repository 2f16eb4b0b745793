"""Gaffke's test of a bounded mean, and the device of Berger and Boos for two of them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from toptwo._core.numerics.tail import Block, log_tail
from toptwo._utils.bisection import first_above
from toptwo._utils.validation import Floats

from .base import MOST_EVIDENCE

ABOVE, BELOW = 1, -1  # the side of a value on which a mean is claimed to be

Terms: TypeAlias = tuple[Block, float, float]  # as `log_tail` takes them

_SHARE_FOR_RANGE = 1 / 50  # of the chance of an error, for the range of the unknown mean
COST_OF_RANGE = -math.log1p(-_SHARE_FOR_RANGE)
_RUNG = 0.5  # that range is found at multiples of this level, so that its ends can be kept
_INNER_POINTS = 0.25, 0.5, 0.75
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

    def end_of_range(self, side: int, level: float) -> float:
        """Return one of the three bounds that hold the unknown mean, for a test at this level."""
        own_level = (_rung_of(level) + 1) * _RUNG + math.log(3 / _SHARE_FOR_RANGE)
        return self.bound(side, own_level, tolerance=0.05)


def strength_of(terms: list[Terms], floor: float, level: float) -> float:
    """Return -log p, or if that is far above the level, a lower bound that is above it too."""
    return min(-log_tail(terms, floor, -level - _FAR_AHEAD), MOST_EVIDENCE)


def _rung_of(level: float) -> int:
    return int(min(level, MOST_EVIDENCE) / _RUNG)


def range_of_mean(
    high: Sample, low: Sample, factor: float, extra: float, level: float
) -> tuple[float, float]:
    """Return where u is, if u is at least the high mean and factor * u + extra at most the low one.

    It stands for the true mean of the larger sample. It may lie outside that sample's limits.
    """
    least = high.end_of_range(ABOVE, level)
    most = (low.end_of_range(BELOW, level) - extra) / factor
    if least > most:
        return least, most
    if high.size >= low.size:
        return least, min(most, high.end_of_range(BELOW, level))
    return max(least, (low.end_of_range(ABOVE, level) - extra) / factor), most


def weakest_over(
    ends: tuple[float, float], strength_at: Callable[[float], float], level: float
) -> float:
    """Return the least strength over a range of the unknown mean, less the cost of that range."""
    least, most = ends
    if least > most:
        return MOST_EVIDENCE
    found = min(strength_at(least), strength_at(most)) - COST_OF_RANGE
    # No p-value inside the range is larger than the sum of the two at its ends.
    if level < found < level + _RUNG + math.log(2):
        inner = (strength_at(least + share * (most - least)) for share in _INNER_POINTS)
        found = min(found, min(inner) - COST_OF_RANGE)
    return max(found, 0)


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

    return weakest_over(range_of_mean(high, low, factor, extra, level), strength_at, level)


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
