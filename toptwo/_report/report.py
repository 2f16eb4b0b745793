"""`Report`, which users print or save, and the functions that make one."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from toptwo._experiment.verdict.verdict import Verdict
from toptwo._utils.progress import status_line

from . import grouped, single
from .document import Document, Origin
from .formats import text as formats
from .scorecard import Group


class Report:
    """The result of ``report``. Print it, show it in a notebook, or save it.

    Examples
    --------
    >>> from toptwo import SequentialTest
    >>> test = SequentialTest().fit_summary(["old", "new"], [0.3, 0.4], counts=[2000, 2000])
    >>> print(str(test.report()).splitlines()[0])
    Certified: new has the highest mean. It is about 33.3% (0.1000) above old.
    """

    def __init__(
        self, document: Document, records: Callable[[], Mapping[str, Sequence[Any]]]
    ) -> None:
        self._document, self._records = document, records  # only a CSV file calls `records`

    @status_line("Writing the report")
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report to a file.

        Parameters
        ----------
        path : str or path-like
            Its suffix picks the format: ``.html`` for one page with its plots inside, ``.md`` for
            a pull request, or ``.csv`` for the table of every arm.
        """
        from toptwo._utils.files import replacing

        match check_report_path(path):
            case ".csv":
                text = formats.as_csv(self._records())
            case ".md":
                text = formats.as_markdown(self._document)
            case _:
                from .formats.page import as_html

                text = as_html(self._document, is_whole_page=True)
        with replacing(path) as file:
            file.write(text.encode())

    def __str__(self) -> str:
        return formats.as_text(self._document)

    __repr__ = __str__

    def __format__(self, style: str) -> str:
        """Return the text. With the style "colour", the verdicts have a terminal's colour codes."""
        return formats.as_text(self._document, in_colour=style == "colour")

    def _repr_html_(self) -> str:
        from .formats.page import as_html

        return as_html(self._document, is_whole_page=False)


def check_report_path(path: str | os.PathLike[str]) -> str:
    """Return the suffix, if a report can be saved there."""
    if (suffix := Path(path).suffix.lower()) not in (".html", ".htm", ".md", ".csv"):
        raise ValueError(f"A report's name must end in .html, .md or .csv, got {os.fspath(path)}.")
    if not Path(path).parent.is_dir():
        raise FileNotFoundError(f"There is no folder {Path(path).parent} for the report.")
    return suffix


def report_on(verdict: Verdict, origin: Origin) -> Report:
    """Return the report on one verdict."""
    return Report(single.document(verdict, origin), partial(single.records, verdict))


def report_on_groups(groups: Sequence[Group], origin: Origin) -> Report:
    """Return one report on many verdicts."""
    return Report(grouped.document(groups, origin), partial(grouped.records, groups))
