"""Turning rows of any shape and format into checked results."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._checks.source import Role
from toptwo._core.numerics.grouping import count_by_arm
from toptwo._data.cumulative import increments, last_rows
from toptwo._data.groups import ALL, Codes, Groups
from toptwo._data.labels import Label
from toptwo._data.results import Results
from toptwo._model.entries import are_counts
from toptwo._model.families.base import _Family
from toptwo._read.tables import totals
from toptwo._read.tables.cells import key
from toptwo._read.tables.groups import combine
from toptwo._read.tables.numbers import is_missing
from toptwo._read.tables.readers import open_sheets
from toptwo._read.tables.request import WHOLE_ROLES, Request
from toptwo._read.tables.shapes import Rows, read_rows
from toptwo._read.tables.times import are_too_fine, as_days, in_order
from toptwo._read.tables.tools.defaults import tool_of
from toptwo._utils.spelling import option, setting
from toptwo._utils.text import counted
from toptwo._utils.validation import MAX_SAMPLES, Floats, first_failure, show

from . import summary_rows
from .ratios import balanced, take_ratios
from .series import find_series
from .table import Table, headings_of
from .units import check_units

_LINES_REPORTED = 5
_FAILURE_CODE = re.compile(r"-1|0|-9+|99+")
# The "variants" in which GrowthBook and PostHog put the users who saw several.
_SAW_SEVERAL = {"__multiple__", "$multiple"}


def read_table(paths: Sequence[str | os.PathLike[str]], request: Request, family: _Family) -> Table:
    """Read one table from one or more files.

    Even for a known tool's file, the columns that are read are those that the request names.
    """
    with ExitStack() as files:
        sheets = open_sheets([os.fspath(path) for path in paths], request, files)
        given = {"reward": request.columns.get("reward"), "arm": request.arm, "maximize": True}
        tool_of(sheets, given | {"where": request.where})
        return results_of(read_rows(sheets, request, family), request, family)


def results_of(rows: Rows, request: Request, family: _Family) -> Table:
    """Return the table, or raise an error that names the first bad row."""
    missing = np.isnan(rows.numbers[request.kind])
    blanks, n_filled = _blanks(rows, missing, request), 0
    if request.missing is not None:
        if not request.bounds_come_last and not family._accepts(request.missing):
            raise family._refusal(request.missing, option("missing"))
        filled = blanks
        if request.kind == "successes":  # a row whose trials are blank too stays blank
            filled = blanks[~np.isnan(rows.numbers["trials"][blanks])]
        rewards, n_filled = rows.numbers[request.kind].copy(), len(filled)
        rewards[filled], missing[filled] = request.missing, False
        rows = replace(rows, numbers=rows.numbers | {request.kind: rewards})
        blanks = blanks[missing[blanks]]
    n_rows = count_by_arm(rows.arms, len(rows.labels))
    n_results = n_rows - np.bincount(rows.arms[missing], minlength=len(rows.labels))
    is_arm = check_labels(rows, n_rows, n_results, request)
    seen = set(rows.labels)
    table = Table([label for label, real in zip(rows.labels, is_arm, strict=True) if real])
    table.labels += [label for label in request.arms if label not in seen]
    table.headings = headings_of(request)
    report_skipped(table, rows, blanks, request)
    table.remarks += rows.remarks
    if n_filled:
        what = "missing result" if request.kind == "reward" else "missing count"
        table.remarks.append(f"Counted {counted(n_filled, what)} as {request.missing:g}.")

    kept = np.flatnonzero(~missing) if missing.any() else slice(None)
    arms: NDArray[Any] = (
        rows.arms[kept] if all(is_arm) else (np.cumsum(is_arm) - 1)[rows.arms[kept]]
    )
    numbers = {role: values[kept] for role, values in rows.numbers.items()}

    def place(row: int) -> str:
        return rows.place(row if isinstance(kept, slice) else int(kept[row]))

    check_counts(numbers, place)
    groups = {name: each.of_rows(kept) for name, each in rows.groups.items()}
    shared, note = None, ""
    if request.grouped_by:
        shared = check_groups({name: groups[name] for name in request.grouped_by}, place)
    if request.period is not None and shared is not None:
        sizes = (numbers[role] for role in ("trials", "count", "repeats") if role in numbers)
        is_fine = are_too_fine(shared, arms, next(sizes, np.ones(len(arms))))
        days = as_days(shared) if is_fine and not request.cumulative else None
        if days is not None and len(days.labels) < len(shared.labels):
            shared, note = days, " Its times are grouped into days."
        shared = in_order(shared)
    least = np.zeros(len(arms) if request.cumulative else 0)  # the least variance of each row
    if request.kind == "reward":
        rewards = numbers["reward"]
        is_valid = np.isfinite(rewards) if request.bounds_come_last else family._accepts(rewards)
        if (bad := first_failure(is_valid)) is not None:
            whose = f"{place(bad)}: the reward of arm {show(table.labels[arms[bad]])}"
            raise refusal_of_result(family, rewards[bad], whose)
        found = Results(arms, rewards, numbers.get("repeats", np.broadcast_to(1.0, len(arms))))
    elif request.kind == "successes":
        found = summary_rows.rates(arms, numbers, place)
    else:
        roundings = {role: values[kept] for role, values in rows.roundings.items()}
        found, least = summary_rows.summaries(arms, numbers, roundings, request, family, place)
    found = replace(found, row=None if isinstance(kept, slice) else kept)
    table.results = (
        replace(found, item=shared) if request.paired_by else replace(found, period=shared)
    )
    segments = []
    if request.cumulative:
        segments = _take_running_totals(table, least, numbers, rows, family, place)
    if request.cost is not None:
        table.costs = _total_costs(arms, numbers["cost"], len(table.labels), request, place)
    _take_metric(table, numbers, groups, request, family, place)
    table.reading = _describe(rows, request, len(arms), len(table.results), segments) + note
    has_days = Role.TIME in rows.roles.values() or request.period is not None
    table.reading += taken_for_granted(request, has_days)
    return table


def looks_like_failure(result: float) -> bool:
    """Tell whether a number is one that programs write where they got no result."""
    return bool(_FAILURE_CODE.fullmatch(f"{result:.15g}"))


def refusal_of_result(family: _Family, result: float, whose: str) -> ValueError:
    """Return the error for a result that the family does not allow. `whose` says where it is."""
    if not (looks_like_failure(result) and (family._is_bounded or result)):
        return family._refusal(result, whose)
    # The usual advice is to widen the bounds or to clip. That would turn each failure into a real
    # result, so this message first suggests that the value marks a failure.
    return ValueError(
        f"{whose} is {result:.15g}, but rewards of {family!r} must be {family._support()}. That "
        f"looks like a code for a failure. If it is, give {setting(failed=int(result))}, and such "
        "rows count as blank. If it is a real result, give bounds that hold for every possible "
        "result."
    )


def check_counts(numbers: dict[str, Floats], place: Callable[[int], str]) -> None:
    """Refuse a column of counts that are not whole, or are too many."""
    for role in numbers.keys() & WHOLE_ROLES:
        if (bad := first_failure(are_counts(numbers[role]))) is not None:
            count, advice = numbers[role][bad], ""
            if role == "successes" and looks_like_failure(count):
                advice = f" If that is a code for a failure, give {setting(failed=int(count))}."
            raise ValueError(
                f"{place(bad)}: the {role} must be a whole number from 0 to the limit of "
                f"{MAX_SAMPLES:,}, got {show(count)}.{advice}"
            )
        if numbers[role].sum() > MAX_SAMPLES:
            raise ValueError(f"The counts add up to more than the limit of {MAX_SAMPLES:,}.")


def _take_metric(
    table: Table,
    numbers: dict[str, Floats],
    groups: dict[str, Groups],
    request: Request,
    family: _Family,
    place: Callable[[int], str],
) -> None:
    """Apply the options that define the metric to the table: units, ratios and covariates."""
    rows, cells = table.results, None
    if rows.are_rates and (request.unit is not None or request.paired_by):
        totals = (
            np.bincount(rows.arm, numbers[x], len(table.labels)) for x in ("successes", "trials")
        )
        table.ratios = next(totals) / next(totals).clip(1)
    # Any function of a covariate is a valid covariate, so it may be clipped to the bounds.
    if request.covariate is not None:
        low, high = family._mean_range()
        rows = replace(rows, covariate=np.nan_to_num(numbers["covariate"], nan=low).clip(low, high))
    if request.balance is not None:
        name = next(name for name in groups if key(name) == key(request.balance))
        rows = balanced(rows, check_groups({name: groups[name]}, place))
    if request.unit is not None:
        units = check_groups({request.unit: groups[request.unit]}, place)
        check_units(rows, units, table.labels, place)
        cells = units.codes
    if request.per is not None:
        if rows.item is not None:
            cells = rows.item.codes.astype(np.int64) * len(table.labels) + rows.arm
        take_ratios(table, numbers["denominator"], cells, request, family, place)
    elif request.bounds_come_last:
        by = rows.item.codes if rows.item is not None else cells
        assert by is not None
        table.results = _checked_totals(rows, by, request, family, table.labels, place)
    elif cells is not None:
        within = family._as_counted(rows.value)
        table.n_clipped = float((within != rows.value) @ rows.count)
        table.results = _with_used_periods(replace(rows, value=within).combined(cells))
    else:
        table.results = rows.as_outcomes() if rows.are_rates and request.paired_by else rows


def _with_used_periods(units: Results) -> Results:
    return replace(units, period=units.period and units.period.of_rows(np.arange(len(units))))


def _checked_totals(
    rows: Results,
    by: Codes,
    request: Request,
    family: _Family,
    labels: list[Label],
    place: Callable[[int], str],
) -> Results:
    """Return the sum, the greatest or the least of the rows of each unit, or of each arm and item.

    Raise an error if the family does not allow one of the combined results.
    """
    assert request.combine is not None
    found = rows.combined(by, request.combine)
    if (bad := first_failure(family._accepts(found.value))) is not None:
        assert found.row is not None
        first = found.row[bad] if rows.row is None else np.searchsorted(rows.row, found.row[bad])
        raise family._refusal(
            found.value[bad],
            f"{place(int(first))}: the {request.combine} of arm {show(labels[found.arm[bad]])} "
            f"over the rows of this {'item' if request.paired_by else 'unit'}",
        )
    return _with_used_periods(found)


def _take_running_totals(
    table: Table,
    least_variances: Floats,
    numbers: dict[str, Floats],
    rows: Rows,
    family: _Family,
    place: Callable[[int], str],
) -> list[str]:
    """Replace the table's running totals with results that are each counted once.

    With periods, these are the new results of each period. Otherwise they are the last total of
    each series. Return the columns whose values have running totals of their own.
    """
    found = table.results
    kept = ALL if found.row is None else found.row
    others = {name: each.take(kept).groups() for name, each in rows.others.items()}
    series, segments = find_series(found.arm, found.period, others, rows.roles)
    if "cost" in numbers:  # the cost is a running total too, so only a series' largest counts
        np.maximum.at(latest := np.zeros(series.max(initial=0) + 1), series, numbers["cost"])
        # This keeps a negative or blank cost, which is refused later.
        numbers["cost"] = np.minimum(numbers["cost"], 0)
        numbers["cost"][np.unique(series, return_index=True)[1]] += latest[: len(series)]
    if found.period is None:
        table.results = last_rows(found, series)
        return segments
    table.results, n_late = increments(found, least_variances, family._mean_range(), place, series)
    if n_late:
        table.remarks.append(
            f"Left out {counted(n_late, 'row')} whose running total starts after the others, since "
            "such a first total may cover several periods."
        )
    return segments


def _total_costs(
    arms: NDArray[Any], costs: Floats, n_arms: int, request: Request, place: Callable[[int], str]
) -> Floats:
    if (bad := first_failure((costs >= 0) & np.isfinite(costs))) is not None:
        found = "is missing" if np.isnan(costs[bad]) else f"is {costs[bad]:g}"
        raise ValueError(f"{place(bad)}: the cost {found}, but must be a number, at least 0.")
    return np.bincount(arms, costs, n_arms).astype(float)


def check_groups(named: dict[str, Groups], place: Callable[[int], str]) -> Groups:
    """Return the groups of rows that agree in these columns, none of which may be blank."""
    for name, (labels, codes) in named.items():
        if "" in labels:
            raise ValueError(
                f"{place(int(np.argmax(codes == labels.index(''))))}: the result has nothing in "
                f"the column {show(name)}. Fill it in on every row, and remove any totals row."
            )
    return combine(list(named.values()))


def check_labels(
    rows: Rows, n_rows: NDArray[np.intp], n_results: NDArray[np.intp], request: Request
) -> list[bool]:
    """Return which labels are arms, and refuse any that look like mistakes.

    A label that means "missing", such as NA, is not an arm if none of its rows has a result.
    """
    known, spellings, is_arm = set(request.arms), dict[str, int](), []

    def place(arm: int) -> str:
        if not n_rows[arm]:
            return "The header"
        return rows.place(int(np.argmax(rows.arms == arm)))

    def line(arm: int) -> str:
        if not n_rows[arm]:
            return "in the header"
        sheet, number = rows.origin(int(np.argmax(rows.arms == arm)))
        return f"{sheet.unit} {number}"

    for arm, label in enumerate(rows.labels):
        is_arm.append(bool(n_results[arm]) or label in known or not is_missing(label))
        if not is_arm[-1]:
            continue
        if not label:
            row = int(np.argmax((rows.arms == arm) & ~np.isnan(rows.numbers[request.kind])))
            raise ValueError(
                f"{rows.place(row)}: the result has no arm. Fill in the arm, or remove the row if "
                "it is a total or was in no arm."
            )
        if label not in known and not _SAW_SEVERAL.isdisjoint(label.lower().split(" / ")):
            raise _refusal_of_several(place(arm), label, rows.labels, request)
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
                f"({line(other)}) differ only in letter case, spacing or a full stop at the end. "
                "Spell them alike, or rename one."
            )
    return is_arm


def _refusal_of_several(place: str, label: str, labels: list[str], request: Request) -> ValueError:
    remedy = f"Choose the other rows with {option('where')}."
    if request.wide:
        remedy = f"Name the other columns with {option('arms')}."
    elif len(request.arm) == 1 and not request.by:
        others = [each for each in labels if each != label and not is_missing(each)]
        remedy = f"To leave them out, give {setting(where={request.arm[0]: others})}."
    return ValueError(
        f"{place}: {show(label)} is not an arm. A/B platforms give this label to the users who saw "
        "several variants, and nobody was assigned to it. If there are many such users, the other "
        f"arms may be biased too. {remedy}"
    )


def before_the_last(rows: Rows, blanks: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return those of the blank rows that have a result of their arm after them."""
    ends = np.zeros(len(rows.labels), np.intp)
    found = np.delete(np.arange(len(rows.arms)), blanks)
    ends[rows.arms[found]] = found
    return blanks[blanks < ends[rows.arms[blanks]]]


