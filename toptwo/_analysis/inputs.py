"""Opens files, frames and engines, and gives each group of their rows as a source."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from toptwo._data.labels import Label
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bernoulli
from toptwo._model.families.parametric import Gaussian
from toptwo._read.row_source import RowSource, TableSource
from toptwo._read.rows import looks_like_failure, refusal_of_result, results_of
from toptwo._read.table import Table
from toptwo._read.tables.cells import Sheet
from toptwo._read.tables.header import usual_sides, with_outcome_columns
from toptwo._read.tables.hints import first_results, refusal_without_bounds
from toptwo._read.tables.kept import KeptSheet
from toptwo._read.tables.readers import open_sheets
from toptwo._read.tables.request import Request
from toptwo._read.tables.shapes import Rows, find_headers, read_rows, split_by
from toptwo._read.tables.tools.defaults import Tool, tool_of
from toptwo._read.tables.tools.files import ToolFile, from_table, refuse_totals
from toptwo._read.tables.tools.inspect_folders import RACE_FILE
from toptwo._read.tables.tools.inspect_logs import INSPECT
from toptwo._report.document import Origin
from toptwo._running.checkpoint import is_saved_experiment
from toptwo._utils.spelling import option
from toptwo._utils.validation import raise_all, show

from .options.declared import Options
from .question import NoBounds, family_of, family_with_no_results, request_of

if TYPE_CHECKING:
    from toptwo._read.engines import Engine

_OF_FILES = "records", "sheet", "encoding"


@dataclass
class Input:
    """Data that have been read, and the options that apply to them.

    If a known tool wrote the data, the options are that tool's defaults, with the user's on top.
    """

    options: Options
    request: Request
    family: _Family
    sources: Sequence[tuple[dict[str, str], TableSource]]  # each with its values of `by`
    name: str  # what a sentence calls the data, such as "a frame"
    tool: Tool | None = None
    left_out: Sequence[str] = ()
    # The frame's own value for each label that is not text there, such as a number or a date. The
    # outer key is the column's name, or "" for the arms.
    values: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def origin(self, table: Table, command: str) -> Origin:
        """Return what a report says of where a table came from."""
        origin = Origin(
            source=f"Results in {self.name}." if self.name else "No results yet.",
            reading=table.reading,
            is_all_in_command=self.options.spec is None and self.tool is None,
            left_out=[*self.left_out, *filter(None, [table.skipped]), *table.remarks],
            command=command,
            note_on_samples=self._note_on_samples(),
        )
        if (tool := self.tool) is None:
            return origin
        # A preset's scope may describe its population, which the user can overrule.
        has_scope = tool.preset.population in (None, self.options.population)
        scope = tool.preset.scope if has_scope else ""
        return replace(
            origin,
            preface=list(filter(None, [tool.describe(), scope])),
            uncompared=tool.uncompared,
            time_unit=tool.time_unit,
            how_to_get_more=tool.preset.more,
        )

    def _note_on_samples(self) -> str:
        """Say that the samples are the trials, since readers take them for the successes."""
        request = self.request
        if request.kind != "successes" or request.unit is not None or request.paired_by:
            return ""
        return f"The samples are the total of the column {show(request.columns['trials'])}."


def paths_in(data: Any) -> list[str] | None:
    """Return the paths, if the data are files."""
    paths = data if isinstance(data, list | tuple) else [] if data is None else [data]
    if not all(isinstance(each, str | os.PathLike) for each in paths):
        return None
    return list(map(os.fsdecode, paths))


def read_input(data: Any, given: Mapping[str, Any], is_paired: bool = True) -> Input:
    """Read files, a frame or a lazy frame. Unless `is_paired`, ignore a tool's items."""
    options = Options(**given)
    request = request_of(options)
    if (paths := paths_in(data)) == []:
        family = family_with_no_results(options)
        return Input(options, request, family, [({}, TableSource.with_no_results(request))], "")
    if paths is not None:
        return _read_files(paths, request, given, is_paired)

    from toptwo._read.engines import engine_of
    from toptwo._read.frames import FrameSheet

    for name in options.chosen(_OF_FILES):
        raise ValueError(f"{option(name)} is for files, and the data are a frame.")
    if (engine := engine_of(data)) is None:
        # Without items or periods, the rows of a wide table have nothing in common.
        frame = FrameSheet.of(data, options.wide and not (options.paired_by or options.period))
    elif (voting := Options(**_with_sides(engine.top, given))).versus:
        of_votes = with_outcome_columns(engine.top, request_of(voting))
        find_headers([engine.top], of_votes)
        frame = engine.fetch(of_votes)
    elif (aggregated := _in_engine(engine, options, request_of(options))) is not None:
        return aggregated
    else:
        frame = engine.fetch(request_of(options))
    sheet = from_table(frame, request) if request.may_be_a_tool else frame
    found = _read_sheets([sheet], "a frame", given, is_paired)
    if sheet is frame:
        found.values = frame.values_of_labels(found.request)
    return found


