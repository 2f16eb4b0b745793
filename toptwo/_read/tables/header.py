"""Finding a sheet's header, which may have a title above it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from toptwo._utils.spelling import option
from toptwo._utils.validation import show

from .cells import Row, Sheet, key
from .hints import missing_column
from .numbers import is_missing, is_numeric
from .request import Request

_MOST_CELLS_WEIGHED = 50
_USUAL_SIDES = ["model_a", "model_b"], ["left", "right"]


def usual_sides(sheet: Sheet, winner: str) -> list[str] | None:
    """Return the columns of the two arms, if the sheet has votes under their usual names."""
    for top in sheet.tops():
        for row in top if sheet.may_have_title else top[:1]:
            if {"arm", "reward"} <= (names := set(map(key, row.cells))):
                continue
            for sides in _USUAL_SIDES:
                if set(sides) <= names and (key(winner) in names or _outcomes_among(names, sides)):
                    return sides
    return None


def _outcomes_among(names: set[str], sides: Sequence[str]) -> list[str]:
    """Return the columns that each mark one outcome of a vote, if both sides have one."""
    found = [name for side in (*sides, "tie") if (name := f"winner_{key(side)}") in names]
    return found if len(set(found) - {"winner_tie"}) == 2 else []


def with_outcome_columns(sheet: Sheet, request: Request) -> Request:
    """Return the request for votes that have columns such as winner_model_a and winner_tie."""
    if not request.versus:
        return request
    assert request.winner is not None
    for top in sheet.tops():
        for row in top if sheet.may_have_title else top[:1]:
            found = _outcomes_among(names := set(map(key, row.cells)), request.versus)
            if key(request.winner) in found:
                raise ValueError(
                    f"{sheet}: {show(request.winner)} marks only one outcome of a vote, so a tie "
                    f"would count as a loss. Leave out {option('winner')}, and the columns "
                    f"{', '.join(map(show, found))} are read together."
                )
            if found and request.winner == "winner" and "winner" not in names:
                return replace(request, outcome_columns=found)
    return request


def find_header(sheet: Sheet, request: Request, needs_arm: bool) -> Row:
    """Return the sheet's header, which is a row that names all the columns needed.

    If several rows do, prefer one that names the column of the arms, then one with enough other
    names, and then the earliest.
    """
    tops = [top for top in sheet.tops() if top]
    if not tops:
        raise ValueError(f"{sheet}: the file is empty.")
    needed = [*(request.arm if needs_arm else ()), *request.needed]
    keys = set(map(key, needed))
    best: tuple[tuple[bool, int, int], list[Row], int] | None = None
    if not request.wide or request.arms:
        for top in tops:
            for place, row in enumerate(top if sheet.may_have_title else top[:1]):
                if keys <= (names := set(map(key, row.cells))):
                    fullness = min(len(names - {""}), len(keys) + (not needs_arm))
                    rank = key(request.arm[0]) in names, fullness, -row.line
                    if best is None or rank > best[0]:
                        best = rank, top, place
    if best is None:
        top, place = _likeliest(tops, keys) if sheet.may_have_title else (tops[0], 0)
        names = set(map(key, top[place].cells))
        if absent := [name for name in needed if key(name) not in names]:
            raise missing_column(sheet, absent, top[place], request)
    else:
        _, top, place = best
    _check_title(sheet, top, place, request)
    return top[place]


def _likeliest(tops: Sequence[list[Row]], keys: set[str]) -> tuple[list[Row], int]:
    """Return the row that is most like a header, when names alone cannot tell."""
    candidates = []
    for top in tops:
        place = 0
        # A title is narrower than the row under it, or has no results under it.
        while place + 1 < len(top) and _is_title(top[place], top[place + 1 :]):
            place += 1
        if place + 1 == len(top):
            place = max(range(len(top)), key=lambda each: top[each].width)
        cells = [cell for row in top[place + 1 :] for cell in row.cells[:_MOST_CELLS_WEIGHED]]
        share = sum(map(is_numeric, cells)) / max(sum(not is_missing(cell) for cell in cells), 1)
        n_named = len(keys & set(map(key, top[place].cells)))
        candidates.append(((top[place].width > 1, n_named, share, -top[place].line), top, place))
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _is_title(row: Row, below: Sequence[Row]) -> bool:
    if sum(bool(key(cell)) for cell in row.cells) < 2:
        return True
    following, *rest = below
    cells = following.cells[:_MOST_CELLS_WEIGHED]
    has_values = any(is_numeric(cell) or (is_missing(cell) and key(cell)) for cell in cells)
    if has_values or following.width < row.width:
        return False
    return not _comes_up_again(following, range(len(cells)), rest)


def _comes_up_again(row: Row, places: Iterable[int], others: Sequence[Row]) -> bool:
    """Tell whether a row has a label that another row has in the same column.

    Rows of results repeat their labels, and titles and headers do not.
    """
    filled = (at for at in places if key(row.cells[at]))
    return any(
        at < len(each.cells) and each.cells[at] == row.cells[at] for at in filled for each in others
    )


def _check_title(sheet: Sheet, top: Sequence[Row], place: int, request: Request) -> None:
    # Sorting a sheet together with its header leaves results above it.
    header = top[place]
    wanted = set(map(key, request.arms if request.wide else request.columns.values()))
    places = [at for at, name in enumerate(header.cells) if key(name) in wanted]
    places = places or list(range(header.width))
    has_labels = request.success is not None or bool(request.versus)

    def is_result(row: Row) -> bool:
        if not has_labels:
            return all(is_numeric(row.cells[at]) for at in places)
        return _comes_up_again(row, places, [each for each in top if each is not row])

    for row in top[:place]:
        if row.width >= header.width and is_result(row):
            raise ValueError(
                f"{sheet.place(row.line)}: {show(list(map(str, row.cells)))} looks like a result, "
                f"but the header is below it, on {sheet.unit} {header.line}. Move the header up. "
                "If this row is a title, remove it."
            )
