"""A race's evidence, and the search that turns a test into an interval."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from toptwo._engine.settings import Settings
from toptwo._engine.thresholds import union_level

_BISECTIONS = 40


class RaceFindings(NamedTuple):
    """See `Findings`."""

    statistic: float
    threshold: float
    p_value: float
    candidates: list[int]


def level_of(settings: Settings, n_arms: int) -> float:
    """Return L."""
    return union_level(settings.delta, settings.aim._n_claims(n_arms))


def findings(
    settings: Settings, n_arms: int, statistic: float, candidates: list[int]
) -> RaceFindings:
    """Return what follows from the statistic."""
    level = level_of(settings, n_arms)
    p_value = math.exp(min(0.0, level + math.log(settings.delta) - statistic))
    return RaceFindings(statistic, level, p_value, candidates)


def last_rejected(
    rejects: Callable[[float], bool], far: float, near: float, step: float = 1
) -> float:
    """Return the point nearest `near` that was seen to be rejected, or failing that `far`.

    Rejection must be monotone. If `far` is infinite, the search goes out by steps that grow.
    """
    bound = far
    if math.isinf(far):
        for _ in range(_BISECTIONS):
            if rejects(bound := near + math.copysign(step, far)):
                break
            near, step = bound, 4 * step
        else:
            return far
    for _ in range(_BISECTIONS):
        middle = bound / 2 + near / 2
        bound, near = (middle, near) if rejects(middle) else (bound, middle)
    return bound
