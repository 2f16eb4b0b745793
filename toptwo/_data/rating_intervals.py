"""Approximate intervals on Bradley-Terry ratings, from a sandwich estimate of their variance.

To first order, the ratings' error is a matrix times each arm's *surprise*, which is its total score
less what the ratings predict. The spread of the surprises is measured and not assumed, so ties
narrow the intervals, and voters with tastes of their own widen them. See Cameron and Miller (2015),
"A practitioner's guide to cluster-robust inference". Ratings here are log-odds.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.validation import Floats

from .groups import Codes, numbered
from .results import Results
from .votes import opponents_of

# A few votes may all agree by luck. So the measured variance is averaged with the model's own,
# which counts as this many votes between equal arms.
_VOTES_FROM_MODEL = 4
# Leverage is capped, because an arm's only vote has a leverage of 1 and a surprise of 0.
_MOST_LEVERAGE = 0.75
_MOST_DENSE_CELLS = 5_000_000  # of a table of voters by arms, which is 40 MB


class PairTotals(NamedTuple):
    """Square tables of totals, in which entry (i, j) is for arm i against arm j."""

    votes: Floats
    scores: Floats  # with a tie as half a win
    squares: Floats  # of the single scores

    @classmethod
    def of(cls, first: Codes, second: Codes, counts: Floats, n_arms: int) -> PairTotals:
        """Return the totals, given how often each pair's first arm got each score.

        `counts` has a row for each pair. Its columns are scores that are evenly spaced from 0 to 1.
        """
        grid, tables = np.linspace(0, 1, counts.shape[1]), np.zeros((3, n_arms, n_arms))
        for power, table in enumerate(tables):
            table[first, second] = counts @ grid**power
            table[second, first] = counts @ (1 - grid) ** power
        return cls(*tables)


def rating_intervals(
    ratings: Floats, totals: PairTotals, delta: float, by_voter: Results | None = None
) -> Floats:
    """Return an interval for each rating. Each end is wrong with a chance of about delta.

    If the votes are not independent, `by_voter` has the same votes with their voters. An arm with
    no rating gets NaN. An end that the votes do not limit is infinite.
    """
    from scipy.special import expit, ndtri, stdtrit

    found, is_rated = np.full((len(ratings), 2), math.nan), ~np.isnan(ratings)
    if not is_rated.any():
        return found
    totals = PairTotals(*(each[np.ix_(is_rated, is_rated)] for each in totals))
    values, tail = ratings[is_rated], min(delta, 0.5)
    chances = expit(values[:, None] - values)
    information = totals.votes * chances * chances.T
    inverse = _centred_inverse(_laplacian(information))
    model_share = _VOTES_FROM_MODEL / (_VOTES_FROM_MODEL + 4 * information.sum(axis=1))

    if by_voter is None:
        spread, quantiles = _spread_of_votes(totals, chances, inverse), -ndtri(tail)
        measured = np.sum(inverse @ spread * inverse, axis=1)
        has_one_voter = np.zeros(len(values), bool)
    else:
        spread, n_voters = _spread_of_voters(by_voter, is_rated, chances)
        has_one_voter = n_voters < 1 + 1e-6
        # Estimating the rating uses up one degree of freedom, as in Student's t-test.
        freedom = np.maximum(n_voters - 1, 1)
        measured = np.sum(inverse @ spread * inverse, axis=1) * (freedom + 1) / freedom
        # The model's share of the variance is not noisy, so it adds degrees of freedom
        # (Satterthwaite's approximation).
        quantiles = -stdtrit(freedom / (1 - model_share) ** 2, tail)

    is_open, modelled = _open_ends(totals.scores), inverse.diagonal()
    variances = model_share * modelled + (1 - model_share) * measured
    # A perfect record has next to no surprises, so its measured variance is far too small.
    variances = np.where(is_open.any(axis=1), np.maximum(variances, modelled), variances)
    widths = np.where(
        is_open | has_one_voter[:, None], math.inf, (quantiles * variances**0.5)[:, None]
    )
    found[is_rated] = values[:, None] + widths * [-1, 1]
    return found


def _laplacian(weights: Floats) -> Floats:
    return np.asarray(np.diag(weights.sum(axis=1)) - weights)


def _centred_inverse(information: Floats) -> Floats:
    """Return the model's covariance of ratings whose mean is held at 0."""
    size, n_arms = information.diagonal().mean(), len(information)
    return np.asarray(np.linalg.inv(information + size / n_arms) - 1 / (size * n_arms))


def _spread_of_votes(totals: PairTotals, chances: Floats, inverse: Floats) -> Floats:
    """Return the covariance of the arms' surprises, if the votes are independent."""
    squares = (totals.squares - 2 * chances * totals.scores + totals.votes * chances**2).clip(0)
    # The fit leans towards each vote by its leverage, which makes its surprise look smaller (HC2).
    own = inverse.diagonal()
    leverages = chances * chances.T * (own[:, None] + own - 2 * inverse)
    return _laplacian(squares / (1 - leverages.clip(0, _MOST_LEVERAGE)))


def _spread_of_voters(
    votes: Results, is_rated: NDArray[np.bool_], chances: Floats
) -> tuple[Floats, Floats]:
    """Return the covariance of the arms' surprises, if only the voters are independent.

    Also return each arm's effective number of voters, which is smaller than the real number if a
    few voters cast most of the arm's votes.
    """
    from scipy.sparse import csr_array

    assert votes.voter is not None
    rows, places = is_rated[votes.arm] & is_rated[opponents_of(votes)], np.cumsum(is_rated) - 1
    first, second = places[votes.arm[rows]], places[opponents_of(votes)[rows]]
    voters, counts = numbered(votes.voter.codes[rows]), votes.count[rows]
    shape, expected = (int(voters.max()) + 1, len(chances)), chances[first, second]

    def by_voter_and_arm(of_first: Floats, of_second: Floats) -> csr_array:
        own = csr_array((of_first, (voters, first)), shape)
        return own + csr_array((of_second, (voters, second)), shape)

    weights = counts * expected * (1 - expected)
    weights = by_voter_and_arm(weights, weights)
    n_voters = weights.sum(axis=0) ** 2 / weights.power(2).sum(axis=0)
    surprises = counts * (votes.value[rows] - expected)
    table = by_voter_and_arm(surprises, -surprises)
    if math.prod(shape) > _MOST_DENSE_CELLS:
        return (table.T @ table).toarray(), n_voters
    dense = table.toarray()
    return dense.T @ dense, n_voters


def _open_ends(scores: Floats) -> NDArray[np.bool_]:
    """Tell for each arm whether its rating has no lower limit, and whether it has no upper one.

    An arm is held from above by the arms that took a point from it, by those that took a point from
    them, and so on. It has no upper limit if these, with itself, are at most half of the arms. An
    arm that won all its votes is the simplest case.
    """
    reaches = (scores > 0) | np.eye(len(scores), dtype=bool)
    while not reaches.all():
        steps = reaches.astype(np.float32)
        if np.array_equal(further := steps @ steps > 0, reaches):
            break
        reaches = further
    return np.column_stack([reaches.sum(axis=1), reaches.sum(axis=0)]) <= len(scores) / 2
