"""A race by periods, between which the means may move. docs/races.rst has the proof."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toptwo._core.support.state import State, require
from toptwo._data.adjusting import adjusted_means, adjusted_means_of_table
from toptwo._data.labels import Label
from toptwo._designs.split import split_by_period
from toptwo._experiment.experiment import Coverage
from toptwo._model.entries import Batch
from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.families.thresholds import union_level
from toptwo._model.settings import Settings
from toptwo._model.summaries import Summaries, add_up
from toptwo._utils.validation import MAX_ARMS, MAX_SAMPLES, Floats

from .tournament import Tournament

MAX_TALLIES = 10_000_000  # periods times arms

_CENTRES = np.linspace(0, 1, 5)  # about which one arm's spread is measured, each with its share
_BISECTIONS = 45
_FEW_ARMS = 200  # for which a direct solve is quicker than iterations


class Tallies(NamedTuple):
    """Arrays whose first axis is the periods. Results are scaled to [0, 1]."""

    counts: Floats
    means: Floats
    roundings: Floats
    variances: Floats  # with divisor n

    def spread(self, matches: Floats) -> Floats:
        """Return the variance of a group's mean, when the results make so many groups."""
        groups = matches.clip(1)
        size, n_larger = np.divmod(np.maximum(self.counts, groups), groups)
        inverse = (n_larger / (size + 1) + (groups - n_larger) / size) / groups
        share: Floats = (self.counts * inverse - 1).clip(0) / (self.counts - 1).clip(1)
        return self.variances * share


class Sums(NamedTuple):
    """What the periods add up to, for each of some comparisons."""

    weight: Floats  # m
    gain: Floats
    slack: Floats  # the most by which rounding may have moved the gain
    spread: Floats  # V


def add_periods(matches: Floats, gaps: Floats, roundings: Floats, spreads: Floats) -> Sums:
    """Return the sums over the first axis."""
    terms = np.ones(1), gaps, roundings, (np.abs(gaps) + roundings) ** 2 + spreads
    return Sums._make((matches * each).sum(axis=0) for each in terms)


