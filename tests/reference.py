"""Slow, plain versions of the mathematics. They share no code and no method with the package.

Roots of derivatives are found by SciPy, and the sums at those roots are taken with 50 digits. An
error in a root is of second order in the result.
"""

from collections import Counter
from functools import cache, partial

import mpmath
import numpy as np
from scipy.optimize import brentq, minimize_scalar
from scipy.special import expit, logsumexp, rel_entr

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
    function, points = cache(function), np.linspace(low, high, 5)
    for _ in range(44):
        best = int(np.argmin(list(map(function, points))))
        kept = points[min(max(best - 1, 0), 2) :][:3]
        points = np.insert(kept, [1, 2], (kept[1:] + kept[:-1]) / 2)
    return min(map(function, points))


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


class Weighted(Bounded):
    """Stands for bounded results with weights, whose mixture docs/metrics.rst states."""


def bets(family):
    """Return the bets and weights that docs/stopping.rst states."""
    m = np.arange(49)
    largest = 0.97 if isinstance(family, Bounded | Bernoulli) else 3.0
    sizes, weights = np.where(m < 48, largest / 1.5**m, 0), 1 / (1 + m / 10) ** 2
    if isinstance(family, Weighted):
        weights = np.minimum(1, (m + 1) / 4) / (1 + m / 8) ** 3
    if isinstance(family, Poisson | Exponential):
        sizes = np.append(sizes, [*(3 * 1.5 ** np.arange(1, 8)), *(1e-8 / 3 ** np.arange(8))])
        weights = np.append(weights, [0.02] * 15)
    return sizes, weights / weights.sum()


def log_wealths(family, samples, u, sign, sigma=1.0):
    """Return each bet's log-wealth: for a mean above u if the sign is 1, and below it if -1."""
    g, samples = bets(family)[0], np.asarray(samples, float)
    n, total = len(samples), samples.sum()
    match family:
        case Bounded() | Bernoulli():
            values, counts = np.unique(samples, return_counts=True)
            ratios = values / u if sign > 0 else (1 - values) / (1 - u)
            return np.log(1 - g[:, None] + g[:, None] * ratios) @ counts
        case Gaussian():
            return sign * g * (total - n * u) / sigma - n * g**2 / 2
        case Poisson():
            return sign * g * total - n * u * np.expm1(sign * g)
        case Exponential():
            return -sign * g * n - total / u * np.expm1(-sign * g)


def log_mixture(family, samples, u, sign, sigma=1.0):
    """Return log E(u)."""
    return logsumexp(log_wealths(family, samples, u, sign, sigma) + np.log(bets(family)[1]))


def pair_weights(family, k, odds=1.0, slope=None):
    """Return the weights on (high arm's bet, low arm's bet) that docs/stopping.rst states.

    The best bets are k rungs apart. `odds` are the low arm's share over the high arm's.
    """
    (sizes, priors), piece = bets(family), int(np.clip(np.floor(k), -47, 46))
    has_pieces = isinstance(family, Bounded | Bernoulli)
    upper = 0.5 if has_pieces else k - piece
    matched, bell = np.zeros((2, len(sizes), len(sizes)))
    for apart, share in (piece, 1 - upper), (piece + 1, upper):
        larger = np.arange(48 - abs(apart) if apart else len(sizes))
        cells = larger + max(-apart, 0), larger + max(apart, 0)
        matched[cells] += share * priors[larger]
        if slope is not None:
            u = expit((piece + 0.5) * np.log(1.5) - np.log(odds))
            sides = [u, 1 - u] if has_pieces else [1, 1]
            best = slope * max(sides[0] * odds, sides[1]) / (1 + odds)
            rungs = larger[larger < 48]
            centre = np.clip(np.log(sizes[0] / best) / np.log(1.5) - 0.3, 0, rungs[-1])
            heights = np.exp(-0.5 * ((rungs - centre) / 1.1) ** 2)
            heights[np.abs(rungs - centre) >= 8.8] = 0
            bell[cells[0][rungs], cells[1][rungs]] += share * heights / heights.sum()
    alpha = 0.9 if isinstance(family, Weighted) else 0.8
    plain = (1 - alpha) * np.outer(priors, priors) + alpha * matched
    return plain if slope is None else 0.25 * plain + 0.75 * bell


