"""Turning rows that name two arms and a winner into checked votes."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from toptwo._data.results import Results
from toptwo._data.votes import by_voter, check_number_of_arms, refusal_of_score
from toptwo._read.tables.cells import value_key
from toptwo._read.tables.numbers import is_missing, is_numeric, likeliest_value, outcome_key
from toptwo._read.tables.request import Request
from toptwo._read.tables.shapes import Rows
from toptwo._utils.spelling import option, setting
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
    if request.outcome_columns:
        scores, meaning = _scores_of_columns(rows, request), ""
    else:
        scores, meaning = _scores(rows, request, list(index), sides)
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
    table.results = votes if len(kept) == n_rows else votes.take(kept)
    lost = np.nan_to_num(counts[blanks]).clip(0)
    table.blank_votes = replace(votes.take(blanks), count=lost)
    winners = ", ".join(map(show, request.outcome_columns or [request.winner]))
    table.reading = (
        f"Read {counted(len(kept), 'row')}, each as a vote between "
        f"{' and '.join(map(show, request.versus))}, with its winner in {winners}{meaning}"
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
    """Return the arms, and the place among them of each side of each vote.

    The place is -1 where a side is not an arm, as in a blank row.
    """
    places = np.arange(len(scores)) if rows.places is None else rows.places
    both = replace(rows, labels=labels, arms=sides.ravel(), places=np.tile(places, 2))  # type: ignore[arg-type]
    both.numbers = {request.kind: np.tile(scores, 2)}
    n_rows, n_blank = (
        np.bincount(each.ravel(), minlength=len(labels))
        for each in (sides, sides[:, np.flatnonzero(np.isnan(scores))])
    )
    is_arm = check_labels(both, n_rows, n_rows - n_blank, request)
    arms = list(request.arms) or [x for x, real in zip(labels, is_arm, strict=True) if real]
    if arms == labels:
        return arms, sides
    index = {label: arm for arm, label in enumerate(arms)}
    return arms, np.array([index.get(label, -1) for label in labels], np.intp)[sides]


def _scores_of_columns(rows: Rows, request: Request) -> Floats:
    """Return each row's score for its first arm, from a column of 0 and 1 for each outcome."""
    names = ", ".join(map(show, request.outcome_columns))
    if request.success is not None:
        raise ValueError(f"The columns {names} say who won, so leave out {option('success')}.")
    flags, has_failed = [], np.zeros(len(rows.arms), bool)
    for words, codes in map(rows.groups.__getitem__, request.outcome_columns):
        has_failed |= _are_failed(words, request)[codes]
        shares = [math.nan if is_missing(x) else _share(x, request, -1.0) for x in words]
        flags.append(np.array(shares, float)[codes])
    is_blank, marks = has_failed | np.isnan(flags).all(axis=0), np.nan_to_num(flags)
    is_clear = np.isin(marks, (0, 1)).all(axis=0) & (marks.sum(axis=0) == 1)
    if (bad := first_failure(is_blank | is_clear)) is not None:
        raise ValueError(
            f"{rows.place(bad)}: one of the columns {names} must hold 1, and the rest 0. For a "
            "vote with no winner, leave them all blank."
        )
    return np.where(is_blank, math.nan, np.array([1.0, 0.0, 0.5])[marks.argmax(axis=0)])


def _are_failed(words: Sequence[str], request: Request) -> NDArray[np.bool_]:
    if request.failed is None:
        return np.zeros(len(words), bool)
    return np.array([outcome_key(word) == outcome_key(request.failed) for word in words], bool)


