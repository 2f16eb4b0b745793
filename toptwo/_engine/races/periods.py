"""A race by periods, between which the means may move. docs/races.rst has the proof."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toptwo._core.support.state import require
from toptwo._engine.families import Bernoulli, Bounded
from toptwo._engine.goals.best_arm import BestArm
from toptwo._engine.goals.standing import Indices, Standing
from toptwo._engine.labels import Label
from toptwo._engine.settings import Settings
from toptwo._engine.summaries import Summaries, add_up
from toptwo._engine.thresholds import union_level
from toptwo._utils.validation import MAX_SAMPLES, Floats

from .tournament import Tournament

MAX_CELLS = 10_000_000  # periods times arms

_CENTRES = np.linspace(0, 1, 5)  # about which one arm's spread is measured, each with its share
_BISECTIONS = 45


class Cells(NamedTuple):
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


class PeriodExperiment(Tournament):
    """The state behind a `PeriodRace`."""

    unit = "periods"

    def __init__(self, parameters: dict[str, Any], labels: list[Label], settings: Settings) -> None:
        super().__init__(parameters, labels, settings)
        self.low, self.high = settings.family._mean_range()
        self.width, self.sign = self.high - self.low, 1 if settings.maximize else -1
        self.names: list[str] = []
        self._table = np.zeros((4, 0, len(labels)))  # with room to grow
        self._totals = np.zeros((2, len(labels)))  # each arm's count and scaled sum
        self._rows: dict[int, tuple[int, Sums]] = {}  # by arm: its pairs, as of so many periods
        self._bets, self._log_priors = np.array(settings.bets.sizes), np.log(settings.bets.weights)
        self._psi = -np.log1p(-self._bets) - self._bets

    def cells(self, start: int = 0, arms: Any = slice(None)) -> Cells:
        """Return the periods from one on."""
        return Cells._make(self._table[:, start : len(self.names), arms])

    def tell(self, rows: Summaries, periods: NDArray[Any], names: list[str]) -> None:
        """Add whole periods, from rows that give their places among `names`, and test once."""
        n_arms = len(self.labels)
        if (len(self.names) + len(names)) * n_arms > MAX_CELLS:
            raise ValueError(f"The periods times the arms are over the limit of {MAX_CELLS:,}.")
        self.check_limit(rows.counts.sum())
        rows = rows._replace(arms=periods.astype(np.intp) * n_arms + rows.arms)
        if isinstance(self.settings.family, Bernoulli):  # whose means fix their variances
            rows = rows._replace(variances=np.full(len(periods), math.inf))
        totals = add_up(rows, Bounded(self.low, self.high))
        table = np.zeros((4, len(names) * n_arms))
        table[:, totals.arms] = totals[1:]
        self._append(table.reshape(4, len(names), n_arms), names)
        if len(totals.arms):
            self.judge()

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
        if start < len(self.names):
            own, others = self.cells(start, [arm]), self.cells(start)
            matches = np.minimum(own.counts, others.counts)
            new = add_periods(
                matches,
                own.means - others.means,
                own.roundings + others.roundings,
                own.spread(matches) + others.spread(matches),
            )
            before = Sums._make(np.add(before, new))
            self._rows[arm] = len(self.names), before
        return before

    def _log_wealth(self, gain: Floats, spread: Floats) -> Floats:
        exponents = gain[..., None] * self._bets - spread[..., None] * self._psi
        return np.asarray(np.logaddexp.reduce(exponents + self._log_priors, axis=-1))

    def duels(self, arm: int, others: Indices, lenient: bool, direction: int) -> Floats:
        """See `Tournament`."""
        return self._log_wealth(
            *self._gains(arm, others, lenient * self.settings.epsilon, direction)
        )

    def _gains(self, arm: int, others: Any, epsilon: float, direction: int) -> tuple[Any, Any]:
        weight, gain, slack, spread = (each[others] for each in self.pairs(arm))
        return direction * self.sign * gain - slack + weight * (epsilon / self.width), spread

    def _pair(self, first: int, second: int, epsilon: float) -> tuple[Any, Any]:
        if second in self._rows:  # so that each arm against one takes one row
            return self._gains(second, first, epsilon, -1)
        return self._gains(first, second, epsilon, 1)

    def duel(self, first: int, second: int, epsilon: float) -> float:
        """See `Design`."""
        return float(self._log_wealth(*self._pair(first, second, epsilon)))

    def leads(self, arm: int, others: Indices) -> Floats:
        """See `Duels`."""
        return self.sign * self.pairs(arm).gain[others]

    def parts(self, first: int, second: int, epsilon: float) -> tuple[float, float]:
        """See `Design`."""
        gain, spread = self._pair(first, second, epsilon)
        bet = min(gain / (gain + spread), self._bets.max()) if gain > 0 else 0
        won, counts = bet * gain + (math.log1p(-bet) + bet) * spread, self._totals[0]
        share = counts[second] / (counts[first] + counts[second])
        return won * share, won * (1 - share)

    def merits(self, arms: Indices) -> Floats:
        """See `Tournament`. Pooled means would mislead, so each arm is measured against one."""
        counts = self._totals[0, arms]
        most_seen = arms[np.lexsort([self._precedence[arms], -counts])[0]]
        weight, gain, *_ = (each[arms] for each in self.pairs(most_seen))
        return np.where(weight > 0, np.round(-self.sign * gain / weight.clip(1), 13), -np.inf)

    def counts(self) -> NDArray[np.int64]:
        """See `Design`."""
        return np.array(self._totals[0], np.int64)

    def means(self) -> Floats:
        """See `Design`."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.low + self.width * self._totals[1] / self._totals[0])

    def allocation(self) -> Floats:
        """See `Design`. One arm is in every comparison, and so gets more."""
        shares = super().allocation()
        aim = self.settings.aim
        if (hub := self.leader() if isinstance(aim, BestArm) else aim._control) is not None:
            shares[hub] *= math.sqrt(max(len(self.in_play()) - 1, 1))
        return np.asarray(shares / shares.sum())

    def _radius(self, sums: Sums, spreads: Floats, level: float) -> Floats:
        """Return how far a weighted mean may be off. Each row of `spreads` has an equal share."""
        near, far = np.zeros_like(sums.weight), 2 * sums.weight
        for _ in range(_BISECTIONS):
            wealth = np.logaddexp.reduce(self._log_wealth(middle := (near + far) / 2, spreads))
            is_rejected = wealth > level + math.log(len(spreads))
            near, far = np.where(is_rejected, near, middle), np.where(is_rejected, middle, far)
        return np.where(sums.weight > 0, (far + sums.slack) / sums.weight.clip(1), math.inf)

    def mean_bounds(self, cells: Cells, matches: Floats, level: float) -> Floats:
        """Return bounds on the periods' true means, averaged with these weights."""
        about = [
            add_periods(matches, cells.means - centre, cells.roundings, cells.spread(matches))
            for centre in _CENTRES
        ]
        radius = self._radius(about[0], np.array([each.spread for each in about]), level)
        mean = about[0].gain / about[0].weight.clip(1)
        scaled: Floats = np.column_stack([mean - radius, mean + radius]).clip(0, 1)
        return self.low + self.width * scaled

    def intervals(self) -> Floats:
        """See `Design`."""
        level = union_level(self.settings.delta, 2 * len(self.labels))
        return self.mean_bounds(cells := self.cells(), cells.counts, level)

    def difference_bounds(self, reference: int, level: float) -> Floats:
        """See `Tournament`."""
        sums = self.pairs(reference)
        gap, radius = -sums.gain / sums.weight.clip(1), self._radius(sums, sums.spread[None], level)
        scaled: Floats = np.column_stack([gap - radius, gap + radius]).clip(-1, 1)
        return self.width * scaled

    def reference_bounds(self, reference: int, level: float) -> Floats:
        """See `Tournament`."""
        own = self.cells(0, [reference])
        return self.mean_bounds(own, np.minimum(own.counts, self.cells().counts), level)

    def get_state(self) -> dict[str, Any]:
        """See `Design`."""
        return {
            "arms": self.labels,
            "bets": self.settings.bets._asdict(),
            "periods": list(self.names),
            "cells": np.ravel(self.cells()),
            "standing": self.standing.get_state(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        """Fill a new race from what `get_state` returned."""
        names = list(map(str, state["periods"]))
        table = np.reshape(state["cells"], (4, len(names), len(self.labels)))
        require("cells", np.all((table >= 0) & (table <= MAX_SAMPLES)) and np.all(table[1] < 1.001))
        self._append(table, names)
        self.standing = Standing.from_state(state["standing"], len(self.labels))
