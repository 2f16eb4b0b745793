"""The document and the table of one verdict."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from toptwo._experiment.verdict.verdict import RULED_OUT, Verdict
from toptwo._utils.text import counted, listed, printable, shorten
from toptwo._utils.validation import show
from toptwo._version import __version__

from . import charts, headlines, looks, scorecard, sentences
from .document import BAR, Cell, Document, Origin, Word
from .layouts import layout_of

MOST_ROWS = 60
_SETTINGS = (
    "goal",
    "delta",
    "epsilon",
    "direction",
    "expect",
    "split",
    "prices",
    "budget",
    "arm_limit",
)


def _settings(verdict: Verdict) -> str:
    given: dict[str, Any] = {name: verdict.parameters.get(name) for name in _SETTINGS}
    for name in "split", "prices":
        if isinstance(given[name], Mapping):
            given[name] = {arm: float(f"{each:.6g}") for arm, each in given[name].items()}
    settings = [verdict.design.name, *([verdict.family] if "family" in verdict.parameters else [])]
    settings += [
        f"{name}={show(value)}" for name, value in given.items() if np.ndim(value) or value
    ]
    if verdict.stopping != "mixture":
        settings.append(f"stopping={verdict.stopping!r}")
    return f"Settings: {', '.join(settings)}."


def footer(
    verdict: Verdict | None, origin: Origin, readings: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return the lines of the footer, and the details that the text for a terminal leaves out.

    The source and the settings are only details if the command already shows them.
    """
    details = [origin.source, "" if verdict is None else _settings(verdict)]
    lines = [*readings, f"toptwo {__version__}" + (f": {origin.command}" if origin.command else "")]
    if not origin.is_all_in_command:
        lines, details = [*details, *lines], []
    return list(map(printable, filter(None, lines))), list(map(printable, filter(None, details)))


def _totals(verdict: Verdict) -> str:
    """Return the number of results, and the p-value if the verdict has one."""
    n_results = f"It rests on {counted(verdict.n_samples - verdict.n_late, verdict.design.result)}."
    if not (verdict.has_figures and verdict.stopping) or verdict.withheld or verdict.is_exact:
        return n_results
    p_value = f"{verdict.p_value:.2g}" if verdict.p_value > 1e-300 else "under 1e-300"
    closest = " of the closest comparison" if len(verdict.labels) > 2 else ""
    return f"{n_results} The p-value{closest} is {p_value}."


def document(verdict: Verdict, origin: Origin) -> Document:
    """Return the report on one verdict."""
    layout, plan = layout_of(verdict, origin.time_unit), origin.plan or {}
    arms = [
        arm
        for rank, arm in enumerate(verdict.ranking)
        if rank < MOST_ROWS or plan.get(verdict.labels[arm]) or arm == verdict.control
    ]
    columns: list[tuple[str, Sequence[Cell]]] = [
        (verdict.arm_name, shorten(verdict.named(arms), 60))
    ]
    columns += layout.columns(arms).items()
    if verdict.verdicts is None:
        columns.append(("status", [_status(verdict, arm) for arm in arms]))
    else:
        end = scorecard.reach([(change := layout.change(), arms)])
        if any(bars := [scorecard.bar_for(verdict, change, arm, end) for arm in arms]):
            columns.append((BAR, bars))
        columns.append(("verdict", [scorecard.word_for(verdict, arm) for arm in arms]))
    if plan:
        columns.append(("next", [f"{plan[verdict.labels[arm]]:,}" for arm in arms]))
    reading = origin.reading
    if sentences.suggests_final(verdict, origin):  # on this line, to keep a plain report short
        reading = f"{reading} {looks.hint_of_final()}".strip()
    lines, details = footer(verdict, origin, [reading])
    notes = [*_hidden(len(verdict.labels) - len(arms)), *layout.notes(arms)]
    notes.append(printable(origin.note_on_samples))
    grounds = list(verdict.remarks) if verdict.n_samples else []
    if verdict.leader is not None:
        notes, grounds = [*layout.sizes(), *notes], list(sentences.grounds(verdict, origin))
        (details if origin.is_all_in_command else lines).insert(0, _totals(verdict))
    drawn = (
        layout.margin_chart() if verdict.verdicts is None else None,
        layout.estimate_chart(),
        charts.rank_chart(verdict),
        layout.price_chart(),
    )
    return Document(
        preface=list(map(printable, origin.preface)),
        decision=headlines.decision(verdict, origin.time_unit),
        warnings=sentences.other_doubts(verdict.doubts),
        header=[name for name, _ in columns],
        rows=list(zip(*(cells for _, cells in columns), strict=True)),
        notes=list(filter(None, notes)),
        grounds=list(filter(None, grounds)),
        next_steps=list(filter(None, sentences.next_steps(verdict, origin))),
        footer=lines,
        details=details,
        charts=[chart for chart in drawn if chart is not None and verdict.leader is not None],
        trends=[("Over time", origin.trend)],
    )


def _hidden(n_arms: int) -> Iterator[str]:
    if n_arms:
        yield f"... and {counted(n_arms, 'more arm')}, which the JSON and CSV reports list."


def _status(verdict: Verdict, arm: int) -> Word:
    if arm in verdict.beaten_by:
        return Word(f"{RULED_OUT} by {listed([verdict.labels[verdict.beaten_by[arm]]])}", "open")
    return scorecard.word_for(verdict, arm)


def records(verdict: Verdict) -> dict[str, list[Any]]:
    """Return the table as data: every arm, best first, at full precision."""
    found: dict[str, Any] = {
        "arm": verdict.labels,
        "estimate": verdict.estimates.tolist(),
        "low": verdict.intervals[:, 0].tolist(),
        "high": verdict.intervals[:, 1].tolist(),
        "count": verdict.counts.tolist(),
        "status": verdict.statuses,
        "mean": verdict.means.tolist(),
    }
    if verdict.behind is not None:
        found["behind"] = verdict.behind.tolist()
    if verdict.differences is not None:
        lifts = math.nan * verdict.differences if verdict.lifts is None else verdict.lifts
        found["verdict"], found["difference"] = verdict.verdicts, verdict.best_differences.tolist()
        found["difference_low"], found["difference_high"] = verdict.differences.T.tolist()
        found["lift"] = verdict.best_lifts.tolist()
        found["lift_low"], found["lift_high"] = lifts.T.tolist()
    found |= layout_of(verdict).data()
    return {name: [column[arm] for arm in verdict.ranking] for name, column in found.items()}
