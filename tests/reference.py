"""Slow, plain versions of the mathematics. They share no code and no method with the package.

Roots of derivatives are found by SciPy, and the sums at those roots are taken with 50 digits. An
error in a root is of second order in the result.
"""

from collections import Counter

import mpmath
import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import logsumexp, rel_entr

from toptwo.families import Bernoulli, Bounded, Exponential, Gaussian, Poisson

mpmath.mp.dps = 50


def _root(function, low, high):
    """Return where an increasing function crosses zero, or the end nearest to that."""
    if function(low) >= 0:
        return low
    if function(high) <= 0:
        return high
    return brentq(function, low, high, xtol=1e-300, rtol=1e-15, maxiter=5000)


def _tally(samples, counts):
    values, inverse = np.unique(np.asarray(samples, float), return_inverse=True)
    return values, np.bincount(inverse, weights=counts).astype(float)


def _best_bet(excess, counts):
    """Maximise sum counts * log(1 + bet * excess) over bets in [0, 1]."""
    largest = 1.0 if excess.min() > -1 else 1 - 2**-53
    return _root(lambda bet: -counts @ (excess / (1 + bet * excess)), 0.0, largest)


def _total_kinf(values, counts, u, bound):
    """Return count * Kinf for moving the mean towards the bound, as far as u."""
    if np.all(values == bound):
        return mpmath.mpf(0)
    bet = mpmath.mpf(_best_bet((values - bound) / float(u - bound) - 1, counts))
    u = mpmath.mpf(u)
    return mpmath.fsum(
        count * mpmath.log(1 + bet * (mpmath.mpf(value) - u) / (u - bound))
        for value, count in zip(values.tolist(), counts.tolist(), strict=True)
    )


def kinf(samples, u, side, counts=None):
    """Kinf of samples in [0, 1], for u strictly inside."""
    values, counts = _tally(samples, counts)
    return float(_total_kinf(values, counts, u, int(side == "upper")) / counts.sum())


def cost(x, y, epsilon=0.0, x_counts=None, y_counts=None):
    """W of samples in [0, 1], as the paper defines it."""
    (x, x_counts), (y, y_counts) = _tally(x, x_counts), _tally(y, y_counts)
    x_mean, y_mean = np.average(x, weights=x_counts), np.average(y, weights=y_counts)
    if x_mean + epsilon <= y_mean:
        return 0.0

    def derivative(u):
        room = (1 - epsilon) - u
        down = x_counts.sum() * _best_bet((x - u) / u, x_counts) / u
        return y_counts.sum() * _best_bet((1 - y) / room - 1, y_counts) / room - down

    low, high = max(y_mean - epsilon, 1e-200), min(x_mean, (1 - epsilon) * (1 - 1e-13))
    u = mpmath.mpf(_root(derivative, low, high) if low < high else low)
    if y_mean == 1:
        u = 1 - mpmath.mpf(epsilon)
    return float(_total_kinf(x, x_counts, u, 0) + _total_kinf(y, y_counts, u + epsilon, 1))


def divergence(family, mean, u, sigma=1.0):
    """KL between two members of a parametric family."""
    match family:
        case Bernoulli():
            return rel_entr(mean, u) + rel_entr(1 - mean, 1 - u)
        case Gaussian():
            return (mean - u) ** 2 / (2 * sigma**2)
        case Poisson():
            return rel_entr(mean, u) - mean + u
        case Exponential():
            return mean / u - 1 - np.log(mean / u)


def minimum(function, low, high):
    """Return the least value of a unimodal function, by grids that close in on it."""
    for _ in range(22):
        grid = np.linspace(low, high, 9)
        values = [function(point) for point in grid]
        best = int(np.argmin(values))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, 8)]
    return min(values)


def parametric_cost(family, x, y, epsilon=0.0, sigmas=(1.0, 1.0)):
    """W for a parametric family."""
    x_mean, y_mean = np.mean(x), np.mean(y)
    if x_mean + epsilon <= y_mean:
        return 0.0
    low = y_mean - epsilon if isinstance(family, Gaussian) else max(y_mean - epsilon, 1e-300)
    high = min(x_mean, 1 - epsilon) if isinstance(family, Bernoulli) else x_mean
    return minimum(
        lambda u: (
            len(x) * divergence(family, x_mean, u, sigmas[0])
            + len(y) * divergence(family, y_mean, u + epsilon, sigmas[1])
        ),
        low,
        max(low, high),
    )


def bets(family):
    """Return the bets and weights that docs/stopping.rst states."""
    m = np.arange(49)
    largest = 0.97 if isinstance(family, Bounded | Bernoulli) else 3.0
    sizes, weights = np.where(m < 48, largest / 1.5**m, 0), 1 / (1 + m / 10) ** 2
    if isinstance(family, Poisson | Exponential):
        sizes = np.append(sizes, [*(3 * 1.5 ** np.arange(1, 8)), *(1e-8 / 3 ** np.arange(8))])
        weights = np.append(weights, [0.02] * 15)
    return sizes, weights / weights.sum()


