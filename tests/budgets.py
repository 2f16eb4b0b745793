"""How often a race that paces itself certifies a wrong arm."""

import warnings
from itertools import permutations

import numpy as np

from toptwo import PairedRace
from toptwo.envs import ScoreTable


def with_raised_budgets(race, env, budgets):
    """Spend each budget in turn, which sets arms aside and brings them back."""
    with warnings.catch_warnings(action="ignore"):
        for budget in budgets:
            race.set_params(budget=budget).fit_stream(env, resume=True)
    return race


def share_lost_on_near_ties(n_runs, n_arms=5, population="finite", goal=None):
    """Return the share of runs in which arm 0, which is the best by a hair, is ruled out."""
    n_lost = 0
    for seed in range(n_runs):
        rng = np.random.default_rng(seed)
        scores = rng.permuted(np.tile(np.arange(400)[:, None] % 2, n_arms), axis=0) * 0.99
        if population == "infinite":
            scores = 0.99 * (rng.random(scores.shape) < 0.5)
        scores[:, 0] += 1e-9
        race = PairedRace(delta=0.2, population=population, goal=goal, random_state=seed)
        with_raised_budgets(race, ScoreTable(scores), [30, 100, 300, 900])
        n_lost += 0 not in race.candidates_
    return n_lost / n_runs


def share_lost_over_every_order(scores, budgets, delta):
    """Return the exact chance that a best arm, which is arm 0, is ruled out."""
    # With one seed, the orders of the table's rows are the orders in which the race meets them.
    # Equal rows make some orders equal. Each occurs equally often, so each is run only once.
    orders, n_lost = set(permutations(map(tuple, scores))), 0
    for rows in orders:
        race = PairedRace(delta=delta, random_state=0)
        with_raised_budgets(race, ScoreTable(np.array(rows)), budgets)
        n_lost += 0 not in race.candidates_
    return n_lost / len(orders)


# Arm 0 is the best by a hair, and loses all but one or two items to each of the others.
TINY = (
    np.array(
        [
            [0.0, 0.4, 0.0, 1.0],
            [0.0, 0.4, 0.5, 1.0],
            [0.0, 0.4, 0.5, 0.0],
            [0.0, 0.4, 0.5, 0.0],
            [0.0, 0.39, 0.49, 0.0],
            [1.0, 0.0, 0.0, 0.0],
            [1.0, 0.0, 0.0, 0.0],
        ]
    )
    - np.eye(7, 4, 3) * 0.01
)
