"""The searches that turn a test into a confidence bound."""

from __future__ import annotations

import math
from collections.abc import Callable

_MOST_STEPS_OUT = 40
_MOST_SECANTS, _MOST_STEPS = 12, 100
_OVERSHOOT = 0.03  # of a secant's step
_MOST_MISSES = 8  # after which the function is taken to be too rough for secants


def last_rejected(
    rejects: Callable[[float], bool], far: float, near: float, step: float = 1, n_halvings: int = 40
) -> float:
    """Return the point nearest `near` that was seen to be rejected, or `far` if there is none.

    If a point is rejected, every point between it and `far` must be rejected too. If `far` is
    infinite, the search first moves out from `near` by steps that grow.
    """
    bound = far
    if math.isinf(far):
        for _ in range(_MOST_STEPS_OUT):
            if rejects(bound := near + math.copysign(step, far)):
                break
            near, step = bound, 4 * step
        else:
            return far
    for _ in range(n_halvings):
        middle = bound / 2 + near / 2
        bound, near = (middle, near) if rejects(middle) else (bound, middle)
    return bound


class Crossing:
    """Tells whether a rising function is above 0 at a point, with few calls of the function.

    It remembers the two points between which the function crosses 0, and answers True only at or
    after a point where it saw the function above 0. For a point between the two, it first tries
    just past the root of a secant. That narrows the range, so a bisection needs fewer calls.
    """

    def __init__(self, function: Callable[[float], float]) -> None:
        self._function, self._n_misses = function, 0
        self._low, self._high = -math.inf, math.inf  # the root is between these
        self._nearest: list[tuple[float, float]] = []  # the two values nearest 0, with their points

    def __call__(self, point: float) -> bool:
        """Return whether the function is above 0 there."""
        while self._is_open(point) and self._is_open(guess := self._guess(point)):
            self._visit(guess)
            self._n_misses += self._is_open(point)
        if self._is_open(point):
            self._visit(point)
        return point >= self._high

    def _is_open(self, point: float) -> bool:
        return self._low < point < self._high

    def _guess(self, point: float) -> float:
        """Return a point between the likely root and this one, or NaN."""
        if len(self._nearest) < 2 or self._n_misses >= _MOST_MISSES:
            return math.nan
        (now, last), (then, before) = self._nearest
        if math.isinf(self._high - self._low) or now == then:
            return math.nan
        root = last - now * (last - before) / (now - then)
        overshoot = min(_OVERSHOOT * abs(root - last), abs(point - root))
        return root + math.copysign(overshoot, point - root)

    def _visit(self, point: float) -> None:
        if (value := float(self._function(point))) > 0:
            self._high = point
        else:
            self._low = point
        if math.isfinite(value):
            self._nearest = sorted([*self._nearest, (value, point)], key=lambda x: abs(x[0]))[:2]


def first_above(
    evidence: Callable[[float], float],
    level: float,
    start: float,
    error: float,
    most: float,
    tolerance: float = 1e-6,
) -> float:
    """Return a point, up to `most`, whose evidence was seen to be just over the level.

    Return infinity if there is none. The evidence must rise from about 0 at `start`. The search
    takes few steps if the evidence is about z^2 / 2, where z is the distance from `start` divided
    by `error`.
    """
    aim = math.sqrt(2 * level + tolerance)
    low, high = start, math.inf
    before, miss_before = start, 1 - aim  # a p-value of about 1/2
    point = min(start + error * max(aim - 0.7, 0.1), most)
    for n_steps in range(_MOST_STEPS):
        found = evidence(point)
        if found > level:
            high = point
        else:
            low = point
        if level < found < level + tolerance or low >= most or high - low < 1e-12 * error:
            break
        miss = math.sqrt(2 * max(found, 0)) - aim
        slope = (miss - miss_before) / (point - before) if point != before else 0
        before, miss_before = point, miss
        point = point - miss / slope if slope > 0 and n_steps < _MOST_SECANTS else math.inf
        if high == math.inf:
            point = min(point, start + 4 * (low - start), most)
        elif not low < point < high:
            point = low / 2 + high / 2
    return high
