"""The document and the table of one verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from toptwo._experiment.verdict.verdict import RULED_OUT, Verdict
from toptwo._utils.text import counted, listed, printable, shorten
from toptwo._utils.validation import show
from toptwo._version import __version__

from . import charts, sentences
from .document import Document, Origin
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


def footer(verdict: Verdict, origin: Origin) -> list[str]:
    """Return what is needed to repeat the report."""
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
    lines = [f"Settings: {', '.join(settings)}.", *origin.sources]
    lines.append(
        f"Made by toptwo {__version__}" + (f": {origin.command}" if origin.command else ".")
    )
    return list(map(printable, filter(None, lines)))


def document(verdict: Verdict, origin: Origin) -> Document:
    """Return the report on one verdict."""
    layout, plan = layout_of(verdict, origin.time_unit), origin.plan or {}
    arms = [
        arm
        for rank, arm in enumerate(verdict.ranking)
        if rank < MOST_ROWS or plan.get(verdict.labels[arm]) or arm == verdict.control
    ]
    columns = {"arm": shorten(verdict.named(arms), 60)}
    paragraphs = [iter(verdict.remarks)] if verdict.n_samples else []
    columns |= layout.columns(arms)
    columns["status"] = [_status(verdict, arm) for arm in arms]
    if plan:
        columns["next"] = [f"{plan[verdict.labels[arm]]:,}" for arm in arms]
    if verdict.leader is not None:
        paragraphs = [sentences.grounds(verdict, origin), chain(_accepted(verdict), layout.sizes())]
    drawn = (
        layout.margin_chart(),
        layout.estimate_chart(),
        charts.rank_chart(verdict),
        layout.price_chart(),
    )
    return Document(
        list(map(printable, origin.preface)),
        sentences.decision(verdict),
        sentences.other_doubts(verdict.doubts),
        [list(filter(None, each)) for each in paragraphs],
        list(columns),
        list(zip(*columns.values(), strict=True)),
        [*_hidden(len(verdict.labels) - len(arms)), *layout.notes(arms)],
        list(filter(None, sentences.next_steps(verdict, origin))),
        footer(verdict, origin),
        [chart for chart in drawn if chart is not None and verdict.leader is not None],
    )


def _accepted(verdict: Verdict) -> Iterator[str]:
    if verdict.accepted and not verdict.stopped:
        yield f"Certain to be in the answer: {listed(verdict.named(verdict.accepted))}."


def _hidden(n_arms: int) -> Iterator[str]:
    if n_arms:
        yield f"... and {counted(n_arms, 'more arm')}, which the JSON and CSV reports list."


def _status(verdict: Verdict, arm: int) -> str:
    if arm in verdict.beaten_by:
        return f"{RULED_OUT} by {listed([verdict.labels[verdict.beaten_by[arm]]])}"
    return verdict.statuses[arm]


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
    if verdict.margins is not None:
        found["difference_low"], found["difference_high"] = verdict.margins.T.tolist()
    if verdict.lifts is not None:
        found["lift_low"], found["lift_high"] = verdict.lifts.T.tolist()
    if verdict.ranks is not None:
        found["best_rank"], found["worst_rank"] = verdict.ranks.T.tolist()
    found |= layout_of(verdict).data()
    return {name: [column[arm] for arm in verdict.ranking] for name, column in found.items()}
