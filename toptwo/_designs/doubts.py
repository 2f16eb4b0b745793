"""The doubts that a running experiment can see for itself: ties, and a circle of wins."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from toptwo._data.labels import Label
from toptwo._model.doubt import Doubt
from toptwo._utils.spelling import BOUNDS, setting
from toptwo._utils.validation import Floats, show

_ENOUGH_FOR_TIES = 5  # values
_LEAST_DIFFERENT = 4  # LEAST_DIFFERENT, in _core/numerics/variety.pxd


def is_mostly_tied(n_commonest: float, n_values: float) -> bool:
    """Tell whether one value is the majority."""
    return n_values >= _ENOUGH_FOR_TIES and 2 * n_commonest > n_values


def wins_throughout(differences: Floats, n_commonest: int) -> bool:
    """Tell whether one arm wins on every item, by amounts that vary enough to count as evidence.

    Equal differences then come from rounding the results, and do not make the claim.
    """
    is_varied = len(differences) - n_commonest >= _LEAST_DIFFERENT
    return is_varied and bool(differences.min() > 0 or differences.max() < 0)


def commonest_count(values: Floats) -> int:
    """Return how many of the values equal their median, as any majority does, but for rounding."""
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
        f"Most {what} the arms {show(list(tied))} are equal, which normal values are not. A few "
        "equal values cannot show a difference.",
        f"Choose limits for one result, and give {setting(bounds=BOUNDS, clip=True)}.",
    )


def circle(inside: Label, outside: Label) -> Doubt:
    """Return the doubt about an answer by wins, one of whose arms has lost to an arm outside."""
    return Doubt(
        "circle",
        f"The arms beat one another in a circle: {show(outside)} is out, yet it wins more items "
        f"than it loses against {show(inside)}. So they have no order. Compare each with a "
        "control, or compare their means.",
    ).withholding()


def circle_of_votes(last: Label, rival: Label) -> Doubt:
    """Return the doubt about a race by votes whose last arm is ruled out too."""
    return Doubt(
        "circle",
        "Every arm is beaten by some other, so the wins go round in a circle: the last arm left, "
        f"{show(last)}, loses to {show(rival)}. Compare each arm with a control instead.",
    ).withholding()
