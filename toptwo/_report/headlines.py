"""The first line of a report: the decision, with every winner and every loser."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from toptwo._data.labels import Label
from toptwo._experiment.verdict.verdict import (
    BETTER,
    NO_GAIN,
    NO_WORSE,
    OPEN,
    RULED_OUT,
    WORSE,
    Outcome,
    Verdict,
)
from toptwo._utils.text import counted, listed, printable
from toptwo._utils.validation import round_up

from .layouts import layout_of
from .numbers import PERCENT, money
from .scorecard import Group

_MOST_RANGES = 3  # of open arms, in one headline
_MOST_ARMS = 10  # that get a sentence of their own
_OPENINGS = {Outcome.CERTIFIED: "Certified: ", Outcome.STOPPED: "Stopped: probably "}


def decision(verdict: Verdict, time_unit: str | None = None) -> str:
    """Return what a reader needs to know of one verdict."""
    if verdict.leader is None:
        what = "is nothing to compare" if verdict.n_samples else "are no results"
        return f"Undecided. There {what} yet."
    if verdict.withheld:
        cause = next(doubt.cause for doubt in verdict.doubts if doubt.withholds)
        return f"Undecided, and the certificate is withheld. {printable(cause)}"
    aside = ", leaving aside the retired arms" if verdict.retired else ""
    opening = _OPENINGS.get(verdict.outcome, "Undecided: ")
    if verdict.is_out_of_money and not verdict.stopped:
        after = f"after {counted(verdict.n_samples, verdict.design.result)}"
        return " ".join([f"Undecided {after}, with the budget spent.", *_for_the_money(verdict)])
    if verdict.verdicts is not None:
        first, *others = _against_the_mark(verdict, time_unit)
        if not verdict.stopped and verdict.has_claims:
            opening = "Undecided for some arms, but settled for others: "
        sentences = [f"{opening}{first}{aside}.", *(f"{each}." for each in others)]
        if _has_ranges_of_lifts(verdict, time_unit):
            sentences.append("The percentages are relative.")
        return " ".join([*sentences, *_size(verdict, time_unit)])
    claim = verdict.claim() + verdict.design.claim_ending + aside
    if verdict.stopped:
        return " ".join([f"{opening}{claim}.", *(_exact_tie(verdict) or _size(verdict, time_unit))])
    if verdict.goal != "best":
        return " ".join([f"{opening}so far it seems that {claim}.", *_settled(verdict)])
    return " ".join([f"{opening}{_leader(verdict, time_unit)}.", *_settled(verdict)])


def _are(verdict: Verdict, arms: Sequence[int]) -> str:
    return f"{listed(verdict.named(arms))} {'is' if len(arms) == 1 else 'are'}"


def _against_the_mark(verdict: Verdict, time_unit: str | None) -> list[str]:
    """Return clauses that compare the arms with the control or value, the best verdict first."""
    assert verdict.verdicts is not None
    words, layout, clauses = verdict.words, layout_of(verdict, time_unit), dict[str, list[int]]()
    mark = words.mark if verdict.control is None else listed([verdict.labels[verdict.control]])
    arms = [arm for arm in verdict.ranking if arm not in (verdict.control, *verdict.retired)]
    n_open = sum(verdict.verdicts[arm] == OPEN for arm in arms)
    for word in BETTER, NO_WORSE, WORSE, NO_GAIN, OPEN:
        for arm in (arm for arm in arms if verdict.verdicts[arm] == word):
            said = f"{_phrase(verdict, word)} than {mark}"
            if word == WORSE and arm in verdict.candidates:
                said += f", though perhaps by less than {words.within}"
            elif word == WORSE and words.is_edge_behind:
                said = f"at least {words.edge} {said}"
            elif word == OPEN:
                span = layout.range_of(arm) if n_open <= _MOST_RANGES else ""
                said = f"{span} than {mark}" if span else "still open"
            clauses.setdefault(said, []).append(arm)
    found = [f"{_are(verdict, own)} {said}" for said, own in clauses.items()]
    if not found:
        return ["there is no arm to compare"]
    name = verdict.arm_name
    if name != "arm" and not found[0].lower().startswith(name.lower()):
        found[0] = f"{name} {found[0]}"
    return found


def _has_ranges_of_lifts(verdict: Verdict, time_unit: str | None) -> bool:
    """Tell whether the headline gives a range in percent that could be misread as points."""
    assert verdict.verdicts is not None
    layout = layout_of(verdict, time_unit)
    arms = [arm for arm in verdict.ranking if arm not in verdict.retired]
    open_arms = [arm for arm in arms if verdict.verdicts[arm] == OPEN]
    if not verdict.compares_means or len(open_arms) > _MOST_RANGES:
        return False
    return any(map(layout.range_of, open_arms)) and layout.change().is_lift


def _phrase(verdict: Verdict, word: str) -> str:
    """Return the words for an arm's verdict, in a form that "than" can follow."""
    words = verdict.words
    if word == NO_WORSE:
        return f"less than {words.within} worse"
    if word == NO_GAIN:
        is_ahead = words.edge and not words.is_edge_behind
        return f"at most {words.edge} better" if is_ahead else "no better"
    return word


