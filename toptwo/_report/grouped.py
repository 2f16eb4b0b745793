"""The document and the table of many verdicts, one for each group of rows."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from toptwo._engine.verdict.verdict import Verdict
from toptwo._utils.text import counted, listed, printable, shorten

from . import charts, single
from .document import Context, Document
from .numbers import PERCENT

_MOST_ROWS = 1000
_MOST_ARM_COLUMNS = 4
_MOST_CHARTS = 12


class Group(NamedTuple):
    """One value of the columns that split the table."""

    key: Mapping[str, str]
    verdict: Verdict
    context: Context

    @property
    def name(self) -> str:
        """Its values, as one label."""
        return " / ".join(self.key.values())


def document(groups: Sequence[Group], context: Context) -> Document:
    """Return one table, with a row for each group."""
    first, n_decided = groups[0].verdict, sum(group.verdict.stopped for group in groups)
    shown = groups[:_MOST_ROWS]
    arms = list(dict.fromkeys(label for group in groups for label in group.verdict.labels))
    arms = arms if len(arms) <= _MOST_ARM_COLUMNS else []
    word, delta = "Certified" if first.is_proven else "Stopped", first.delta * len(groups)
    about = [
        f"The chance that any of these verdicts is wrong is at most {delta:g}, so each has "
        f"{first.delta:.3g}."
    ]
    if len(groups) == 1:
        about = [f"The chance that the verdict is wrong is at most {delta:g}."]
    if not first.is_proven:
        about = [f"The {first.stopping} threshold is a heuristic, so there is no guarantee."]
    about += ["This assumes normality."] * first.assumes_normality
    base = (
        first.labels[0 if first.control is None else first.control]
        if first.goal != "beat"
        else None
    )
    change = f"change from {shorten([first.goal_argument if base is None else base], 24)[0]}"
    header = [
        " / ".join(map(printable, groups[0].key)),
        "samples",
        *shorten(arms, 24),
        change,
        "verdict",
    ]
    notes = [
        (
            f"Each arm's figure is its {first.measure}. The change is that of the best other arm, "
            "and is only a guess."
        )
    ]
    notes += [
        f"... and {len(groups) - len(shown):,} more groups, which the JSON and CSV reports list."
    ] * (len(groups) > len(shown))
    steps = ["No more samples are needed."]
    if n_decided < len(groups):
        steps = [
            "For one group's full report, and how many more results it needs, pick it with --where."
        ]
        steps += filter(None, [context.how_to_get_more])
    return Document(
        list(map(printable, context.preface)),
        (f"{word} in {n_decided:,} of {counted(len(groups), 'group')}.")
        if n_decided
        else "Undecided in every group.",
        warnings_of(groups),
        [about],
        header,
        [
            [name, *_cells(group, arms, base)]
            for name, group in zip(shorten((g.name for g in shown), 60), shown, strict=True)
        ],
        notes,
        steps,
        single.footer(first, context),
        [
            charts.estimate_chart(g.verdict)._replace(title=printable(g.name))
            for g in groups[:_MOST_CHARTS]
        ],
    )


def warnings_of(groups: Sequence[Group]) -> list[str]:
    """Return one warning of each kind, with the groups that have it."""
    by_kind: dict[str, list[tuple[str, str]]] = {}
    for group in groups:
        for doubt in group.verdict.doubts:
            by_kind.setdefault(doubt.kind, []).append((group.name, printable(doubt.message)))
    return [
        found[0][1]
        if found == [(g.name, found[0][1]) for g in groups]
        else f"In {listed([name for name, _ in found])}: {found[0][1]}"
        for found in by_kind.values()
    ]


def _cells(group: Group, arms: list[Any], base_arm: Any) -> list[str]:
    verdict, scale = group.verdict, single.scale_of(group.verdict, group.context)
    estimates = dict(zip(verdict.labels, verdict.estimates.tolist(), strict=True))
    own = next(label for label in verdict.named(verdict.ranking) if label != base_arm)
    base = verdict.mark if base_arm is None else estimates.get(base_arm, math.nan)
    change = estimates[own] - base
    text = PERCENT(change / base) if base > 0 else scale(change)
    outcome = verdict.claim if verdict.stopped else "withheld" if verdict.withheld else "undecided"
    return [
        f"{verdict.n_samples:,}",
        *(scale(estimates.get(arm, math.nan)) for arm in arms),
        "+" * (change > 0) + text,
        outcome,
    ]


def records(groups: Sequence[Group]) -> dict[str, list[Any]]:
    """Return every group's arms as one table of data."""
    found: dict[str, list[Any]] = {}
    for group in groups:
        own = single.records(group.verdict)
        keys = {
            name + "_" * (name in own): [value] * len(own["arm"])
            for name, value in group.key.items()
        }
        for name, column in (keys | own).items():
            found.setdefault(name, []).extend(column)
    return found
