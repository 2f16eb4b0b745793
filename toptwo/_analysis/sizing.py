"""How many samples a test will take, before there are any data."""

from __future__ import annotations

import math
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from toptwo._core.batches import Run, advance_all
from toptwo._core.sources import (
    ExponentialSource,
    GaussianSource,
    PoissonSource,
    Source,
    TwoValueSource,
)
from toptwo._designs.independent.draws import Draws
from toptwo._designs.independent.sampler import NO_SAMPLER
from toptwo._model.expecting import usual_sd
from toptwo._model.families.base import _Family
from toptwo._model.families.parametric import Exponential, Gaussian, Poisson
from toptwo._model.settings import Settings
from toptwo._running.stream import SLICE_SECONDS
from toptwo._utils.validation import MAX_SAMPLES, Floats

_MOST_RUNS, _LEAST_RUNS = 400, 40
_GROWTH = 0.025  # of the samples, from one look to the next
_POWER = 0.8


class Size(NamedTuple):
    """Totals over all the arms."""

    low: float  # the 10th, 50th and 90th percentiles
    median: float
    high: float
    fixed_size: float  # of a one-sided test with a single look


def size_of_test(settings: Settings, means: Floats, sd: float | None, per_day: float) -> Size:
    """Simulate the test on a log that grows in fixed shares. The first arm is the baseline."""
    family, labels, n_arms = settings.family, settings.labels, len(settings.labels)
    shares = np.ones(n_arms) if settings.split_shares is None else settings.split_shares
    shares = shares / shares.sum()
    sds = np.array([usual_sd(family, mean, labels) for mean in means])
    if sd and (family._is_bounded or family._is_scale_free):  # the other families fix it
        sds = np.fmin(sds, sd)
    other = int(np.argmax(np.abs(means - means[0]))) or 1
    gap = abs(settings.sign * (means[other] - means[0]) + settings.question._within)
    noise = np.sum((sds**2 / shares)[[0, other]]) / gap**2 if gap else math.inf
    z = -NormalDist().inv_cdf(settings.delta / (n_arms - 1)) + NormalDist().inv_cdf(_POWER)
    if not z * z * noise < MAX_SAMPLES / 100:
        raise ValueError(f"That difference is too small to detect in {MAX_SAMPLES:,} samples.")

    rng, totals, source = np.random.default_rng(0), [], _source(family, means, sds)
    for _ in range(min(max(4 * _MOST_RUNS // n_arms, _LEAST_RUNS), _MOST_RUNS)):
        draws = Draws.begin(replace(settings), NO_SAMPLER, is_logged=True)
        run = Run(draws.loop, source, rng, per_day, _GROWTH, True, shares.tolist())
        while not advance_all([run], MAX_SAMPLES / 2, SLICE_SECONDS):
            pass
        totals.append(draws.n_samples if draws.goal.winner >= 0 else math.inf)
    low, median, high = np.quantile(totals, [0.1, 0.5, 0.9], method="inverted_cdf").tolist()
    return Size(low, median, high, math.ceil(z * z * noise))


def _source(family: _Family, means: Floats, sds: Floats) -> Source:
    """Return arms of the family with these means and spreads. Bounded ones have two values each."""
    if isinstance(family, Gaussian):
        return GaussianSource(means, sds)
    if isinstance(family, Poisson | Exponential):
        return PoissonSource(means) if isinstance(family, Poisson) else ExponentialSource(means)
    low, high = family._mean_range()
    reach = sds / np.sqrt((means - low) * (high - means)).clip(1e-300)
    inset = np.where(reach > 1 - 1e-9, 0, 1 - reach)
    chances = (means - low) / (high - low)
    return TwoValueSource(chances, low + inset * (means - low), high - inset * (high - means))