def _size(verdict: Verdict, time_unit: str | None) -> Iterator[str]:
    """Say how large the certified difference seems, if one comparison sums up the verdict."""
    if verdict.verdicts is None and verdict.goal == "best":
        arm, rival = verdict.ranking[:2]
        base, other = verdict.estimates[rival], listed([verdict.labels[rival]])
    elif verdict.verdicts is not None and len(verdict.labels) == 1 + (verdict.control is not None):
        arm, base, other = int(verdict.control == 0), verdict.mark, ""
    else:
        return
    gap = float(verdict.estimates[arm] - base)
    if (
        verdict.stopped
        and verdict.has_order
        and not verdict.retired
        and abs(gap) > 1e-12 * abs(base)
    ):
        size = layout_of(verdict, time_unit).scale.of_gaps(abs(gap))
        if base > 0 and np.nanmin(verdict.estimates) >= 0 and verdict.goal != "beat":
            lift = PERCENT(abs(gap) / base)
            # The difference beside a lift keeps a reader from taking the lift for points.
            size = f"{lift} ({size})" if verdict.compares_means else lift
        about = "" if verdict.is_exact else "about "
        if other:
            yield f"It is {about}{size} {'above' if gap > 0 else 'below'} {other}."
        else:
            is_plain = verdict.compares_means and not verdict.is_rate
            subject = (is_plain and verdict.words.metric) or verdict.words.measure
            yield f"Its {subject} is {about}{size} {'higher' if gap > 0 else 'lower'}."


def _leader(verdict: Verdict, time_unit: str | None) -> str:
    """Name the arm that leads, and say how much better any other could be."""
    words, behind = verdict.words, verdict.behind
    leads = f"{words.names} leads" + (words.metric and f" on {words.metric}")
    most = math.nan if behind is None or not verdict.has_order else float(behind[verdict.reference])
    if not math.isfinite(most):
        return f"{leads}, but may not be the best"
    scale = PERCENT if verdict.is_relative else layout_of(verdict, time_unit).scale.of_gaps
    return f"{leads}, but another may be up to {scale.at_most(most)} better"


def _settled(verdict: Verdict) -> Iterator[str]:
    """Name the arms that are already certified or ruled out, while the rest is undecided."""
    if verdict.accepted:
        yield f"{_are(verdict, verdict.accepted)} certified to be in the answer."
    if out := [arm for arm in verdict.ranking if verdict.statuses[arm] == RULED_OUT]:
        yield f"{_are(verdict, out)} ruled out."


def _exact_tie(verdict: Verdict) -> list[str]:
    """Return a sentence on any arms that tie exactly with the answer, but are left out of it."""
    if not (verdict.is_exact and verdict.has_order):
        return []
    last = next(arm for arm in reversed(verdict.ranking) if arm in verdict.answer)
    ends = verdict.intervals  # an arm's two ends are equal once all its scores are known
    is_level = np.isclose(ends, verdict.estimates[last], rtol=1e-12, atol=0).all(axis=1)
    if not (level := [arm for arm in np.flatnonzero(is_level) if arm not in verdict.answer]):
        return []
    own, others = (listed(verdict.named(arms)) for arms in ([last], level))
    return [f"It is a tie: {own} has the same {verdict.measure} as {others}."]


def _for_the_money(verdict: Verdict) -> Iterator[str]:
    """With the budget spent, give the best guess, its largest loss, and the cost of going on."""
    most = f"{round_up(verdict.forecast.epsilon):g}" if verdict.ending else ""
    if verdict.verdicts is not None:
        yield from (f"{each}." for each in _against_the_mark(verdict, None))
    elif verdict.goal != "best":
        yield f"The best guess is that {verdict.claim()}."
        if most:
            yield f"No arm that it leaves out is more than {most} ahead of one in it."
    else:
        loss = layout_of(verdict).most_lost(most) if most else "which could be far behind the best"
        yield f"The best guess is {verdict.words.names}, {loss}."
    if 0 < (cost := verdict.forecast.cost[1]) < math.inf:
        more = f"cost about {money(round_up(cost))} more"
        if verdict.prices is None:  # so the budget counts results
            n_more = math.ceil(round_up(cost))
            more = f"take about {counted(n_more, 'more ' + verdict.design.result)}"
        yield f"A certificate would {more}, but that is a guess."


def of_each_arm(groups: Sequence[Group], where: str) -> list[str]:
    """Say in which groups each arm has won or lost. `where` is the word before a group's name."""
    found: dict[Label, dict[str, list[str]]] = {}
    for word in BETTER, NO_WORSE, WORSE, NO_GAIN:
        for name, verdict in ((group.name, group.verdict) for group in groups):
            for arm in verdict.ranking:
                if verdict.verdicts is not None and verdict.verdicts[arm] == word:
                    said = _phrase(verdict, word)
                elif verdict.verdicts is None and word == BETTER and arm in verdict.accepted:
                    said = "the best" if verdict.goal == "best" else "in the answer"
                else:
                    continue
                found.setdefault(verdict.labels[arm], {}).setdefault(said, []).append(name)
    sentences = []
    for label, own in list(found.items())[:_MOST_ARMS]:
        clauses = (f"{said} {where} {listed(names)}" for said, names in own.items())
        joint = "; and " if any(len(names) > 1 for names in own.values()) else ", and "
        sentences.append(f"{listed([label])} is {joint.join(clauses)}.")
    if len(found) > _MOST_ARMS:
        sentences.append("The table has the other arms.")
    return sentences
