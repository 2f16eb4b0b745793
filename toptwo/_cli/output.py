"""Printing what a command has found."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from toptwo._utils.text import listed, printable

if TYPE_CHECKING:
    from toptwo._analysis.result import Analysis


def note(message: str) -> None:
    """Say something on standard error."""
    print(f"toptwo: {printable(message)}", file=sys.stderr)


def deliver(analysis: Analysis, is_json: bool) -> int:
    """Print the result, and return the exit status."""
    print(text := str(analysis))
    for remark in analysis.notes:
        if is_json or printable(remark) not in text:
            note(remark)
    if is_json or not sys.stdout.isatty():  # or nobody might see them
        for warning in analysis.warnings:
            note(warning["message"])
    if analysis.exit_status and analysis.not_compared:
        note(
            f"--require cannot pass while these are not compared: {listed(analysis.not_compared)}."
        )
    return analysis.exit_status or 0
