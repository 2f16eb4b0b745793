"""From the files named to checked tables."""

from __future__ import annotations

from argparse import Namespace
from contextlib import ExitStack
from dataclasses import dataclass, field

from toptwo._engine.assumptions.files import duplicate_file
from toptwo._engine.data.spending import EstimatedPrices
from toptwo._engine.families.base import _Family
from toptwo._io.tables.hints import advice_on_bounds
from toptwo._io.tables.readers import open_sheets
from toptwo._io.tables.request import Request
from toptwo._io.tables.shapes import find_headers, read_rows, split_by
from toptwo._io.tables.tools.flags import Tool, tool_of
from toptwo._io.tables.validator import Table, validate
from toptwo._report.document import Origin
from toptwo._utils.validation import show

from .options import NoBounds, given, make_family, make_request
from .output import note


@dataclass
class Reading:
    """The tables: one for each group of --by, or else just one."""

    request: Request
    family: _Family
    tables: list[tuple[dict[str, str], Table]] = field(default_factory=list)
    tool: Tool | None = None
    source: str = "No results yet."
    left_out: list[str] = field(default_factory=list)

    def context(self, table: Table, command: str) -> Origin:
        """Return what a report says of a table's origin."""
        left_out = [*self.left_out, *table.left_out]
        if (tool := self.tool) is None:
            return Origin(sources=[self.source, table.reading], left_out=left_out, command=command)
        return Origin(
            left_out=left_out,
            uncompared=tool.uncompared,
            preface=list(filter(None, [tool.describe(), tool.preset.scope])),
            sources=[self.source, table.reading],
            time_unit=tool.time_unit,
            how_to_get_more=tool.preset.more,
            command=command,
        )


def file_names(files: list[str]) -> str:
    """Name the files in a sentence."""
    names = ["standard input" if name == "-" else name for name in files]
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more files"


def read(options: Namespace) -> Reading:
    """Read the files. A known tool's flags are added to the options."""
    request = make_request(options)
    if not options.files:
        return Reading(request, make_family(options, request.kind), [({}, Table())])
    with ExitStack() as files:
        sheets = open_sheets(options.files, request, files)
        if (tool := tool_of(sheets, given(options))) is not None:
            if options.command == "run":
                tool.flags.pop("paired_by", None)
                tool.flags.pop("population", None)
            vars(options).update(tool.flags)
            request = make_request(options)
            request.may_have_totals, request.may_be_paired = False, not tool.preset.timings
        try:
            family = make_family(options, request.kind)
        except NoBounds:
            headers = find_headers(sheets, request)  # a file that cannot be read is a greater fault
            raise NoBounds(advice_on_bounds(sheets[0], headers[0], request)) from None
        rows = read_rows(sheets, request, family)
    doubts = [*(tool.doubts if tool else ())]
    if len(options.files) > 1:
        is_an_arm_each = request.arm == ["file"] or rows.arms_from.startswith("a file")
        doubts += filter(None, [duplicate_file(options.files, is_an_arm_each)])
    found = Reading(request, family, tool=tool, source=f"Results in {file_names(options.files)}.")
    found.left_out = [remark for sheet in sheets for remark in sheet.left_out]
    for group, own in split_by(rows, request.by) if request.by else [({}, rows)]:
        found.tables.append((group, table := validate(own, request, family)))
        table.doubts += doubts
        if table.n_skipped and options.json:
            note(table.skipped_report)
    return found


def mean_costs(table: Table) -> EstimatedPrices | None:
    """Return each arm's price by --cost, if the table has costs."""
    if table.costs is None:
        return None
    prices = EstimatedPrices()
    for label, cost, count in zip(table.labels, table.costs, table.counts(), strict=True):
        if not cost > 0 < count:
            raise ValueError(
                f"The arm {show(label)} has no cost above 0, so --cost gives it no price. Give "
                "every arm's price with --prices."
            )
        prices[label] = float(f"{cost / count:.13g}")
    return prices
