"""The mixture rule's bets. They are fixed before any data, and saved with each experiment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

# The ratio between neighbouring bets. The nearest one wins at least 96% of what the best bet would.
_STEP = 1.5
N_RUNGS = 48  # the smallest is 5e-9 of the largest, which suits the limit of 1e15 samples
_PLATEAU = 10  # the weights are nearly even over this many of the largest bets, and then fall
# The same number for paired races. Differences on shared items vary less than single rewards do, so
# larger bets suit them.
_RACE_PLATEAU = 4
# The weight of each extra bet, where the largest rung has 1. Together the extra bets cost the
# others under 0.04 nats.
_EXTRA_WEIGHT = 0.02
# The largest share of its wealth that a bounded arm bets. If it bet everything, one result of zero
# would lose it all.
_LARGEST_STAKE = 0.97
_LARGEST_TILT = 3.0  # the best bet on means that are three standard deviations apart


class Bets(NamedTuple):
    """The sizes of the bets, and their weights, which sum to 1."""

    sizes: tuple[float, ...]
    weights: tuple[float, ...]


def _normalized(sizes: Sequence[float], weights: Sequence[float]) -> Bets:
    total = sum(weights)
    return Bets(tuple(sizes), tuple(weight / total for weight in weights))


def _ladder(largest: float, extras: Sequence[float] = ()) -> Bets:
    # The ladder ends with a bet of 0, whose wealth is always 1. That keeps the log-wealth finite at
    # every tested mean u, and so keeps its minimum over u finite.
    sizes = [largest / _STEP**m for m in range(N_RUNGS)] + [0.0]
    weights = [1 / (1 + m / _PLATEAU) ** 2 for m in range(len(sizes))]
    weights += [_EXTRA_WEIGHT] * len(extras)
    return _normalized([*sizes, *extras], weights)


# For Poisson and exponential arms, a bet of size g wins only about g per sample in one of the two
# roles. So it takes larger bets to tell apart, in a few samples, means that differ by orders of
# magnitude. Poisson sums past 1e16 need smaller bets than the ladder has.
_FOR_DISTANT_RATES = [_LARGEST_TILT * _STEP**k for k in range(1, 8)]
_FOR_HUGE_SUMS = [1e-8 / 3**k for k in range(8)]

NO_BETS = Bets((), ())
BOUNDED_BETS = _ladder(_LARGEST_STAKE)
GAUSSIAN_BETS = _ladder(_LARGEST_TILT)
RATE_BETS = _ladder(_LARGEST_TILT, _FOR_DISTANT_RATES + _FOR_HUGE_SUMS)


# Periods use a lower bound on the wealth, under which the largest bet does poorly. Bets under 1e-5
# would need 1e11 visitors to win. Both are left out.
PERIOD_BETS = _normalized(BOUNDED_BETS.sizes[1:29], BOUNDED_BETS.weights[1:29])


# In a ratio, each stake is multiplied by a unit's weight, which is under 1. Ratios therefore do
# best with bets of middling size. The shape of these weights was tuned by experiment.
RATIO_BETS = _normalized(
    BOUNDED_BETS.sizes, [min((m + 1) / 4, 1) / (1 + m / 8) ** 3 for m in range(N_RUNGS + 1)]
)


# Bets under 0.001 are left out, since they would need millions of votes on one pair to win.
VOTE_BETS = _normalized(
    [0.85 / _STEP**m for m in range(17)], [1 / (1 + m / 6) ** 3 for m in range(17)]
)


def race_bets(n_items: float) -> Bets:
    """Return the bets for a race on n items. Bets under 1 / sqrt(n) have no time to win."""
    ladder = BOUNDED_BETS.sizes[:N_RUNGS]
    sizes = tuple(size for size in ladder if size * size * n_items >= 1) or ladder[:1]
    weights = [1 / (1 + m / _RACE_PLATEAU) ** 2 for m in range(len(sizes))]
    return _normalized(sizes, weights)


def saved_bets(state: Mapping[str, Any], is_bounded: bool) -> Bets:
    """Return the bets in a saved file, which may differ from those of this release.

    The guarantee needs them to be fair: no bet may risk all the wealth, and the weights may add up
    to at most 1.
    """
    sizes, weights = map(tuple, (state["bets"]["sizes"], state["bets"]["weights"]))
    limit = 1 if is_bounded else 100
    if not (
        all(0 <= size < limit for size in sizes)
        and all(weight > 0 for weight in weights)
        and sum(weights) <= 1 + 1e-12
    ):
        raise ValueError("its bets are not fair")
    return Bets(sizes, weights)