class Periods(Tournament):
    """The state behind a `PeriodRace`."""

    design = unit = "periods"

    most_arms_ranked_in_pairs = MAX_ARMS  # an arm's own mean depends on which periods it met

    def __init__(self, parameters: dict[str, Any], labels: list[Label], settings: Settings) -> None:
        super().__init__(parameters, labels, settings)
        self.low, self.high = settings.family._mean_range()
        self.width, self.sign = self.high - self.low, settings.sign
        self.names: list[str] = []
        self.n_judged = 0  # periods: all of them, but for any that came after the stop
        self._table = np.zeros((4, 0, len(labels)))  # with room to grow
        self._totals = np.zeros((2, len(labels)))  # each arm's count and scaled sum
        self._rows: dict[int, tuple[int, Sums]] = {}  # by arm: its pairs, as of so many periods
        self._bets, self._log_priors = np.array(settings.bets.sizes), np.log(settings.bets.weights)
        self._psi = -np.log1p(-self._bets) - self._bets

    def tallies(self, start: int = 0, arms: Any = slice(None)) -> Tallies:
        """Return the periods that are evidence, from one on."""
        return Tallies._make(self._table[:, start : self.n_judged, arms])

    def tell(self, rows: Summaries, periods: NDArray[Any], names: list[str]) -> None:
        """Add whole periods, from rows that give their places among `names`, and test once."""
        n_arms = len(self.labels)
        if (len(self.names) + len(names)) * n_arms > MAX_TALLIES:
            raise ValueError(f"The periods times the arms are over the limit of {MAX_TALLIES:,}.")
        self.check_limit(rows.counts.sum())
        rows = rows._replace(arms=periods.astype(np.intp) * n_arms + rows.arms)
        if isinstance(self.settings.family, Bernoulli):  # whose means fix their variances
            rows = rows._replace(variances=np.full(len(periods), math.inf))
        totals = add_up(rows, Bounded(self.low, self.high))
        table = np.zeros((4, len(names) * n_arms))
        table[:, totals.arms] = totals[1:]
        self._append(table.reshape(4, len(names), n_arms), names)
        if self.goal.winner < 0:
            self.n_judged = len(self.names)
            if (shares := self.settings.split_shares) is not None:
                self.note_split(split_by_period(self.tallies().counts, shares, self.labels))
            if len(totals.arms):
                self.judge()

    def tell_results(self, batch: Batch, periods: NDArray[Any], names: list[str]) -> None:
        """Do the same with single results."""
        zeros, rewards = np.zeros(len(batch.arms)), self.clipped(batch.rewards, batch.counts)
        self.tell(Summaries(batch.arms, batch.counts, rewards, zeros, zeros), periods, names)

    def _append(self, table: Floats, names: list[str]) -> None:
        start, end = len(self.names), len(self.names) + len(names)
        if end > self._table.shape[1]:
            room = np.zeros((4, max(start // 2, len(names)), len(self.labels)))
            self._table = np.concatenate([self._table, room], axis=1)
        self._table[:, start:end] = table
        self._totals += table[0].sum(axis=0), (table[0] * table[1]).sum(axis=0)
        self.names += names

    def pairs(self, arm: int) -> Sums:
        """Return the sums for this arm less each arm."""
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

    def _gain(self, first: int, second: int, shift: float) -> tuple[Any, Any]:
        """Return a comparison's G, with any rounding against it, and its V."""
        # From the side that is in many comparisons, so that they all take one row.
        is_turned = second in self._rows or second == self.settings.question._control
        row, other = (second, first) if is_turned else (first, second)
        weight, gain, slack, spread = (each[other] for each in self.pairs(row))
        gain *= -self.sign if is_turned else self.sign
        return gain - slack + weight * (shift / self.width), spread

    def duel(self, first: int, second: int, shift: float) -> float:
        """See `Tournament`."""
        return float(self._log_wealth(*self._gain(first, second, shift)))

    def lead(self, first: int, second: int, shift: float) -> float:
        """See `Tournament`."""
        return float(self._gain(first, second, shift)[0])

    def best_evidence(self, first: int, second: int, shift: float) -> tuple[float, float]:
        """See `Experiment`."""
        gain, spread = self._gain(first, second, shift)
        bet = min(gain / (gain + spread), self._bets.max()) if gain > 0 else 0
        won, counts = bet * gain + (math.log1p(-bet) + bet) * spread, self._totals[0]
        share = counts[second] / (counts[first] + counts[second])
        return won * share, won * (1 - share)

    def merits(self) -> Floats:
        """See `Experiment`."""
        return self.comparable(self.estimates(), self.low)

    def judged_counts(self) -> Floats:
        """See `Tournament`."""
        return np.asarray(self._totals[0] - self._table[0, self.n_judged : len(self.names)].sum(0))

    def counts(self) -> NDArray[np.int64]:
        """See `Experiment`."""
        return np.array(self._totals[0], np.int64)

    def means(self) -> Floats:
        """See `Experiment`."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.low + self.width * self._totals[1] / self._totals[0])

    def estimates(self) -> Floats:
        """See `Experiment`."""
        counts, means, *_ = self.tallies()
        if len(self.labels) <= _FEW_ARMS and counts.all(axis=1).any():
            return self.low + self.width * adjusted_means_of_table(counts, means)
        periods, arms = np.nonzero(counts)
        rows = Batch(arms, self.low + self.width * means[periods, arms], counts[periods, arms])
        return adjusted_means(rows, periods, len(self.labels), by_size=True)

    def allocation(self) -> Floats:
        """See `Experiment`. One arm is in every comparison, and so gets more."""
        shares = super().allocation()
        if self.settings.split_shares is not None:
            return shares
        question = self.settings.question
        hub = self.leader() if question._is_best_arm else question._control
        if hub is not None:
            shares[hub] *= math.sqrt(max(len(self.in_play()) - 1, 1))
        return np.asarray(shares / shares.sum())

    def coverage(self) -> Coverage:
        """See `Experiment`."""
        counts, means, *_ = self.tallies()
        return Coverage(
            len(counts),
            int(counts.all(axis=1).sum()),
            tuple((counts == 0).sum(axis=0).tolist()),
            True,
            tuple(self.names[: self.n_judged]),
            np.where(counts > 0, self.low + self.width * means, np.nan),
        )

    def in_units(self, further: Floats) -> float | None:
        """See `Experiment`."""
        return float(np.ceil(np.ceil(further.sum()) * len(self.names) / self.n_samples))

    def _radius(self, sums: Sums, spreads: Floats, level: float) -> Floats:
        """Return how far a weighted mean may be off. Each row of `spreads` has an equal share."""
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

    def _intervals(self) -> Floats:
        level = union_level(self.settings.delta, 2 * len(self.labels))
        return self.mean_bounds(tallies := self.tallies(), tallies.counts, level)

    def difference_bounds(self, reference: int, level: float) -> Floats:
        """See `Race`."""
        sums = self.pairs(reference)
        gap, radius = -sums.gain / sums.weight.clip(1), self._radius(sums, sums.spread[None], level)
        scaled: Floats = np.column_stack([gap - radius, gap + radius]).clip(-1, 1)
        return self.width * scaled

    def reference_bounds(self, reference: int, level: float) -> Floats:
        """See `Race`."""
        own = self.tallies(0, [reference])
        return self.mean_bounds(own, np.minimum(own.counts, self.tallies().counts), level)

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        cells = self._table[:, : len(self.names)].ravel()
        own = {"periods": list(self.names), "n_judged": self.n_judged, "cells": cells}
        return super().get_state() | own

    def set_state(self, state: State) -> None:
        """See `Saves`."""
        names = list(map(str, state["periods"]))
        table = np.reshape(state["cells"], (4, len(names), len(self.labels)))
        require("cells", np.all((table >= 0) & (table <= MAX_SAMPLES)) and np.all(table[1] < 1.001))
        require("n_judged", state["n_judged"] in range(len(names) + 1))
        self._append(table, names)
        self.n_judged = state["n_judged"]
        super().set_state(state)
