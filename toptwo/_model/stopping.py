"""The stopping rules, by name."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from toptwo._core.stopping.mixture import MixtureRule
from toptwo._core.stopping.rules import StoppingRule
from toptwo._core.stopping.student import StudentRule
from toptwo._core.thresholds import LogThreshold, Threshold
from toptwo._model.families import thresholds
from toptwo._model.families.base import _Family


class Risk(NamedTuple):
    """What a threshold may depend on, besides the number of samples."""

    delta: float
    n_claims: int  # the number of claims that share delta
    n_arms: int
    family: _Family


class Stopping(NamedTuple):
    """A statistic, its threshold, and whether the two together have the guarantee."""

    rule: Callable[..., StoppingRule]
    threshold: Callable[[Risk], Threshold]
    proven: bool
    rules_out: bool = False  # whether arms may be ruled out for good, and evidence pooled


STOPPING_RULES = {
    "mixture": Stopping(
        MixtureRule,
        lambda risk: thresholds.mixture(risk.delta, risk.n_claims),
        proven=True,
        rules_out=True,
    ),
    "glr": Stopping(
        StoppingRule,
        lambda risk: risk.family._glr_threshold(risk.delta, risk.n_claims),
        proven=True,
    ),
    "gk16": Stopping(StoppingRule, lambda risk: thresholds.gk16(risk.delta), proven=False),
}


_SCALE_FREE_MIXTURE = Stopping(
    StudentRule, lambda risk: thresholds.student(risk.delta, risk.n_claims), proven=True
)


def find_stopping(stopping: str | thresholds.ThresholdFunction | None, family: _Family) -> Stopping:
    """Return the rule of that name, or the GLR statistic against a user's threshold."""
    if stopping is None:
        rule = find_stopping("mixture", family).rule
        return Stopping(rule, lambda risk: LogThreshold(math.inf), proven=True)
    if stopping == "mixture" and family._is_scale_free:
        return _SCALE_FREE_MIXTURE
    if isinstance(stopping, str):
        return STOPPING_RULES[stopping]
    return Stopping(
        StoppingRule,
        lambda risk: thresholds.from_function(stopping, risk.delta, risk.n_arms),
        proven=False,
    )
