"""The report, in words."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence

import numpy as np

from toptwo._engine.designs.periods import Periods
from toptwo._engine.evidence.families import Bernoulli, Gaussian
from toptwo._engine.goals.beat import Beat
from toptwo._engine.goals.top_k import TopK
from toptwo._engine.labels import Label
from toptwo._utils.text import format_table, printable, shorten
from toptwo._utils.validation import Floats

from .outcome import Outcome

_MOST_ROWS = 60
_MOST_NAMES = 10


def note(message: str) -> None:
    """Say something on standard error."""
    print(f"toptwo: {printable(message)}", file=sys.stderr)


def report(outcome: Outcome) -> str:
    """Return the paragraphs that have something to say."""
    parts = [_heading, _table, _plan]
    if outcome.found.n_samples_:
        parts[1:1] = _verdict, _margins, _outlook
    paragraphs = ["\n".join(filter(None, part(outcome))) for part in parts]
    return "\n\n".join(filter(None, paragraphs))


def _names(labels: Sequence[Label]) -> str:
    return ", ".join([*shorten(labels[:_MOST_NAMES], 60), *["..."] * (len(labels) > _MOST_NAMES)])


def _heading(outcome: Outcome) -> Iterator[str]:
    yield printable(outcome.source)
    yield printable(outcome.table.reading)
    if not outcome.found.n_samples_:
        yield "Undecided."
    elif items := outcome.items:
        yield (
            f"Of {items['total']:,} items, every arm has {items['shared']:,}; "
            f"{sum(items['missing']):,} scores are missing. The claim is about more such items."
        )
    elif isinstance(race := outcome.design, Periods):
        yield (
            f"The arms are compared within each of {len(race.names):,} periods: their pooled means "
            "may mislead.\nThe claim needs the arms to rank alike in every period."
        )


def _claim(outcome: Outcome) -> str:
    found, aim = outcome.found, outcome.design.settings.question
    names, slack = _names(found.answer_), f"{found.epsilon:g}"
    within = " within periods" * isinstance(outcome.design, Periods)
    best = "highest" if found.direction == "maximize" else "lowest"
    if isinstance(aim, Beat):
        mark = "the control" if aim._control is not None else f"{aim._value:g}"
        margin = f" by more than {slack}" * bool(found.epsilon)
        if not names:
            return f"no arm beats {mark}{margin}"
        has_others = len(found.arms_) > len(found.answer_) + (aim._control is not None)
        rest = f", and no other arm does{margin}" * has_others
        return f"{names} beat{'s' * (len(found.answer_) == 1)} {mark}{rest}"
    if isinstance(aim, TopK):
        return f"{names} have the {aim.k} {best} means{within}" + f", to within {slack}" * bool(
            found.epsilon
        )
    return f"{names} {f'is within {slack} of' if found.epsilon else 'has'} the {best} mean{within}"


def _verdict(outcome: Outcome) -> Iterator[str]:
    found, settings = outcome.found, outcome.design.settings
    samples, has_goal = f"{found.n_samples_:,} samples", isinstance(settings.question, Beat | TopK)
    if not found.stopped_:
        guess = f"Leading so far: {printable(found.best_arm_)}, which may not be the best"
        if has_goal:
            guess = f"So far it seems that {_claim(outcome)}"
        yield f"Undecided after {samples}. {guess}."
    elif settings.rule.proven:
        yield f"Certified after {samples}: {_claim(outcome)}."
        wrong = "answer" if has_goal else "arm"
        yield f"This rule stops on a wrong {wrong} with probability at most {found.delta:g}."
    else:
        yield f"Stopped after {samples}: probably {_claim(outcome)}."
    if isinstance(settings.family, Gaussian):
        yield f"This assumes normality of the {'differences' if outcome.items else 'rewards'}."
    if not settings.rule.proven:
        yield (
            f"The {settings.stopping} threshold is a heuristic: there is no guarantee on the "
            "verdict, the p-value or the arms in play."
        )
    p_value = f"{found.p_value_:.2g}" if found.p_value_ > 1e-300 else "under 1e-300"
    yield (
        f"Evidence {found.statistic_:.2f} against a threshold of {found.threshold_:.2f}; "
        f"p-value {p_value}."
    )
    yield "(Evidence is the log of what a bet of 1 on this answer has grown to, at its weakest.)"
    if found.accepted_ and not found.stopped_:
        yield f"Certain to be in the answer: {_names(found.accepted_)}."
    labels = found.arms_
    in_play = [labels[arm] for arm in outcome.design.in_play()]
    if found.stopped_:
        in_play = [] if has_goal else found.candidates_
    if len(in_play) > 1:
        worth = " and worth scoring further" * bool(outcome.items and not found.stopped_)
        yield f"Still in play{worth}, {len(in_play):,} of {len(labels):,}: {_names(in_play)}."


def _margins(outcome: Outcome) -> Iterator[str]:
    """Say by how much each arm beats the control, or else the leader beats the next arm."""
    found, design = outcome.found, outcome.design
    control, sign = design.settings.question._control, 1 if design.settings.maximize else -1
    if control is None and found.goal is not None:
        return
    base, is_rate = design.reference(None), isinstance(design.settings.family, Bernoulli)
    others = [arm for arm in design.ranking() if arm != base]
    for arm in others[: 1 if control is None else _MOST_NAMES]:
        bounds = np.sort(outcome.differences[arm] * (-sign if control is None else sign))
        if not bounds[0] > 0:
            continue
        size = _span(100 * bounds, 2) + " points" if is_rate else _span(bounds, 2)
        if control is None:
            yield "{} beats {} by {}.".format(
                *shorten([outcome.reference, found.arms_[arm]], 60), size
            )
            continue
        if outcome.lifts is not None and np.isfinite(outcome.lifts[arm]).all():
            lifts = _span(100 * np.sort(sign * outcome.lifts[arm]), 2, "%")
            size += f", a {'lift' if sign > 0 else 'cut'} of {lifts}"
        yield f"{_names([found.arms_[arm]])} beats the control by {size}."


def _outlook(outcome: Outcome) -> Iterator[str]:
    found, (ahead, rounds) = outcome.found, outcome.ahead
    if found.stopped_:
        return
    if outcome.withheld_by_rounding:
        yield (
            "Rounding alone withholds a verdict: each mean may be off by half its last digit. "
            "Give more digits, or counts of successes."
        )
    elif math.isinf(ahead.median):
        yield "If the means stay as they are, it is a tie that no number of samples will end."
    elif not math.isnan(ahead.median):
        low, median, high = (f"{_round_up(max(each, 1)):,.0f}" for each in ahead)
        units = "" if rounds is None else f", or {_round_up(rounds):,.0f} {outcome.design.unit}"
        yield (
            f"A guess, if the means stay as they are: about {median} more samples "
            f"({low} to {high}){units}."
        )
    yield ahead.note
    if math.isfinite(ahead.epsilon) and ahead.epsilon > 0:
        epsilon = f"{_round_up(ahead.epsilon):.10g}"
        if not isinstance(outcome.design.settings.question, Beat):
            yield f"Choosing {_names(found.answer_)} now loses at most {epsilon}."
        yield f"If a difference of {epsilon} does not matter, --epsilon {epsilon} ends it now."
    elif not found.epsilon and math.isinf(ahead.median):
        yield "If a small difference does not matter, --epsilon ends a near tie."


def _round_up(value: float) -> float:
    """Return it to two digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1) if value > 0 else 1.0
    return float(math.ceil(value / unit) * unit)