def _blanks(rows: Rows, missing: NDArray[np.bool_], request: Request) -> NDArray[np.intp]:
    """Return the rows whose result is missing.

    Two kinds of blank do not count: a row that has no arm either, and the end of a shorter column
    in a wide table. The latter does count if the table is paired and `missing` is given.
    """
    blanks = np.flatnonzero(missing)
    if len(blanks) and request.wide and not (request.paired_by and request.missing is not None):
        return before_the_last(rows, blanks)
    if len(blanks) and "" in rows.labels:
        return np.extract(rows.arms[blanks] != rows.labels.index(""), blanks)
    return blanks


def report_skipped(table: Table, rows: Rows, skipped: NDArray[np.intp], request: Request) -> None:
    """Note on the table which rows have no result."""
    table.blanks = skipped
    if not len(skipped):
        return
    origins = [rows.origin(row) for row in skipped[:_LINES_REPORTED].tolist()]
    sheet, plural = origins[0][0], "s" * (len(skipped) > 1)
    lines = [str(line) for each, line in origins if each is sheet]
    file = f"{sheet}: " if rows.origins[0][1] is not rows.origins[-1][1] else ""
    also = (
        "" if request.failed is None else f" So does {show(request.failed)}, which marks a failure."
    )
    table.n_skipped = len(skipped)
    table.skipped = (
        f"Left out {len(skipped):,} {'cell' if request.wide else 'row'}{plural} with an empty "
        f"{'winner' if request.versus else 'reward'} ({file}{sheet.unit}{plural} {', '.join(lines)}"
        f"{', ...' * (len(skipped) > len(lines))}). NA and the like count as empty.{also}"
    )


