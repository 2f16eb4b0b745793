"""The mixture rule's bets. They are fixed before any data, and saved with each experiment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Bets(NamedTuple):
    """The sizes of the bets, and their weights, which sum to 1."""

    sizes: tuple[float, ...]
    weights: tuple[float, ...]


def _ladder(largest: float, extras: Sequence[float] = ()) -> Bets:
    # The small bets serve huge counts, and the zero bet keeps the minimum over u finite.
    sizes = [largest / 1.5**m for m in range(48)] + [0.0, *extras]
    weights = [1 / (1 + m / 10) ** 2 for m in range(49)] + [0.02] * len(extras)
    total = sum(weights)
    return Bets(tuple(sizes), tuple(weight / total for weight in weights))


NO_BETS = Bets((), ())
BOUNDED_BETS = _ladder(0.97)
GAUSSIAN_BETS = _ladder(3.0)
# On one side a bet g wins only about g a sample, so means that are orders of magnitude apart need
# larger bets to be told apart in a few samples. Poisson sums past 1e16 need smaller ones.
RATE_BETS = _ladder(3.0, [3 * 1.5**k for k in range(1, 8)] + [1e-8 / 3**k for k in range(8)])
