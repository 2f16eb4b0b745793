"""From rows of any shape and format to checked results."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._core.numerics.grouping import count_by_arm
from toptwo._engine.assumptions import columns
from toptwo._engine.assumptions.doubt import Doubt
from toptwo._engine.assumptions.running_totals import in_order_of_names, running_totals
from toptwo._engine.data.batch import Batch, are_counts
from toptwo._engine.data.cumulative import increments, last_rows
from toptwo._engine.families.base import _Family
from toptwo._io.tables import totals
from toptwo._io.tables.cells import key
from toptwo._io.tables.groups import Groups, combine, looks_like_dates
from toptwo._io.tables.hints import sounds_like
from toptwo._io.tables.numbers import is_missing
from toptwo._io.tables.readers import open_sheets
from toptwo._io.tables.request import WHOLE_ROLES, Request
from toptwo._io.tables.shapes import Rows, read_rows
from toptwo._io.tables.tools.defaults import tool_of
from toptwo._utils.spelling import option
from toptwo._utils.text import counted
from toptwo._utils.validation import MAX_SAMPLES, Floats, first_failure, show

from . import summary_rows
from .series import find_series
from .table import Table, headings_of
from .units import average_units

_LINES_REPORTED = 5


def read_table(paths: Sequence[str | os.PathLike[str]], request: Request, family: _Family) -> Table:
    """Read one table from one or more files. A tool's file is read by the columns named."""
    with ExitStack() as files:
        sheets = open_sheets([os.fspath(path) for path in paths], request, files)
        given = {"reward": request.columns.get("reward"), "arm": request.arm, "maximize": True}
        tool_of(sheets, given | {"where": request.where})
        return results_of(read_rows(sheets, request, family), request, family)


def results_of(rows: Rows, request: Request, family: _Family) -> Table:
    """Return the table, or raise an error that names the first bad row."""
    missing = np.isnan(rows.numbers[request.kind])
    n_rows = count_by_arm(rows.arms, len(rows.labels))
    n_results = n_rows - np.bincount(rows.arms[missing], minlength=len(rows.labels))
    is_arm = _check_labels(rows, n_rows, n_results, request)
    found = set(rows.labels)
    table = Table([label for label, real in zip(rows.labels, is_arm, strict=True) if real])
    table.labels += [label for label in request.arms if label not in found]
    table.headings = headings_of(request)
    _report_skipped(table, rows, missing, request)

    kept = np.flatnonzero(~missing) if missing.any() else slice(None)
    arms: NDArray[Any] = (
        rows.arms[kept] if all(is_arm) else (np.cumsum(is_arm) - 1)[rows.arms[kept]]
    )
    numbers = {role: values[kept] for role, values in rows.numbers.items()}

    def place(row: int) -> str:
        return rows.place(row if isinstance(kept, slice) else int(kept[row]))

    for role in numbers.keys() & WHOLE_ROLES:
        if (bad := first_failure(are_counts(numbers[role]))) is not None:
            raise ValueError(
                f"{place(bad)}: the {role} must be a whole number from 0 to the limit of "
                f"{MAX_SAMPLES:,}, got {show(numbers[role][bad])}."
            )
        if numbers[role].sum() > MAX_SAMPLES:
            raise ValueError(f"The counts add up to more than the limit of {MAX_SAMPLES:,}.")

    groups = {name: each.of_rows(kept) for name, each in rows.groups.items()}
    if request.grouped_by:
        table.groups = _check_groups({name: groups[name] for name in request.grouped_by}, place)
    suspects = {name: each.take(kept).groups() for name, each in rows.others.items()}
    if request.kind == "reward":
        rewards = numbers["reward"]
        if (bad := first_failure(family._accepts(rewards))) is not None:
            whose = f"{place(bad)}: the reward of arm {show(table.labels[arms[bad]])}"
            raise family._refusal(rewards[bad], whose)
        once = np.broadcast_to(1.0, len(arms))
        table.results = Batch(arms, rewards, numbers.get("repeats", once))
    else:
        roundings = {role: values[kept] for role, values in rows.roundings.items()}
        _take_summaries(table, arms, numbers, roundings, suspects, request, family, place)
    if request.cost is not None:
        table.costs = _total_costs(arms, numbers["cost"], len(table.labels), request, place)
    if request.unit is not None:
        units = _check_groups({request.unit: groups[request.unit]}, place)
        within = family._as_counted(table.results.rewards)
        table.n_clipped = float((within != table.results.rewards) @ table.results.counts)
        table.results, table.groups = average_units(
            table.results._replace(rewards=within), units, table.groups, table.labels, place
        )
    sizes = (numbers[role] for role in ("trials", "count", "repeats") if role in numbers)
    table.doubts += _doubts_from_columns(suspects, arms, next(sizes, None), request)
    table.reading = _describe(rows, request, len(arms), table)
    return table


