"""Checks and writes the files that the options `report` and `plot` ask for."""

from __future__ import annotations

import os
from collections.abc import Sequence

from toptwo._report.report import check_report_path
from toptwo._utils.spelling import setting

from .figure import check_image_path, save_figure
from .judged import Judged
from .options.declared import Options
from .result import Analysis


def check_outputs(options: Options, inputs: Sequence[str]) -> None:
    """Refuse a file that could not or should not be written, before any work is done."""
    if options.plot is not None:
        check_image_path(os.fspath(options.plot))
    if options.report is not None:
        check_report_path(options.report)
        if os.path.realpath(options.report) in map(os.path.realpath, inputs):
            raise ValueError(f"{setting(report=options.report)} would replace a file of results.")


def save_outputs(analysis: Analysis, first: Judged, options: Options) -> None:
    """Write the report and the image."""
    if options.report is not None:
        analysis.report().save(options.report)
    if options.plot is not None:
        save_figure(os.fspath(options.plot), first)
