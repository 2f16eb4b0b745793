"""A verdict in words: the decision, by how much, and what to do next."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from toptwo._experiment.verdict.verdict import Outcome, Verdict
from toptwo._model.doubt import Doubt
from toptwo._utils.spelling import BOUNDS, option, setting
from toptwo._utils.text import counted, listed, printable
from toptwo._utils.validation import round_up

from . import looks
from .document import Origin
from .layouts import layout_of
from .numbers import money


def decision(verdict: Verdict) -> str:
    """Return the one sentence that a reader needs."""
    if verdict.leader is None:
        return (
            f"Undecided. There {'is no evidence' if verdict.n_samples else 'are no results'} yet."
        )
    after, claim = f"after {counted(verdict.n_samples, verdict.design.result)}", verdict.claim()
    if verdict.margins is None:
        claim += verdict.design.claim_ending
    if verdict.retired:
        claim += ", leaving aside the retired arms"
    match verdict.outcome:
        case Outcome.CERTIFIED:
            return f"Certified {after}: {claim}.{_exact_tie(verdict)}"
        case Outcome.STOPPED:
            return f"Stopped {after}: probably {claim}."
    opening = f"Undecided {after}"
    if verdict.withheld:
        cause = next(doubt.cause for doubt in verdict.doubts if doubt.withholds)
        return f"{opening}, and the certificate is withheld. {printable(cause)}"
    if verdict.is_out_of_money:
        return " ".join([f"{opening}, with the budget spent.", *_best_for_the_money(verdict)])
    if verdict.goal == "best":
        words, leading = verdict.words, "Leading" if verdict.look.is_final else "Leading so far"
        on = words.metric and f" on {words.measure or words.metric}"
        return f"{opening}. {leading}{on}: {words.names}, which may not be the best."
    if verdict.look.is_final:
        return f"{opening}. The best guess is that {claim}."
    return f"{opening}. So far it seems that {claim}."


def _is_exact(verdict: Verdict) -> bool:
    return verdict.statistic == math.inf and verdict.coverage is not None


def _exact_tie(verdict: Verdict) -> str:
    """Return a sentence on any arms that are left out, though exactly level with the answer."""
    if not (_is_exact(verdict) and verdict.has_order) or verdict.margins is not None:
        return ""
    last = next(arm for arm in reversed(verdict.ranking) if arm in verdict.answer)
    ends = verdict.intervals  # which meet, once an arm's every score is known
    is_level = np.isclose(ends, verdict.estimates[last], rtol=1e-12, atol=0).all(axis=1)
    if not (level := [arm for arm in np.flatnonzero(is_level) if arm not in verdict.answer]):
        return ""
    own, others = (listed(verdict.named(arms)) for arms in ([last], level))
    return f" It is a tie: {own} has the same {verdict.measure} as {others}."


def _best_for_the_money(verdict: Verdict) -> Iterator[str]:
    """Give the best guess, the most that it can lose, and the price of a certificate."""
    most = f"{round_up(verdict.forecast.epsilon):g}" if verdict.ending else ""
    if verdict.goal != "best":
        yield f"The best guess is that {verdict.claim()}."
        if most and verdict.margins is None:
            yield f"No arm that it leaves out is more than {most} ahead of one in it."
    else:
        loss = layout_of(verdict).most_lost(most) if most else "which could be far behind the best"
        yield f"The best guess is {verdict.words.names}, {loss}."
    if 0 < (cost := verdict.forecast.cost[1]) < math.inf:
        yield f"A guess at what a certificate would cost is {money(round_up(cost))} more."


def other_doubts(doubts: Sequence[Doubt]) -> list[str]:
    """Return the doubts' messages, but for the one that the first line has."""
    first = next((doubt for doubt in doubts if doubt.withholds), None)
    return [printable(doubt.message) for doubt in doubts if doubt is not first]


def at_most(verdicts: Sequence[Verdict]) -> str:
    """Return the words that come before the chance of an error."""
    return "about" if any(each.is_approximate for each in verdicts) else "at most"


def grounds(verdict: Verdict, origin: Origin) -> Iterator[str]:
    """Say how sure the decision is, and what it applies to."""
    is_exact = _is_exact(verdict)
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
        chance = f"This rule stops on a wrong {wrong} with probability at most {verdict.delta:g}."
        if verdict.method is not None:
            size = f"{at_most([verdict])} {verdict.delta:g}"
            chance = f"The chance of certifying a wrong {wrong} is {size}."
        yield chance + " Of two equal arms, either one is right." * (verdict.margins is None)
    if verdict.has_figures and verdict.stopping and not (verdict.withheld or is_exact):
        p_value = f"{verdict.p_value:.2g}" if verdict.p_value > 1e-300 else "under 1e-300"
        closest = " for the closest comparison" if len(verdict.labels) > 2 else ""
        now = f"The evidence{closest} is {verdict.statistic:.2f} (p-value {p_value})"
        if not verdict.statistic >= 0.005:
            now = f"There is no evidence yet{closest}"
        if verdict.method is None:
            needed = f"a result needs {verdict.threshold:.2f}"
            yield f"{now}. It grows as the arms pull apart, and {needed}."
        else:
            allowing = ", allowing for the number of arms," if closest else ""
            yield (
                f"The one-sided p-value{closest}{allowing} is {p_value}, and a result needs at "
                f"most {verdict.delta:g}."
            )
    yield from looks.which_look([verdict])
    if verdict.assumes_normality and not is_exact:
        yield f"This assumes normality of the {verdict.design.normal}."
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
    yield from verdict.scope
    yield from map(printable, origin.left_out)
    if verdict.prices is not None:
        yield f"The results cost {money(verdict.spent)} in all."


def next_steps(verdict: Verdict, origin: Origin) -> Iterator[str]:
    """Say what to do now."""
    if verdict.stopped:
        yield f"No more {verdict.design.result}s are needed."
        return
    if verdict.withheld:
        yield "Deal with that doubt first."
    elif verdict.look.is_final:
        yield from looks.steps_if_open([verdict])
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
        yield from looks.steps_if_open([verdict])
        yield origin.how_to_get_more
    if origin.plan is not None and not verdict.withheld:
        yield from layout_of(verdict).next_batch(origin.plan)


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
        also, unit = "", verdict.design.group
        if verdict.forecast_groups is not None:
            also += f", or {counted(round_up(max(verdict.forecast_groups, 1)), unit)}"
        if verdict.prices is not None:
            also += f", at a cost of about {money(round_up(ahead.cost[1]))}"
        yield (
            f"A guess, if the results go on as they are: about "
            f"{counted(median, 'more ' + verdict.design.result)} ({low:,.0f} to {high:,.0f}){also}."
        )
    yield ahead.note


def _margin_that_ends_it(verdict: Verdict, origin: Origin) -> Iterator[str]:
    if (ending := verdict.ending) is not None:
        margin, claim = ending.words.epsilon, verdict.claim(ending.words)
        if origin.time_unit is not None and not verdict.is_relative:
            margin += f" {origin.time_unit}"
        margin += verdict.design.margin_ending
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
    if not verdict.design.group and (verdict.compares_means or not verdict.has_order):
        return True
    close = verdict.estimates[list(verdict.in_play)]
    close = np.sort(np.append(close, verdict.mark) if verdict.control is None else close)
    return bool(np.any(np.diff(close) <= 1e-9 * np.abs(close[1:])))
