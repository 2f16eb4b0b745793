"""Synthetic visitors whose rates change from day to day."""

import numpy as np

from toptwo import PeriodRace
from toptwo.families import Bernoulli

DRIFTS = {
    "steady": lambda day: 0,
    "trend": lambda day: 0.01 * day,
    "launch": lambda day: 0.25 * np.exp(-day / 2),
    "weekends": lambda day: 0.12 * (day % 7 >= 5),
    "spike": lambda day: 0.6 * (day == 3),
}


def race_by_day(rates, drift, visitors, n_days, seed, shares=None, **params):
    """Run until the stop. `shares` gives a day's split in place of the race's own."""
    rng, n_arms = np.random.default_rng(seed), len(rates)
    race = PeriodRace(family=Bernoulli(), **params).start(n_arms)
    for day in range(n_days):
        counts = rng.multinomial(visitors, shares(day) if shares else race.allocation_)
        wins = rng.binomial(counts, np.add(rates, DRIFTS[drift](day)))
        outcomes = np.repeat([1, 0], n_arms)
        race.partial_fit([*range(n_arms)] * 2, outcomes, repeats=[*wins, *(counts - wins)])
        if race.stopped_:
            break
    return race
