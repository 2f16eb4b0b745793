"""Recognising a tool's file, and reading it as a sheet."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from toptwo._read.tables.cells import Block, Layout, Row, Sheet, key
from toptwo._read.tables.grid import RecordSheet
from toptwo._read.tables.request import Request
from toptwo._utils.spelling import option
from toptwo._utils.text import counted
from toptwo._utils.validation import show

from .benchmarks import BENCHMARKS, GO
from .cv_results import cv_records, is_cv_header
from .evaluations import CV_RESULTS, EVALUATIONS, LM_EVAL, lm_eval_origin
from .go import go_records
from .inspect_logs import INSPECT
from .preset import FAILED, SKIPPED, Preset, Record
from .timing_tables import BENCHMARK_DOTNET, CRITERION, criterion_records, dotnet_records, is_added

_LONGEST_TITLE = 10  # rows above a tool's header


class ToolFile(Sheet):
    """A known tool's records. They may be changed until the sheet is first read."""

    unit, may_have_title = "result", False

    def __init__(
        self, path: str, preset: Preset, records: list[Record], document: Any = None
    ) -> None:
        super().__init__(path)
        self.preset = preset
        self.attempt, caveat = preset.attempt(document), document and preset.caveat(document)
        records = preset.tidy(records, document)
        self.partial = preset.partial(document)
        self.skipped = [each for each in records if SKIPPED in each]
        self.records = [each for each in records if SKIPPED not in each]
        failed = [each for each in records if FAILED in each]
        if failed and preset.timings:
            raise ValueError(
                f"{show(failed[0][preset.arms[0]])} failed in some of its runs, and a run that "
                "failed must not count as a fast run. Fix the failure, and time it again."
            )
        self.lack = ""  # the error to raise for this file, unless a retry replaces it
        if len(self.records) == len(failed):
            cause = ", since all failed" if records else ""
            self.lack = f"it has no single results{cause}. {preset.more}"
        if failed:
            self.left_out.append(f"{self} has {counted(len(failed), 'failed sample')}.")
        self.is_cut_short = bool(caveat)
        if caveat:
            self.left_out.append(f"{self}: {caveat}")

    @cached_property
    def _grid(self) -> Sheet:
        columns = (
            {name: x for name, x in each.items() if name[:1] != "\0"} for each in self.records
        )
        return RecordSheet(self.path, list(columns))

    def tops(self) -> list[list[Row]]:
        """See `Sheet`."""
        return self._grid.tops()

    def blocks(self, layout: Layout) -> Iterator[Block]:
        """See `Sheet`."""
        return self._grid.blocks(layout)


@contextmanager
def _reading(path: str, preset: Preset) -> Iterator[None]:
    whose = f"{path} is from {preset.name}, but"
    try:
        yield
    except UnicodeError:
        raise
    except json.JSONDecodeError as error:
        raise ValueError(f"{whose} part of it is cut off or is not JSON ({error.msg}).") from None
    except ValueError as error:
        raise ValueError(f"{whose} {error}") from None
    except (TypeError, AttributeError, KeyError, RecursionError, OverflowError) as error:
        raise ValueError(
            f"{whose} a field is not of the kind that the tool writes ({error})."
        ) from None


def without_retried(sheets: list[Sheet]) -> list[Sheet]:
    """Return the sheets, without any unfinished log that a retry replaces.

    An empty log from a race is left out too, if other logs have results. Any other tool's file with
    no results is refused.
    """
    latest: dict[str, ToolFile] = {}
    attempts = {s: s.attempt for s in sheets if isinstance(s, ToolFile) and s.attempt is not None}
    for file in sorted(attempts, key=attempts.__getitem__):
        latest[attempts[file].run] = file
    kept, has_results = [], any(isinstance(s, ToolFile) and not s.lack for s in sheets)
    for sheet in sheets:
        attempt = sheet.attempt if isinstance(sheet, ToolFile) else None
        if attempt and not attempt.has_finished and (retry := latest[attempt.run]) is not sheet:
            retry.left_out.append(f"Left out {sheet}, since {retry} is its retry.")
            continue
        if isinstance(sheet, ToolFile) and sheet.lack:
            if sheet.partial and not sheet.records and has_results:
                continue  # it was cut off before its first result
            raise ValueError(f"{sheet.path} is from {sheet.preset.name}, but {sheet.lack}")
        kept.append(sheet)
    return kept


