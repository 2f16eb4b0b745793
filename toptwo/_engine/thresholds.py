"""The stopping thresholds. docs/stopping.rst gives their sources."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache

from toptwo._core.stopping.thresholds import CallableThreshold, LogThreshold, Threshold
from toptwo._utils.validation import check_real

ThresholdFunction = Callable[[int, float, int], float]


def union_level(delta: float, n_arms: int) -> float:
    """Return L, the price of a union bound over the wrong arms."""
    return math.log(n_arms - 1) - math.log(delta)


def mixture(delta: float, n_arms: int) -> Threshold:
    """Return the mixture rule's threshold, which does not grow."""
    return LogThreshold(union_level(delta, n_arms))


def gk16(delta: float, n_arms: int) -> Threshold:
    """Return the heuristic log((1 + log n) / delta) of Garivier and Kaufmann (2016)."""
    return LogThreshold(-math.log(delta), 1, 1, 1, iterated=True)


def bounded_glr(delta: float, n_arms: int) -> Threshold:
    """Return the paper's equation (4)."""
    return LogThreshold(union_level(delta, n_arms) + 2, 2, 1, 2)


def gaussian_glr(delta: float, n_arms: int) -> Threshold:
    """Return the threshold of Kaufmann and Koolen (2021) for Gaussian arms."""
    constant = 2 * gaussian_calibration(union_level(delta, n_arms) / 2)
    return LogThreshold(constant, 4, 4, 2, iterated=True)


def exponential_family_glr(delta: float, n_arms: int) -> Threshold:
    """Return the threshold of Kaufmann and Koolen (2021) for any exponential family."""
    constant = 2 * general_calibration(union_level(delta, n_arms) / 2)
    return LogThreshold(constant, 6, 1, 2, iterated=True)


def from_function(function: ThresholdFunction, delta: float, n_arms: int) -> Threshold:
    """Return a user's threshold."""

    def at(n: int) -> float:
        value = function(n, delta, n_arms)
        return check_real("The result of stopping", value, "a number", lambda x: not math.isnan(x))

    return CallableThreshold(at)


@lru_cache(maxsize=256)
def gaussian_calibration(x: float) -> float:
    """Return C_G(x). Every exponent gives a valid threshold, so an inexact minimum is safe."""
    from scipy.optimize import minimize_scalar
    from scipy.special import zeta

    def bound(exponent: float) -> float:
        twice = 2 * exponent
        g = twice - twice * math.log(2 * twice) + math.log(zeta(twice)) - math.log1p(-exponent) / 2
        return (g + x) / exponent

    found = minimize_scalar(bound, bounds=(0.5, 1), method="bounded", options={"xatol": 1e-10})
    return float(found.fun)


def general_calibration(x: float) -> float:
    """Return C(x), for x >= 0."""
    argument = (_inverse_of_h(1 + x) + math.log(math.pi**2 / 3)) / 2
    if argument < 1 / math.log(1.5) + math.log(math.log(1.5)):
        return 3 * (argument - math.log(math.log(1.5)))
    root = _inverse_of_h(argument)
    return 2 * math.exp(1 / root) * root


def _inverse_of_h(y: float) -> float:
    # h(u) = u - log u is convex, so Newton's method comes down to the root from above.
    root = 2 * y
    while root > 1 and (step := (root - math.log(root) - y) / (1 - 1 / root)) > 1e-15 * root:
        root -= step
    return root
