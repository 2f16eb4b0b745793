"""What a report shows of arms that have met in votes: their ratings and their records."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from toptwo._data.labels import Label
from toptwo._experiment.verdict.verdict import Verdict
from toptwo._utils.text import counted, listed, shorten
from toptwo._utils.validation import Floats

from . import charts
from .figures import Change, Layout
from .numbers import PERCENT, Scale, confidence

RATING = Scale(0)
_MOST_RECORDS = 10  # in sentences


class Records(Layout):
    """The layout for votes. An arm has no mean, so the table has its rating and its record."""

    def __init__(self, verdict: Verdict, time_unit: str | None) -> None:
        self.verdict, self.scale = verdict, RATING

    def change(self) -> Change:
        """See `Layout`. It is each arm's chance of beating the control, less a half."""
        assert self.verdict.margins is not None
        guesses = np.full(len(self.verdict.labels), math.nan)
        for arm, (won, lost, n_votes) in self.verdict.wins.items():
            guesses[arm] = (won - lost) / (2 * n_votes) if n_votes else math.nan
        return Change("chance of winning, less 50%", guesses, self.verdict.margins, PERCENT.of_gaps)

    def columns(self, arms: list[int]) -> dict[str, list[str]]:
        """See `Layout`."""
        verdict = self.verdict
        found = {
            "votes": [f"{verdict.counts[arm]:,}" for arm in arms],
            "rating": [RATING(verdict.estimates[arm]) for arm in arms],
        }
        if _has_intervals(verdict):
            found[_interval_name(verdict)] = [RATING.span(*_intervals(verdict)[a]) for a in arms]
        records = [record(verdict, arm) for arm in arms]
        (reference,) = shorten([verdict.labels[verdict.reference]], 16)
        for place, name in enumerate([f"won against {reference}", "lost", "tied"]):
            found[name] = [f"{each[place]:,}" if each else "-" for each in records]
        if verdict.margins is not None and not np.isnan(verdict.margins).all():
            found["chance of winning"] = [PERCENT.span(*verdict.margins[arm] + 0.5) for arm in arms]
        return found

    def notes(self, arms: list[int]) -> Iterator[str]:
        """See `Layout`."""
        verdict = self.verdict
        yield (
            'A "rating" is the Bradley-Terry estimate from all of an arm\'s votes, on the Elo '
            "scale. Ratings and their intervals have no guarantee. The verdict uses only the "
            "direct votes between two arms."
        )
        if np.isinf(_intervals(verdict)[arms]).any():
            yield (
                "An interval has no limit if the votes cannot set one, as when an arm won all "
                "its votes, lost them all, or had only one voter."
            )
        if verdict.margins is not None and not np.isnan(verdict.margins).all():
            yield (
                f'The "chance of winning" against the control has a {confidence(verdict.delta)} '
                f"interval. To pass, all of it must be above {PERCENT(0.5 + verdict.edge)}."
            )

    def sizes(self) -> Iterator[str]:
        """See `Layout`."""
        verdict = self.verdict
        others, reference = (
            [arm for arm in verdict.ranking if arm in verdict.wins],
            verdict.reference,
        )
        in_answer = [arm for arm in others if arm in verdict.answer]
        for arm in in_answer[:_MOST_RECORDS] or others[:1]:
            won, lost, tied = record(verdict, arm) or (0, 0, 0)
            own, other = (listed([verdict.labels[each]]) for each in (arm, reference))
            if verdict.control is None:
                own, other, won, lost = other, f"{own}, its closest rival", lost, won
            if won + lost + tied:
                wins = f"{own} won {counted(won, 'vote')}"
                yield f"Against {other}, {wins}, lost {lost:,} and tied {tied:,}."
        if apart := np.flatnonzero(np.isnan(verdict.estimates) & (verdict.counts > 0)).tolist():
            yield f"No chain of votes joins the rest to {listed(verdict.named(apart))}."

    def most_lost(self, margin: str) -> str:
        """See `Layout`."""
        return (
            f"against which an unbeaten arm wins at most {PERCENT.at_most(0.5 + float(margin))} "
            "of its votes"
        )

    def tolerance(self, margin: str, epsilon: float | str) -> str:
        """See `Layout`."""
        if self.verdict.control is not None:
            return super().tolerance(margin, epsilon)
        share = PERCENT.at_most(0.5 + float(epsilon))
        return f"you accept that another arm may win up to {share} of its votes against the winner"

    def next_batch(self, plan: Mapping[Label, int]) -> Iterator[str]:
        """See `Layout`."""
        reference = listed([self.verdict.labels[self.verdict.reference]])
        yield (
            f"Spend the next {counted(sum(plan.values()), 'vote')} on each arm against "
            f'{reference}, as often as "next" says. Show each pair in both orders equally, or at '
            "random."
        )

    def note_on_groups(self) -> str:
        """See `Layout`."""
        return (
            'Each arm\'s figure is its rating, a guess with no guarantee. "won and lost" is the '
            "record against the control or the leader, for the best of the other arms."
        )

    def estimate_chart(self) -> charts.Chart:
        """See `Layout`."""
        return rating_chart(self.verdict)

    def margin_chart(self) -> charts.Chart | None:
        """See `Layout`. With no control, there is nothing that an arm is behind by."""
        return None if self.verdict.margins is None else charts.margin_chart(self.verdict)

    def price_chart(self) -> None:
        """See `Layout`. All the votes have one price."""

    def data(self) -> dict[str, list[Any]]:
        """See `Layout`."""
        verdict = self.verdict
        found = [record(verdict, arm) or (math.nan,) * 3 for arm in range(len(verdict.labels))]
        won, lost, tied = map(list, zip(*found, strict=True))
        low, high = _intervals(verdict).T.tolist()
        return {"won": won, "lost": lost, "tied": tied, "rating_low": low, "rating_high": high}

    def json(self, labels: list[Any], plan: Mapping[Label, int] | None) -> dict[str, Any]:
        """See `Layout`."""
        records = (record(self.verdict, arm) for arm in range(len(labels)))
        found: dict[str, Any] = {"records": [each and list(each) for each in records]}
        found["rating_intervals"] = [
            [end if math.isfinite(end) else None for end in ends]
            for ends in _intervals(self.verdict).tolist()
        ]
        if plan is not None:
            found["next_pairs"] = [
                {"first": labels[first], "second": labels[second], "votes": n_votes}
                for first, second, n_votes in (planned_pairs(self.verdict, plan) if plan else ())
            ]
        return found


