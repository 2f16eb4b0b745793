"""Showing progress on standard error. tqdm is imported only if something is shown."""

from __future__ import annotations

import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

_Item = TypeVar("_Item")

_QUIET_SECONDS, _REDRAW_SECONDS = 2.0, 0.25

# What the job is doing now, from its outermost step to its innermost.
_steps: ContextVar[list[str] | None] = ContextVar("steps", default=None)


def progress_bar(wanted: bool, **options: Any) -> AbstractContextManager[Any]:
    """Return a context that gives a tqdm bar, or None."""
    if not wanted:
        return nullcontext()
    from tqdm import TqdmWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TqdmWarning)  # with no widgets, a notebook gets a text bar
        from tqdm.auto import tqdm

    return tqdm(**options)


def is_watched() -> bool:
    """Tell whether standard error goes to a terminal or a notebook, and not to a file or a pipe."""
    stream = sys.stderr
    is_terminal = hasattr(stream, "isatty") and not getattr(stream, "closed", 0) and stream.isatty()
    return is_terminal or type(stream).__module__.startswith("ipykernel")


@contextmanager
def status_line(job: str, wanted: bool = True) -> Iterator[None]:
    """Show what a job is doing once it has taken some time, if anybody is there to see it.

    A thread draws the line, so that it appears and its clock moves during one long step too.
    """
    if not wanted or _steps.get() is not None or not is_watched():
        yield
        return
    token, has_ended = _steps.set(steps := [job]), threading.Event()
    painter = threading.Thread(target=_paint, args=(steps, has_ended), daemon=True)
    try:
        painter.start()
        yield
    finally:
        has_ended.set()
        _steps.reset(token)
        painter.join()


def _paint(steps: list[str], has_ended: threading.Event) -> None:
    start = time.monotonic()
    if has_ended.wait(_QUIET_SECONDS):
        return
    from tqdm import tqdm

    def text() -> str:
        return f"{', '.join(steps[:])} [{tqdm.format_interval(time.monotonic() - start)}]"

    with tqdm(desc=text(), bar_format="{desc}", leave=False) as line:
        while not has_ended.wait(_REDRAW_SECONDS):
            line.set_description_str(text())


@contextmanager
def step(text: str) -> Iterator[None]:
    """Add some words to any status line, while the block runs."""
    if (steps := _steps.get()) is None:
        yield
        return
    place = len(steps)
    steps.append(text)
    try:
        yield
    finally:
        del steps[place:]


def update_step(text: str) -> None:
    """Replace the words of the innermost step."""
    if steps := _steps.get():
        steps[-1] = text


def counting(items: Sequence[_Item], name: str) -> Iterator[_Item]:
    """Yield the items, with words such as "group 3 of 20" on any status line."""
    with step(name):
        for place, item in enumerate(items, 1):
            update_step(f"{name} {place:,} of {len(items):,}")
            yield item
