"""The image that --plot writes."""

from __future__ import annotations

import importlib
import os
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from toptwo._engine.labels import Label
from toptwo._identifiers.estimator import Estimator
from toptwo._identifiers.periods import PeriodRace
from toptwo._identifiers.streaming import Streaming
from toptwo._utils.validation import Floats


def check_image_path(path: str | None) -> None:
    """Refuse an image that could not be written, before any work is done."""
    if path is None:
        return
    importlib.import_module("toptwo.plot")  # which says how to get matplotlib, if it is missing
    from matplotlib.backend_bases import FigureCanvasBase

    kinds = sorted(FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"})  # pgf needs TeX
    if os.path.splitext(path)[1][1:].lower() not in kinds:
        raise ValueError(f"--plot {path}: the name must end in one of .{', .'.join(kinds)}.")
    if not Path(path).parent.is_dir():
        raise ValueError(f"--plot {path}: there is no folder {Path(path).parent}.")


def save_figure(
    path: str,
    estimator: Estimator[Any],
    distributions: dict[Label, tuple[Floats, Floats]],
    title: str,
) -> None:
    """Draw the intervals, the differences and any distributions, over any history."""
    from matplotlib.figure import Figure

    from toptwo._plots import arms, history, layout
    from toptwo._plots.labels import drawable

    labels, shown = estimator.arms_, layout.leading(estimator, layout.ARMS_SHOWN)
    above: list[Callable[..., object]] = [partial(arms.intervals, estimator)]
    below: list[Callable[..., object]] = []
    if estimator.best_arm_ is not None and len(labels) > 1:
        above.append(partial(arms.differences, estimator))
    if isinstance(estimator, PeriodRace):
        below.append(partial(history.periods, estimator))
    elif distributions:
        tables = [distributions.get(label, (np.empty(0), np.empty(0))) for label in labels]
        above.append(partial(arms.draw_distributions, labels=labels, tables=tables, shown=shown))
    if isinstance(estimator, Streaming) and hasattr(estimator, "trace_"):
        below += partial(history.evidence, estimator), partial(history.allocation, estimator)

    heights = [layout.height_of(len(shown)) + 0.3] + [3.4] * bool(below)
    figure = Figure(figsize=(13, sum(heights) + 0.4), layout="constrained")
    # Separate rows, so that long labels above do not narrow the plots below.
    rows = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)
    for row, charts in zip(rows.flat, (above, below), strict=False):
        for ax, chart in zip(row.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
            chart(ax=ax)
    (text,), plain = drawable([title], limit=330)
    figure.suptitle(textwrap.fill(text, 110), **plain)
    figure.savefig(path, dpi=110)
