"""The arms that a plan imagines, and the comparisons that its answer needs."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from toptwo._analysis.options.declared import Options
from toptwo._analysis.question import family_of, parameters_of
from toptwo._data.labels import Label
from toptwo._model.expecting import check_expect, usual_sd
from toptwo._model.families.bounded import Bernoulli
from toptwo._model.margins import Margin, as_shift
from toptwo._model.settings import Settings
from toptwo._utils.spelling import option
from toptwo._utils.validation import Floats


def in_units(margin: float | str, baseline: float) -> float:
    """Return a margin in the results' units. One in percent is a share of the baseline."""
    return baseline * math.expm1(as_shift("margin", margin)) if isinstance(margin, str) else margin


class Law(NamedTuple):
    """A distribution that has only a few values, each with its chance."""

    values: Floats
    chances: Floats

    @classmethod
    def of_two_values(cls, mean: float, sd: float, low: float, high: float) -> Self:
        """Return a distribution of two values that has this mean, and this sd if the bounds allow.

        The values start at the bounds, and move towards the mean until the spread is small enough.
        """
        reach = sd / max(math.sqrt((mean - low) * (high - mean)), 1e-300)
        inset, chance = 0 if reach > 1 - 1e-9 else 1 - reach, (mean - low) / (high - low)
        values = [low + inset * (mean - low), high - inset * (high - mean)]
        return cls(np.array(values), np.array([1 - chance, chance]))

    def moved_by(self, change: float) -> Law:
        """Return the same values, with chances that move the mean by this much if they can."""
        apart = self.values - self.chances @ self.values
        if not (variance := self.chances @ apart**2):
            return self
        chances = (self.chances * (1 + apart * change / variance)).clip(0)
        return Law(self.values, chances / chances.sum())


class Comparison(NamedTuple):
    """The claim that the mean of `high`, plus the shift, is above that of `low`."""

    high: int
    low: int
    shift: float
    lead: float  # the amount by which the claim is true


@dataclass(frozen=True)
class Scenario:
    """The true arms that a plan assumes. The first arm is the baseline.

    If the arms are paired, each of `sds` is that of the difference between two arms on one item.
    """

    settings: Settings
    means: Floats
    sds: Floats
    is_paired: bool

    @classmethod
    def of(cls, options: Options, labels: list[Label], expect: list[float]) -> Self:
        """Return the scenario in which the second arm has the mean to detect."""
        baseline, target, *sd = expect
        means = np.full(len(labels), baseline if options.control is None else target)
        means[:2] = baseline, target
        family, is_paired = family_of(options), bool(options.paired_by)
        margins = options.chosen(["within", "epsilon"])
        if family._is_bounded and any(isinstance(x, str) for x in margins.values()):
            margins = {name: in_units(margin, baseline) for name, margin in margins.items()}
        given = parameters_of(replace(options, **margins), family)
        design = "items" if is_paired else "independent"
        settings = Settings.check(given, labels, family, family._bets, {design})
        if is_paired:
            head_start = Margin(settings.sign * settings.question._within)
            check_expect(
                expect if family._is_scale_free else expect[:2], family, labels, head_start
            )
            if not sd[0] > 0:
                raise ValueError(f"The standard deviation in {option('expect')} must be positive.")
            return cls(settings, means, np.full(len(labels), sd[0]), is_paired)
        sds = np.array([usual_sd(family, mean, labels) for mean in means])
        # The other families fix the standard deviation themselves.
        if sd and sd[0] and (family._is_bounded or family._is_scale_free):
            sds = np.fmin(sds, sd[0])
        return cls(settings, means, sds, is_paired)

    @cached_property
    def shares(self) -> Floats:
        """Each arm's share of the samples. If the arms are paired, each has 1 result per item."""
        if self.is_paired:
            return np.ones(len(self.means))
        split = self.settings.split_shares
        return (
            np.full(len(self.means), 1 / len(self.means)) if split is None else split / split.sum()
        )

    @cached_property
    def hub(self) -> int:
        """The arm that is in every comparison: the control, or else the best."""
        has_control = self.settings.question._control is not None
        return 0 if has_control else int(np.argmax(self.settings.sign * self.means))

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """For each arm other than the hub, the claim that would settle it most easily."""
        settings, found = self.settings, []
        within = settings.question._within
        for arm in np.delete(range(len(self.means)), self.hub).tolist():
            claims = [self._claim(self.hub, arm, settings.epsilon - within)]
            if settings.question._control is not None:
                claims.append(self._claim(arm, self.hub, within))
            found.append(max(claims, key=lambda claim: claim.lead))
        return found

    def _claim(self, better: int, worse: int, shift: float) -> Comparison:
        high, low = (better, worse) if self.settings.maximize else (worse, better)
        return Comparison(high, low, shift, float(self.means[high] - self.means[low] + shift))

    def noises(self, claim: Comparison, size: float) -> tuple[float, float]:
        """Return the variance that each of a claim's arms adds to its lead, at this size."""
        if self.is_paired:
            return self.sds[0] ** 2 / size, 0.0
        high, low = (self.sds[arm] ** 2 / (self.shares[arm] * size) for arm in claim[:2])
        return high, low

    def rough_size(self, z: float) -> float:
        """Return the size at which every comparison's lead is at least `z` standard errors."""
        return max(
            z * z * sum(self.noises(claim, 1)) / claim.lead**2 if claim.lead > 0 else math.inf
            for claim in self.comparisons
        )

    def law_of(self, arm: int) -> Law:
        """Return the distribution of a bounded arm's results."""
        return Law.of_two_values(
            self.means[arm], self.sds[arm], *self.settings.family._mean_range()
        )

    def differences(self, claim: Comparison) -> Law:
        """Return the distribution of the difference between two bounded arms on one item."""
        gap, sd = claim.lead - claim.shift, float(self.sds[0])
        if not isinstance(self.settings.family, Bernoulli):
            low, high = self.settings.family._mean_range()
            return Law.of_two_values(gap, sd, low - high, high - low)
        differing = min(max(sd * sd + gap * gap, abs(gap)), 1)
        chances = [(differing - gap) / 2, 1 - differing, (differing + gap) / 2]
        return Law(np.array([-1.0, 0, 1]), np.array(chances))
