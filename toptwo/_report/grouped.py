"""The document and the table of many verdicts, one for each group of rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from toptwo._experiment.verdict.verdict import Verdict
from toptwo._model.doubt import Doubt
from toptwo._utils.spelling import option, setting
from toptwo._utils.text import counted, listed, printable, shorten

from . import looks, single
from .document import Document, Origin
from .layouts import layout_of
from .numbers import PERCENT
from .sentences import at_most, other_doubts

_MOST_ROWS = 1000
_MOST_ARM_COLUMNS = 4
_MOST_CHARTS = 12


class Group(NamedTuple):
    """One value of the columns that split the table."""

    key: Mapping[str, str]
    verdict: Verdict
    origin: Origin

    @property
    def name(self) -> str:
        """Its values, as one label."""
        return " / ".join(self.key.values())


def document(groups: Sequence[Group], origin: Origin) -> Document:
    """Return one table, with a row for each group."""
    first, shown = groups[0].verdict, groups[:_MOST_ROWS]
    arms = list(dict.fromkeys(label for group in groups for label in group.verdict.labels))
    arms = arms if len(arms) <= _MOST_ARM_COLUMNS else []
    base = None if first.goal == "beat" else first.labels[first.control or 0]
    change = f"change from {shorten([first.goal_argument if base is None else base], 24)[0]}"
    key = " / ".join(map(printable, groups[0].key))
    names = shorten((group.name for group in shown), 60)
    change, notes = (
        change if first.has_order else "won and lost",
        [layout_of(first).note_on_groups()],
    )
    if n_hidden := len(groups) - len(shown):
        notes.append(f"... and {n_hidden:,} more groups, which the JSON and CSV reports list.")
    return Document(
        preface=list(map(printable, origin.preface)),
        decision=_decision(groups),
        warnings=other_doubts(doubts_of(groups)),
        paragraphs=[[*_grounds(groups), *map(printable, origin.left_out)]],
        header=[key, f"{first.design.result}s", *shorten(arms, 24), change, "verdict"],
        rows=[[name, *_cells(group, arms, base)] for name, group in zip(names, shown, strict=True)],
        notes=notes,
        next_steps=list(filter(None, _next_steps(groups, origin))),
        footer=single.footer(first, origin),
        charts=[
            layout_of(group.verdict).estimate_chart()._replace(title=printable(group.name))
            for group in groups[:_MOST_CHARTS]
        ],
    )


def _decision(groups: Sequence[Group]) -> str:
    word = "Certified" if groups[0].verdict.is_proven else "Stopped"
    opening = "Undecided in every group"
    if n_decided := sum(group.verdict.stopped for group in groups):
        opening = f"{word} in {n_decided:,} of {counted(len(groups), 'group')}"
    if n_withheld := sum(group.verdict.withheld for group in groups):
        cause = next(doubt.cause for doubt in doubts_of(groups) if doubt.withholds)
        return f"{opening}, and withheld in {n_withheld:,}. {printable(cause)}"
    return f"{opening}."


def _grounds(groups: Sequence[Group]) -> Iterator[str]:
    each, n_groups = groups[0].verdict, len(groups)
    verdicts = [group.verdict for group in groups]
    if all(group.verdict.withheld for group in groups):
        return
    if not each.is_proven:
        yield f"The {each.stopping} threshold is a heuristic, so there is no guarantee."
    elif n_groups == 1:
        yield f"The chance that the verdict is wrong is {at_most(verdicts)} {each.delta:g}."
    else:
        yield (
            f"The chance that any of these verdicts is wrong is {at_most(verdicts)} "
            f"{each.delta * n_groups:g}, so each has {each.delta:.3g}."
        )
    if each.look.name != "only":
        yield "That covers repeated looks only if the groups are the same at every look."
    yield from looks.which_look(verdicts)
    if each.assumes_normality:
        yield "This assumes normality."


def _next_steps(groups: Sequence[Group], origin: Origin) -> Iterator[str]:
    if all(group.verdict.stopped for group in groups):
        yield f"No more {groups[0].verdict.design.result}s are needed."
    else:
        look = groups[0].verdict.look
        forecast = "" if look.is_final else ", and how many more results it needs"
        yield from looks.steps_if_open([group.verdict for group in groups])
        yield (
            f"For one group's full report{forecast}, pick it with "
            f"{option('where')}. To keep its share of the error rate, give "
            f"{setting(delta=groups[0].verdict.delta)} too."
        )
        if not look.is_final:
            yield origin.how_to_get_more


def doubts_of(groups: Sequence[Group]) -> list[Doubt]:
    """Return one doubt of each kind, whose message names the groups that have it."""
    by_kind: dict[str, list[tuple[str, Doubt]]] = {}
    for group in groups:
        for doubt in group.verdict.doubts:
            by_kind.setdefault(doubt.kind, []).append((group.name, doubt))
    doubts = []
    for found in by_kind.values():
        first = max((doubt for _, doubt in found), key=lambda doubt: doubt.withholds)
        names = [name for name, doubt in found if doubt.withholds == first.withholds]
        if found != [(group.name, first) for group in groups]:
            first = first._replace(where=f"In {listed(names)}: ")
        doubts.append(first)
    return doubts


def _cells(group: Group, arms: list[Any], base_arm: Any) -> list[str]:
    verdict, scale = group.verdict, layout_of(group.verdict, group.origin.time_unit).scale
    estimates = dict(zip(verdict.labels, verdict.estimates.tolist(), strict=True))
    own = next(label for label in verdict.named(verdict.ranking) if label != base_arm)
    base = verdict.mark if base_arm is None else estimates.get(base_arm, math.nan)
    change = estimates[own] - base
    text = PERCENT(change / base) if base > 0 else scale(change)
    text = f"+{text}" if change > 0 else text
    if verdict.wins:
        text = "{:,} and {:,}".format(*next(iter(verdict.wins.values())))
    return [
        f"{verdict.n_samples:,}",
        *(scale(estimates.get(arm, math.nan)) for arm in arms),
        text,
        verdict.claim() if verdict.stopped else verdict.outcome.value,
    ]


def records(groups: Sequence[Group]) -> dict[str, list[Any]]:
    """Return every group's arms as one table of data."""
    found, n_rows = dict[str, list[Any]](), 0
    for group in groups:
        own = single.records(group.verdict)
        keys = {
            (f"{name}_" if name in own else name): [value] * len(own["arm"])
            for name, value in group.key.items()
        }
        for name, column in (keys | own).items():
            found.setdefault(name, [math.nan] * n_rows).extend(column)
        n_rows += len(own["arm"])
        for column in found.values():  # a group may have no lifts
            column += [math.nan] * (n_rows - len(column))
    return found
