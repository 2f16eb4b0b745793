"""One decision from several metrics."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toptwo._data.labels import Label
from toptwo._experiment.verdict.verdict import Verdict
from toptwo._model.doubt import Doubt
from toptwo._utils.text import counted, listed, printable, shorten

from . import charts, looks, sentences, single
from .document import Document, Origin
from .grouped import Group, doubts_of
from .layouts import layout_of
from .numbers import PERCENT, level

_MOST_ARMS = 10  # in the table, for each metric


class Standing(NamedTuple):
    """The arms that are in a list of every metric's verdict."""

    answer: list[Label]
    accepted: list[Label]
    candidates: list[Label]

    @classmethod
    def of(cls, groups: Sequence[Group]) -> Standing:
        """Combine the metrics."""
        verdicts = [group.verdict for group in groups]

        def in_all(name: str) -> list[Label]:
            first, *others = (each.named(getattr(each, name)) for each in verdicts)
            return [label for label in first if all(label in each for each in others)]

        return cls(*map(in_all, cls._fields))

    @property
    def is_settled(self) -> bool:
        """Whether each arm is in the answer of every metric, or out of one."""
        return set(self.candidates) <= set(self.accepted)


def _decision(groups: Sequence[Group], standing: Standing) -> tuple[str, Doubt | None]:
    """Return the first line, and any doubt that it names."""
    open_arms = {label for label in standing.candidates if label not in standing.accepted}
    waiting = [
        group
        for group in groups
        if not open_arms <= set(group.verdict.named(group.verdict.accepted))
    ]
    names = listed([group.name for group in waiting])
    undecided = f"{names} {'is' if len(waiting) == 1 else 'are'} undecided."
    doubt = next((each for each in doubts_of(waiting) if each.withholds), None)
    if doubt is not None:
        undecided += f" A certificate is withheld. {printable(doubt.cause)}"
    if standing.accepted:
        passes = f"Ship {listed(standing.accepted)}: certified on every metric."
        return (f"{passes} For the other arms, {undecided}", doubt) if open_arms else (passes, None)
    if open_arms:
        opening = "Not certified" if groups[0].verdict.look.is_final else "Not yet"
        return f"{opening}: {undecided}", doubt
    failed = [
        group.name
        for group in groups
        if len(group.verdict.candidates)
        < len(group.verdict.labels) - (group.verdict.control is not None)
    ]
    return f"No: {listed(failed)}. No arm passes every metric.", None


def _rule(verdict: Verdict) -> str:
    words = verdict.words
    if verdict.margins is None:
        return "among the best" if verdict.goal == "top" else verdict.goal
    return f"under {words.within} worse" if words.within else words.better


def _rows(group: Group) -> Iterator[list[str]]:
    verdict, scale = group.verdict, layout_of(group.verdict, group.origin.time_unit).scale
    for arm in [arm for arm in verdict.ranking if arm != verdict.control][:_MOST_ARMS]:
        estimate, mark = verdict.estimates[arm], verdict.mark
        lift = span = "-"
        if verdict.lifts is not None:
            lift, span = PERCENT(estimate / mark - 1), PERCENT.span(*verdict.lifts[arm])
        elif verdict.margins is not None:
            lift = scale(estimate - mark)
            span = (PERCENT if verdict.is_relative else scale).span(*verdict.margins[arm])
        yield [
            *shorten([group.name, verdict.labels[arm]], 40),
            scale(estimate),
            "-" if math.isnan(mark) else scale(mark),
            lift,
            span,
            _rule(verdict),
            "withheld" if verdict.withheld else verdict.statuses[arm],
        ]


def document(groups: Sequence[Group], origin: Origin) -> Document:
    """Return the decision, and a row for each metric and arm."""
    standing, delta = Standing.of(groups), groups[0].verdict.delta
    doubts, (decision, named) = doubts_of(groups), _decision(groups, standing)
    verdicts = [group.verdict for group in groups]
    grounds = [
        f"The chance that any metric's verdict is wrong is {sentences.at_most(verdicts)} "
        f"{delta * len(groups):g}, so each of {counted(len(groups), 'metric')} has {delta:.3g}."
    ] * all(group.verdict.is_proven for group in groups)
    grounds += looks.which_look(verdicts)
    remarks = []
    for group in groups:
        own = (
            ["This assumes normality."] * group.verdict.assumes_normality
            + [f"{counted(group.verdict.n_clipped, 'result')} counted as the nearest bound."]
            * bool(group.verdict.n_clipped)
            + list(group.verdict.remarks)
        )
        remarks += [f"{group.name}: {' '.join(own)}"] * bool(own)
    steps = ["No more samples are needed."]
    if not standing.is_settled and verdicts[0].look.is_final:
        steps = list(looks.steps_if_open(verdicts))
    elif not standing.is_settled:
        steps = [
            f"{group.name}: {step}"
            for group in groups
            if not group.verdict.stopped
            for step in filter(None, sentences.next_steps(group.verdict, group.origin))
        ]
    drawn = ((group, charts.margin_chart(group.verdict)) for group in groups)
    return Document(
        preface=list(map(printable, origin.preface)),
        decision=decision,
        warnings=[printable(x.message) for x in doubts if x != named],
        paragraphs=[grounds],
        header=["metric", "arm", "estimate", "against", "lift", "interval", "must be", "status"],
        rows=[row for group in groups for row in _rows(group)],
        notes=[
            f"Each interval has at least {level(max(1 - 3 * delta, 0))} confidence."
            + " A lift without a percent sign is a difference."
            * any(group.verdict.lifts is None for group in groups),
            *map(printable, [*remarks, *origin.left_out]),
        ],
        next_steps=list(map(printable, steps)),
        footer=[
            *(printable(f"{group.name}: {group.origin.sources[-1]}") for group in groups),
            *single.footer(groups[0].verdict, origin)[1:],
        ],
        charts=[chart._replace(title=printable(group.name)) for group, chart in drawn if chart],
    )
