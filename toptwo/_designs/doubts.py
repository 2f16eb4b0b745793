"""The doubts that need no separate check, and can arise in a live run: ties, and circles."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from toptwo._data.labels import Label
from toptwo._model.doubt import Doubt
from toptwo._utils.spelling import BOUNDS, setting
from toptwo._utils.validation import Floats, show

_ENOUGH_FOR_TIES = 5  # the fewest values among which ties can raise a doubt
_LEAST_DIFFERENT = 4  # must equal LEAST_DIFFERENT in _core/numerics/variety.pxd


def is_mostly_tied(n_commonest: float, n_values: float) -> bool:
    """Tell whether there are enough values to judge, and more than half of them are equal."""
    return n_values >= _ENOUGH_FOR_TIES and 2 * n_commonest > n_values


def wins_throughout(differences: Floats, n_commonest: int) -> bool:
    """Tell whether one arm wins on every item, by amounts that vary enough to count as evidence.

    If so, any equal differences come from rounding the results. The claim does not rest on them, so
    they raise no doubt.
    """
    is_varied = len(differences) - n_commonest >= _LEAST_DIFFERENT
    return is_varied and bool(differences.min() > 0 or differences.max() < 0)


def commonest_count(values: Floats) -> int:
    """Return how many of the values equal their median, up to rounding.

    If more than half of the values are equal, they are the median, so this counts them.
    """
    if not len(values):
        return 0
    middle = np.partition(values, len(values) // 2)[len(values) // 2]
    return int(np.count_nonzero(np.abs(values - middle) <= 1e-9 * abs(middle)))


def ties(what: str, tied: Sequence[Label]) -> Doubt | None:
    """Return the doubt about normality, if these arms' results or differences are mostly equal."""
    if not tied:
        return None
    return Doubt(
        "ties",
        f"Most {what} the arms {show(list(tied))} are equal, which normal values would not be. A "
        "few equal values cannot show a difference, because they give no estimate of the spread.",
        f"Choose limits for one result, and give {setting(bounds=BOUNDS, clip=True)}.",
    )


def circle(inside: Label, outside: Label) -> Doubt:
    """Return the doubt for an answer by wins that includes an arm beaten by one left out."""
    return Doubt(
        "circle",
        f"The arms beat one another in a circle: {show(outside)} is not in the answer, yet it wins "
        f"more items than it loses against {show(inside)}, which is. So the arms have no order. "
        "Compare each with a control, or compare their means.",
    ).withholding()


def circle_of_votes(last: Label, rival: Label) -> Doubt:
    """Return the doubt about a race by votes whose last arm is ruled out too."""
    return Doubt(
        "circle",
        "Every arm is beaten by some other, so the wins go round in a circle: the last arm left, "
        f"{show(last)}, loses to {show(rival)}. Compare each arm with a control instead.",
    ).withholding()
