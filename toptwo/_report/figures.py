"""What a report shows of arms that each have a figure of their own, such as a mean."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from toptwo._data.labels import Label
from toptwo._experiment.verdict.verdict import LEADING, RETIRED, Verdict
from toptwo._utils.spelling import option
from toptwo._utils.text import counted, listed, shorten

from . import charts
from .numbers import PERCENT, Scale, level, money

_MOST_SENTENCES = 10  # of one kind


class Layout:
    """The parts of a report that depend on what is known of each arm."""

    def __init__(self, verdict: Verdict, time_unit: str | None) -> None:
        self.verdict = verdict
        low, high = verdict.intervals.T
        with np.errstate(invalid="ignore"):
            self.scale = Scale.of(verdict.estimates, high - low, time_unit)

    def _is_adjusted(self, arms: list[int]) -> bool:
        """Tell whether allowing for items, periods or a covariate changes a mean, as written."""
        verdict, scale = self.verdict, self.scale
        if not (verdict.compares_means and (verdict.design.group or verdict.remarks)):
            return False
        return any(scale(verdict.estimates[arm]) != scale(verdict.means[arm]) for arm in arms)

    def columns(self, arms: list[int]) -> dict[str, list[str]]:
        """Return the table's columns between the arms' names and their statuses."""
        verdict, scale = self.verdict, self.scale
        margin = PERCENT if verdict.is_relative else scale
        has_no_floor = verdict.is_relative and not verdict.compares_means
        intervals = np.where(has_no_floor & (verdict.intervals == 0), -np.inf, verdict.intervals)
        counts, coverage = verdict.counts, verdict.coverage
        found = {"samples": [f"{counts[arm]:,}" for arm in arms]}
        if coverage is None and counts.any():
            found["share"] = [PERCENT(counts[arm] / counts.sum()) for arm in arms]
        elif coverage and coverage.has_gaps:
            found["missing"] = [f"{coverage.missing[arm]:,}" for arm in arms]
        if verdict.prices is not None:
            found["price"] = [money(verdict.prices[arm]) for arm in arms]
        estimates = [scale(verdict.estimates[arm]) for arm in arms]
        if self._is_adjusted(arms):
            found["adjusted"] = estimates
            found[verdict.measure] = [scale(verdict.means[arm]) for arm in arms]
        else:
            found[verdict.measure] = estimates
        if verdict.has_figures:
            found[f"{level(1 - verdict.delta)} interval"] = [
                scale.span(*intervals[a]) for a in arms
            ]
        if verdict.counts_wins:
            for place, name in enumerate(["won", "lost"]):
                found[name] = [
                    f"{verdict.wins[a][place]:,}" if a in verdict.wins else "-" for a in arms
                ]
        if verdict.behind is not None and np.isfinite(verdict.behind).any():
            found["at most behind"] = [margin.at_most(verdict.behind[arm]) for arm in arms]
        if verdict.margins is not None and not np.isnan(verdict.margins).all():
            mark = (
                f"{verdict.mark:g}"
                if verdict.control is None
                else f'"{shorten([verdict.labels[verdict.control]], 16)[0]}"'
            )
            found[f"difference from {mark}"] = [margin.span(*verdict.margins[arm]) for arm in arms]
        if verdict.ranks is not None and len(verdict.labels) > 2:
            spans = (dict.fromkeys(f"{rank:,}" for rank in verdict.ranks[arm]) for arm in arms)
            found["rank"] = list(map(" to ".join, spans))
        return found

    def notes(self, arms: list[int]) -> Iterable[str]:
        """Explain those columns."""
        verdict, notes = self.verdict, []
        if self._is_adjusted(arms):
            what = (
                f"which {groups} each arm met"
                if (groups := verdict.design.groups)
                else "the covariate"
            )
            notes.append(f'"adjusted" allows for {what}. It is a best guess, with no guarantee.')
        if verdict.counts_wins:
            leader = listed([verdict.labels[verdict.reference]])
            opponent = leader if verdict.margins is None else verdict.words.mark
            notes.append(
                f'"won" and "lost" are against {opponent}. '
                'Half of an arm\'s results are at most its "typical result", which may rank the '
                "arms otherwise than their wins do."
            )
        if verdict.margins is not None and not np.isnan(verdict.margins).all():
            side = "above" if verdict.maximize else "below"
            edge = (
                PERCENT(verdict.edge)
                if verdict.is_relative and verdict.edge
                else f"{verdict.edge:g}"
            )
            notes.append(
                (
                    "A difference is one that half of the items reach. "
                    if verdict.counts_wins
                    else ""
                )
                + f"Each difference has a {level(max(1 - 2 * verdict.delta, 0))} interval. "
                f"An arm is in the answer once all of it is {side} {edge}."
            )
        elif verdict.behind is not None and np.isfinite(verdict.behind).any():
            notes.append(
                '"at most behind" is an allowance with which that arm surely wins more than it '
                "loses."
                if verdict.counts_wins
                else '"at most behind" is the most that choosing that arm now could lose against '
                "the best."
            )
        if verdict.ranks is not None and len(verdict.labels) > 2:
            notes.append(
                f"All the ranks hold with {level(max(1 - 2 * verdict.delta, 0))} confidence."
            )
        if verdict.stopped and verdict.answer and verdict.margins is None:
            low, high = verdict.intervals.T
            inside = list(verdict.answer)
            overlap = (low < high[inside].max()) & (high > low[inside].min())
            if np.delete(overlap, [*verdict.answer, *verdict.retired]).any():
                notes.append(
                    "An interval on one arm alone needs more data than a comparison, so the "
                    "intervals may still overlap."
                )
        return notes

    def sizes(self) -> Iterator[str]:
        """Say by how much the arms differ."""
        verdict, scale = self.verdict, self.scale
        if verdict.counts_wins:
            yield from _records(verdict, verdict.design.group)
        elif verdict.margins is not None:
            others = [
                arm for arm in verdict.ranking if arm not in (verdict.control, *verdict.retired)
            ]
            arms = [arm for arm in others if arm in verdict.answer] or others[:1]
            mark = f"{verdict.mark:g}" if verdict.control is None else "the control"
            for arm in arms[:_MOST_SENTENCES]:
                yield _gain(verdict, arm, verdict.mark, mark, scale) + _lift(verdict, arm)
        elif verdict.goal == "best":
            first, second = verdict.ranking[:2]
            if verdict.statuses[second] not in (LEADING, RETIRED):
                name = f"{listed([verdict.labels[second]])}, which comes next"
                yield _gain(verdict, first, verdict.estimates[second], name, scale)
        for arm, winner in list(verdict.beaten_by.items())[:_MOST_SENTENCES]:
            loser, better = (listed([verdict.labels[each]]) for each in (arm, winner))
            yield f"{loser} is cheaper, but is out: {better} is certainly too far ahead of it."
        if (n_more := len(verdict.beaten_by) - _MOST_SENTENCES) > 0:
            yield f"The table says what put out the other {n_more:,}."
        if apart := _apart(verdict):
            shared = verdict.design.group or verdict.design.result
            verb = "shares" if len(apart) == 1 else "share"
            yield (
                f"{listed(verdict.named(apart))} {verb} no {shared} with the other arms, "
                "even through a third arm, so there is nothing to compare. Test them side by side."
            )

    def most_lost(self, margin: str) -> str:
        """Return a clause that says how far the best guess can be from the best."""
        return f"which is at most {margin} behind the best"

    def next_batch(self, plan: Mapping[Label, int]) -> Iterator[str]:
        """Say how to get the planned results."""
        verdict = self.verdict
        yield f'Spend the next {counted(sum(plan.values()), "sample")} as under "next".'
        if verdict.prices is not None:
            cost = float(verdict.prices @ [plan[each] for each in verdict.labels])
            yield f"They will cost about {money(cost)}."
        if any(plan.values()) and not all(map(plan.get, verdict.named(verdict.in_play))):
            yield (
                "An arm in play gets none while closer comparisons need the samples more. To keep "
                f"every one in the batch, add {option('min_share')}."
            )

    def note_on_groups(self) -> str:
        """Explain the table that has a row for each group."""
        figure = f"Each arm's figure is its {self.verdict.measure}."
        if self.verdict.counts_wins:
            return (
                f"{figure} The verdict is about wins on shared items, and the record is that of "
                "the best other arm, against the control or the leader."
            )
        return f"{figure} The change is that of the best other arm, and is only a guess."

    def estimate_chart(self) -> charts.Chart:
        """Return the chart of each arm alone."""
        return charts.estimate_chart(self.verdict)

    def margin_chart(self) -> charts.Chart | None:
        """Return that of the bounds on which the verdict rests, if there is one."""
        return charts.margin_chart(self.verdict)

    def price_chart(self) -> charts.Chart | None:
        """Return that of the arms by price, if there is one."""
        return charts.price_chart(self.verdict)

    def data(self) -> dict[str, list[Any]]:
        """Return the last columns of the table as data, with an entry for each arm."""
        return {} if self.verdict.prices is None else {"price": self.verdict.prices.tolist()}

    def json(self, labels: list[Any], plan: Mapping[Label, int] | None) -> dict[str, Any]:
        """Return any keys of the JSON that only this layout has."""
        return {}


def _records(verdict: Verdict, item: str) -> Iterator[str]:
    """Say how often the arms that matter most were better than their opponents."""
    better, is_best = verdict.words.better, verdict.margins is None
    arms = [arm for arm in verdict.wins if (arm in verdict.answer) != is_best]
    for arm in (arms or list(verdict.wins))[: 1 if is_best else _MOST_SENTENCES]:
        (n_won, n_lost, n_shared), own = verdict.wins[arm], listed([verdict.labels[arm]])
        other = verdict.words.mark
        if is_best:
            own, other, n_won = listed([verdict.labels[verdict.reference]]), own, n_lost
        if n_shared:
            yield f"{own} was {better} than {other} on {n_won:,} of {counted(n_shared, item)}."


def _apart(verdict: Verdict) -> list[int]:
    return list(np.flatnonzero(np.isnan(verdict.estimates) & (verdict.counts > 0)).tolist())


def _gain(verdict: Verdict, arm: int, base: float, name: str, scale: Scale) -> str:
    if not math.isfinite(gap := float(verdict.estimates[arm] - base)):
        return ""
    own = listed([verdict.labels[arm]])
    if abs(gap) <= 1e-12 * abs(base):
        return f"The best guess is that {own} is level with {name}."
    size = scale(abs(gap))
    if verdict.is_rate:
        points = f"{float(f'{100 * abs(gap):.2g}'):g}"
        size = "1 point" if points == "1" else f"{points} points"
    if base > 0 and np.nanmin(verdict.estimates) >= 0:
        size += f" ({PERCENT(abs(gap) / base)})"
    return f"The best guess is that {own} is {size} {'above' if gap > 0 else 'below'} {name}."


def _lift(verdict: Verdict, arm: int) -> str:
    if verdict.lifts is None or verdict.is_relative or not np.isfinite(verdict.lifts[arm]).all():
        return ""
    confidence = level(max(1 - 3 * verdict.delta, 0))
    return f" Its lift is {PERCENT.span(*verdict.lifts[arm])}, with {confidence} confidence."
