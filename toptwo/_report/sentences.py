"""A verdict in words: the decision, by how much, and what to do next."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from toptwo._experiment.verdict.verdict import LEADING, RETIRED, Outcome, Verdict
from toptwo._model.doubt import Doubt
from toptwo._utils.spelling import BOUNDS, option, setting
from toptwo._utils.text import counted, listed, printable
from toptwo._utils.validation import round_up

from . import votes
from .document import Origin
from .numbers import PERCENT, Scale, level, money

_MOST_SENTENCES = 10  # of one kind


def decision(verdict: Verdict) -> str:
    """Return the one sentence that a reader needs."""
    if verdict.leader is None:
        return (
            f"Undecided. There {'is no evidence' if verdict.n_samples else 'are no results'} yet."
        )
    after, claim = f"after {counted(verdict.n_samples, verdict.sample_name)}", verdict.claim()
    if verdict.design == "periods" and verdict.margins is None:
        claim += " within periods"
    if verdict.retired:
        claim += ", leaving aside the retired arms"
    match verdict.outcome:
        case Outcome.CERTIFIED:
            return f"Certified {after}: {claim}."
        case Outcome.STOPPED:
            return f"Stopped {after}: probably {claim}."
    opening = f"Undecided {after}"
    if verdict.withheld:
        cause = next(doubt.cause for doubt in verdict.doubts if doubt.withholds)
        return f"{opening}, and the certificate is withheld. {printable(cause)}"
    if verdict.is_out_of_money:
        return " ".join([f"{opening}, with the budget spent.", *_best_for_the_money(verdict)])
    if verdict.goal == "best":
        words = verdict.words
        on = words.metric and f" on {words.measure or words.metric}"
        return f"{opening}. Leading so far{on}: {words.names}, which may not be the best."
    return f"{opening}. So far it seems that {claim}."


def _best_for_the_money(verdict: Verdict) -> Iterator[str]:
    """Give the best guess, the most that it can lose, and the price of a certificate."""
    most = f"{round_up(verdict.forecast.epsilon):g}" if verdict.ending else ""
    if verdict.goal != "best":
        yield f"The best guess is that {verdict.claim()}."
        if most and verdict.margins is None:
            yield f"No arm that it leaves out is more than {most} ahead of one in it."
    elif most and verdict.is_of_votes:
        chance = PERCENT.at_most(0.5 + float(most))
        yield (
            f"The best guess is {verdict.words.names}, against which an unbeaten arm wins at most "
            f"{chance}."
        )
    else:
        behind = f"is at most {most} behind the best" if most else "could be far behind the best"
        yield f"The best guess is {verdict.words.names}, which {behind}."
    if 0 < (cost := verdict.forecast.cost[1]) < math.inf:
        yield f"A guess at what a certificate would cost is {money(round_up(cost))} more."


def other_doubts(doubts: Sequence[Doubt]) -> list[str]:
    """Return the doubts' messages, but for the one that the first line has."""
    first = next((doubt for doubt in doubts if doubt.withholds), None)
    return [printable(doubt.message) for doubt in doubts if doubt is not first]


def grounds(verdict: Verdict, origin: Origin) -> Iterator[str]:
    """Say how sure the decision is, and what it applies to."""
    is_exact = verdict.statistic == math.inf and verdict.coverage is not None
    if verdict.retired and verdict.statistic == math.inf:
        yield "With those arms retired, there is nothing left to compare."
        return
    if verdict.stopping is None:
        yield "With stopping=None there is no stopping rule, so nothing is certified or ruled out."
    elif not verdict.is_proven:
        yield (
            f"The {verdict.stopping} threshold is a heuristic: there is no guarantee on the "
            "verdict, the p-value or the arms in play."
        )
    elif is_exact and not verdict.withheld:
        yield "Every item that matters has been scored, so the result is exact."
    elif verdict.stopped:
        wrong = "arm" if verdict.goal == "best" else "answer"
        yield f"This rule stops on a wrong {wrong} with probability at most {verdict.delta:g}."
    if verdict.has_figures and verdict.stopping and not (verdict.withheld or is_exact):
        p_value = f"{verdict.p_value:.2g}" if verdict.p_value > 1e-300 else "under 1e-300"
        closest = " for the closest comparison" if len(verdict.labels) > 2 else ""
        now = f"The evidence{closest} is {verdict.statistic:.2f} (p-value {p_value})"
        if not verdict.statistic >= 0.005:
            now = f"There is no evidence yet{closest}"
        yield f"{now}. It grows as the arms pull apart, and a result needs {verdict.threshold:.2f}."
    if verdict.assumes_normality and not is_exact:
        normal = "differences" if verdict.unit == "items" else "rewards"
        yield f"This assumes normality of the {normal}."
    if verdict.clips:
        yield (
            f"The claim is about the clipped mean: {counted(verdict.n_clipped, 'result')} counted "
            "as the nearest bound."
        )
    yield from verdict.remarks
    if verdict.n_timed_out:
        yield (
            f"{counted(verdict.n_timed_out, 'call')} timed out. The claim is about the calls that "
            "finish in time."
        )
    yield from _scope(verdict, origin.item_name)
    yield from map(printable, origin.left_out)
    if verdict.prices is not None:
        yield f"The results cost {money(verdict.spent)} in all."