def _table(outcome: Outcome) -> Iterator[str]:
    found, design, plan = outcome.found, outcome.design, outcome.plan or {}
    labels, counts, means = found.arms_, found.counts_, found.means_
    intervals, base = found.confidence_intervals(), design.reference(None)
    arms = [
        arm
        for rank, arm in enumerate(design.ranking())
        if rank < _MOST_ROWS or plan.get(labels[arm])
    ]
    number = _number_format(intervals[counts > 0], 3)

    def spans(bounds: Floats, but: int = -1) -> list[str]:
        texts = ("{:{n}} to {:{n}}".format(*bounds[arm], n=number) for arm in arms)
        return [
            text if counts[arm] and arm != but else "-"
            for arm, text in zip(arms, texts, strict=True)
        ]

    columns: dict[str, Sequence[object]] = {"arm": [labels[arm] for arm in arms]}
    columns["samples"] = [f"{counts[arm]:,}" for arm in arms]
    if outcome.items and any(missing := outcome.items["missing"]):
        columns["missing"] = [f"{missing[arm]:,}" for arm in arms]
    columns["mean"] = [f"{means[arm]:{number}}" if counts[arm] else "-" for arm in arms]
    columns[f"{100 * (1 - found.delta):.10g}% interval"] = spans(intervals)
    if counts[base] and design.settings.question._n_sides > 1:
        columns[f"less {shorten([labels[base]], 16)[0]}"] = spans(outcome.differences, base)
    evidence = design.findings()
    if isinstance(design.settings.question, Beat | TopK):
        states = dict.fromkeys(evidence.candidates, "no" if found.stopped_ else "open")
        states |= dict.fromkeys(evidence.accepted, "yes")
        if (control := design.settings.question._control) is not None:
            states[control] = "control"
        columns["in answer"] = [states.get(arm, "no") for arm in arms]
    else:
        candidates = set(evidence.candidates)
        columns["in play"] = ["yes" if arm in candidates else "no" for arm in arms]
    if plan:
        columns["next"] = [f"{plan[labels[arm]]:,}" for arm in arms]
    yield format_table(list(columns), list(zip(*columns.values(), strict=True)))
    if n_hidden := len(labels) - len(arms):
        yield f"... and {n_hidden:,} more arms, which --json lists."


def _plan(outcome: Outcome) -> Iterator[str]:
    if (plan := outcome.plan) is None:
        return
    if outcome.found.stopped_:
        yield "No more samples are needed."
        return
    yield f'Spend the next {sum(plan.values()):,} samples as under "next".'
    labels = outcome.design.labels
    if any(plan.values()) and not all(plan[labels[arm]] for arm in outcome.design.in_play()):
        yield (
            "An arm in play gets none while closer comparisons need the samples more.\nTo keep "
            "every one in the batch, add --min-share."
        )


def _span(bounds: Floats, n_digits: int, unit: str = "") -> str:
    number = _number_format(bounds[None], n_digits)
    return f"{bounds[0]:{number}}{unit} to {bounds[1]:{number}}{unit}"


def _number_format(intervals: Floats, n_digits: int) -> str:
    """Return a format that gives the narrowest interval's width so many digits."""
    narrowest = np.min(intervals[:, 1] - intervals[:, 0], initial=math.inf)
    if not 1e-8 < narrowest < 1e12:
        return ".6g"
    return f",.{max(0, n_digits - 1 - math.floor(math.log10(narrowest)))}f"