def _scores(
    rows: Rows, request: Request, labels: list[str], sides: NDArray[np.intp]
) -> tuple[Floats, str]:
    """Return each row's score for its first arm, or NaN if the row has no winner.

    Also return a clause for the report, which says how any numbers or codes were read.
    """
    assert request.winner is not None
    words, codes = rows.groups[request.winner]
    codes = codes.astype(np.intp)  # convert once, or NumPy would do so for each lookup
    keys, arms = list(map(value_key, words)), {value_key(x): at for at, x in enumerate(labels) if x}
    arms |= {label: at for at, label in enumerate(labels) if label}
    named = np.array([arms.get(x, arms.get(value_key(x), -1)) for x in words], np.intp)[codes]
    by_column = dict(zip(map(value_key, request.versus), (1.0, 0.0), strict=True))
    has_failed = _are_failed(words, request)
    says_tie = np.array([bool(_TIE.fullmatch(each)) for each in keys], bool) & ~has_failed
    says_blank = np.array(list(map(is_missing, words)), bool)
    shares = np.array([_share(word, request) for word in words], float)
    shares = np.where((shares >= 0) & (shares <= 1), shares, math.nan)
    meaning = f", where 1 is a win for {show(request.versus[0])}, 0 a loss and 0.5 a tie"
    if request.success is not None:
        shares = _coded(words, shares, ~(says_tie | says_blank | has_failed), request)
        meaning = f", where {show(request.success)} is a win for {show(request.versus[0])}"
    nothing = np.broadcast_to(math.nan, len(codes))

    def by_row(of_words: Floats) -> Floats:
        return nothing if np.isnan(of_words).all() else of_words[codes]

    readings = {
        "an arm": nothing,
        "a column": by_row(np.array([by_column.get(each, math.nan) for each in keys], float)),
        "a share": by_row(shares),
    }
    if named.max(initial=-1) >= 0:
        readings["an arm"] = np.select([named == sides[0], named == sides[1]], [1.0, 0.0], math.nan)
    if request.success is not None:  # `success` decides what a word means, even a column's name
        del readings["a column"]
    is_an_arm = ~np.isnan(readings["an arm"])
    is_tie = says_tie[codes] & (named < 0)
    is_blank = (says_blank[codes] & ~is_an_arm) | has_failed[codes]
    is_won = ~(is_tie | is_blank)
    # The winner may be written as an arm, a column or a share. If one of these ways explains every
    # row, it is taken to be the file's way, even if another way fits some of the rows.
    whole = {name: each for name, each in readings.items() if not (np.isnan(each) & is_won).any()}
    scores, others = (reduce(pick, (whole or readings).values()) for pick in (np.fmax, np.fmin))
    if (bad := first_failure(~is_won | (scores == others))) is not None:
        first, second = (show(labels[arm]) for arm in sides[:, bad])
        problem = f"{rows.place(bad)}: the winner {show(words[codes[bad]])}"
        if np.isnan(scores[bad]):
            raise ValueError(
                f"{problem} is not one of the two arms, {first} and {second}. A winner may also be "
                f"one of their columns, {' and '.join(map(show, request.versus))}, or a tie or a "
                "draw, or the first arm's share of the win, from 0 to 1. If this value marks a "
                f"failed vote, give {setting(failed=words[codes[bad]])}. If the column has a code "
                f"for each side, name the code of the first side with {option('success')}."
            )
        kinds = " or ".join(name for name, each in readings.items() if not np.isnan(each[bad]))
        raise ValueError(
            f"{problem} could be {kinds}. Depending on which it is, the vote between {first} and "
            f"{second} goes to different arms. Rename the arms, or write each winner as its "
            "column's name."
        )
    are_shares = is_won.any() and "a share" in whole
    if are_shares and request.success is None and np.isin(scores[is_won], (0, 1)).all():
        raise ValueError(
            f"The column {show(request.winner)} holds only 0 and 1, or false and true. A 1 could "
            "mean that the first arm won. It could also mean that the second arm won, if the two "
            f"are numbered 0 and 1. Give the value which means that {show(request.versus[0])} won, "
            f"with {setting(success=1)} or {setting(success=0)}."
        )
    scores = np.where(is_blank, math.nan, scores)
    scores[is_tie] = 0.5
    return scores, meaning if are_shares else ""


def _coded(
    words: Sequence[str], shares: Floats, is_won: NDArray[np.bool_], request: Request
) -> Floats:
    """Return the first arm's score for each word, where `success` names the word for its win."""
    assert request.success is not None
    if (own := _share(request.success, request)) in (0, 1) and not np.isnan(shares[is_won]).any():
        return shares if own == 1 else 1 - shares
    keys, success = list(map(outcome_key, words)), outcome_key(request.success)
    if len(set(compress(keys, is_won)) - {success}) > 1:
        raise ValueError(
            f"With {setting(success=request.success)}, the column {show(request.winner)} may have "
            "only one other value, which means that the second arm won. But it holds "
            f"{show(list(compress(words, is_won)))}. Write a tie as 'tie', and name the value of a "
            f"failed vote with {option('failed')}."
        )
    return np.array([each == success for each in keys], float)


def _share(word: str, request: Request, otherwise: float = math.nan) -> float:
    # No share has a separator of thousands, so a comma is a decimal mark.
    number = word.replace(",", ".") if request.decimal != "." else word
    return likeliest_value(number) if is_numeric(number) else otherwise
