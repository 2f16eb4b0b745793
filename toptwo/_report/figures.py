"""Lays out the arms of a report when each has a figure of its own, such as a mean."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from toptwo._data.labels import Label
from toptwo._experiment.verdict.verdict import Verdict
from toptwo._utils.spelling import option
from toptwo._utils.text import counted, listed, shorten
from toptwo._utils.validation import Floats

from . import charts
from .numbers import PERCENT, Scale, confidence, money

NOTE_ON_LIFTS = "A lift is relative: a rise from 10% to 11% is a lift of 10%, or 1 point."
_MOST_SENTENCES = 10  # of one kind


class Change(NamedTuple):
    """Each arm's change from the control or value, as a lift or as a difference."""

    name: str
    guesses: Floats
    bounds: Floats
    scale: Scale

    @property
    def is_lift(self) -> bool:
        """Whether the figures are shares of the control or value."""
        return self.name == "lift"


class Layout:
    """The parts of a report that depend on what is known of each arm."""

    def __init__(self, verdict: Verdict, time_unit: str | None) -> None:
        self.verdict = verdict
        low, high = verdict.intervals.T
        with np.errstate(invalid="ignore"):
            self.scale = Scale.of(verdict.estimates, high - low, time_unit)
            if verdict.is_rate:
                self.scale = Scale.of_rates(verdict.estimates, high - low)

    def change(self) -> Change:
        """Return the lifts, or the differences where lifts might not agree with the verdict."""
        verdict = self.verdict
        assert verdict.margins is not None
        if verdict.is_relative:
            return Change("lift", verdict.best_lifts, verdict.margins, PERCENT)
        has_margin = verdict.words.within or verdict.words.epsilon
        if verdict.are_lifts_tested and not has_margin and verdict.lifts is not None:
            return Change("lift", verdict.best_lifts, verdict.lifts, PERCENT)
        return Change("difference", verdict.best_differences, verdict.margins, self.scale.of_gaps)

    @property
    def figure_name(self) -> str:
        """The heading for each arm's own figure."""
        verdict = self.verdict
        if verdict.compares_means and verdict.words.metric:
            return shorten([verdict.words.metric], 40)[0]
        return verdict.measure

    def _shows_behind(self) -> bool:
        """Tell whether the column "at most behind" would add anything to the headline."""
        behind = self.verdict.behind
        return behind is not None and len(behind) > 2 and np.isfinite(behind).sum() > 1

    def _is_adjusted(self, arms: list[int]) -> bool:
        """Tell whether items, periods, a covariate or late results set an estimate off its mean."""
        verdict, scale = self.verdict, self.scale
        if not verdict.compares_means:
            return False
        return any(scale(verdict.estimates[arm]) != scale(verdict.means[arm]) for arm in arms)

    @property
    def _is_only_late(self) -> bool:
        """Whether results that came after the stop are all that can set an estimate apart."""
        return bool(self.verdict.n_late) and not self.verdict.design.groups

    def columns(self, arms: list[int]) -> dict[str, list[str]]:
        """Return the table's columns between the arms' names and their statuses."""
        verdict, scale = self.verdict, self.scale
        margin = PERCENT if verdict.is_relative else scale.of_gaps
        interval, has_mark = f"{confidence(verdict.delta)} interval", verdict.margins is not None
        has_no_floor = verdict.is_relative and not verdict.compares_means
        intervals = np.where(has_no_floor & (verdict.intervals == 0), -np.inf, verdict.intervals)
        counts, coverage = verdict.counts, verdict.coverage
        found = {"samples": [f"{counts[arm]:,}" for arm in arms]}
        if coverage is None and counts.any() and not has_mark:
            found["share"] = [PERCENT(counts[arm] / counts.sum()) for arm in arms]
        elif coverage and coverage.has_gaps:
            found["missing"] = [f"{coverage.missing[arm]:,}" for arm in arms]
        if verdict.prices is not None:
            found["price"] = [money(verdict.prices[arm]) for arm in arms]
        estimates = [scale(verdict.estimates[arm]) for arm in arms]
        if self._is_adjusted(arms):
            found["at the stop" if self._is_only_late else "adjusted"] = estimates
            found[self.figure_name] = [scale(verdict.means[arm]) for arm in arms]
        else:
            found[self.figure_name] = estimates
        if verdict.has_figures and not has_mark:
            found[interval] = [scale.span(*intervals[arm]) for arm in arms]
        if verdict.counts_wins:
            for place, name in enumerate(["won", "lost"]):
                found[name] = [
                    f"{verdict.wins[a][place]:,}" if a in verdict.wins else "-" for a in arms
                ]
        if verdict.behind is not None and self._shows_behind():
            found["at most behind"] = [margin.at_most(verdict.behind[arm]) for arm in arms]
        if has_mark:
            name, guesses, bounds, gap = self.change()
            cells = {name: [gap.signed(guesses[arm]) for arm in arms]}
            if verdict.has_figures:
                cells[interval] = [gap.span(*bounds[arm]) for arm in arms]
            for heading, column in cells.items():
                shown = [
                    "" if a == verdict.control else x for a, x in zip(arms, column, strict=True)
                ]
                # A metric may itself be called "lift". A space then keeps the two headings apart.
                found[f"{heading} " if heading in found else heading] = shown
        elif verdict.ranks is not None and len(verdict.labels) > 2:
            spans = (dict.fromkeys(f"{rank:,}" for rank in verdict.ranks[arm]) for arm in arms)
            found["rank"] = list(map(" to ".join, spans))
        return found

    def notes(self, arms: list[int]) -> Iterable[str]:
        """Return the notes that explain the table's columns."""
        verdict, notes = self.verdict, []
        if verdict.has_safe_readings:
            notes.append("The intervals are wide enough to allow for what the warning describes.")
        if self._is_adjusted(arms) and not self._is_only_late:
            what = (
                f"the {groups} that each arm had"
                if (groups := verdict.design.groups)
                else "the covariate"
            )
            notes.append(
                f'"adjusted" is the mean after allowing for {what}. It is a best guess, with no '
                "guarantee."
            )
        if verdict.counts_wins:
            leader = listed([verdict.labels[verdict.reference]])
            opponent = leader if verdict.margins is None else verdict.words.mark
            notes.append(
                f'"won" and "lost" are against {opponent}. An arm\'s "typical result" is the '
                "middle one of its results. It may rank the arms differently from their wins."
            )
        if verdict.margins is not None:
            # With two arms, the headline says that its percentages are relative.
            if len(verdict.labels) > 2 and verdict.compares_means and self.change().is_lift:
                notes.append(NOTE_ON_LIFTS)
            if verdict.counts_wins and verdict.has_figures:
                notes.append("The interval is for the middle one of the changes on single items.")
            if verdict.edge and verdict.has_figures:
                side, gap = "above" if verdict.maximize else "below", self.change().scale
                edge = gap._replace(decimals=None)(verdict.edge)
                if verdict.is_relative and verdict.has_lifts:  # a lift is easily misread as points
                    edge += (
                        f" of the control, about {self.scale.of_gaps(verdict.edge * verdict.mark)}"
                    )
                notes.append(f"To pass, the whole interval must be {side} {edge}.")
        elif self._shows_behind():
            notes.append(
                '"at most behind" is a head start with which that arm is certified to win more '
                "often than it loses."
                if verdict.counts_wins
                else '"at most behind" is the most that you could lose, compared with the best '
                "arm, by choosing that arm now."
            )
        if verdict.stopped and verdict.answer and verdict.margins is None:
            low, high = verdict.intervals.T
            inside = list(verdict.answer)
            overlap = (low < high[inside].max()) & (high > low[inside].min())
            if np.delete(overlap, [*verdict.answer, *verdict.retired]).any():
                notes.append(
                    "The intervals may overlap, since comparing two arms takes less data than "
                    "measuring each one."
                )
        return notes

    def sizes(self) -> Iterator[str]:
        """Say what the table does not show of how the arms differ."""
        verdict = self.verdict
        if verdict.counts_wins:
            yield from _records(verdict, verdict.design.group)
        for arm, winner in list(verdict.beaten_by.items())[:_MOST_SENTENCES]:
            loser, better = (listed([verdict.labels[each]]) for each in (arm, winner))
            yield f"{loser} is cheaper, but is ruled out, because {better} is too far ahead of it."
        if (n_more := len(verdict.beaten_by) - _MOST_SENTENCES) > 0:
            yield f"The table says which arm ruled out each of the other {n_more:,}."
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

    def tolerance(self, margin: str, epsilon: float | str) -> str:
        """Return a clause that says what a user accepts with this epsilon, written as `margin`."""
        if self.verdict.has_lifts and not isinstance(epsilon, str):
            margin += f" (about {PERCENT(epsilon / self.verdict.mark)})"
        return f"a difference of {margin} does not matter"

    def range_of(self, arm: int) -> str:
        """Return the words for an open arm's interval, as in "between 1% worse and 4% better"."""
        change, maximize = self.change(), self.verdict.maximize
        worst, best = np.sort(change.bounds[arm] * (1 if maximize else -1))
        at_most = change.scale.at_most
        worse, better = f"{at_most(-worst)} worse", f"{at_most(best)} better"
        if math.isfinite(worst):
            return f"between {worse} and {better}" if best < math.inf else f"at most {worse}"
        # To be at most 100% lower is true of any arm, and so says nothing.
        is_empty = best == math.inf or (change.is_lift and best == 1 and not maximize)
        return "" if is_empty else f"at most {better}"

    def next_batch(self, plan: Mapping[Label, int]) -> Iterator[str]:
        """Say how to get the planned results."""
        verdict = self.verdict
        yield (
            f'Divide the next {counted(sum(plan.values()), "sample")} as the column "next" says.'
        )
        if verdict.prices is not None:
            cost = float(verdict.prices @ [plan[each] for each in verdict.labels])
            yield f"They will cost about {money(cost)}."
        if any(plan.values()) and not all(map(plan.get, verdict.named(verdict.in_play))):
            yield (
                "An arm that is not ruled out may get no samples, because closer comparisons "
                f"need them more. To give some to every such arm, add {option('min_share')}."
            )

    def note_on_groups(self) -> str:
        """Explain the table that has a row for each group."""
        figure = f"Each arm's figure is its {self.verdict.measure}."
        if self.verdict.counts_wins:
            return (
                f'{figure} The verdict is about wins on shared items. "won and lost" is the '
                "record against the control or the leader, for the best of the other arms."
            )
        return (
            f"{figure} The change is from the arm in its heading to the best of the other arms, "
            "and is only a guess."
        )

    def estimate_chart(self) -> charts.Chart:
        """Return the chart of each arm alone."""
        return charts.estimate_chart(self.verdict)

    def margin_chart(self) -> charts.Chart | None:
        """Return the chart of the comparisons that the verdict rests on, if there is one."""
        return charts.margin_chart(self.verdict)

    def price_chart(self) -> charts.Chart | None:
        """Return the chart of the arms in order of price, if they have prices."""
        return charts.price_chart(self.verdict)

    def data(self) -> dict[str, list[Any]]:
        """Return the last columns of the table as data, with an entry for each arm."""
        verdict, found = self.verdict, dict[str, list[Any]]()
        ranks = (
            np.full((len(verdict.labels), 2), math.nan) if verdict.ranks is None else verdict.ranks
        )
        found["best_rank"], found["worst_rank"] = ranks.T.tolist()
        return found if verdict.prices is None else found | {"price": verdict.prices.tolist()}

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
