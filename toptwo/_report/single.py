"""The document and the table of one verdict."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from toptwo._experiment.verdict.verdict import RULED_OUT, Verdict
from toptwo._utils.text import counted, listed, printable, shorten
from toptwo._utils.validation import show
from toptwo._version import __version__

from . import charts, sentences, votes
from .document import Document, Origin
from .numbers import PERCENT, Scale, level, money

MOST_ROWS = 60
_DESIGNS = {
    "draws": "independent draws",
    "paired": "shared items",
    "log": "shared items",
    "periods": "periods",
    "votes": "votes",
}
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


def scale_of(verdict: Verdict, origin: Origin) -> Scale:
    """Return how to write figures in the results' own units."""
    if verdict.is_of_votes:
        return votes.RATING
    low, high = verdict.intervals.T
    with np.errstate(invalid="ignore"):
        return Scale.of(verdict.estimates, high - low, origin.time_unit)


def footer(verdict: Verdict, origin: Origin) -> list[str]:
    """Return what is needed to repeat the report."""
    given: dict[str, Any] = {name: verdict.parameters.get(name) for name in _SETTINGS}
    for name in "split", "prices":
        if isinstance(given[name], Mapping):
            given[name] = {arm: float(f"{each:.6g}") for arm, each in given[name].items()}
    settings = [_DESIGNS[verdict.design], *[verdict.family] * (not verdict.is_of_votes)]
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
    scale, plan = scale_of(verdict, origin), origin.plan or {}
    arms = [
        arm
        for rank, arm in enumerate(verdict.ranking)
        if rank < MOST_ROWS or plan.get(verdict.labels[arm]) or arm == verdict.control
    ]
    columns = {"arm": shorten(verdict.named(arms), 60)}
    paragraphs = [iter(verdict.remarks)] if verdict.n_samples else []
    columns |= (
        votes.columns(verdict, arms) if verdict.is_of_votes else _columns(verdict, arms, scale)
    )
    columns["status"] = [_status(verdict, arm) for arm in arms]
    if plan:
        columns["next"] = [f"{plan[verdict.labels[arm]]:,}" for arm in arms]
    if verdict.leader is not None:
        paragraphs = [sentences.grounds(verdict, origin), sentences.sizes(verdict, origin, scale)]
    drawn = (
        charts.margin_chart(verdict),
        charts.estimate_chart(verdict),
        charts.rank_chart(verdict),
        charts.price_chart(verdict),
    )
    return Document(
        list(map(printable, origin.preface)),
        sentences.decision(verdict),
        sentences.other_doubts(verdict.doubts),
        [list(filter(None, each)) for each in paragraphs],
        list(columns),
        list(zip(*columns.values(), strict=True)),
        _notes(verdict, len(verdict.labels) - len(arms), "adjusted" in columns),
        list(filter(None, sentences.next_steps(verdict, origin))),
        footer(verdict, origin),
        [chart for chart in drawn if chart is not None and verdict.leader is not None],
    )


def _is_adjusted(verdict: Verdict, arms: list[int], scale: Scale) -> bool:
    """Tell whether allowing for items or periods changes any of these arms' means, as written."""
    if not (verdict.compares_means and (verdict.coverage or verdict.remarks)):
        return False
    return any(scale(verdict.estimates[arm]) != scale(verdict.means[arm]) for arm in arms)


