"""Which columns of a wide table are arms, and whether all its rows are results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import Floats, show

from . import totals
from .cells import Row, Sheet, clean_label, key
from .hints import sounds_like
from .numbers import is_numeric
from .request import Request

_LONG_RISE = 8  # by chance, only 1 in about 40,000 columns of this length is in rising order


def pick_arms() -> str:
    """Return the advice for a column that may not be an arm."""
    return f"name the arms' columns with {option('arms')}."


def arms_in(sheet: Sheet, header: Row, request: Request) -> dict[int, str]:
    """Return the columns that are arms, by position. They are those that no option names."""
    taken = set(map(key, request.needed))
    names = enumerate(map(clean_label, header.cells[: header.width]))
    arms = {place: name for place, name in names if key(name) not in taken}
    if all(map(is_numeric, arms.values())):
        raise ValueError(
            f"{sheet.place(header.line)}: {show(list(arms.values()))} looks like results, not a "
            f"header. Add a header. If these numbers really are the arms' names, {pick_arms()}"
        )
    for name in arms.values():
        if sounds_like("identifier", name) or totals.WORD.fullmatch(name):
            raise _question(sheet, name, list(arms.values()))
    if len(set(arms.values())) < len(arms):
        raise ValueError(f"{sheet.place(header.line)}: two columns have the same name.")
    return arms


def ask_about_numbering(sheet: Sheet, columns: Mapping[str, Floats]) -> None:
    """Refuse a column that counts the rows, whatever it is called."""
    for place, (name, values) in enumerate(columns.items()):
        values = values[~np.isnan(values)]
        if len(values) >= 3 and np.all(np.isfinite(values) & (values == np.floor(values))):
            steps = np.diff(values)
            counts_up = np.all(np.diff(np.sort(values)) == 1) and (
                len(values) >= _LONG_RISE or (values[0] in (0, 1) and np.all(steps == 1))
            )
            rises = place == 0 and np.all(steps > 0) and len(values) >= _LONG_RISE
            if counts_up or rises or (place == 0 and np.all(steps == 1)):
                raise _question(sheet, name, list(columns))


def _question(sheet: Sheet, name: str, names: Sequence[str]) -> ValueError:
    others = [other for other in names if other != name]
    return ValueError(
        f"{sheet}: is the column {show(name)} an arm? It looks like a row number, an identifier or "
        f"a total. Whether it is an arm or not, {pick_arms()} The other columns are "
        f"{show(others)}. If each row is one item that all the arms share, give "
        f"{setting(paired_by=name)}."
    )


def check_last_row(sheet: Sheet, columns: Sequence[Floats]) -> None:
    """Refuse a last row that is the total of those above it. It may have no label to say so."""
    if columns and len(columns[0]) >= 4:
        with np.errstate(all="ignore"):
            last = np.array([column[-1] for column in columns])
            sums = np.array([np.nansum(column[:-1]) for column in columns])
            n_terms = np.array([np.count_nonzero(np.nan_to_num(each[:-1])) for each in columns])
            if np.allclose(last, sums, rtol=1e-9, atol=0) and n_terms.max() > 1:
                raise ValueError(
                    f"{sheet}: the last row is the total of those above it. Remove it, or if it "
                    "is a result, move it up."
                )