def _scope(verdict: Verdict, item: str) -> Iterator[str]:
    if verdict.is_of_votes:
        yield from votes.scope(verdict)
    if (coverage := verdict.coverage) is None:
        return
    if verdict.unit == "periods":
        yield (
            f"The arms are compared within each of {counted(coverage.total, 'period')}, and the "
            "claim needs them to rank alike in every one."
        )
        return
    items, n_missing = counted(coverage.total, item), sum(coverage.missing)
    if coverage.is_finite:
        yield f"The result applies to these {items}, and says nothing of others."
    else:
        n_seen = coverage.total if verdict.design == "log" else verdict.counts.max()
        yield f"The result applies to new {item}s like these, not only to the {n_seen:,} seen."
    if n_missing and verdict.design == "log":
        shared = (
            f"{coverage.shared:,} of the {items}" if coverage.shared else f"none of the {items}"
        )
        how = "Each pair is compared on the items that both have."
        if coverage.is_finite:
            how = "A missing score could be anything, so a claim must hold whatever it is."
        yield (
            f"{counted(n_missing, 'score')} {'is' if n_missing == 1 else 'are'} missing, and "
            f"{shared} {'has' if coverage.shared < 2 else 'have'} every arm. {how}"
        )
    if verdict.counts_wins:
        yield f"The claim is about which arm wins more {item}s, and not about by how much."
        if verdict.words.within or verdict.words.epsilon:
            yield "An allowance improves each of an arm's results before they are compared."
        if verdict.margins is None and len(verdict.labels) > 2:
            yield "Wins could go round in a circle. The claim assumes that the arms have an order."


def sizes(verdict: Verdict, origin: Origin, scale: Scale) -> Iterator[str]:
    """Say by how much the arms differ."""
    if verdict.accepted and not verdict.stopped:
        yield f"Certain to be in the answer: {listed(verdict.named(verdict.accepted))}."
    if verdict.is_of_votes:
        yield from votes.sizes(verdict)
        return
    if verdict.counts_wins:
        yield from _records(verdict, origin.item_name)
    elif verdict.margins is not None:
        others = [arm for arm in verdict.ranking if arm not in (verdict.control, *verdict.retired)]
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
        verb = "shares" if len(apart) == 1 else "share"
        yield (
            f"{listed(verdict.named(apart))} {verb} no {verdict.unit[:-1]} with the other arms, "
            "even through a third arm, so there is nothing to compare. Test them side by side."
        )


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