def least_over_pieces(family, wealths, low, high, odds=1.0, slope=None, warp=lambda u: u):
    """Return the least log-evidence, with a search of its own on each piece, both ends included.

    `wealths(u)` gives the high arm's log-wealths and the low arm's.
    """

    def objective(u, weights):
        first, second = wealths(warp(u))
        # Every pair of bets has some weight, so the sum cannot underflow.
        total = np.exp(first - first.max()) @ weights @ np.exp(second - second.max())
        return first.max() + second.max() + np.log(total)

    balance = np.log(odds) / np.log(1.5)
    pieces = [(balance, low, high)]
    if isinstance(family, Bounded | Bernoulli):
        edges = np.array([0, *expit((np.arange(-46, 47) - balance) * np.log(1.5)), 1])
        ends = zip(np.arange(-47, 47), edges[:-1].clip(low), edges[1:].clip(0, high), strict=True)
        pieces = [each for each in ends if each[1] <= each[2]]
    floor, found = bets(family)[1], np.inf
    floor = 0.05 * np.outer(floor, floor)  # below every piece's weights, and convex
    values = [min(objective(u, floor) for u in each[1:]) for each in pieces]
    for at in np.argsort(values):
        if values[at] > found + 1e-6 and values[at] > np.sort(values)[min(2, len(values) - 1)]:
            break
        weights = pair_weights(family, pieces[at][0], odds, slope)
        found = min(found, minimum(partial(objective, weights=weights), *pieces[at][1:]))
    return found


def mixture_statistic(family, x, y, epsilon=0.0, sigmas=(1.0, 1.0), sign=1, odds=1.0, slope=None):
    """Return Z for x above y. The point u is the mean of y, or to minimise (sign -1), of x."""
    shifts = (-epsilon, 0) if sign > 0 else (0, epsilon)

    def wealths(u):
        return (
            log_wealths(family, x, u + shifts[0], 1, sigmas[0]),
            log_wealths(family, y, u + shifts[1], -1, sigmas[1]),
        )

    search = partial(least_over_pieces, family, wealths, odds=odds, slope=slope)
    if isinstance(family, Bounded | Bernoulli):
        return search(1e-14 - shifts[0], 1 - shifts[1] - 1e-14)
    if isinstance(family, Gaussian):
        return search(np.mean(y) - 1e3 * max(sigmas), np.mean(x) + 1e3 * max(sigmas))
    return search(-33, 40, warp=lambda log_u: np.exp(log_u) - shifts[0])


def ratio_statistic(x, y, ratio, shift=0.0, bounds=(0, 1), sign=1, weights=None, **matching):
    """Return Z for ratio * mean(x) + shift above mean(y), in the results' own units.

    `weights` has those of x and those of y. The point is as in `mixture_statistic`.
    """
    (low, high), family = bounds, Bounded() if weights is None else Weighted()
    sizes, (x_weights, y_weights) = bets(family)[0][:, None], weights or (1, 1)

    def wealths(u):
        mean = low + u * (high - low)
        x_mean, y_mean = (
            ((mean - shift) / ratio, mean) if sign > 0 else (mean, ratio * mean + shift)
        )
        gains = (
            x_weights * (x - x_mean) / (x_mean - low),
            y_weights * (y_mean - y) / (high - y_mean),
        )
        return [np.log1p(sizes * each).sum(axis=1) for each in gains]

    ends = ratio * np.array(bounds) + shift if sign > 0 else (np.array(bounds) - shift) / ratio
    first, last = np.clip((ends - low) / (high - low), 0, 1)
    return least_over_pieces(family, cache(wealths), first + 1e-13, last - 1e-13, **matching)


