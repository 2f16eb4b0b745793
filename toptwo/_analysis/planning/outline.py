"""A plan's figures: the size for a difference, or the difference for a size."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from toptwo._analysis.options.declared import Options
from toptwo._analysis.question import family_of
from toptwo._data.labels import Label
from toptwo._utils.spelling import setting
from toptwo._utils.validation import MAX_SAMPLES, Floats

from .any_look import MORE_FOR_POWER, stopping_sizes, usual_runs
from .scenario import Scenario, in_units
from .ways import Ways, leads, sizes


class Outline(NamedTuple):
    """All that a plan has found. Sizes are samples in all, or items."""

    scenario: Scenario
    power: float
    has_planned_end: bool
    size: float
    difference: float
    percentiles: list[float]  # the 10th, 50th and 90th percentiles of the size at the stop
    sizes: Ways  # what each way of looking needs for this difference
    differences: Ways | None  # what each way can detect, if the user gave a size
    per_day: float | None

    def days(self, size: float) -> int | None:
        """Return the days that it takes to collect this many samples, or None if unknown."""
        if self.per_day is None or size == math.inf:
            return None
        return math.ceil(round(size / self.per_day, 2))


def expecting(options: Options, expect: list[float]) -> Options:
    """Return the options with `expect` set, or cleared if their test cannot be tuned by it."""
    has_no_tuning = options.paired_by or (options.family == "gaussian" and options.sigma is None)
    return replace(options, expect=None if has_no_tuning else expect)


def _scenario(
    options: Options, labels: list[Label], expect: list[float], planned_end: bool = False
) -> Scenario:
    own = replace(expecting(options, expect), planned_end=planned_end)
    return Scenario.of(own, labels, expect)


def quantile(stops: Floats, share: float) -> float:
    """Return the size by which this share of the runs had stopped."""
    return float(np.quantile(stops, share, method="inverted_cdf"))


def _percentiles(stops: Floats) -> list[float]:
    return [quantile(stops, share) for share in (0.1, 0.5, 0.9)]


def for_difference(
    options: Options, labels: list[Label], expect: list[float], power: float, per_day: float | None
) -> Outline:
    """Return the plan for the difference that `expect` names."""
    scenario = _scenario(options, labels, expect)
    if not any(x.lead > 0 for x in scenario.comparisons) or (
        MAX_SAMPLES / 100 <= scenario.rough_size(3) < math.inf
    ):
        raise ValueError(f"That difference is too small to detect in {MAX_SAMPLES:,} samples.")
    n_runs = usual_runs(scenario)
    stops = stopping_sizes(scenario, per_day or 1, MORE_FOR_POWER * n_runs)
    found = sizes(scenario, power, quantile(stops, power))
    size = found.planned_end if options.planned_end else found.any_look
    if options.planned_end:
        early = _scenario(options, labels, expect, planned_end=True)
        stops = stopping_sizes(early, per_day or 1, n_runs, size).clip(max=size)
    difference = float(f"{scenario.settings.sign * (expect[1] - expect[0]):.12g}") + 0.0
    about = power, options.planned_end, size, difference, _percentiles(stops[:n_runs])
    return Outline(scenario, *about, found, None, per_day)


def for_size(
    options: Options,
    labels: list[Label],
    expect: list[float],
    size: int,
    power: float,
    per_day: float | None,
) -> tuple[Outline, list[float]]:
    """Return the plan for a given size, and `expect` with the mean that this size can detect."""
    baseline, _, *sd = expect
    sign, (low, high) = -1 if options.minimize else 1, family_of(options)._mean_range()
    margin = options.epsilon if options.control is None else options.within
    head_start = in_units(margin or 0, baseline)

    def with_lead(lead: float) -> list[float]:
        return [baseline, baseline + sign * (lead - head_start), *sd]

    # Keep the mean just inside the bounds, since some families have no spread at a bound.
    most = (head_start + (high - baseline if sign > 0 else baseline - low)) * (1 - 1e-6)
    at = partial(_scenario, options, labels)
    found = leads(lambda lead: at(with_lead(lead)), most, size, power, per_day or 1)
    if (lead := found.planned_end if options.planned_end else found.any_look) == math.inf:
        raise ValueError(
            f"{setting(samples=size)} is too few to show any difference with a power of {power:g}."
        )
    scenario = at(expect := with_lead(float(f"{lead:.4g}")), options.planned_end)
    stops = stopping_sizes(scenario, per_day or 1, usual_runs(scenario))
    percentiles = _percentiles(stops.clip(max=size if options.planned_end else math.inf))
    expect[1], difference = (float(f"{x:.12g}") for x in (expect[1], sign * (expect[1] - baseline)))
    differences = Ways._make(each - head_start for each in found)
    about = power, options.planned_end, size, difference, percentiles
    needed = sizes(at(expect), power, size)
    return Outline(scenario, *about, needed, differences, per_day), expect
