"""Writes a plan as the sentences that the user reads."""

from __future__ import annotations

import math
from collections.abc import Iterator

from toptwo._data.labels import Label
from toptwo._utils.spelling import option, setting
from toptwo._utils.text import counted, listed
from toptwo._utils.validation import round_up

from .outline import Outline
from .scenario import Scenario
from .ways import has_one_look_test


def _count(size: float) -> str:
    return f"{round_up(size, 3):,.0f}" if size < math.inf else "unlimited"


def _truth(scenario: Scenario) -> str:
    labels, by_mean = scenario.settings.labels, dict[float, list[Label]]()
    for label, mean in zip(labels, scenario.means.tolist(), strict=True):
        by_mean.setdefault(mean, []).append(label)
    return ", and ".join(
        f"{'every arm' if arms == labels else listed(arms)} at {mean:g}"
        for mean, arms in by_mean.items()
    )


def lines(found: Outline, command: str) -> Iterator[str]:
    """Yield the plan, the other ways of looking, and what to run."""
    scenario, power = found.scenario, f"{100 * found.power:.4g}%"
    unit = "items" if scenario.is_paired else "samples in all"

    def count(size: float) -> str:
        return f"{size:,.0f}" if found.differences and size == found.size else _count(size)

    def amount(size: float) -> str:
        days = found.days(size)
        return f"{count(size)} {unit}" + (f", or {counted(days, 'day')}" if days else "")

    low, median, high = found.percentiles
    if found.size == math.inf:
        yield (
            f"No size gives a power of {power}. If the best arms tie, a test can end only with a "
            f"margin such as {option('epsilon')}."
        )
    elif found.differences is None:
        whole = amount(found.size)
        yield f"Plan for {whole}. That finds the difference in {power} of tests."
    else:
        whole = amount(found.size)
        yield f"With {whole}, the power is {power} if the difference is {found.difference:.3g}."
    if median < math.inf:
        yield f"Half of the tests end by {amount(median)}."
        yield f"Eight tests in ten take from {count(low)} to {count(high)}."
    yield f"These figures are simulated, with {_truth(scenario)}."
    delta = scenario.settings.whole_delta
    yield f"You may look as often as you like. The chance of a wrong answer is at most {delta:g}."
    yield ""
    yield from _comparison(found, power, unit)
    yield ""
    if found.has_planned_end:
        yield f"At the planned end, and only then, add {setting(final=True)}."
    yield "At each look, run this on all the results so far. Change only the columns' names:"
    yield f"  {command}"


def _comparison(found: Outline, power: str, unit: str) -> Iterator[str]:
    if found.differences is None:
        yield f"For a power of {power}, each way of looking needs about this many {unit}:"
        figures = list(map(_count, found.sizes))
    else:
        yield f"With a power of {power}, each way of looking can show about this difference:"
        figures = [f"{each:.3g}" if math.isfinite(each) else "none" for each in found.differences]
    ways = [
        "at any time, with no fixed end",
        f"along the way to a planned end, with {setting(planned_end=True)}",
        f"only once, at the end, with {setting(final=True)}",
    ]
    if not has_one_look_test(found.scenario):
        del figures[1], ways[1]
        ways[1] = "only once, by an approximate z test, which toptwo does not have for this family"
    width = max(map(len, figures))
    yield from (f"  {figure:>{width}}  {way}" for figure, way in zip(figures, ways, strict=True))
