"""The document and the table of many verdicts, one for each group of rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from toptwo._model.doubt import Doubt
from toptwo._utils.progress import counting
from toptwo._utils.spelling import option, setting
from toptwo._utils.text import counted, listed, printable, shorten

from . import headlines, looks, scorecard, single
from .charts import Chart, Trend
from .document import Cell, Document, Origin
from .layouts import layout_of
from .numbers import PERCENT, confidence
from .scorecard import MOST_ROWS, Group
from .sentences import how_sure, other_doubts, suggests_final

_MOST_ARM_COLUMNS = 4
_MOST_CHARTS = 12


def document(groups: Sequence[Group], origin: Origin) -> Document:
    """Return one table for all the groups."""
    first = groups[0].verdict
    delta = first.delta * len(groups)
    has_mark = first.verdicts is not None
    header, rows, notes = scorecard.table(groups, delta, False) if has_mark else _table(groups)
    lines, details = single.footer(first, origin, [])
    return Document(
        preface=list(map(printable, origin.preface)),
        decision=_decision(groups),
        warnings=other_doubts(doubts_of(groups)),
        header=header,
        rows=rows,
        notes=[*notes, *filter(None, [printable(origin.note_on_samples)])],
        grounds=[*grounds(groups, delta, "in any group"), *map(printable, origin.left_out)],
        next_steps=list(filter(None, _next_steps(groups, origin))),
        footer=lines,
        details=details,
        charts=[_chart_of(group, delta) for group in groups[: 0 if has_mark else _MOST_CHARTS]],
        trends=trends_of(groups),
        n_names=1 + has_mark * len(groups[0].key),
    )


def _chart_of(group: Group, delta: float) -> Chart:
    """Return the chart of a group's arms, labelled with the confidence of all groups together."""
    chart = layout_of(group.verdict).estimate_chart()
    axis = chart.axis.replace(confidence(group.verdict.delta), confidence(delta))
    return chart._replace(title=printable(group.name), axis=axis)


def trends_of(groups: Sequence[Group]) -> list[tuple[str, Callable[[], Trend | None]]]:
    """Return the charts over time of the first few groups."""
    return [(f"{printable(x.name)}, over time", x.origin.trend) for x in groups[:_MOST_CHARTS]]


def _table(groups: Sequence[Group]) -> tuple[list[str], list[list[Cell]], list[str]]:
    """Return the header, a row for each group, and the notes, if there is no control or value."""
    first, shown = groups[0].verdict, groups[:MOST_ROWS]
    arms = list(dict.fromkeys(label for group in groups for label in group.verdict.labels))
    arms, base = arms if len(arms) <= _MOST_ARM_COLUMNS else [], first.labels[0]
    change = f"change from {shorten([base], 24)[0]}" if first.has_order else "won and lost"
    key, names = " / ".join(map(printable, groups[0].key)), shorten((x.name for x in shown), 60)
    notes = [layout_of(first).note_on_groups()]
    if n_hidden := len(groups) - len(shown):
        notes.append(f"... and {n_hidden:,} more groups, which the JSON and CSV reports list.")
    header = [key, f"{first.design.result}s", *shorten(arms, 24), change, "verdict"]
    return (
        header,
        [[name, *_cells(x, arms, base)] for name, x in zip(names, shown, strict=True)],
        notes,
    )


def _decision(groups: Sequence[Group]) -> str:
    word = "Certified" if groups[0].verdict.is_proven else "Stopped"
    opening = "Undecided in every group"
    if n_decided := sum(group.verdict.stopped for group in groups):
        opening = f"{word} in {n_decided:,} of {counted(len(groups), 'group')}"
    winners = headlines.of_each_arm(groups, "in")
    if n_withheld := sum(group.verdict.withheld for group in groups):
        cause = printable(next(doubt.cause for doubt in doubts_of(groups) if doubt.withholds))
        return " ".join([f"{opening}, and withheld in {n_withheld:,}.", *winners, cause])
    return " ".join([f"{opening}.", *winners])


def grounds(groups: Sequence[Group], delta: float, of_all: str) -> Iterator[str]:
    """Say how sure some verdicts are, given the delta that they share.

    `of_all` is a phrase that covers them all, such as "in any group".
    """
    verdicts = [group.verdict for group in groups]
    if all(each.withheld for each in verdicts):
        return
    yield from how_sure(verdicts, delta, f" {of_all}" if len(groups) > 1 else "")
    if "group" in of_all and verdicts[0].look.name != "only":
        yield "If you look more than once, the guarantee needs the same groups at every look."
    yield from looks.which_look(verdicts)
    if all(each.assumes_normality for each in verdicts):
        yield "This assumes normality."


def _next_steps(groups: Sequence[Group], origin: Origin) -> Iterator[str]:
    if not all(group.verdict.stopped for group in groups):
        look = groups[0].verdict.look
        forecast = "" if look.is_final else ", and how many more results it needs"
        yield from looks.steps_if_open([group.verdict for group in groups])
        yield (
            f"For one group's full report{forecast}, pick it with {option('where')}. Give "
            f"{setting(delta=_rounded_down(groups[0].verdict.delta))} too, which is that group's "
            "share of the error rate."
        )
        if any(suggests_final(group.verdict, group.origin) for group in groups):
            yield looks.hint_of_final()
        if not look.is_final:
            yield origin.how_to_get_more


def _rounded_down(delta: float) -> float:
    unit = 10.0 ** (math.floor(math.log10(delta)) - 2)
    return float(f"{math.floor(delta / unit + 1e-9) * unit:.3g}")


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
    base = estimates.get(base_arm, math.nan)
    change = estimates[own] - base
    text = PERCENT.signed(change / base) if base > 0 else scale.of_gaps.signed(change)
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
    for group in counting(groups, "group"):
        own = single.records(group.verdict)
        keys = {
            (f"{name}_" if name in own else name): [value] * len(own["arm"])
            for name, value in group.key.items()
        }
        for name, column in (keys | own).items():
            found.setdefault(name, [math.nan] * n_rows).extend(column)
        n_rows += len(own["arm"])
        for column in found.values():  # the metrics may ask different questions
            column += [math.nan] * (n_rows - len(column))
    return found
