"""Votes between two arms, and the ratings that they suggest."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.validation import Floats, show

from .groups import Codes, Groups, numbered
from .results import Results

_MOST_ARMS = 2000  # the tallies and the ratings take room for every pair
ELO = 400 / math.log(10)  # points for each unit of log-odds
MEAN_RATING = 1000


def opponents_of(votes: Results) -> Codes:
    """Return each vote's second arm."""
    assert votes.opponent is not None
    return votes.opponent


def pairs_of(votes: Results, n_arms: int) -> Codes:
    """Return a number for each vote's pair, which is the same in either order."""
    sides = votes.arm, opponents_of(votes)
    return np.asarray(np.minimum(*sides).astype(np.int64) * n_arms + np.maximum(*sides))


def tallied(votes: Results, n_arms: int) -> Results:
    """Return the same votes in fewer rows, if there are many, and all are wins or ties."""
    halves = (2 * votes.value).astype(np.intp)
    if len(halves) < 3 * n_arms**2 or np.any(halves != 2 * votes.value):
        return votes
    counts = np.bincount(3 * (votes.arm * n_arms + opponents_of(votes)) + halves, votes.count)
    pairs, halves = np.divmod(cells := np.flatnonzero(counts), 3)
    first, second = np.divmod(pairs, n_arms)
    return Results(first, halves / 2, counts[cells].astype(float), opponent=second)


def check_number_of_arms(n_arms: int) -> None:
    """Refuse more arms than votes are allowed to have."""
    if n_arms > _MOST_ARMS:
        raise ValueError(f"Votes have a limit of {_MOST_ARMS:,} arms, got {n_arms:,}.")


def refusal_of_score(score: float, whose: str) -> ValueError:
    """Return the error for a score that no vote can have."""
    return ValueError(
        f"{whose} is {show(score)}, but it must be from 0 to 1: 1 if the first arm won, 0 if it "
        "lost, and 0.5 for a tie."
    )


def by_voter(votes: Results, voters: Groups, n_arms: int) -> tuple[Results, NDArray[np.bool_]]:
    """Average each voter's votes on each pair of arms into one vote.

    Each averaged vote takes its place, and the order of its two arms, from the first of its rows.
    Also return, for each, whether all its rows had the two arms in the same order.
    """
    is_turned = votes.arm > opponents_of(votes)
    cells = numbered(voters.codes, pairs_of(votes, n_arms))
    # Score each vote for the pair's lower-numbered arm, so that votes in either order can be
    # averaged together.
    lower, turned = (
        Results(0 * cells, np.asarray(values, float), votes.count).combined(cells)
        for values in (np.where(is_turned, 1 - votes.value, votes.value), 1.0 * is_turned)
    )
    assert lower.row is not None
    order = np.argsort(lower.row)
    firsts, means = lower.row[order], lower.value[order]
    averaged = replace(
        replace(votes, voter=voters).take(firsts),
        value=np.where(is_turned[firsts], 1 - means, means),
        count=np.ones(len(firsts)),
    )
    return averaged, turned.value[order] % 1 == 0


class Ratings(NamedTuple):
    """Bradley-Terry ratings as log-odds, with a mean of 0. A tie is half a win."""

    values: Floats  # NaN outside the set of arms that is linked by the most votes
    precisions: Floats  # roughly 1 over each rating's variance

    @classmethod
    def of(
        cls, first: NDArray[np.intp], second: NDArray[np.intp], n: Floats, won: Floats, n_arms: int
    ) -> Ratings:
        """Fit the ratings to each pair's number of votes `n`, and its first arm's score `won`."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components
        from scipy.special import expit

        wins = np.zeros((n_arms, n_arms))
        wins[first, second], wins[second, first] = won, (n - won).clip(0)
        parts = connected_components(coo_array(wins), connection="weak")[1]
        kept = np.flatnonzero(parts == np.bincount(parts, wins.sum(axis=1)).argmax())
        found = cls(np.full(n_arms, math.nan), np.zeros(n_arms))
        if len(kept) < 2:
            return found
        wins = wins[np.ix_(kept, kept)]
        # If some arms never lost to the rest, the likeliest ratings are infinite. Each arm is then
        # given one tie with an arm of the rating 0.
        n_ties = float(connected_components(coo_array(wins), connection="strong")[0] > 1)
        games, values = wins + wins.T, np.zeros(len(kept))
        for _ in range(200):
            chances, anchor = expit(values[:, None] - values), expit(values)
            slopes = (wins - games * chances).sum(axis=1) + n_ties * (0.5 - anchor)
            weights = games * chances * chances.T
            precisions = weights.sum(axis=1) + n_ties * anchor * (1 - anchor)
            # With no ties the ratings are free to move together, and this term holds their mean.
            centring = (1 - n_ties) * precisions.mean() / len(kept)
            step = np.linalg.solve(np.diag(precisions * (1 + 1e-12)) - weights + centring, slopes)
            values += step / max(size := np.abs(step).max(), 1)
            if size < 1e-7:
                break
        found.values[kept], found.precisions[kept] = (values - values.mean()).round(12), precisions
        return found
