"""Simulates when a test would stop if it were looked at all the time."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from toptwo._core.batches import Run, advance_all
from toptwo._core.sources import (
    EmpiricalSource,
    ExponentialSource,
    GaussianSource,
    PoissonSource,
    Source,
    TwoValueSource,
)
from toptwo._designs.independent.draws import Draws
from toptwo._designs.independent.sampler import NO_SAMPLER
from toptwo._model.families import thresholds
from toptwo._model.families.bets import race_bets
from toptwo._model.families.bounded import Bounded
from toptwo._model.families.parametric import Exponential, Gaussian, Poisson
from toptwo._model.goals.beat import BeatValue
from toptwo._model.settings import Settings
from toptwo._running.stream import SLICE_SECONDS
from toptwo._utils.progress import counting
from toptwo._utils.validation import MAX_ROWS, MAX_SAMPLES, Floats

from .scenario import Law, Scenario

_MOST_RUNS, _LEAST_RUNS = 400, 40
_GROWTH = 0.025  # the share by which the samples grow from one look to the next
# If a test needs more differences than this, only their mean and their spread matter.
_MOST_DRAWN = 5000
# Estimating a power takes this many times the usual runs, for a standard error of about 0.01.
MORE_FOR_POWER = 4


def usual_runs(scenario: Scenario) -> int:
    """Return how many runs are enough for a median."""
    return min(max(4 * _MOST_RUNS // len(scenario.means), _LEAST_RUNS), _MOST_RUNS)


def stopping_sizes(
    scenario: Scenario, per_day: float, n_runs: int, limit: float = MAX_SAMPLES / 2
) -> Floats:
    """Return the size at which each of `n_runs` simulated tests stops.

    The arms get fixed shares of the samples. A test that is undecided at `limit` gets infinity.
    """
    if scenario.is_paired:
        n_parts = len(scenario.comparisons)  # each item gives one difference for each comparison
        settings_of_run, source = _of_differences(scenario)
        shares = [1 / n_parts] * n_parts
    else:
        settings_of_run, source = partial(replace, scenario.settings), _of_arms(scenario)
        n_parts, shares = 1, scenario.shares.tolist()
    rng, sizes = np.random.default_rng(0), np.empty(n_runs)
    by_tallies = not isinstance(source, EmpiricalSource)
    for place in counting(range(n_runs), "simulated test"):
        draws = Draws.begin(settings_of_run(), NO_SAMPLER, is_logged=True)
        run = Run(draws.loop, source, rng, per_day * n_parts, _GROWTH, by_tallies, shares)
        while not advance_all([run], min(limit * n_parts, MAX_SAMPLES / 2), SLICE_SECONDS):
            pass
        sizes[place] = draws.n_samples / n_parts if draws.goal.winner >= 0 else math.inf
    return sizes


def _of_arms(scenario: Scenario) -> Source:
    family, means = scenario.settings.family, scenario.means
    if isinstance(family, Gaussian):
        return GaussianSource(means, scenario.sds)
    if isinstance(family, Poisson | Exponential):
        return PoissonSource(means) if isinstance(family, Poisson) else ExponentialSource(means)
    return _of_two_values([scenario.law_of(arm) for arm in range(len(means))])


def _of_two_values(laws: list[Law]) -> Source:
    lows, highs = np.transpose([law.values for law in laws])
    return TwoValueSource([law.chances[1] for law in laws], lows, highs)


def _of_differences(scenario: Scenario) -> tuple[Callable[[], Settings], Source]:
    """Set up the simulation of a paired test.

    Each comparison's differences are treated as the results of one arm, which must beat a fixed
    value.
    """
    real, claims, sd = scenario.settings, scenario.comparisons, float(scenario.sds[0])
    gaps, family = [claim.lead - claim.shift for claim in claims], real.family
    source: Source
    if family._is_bounded:
        width = float(np.ptp(family._mean_range()))
        family, bets = Bounded(-width, width), race_bets(MAX_ROWS)
        if scenario.rough_size(3) * len(claims) <= _MOST_DRAWN:
            laws = map(scenario.differences, claims)
            source = EmpiricalSource([(x.values, np.round(x.chances * 1e9)) for x in laws])
        else:
            source = _of_two_values([Law.of_two_values(gap, sd, -width, width) for gap in gaps])
    else:
        bets, source = family._bets, GaussianSource(gaps, scenario.sds[1:])
    given = {"goal": BeatValue(-claims[0].shift), "random_state": 0}
    settings = Settings.check(given, [*range(len(claims))], family, bets, {"independent"})
    threshold = thresholds.mixture(real.delta, real.n_claims)  # the real paired test's threshold

    def settings_of_run() -> Settings:
        own = replace(settings)
        own.rule = own.rule._replace(threshold=lambda _: threshold)
        return own

    return settings_of_run, source