def _read_files(
    paths: list[str], request: Request, given: Mapping[str, Any], is_paired: bool
) -> Input:
    pointer = _race_beside(paths[0])
    try:
        with ExitStack() as files:
            sheets = open_sheets(paths, request, files)
            found = _read_sheets(sheets, _file_names(paths), given, is_paired)
    except ValueError as error:
        if pointer and paths[0].endswith(".eval"):
            raise ValueError(f"{pointer} {error}") from None
        raise
    if pointer and found.tool is not None and found.tool.preset is INSPECT:
        found.left_out = [pointer, *found.left_out]
    return found


def _race_beside(path: str) -> str:
    """Return a sentence that points to a saved race in the same folder, or "" if there is none."""
    if not os.path.isfile(race := os.path.join(os.path.dirname(path), RACE_FILE)):
        return ""
    return (
        "These logs seem to come from a race that toptwo ran. The saved race knows the order of "
        f"the results, so its verdict may be stronger. To see it, analyze {race}."
    )


def read_inputs(data: Any, several: Sequence[Mapping[str, Any]]) -> Iterator[Input]:
    """Yield the data as each set of options reads them. A plain table's file is read only once."""
    requests = [request_of(Options(**given)) for given in several]
    with ExitStack() as files:
        sheets = open_sheets(paths, requests[0], files) if (paths := paths_in(data)) else []
        # The options decide which rows a tool's file gives, so it is read again for each set.
        if not paths or any(isinstance(sheet, ToolFile) for sheet in sheets):
            yield from (read_input(data, given) for given in several)
            return
        sheets = [KeptSheet(sheet, requests) for sheet in sheets]
        yield from (_read_sheets(sheets, _file_names(paths), given, True) for given in several)


