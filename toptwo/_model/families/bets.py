"""The mixture rule's bets. They are fixed before any data, and saved with each experiment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

_STEP = 1.5  # between neighbouring bets: the nearest one wins at least 96% of what the best would
N_RUNGS = 48  # down to 5e-9 of the largest, which suits the limit of 1e15 samples
_PLATEAU = 10  # the weights are nearly even over so many of the largest bets, and then fall
_RACE_PLATEAU = 4  # differences on shared items vary less than rewards, so larger bets suit them
_EXTRA_WEIGHT = 0.02  # against 1 for the largest bet, so that the extras cost under 0.04 nats
_LARGEST_STAKE = 0.97  # of a bounded arm's wealth: staking it all would lose it all on one zero
_LARGEST_TILT = 3.0  # the best bet on means that are three standard deviations apart


class Bets(NamedTuple):
    """The sizes of the bets, and their weights, which sum to 1."""

    sizes: tuple[float, ...]
    weights: tuple[float, ...]


def _normalized(sizes: Sequence[float], weights: Sequence[float]) -> Bets:
    total = sum(weights)
    return Bets(tuple(sizes), tuple(weight / total for weight in weights))


def _ladder(largest: float, extras: Sequence[float] = ()) -> Bets:
    # The zero bet keeps the minimum over u finite.
    sizes = [largest / _STEP**m for m in range(N_RUNGS)] + [0.0]
    weights = [1 / (1 + m / _PLATEAU) ** 2 for m in range(len(sizes))]
    weights += [_EXTRA_WEIGHT] * len(extras)
    return _normalized([*sizes, *extras], weights)


# On one side a rate's bet g wins only about g a sample, so means that are orders of magnitude apart
# need larger bets to be told apart in a few samples. Poisson sums past 1e16 need smaller ones.
_FOR_DISTANT_RATES = [_LARGEST_TILT * _STEP**k for k in range(1, 8)]
_FOR_HUGE_SUMS = [1e-8 / 3**k for k in range(8)]

NO_BETS = Bets((), ())
BOUNDED_BETS = _ladder(_LARGEST_STAKE)
GAUSSIAN_BETS = _ladder(_LARGEST_TILT)
RATE_BETS = _ladder(_LARGEST_TILT, _FOR_DISTANT_RATES + _FOR_HUGE_SUMS)


# A period's bound makes the largest bet a poor one, and those under 1e-5 need 1e11 visitors.
PERIOD_BETS = _normalized(BOUNDED_BETS.sizes[1:29], BOUNDED_BETS.weights[1:29])


# Weights under 1 shrink each stake, so ratios do best with the middling bets. This shape is tuned.
RATIO_BETS = _normalized(
    BOUNDED_BETS.sizes, [min((m + 1) / 4, 1) / (1 + m / 8) ** 3 for m in range(N_RUNGS + 1)]
)


# Those under 0.001 would need millions of votes on one pair.
VOTE_BETS = _normalized(
    [0.85 / _STEP**m for m in range(17)], [1 / (1 + m / 6) ** 3 for m in range(17)]
)


def race_bets(n_items: float) -> Bets:
    """Return the bets for so many items. Those under 1 / sqrt(n) would have no time to win."""
    ladder = BOUNDED_BETS.sizes[:N_RUNGS]
    sizes = tuple(size for size in ladder if size * size * n_items >= 1) or ladder[:1]
    weights = [1 / (1 + m / _RACE_PLATEAU) ** 2 for m in range(len(sizes))]
    return _normalized(sizes, weights)


def saved_bets(state: Mapping[str, Any], is_bounded: bool) -> Bets:
    """Return a file's bets. They may be other than today's, but the guarantee needs fair ones."""
    sizes, weights = map(tuple, (state["bets"]["sizes"], state["bets"]["weights"]))
    limit = 1 if is_bounded else 100
    if not (
        all(0 <= size < limit for size in sizes)
        and all(weight > 0 for weight in weights)
        and sum(weights) <= 1 + 1e-12
    ):
        raise ValueError("its bets are not fair")
    return Bets(sizes, weights)