def _describe(
    rows: Rows, request: Request, n_rows: int, n_results: int, segments: list[str]
) -> str:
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
    shared += how_combined(request, n_results)
    if request.per is not None:
        each += f", over {show(request.per)}"
    if request.covariate is not None:
        each += f", with the covariate {show(request.covariate)}"
    if request.balance is not None:
        shared += f"; each {show(request.balance)} counts equally"
    if request.cumulative:
        each += ", as a running total" + "".join(f" for each {show(n)}" for n in segments)
    read = counted(n_rows, "cell" if request.wide else "row")
    if filters := [f"{name} is {' or '.join(values)}" for name, values in request.where.items()]:
        read += f" where {' and '.join(filters)}"
    return f"Read {read}, each as {each}{rows.arms_from and '; '}{rows.arms_from}{shared}."


def how_combined(request: Request, n_results: int) -> str:
    """Return a clause that says how several rows became one result, or "" if they did not.

    The clause starts with a semicolon, so that it can be added to a sentence.
    """
    made = {"sum": "added up", "max": "reduced to their greatest", "min": "reduced to their least"}
    when = "" if request.period is None else ", each in its first period"
    if request.combine in made:
        whose = show(request.unit) if request.unit else "arm and item"
        return f"; the rows of each {whose} {made[request.combine]}, as {n_results:,} results{when}"
    if request.unit is not None:
        return f"; averaged into {n_results:,} units by {show(request.unit)}{when}"
    return ""


def taken_for_granted(request: Request, has_days: bool) -> str:
    """Return sentences on the assumptions that no check can test. Each starts with a space."""
    found = []
    if has_days and request.kind != "reward" and request.unit is None and not request.paired_by:
        found.append("the people counted on different days are different people")
    if request.covariate is not None:
        found.append("the covariate was known before the arms were assigned")
    if request.per is not None and request.max_per is None:
        found.append(f"new items have a {show(request.per)} no larger than those seen")
    sentences = f" It is taken for granted that {', and that '.join(found)}." if found else ""
    if request.combine == "sum" and request.unit is not None:
        sentences += (
            f" Any {show(request.unit)} with no row is not counted. To count it, give it a row "
            "with a result of 0."
        )
    return sentences
