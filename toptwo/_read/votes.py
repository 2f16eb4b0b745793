"""From rows that name two arms and a winner to checked votes."""

from __future__ import annotations

import math
import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from toptwo._data.results import Results
from toptwo._data.votes import by_voter, check_number_of_arms, refusal_of_score
from toptwo._read.tables.cells import value_key
from toptwo._read.tables.numbers import is_missing, is_numeric, likeliest_value
from toptwo._read.tables.request import Request
from toptwo._read.tables.shapes import Rows
from toptwo._utils.spelling import option
from toptwo._utils.text import counted
from toptwo._utils.validation import Floats, first_failure, show

from .rows import check_counts, check_groups, check_labels, report_skipped
from .table import Table

_TIE = re.compile(r"(tie|draw|both)[a-z]{0,4}(?![a-z]).*")


def votes_of(rows: Rows, request: Request) -> Table:
    """Return the table, or raise an error that names the first bad row."""
    assert request.winner is not None
    second, n_rows = rows.groups[request.versus[1]], len(rows.arms)
    index = {label: arm for arm, label in enumerate(dict.fromkeys([*rows.labels, *second.labels]))}
    sides = np.stack(
        [rows.arms, np.array([index[x] for x in second.labels], np.intp)[second.codes]]
    )
    scores = _scores(rows, request, list(index), sides)
    labels, sides = _arms(rows, request, list(index), sides, scores)
    check_number_of_arms(len(labels))
    counts = rows.numbers.get("repeats", np.ones(n_rows))
    table, is_real = Table(list(labels)), (sides >= 0).all(axis=0) & (sides[0] != sides[1])
    blanks = np.flatnonzero(is_real & np.isnan(scores))
    if request.missing is not None:
        if not 0 <= request.missing <= 1:
            raise refusal_of_score(request.missing, option("missing"))
        scores[blanks], filled, blanks = request.missing, counted(len(blanks), "vote"), blanks[:0]
        table.remarks.append(f"Counted {filled} with no winner as {request.missing:g}.")
    report_skipped(table, rows, blanks, request)
    if n_mirrored := int(np.sum((sides[0] == sides[1]) & (sides[0] >= 0))):
        table.remarks.append(f"Left out {counted(n_mirrored, 'vote')} of an arm against itself.")
    kept = np.flatnonzero(is_real & ~np.isnan(scores))

    def place(row: int) -> str:
        return rows.place(int(kept[row]))

    check_counts({"repeats": counts[kept]}, place)
    votes = Results(sides[0], scores, counts, opponent=sides[1])
    table.results = votes.take(kept)
    is_met = np.zeros((len(labels),) * 2, bool)
    is_met[sides[0, kept], sides[1, kept]] = True
    if len(kept) and not np.any(is_met & is_met.T):
        table.remarks.append(
            "No pair is in both orders. If the arms were shown in this order, a liking for one "
            "position would pass for strength."
        )
    lost = np.nan_to_num(counts[blanks]).clip(0)
    table.blank_votes = replace(votes.take(blanks), count=lost)
    table.reading = (
        f"Read {counted(len(kept), 'row')}, each as a vote between "
        f"{' and '.join(map(show, request.versus))}, with its winner in {show(request.winner)}"
    )
    if request.unit is not None:
        units = check_groups({request.unit: rows.groups[request.unit].of_rows(kept)}, place)
        table.results, table.has_one_order = by_voter(table.results, units, len(labels))
        n_votes = len(table.results)
        table.reading += f"; averaged into {n_votes:,} votes by {show(request.unit)} and pair"
    if filters := [f"{name} is {' or '.join(values)}" for name, values in request.where.items()]:
        table.reading += f"; only where {' and '.join(filters)}"
    table.reading += "."
    return table


def _arms(
    rows: Rows, request: Request, labels: list[str], sides: NDArray[np.intp], scores: Floats
) -> tuple[list[str], NDArray[np.intp]]:
    """Return the arms, and each side's place among them, or -1 in a row that is no vote."""
    places = np.arange(len(scores)) if rows.places is None else rows.places
    both = replace(rows, labels=labels, arms=sides.ravel(), places=np.tile(places, 2))  # type: ignore[arg-type]
    both.numbers = {request.kind: np.tile(scores, 2)}
    n_rows, n_results = (
        np.bincount(each.ravel(), minlength=len(labels))
        for each in (sides, sides[:, ~np.isnan(scores)])
    )
    is_arm = check_labels(both, n_rows, n_results, request)
    arms = list(request.arms) or [x for x, real in zip(labels, is_arm, strict=True) if real]
    index = {label: arm for arm, label in enumerate(arms)}
    return arms, np.array([index.get(label, -1) for label in labels], np.intp)[sides]


def _scores(rows: Rows, request: Request, labels: list[str], sides: NDArray[np.intp]) -> Floats:
    """Return each row's score for its first arm, or NaN if it has no winner."""
    assert request.winner is not None
    words, codes = rows.groups[request.winner]
    keys, arms = list(map(value_key, words)), {value_key(x): at for at, x in enumerate(labels) if x}
    arms |= {label: at for at, label in enumerate(labels) if label}
    named = np.array([arms.get(x, arms.get(value_key(x), -1)) for x in words], np.intp)[codes]
    by_column = dict(zip(map(value_key, request.versus), (1.0, 0.0), strict=True))
    shares = np.array([_share(word, request) for word in words], float)
    readings = {
        "an arm": np.select([named == sides[0], named == sides[1]], [1.0, 0.0], math.nan),
        "a column": np.array([by_column.get(each, math.nan) for each in keys], float)[codes],
        "a share": np.where((shares >= 0) & (shares <= 1), shares, math.nan)[codes],
    }
    is_an_arm = ~np.isnan(readings["an arm"])
    is_tie = np.array([bool(_TIE.fullmatch(each)) for each in keys], bool)[codes] & (named < 0)
    is_blank = np.array(list(map(is_missing, words)), bool)[codes] & ~is_an_arm
    is_won = ~(is_tie | is_blank)
    # A way of reading that explains every row is the file's own, though another fits some rows.
    whole = {name: each for name, each in readings.items() if not np.isnan(each[is_won]).any()}
    found = np.array(list((whole or readings).values()))
    scores, others = np.fmax.reduce(found), np.fmin.reduce(found)
    if (bad := first_failure(~is_won | (scores == others))) is not None:
        first, second = (show(labels[arm]) for arm in sides[:, bad])
        problem = f"{rows.place(bad)}: the winner {show(words[codes[bad]])}"
        if np.isnan(scores[bad]):
            raise ValueError(
                f"{problem} is not one of the two arms, {first} and {second}, nor one of their "
                f"columns, {' and '.join(map(show, request.versus))}, nor a tie or a draw, nor the "
                "first arm's share of the win, from 0 to 1."
            )
        kinds = " or ".join(name for name, each in readings.items() if not np.isnan(each[bad]))
        raise ValueError(
            f"{problem} could be {kinds}, and those give the vote between {first} and {second} to "
            "different arms. Rename the arms, or write each winner as its column's name."
        )
    return np.where(is_tie, 0.5, np.where(is_blank, math.nan, scores))


def _share(word: str, request: Request) -> float:
    if word.lower() in ("true", "false"):
        return float(word.lower() == "true")
    # No share has a separator of thousands, so a comma is a decimal mark.
    number = word.replace(",", ".") if request.decimal != "." else word
    return likeliest_value(number) if is_numeric(number) else math.nan
