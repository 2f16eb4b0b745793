"""The mixture rule's bets. They are fixed before any data, and saved with each experiment."""

from __future__ import annotations

from typing import NamedTuple


class Bets(NamedTuple):
    """The sizes of the bets, and their weights, which sum to 1."""

    sizes: tuple[float, ...]
    weights: tuple[float, ...]


def _ladder(largest: float, n_long_shots: int = 0) -> Bets:
    # The small bets serve huge counts, and the zero bet keeps the minimum over u finite.
    sizes = [largest / 1.5**m for m in range(48)] + [0.0]
    weights = [1 / (1 + m / 10) ** 2 for m in range(49)]
    sizes = [largest * 1.5**m for m in range(n_long_shots, 0, -1)] + sizes
    weights = [0.02] * n_long_shots + weights
    total = sum(weights)
    return Bets(tuple(sizes), tuple(weight / total for weight in weights))


NO_BETS = Bets((), ())
BOUNDED_BETS = _ladder(0.97)
GAUSSIAN_BETS = _ladder(3.0)
# A bet g wins at most g a sample on one side, so means that are orders of magnitude apart need
# long shots to be told apart in a few samples.
RATE_BETS = _ladder(3.0, n_long_shots=7)