def next_steps(verdict: Verdict, origin: Origin) -> Iterator[str]:
    """Say what to do now."""
    if verdict.stopped:
        yield f"No more {verdict.sample_name}s are needed."
        return
    if verdict.withheld:
        yield "Deal with that doubt first."
    elif verdict.leader is not None and verdict.stopping:
        if 1 < len(verdict.in_play) < len(verdict.labels):
            names = listed(verdict.named(arm for arm in verdict.ranking if arm in verdict.in_play))
            yield (
                f"{len(verdict.in_play):,} of the {len(verdict.labels):,} arms need more "
                f"results: {names}."
            )
        if _has_quantiles_of_zero(verdict):
            yield (
                f"So many results are 0 that each arm's {verdict.measure} is 0 too, which cannot "
                "tell the arms apart. To compare means, choose limits for one result, and give "
                f"{setting(bounds=BOUNDS, clip=True)} instead."
            )
        else:
            yield from _outlook(verdict, origin)
            yield from _margin_that_ends_it(verdict, origin)
        yield "To go on, raise the budget and resume." * verdict.is_out_of_money
        yield origin.how_to_get_more
    if (plan := origin.plan) and verdict.is_of_votes:
        yield votes.next_votes(verdict, plan)
    elif plan is not None and not verdict.withheld:
        yield f'Spend the next {counted(sum(plan.values()), "sample")} as under "next".'
        if verdict.prices is not None:
            yield (
                "They will cost about "
                f"{money(float(verdict.prices @ [plan[each] for each in verdict.labels]))}."
            )
        if any(plan.values()) and not all(map(plan.get, verdict.named(verdict.in_play))):
            yield (
                "An arm in play gets none while closer comparisons need the samples more. To keep "
                f"every one in the batch, add {option('min_share')}."
            )


def _has_quantiles_of_zero(verdict: Verdict) -> bool:
    if verdict.compares_means or verdict.counts_wins:
        return False
    arms = list(verdict.in_play)
    return bool(np.all(verdict.estimates[arms] == 0) and verdict.means[arms].any())


def _outlook(verdict: Verdict, origin: Origin) -> Iterator[str]:
    ahead = verdict.forecast
    if origin.is_held_by_rounding:
        yield (
            "Rounding alone withholds a verdict: each mean may be off by half its last digit. "
            "Give more digits, or counts of successes."
        )
    elif unseen := [arm for arm in verdict.in_play if not verdict.counts[arm]]:
        yield f"There is no result yet for {listed(verdict.named(unseen))}."
    elif verdict.statistic <= 0 and any(each.kind == "ties" for each in verdict.doubts):
        yield "Equal results cannot say how many more are needed."
    elif _is_lasting_tie(verdict):
        yield "The closest arms are level so far. If they stay so, only a margin can end this."
    elif math.isinf(ahead.median):
        yield "The results of the closest arms cannot yet say how many more are needed."
    elif not math.isnan(ahead.median):
        low, median, high = (round_up(max(each, 1)) for each in ahead)
        also, unit = "", "period" if verdict.unit == "periods" else origin.item_name
        if verdict.forecast_units is not None:
            also += f", or {counted(round_up(max(verdict.forecast_units, 1)), unit)}"
        if verdict.prices is not None:
            also += f", at a cost of about {money(round_up(ahead.cost[1]))}"
        yield (
            f"A guess, if the results go on as they are: about "
            f"{counted(median, 'more ' + verdict.sample_name)} ({low:,.0f} to {high:,.0f}){also}."
        )
    yield ahead.note


def _margin_that_ends_it(verdict: Verdict, origin: Origin) -> Iterator[str]:
    if (ending := verdict.ending) is not None:
        margin, claim = ending.words.epsilon, verdict.claim(ending.words)
        if origin.time_unit is not None and not verdict.is_relative:
            margin += f" {origin.time_unit}"
        if verdict.is_of_votes:
            margin += " from an even chance"
        ends = "ends it now" if origin.can_judge_again else "would have ended it here"
        yield (
            f"If a difference of {margin} does not matter, {setting(epsilon=ending.epsilon)} "
            f"{ends}, with the answer that {claim}."
        )
        if ending.words.names != verdict.words.names:
            yield "That answer leaves out every arm that is still open, even one that seems ahead."
    elif verdict.may_raise_epsilon and not verdict.words.epsilon and _is_lasting_tie(verdict):
        yield f"If a small difference does not matter, {option('epsilon')} ends a near tie."


def _is_lasting_tie(verdict: Verdict) -> bool:
    if not math.isinf(verdict.forecast.median):
        return False
    if verdict.is_of_votes or (verdict.coverage is None and verdict.compares_means):
        return True
    close = verdict.estimates[list(verdict.in_play)]
    close = np.sort(np.append(close, verdict.mark) if verdict.control is None else close)
    return bool(np.any(np.diff(close) <= 1e-9 * np.abs(close[1:])))
