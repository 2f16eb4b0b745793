"""Printing what a command has found."""

from __future__ import annotations

import json
import os
import sys
from typing import TYPE_CHECKING, TextIO

from toptwo._utils.text import listed, printable

if TYPE_CHECKING:
    from toptwo._analysis.result import Analysis


def write(stream: TextIO, *lines: str) -> None:
    """Print lines and flush them. It is no error if the reader, such as `head`, has gone."""
    try:
        stream.writelines(f"{line}\n" for line in lines)
        stream.flush()
    except BrokenPipeError:
        # Whatever is still to be written, even as Python exits, now goes nowhere.
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def note(message: str) -> None:
    """Say something on standard error."""
    write(sys.stderr, f"toptwo: {printable(message)}")


def _shows_colours(stream: TextIO) -> bool:
    is_able = os.name != "nt" and os.environ.get("TERM", "dumb") != "dumb"
    return is_able and stream.isatty() and not os.environ.get("NO_COLOR")


def deliver(analysis: Analysis, is_json: bool) -> int:
    """Print the result, and return the exit status."""
    if is_json:
        text = json.dumps(analysis.to_dict(), allow_nan=False)
    else:
        text = format(analysis.report(), "colour" if _shows_colours(sys.stdout) else "")
    write(sys.stdout, text)
    for remark in analysis.notes:
        if is_json or printable(remark) not in text:
            note(remark)
    # The report may go unread, so repeat its doubts on standard error.
    if is_json or not sys.stdout.isatty():
        for warning in analysis.warnings:
            note(warning["message"])
    if analysis.exit_status and analysis.not_compared:
        note(
            f"--require cannot pass while these are not compared: {listed(analysis.not_compared)}."
        )
    return analysis.exit_status or 0
