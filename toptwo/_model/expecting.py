"""The effect that a test is planned for, and the bets that suit it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from toptwo._core.stopping.matching import bell_weights
from toptwo._data.labels import Label
from toptwo._model.families.base import _Family
from toptwo._model.families.bets import N_RUNGS, Bets
from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.families.parametric import Exponential, Gaussian
from toptwo._model.margins import Margin
from toptwo._utils.validation import as_floats, show

# The share of the mixture's weight that moves to bets near the best one for the expected effect.
# The other quarter stays where it was, so a wrong guess loses at most log(4) of evidence.
BELL_WEIGHT = 0.75


class Effect(NamedTuple):
    """The parameter `expect` after it has been checked, in the rewards' units."""

    baseline: float
    target: float
    sd: float
    gap: float  # the distance from the target to the mean at which the answer would change

    def slope(self, family: _Family) -> float:
        """Return the best bet of an arm against a known mean u.

        For bounded results, the bet is this times u or 1 - u, and the caller applies that factor.
        """
        low, high = family._mean_range()
        unit = self.sd if isinstance(family, Gaussian | Exponential) else 1.0
        return self.gap / self.sd * ((high - low if family._is_bounded else unit) / self.sd)

    def lone_bet(self, family: _Family) -> float:
        """Return the best bet of an arm whose mean is the target, against the fixed baseline."""
        low, high = family._mean_range()
        room = self.baseline - low if self.target > self.baseline else high - self.baseline
        return self.slope(family) * (max(room / (high - low), 1e-9) if family._is_bounded else 1)


def usual_sd(family: _Family, mean: float, labels: Sequence[Label]) -> float:
    """Return the standard deviation that the family fixes, or the largest that its bounds allow."""
    if isinstance(family, Bounded | Bernoulli):
        low, high = family._mean_range()
        return math.sqrt(mean - low) * math.sqrt(high - mean)
    variances = family._variances(np.full(len(labels), mean), labels)
    return math.nan if variances is None else math.sqrt(variances.mean())


def check_expect(
    expect: Any, family: _Family, labels: Sequence[Label], head_start: Margin
) -> Effect:
    """Check `expect`, and return it as an `Effect`. `head_start` is the goal's `within`, signed."""
    values = as_floats("expect", expect)
    if len(values) not in (2, 3) or not np.isfinite(values).all():
        raise ValueError(
            "expect must be (a, b) or (a, b, sd), where a is the baseline's mean and b is the mean "
            f"to detect, got {show(expect)}."
        )
    a, b, *given = values.tolist()
    if not family._unclipped()._accepts_mean(values[:2]).all():
        advice = " For an amount, also give its bounds." if isinstance(family, Bernoulli) else ""
        raise ValueError(
            f"expect has the means {a:g} and {b:g}, which {family!r} cannot both have.{advice}"
        )
    shift, is_ratio = head_start
    lead = b - a * math.exp(-shift) if is_ratio else b + shift - a
    if not (gap := abs(lead)) > 1e-14 * abs(a):
        edge = f"the baseline {a:g} less the margin" if shift else f"the baseline {a:g}"
        raise ValueError(
            f"expect must name a difference to detect, but {b:g} is level with {edge}."
        )
    sd = usual_sd(family, (a + b) / 2, labels)
    if given and not (isinstance(family, Bounded) or family._is_scale_free):
        if not math.isclose(given[0], sd, rel_tol=0.1):
            raise ValueError(
                f"{family!r} fixes the standard deviation, at about {sd:.3g}. Leave it out of "
                "expect."
            )
    elif given:
        if not given[0] > 0:
            raise ValueError(
                f"The standard deviation in expect must be positive, got {given[0]:g}."
            )
        sd = float(np.fmin(sd, given[0]))
    if not sd > 0:
        raise ValueError(f"expect needs a positive standard deviation with {family!r} at {a:g}.")
    return Effect(a, b, sd, gap)


def aimed_at(bets: Bets, best: float) -> Bets:
    """Return the same bets, with most of their weight moved near the bet `best`.

    This is for designs in which a comparison has one bet, and not one for each of its two arms.
    """
    bell = bell_weights(min(len(bets.sizes), N_RUNGS), bets.sizes[0] / best)
    weights = (1 - BELL_WEIGHT) * np.array(bets.weights)
    weights[: len(bell)] += BELL_WEIGHT * np.array(bell)
    return Bets(bets.sizes, tuple(weights.tolist()))
