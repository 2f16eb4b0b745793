"""What a report says under its table: how sure the decision is, and what to do next."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from toptwo._experiment.verdict.verdict import BETTER, NO_GAIN, NO_WORSE, WORSE, Verdict
from toptwo._model.doubt import Doubt
from toptwo._utils.spelling import BOUNDS, option, setting
from toptwo._utils.text import counted, listed, printable
from toptwo._utils.validation import round_up

from . import looks
from .document import Origin
from .layouts import layout_of
from .numbers import chance, money


def other_doubts(doubts: Sequence[Doubt]) -> list[str]:
    """Return the doubts' messages, except for the one that the headline already gives."""
    first = next((doubt for doubt in doubts if doubt.withholds), None)
    return [printable(doubt.message) for doubt in doubts if doubt is not first]


def how_sure(verdicts: Sequence[Verdict], delta: float, of_all: str = "") -> Iterator[str]:
    """State the chance that the verdicts' claims are wrong.

    `of_all` is a phrase that covers all the verdicts, such as " in any group".
    """
    first, words = verdicts[0], {word for each in verdicts for word in each.verdicts or ()}
    size = f"{'about' if any(x.is_approximate for x in verdicts) else 'at most'} {chance(delta)}"
    when = "at this one look" if first.look.name == "only" else "however often you look"
    when = "over all the planned looks" if first.look.name in ("early", "last") else when
    if any(each.verdicts is None and each.has_claims for each in verdicts):
        is_plain = all(each.goal == "best" and not each.words.epsilon for each in verdicts)
        wrong = "an arm that another beats" if is_plain else "a wrong answer"
        yield f"The chance of certifying {wrong}{of_all} is {size}, {when}."
    good = " or ".join(f'"{word}"' for word in (BETTER, NO_WORSE) if word in words)
    bad = " or ".join(f'"{word}"' for word in (WORSE, NO_GAIN) if word in words)
    if good or bad:
        yield f"The chance of wrongly calling any arm {good or bad}{of_all} is {size}, {when}."
    if good and bad:
        yield f"The chance of wrongly calling any arm {bad} is also {size}."


def grounds(verdict: Verdict, origin: Origin) -> Iterator[str]:
    """Say how sure the decision is, and what it applies to."""
    is_exact = verdict.is_exact
    if verdict.retired and verdict.statistic == math.inf:
        yield "With those arms retired, there is nothing left to compare."
        return
    if verdict.stopping is None:
        yield "With stopping=None there is no stopping rule, so nothing is certified or ruled out."
    elif not verdict.is_proven:
        yield (
            f"The {verdict.stopping} stopping rule is a heuristic: there is no guarantee on the "
            "verdict, the p-value or the arms in play."
        )
    elif is_exact and not verdict.withheld:
        yield "Every item that matters has been scored, so the result is exact."
    else:
        yield from how_sure([verdict], verdict.delta)
    yield from looks.which_look([verdict])
    if verdict.assumes_normality and not is_exact:
        yield f"This assumes normality of the {verdict.design.normal}."
    if verdict.clips:
        yield (
            f"The claim is about the clipped mean, in which {counted(verdict.n_clipped, 'result')} "
            "past the bounds counted as the nearest bound."
        )
    yield from (*verdict.remarks, *origin.remarks)
    if verdict.n_late:
        yield (
            f"{counted(verdict.n_late, verdict.design.result)} came after the stop. The table "
            "counts them, but the verdict and the intervals do not use them."
        )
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
        return
    if verdict.withheld:
        yield (
            "The first line says why there is no certificate. Fix that before you collect more "
            "results."
        )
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
                f"So many results are 0 that each arm's {verdict.measure} is 0 too, so it cannot "
                "tell the arms apart. To compare means instead, choose bounds for one result, "
                f"and give {setting(bounds=BOUNDS, clip=True)}."
            )
        else:
            yield from _outlook(verdict, origin)
            yield from _margin_that_ends_it(verdict, origin)
        if verdict.is_out_of_money:
            yield "To go on, raise the budget and resume."
        yield from looks.steps_if_open([verdict])
        yield origin.how_to_get_more
    if origin.plan is not None and not verdict.withheld:
        yield from layout_of(verdict).next_batch(origin.plan)


def suggests_final(verdict: Verdict, origin: Origin) -> bool:
    """Tell whether the verdict is undecided, and the test that `final` brings might decide it."""
    is_undecided = verdict.leader is not None and not (verdict.stopped or verdict.withheld)
    return is_undecided and origin.may_be_final


def _has_quantiles_of_zero(verdict: Verdict) -> bool:
    if verdict.compares_means or verdict.counts_wins:
        return False
    arms = list(verdict.in_play)
    return bool(np.all(verdict.estimates[arms] == 0) and verdict.means[arms].any())


def _outlook(verdict: Verdict, origin: Origin) -> Iterator[str]:
    ahead = verdict.forecast
    if origin.is_held_by_rounding:
        yield (
            "Only rounding prevents a certificate: each mean may be off by half of its last "
            "digit. Give more digits, or counts of successes."
        )
    elif unseen := [arm for arm in verdict.in_play if not verdict.counts[arm]]:
        yield f"There is no result yet for {listed(verdict.named(unseen))}."
    elif verdict.statistic <= 0 and any(each.kind == "ties" for each in verdict.doubts):
        yield "So many results are equal that toptwo cannot guess how many more are needed."
    elif _is_lasting_tie(verdict) and verdict.edge:
        yield (
            "An arm is right at the margin so far. If it stays there, the experiment may never end."
        )
    elif _is_lasting_tie(verdict):
        yield (
            "The closest arms are level so far. If they stay level, only a margin can end the "
            "experiment."
        )
    elif math.isinf(ahead.median):
        yield "toptwo cannot yet guess how many more results the closest arms need."
    elif not math.isnan(ahead.median):
        low, median, high = (round_up(max(each, 1)) for each in ahead)
        also, unit = "", verdict.design.group
        if verdict.forecast_groups is not None:
            also += f", or {counted(round_up(max(verdict.forecast_groups, 1)), unit)}"
        if verdict.prices is not None:
            also += f", at a cost of about {money(round_up(ahead.cost[1]))}"
        yield (
            "If results stay like this, it may take about "
            f"{counted(median, 'more ' + verdict.design.result)} ({low:,.0f} to "
            f"{high:,.0f}){also}."
        )
    yield ahead.note


def _margin_that_ends_it(verdict: Verdict, origin: Origin) -> Iterator[str]:
    if (ending := verdict.ending) is not None:
        margin, names = ending.words.epsilon, ending.words.names
        if origin.time_unit is not None and not verdict.is_relative:
            margin += f" {origin.time_unit}"
        margin += verdict.design.margin_ending
        accepted = layout_of(verdict).tolerance(margin, ending.epsilon)
        ends = "ends it now" if origin.can_judge_again else "would have ended it here"
        yield (
            f"If {accepted}, {setting(epsilon=ending.epsilon)} "
            f"{ends}{f' in favour of {names}' if names else ', with no winner'}."
        )
        if ending.words.names != verdict.words.names and ending.words.names:
            yield (
                "That answer would leave out every arm that is still open, even one that seems "
                "ahead."
            )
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
