"""A race's evidence."""

from __future__ import annotations

import math
from typing import NamedTuple

from toptwo._engine.settings import Settings
from toptwo._engine.thresholds import union_level


class RaceFindings(NamedTuple):
    """See `Findings`."""

    statistic: float
    threshold: float
    p_value: float
    candidates: list[int]
    answer: list[int]
    accepted: list[int]


def level_of(settings: Settings, n_arms: int) -> float:
    """Return L."""
    return union_level(settings.delta, settings.n_claims(n_arms))


def findings(
    settings: Settings,
    n_arms: int,
    statistic: float,
    candidates: list[int],
    answer: list[int],
    accepted: list[int],
) -> RaceFindings:
    """Return what follows from the statistic."""
    level = level_of(settings, n_arms)
    p_value = math.exp(min(0.0, level + math.log(settings.delta) - statistic))
    return RaceFindings(
        statistic,
        level,
        p_value,
        candidates,
        sorted(answer),
        sorted(answer if statistic > level else accepted),
    )
