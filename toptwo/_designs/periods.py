"""A race by periods, between which the means may move. docs/races.rst has the proof."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from toptwo._core.support.state import State, require
from toptwo._data.adjusting import adjusted_means, adjusted_means_of_table
from toptwo._data.groups import Groups
from toptwo._data.labels import Label, check_arms
from toptwo._data.moments import Moments
from toptwo._data.results import Results
from toptwo._designs.split import split_by_period
from toptwo._experiment.comparer import Comparer, MarginTest, PeriodMeans, Vocabulary
from toptwo._model.errors import NoProof
from toptwo._model.expecting import aimed_at
from toptwo._model.families.base import _Family
from toptwo._model.families.bets import PERIOD_BETS
from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.margins import Margin
from toptwo._model.settings import Settings
from toptwo._model.summaries import add_up
from toptwo._utils.text import counted
from toptwo._utils.validation import MAX_ARMS, MAX_SAMPLES, Floats

from .covariates import SLOPES, average_evidence
from .tournament import Tournament, as_merits

MAX_TALLIES = 10_000_000  # periods times arms

# One arm's spread is measured about each of these points, and each gets an equal share of the
# mixture's weight.
_CENTRES = np.linspace(0, 1, 5)
_BISECTIONS = 45
# A relative margin is capped where it would put an arm at this many times the other arm's mean. A
# larger factor would only add to the spread.
_FAR_AHEAD = 3
_FEW_ARMS = 200  # up to this many arms, a direct solve is quicker than iterating


class Tallies(NamedTuple):
    """Arrays whose first axis is the periods. Results are scaled to [0, 1]."""

    counts: Floats
    means: Floats
    roundings: Floats
    variances: Floats  # with divisor n

    def spread(self, matches: Floats) -> Floats:
        """Return the variance of a group's mean, if a period's results form `matches` groups.

        To compare arms with unequal counts, each result of the smaller arm is matched with the mean
        of a group of the larger arm's results.
        """
        groups = matches.clip(1)
        size, n_larger = np.divmod(np.maximum(self.counts, groups), groups)
        inverse = (n_larger / (size + 1) + (groups - n_larger) / size) / groups
        share: Floats = (self.counts * inverse - 1).clip(0) / (self.counts - 1).clip(1)
        return self.variances * share


class Sums(NamedTuple):
    """Sums over the periods, with an entry for each comparison. docs/races.rst has the symbols."""

    weight: Floats  # m, the number of matched differences
    gain: Floats  # G, the sum of those differences
    slack: Floats  # the most by which rounding may have moved the gain
    spread: Floats  # V, the sum of their squares, averaged over the ways to match


def add_periods(matches: Floats, gaps: Floats, roundings: Floats, spreads: Floats) -> Sums:
    """Return the sums over the first axis."""
    terms = np.ones(1), gaps, roundings, (np.abs(gaps) + roundings) ** 2 + spreads
    return Sums._make((matches * each).sum(axis=0) for each in terms)


def check_settings(
    given: Mapping[str, Any], labels: list[Label], family: _Family, traits: Set[str]
) -> Settings:
    """Return the settings of a race by periods, with its own bets."""
    settings = Settings.check(given, labels, family, PERIOD_BETS, {"periods", *traits})
    if settings.effect is not None:
        # Each result of the smaller arm is set against the mean of several of the larger's.
        shares = settings.split_shares
        balance = 1 if shares is None else shares.min() / shares.max()
        odds = settings.effect.slope(family) / (1 + balance)
        settings.bets = aimed_at(PERIOD_BETS, odds / (1 + odds))
    return settings


class Periods(Comparer):
    """Each arm's count, mean and variance in each period."""

    saved_as = "periods"
    words = Vocabulary(
        "periods",
        group="period",
        groups="periods",
        claim_ending=" within periods",
        own_figure=" over all periods",
    )
    most_arms_ranked_in_pairs = MAX_ARMS  # an arm's own mean depends on which periods it met

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.tournament, labels = Tournament(self, settings), self.labels
        self.arms, self.goal = self.tournament.arms, self.tournament.goal
        # The moments of the results and the covariate, of shape (periods, arms). They are never
        # saved.
        self._covariates: Moments | None = None
        self.low, self.high = settings.family._mean_range()
        self.width, self.sign = self.high - self.low, settings.sign
        self.names: list[str] = []
        self.n_judged = 0  # the number of periods that are evidence: all but any after the stop
        self._table = np.zeros((4, 0, len(labels)))  # with room to grow
        self._totals = np.zeros((2, len(labels)))  # each arm's count and scaled sum
        # A cache of `pairs`. For each arm, it has the number of periods covered, and their sums.
        self._rows: dict[int, tuple[int, Sums]] = {}
        self._bets, self._log_priors = np.array(settings.bets.sizes), np.log(settings.bets.weights)
        self._psi = -np.log1p(-self._bets) - self._bets

    @classmethod
    def of(cls, results: Results, settings: Settings) -> Self:
        """Return a race that has tested the stopping rule once on all these periods."""
        race = cls(settings)
        if results.covariate is not None:
            assert results.period is not None
            shape = len(results.period.labels), len(race.labels)
            cells = results.period.codes.astype(np.intp) * shape[1] + results.arm
            counted = replace(results, value=settings.family._as_counted(results.value))
            found = Moments.of(cells, math.prod(shape), counted, (race.low, race.high))
            race._covariates = Moments._make(each.reshape(shape) for each in found)
        race.tell(results)
        return race

    @classmethod
    def restore(cls, given: Mapping[str, Any], family: _Family, state: State) -> Self:
        """See `Comparer`."""
        settings = check_settings(given, check_arms(state["arms"]), family, {"estimator"})
        settings.set_state(state, has_bounded_bets=True)
        (race := cls(settings)).set_state(state)
        return race

    def tallies(self, start: int = 0, arms: Any = slice(None)) -> Tallies:
        """Return the tallies of the periods that are evidence, from the period `start` on."""
        return Tallies._make(self._table[:, start : self.n_judged, arms])

    def tell(self, rows: Results) -> None:
        """Add whole periods, and test the rule once."""
        assert rows.period is not None
        n_arms, (names, periods) = len(self.labels), rows.period
        if (len(self.names) + len(names)) * n_arms > MAX_TALLIES:
            raise NoProof(f"The periods times the arms are over the limit of {MAX_TALLIES:,}.")
        self.check_limit(rows.count.sum())
        rows, variances = self.clipped(rows), rows.variance
        if isinstance(self.settings.family, Bernoulli):  # a Bernoulli mean fixes the variance
            variances = np.full(len(rows), math.inf)
        cells = periods.astype(np.intp) * n_arms + rows.arm
        rows = Results(cells, rows.value, rows.count, variance=variances, rounding=rows.rounding)
        totals = add_up(rows, Bounded(self.low, self.high))
        table = np.zeros((4, len(names) * n_arms))
        table[:, totals.arm] = totals.count, totals.value, totals.roundings, totals.variances
        self._append(table.reshape(4, len(names), n_arms), list(names))
        if self.goal.winner < 0:
            self.n_judged = len(self.names)
            if (shares := self.settings.split_shares) is not None:
                doubt = split_by_period(self.tallies().counts, shares, self.labels)
                self.doubts.renew("split", doubt)
            if len(totals):
                self.test_again()

    def tell_period(self, results: Results) -> None:
        """Add one whole period, named by its number, and test the stopping rule once."""
        period = Groups([str(len(self.names) + 1)], np.zeros(len(results), np.intp))
        self.tell(replace(results, period=period))

    def test_again(self) -> None:
        """See `Comparer`."""
        self.tournament.test()

    def ranks_test(self, n_claims: int) -> Callable[[int, int], bool]:
        """See `Comparer`."""
        return self.tournament.ranks_test(n_claims)

    def margin_test(self, is_ratio: bool) -> MarginTest:
        """See `Comparer`."""
        return self.tournament.margin_test(is_ratio)

    def _append(self, table: Floats, names: list[str]) -> None:
        start, end = len(self.names), len(self.names) + len(names)
        if end > self._table.shape[1]:
            room = np.zeros((4, max(start // 2, len(names)), len(self.labels)))
            self._table = np.concatenate([self._table, room], axis=1)
        self._table[:, start:end] = table
        self._totals += table[0].sum(axis=0), (table[0] * table[1]).sum(axis=0)
        self.names += names

    def pairs(self, arm: int) -> Sums:
        """Return the sums for the difference between this arm and each arm."""
        start, before = self._rows.get(arm, (0, Sums._make(np.zeros((4, len(self.labels))))))
        if start < self.n_judged:
            own, others = self.tallies(start, [arm]), self.tallies(start)
            matches = np.minimum(own.counts, others.counts)
            new = add_periods(
                matches,
                own.means - others.means,
                own.roundings + others.roundings,
                own.spread(matches) + others.spread(matches),
            )
            before = Sums._make(np.add(before, new))
            self._rows[arm] = self.n_judged, before
        return before

    def _log_wealth(self, gain: Floats, spread: Floats) -> Floats:
        exponents = gain[..., None] * self._bets - spread[..., None] * self._psi
        return np.asarray(np.logaddexp.reduce(exponents + self._log_priors, axis=-1))

    def _gains(self, first: int, second: int, margin: Margin) -> list[tuple[Any, Any]]:
        """Return a comparison's G and V, as in `Sums`, for each slope of the covariate.

        G includes the head start, and is lowered by the most that rounding could have added to it.
        """
        if self._covariates is not None or (margin.is_ratio and margin.shift):
            return self._adjusted_gains(first, second, margin)
        # Take the sums from the side of the arm that is in many comparisons, such as the control,
        # so that one cached call of `pairs` serves them all.
        is_turned = second in self._rows or second == self.settings.question._control
        row, other = (second, first) if is_turned else (first, second)
        weight, gain, slack, spread = (each[other] for each in self.pairs(row))
        gain *= -self.sign if is_turned else self.sign
        return [(gain - slack + weight * (margin.shift / self.width), spread)]

    def _moments(self, arm: int) -> Moments:
        if self._covariates is not None:
            return Moments._make(each[:, arm] for each in self._covariates)
        counts, means, roundings, variances = self.tallies(0, arm)
        return Moments(counts, means, zeros := 0 * means, variances, zeros, zeros, roundings)

    def _adjusted_gains(self, first: int, second: int, margin: Margin) -> list[tuple[Any, Any]]:
        """Return what `_gains` does, for a relative margin or a covariate, which `pairs` lacks."""
        high, low = map(self._moments, (first, second)[:: self.sign])
        matches, found = np.minimum(high.counts, low.counts), []
        factor, extra = margin.head_start(self.low, self.high)
        behind = float(matches @ low.x) / max(float(matches @ high.x), 1e-300)
        factor = min(factor, max(_FAR_AHEAD * behind, 1))
        for slope in (0.0,) if self._covariates is None else SLOPES:
            spreads = (
                Tallies(own.counts, own.x, own.roundings, own.variances(times, slope))
                for own, times in ((high, factor), (low, 1))
            )
            gaps = factor * high.x - low.x - slope * (high.c - low.c)
            slack = factor * high.roundings + low.roundings
            sums = add_periods(matches, gaps, slack, np.add(*(x.spread(matches) for x in spreads)))
            scale = 1 + slope  # a matched difference is at least -(1 + slope), whatever the factor
            gain = sums.gain - sums.slack + sums.weight * extra
            found.append((gain / scale, sums.spread / scale**2))
        return found

    def _gain(self, first: int, second: int, margin: Margin) -> tuple[Any, Any]:
        """Return G and V at the slope that is nearest to the regression's."""
        slope = 0 if self._covariates is None else self._covariates.regression()[0]
        return self._gains(first, second, margin)[np.abs(np.subtract(SLOPES, slope)).argmin()]

    def log_evidence(self, first: int, second: int, margin: Margin) -> float:
        """See `Pairwise`."""
        gains = self._gains(first, second, margin)
        return average_evidence([float(self._log_wealth(*each)) for each in gains])

    def lead(self, first: int, second: int, margin: Margin) -> float:
        """See `Pairwise`."""
        return float(self._gain(first, second, margin)[0])

    def best_evidence(self, first: int, second: int, shift: float) -> tuple[float, float]:
        """See `Comparer`."""
        gain, spread = self._gain(first, second, self.settings.margin(shift))
        bet = min(gain / (gain + spread), self._bets.max()) if gain > 0 else 0
        won, counts = bet * gain + (math.log1p(-bet) + bet) * spread, self._totals[0]
        share = counts[second] / (counts[first] + counts[second])
        return won * share, won * (1 - share)

    def merits(self) -> Floats:
        """See `Comparer`."""
        return as_merits(self.estimates(), self.low, self.sign)

    def judged_counts(self) -> Floats:
        """See `Pairwise`."""
        return np.asarray(self._totals[0] - self._table[0, self.n_judged : len(self.names)].sum(0))

    def counts(self) -> NDArray[np.int64]:
        """See `Comparer`."""
        return np.array(self._totals[0], np.int64)

    def means(self) -> Floats:
        """See `Comparer`."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.low + self.width * self._totals[1] / self._totals[0])

    def estimates(self) -> Floats:
        """See `Comparer`."""
        counts, means, *_ = self.tallies()
        if self._covariates is not None:
            means = self._covariates.adjusted()
        if len(self.labels) <= _FEW_ARMS and counts.all(axis=1).any():
            return self.low + self.width * adjusted_means_of_table(counts, means)
        periods, arms = cells = np.nonzero(counts)
        values, groups = self.low + self.width * means[cells], Groups(self.names, periods)
        rows = Results(arms, values, counts[cells], period=groups)
        return adjusted_means(rows, len(self.labels), by_size=True)

    def allocation(self, shares: Floats, leader: int | None) -> Floats:
        """See `Comparer`. The leader or control is in every comparison, so it gets more units."""
        question = self.settings.question
        hub = leader if question._is_best_arm else question._control
        if hub is not None and self.settings.split_shares is None:
            shares[hub] *= math.sqrt(max(int(np.count_nonzero(shares)) - 1, 1))
        return shares

    def scope(self) -> Iterator[str]:
        """See `Comparer`."""
        yield (
            f"The arms are compared within each of {counted(self.n_judged, 'period')}, and the "
            "claim assumes that their true order is the same in every one."
        )

    def period_means(self) -> PeriodMeans:
        """See `Comparer`."""
        counts, means, *_ = self.tallies()
        found = np.where(counts > 0, self.low + self.width * means, np.nan)
        return PeriodMeans(tuple(self.names[: self.n_judged]), found)

    def in_groups(self, further: Floats) -> float | None:
        """See `Comparer`."""
        return float(np.ceil(np.ceil(further.sum()) * len(self.names) / self.n_samples))

    def _radius(self, sums: Sums, spreads: Floats, level: float) -> Floats:
        """Return how far a weighted mean may be from the truth, at this level of evidence.

        The wealth is averaged over the rows of `spreads`.
        """
        near, far = np.zeros_like(sums.weight), 2 * sums.weight
        for _ in range(_BISECTIONS):
            wealth = np.logaddexp.reduce(self._log_wealth(middle := (near + far) / 2, spreads))
            is_rejected = wealth > level + math.log(len(spreads))
            near, far = np.where(is_rejected, near, middle), np.where(is_rejected, middle, far)
        return np.where(sums.weight > 0, (far + sums.slack) / sums.weight.clip(1), math.inf)

    def mean_bounds(self, tallies: Tallies, matches: Floats, level: float) -> Floats:
        """Return bounds on the periods' true means, averaged with these weights."""
        about = [
            add_periods(matches, tallies.means - centre, tallies.roundings, tallies.spread(matches))
            for centre in _CENTRES
        ]
        radius = self._radius(about[0], np.array([each.spread for each in about]), level)
        mean = about[0].gain / about[0].weight.clip(1)
        scaled: Floats = np.column_stack([mean - radius, mean + radius]).clip(0, 1)
        return self.low + self.width * scaled

    def arm_bounds(self, level: float) -> Floats:
        """See `Comparer`. Like the other bounds, these make no use of a covariate."""
        return self.mean_bounds(tallies := self.tallies(), tallies.counts, level)

    def difference_bounds(self, reference: int, n_claims: int) -> Floats:
        """See `Comparer`."""
        sums, level = self.pairs(reference), self.level(n_claims)
        gap, radius = -sums.gain / sums.weight.clip(1), self._radius(sums, sums.spread[None], level)
        scaled: Floats = np.column_stack([gap - radius, gap + radius]).clip(-1, 1)
        return self.width * scaled

    def reference_bounds(self, reference: int, level: float) -> Floats:
        """See `Comparer`."""
        own = self.tallies(0, [reference])
        return self.mean_bounds(own, np.minimum(own.counts, self.tallies().counts), level)

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        cells = self._table[:, : len(self.names)].ravel()
        own = {"periods": list(self.names), "n_judged": self.n_judged, "cells": cells}
        return super().get_state() | self.tournament.get_state() | own

    def set_state(self, state: State) -> None:
        """See `Saves`."""
        names = list(map(str, state["periods"]))
        table = np.reshape(state["cells"], (4, len(names), len(self.labels)))
        require("cells", np.all((table >= 0) & (table <= MAX_SAMPLES)) and np.all(table[1] < 1.001))
        require("n_judged", state["n_judged"] in range(len(names) + 1))
        self._append(table, names)
        self.n_judged = state["n_judged"]
        self.tournament.rank()
        super().set_state(state)
        if not self.tournament.restore(state):
            self.test_again()
