"""Every estimator, with every goal and family that it allows, behind one way to drive it."""

import zlib
from dataclasses import dataclass
from itertools import combinations, cycle, islice, permutations

import numpy as np

from toptwo import (
    DKMIdentifier,
    FixedAllocationIdentifier,
    LUCBIdentifier,
    PairedRace,
    PeriodRace,
    PreferenceRace,
    SequentialTest,
    TopTwoIdentifier,
    TrackAndStopIdentifier,
    UniformIdentifier,
)
from toptwo.families import Bernoulli, Bounded, Exponential, Gaussian, Poisson, Quantile
from toptwo.goals import BeatControl, BeatValue, Cheapest, TopK

ARMS = ["a", "b", "c", "d"]
MEANS = [0.35, 0.8, 0.15, 0.6]
N_ITEMS = 4000
VOTE_SCALE = 0.7  # an arm wins with the chance 1/2 plus this times its lead in the mean

# Each family, and how to draw results that it allows with given means.
FAMILIES = {
    "bounded": (Bounded(-1, 2), lambda rng, means: means + rng.uniform(-0.5, 0.5, means.shape)),
    "bernoulli": (Bernoulli(), lambda rng, means: 1.0 * (rng.random(means.shape) < means)),
    "sigma": (Gaussian(0.4), lambda rng, means: rng.normal(means, 0.4)),
    "normal": (Gaussian(), lambda rng, means: rng.normal(means, 0.4)),
    "poisson": (Poisson(), lambda rng, means: 1.0 * rng.poisson(means)),
    "exponential": (Exponential(), lambda rng, means: rng.exponential(means)),
    "median": (Quantile(), lambda rng, means: means + 0.2 * rng.standard_cauchy(means.shape)),
}

# Each goal, with its answer to maximise and to minimise.
GOALS = {
    "best": (None, "b", "c"),
    "top": (TopK(2), "bd", "ac"),
    "control": (BeatControl("a"), "bd", "c"),
    "value": (BeatValue(0.48), "bd", "ac"),
    "within": (BeatControl("d", within=0.35), "ab", "abc"),
    "cheapest": (Cheapest(0.33), "d", "a"),
}
PRICES = {"a": 1, "b": 4, "c": 2, "d": 3}

_PARAMETRIC = ["bounded", "bernoulli", "sigma", "poisson", "exponential"]
_ALLOWED = {
    TopTwoIdentifier: (FAMILIES, GOALS),
    UniformIdentifier: (FAMILIES, GOALS),
    FixedAllocationIdentifier: (FAMILIES, GOALS),
    SequentialTest: (FAMILIES, GOALS),
    LUCBIdentifier: (_PARAMETRIC, ["best"]),
    DKMIdentifier: (_PARAMETRIC, ["best"]),
    TrackAndStopIdentifier: (_PARAMETRIC, ["best"]),
    PairedRace: (["bounded", "bernoulli", "normal", "median"], GOALS),
    PeriodRace: (["bounded", "bernoulli"], ["best", "top", "control", "within"]),
    PreferenceRace: (["bounded", "bernoulli"], ["best", "control", "within"]),
}


