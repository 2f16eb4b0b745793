"""Draws the image that the option `plot` asks for."""

from __future__ import annotations

import importlib
import os
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from toptwo._report.layouts import layout_of

if TYPE_CHECKING:
    from .judged import Judged


def check_image_path(path: str) -> None:
    """Refuse an image that could not be written, before any work is done."""
    # If matplotlib is missing, this import says how to install it.
    importlib.import_module("toptwo.plot")
    from matplotlib.backend_bases import FigureCanvasBase

    kinds = sorted(FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"})  # pgf needs TeX
    if os.path.splitext(path)[1][1:].lower() not in kinds:
        raise ValueError(f"The image {path} must end in one of .{', .'.join(kinds)}.")
    if not Path(path).parent.is_dir():
        raise ValueError(f"There is no folder {Path(path).parent} for the image.")


def save_figure(path: str, judged: Judged) -> None:
    """Save an image of one verdict.

    The upper row shows each arm's interval, the comparisons, and the distributions of the results.
    The lower row shows the periods, the prices and the history of the run, if there are any.
    """
    from matplotlib.figure import Figure

    from toptwo._envs.independent import tallies_of
    from toptwo._plots import arms, history, layout
    from toptwo._plots.labels import drawable

    verdict, table, trace = judged.verdict, judged.table, judged.experiment.trace
    resampled = judged.resampled
    title = judged.origin.source if resampled is None else judged.origin.preface[-1]
    has_single_results = not table.has_means and table.results.opponent is None
    shown = verdict.ranking[: layout.ARMS_SHOWN]
    above: list[Callable[..., object]] = [partial(arms.draw_estimates, verdict)]
    below: list[Callable[..., object]] = []
    if (margins := layout_of(verdict).margin_chart()) is not None:
        above.append(partial(arms.draw_chart, margins))
    if verdict.periods is not None:
        below.append(partial(history.draw_periods, verdict))
    elif resampled is not None or (table.labels and has_single_results):
        tallies = (
            dict(zip(table.labels, table.distributions(), strict=True))
            if resampled is None
            else dict(zip(resampled.arms, tallies_of(resampled), strict=True))
        )
        tables = [tallies.get(label, (np.empty(0), np.empty(0))) for label in verdict.labels]
        about = verdict.labels, tables, shown, verdict.centres, verdict.measure
        above.append(partial(arms.draw_distributions, *about))
    if layout_of(verdict).price_chart() is not None:
        below.append(partial(arms.draw_prices, verdict))
    if trace is not None:
        below += (
            partial(x, verdict, trace) for x in (history.draw_evidence, history.draw_allocation)
        )

    heights = [layout.height_of(len(shown)) + 0.3] + ([3.4] if below else [])
    figure = Figure(figsize=(13, sum(heights) + 0.4), layout="constrained")
    # Separate rows, so that long labels above do not narrow the plots below.
    rows = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)
    for row, charts in zip(rows.flat, (above, below), strict=False):
        for ax, chart in zip(row.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
            chart(ax=ax)
    (text,), plain = drawable([title], limit=330)
    figure.suptitle(textwrap.fill(text, 110), **plain)
    figure.savefig(path, dpi=110)