def log_mixture(family, samples, u, sign, sigma=1.0):
    """Return log E(u): for a mean above u if the sign is 1, and below it if -1."""
    (g, weights), samples = bets(family), np.asarray(samples, float)
    n, total = len(samples), samples.sum()
    match family:
        case Bounded() | Bernoulli():
            ratios = samples / u if sign > 0 else (1 - samples) / (1 - u)
            logs = np.log(1 - g[:, None] + g[:, None] * ratios).sum(axis=1)
        case Gaussian():
            logs = sign * g * (total - n * u) / sigma - n * g**2 / 2
        case Poisson():
            logs = sign * g * total - n * u * np.expm1(sign * g)
        case Exponential():
            logs = -sign * g * n - total / u * np.expm1(-sign * g)
    return logsumexp(logs + np.log(weights))


def mixture_statistic(family, x, y, epsilon=0.0, sigmas=(1.0, 1.0)):
    """Return the least, over all u, of the two log-mixtures."""

    def objective(u):
        return log_mixture(family, x, u, 1, sigmas[0]) + log_mixture(
            family, y, u + epsilon, -1, sigmas[1]
        )

    if isinstance(family, Bounded | Bernoulli):
        return minimum(objective, 1e-14, 1 - epsilon - 1e-14)
    if isinstance(family, Gaussian):
        return minimum(objective, np.mean(y) - 1e3 * max(sigmas), np.mean(x) + 1e3 * max(sigmas))
    return minimum(lambda log_u: objective(np.exp(log_u)), -40, 40)


def characteristic_time(costs, beta):
    """Return T*_beta of three arms, the first best, given costs(arm, best_weight, arm_weight)."""
    share = brentq(
        lambda w: costs(1, beta, w) - costs(2, beta, 1 - beta - w),
        1e-6,
        1 - beta - 1e-6,
        xtol=1e-13,
    )
    return 1 / costs(1, beta, share), np.array([beta, share, 1 - beta - share])


def best_beta(costs):
    """Return the beta that minimises T*_beta."""
    return minimize_scalar(
        lambda beta: characteristic_time(costs, beta)[0],
        bounds=(0.05, 0.95),
        method="bounded",
        options={"xatol": 1e-8},
    ).x


def pooled_statistic(family, x, y, pool, n_arms, epsilon, sign, sigmas):
    """Return Z for the leader's samples x, in 30 digits. `pool` has (reward, sigma) pairs.

    `sigmas` are those of x and y, and the least of all the arms'. The sign is -1 to minimise.
    """
    weight, blend = (0.15, 0.1) if epsilon else (0.88, 0.15)
    sizes, priors = bets(family)

    def log_factor(g, x, u, sign, sigma):
        match family:
            case Bounded() | Bernoulli():
                return mpmath.log(1 - g + g * (x / u if sign > 0 else (1 - x) / (1 - u)))
            case Gaussian():
                return sign * g * (x - u) / sigma - g**2 / 2
            case Poisson():
                return sign * g * x - u * mpmath.expm1(sign * g)
        return -sign * g * (1 + x / u * mpmath.expm1(-sign * g) / (sign * g)) if g else 0

    def wealths(pairs, u, sign, unit):
        tally = Counter(pairs).items()
        return [
            mpmath.exp(
                sum(n * log_factor(g * unit / s, mpmath.mpf(x), u, sign, s) for (x, s), n in tally)
            )
            for g in map(mpmath.mpf, sizes)
        ]

    def objective(u):
        own = wealths([(each, sigmas[0]) for each in x], u - sign * epsilon, sign, sigmas[0])
        pooled = wealths(pool, u, sign, sigmas[2])
        first = [
            (1 - weight) * a + weight * (n_arms - 1) * b for a, b in zip(own, pooled, strict=True)
        ]
        second = wealths([(each, sigmas[1]) for each in y], u, -sign, sigmas[1])
        apart = mpmath.fdot(priors, first) * mpmath.fdot(priors, second)
        matched = mpmath.fsum(p * a * b for p, a, b in zip(priors, first, second, strict=True))
        return float(mpmath.log((1 - blend) * apart + blend * matched))

    low, high = sorted([np.mean(x) + sign * epsilon, np.mean(y)])
    margin = 0.2 * (high - low) + 0.03
    with mpmath.workdps(30):
        return minimize_scalar(
            lambda u: objective(mpmath.mpf(u)),
            bounds=(low - margin, high + margin),
            method="bounded",
            options={"xatol": 1e-6},
        ).fun