@dataclass
class Case:
    cls: type
    family: str
    goal: str

    def __str__(self):
        return f"{self.cls.__name__}-{self.family}-{self.goal}"

    def make(self, **params):
        own = {"family": FAMILIES[self.family][0], "goal": GOALS[self.goal][0], "random_state": 0}
        if self.cls is PreferenceRace:
            del own["family"]
            if params.get("direction") == "maximize":
                del params["direction"]
            if self.goal == "within":
                own["goal"] = BeatControl("d", within=0.35 * VOTE_SCALE)
        if self.goal == "cheapest":
            own["prices"] = PRICES
        if self.cls is FixedAllocationIdentifier:
            own["weights"] = dict(zip(ARMS, [1, 2, 1, 2], strict=True))
        return self.cls(**own | params)

    def start(self, **params):
        return self.make(**params).start(ARMS, *[N_ITEMS] * (self.cls is PairedRace))

    def answer(self, direction="maximize"):
        return list(GOALS[self.goal][1 if direction == "maximize" else 2])

    def draw(self, arms, rng, means=MEANS):
        return FAMILIES[self.family][1](rng, np.array([means[ARMS.index(arm)] for arm in arms]))

    @property
    def directions(self):
        return ["maximize", "minimize"][: 1 if self.cls is PreferenceRace else 2]

    def leads(self, means, reference):
        """Return the truth about `difference_intervals`."""
        scale = VOTE_SCALE if self.cls is PreferenceRace else 1
        return scale * np.subtract(means, means[reference])

    def vote(self, pairs, rng, means=MEANS):
        """Return the columns of votes on these pairs: wins, or if bounded, shares of a win."""
        first, second = zip(*pairs, strict=True)
        chances = 0.5 + np.array(
            [self.leads(means, ARMS.index(b))[ARMS.index(a)] for a, b in pairs]
        )
        wins = rng.random(len(pairs)) < chances
        return first, second, wins if self.family == "bernoulli" else 0.9 * wins + 0.1 * chances

    def step(self, live, rng, size=24, means=MEANS):
        """Give a live estimator a batch: the one that it asks for, if it asks."""
        if self.cls is PairedRace:
            arms, items = zip(*live.ask(size), strict=True)
            live.tell(arms, items, self.draw(arms, rng, means))
        elif self.cls is PreferenceRace:
            live.tell(*self.vote(live.ask(size), rng, means))
        elif self.cls is PeriodRace:
            arms = np.repeat(ARMS, np.ceil(size * live.allocation_).astype(int))
            live.partial_fit(arms, self.draw(arms, rng, means))
        else:
            arms = live.ask(size) if hasattr(live, "ask") else ARMS * (size // 4)
            live.tell(arms, self.draw(arms, rng, means))

    def finish(self, live, rng):
        while not live.stopped_:
            self.step(live, rng)
        return live

    def fit(self, n_rounds, rows=slice(None), **params):
        """Fit a log in which every arm has so many results."""
        arms, rounds = np.tile(ARMS, n_rounds), np.repeat(np.arange(n_rounds), len(ARMS))
        if self.cls is PreferenceRace:
            pairs = list(islice(cycle(permutations(ARMS, 2)), len(arms)))
            columns = (np.array(each)[rows] for each in self.vote(pairs, np.random.default_rng(0)))
            return self.make(**params).fit(*columns, arms=ARMS)
        results = self.draw(arms, np.random.default_rng(0))
        shared = {PairedRace: {"items": rounds[rows]}, PeriodRace: {"periods": rounds[rows] // 20}}
        return self.make(**params).fit(
            arms[rows], results[rows], arms=ARMS, **shared.get(self.cls, {})
        )


CASES = [
    Case(cls, family, goal)
    for cls, (families, goals) in _ALLOWED.items()
    for family in families
    for goal in goals
    if (cls, family, goal) != (PairedRace, "median", "cheapest")  # wins need not be transitive
]
RACES = (PairedRace, PeriodRace, PreferenceRace)


def pairs_in(case, *more):
    """Return the pairs of choices that a case makes, with any further choices of one test."""
    pairs = set(combinations([case.cls, case.family, case.goal, *more], 2))
    # Each race has evidence of its own, so other estimators cannot stand in for it with a family
    # and a goal. The estimators of independent draws all share theirs.
    design = case.cls if case.cls in RACES else None
    return pairs | {(design, case.family, case.goal)}


def every_pair(cases, seed):
    """Return a few of the cases, among which every pair of choices still occurs.

    A case may be a tuple of a `Case` and further choices. The same `seed` always gives the same
    cases. Each test has a seed of its own, so that between them the tests meet most triples too.
    """
    rows = [each if isinstance(each, tuple) else (each,) for each in cases]
    names = [" ".join(map(str, [seed, *row])).encode() for row in rows]
    # A checksum shuffles the cases alike on every machine and in every version of Python.
    order = sorted(range(len(cases)), key=lambda i: zlib.crc32(names[i]))
    unmet, chosen = {i: pairs_in(*rows[i]) for i in order}, []
    while unmet:
        chosen.append(best := max(unmet, key=lambda i: len(unmet[i])))
        met = unmet[best]
        unmet = {i: left for i, pairs in unmet.items() if (left := pairs - met)}
    return [cases[i] for i in sorted(chosen)]