def from_document(path: str, document: Any) -> ToolFile | None:
    """Return the file, if this JSON is a known tool's."""
    for preset in *EVALUATIONS, *BENCHMARKS:
        if preset.recognises(document):
            with _reading(path, preset):
                preset.check_version(document)
                return ToolFile(path, preset, list(preset.records(document)), document)
    return None


def is_lm_eval_line(line: str) -> bool:
    """Tell whether a line is one of the harness's samples."""
    try:
        first = json.loads(line)
    except (ValueError, RecursionError):
        return False
    return isinstance(first, dict) and LM_EVAL.recognises(first) and "reward" not in map(key, first)


def from_lm_eval(path: str, lines: Iterable[str]) -> ToolFile:
    """Read one sample at a time, and keep none of its long texts."""
    origin, records = lm_eval_origin(path), list[Record]()
    with _reading(path, LM_EVAL):
        for line in filter(str.strip, lines):
            records += (origin | each for each in LM_EVAL.records(json.loads(line)))
        return ToolFile(path, LM_EVAL, records)


def from_inspect_archive(path: str) -> ToolFile:
    """Read an `.eval` file."""
    from .inspect_archive import read_inspect_archive

    with _reading(path, INSPECT):
        header, records = read_inspect_archive(path)
        return ToolFile(path, INSPECT, records, header)


def from_go(path: str, lines: Iterable[str]) -> ToolFile:
    """Read what `go test -bench` printed."""
    with _reading(path, GO):
        return ToolFile(path, GO, go_records(lines))


def _refuse_total(path: str, preset: Preset, names: set[str], request: Request) -> None:
    """Refuse a total of iterations as the result, even if other columns have been removed."""
    assert preset.total is not None
    total, count = preset.total
    if key(request.columns["reward"]) == key(total) and count.lower() in names and not request.per:
        raise ValueError(
            f"{path} is from {preset.name}, where {show(total)} is a total over {show(count)} "
            "iterations, whose number differs from row to row. Give the file as the tool wrote it, "
            f"and leave out {option('reward')}. Then the time of one iteration is compared."
        )


def refuse_totals(frame: Sheet, request: Request) -> None:
    """Refuse a total of iterations as the result of a lazy frame, as `from_table` does for files.

    The engine would otherwise sum up the totals as if each were one timing.
    """
    for preset in (CRITERION, BENCHMARK_DOTNET) if request.may_be_a_tool else ():
        _refuse_total(str(frame), preset, set(map(key, frame.tops()[0][0].cells)), request)


def from_table(sheet: Sheet, request: Request) -> Sheet:
    """Return a table as a tool's file, if its header is a known tool's."""
    if isinstance(sheet, ToolFile):
        return sheet
    path, result = sheet.path or str(sheet), key(request.columns["reward"])
    for header in (row for top in sheet.tops() for row in top[:_LONGEST_TITLE]):
        names = {str(cell).strip().lower() for cell in header.cells}
        for preset, read in (CRITERION, criterion_records), (BENCHMARK_DOTNET, dotnet_records):
            _refuse_total(path, preset, names, request)
            is_users_own = result in names and (is_added(result) or bool(request.per))
            if names.issuperset(map(str.lower, preset.marks)) and not is_users_own:
                with _reading(path, preset):
                    return ToolFile(path, preset, read(sheet, header, request.decimal))
        # A user who names one of the columns of cv_results_ reads it as a plain table.
        if is_cv_header(header) and result not in map(key, header.cells):
            with _reading(path, CV_RESULTS):
                return ToolFile(path, CV_RESULTS, cv_records(sheet, header))
    return sheet
