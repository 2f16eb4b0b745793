"""A report as HTML, with its charts drawn inside it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache
from importlib import resources
from itertools import islice
from typing import Any

import jinja2
import numpy as np

from toptwo._report.charts import Chart, Trend
from toptwo._report.document import Bar, Cell, Document, Word
from toptwo._report.numbers import money
from toptwo._utils.text import shorten

_MOST_TICKS = 4  # no more fit on a phone's screen
_MOST_TRENDS = 12


@cache
def _template() -> jinja2.Template:
    text = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(text)


def as_html(document: Document, is_whole_page: bool) -> str:
    """Return a page, or a fragment for a notebook."""
    found = ((title, find()) for title, find in document.trends)
    trends = (x for title, trend in found if trend for x in _bands(title, trend))
    return _template().render(
        report=document,
        rows=[list(map(_cell, row)) for row in document.rows],
        trends=list(islice(trends, _MOST_TRENDS)),
        charts=list(map(_drawing, document.charts)),
        is_whole_page=is_whole_page,
    )


def _cell(cell: Cell) -> dict[str, Any]:
    """Return a cell's text, or its bar with each figure as a percentage of the width."""
    if isinstance(cell, Word):
        return {"kind": "word", **cell._asdict()}
    if not isinstance(cell, Bar):
        return {"kind": "text", "text": cell}
    low, centre, high = (round(50 + 46 * min(max(each, -1), 1), 2) for each in cell[:3])
    ends = {"ends": [low, high], "is_open": [math.isinf(cell.low), math.isinf(cell.high)]}
    centres = {"centre": None if math.isnan(cell.centre) else centre}
    return {"kind": "bar", "tone": cell.tone, **ends, **centres}


def _tick(value: float, is_relative: bool) -> str:
    return f"{100 * value:.6g}%" if is_relative else f"{value:,.10g}"


def _bands(title: str, trend: Trend) -> Iterator[dict[str, Any]]:
    """Yield a chart for each arm, with each point as percentages of the width and the height."""
    for name, band in zip(shorten(trend.bands, 32), trend.bands.values(), strict=True):
        known = np.flatnonzero(~np.isnan(band).any(axis=1))
        # Scale the axis to the later bands, since the first ones are wide enough to dwarf the rest.
        later = np.append(band[known[len(known) // 3 :]], 0)
        low, high = later[np.isfinite(later)].min(), later[np.isfinite(later)].max()
        if len(known) < 2 or not high > low:
            continue
        low, high = low - (high - low) / 12, high + (high - low) / 12
        across = (100 * known / (len(band) - 1)).round(2)
        down = (100 * (high - band[known].clip(low, high)) / (high - low)).round(2)
        lows, guesses, highs = (
            [f"{x},{y}" for x, y in zip(across, ys, strict=True)] for ys in down.T
        )
        ticks = _ticks(low, high, 0)
        yield {
            "title": f"{title}: {name}",
            "axis": trend.axis,
            "band": " ".join([*highs, *reversed(lows)]),
            "line": " ".join(guesses),
            "ticks": [
                (round(100 * (high - x) / (high - low), 2), _tick(x, trend.is_relative), x)
                for x in ticks
            ],
            "times": shorten([trend.times[0], trend.times[-1]], 24),
        }


def _ticks(low: float, high: float, least_step: float) -> list[float]:
    least = max(high / _MOST_TICKS - low / _MOST_TICKS, least_step)
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(each * unit for each in (1, 2, 5, 10, 20) if each * unit >= least)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _drawing(chart: Chart) -> dict[str, Any]:
    """Return a chart with each value as a percentage of its width."""
    low, high = chart.limits()

    def place(value: float) -> float | None:
        share = (value - low) / (high - low)
        return None if math.isnan(share) else round(100 * min(max(share, 0), 1), 2)

    names = shorten((mark.label for mark in chart.marks), 32)
    axis = chart.axis
    if len(names) + 1 < chart.n_arms:
        axis += f" (the best {len(names)} of {chart.n_arms:,} arms)"
    return {
        "title": chart.title,
        "axis": axis,
        "line": place(chart.line),
        "ticks": [
            (place(value), _tick(value, chart.is_relative))
            for value in _ticks(low, high, chart.least_step)
        ],
        "rows": [
            {
                "name": name + (f" at {money(mark.price)}" if chart.shows_prices else ""),
                "status": mark.status,
                "ends": [place(mark.low), place(mark.high)],
                "is_open": [math.isinf(mark.low), math.isinf(mark.high)],
                "centre": place(mark.centre),
            }
            for name, mark in zip(names, chart.marks, strict=True)
        ],
    }