def _take_summaries(
    table: Table,
    arms: NDArray[Any],
    numbers: dict[str, Floats],
    roundings: dict[str, Floats],
    suspects: dict[str, Groups],
    request: Request,
    family: _Family,
    place: Callable[[int], str],
) -> None:
    if request.kind == "successes":
        found, least = summary_rows.rates(arms, numbers, place), np.zeros(len(arms))
    else:
        found, least = summary_rows.summaries(arms, numbers, roundings, request, family, place)
    if request.cumulative:
        series, table.segments = find_series(arms, table.groups, suspects)
        if "cost" in numbers:  # which is a running total too
            np.maximum.at(latest := np.zeros(series.max(initial=0) + 1), series, numbers["cost"])
            numbers["cost"] = np.minimum(numbers["cost"], 0)  # so that a bad one is still refused
            numbers["cost"][np.unique(series, return_index=True)[1]] += latest[: len(series)]
        if table.groups is None:
            found = last_rows(found, series)
        else:
            found, n_late = increments(found, least, table.groups.codes, family, place, series)
            if n_late:
                table.left_out.append(
                    f"Left out {counted(n_late, 'row')} whose running total starts after the "
                    "others, since it may cover several periods."
                )
    elif request.cumulative is None and request.unit is None and not request.paired_by:
        dates = [each for name, each in suspects.items() if looks_like_dates(name, each.labels)]
        orders = [
            in_order_of_names(*each)
            for each in [*dates, *filter(None, [table.groups])]
            if len(each.codes) == len(arms)
        ]
        if doubt := running_totals(arms, found.counts, orders):
            table.running_totals = doubt, last_rows(found)
    if request.kind != "successes":
        table.summaries = found
    elif request.unit is not None:
        table.results = Batch(found.arms, found.means, found.counts)
    else:
        table.results = summary_rows.as_results(found)
        table.groups = table.groups and Groups(table.groups.labels, np.tile(table.groups.codes, 2))


def _total_costs(
    arms: NDArray[Any], costs: Floats, n_arms: int, request: Request, place: Callable[[int], str]
) -> Floats:
    if (bad := first_failure((costs >= 0) & np.isfinite(costs))) is not None:
        found = "is missing" if np.isnan(costs[bad]) else f"is {costs[bad]:g}"
        raise ValueError(f"{place(bad)}: the cost {found}, but must be a number, at least 0.")
    return np.bincount(arms, costs, n_arms).astype(float)


def _doubts_from_columns(
    suspects: dict[str, Groups], arms: NDArray[Any], counts: Floats | None, request: Request
) -> list[Doubt]:
    listed = [
        columns.Column(name, codes, looks_like_dates(name, labels), sounds_like("identifier", name))
        for name, (labels, codes) in suspects.items()
        if len(codes)
    ]
    design = None
    if request.period is None and not request.cumulative:
        design = columns.period(listed, arms, counts)
        if design is None and counts is None and request.may_be_paired:
            design = columns.paired(listed, arms)
    is_tally = request.kind == "reward" and counts is not None
    return list(filter(None, [design, None if is_tally else columns.repeated_units(listed, arms)]))


def _check_groups(named: dict[str, Groups], place: Callable[[int], str]) -> Groups:
    for name, (labels, codes) in named.items():
        if "" in labels:
            raise ValueError(
                f"{place(int(np.argmax(codes == labels.index(''))))}: the result has nothing in "
                f"the column {show(name)}. Fill it in on every row, and remove any totals row."
            )
    return combine(list(named.values()))


