"""Synthetic tables of votes, and how often the intervals on their ratings hold the truth."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

import toptwo

ELO = 400 / np.log(10)


class Design(NamedTuple):
    """How a table is drawn."""

    n_arms: int
    n_votes: int
    is_uneven: bool = False  # whether some arms are shown about ten times as often as others
    ties: float = 0.0  # the share of ties between equal arms
    n_voters: int = 0
    taste: float = 0.7  # the standard deviation of a voter's liking for an arm, in log-odds


DESIGNS = {
    "3 arms, 30 votes": Design(3, 30),
    "3 arms, 3,000 votes, ties": Design(3, 3000, ties=0.6),
    "8 arms, 150 votes, uneven, ties": Design(8, 150, True, 0.3),
    "30 arms, 400 votes": Design(30, 400),
    "30 arms, 20,000 votes, uneven, ties": Design(30, 20_000, True, 0.3),
    "3 arms, 60 votes, 20 voters": Design(3, 60, n_voters=20),
    "5 arms, 1,000 votes, 5 voters": Design(5, 1000, n_voters=5),
    "10 arms, 2,000 votes, uneven, ties, 30 voters": Design(10, 2000, True, 0.3, 30),
    "30 arms, 600 votes, ties, 15 voters": Design(30, 600, False, 0.3, 15),
    "30 arms, 10,000 votes, uneven, 200 voters": Design(30, 10_000, True, 0.0, 200),
}


def logistic_fit(first, second, scores, weights, n_arms):
    """Return ratings on the Elo scale from a weighted logistic regression."""
    weights = weights / np.sum(weights)

    def loss(ratings):
        leads = ratings[first] - ratings[second]
        slopes = weights * (expit(leads) - scores)
        value = -weights @ (scores * log_expit(leads) + (1 - scores) * log_expit(-leads))
        return value, np.bincount(first, slopes, n_arms) - np.bincount(second, slopes, n_arms)

    found = minimize(loss, np.zeros(n_arms), jac=True, options={"gtol": 1e-9}).x
    return 1000 + ELO * (found - found.mean())


def table_of(design, seed):
    """Return a table's columns, and the ratings that endless such voters and votes would give."""
    rng, n_arms, n_votes = np.random.default_rng(seed), design.n_arms, design.n_votes
    strengths, n_voters = rng.normal(0, 0.6, n_arms), max(design.n_voters, 1)
    taste = design.taste if design.n_voters else 0.0
    shown = np.geomspace(1, 10 if design.is_uneven else 1, n_arms)
    first, second = np.nonzero(~np.eye(n_arms, dtype=bool))
    shares = shown[first] * shown[second] / (shown[first] @ shown[second])

    pairs, voters = rng.choice(len(first), n_votes, p=shares), rng.integers(n_voters, size=n_votes)
    likings = strengths + rng.normal(0, taste, (n_voters, n_arms))
    chances = expit(likings[voters, first[pairs]] - likings[voters, second[pairs]])
    # Ties take equally from wins and losses, so they leave the expected score as it is.
    ties, luck = 2 * design.ties * np.minimum(chances, 1 - chances), rng.random(n_votes)
    scores = np.select([luck < chances - ties / 2, luck < chances + ties / 2], [1.0, 0.5], 0.0)
    winners = np.array(["right", "tie", "left"])[(2 * scores).astype(int)]
    table = {"left": first[pairs], "right": second[pairs], "winner": winners}
    if design.n_voters:
        table["voter"] = voters
        # A voter counts once on each pair that it has voted on.
        shares = 1 - (1 - 2 * shares / n_voters) ** n_votes

    nodes, masses = np.polynomial.hermite_e.hermegauss(20)
    leads = (strengths[first] - strengths[second])[:, None] + np.sqrt(2) * taste * nodes
    return table, logistic_fit(first, second, expit(leads) @ masses / masses.sum(), shares, n_arms)


def coverage(design, n_tables, gives_unit=True):
    """Return the share of 95% intervals that hold the true rating, and how many there were."""
    holds = []
    for seed in range(n_tables):
        table, truth = table_of(design, seed)
        if not gives_unit:
            del table["voter"]
        with warnings.catch_warnings(action="ignore"):
            found = toptwo.analyze(table, delta=0.025, unit="voter" if "voter" in table else None)
        frame = found.to_frame().dropna(subset="rating_low")
        truth = truth[frame.index.astype(int)]
        truth += 1000 - (truth.mean() if len(truth) else 0)  # in case an arm had no vote
        holds += list((frame["rating_low"] <= truth) & (truth <= frame["rating_high"]))
    return np.mean(holds), len(holds)