def _intervals(verdict: Verdict) -> Floats:
    assert verdict.rating_intervals is not None
    return verdict.rating_intervals


def _has_intervals(verdict: Verdict) -> bool:
    return not np.isnan(_intervals(verdict)).all()


def _interval_name(verdict: Verdict) -> str:
    return f"approximate {confidence(verdict.delta)} interval"


def rating_chart(verdict: Verdict, max_arms: int = charts.ARMS_SHOWN) -> charts.Chart:
    """Return each arm's rating with its interval, for the HTML report and for `toptwo.plot`."""
    axis = "rating, which is a guess with no guarantee"
    if _has_intervals(verdict):
        axis = f"rating and its {_interval_name(verdict)}, with no guarantee"
    marks = charts.marks_of(verdict, verdict.estimates, _intervals(verdict), max_arms)
    return charts.Chart("Ratings", axis, marks, len(verdict.labels))


def record(verdict: Verdict, arm: int) -> tuple[int, int, int] | None:
    """Return the votes that the arm won, lost and tied against the reference."""
    if arm not in verdict.wins:
        return None
    won, lost, n_votes = verdict.wins[arm]
    return won, lost, n_votes - won - lost


def planned_pairs(verdict: Verdict, plan: Mapping[Label, int]) -> Iterator[tuple[int, int, int]]:
    """Yield the next votes as (first arm, second arm, number of votes).

    Each arm is shown first in half of its votes, as nearly as whole numbers allow.
    """
    is_first = False
    for arm in verdict.ranking:
        half, odd = divmod(plan[verdict.labels[arm]], 2)
        is_first ^= bool(odd)
        pairs = (
            (arm, verdict.reference, half + odd * is_first),
            (verdict.reference, arm, half + odd * (not is_first)),
        )
        yield from (pair for pair in pairs if pair[2])