def _columns(verdict: Verdict, arms: list[int], scale: Scale) -> dict[str, list[str]]:
    margin = PERCENT if verdict.is_relative else scale
    has_no_floor = verdict.is_relative and not verdict.compares_means
    intervals = np.where(has_no_floor & (verdict.intervals == 0), -np.inf, verdict.intervals)
    counts, coverage = verdict.counts, verdict.coverage
    found = {"samples": [f"{counts[arm]:,}" for arm in arms]}
    if verdict.unit != "items" and counts.any():
        found["share"] = [PERCENT(counts[arm] / counts.sum()) for arm in arms]
    elif coverage and verdict.design == "log" and any(coverage.missing):
        found["missing"] = [f"{coverage.missing[arm]:,}" for arm in arms]
    if verdict.prices is not None:
        found["price"] = [money(verdict.prices[arm]) for arm in arms]
    estimates = [scale(verdict.estimates[arm]) for arm in arms]
    if _is_adjusted(verdict, arms, scale):
        found["adjusted"] = estimates
        found[verdict.measure] = [scale(verdict.means[arm]) for arm in arms]
    else:
        found[verdict.measure] = estimates
    if verdict.has_figures:
        found[f"{level(1 - verdict.delta)} interval"] = [scale.span(*intervals[a]) for a in arms]
    if verdict.counts_wins:
        for place, name in enumerate(["won", "lost"]):
            found[name] = [
                f"{verdict.wins[a][place]:,}" if a in verdict.wins else "-" for a in arms
            ]
    if verdict.behind is not None and np.isfinite(verdict.behind).any():
        found["at most behind"] = [margin.at_most(verdict.behind[arm]) for arm in arms]
    if verdict.margins is not None and not np.isnan(verdict.margins).all():
        mark = (
            f"{verdict.mark:g}"
            if verdict.control is None
            else f'"{shorten([verdict.labels[verdict.control]], 16)[0]}"'
        )
        found[f"difference from {mark}"] = [margin.span(*verdict.margins[arm]) for arm in arms]
    if verdict.ranks is not None and len(verdict.labels) > 2:
        spans = (dict.fromkeys(f"{rank:,}" for rank in verdict.ranks[arm]) for arm in arms)
        found["rank"] = list(map(" to ".join, spans))
    return found


def _status(verdict: Verdict, arm: int) -> str:
    if arm in verdict.beaten_by:
        return f"{RULED_OUT} by {listed([verdict.labels[verdict.beaten_by[arm]]])}"
    return verdict.statuses[arm]


def _notes(verdict: Verdict, n_hidden: int, is_adjusted: bool) -> list[str]:
    notes = []
    if n_hidden:
        notes.append(
            f"... and {counted(n_hidden, 'more arm')}, which the JSON and CSV reports list."
        )
    if verdict.is_of_votes:
        return [*notes, *votes.notes(verdict)]
    if is_adjusted:
        what = f"which {verdict.unit} each arm met" if verdict.coverage else "the covariate"
        notes.append(f'"adjusted" allows for {what}. It is a best guess, with no guarantee.')
    if verdict.counts_wins:
        leader = listed([verdict.labels[verdict.reference]])
        opponent = leader if verdict.margins is None else verdict.words.mark
        notes.append(
            f'"won" and "lost" are against {opponent}. '
            'Half of an arm\'s results are at most its "typical result", which may rank the arms '
            "otherwise than their wins do."
        )
    if verdict.margins is not None and not np.isnan(verdict.margins).all():
        side = "above" if verdict.maximize else "below"
        edge = (
            PERCENT(verdict.edge) if verdict.is_relative and verdict.edge else f"{verdict.edge:g}"
        )
        notes.append(
            ("A difference is one that half of the items reach. " if verdict.counts_wins else "")
            + f"Each difference has a {level(max(1 - 2 * verdict.delta, 0))} interval. "
            f"An arm is in the answer once all of it is {side} {edge}."
        )
    elif verdict.behind is not None and np.isfinite(verdict.behind).any():
        notes.append(
            '"at most behind" is an allowance with which that arm surely wins more than it loses.'
            if verdict.counts_wins
            else '"at most behind" is the most that choosing that arm now could lose against the '
            "best."
        )
    if verdict.ranks is not None and len(verdict.labels) > 2:
        notes.append(f"All the ranks hold with {level(max(1 - 2 * verdict.delta, 0))} confidence.")
    if verdict.stopped and verdict.answer and verdict.margins is None:
        low, high = verdict.intervals.T
        inside = list(verdict.answer)
        overlap = (low < high[inside].max()) & (high > low[inside].min())
        if np.delete(overlap, [*verdict.answer, *verdict.retired]).any():
            notes.append(
                "An interval on one arm alone needs more data than a comparison, so the intervals "
                "may still overlap."
            )
    return notes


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
    if verdict.is_of_votes:
        found |= votes.records(verdict)
    elif verdict.prices is not None:
        found["price"] = verdict.prices.tolist()
    return {name: [column[arm] for arm in verdict.ranking] for name, column in found.items()}