def _check_labels(
    rows: Rows, n_rows: NDArray[np.intp], n_results: NDArray[np.intp], request: Request
) -> list[bool]:
    """Return which labels are arms. One that says "missing" is not, if it has no result."""
    known, spellings, is_arm = set(request.arms), dict[str, int](), []

    def place(arm: int) -> str:
        if not n_rows[arm]:
            return "The header"
        return rows.place(int(np.argmax(rows.arms == arm)))

    for arm, label in enumerate(rows.labels):
        is_arm.append(bool(n_results[arm]) or label in known or not is_missing(label))
        if not is_arm[-1]:
            continue
        if not label:
            row = int(np.argmax((rows.arms == arm) & ~np.isnan(rows.numbers[request.kind])))
            raise ValueError(
                f"{rows.place(row)}: the result has no arm. Fill in the arm on every row, and "
                "remove any totals row."
            )
        stands_out = n_rows[arm] == 1 or (request.kind != "reward" and totals.WORD.fullmatch(label))
        suspect = totals.TOTAL.fullmatch(label) or (stands_out and totals.PHRASE.fullmatch(label))
        if suspect and request.may_have_totals and label not in known:
            raise ValueError(
                f"{place(arm)}: {show(label)} looks like a totals row, not an arm. Remove it. If "
                f"it is an arm, name all the arms with {option('arms')}."
            )
        if known and label not in known:
            raise ValueError(
                f"{place(arm)} has the arm {show(label)}, which {option('arms')} does not name."
            )
        if (other := spellings.setdefault(key(label), arm)) != arm:
            raise ValueError(
                f"{place(arm)}: the arms {show(label)} and {show(rows.labels[other])} "
                f"({place(other).rpartition(': ')[2]}) differ only in letter case, spacing or a "
                "final stop. Spell them alike, or rename one."
            )
    return is_arm


def _report_skipped(table: Table, rows: Rows, missing: NDArray[np.bool_], request: Request) -> None:
    skipped = np.flatnonzero(missing)
    if request.wide and len(skipped):  # a column may simply be shorter
        ends = np.zeros(len(rows.labels), np.intp)
        ends[rows.arms[~missing]] = np.flatnonzero(~missing)
        skipped = skipped[skipped < ends[rows.arms[skipped]]]
    elif "" in rows.labels:
        skipped = skipped[rows.arms[skipped] != rows.labels.index("")]
    if not len(skipped):
        return
    origins = [rows.origin(row) for row in skipped[:_LINES_REPORTED].tolist()]
    sheet, plural = origins[0][0], "s" * (len(skipped) > 1)
    lines = [str(line) for each, line in origins if each is sheet]
    file = f"{sheet}: " if rows.origins[0][1] is not rows.origins[-1][1] else ""
    table.n_skipped = len(skipped)
    table.left_out.append(
        f"Left out {len(skipped):,} {'cell' if request.wide else 'row'}{plural} with an empty "
        f"reward ({file}{sheet.unit}{plural} {', '.join(lines)}"
        f"{', ...' * (len(skipped) > len(lines))}). NA and the like count as empty."
    )


def _describe(rows: Rows, request: Request, n_rows: int, table: Table) -> str:
    names = {role: show(name) for role, name in request.columns.items()}
    count = names.get("count", names.get("repeats"))
    match request.kind:
        case "successes":
            each = f"{names['successes']} successes in {names['trials']} trials"
        case "mean" | "sum" as kind:
            each = f"the {kind} {names[kind]} of {count} results"
            if spread := names.get("sd", names.get("sum_squares")):
                each += f", with their spread from {spread}"
        case _ if count:
            each = f"a result {names['reward']} that came up exactly {count} times"
        case _:
            each = "one result" + (f" in {names['reward']}" if names else "")
    shared = " and ".join(map(show, request.grouped_by))
    shared = shared and f"; {'items' if request.paired_by else 'periods'} from {shared}"
    if request.unit is not None:
        shared += f"; averaged into {len(table.results.arms):,} units by {show(request.unit)}"
    if request.cumulative:
        each += ", as a running total" + "".join(f" for each {show(n)}" for n in table.segments)
    read = counted(n_rows, "cell" if request.wide else "row")
    if filters := [f"{name} is {' or '.join(values)}" for name, values in request.where.items()]:
        read += f" where {' and '.join(filters)}"
    return f"Read {read}, each as {each}; {rows.arms_from}{shared}."
