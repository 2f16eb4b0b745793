"""A progress bar, which costs no import unless it is wanted."""

from __future__ import annotations

import warnings
from contextlib import AbstractContextManager, nullcontext
from typing import Any


def progress_bar(wanted: bool, **options: Any) -> AbstractContextManager[Any]:
    """Return a context that gives a tqdm bar, or None."""
    if not wanted:
        return nullcontext()
    from tqdm import TqdmWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", TqdmWarning)  # with no widgets, a notebook gets a text bar
        from tqdm.auto import tqdm

    return tqdm(**options)
