"""Evidence on weighted results, each as its distance from the bound at which a bet on it loses.

docs/metrics.rst has the proofs.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from toptwo._core.numerics.weighted import joint_wealth, log_wealths
from toptwo._model.families.bets import BOUNDED_BETS, RATIO_BETS, Bets
from toptwo._utils.bisection import last_rejected
from toptwo._utils.validation import Floats

_SIZES = np.array(BOUNDED_BETS.sizes)
_RUNG = math.log(_SIZES[0] / _SIZES[1])
_TOLERANCE, _MOST_STEPS = 2e-3, 60  # of a minimum, in nats
_EDGE = 1e-12  # the least distance that is tested, as a share of the range


class Mixture(NamedTuple):
    """The bets' weights, and the share that is on pairs of bets that suit each other."""

    log_weights: Floats
    matched: float


PLAIN = Mixture(np.log(BOUNDED_BETS.weights), 0.8)
OF_RATIOS = Mixture(np.log(RATIO_BETS.weights), 0.9)


class Distances(NamedTuple):
    """Aligned arrays. A distance is at least 0, and a weight is from 0 to 1."""

    distances: Floats
    weights: Floats
    counts: Floats

    @classmethod
    def least_favourable(cls, count: float, mean: float, variance: float) -> Distances:
        """Return the results with this mean and variance that show the least."""
        far = mean + variance / mean if mean > 0 else 0.0
        n_far = count * mean / far if far else 0.0
        return cls(np.array([0.0, far]), np.ones(2), np.array([count - n_far, n_far]))

    def mean(self) -> float:
        """Return the weighted mean, or 0 if there is no weight."""
        total = float(self.weights @ self.counts)
        return float((self.weights * self.counts) @ self.distances) / total if total else 0.0

    def evidence(self, mean: float, bets: Bets = BOUNDED_BETS) -> float:
        """Return the log-evidence that the true mean is above this."""
        logs = log_wealths(*self, max(mean, _EDGE), np.array(bets.sizes))[0]
        return float(np.logaddexp.reduce(logs + np.log(bets.weights)))

    def least_mean(self, level: float, bets: Bets = BOUNDED_BETS) -> float:
        """Return a lower bound on the true mean."""
        return last_rejected(
            lambda u: self.evidence(u, bets) > level, 0, self.mean(), n_halvings=30
        )


def least_of_convex(
    function: Callable[[float], tuple[float, float]], left: float, right: float, guess: float
) -> float:
    """Return a lower bound on the minimum, from values and slopes: where two tangents meet."""
    (at_left, left_slope), (at_right, right_slope) = function(left), function(right)
    if left_slope >= 0 or right_slope <= 0:
        return at_left if left_slope >= 0 else at_right
    for step in range(_MOST_STEPS):
        width, bend = right - left, right_slope - left_slope
        meeting = (at_left - at_right + right_slope * width) / bend
        least = at_left + left_slope * meeting
        if min(at_left, at_right) - least < _TOLERANCE * max(1, least / 100):
            break
        # Where the slope would be 0 is right near the minimum, and the tangents are far from it.
        share = -left_slope / bend if step % 3 else meeting / width
        if step < 2 and left < (near := guess * (1.002 if step else 0.998)) < right:
            share = (near - left) / width
        value, slope = function(middle := left + width * min(max(share, 1e-3), 1 - 1e-3))
        if slope < 0:
            left, at_left, left_slope = middle, value, slope
        else:
            right, at_right, right_slope = middle, value, slope
    return min(least, at_left, at_right)


def joint_evidence(
    high: Distances, low: Distances, span: float, width: float, odds: float, mixture: Mixture
) -> float:
    """Return the log-evidence that two arms' true mean distances add up to more than `span`.

    The low arm's are at most `width`. `odds` is its planned share of the results over the other's.
    Evidence under 0 is returned as minus infinity.
    """
    if span <= 0:
        return math.inf if span < 0 else -math.inf
    if high.mean() + low.mean() <= span:
        return -math.inf

    @cache
    def sums(q: float) -> tuple[Floats, Floats]:
        return log_wealths(*high, span - q, _SIZES), log_wealths(*low, q, _SIZES)

    def objective(offset: int, q: float) -> tuple[float, float]:
        return joint_wealth(*sums(q), mixture.log_weights, offset, mixture.matched)[:2]

    # Which pairs are matched changes with q, the low arm's mean. Between changes all is convex.
    first, last = _EDGE * span, min(width, span * (1 - _EDGE))

    def edge(offset: int) -> float:
        return min(max(width / (1 + math.exp(offset * _RUNG) / odds), first), last)

    guess = min(max((low.mean() + span - high.mean()) / 2, first), last * (1 - _EDGE))
    start = math.floor(math.log((width / guess - 1) * odds) / _RUNG)
    least = least_of_convex(partial(objective, start), edge(start + 1), edge(start), guess)
    for step, end in (1, first), (-1, last):
        offset = start
        while least >= 0 and (q := edge(offset + (step > 0))) != end:
            # The unmatched part is convex throughout, so it bounds all that lies further out.
            value, slope = joint_wealth(*sums(q), mixture.log_weights, offset, mixture.matched)[2:]
            if value >= least and step * slope <= 0:
                break
            offset += step
            found = least_of_convex(
                partial(objective, offset), edge(offset + 1), edge(offset), guess
            )
            least = min(least, found)
    return least if least >= 0 else -math.inf
