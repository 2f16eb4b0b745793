"""The image that --plot writes."""

from __future__ import annotations

import importlib
import os
import textwrap
from pathlib import Path
from typing import Any

from toptwo._engine.labels import Label
from toptwo._identifiers.estimator import Estimator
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
    identifier: Estimator[Any],
    labels: list[Label],
    distributions: list[tuple[Floats, Floats]] | None,
    title: str,
) -> None:
    """Draw the intervals and the distributions, and the run's history if it has one."""
    from matplotlib.figure import Figure

    from toptwo._plots import charts
    from toptwo._plots.labels import drawable

    traced = hasattr(identifier, "trace_")
    heights = [charts._height(min(len(identifier.arms_), charts._ARMS_SHOWN))] + [3.2] * traced
    figure = Figure(figsize=(12, sum(heights) + 0.4), layout="constrained")
    # Separate rows, so that long labels above do not narrow the plots below.
    rows = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)
    axes = [
        row.subplots(1, 1 if distributions is None else 2, squeeze=False)[0] for row in rows.flat
    ]
    charts.intervals(identifier, ax=axes[0][0])
    if distributions is not None:
        maximize = identifier.direction == "maximize"
        charts._draw_distributions(axes[0][1], labels, distributions, maximize, charts._ARMS_SHOWN)
    if traced and isinstance(identifier, Streaming):
        charts.evidence(identifier, ax=axes[1][0])
        charts.allocation(identifier, ax=axes[1][1])
    (text,), plain = drawable([title], limit=330)
    figure.suptitle(textwrap.fill(text, 110), **plain)
    figure.savefig(path, dpi=110)