def _with_sides(sheet: Sheet, given: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add `versus` to the options if the table has the usual columns of votes.

    This is done only if the user has named no column of arms or results.
    """
    request = request_of(options := Options(**given))
    is_open = request.may_be_a_tool and not isinstance(sheet, ToolFile)
    is_open = is_open and [*request.arm, request.columns["reward"]] == ["arm", "reward"]
    if is_open and (sides := usual_sides(sheet, options.winner or "winner")):
        return {**given, "versus": sides}
    if options.winner is not None and not options.versus:
        raise ValueError(
            f"{option('winner')} needs {option('versus')}, which names the columns of the two arms."
        )
    return given


def _read_sheets(
    sheets: list[Sheet], name: str, given: Mapping[str, Any], is_paired: bool
) -> Input:
    given = _with_sides(sheets[0], given)
    tool = tool_of(sheets, given)
    if tool is not None and not is_paired:
        tool.defaults.pop("paired_by", None)
        tool.defaults.pop("population", None)
    options = Options(**{**(tool.defaults if tool else {}), **given})
    request = with_outcome_columns(sheets[0], request_of(options))
    if tool is not None:
        request = replace(
            request, may_have_totals=False, keeps_other_columns=not tool.preset.timings
        )
    family, request = _family_for(sheets, options, request)
    rows = read_rows(sheets, request, family)
    if faults := list(_amounts_in(rows, request)):
        raise_all([*faults, *_unknown_control(rows.labels, options)])
    parts = split_by(rows, request.by) if request.by else [({}, rows)]
    return Input(
        options,
        request,
        family,
        [(group, RowSource(own, request, family, tool)) for group, own in parts],
        name,
        tool,
        [remark for sheet in sheets for remark in sheet.left_out],
    )


def _family_for(
    sheets: Sequence[Sheet], options: Options, request: Request
) -> tuple[_Family, Request]:
    """Return the family and the request.

    If the options name no family or bounds, the request is changed to accept only 0 and 1.
    """
    try:
        return family_of(options), request
    except NoBounds:
        if request.kind == "reward" and request.per is None:
            return family_of(replace(options, bounds=[0, 1])), replace(request, is_binary=True)
        headers = find_headers(sheets, request)  # if the columns are wrong, report that first
        raise refusal_without_bounds(
            first_results(sheets[0], headers[0], request), request
        ) from None


def _amounts_in(rows: Rows, request: Request) -> Iterator[ValueError]:
    """Yield an error if the results must be 0 or 1, and some are not."""
    if not request.is_binary:
        return
    values = rows.numbers["reward"]
    if request.combine == "sum":
        values = results_of(rows, request, Gaussian()).results.value
    if not np.all((values == 0) | (values == 1) | np.isnan(values)):
        odd = np.unique(values[(values != 0) & (values != 1) & ~np.isnan(values)])
        is_code = len(odd) == 1 and (values == 1).any() and looks_like_failure(odd[0])
        yield (
            refusal_of_result(Bernoulli(), odd[0], "A result")
            if is_code
            else refusal_without_bounds(values, request)
        )


def _unknown_control(labels: Sequence[Label], options: Options) -> Iterator[ValueError]:
    known = [*labels, *(options.arms or ())]
    if options.control is not None and not options.versus and options.control not in known:
        yield ValueError(f"The control {show(options.control)} is not among {show(known)}.")


def faults_in(data: Any, given: Mapping[str, Any]) -> list[Exception]:
    """Return the errors that reading the data would raise, to report them with other errors."""
    if given.keys() & {"metrics", "spec"} or any(map(is_saved_experiment, paths_in(data) or ())):
        return []
    try:
        found = read_input(data, given)
    except (TypeError, ValueError, OSError) as error:
        return list(getattr(error, "faults", [error]))
    labels = {label: None for _, source in found.sources for label in source.table.labels}
    return list(_unknown_control(list(labels), found.options))


def _in_engine(engine: Engine, options: Options, request: Request) -> Input | None:
    """Let a lazy frame's engine sum up the rows, or return None if they must be fetched.

    They are fetched if they are few, or if the question needs the single rows.
    """
    from toptwo._read.aggregates import Aggregates, needs_rows
    from toptwo._read.engine_source import EngineSource

    if engine.is_small(request):
        return None
    find_headers([engine.top], request)
    refuse_totals(engine.top, request)
    family, request = _family_for([engine.top], options, request)
    if needs_rows(engine, request, family):
        return None
    if options.look != "any" and request.covariate is not None and request.period is None:
        return None  # a test at one look needs each result beside its covariate
    aggregates = Aggregates(engine, request, family)
    if any(table.is_too_small_to_summarize(family) for table in aggregates.tables.values()):
        return None
    sources = [
        (dict(zip(request.by, group, strict=True)), EngineSource(aggregates, group))
        for group in aggregates.tables
    ]
    return Input(options, request, family, sources, "a lazy frame", values=aggregates.values)


def _file_names(paths: list[str]) -> str:
    names = ["standard input" if name == "-" else name for name in paths]
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more files"
