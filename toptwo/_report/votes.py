"""What a report says of votes, in place of what it says of means."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from toptwo._data.labels import Label
from toptwo._experiment.verdict.verdict import Verdict
from toptwo._utils.text import counted, listed

from .numbers import PERCENT, Scale, level

RATING = Scale(0)
_MOST_RECORDS = 10  # in sentences


def record(verdict: Verdict, arm: int) -> tuple[int, int, int] | None:
    """Return the votes that the arm won, lost and tied against the reference."""
    if arm not in verdict.wins:
        return None
    won, lost, n_votes = verdict.wins[arm]
    return won, lost, n_votes - won - lost


def columns(verdict: Verdict, arms: list[int]) -> dict[str, list[str]]:
    """Return the table's columns between the arms' names and their statuses."""
    found = {
        "votes": [f"{verdict.counts[arm]:,}" for arm in arms],
        "rating": [RATING(verdict.estimates[arm]) for arm in arms],
    }
    records = [record(verdict, arm) for arm in arms]
    for place, name in enumerate(["won", "lost", "tied"]):
        found[name] = [f"{each[place]:,}" if each else "-" for each in records]
    if verdict.margins is not None and not np.isnan(verdict.margins).all():
        found["chance of winning"] = [PERCENT.span(*verdict.margins[arm] + 0.5) for arm in arms]
    return found


def notes(verdict: Verdict) -> Iterator[str]:
    """Explain those columns."""
    yield 'A "rating" is Bradley-Terry\'s, on the Elo scale. It is a guess, with no guarantee.'
    yield f'"won", "lost" and "tied" are against {listed([verdict.labels[verdict.reference]])}.'
    if verdict.margins is not None and not np.isnan(verdict.margins).all():
        yield (
            f"So is each chance of winning, which has a {level(max(1 - 2 * verdict.delta, 0))} "
            "interval. An arm is in the answer once all of it is above "
            f"{PERCENT(0.5 + verdict.edge)}."
        )


def scope(verdict: Verdict) -> Iterator[str]:
    """Say what the claim means, and what it rests on."""
    yield (
        "One arm beats another if it wins more than half of the votes between them in the long "
        "run, with a tie as half a win."
    )
    if verdict.control is None and len(verdict.labels) > 2:
        yield "Wins could go round in a circle, and then no arm is unbeaten."


def sizes(verdict: Verdict) -> Iterator[str]:
    """Give the records that matter most."""
    others, reference = [arm for arm in verdict.ranking if arm in verdict.wins], verdict.reference
    in_answer = [arm for arm in others if arm in verdict.answer]
    for arm in in_answer[:_MOST_RECORDS] or others[:1]:
        won, lost, tied = record(verdict, arm) or (0, 0, 0)
        own, other = (listed([verdict.labels[each]]) for each in (arm, reference))
        if verdict.control is None:
            own, other, won, lost = other, f"{own}, which comes next", lost, won
        if won + lost + tied:
            wins = f"{own} won {counted(won, 'vote')}"
            yield f"Against {other}, {wins}, lost {lost:,} and tied {tied:,}."
    if apart := np.flatnonzero(np.isnan(verdict.estimates) & (verdict.counts > 0)).tolist():
        yield f"No chain of votes joins the rest to {listed(verdict.named(apart))}."


def planned_pairs(verdict: Verdict, plan: Mapping[Label, int]) -> Iterator[tuple[int, int, int]]:
    """Yield each first arm, second arm and number of votes. Each position is held half the time."""
    is_first = False
    for arm in verdict.ranking:
        half, odd = divmod(plan[verdict.labels[arm]], 2)
        is_first ^= bool(odd)
        pairs = (
            (arm, verdict.reference, half + odd * is_first),
            (verdict.reference, arm, half + odd * (not is_first)),
        )
        yield from (pair for pair in pairs if pair[2])


def next_votes(verdict: Verdict, plan: Mapping[Label, int]) -> str:
    """Say which pairs to put to the vote."""
    return (
        f"Spend the next {counted(sum(plan.values()), 'vote')} on each arm against "
        f'{listed([verdict.labels[verdict.reference]])}, as often as "next" says. Show each '
        "pair in both orders equally, or at random."
    )


def records(verdict: Verdict) -> dict[str, list[Any]]:
    """Return each arm's record as data."""
    found = [record(verdict, arm) or (math.nan,) * 3 for arm in range(len(verdict.labels))]
    return dict(zip(["won", "lost", "tied"], map(list, zip(*found, strict=True)), strict=True))
