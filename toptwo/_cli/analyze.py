"""`toptwo analyze`."""

from __future__ import annotations

from argparse import Namespace

from toptwo._analysis.run import run_analysis

from .arguments import given_options
from .output import deliver


def main(arguments: Namespace) -> int:
    """Judge the results in the files, print the report, and return the exit status."""
    if not (arguments.files or arguments.arms):
        raise ValueError(
            "Give a FILE of results before the flags, or --arms to plan a first batch."
        )
    analysis = run_analysis(arguments.files, given_options(arguments), arguments.typed)
    return deliver(analysis, bool(arguments.json))
