"""Compares the three ways of looking at a test: at any time, up to a planned end, or once."""

from __future__ import annotations

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from toptwo._model.looks import EARLY_SHARE
from toptwo._model.proofs import obstacle_to_one_look
from toptwo._utils.bisection import last_rejected

from . import any_look
from .scenario import Scenario

_N_CORRECTIONS = 3  # how many simulations refine the guess at a detectable difference
# Looking at any time needs a difference about this many times as large as looking once does.
_USUAL_PRICE = 1.35


class Ways(NamedTuple):
    """For each way of looking, the size that it needs or the difference that it can detect.

    A figure is infinite if no size or difference is enough.
    """

    any_look: float
    planned_end: float
    one_look: float


def has_one_look_test(scenario: Scenario) -> bool:
    """Tell whether toptwo has a test at one look here. If not, the plan shows a z test's figure."""
    return obstacle_to_one_look(scenario.settings.traits) is None


def sizes(scenario: Scenario, power: float, unplanned: float) -> Ways:
    """Return the size that each way needs. `unplanned` is the simulated size for any look."""
    from .one_look import size_for  # which imports SciPy

    delta = scenario.settings.delta
    # The early looks add a little power, which is left out.
    planned = size_for(scenario, power, (1 - EARLY_SHARE) * delta)
    planned = planned if has_one_look_test(scenario) else unplanned
    return Ways(unplanned, planned, size_for(scenario, power, delta))


def leads(
    at: Callable[[float], Scenario], most: float, size: float, power: float, per_day: float
) -> Ways:
    """Return the least lead that each way can detect. `at(lead)` gives the scenario for a lead."""
    from .one_look import power_at

    def at_one_look(share: float) -> float:
        def has_power(lead: float) -> bool:
            scenario = at(lead)
            return power_at(scenario, size, share * scenario.settings.delta) >= power

        if math.isfinite(most) and not has_power(most):
            return math.inf
        return last_rejected(has_power, most, 0, float(at(min(most, 1)).sds[0]), 30)

    if (once := at_one_look(1)) == math.inf:
        return Ways(math.inf, math.inf, math.inf)
    unplanned = _at_any_look(at, min(_USUAL_PRICE * once, most), most, size, power, per_day)
    has_test = has_one_look_test(at(once))
    return Ways(unplanned, at_one_look(1 - EARLY_SHARE) if has_test else unplanned, once)


def _at_any_look(
    at: Callable[[float], Scenario],
    lead: float,
    most: float,
    size: float,
    power: float,
    per_day: float,
) -> float:
    """Return the lead that has this power when the test is looked at all the time.

    It starts from the guess `lead`. Each step simulates the power, and moves the guess by the
    number of standard errors that would make up the shortfall.
    """
    score = NormalDist().inv_cdf
    for n_left in reversed(range(_N_CORRECTIONS)):
        scenario = at(lead)
        n_runs = any_look.usual_runs(scenario) * (1 if n_left else any_look.MORE_FOR_POWER)
        n_stopped = np.isfinite(any_look.stopping_sizes(scenario, per_day, n_runs, size)).sum()
        lack = score(power) - score((n_stopped + 0.5) / (n_runs + 1))
        if lack > 0 and lead == most:
            return math.inf
        error = math.sqrt(max(sum(scenario.noises(x, size)) for x in scenario.comparisons))
        lead = min(max(lead + lack * error, lead / 2), most)
    return lead
