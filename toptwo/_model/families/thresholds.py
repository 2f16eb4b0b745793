"""The stopping thresholds. docs/stopping.rst gives their sources.

In the formulas, L is the `union_level`, n is the number of samples, and "the paper" is "Top Two
Algorithms Revisited".
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache

from toptwo._core.thresholds import CallableThreshold, LogThreshold, Threshold
from toptwo._utils.validation import check_real

ThresholdFunction = Callable[[int, float, int], float]

_PAIR = 2  # the sources bound a sum over any number of arms, and one comparison has two arms
_EPOCH = 1.5  # the growth of the counts from one of Kaufmann and Koolen's epochs to the next


def union_level(delta: float, n_claims: int) -> float:
    """Return log(n_claims / delta), the evidence that each of the claims sharing delta needs."""
    return math.log(n_claims) - math.log(delta)


def mixture(delta: float, n_claims: int) -> Threshold:
    """Return the mixture rule's threshold, which does not grow."""
    return LogThreshold(union_level(delta, n_claims))


def student(delta: float, n_claims: int) -> Threshold:
    """Return the x that a sum of two Exp(1) variables exceeds with the chance delta / n_claims."""
    return LogThreshold(_inverse_of_h(1 + union_level(delta, n_claims)) - 1)


def gk16(delta: float) -> Threshold:
    """Return the heuristic log((1 + log n) / delta) of Garivier and Kaufmann (2016)."""
    return LogThreshold(-math.log(delta), factor=1, iterated=True)


def bounded_glr(delta: float, n_claims: int) -> Threshold:
    """Return the paper's equation (4): L + 2 + 2 log(1 + n / 2)."""
    return LogThreshold(union_level(delta, n_claims) + _PAIR, factor=_PAIR, divisor=_PAIR)


def gaussian_glr(delta: float, n_claims: int) -> Threshold:
    """Return 2 C_G(L / 2) + 4 log(4 + log(n / 2)), from Kaufmann and Koolen (2021)."""
    constant = _PAIR * gaussian_calibration(union_level(delta, n_claims) / _PAIR)
    return LogThreshold(constant, factor=2 * _PAIR, shift=4, divisor=_PAIR, iterated=True)


def exponential_family_glr(delta: float, n_claims: int) -> Threshold:
    """Return 2 C(L / 2) + 6 log(1 + log(n / 2)), from Kaufmann and Koolen (2021)."""
    constant = _PAIR * general_calibration(union_level(delta, n_claims) / _PAIR)
    return LogThreshold(constant, factor=3 * _PAIR, divisor=_PAIR, iterated=True)


def from_function(function: ThresholdFunction, delta: float, n_arms: int) -> Threshold:
    """Return a threshold that calls the user's function, and checks what it returns."""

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


@lru_cache(maxsize=256)
def general_calibration(x: float) -> float:
    """Return C(x), for x >= 0."""
    twice_zeta_2, log_epoch = math.pi**2 / 3, math.log(_EPOCH)
    argument = (_inverse_of_h(1 + x) + math.log(twice_zeta_2)) / 2
    if argument < 1 / log_epoch + math.log(log_epoch):
        return 2 * _EPOCH * (argument - math.log(log_epoch))
    root = _inverse_of_h(argument)
    return 2 * math.exp(1 / root) * root


def _inverse_of_h(y: float) -> float:
    """Return the u >= 1 at which u - log u = y. Newton's steps stay above it, which is safe."""
    u = 2 * y + 1
    while u > 1 and (step := (u - math.log(u) - y) * u / (u - 1)) > 1e-15 * u:
        u -= step
    return u
