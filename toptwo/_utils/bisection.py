"""The searches that turn a test into a bound."""

from __future__ import annotations

import math
from collections.abc import Callable

_MOST_STEPS_OUT = 40
_MOST_SECANTS, _MOST_STEPS = 12, 100


def last_rejected(
    rejects: Callable[[float], bool], far: float, near: float, step: float = 1, n_halvings: int = 40
) -> float:
    """Return the point nearest `near` that was seen to be rejected, or failing that `far`.

    Rejection must be monotone. If `far` is infinite, the search goes out by steps that grow.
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


def first_above(
    evidence: Callable[[float], float],
    level: float,
    start: float,
    error: float,
    most: float,
    tolerance: float = 1e-6,
) -> float:
    """Return a point up to `most` whose evidence was seen to be just over the level, or infinity.

    The evidence must rise from about 0 at `start`. It takes few steps if the evidence is about
    z^2 / 2, where z is the distance from `start` over `error`.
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
