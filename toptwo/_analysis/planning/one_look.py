"""The power of the test at one look.

For each comparison, the real test finds the least lead that it would accept from typical results.
The chance of reaching that lead is then approximated as normal.
"""

from __future__ import annotations

import math
from functools import cache, partial

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from toptwo._designs.one_look.samples import ABOVE, Sample, strength_of_two
from toptwo._model.families import thresholds
from toptwo._utils.bisection import first_above, last_rejected
from toptwo._utils.validation import MAX_SAMPLES

from .scenario import Comparison, Law, Scenario

# Equally likely errors, in standard errors, of the mean of the arm that is in every comparison.
_SCORES = ndtri((np.arange(1000) + 0.5) / 1000)


def power_at(scenario: Scenario, size: float, delta: float) -> float:
    """Return the chance that every comparison succeeds."""
    level = thresholds.union_level(delta, scenario.settings.n_claims)
    chances, by_kind = np.ones(len(_SCORES)), dict[tuple[float, float], tuple[float, float]]()
    for claim in scenario.comparisons:
        own, of_hub = scenario.noises(claim, size)
        if claim.high == scenario.hub and not scenario.is_paired:
            own, of_hub = of_hub, own
        if (claim.lead, own) not in by_kind:  # most arms are alike
            by_kind[claim.lead, own] = _needed(scenario, claim, size, level)
        lead, variance = by_kind[claim.lead, own]
        spare = claim.lead - lead + math.sqrt(of_hub) * _SCORES
        chances *= ndtr(spare / math.sqrt(own + variance + 1e-300))
    return float(chances.mean())


def size_for(scenario: Scenario, power: float, delta: float) -> float:
    """Return the least size with this power, or infinity."""
    if not (step := scenario.rough_size(3) + 2) < MAX_SAMPLES:
        return math.inf
    has_power = cache(lambda size: size > 1 and power_at(scenario, size, delta) >= power)
    found = last_rejected(lambda size: has_power(math.ceil(size)), math.inf, 0, step, 20)
    return math.ceil(found) if found < MAX_SAMPLES else math.inf


def _needed(
    scenario: Scenario, claim: Comparison, size: float, level: float
) -> tuple[float, float]:
    """Return the lead that a comparison needs to succeed, and the variance of that lead.

    The variance is 0 unless the test estimates the spread from the results, as a t test does.
    """
    family, noises = scenario.settings.family, np.array(scenario.noises(claim, size))
    error = math.sqrt(noises.sum())
    if family._is_bounded:
        strength = partial(_bounded_strength, scenario, claim, size, level)
        width = float(np.ptp(family._mean_range()))
        return first_above(strength, level, 0, error or claim.lead, 2 * width), 0.0
    freedom = math.inf
    if family._is_scale_free:
        counts = size * scenario.shares[list(claim[:2])]
        if counts.min() < 2:
            return math.inf, 0.0
        freedom = 1 / np.sum((noises / noises.sum()) ** 2 / (counts - 1))
    lead = -error * float(stdtrit(freedom, math.exp(-level)))
    return lead, lead * lead / (2 * freedom)


def _bounded_strength(
    scenario: Scenario, claim: Comparison, size: float, level: float, lead: float
) -> float:
    """Return the exact test's evidence on the likeliest bounded results that show this lead."""
    low, high = scenario.settings.family._mean_range()
    change = lead - claim.lead

    def sample(law: Law, count: float, limits: tuple[float, float]) -> Sample:
        return Sample(law.values, law.chances * count, limits)

    if scenario.is_paired:
        law = scenario.differences(claim).moved_by(change)
        return sample(law, size, (low - high, high - low)).strength(ABOVE, -claim.shift, level)
    noises = np.array(scenario.noises(claim, size))
    changes = change * noises / (noises.sum() or 1) * [1, -1]
    above, below = (
        sample(scenario.law_of(arm).moved_by(own), size * scenario.shares[arm], (low, high))
        for arm, own in zip(claim[:2], changes, strict=True)
    )
    return strength_of_two(above, below, 1, claim.shift, level)
