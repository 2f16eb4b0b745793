"""Votes between two arms, and the ratings that they suggest."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.validation import Floats, show

_MOST_ARMS = 2000  # the tallies and the ratings take room for every pair
ELO = 400 / math.log(10)  # points for each unit of log-odds
MEAN_RATING = 1000


class Votes(NamedTuple):
    """Aligned arrays. It begins as a `Batch` does, with each vote as a result of its first arm."""

    arms: NDArray[np.intp]
    rewards: Floats
    counts: Floats
    opponents: NDArray[np.intp]

    def by_pair(self, n_arms: int) -> tuple[NDArray[np.int64], Floats]:
        """Return a number for each vote's pair in either order, and the lower arm's score."""
        low, high = np.minimum(self.arms, self.opponents), np.maximum(self.arms, self.opponents)
        scores = np.where(self.arms == low, self.rewards, 1 - self.rewards)
        return low.astype(np.int64) * n_arms + high, scores

    def tallied(self, n_arms: int) -> Votes:
        """Return the same votes in fewer rows, if there are many, and all are wins or ties."""
        halves = (2 * self.rewards).astype(np.intp)
        if len(halves) < 3 * n_arms**2 or np.any(halves != 2 * self.rewards):
            return self
        counts = np.bincount(3 * (self.arms * n_arms + self.opponents) + halves, self.counts)
        pairs, halves = np.divmod(cells := np.flatnonzero(counts), 3)
        return Votes(pairs // n_arms, halves / 2, counts[cells].astype(float), pairs % n_arms)


def check_number_of_arms(n_arms: int) -> None:
    """Refuse too many."""
    if n_arms > _MOST_ARMS:
        raise ValueError(f"Votes have a limit of {_MOST_ARMS:,} arms, got {n_arms:,}.")


def refusal_of_score(score: float, whose: str) -> ValueError:
    """Return the error for a score that no vote can have."""
    return ValueError(
        f"{whose} is {show(score)}, but it must be from 0 to 1: 1 if the first arm won, 0 if it "
        "lost, and 0.5 for a tie."
    )


class Averaged(NamedTuple):
    """One vote for each unit and pair."""

    votes: Votes
    firsts: NDArray[np.intp]  # the first row of each, which gives it its place and its order
    has_one_order: NDArray[np.bool_]


def average_units(votes: Votes, units: NDArray[Any], n_arms: int) -> Averaged:
    """Return the mean of each unit's votes on each pair."""
    pairs, scores = votes.by_pair(n_arms)
    keys = units.astype(np.int64) * n_arms**2 + pairs
    _, firsts, cells = np.unique(keys, return_index=True, return_inverse=True)
    counts = np.bincount(cells, votes.counts)
    order = np.argsort(firsts)
    order = order[counts[order] > 0]
    means, in_order = (
        np.bincount(cells, votes.counts * each)[order] / counts[order]
        for each in (scores, votes.arms < votes.opponents)
    )
    arms, opponents = votes.arms[firsts[order]], votes.opponents[firsts[order]]
    means = np.where(arms < opponents, means, 1 - means).clip(0, 1)
    averaged = Votes(arms, means, np.ones(len(means)), opponents)
    return Averaged(averaged, firsts[order], in_order % 1 == 0)


class Ratings(NamedTuple):
    """Bradley-Terry ratings as log-odds, with a mean of 0. A tie is half a win."""

    values: Floats  # NaN for an arm with no chain of votes to most of the others
    precisions: Floats  # about the inverses of their variances

    @classmethod
    def of(
        cls, first: NDArray[np.intp], second: NDArray[np.intp], n: Floats, won: Floats, n_arms: int
    ) -> Ratings:
        """Fit them to each pair's number of votes, and its first arm's total score."""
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