def quantile_statistic(x, y, q, epsilon=0.0):
    """Return Z for the q-quantile of x above that of y, by trying every u that could differ."""
    x, y, (g, _) = np.asarray(x) + epsilon, np.asarray(y), bets(Bernoulli())
    points = np.unique([*x, *y])
    points = [-np.inf, *points, *(points[1:] + points[:-1]) / 2, np.inf]
    k = np.log((1 - q) / q) / np.log(1.5)
    weights = pair_weights(Bernoulli(), k)
    # The coins' chances do not move with u, so the two nearest rungs share by distance.
    lower, upper = (one_band(np.floor(k) + side) for side in (0, 1))
    weights += 0.8 * (k % 1 - 0.5) * (upper - lower)

    def coin(wins, n, chance):
        return wins * np.log(1 - g + g / chance) + (n - wins) * np.log(1 - g)

    return min(
        logsumexp(
            coin(np.sum(x > u), len(x), 1 - q)[:, None] + coin(np.sum(y < u), len(y), q), b=weights
        )
        for u in points
    )


def one_band(apart):
    """Return the weights on the pairs of a coin's bets that are so many rungs apart."""
    apart, priors = int(apart), bets(Bernoulli())[1]
    larger, weights = np.arange(48 - abs(apart) if apart else 49), np.zeros((49, 49))
    weights[larger + max(-apart, 0), larger + max(apart, 0)] = priors[larger]
    return weights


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
    """Return Z for the leader's samples x, in long doubles. `pool` has (reward, sigma) pairs.

    `sigmas` are those of x and y, and the least of all the arms'. The sign is -1 to minimise.
    """
    scales = {Gaussian: 2 * sigmas[2], Exponential: 1e-100}
    weight = 0.15 + 0.8 / (1 + (epsilon / scales.get(type(family), 1) / 0.002) ** 2)
    sizes = np.array(bets(family)[0], np.longdouble)

    def log_factor(g, x, u, sign, sigma):
        match family:
            case Bounded() | Bernoulli():
                return np.log(1 - g + g * (x / u if sign > 0 else (1 - x) / (1 - u)))
            case Gaussian():
                return sign * g * (x - u) / sigma - g**2 / 2
            case Poisson():
                return sign * g * x - u * np.expm1(sign * g)
        return -sign * g - x / u * np.expm1(-sign * g)

    def log_wealths(pairs, u, sign, unit):
        tally = Counter(pairs).items()
        return sum(n * log_factor(sizes * unit / s, x, u, sign, s) for (x, s), n in tally)

    def log_wealths_at(u):
        u = np.longdouble(u)
        own = log_wealths([(each, sigmas[0]) for each in x], u - sign * epsilon, sign, sigmas[0])
        pooled = log_wealths(pool, u, sign, sigmas[2])
        first = np.logaddexp(np.log(1 - weight) + own, np.log(weight * (n_arms - 1)) + pooled)
        second = log_wealths([(each, sigmas[1]) for each in y], u, -sign, sigmas[1])
        return [each.astype(float) for each in (first, second)[::sign]]

    low, high = sorted([np.mean(x) + sign * epsilon, np.mean(y)])
    margin = 0.2 * (high - low) + 0.03
    low, high = low - 3 * margin, high + 3 * margin
    if not isinstance(family, Gaussian):
        low = max(low, 0.06, 1.001 * sign * epsilon)
    if isinstance(family, Bounded | Bernoulli):
        high = min(high, 0.94)
    return least_over_pieces(family, cache(log_wealths_at), low, high)


def exponential_race(terms):
    """Return P(sum of term * exponential <= 0), by a recursion with only positive parts.

    The positive terms and the negative ones are two chains of waiting times. Since those have no
    memory, the chance that the next to end is in the positive chain depends on two terms alone.
    """
    gains, losses = [x for x in terms if x > 0], [-x for x in terms if x < 0]
    chances = [1.0] * len(losses) + [0.0]  # once the positive chain has ended
    for gain in gains:
        for place in reversed(range(len(losses))):
            loss = losses[place]
            chances[place] = (loss * chances[place] + gain * chances[place + 1]) / (gain + loss)
    return chances[0]


def binomial_tail(successes, trials, rate):
    """Return the chance of at least so many successes, from the terms' sum at 40 digits."""
    import mpmath

    with mpmath.workdps(40):
        rate = mpmath.mpf(rate)
        term = mpmath.binomial(trials, successes) * rate**successes
        term, total = term * (1 - rate) ** (trials - successes), 0
        odds = rate / (1 - rate)
        while term > total * 1e-15 and successes <= trials:
            total += term
            term *= odds * (trials - successes) / (successes + 1)
            successes += 1
        return float(total)
