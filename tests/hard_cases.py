"""Instances that strain the guarantee, and how often it fails on them."""

import itertools

import numpy as np
from scipy import stats

from toptwo import PairedRace, PeriodRace, SequentialTest, TopTwoIdentifier, simulate
from toptwo.envs import (
    BernoulliArms,
    EmpiricalArms,
    ExponentialArms,
    GaussianArms,
    PoissonArms,
    Result,
    ScoreFunction,
)
from toptwo.families import Gaussian, Quantile
from toptwo.goals import Cheapest

from helpers import run_to_cap


def arms_of(family, means):
    """Return arms with these means, which are near one half."""
    if family == "bounded":
        return EmpiricalArms(
            [np.array([0, 0.6, 0.9, 0.5]) + mean - 0.5 for mean in means], (-0.1, 1)
        )
    if family == "gaussian":
        return GaussianArms(means, np.linspace(0.3, 0.6, len(means)))
    kinds = {"bernoulli": BernoulliArms, "poisson": PoissonArms, "exponential": ExponentialArms}
    return kinds[family](means)


# An environment and an epsilon. In each, arm 0 is the only right answer, by a hair.
CASES = {
    "rare large reward against a constant": (EmpiricalArms([[0] * 49 + [1], [0.0199]]), 0),
}
for family in "bounded", "bernoulli", "gaussian", "poisson", "exponential":
    CASES |= {
        f"{family}, tied but for 1e-9": (arms_of(family, [0.5 + 1e-9, 0.5]), 0),
        f"{family}, four nearly tied": (arms_of(family, [0.502, 0.5, 0.5, 0.499]), 0),
        f"{family}, gap just over epsilon": (arms_of(family, [0.5501, 0.5]), 0.05),
        f"{family}, adversary": (arms_of(family, [0.5 + 1e-9, 0.5]), 0),
    }


def wrong_stops(name, delta, n_runs, stopping, max_samples=1000, **params):
    """Return the share of runs that stop on a wrong arm."""
    env, epsilon = CASES[name]
    params |= {"delta": delta, "epsilon": epsilon, "stopping": stopping, "family": env.family}
    if "adversary" in name:
        runs = [adversary_wins(env, params, max_samples // 4, seed) for seed in range(n_runs)]
        return np.mean(runs)
    identifier = TopTwoIdentifier(max_samples=max_samples, **params)
    return simulate(identifier, env, n_runs, random_state=0).summary()["error_rate"]


def adversary_wins(env, params, n_samples, seed):
    """Leave an arm alone while its luck favours the wrong answer, and sample it when not."""
    test, rng, luck = SequentialTest(**params).start(2), np.random.default_rng(seed), [0.0, 0.0]
    for n in range(n_samples):
        arm = n if n < 2 else int(luck[1] < luck[0])
        reward = env.pull(arm, rng)
        luck[arm] += (reward - 0.5) * (1 if arm else -1)
        test.tell(arm, reward)
        if test.stopped_:
            return test.best_arm_ == 1
    return False


def ever(event, env, delta, n_runs, n_looks):
    """Return the share of runs in which the event happens at some look, up to the stop."""

    def happens(seed):
        rng = np.random.default_rng(seed)
        live = TopTwoIdentifier(delta=delta, family=env.family, random_state=seed).start(env.arms)
        for look in range(n_looks):
            arms = live.ask(3 + look // 4)
            live.tell(arms, [env.pull(arm, rng) for arm in arms])
            if event(live):
                return True
            if live.stopped_:
                break
        return False

    return np.mean([happens(seed) for seed in range(n_runs)])


def lost_candidates(env, delta, n_runs, n_looks=30):
    """Return the share of runs in which "a", one of the best arms, is ever ruled out."""
    return ever(lambda live: "a" not in live.candidates_, env, delta, n_runs, n_looks)


def interval_misses(env, delta, n_runs, n_looks=30, shrink=1):
    """Return the share of runs in which some interval, shrunk about the mean, ever misses."""

    def misses(live):
        low, high = live.means_ + shrink * (live.confidence_intervals().T - live.means_)
        return np.any((env.means < low) | (env.means > high))

    return ever(misses, env, delta, n_runs, n_looks)


def best_is_lost(env, delta, n_runs, max_samples=4000):
    """Return the share of runs that rule out arm 0, the best, or certify another."""
    identifiers = (TopTwoIdentifier(delta=delta, random_state=seed) for seed in range(n_runs))
    return np.mean(
        [0 not in run_to_cap(each, env, max_samples).candidates_ for each in identifiers]
    )


def lost_to_adversary(n_arms, delta, n_runs, peeks=False):
    """Return how often arm 0 of tied normal arms is ruled out, when the sampler tries for that.

    It samples arm 0 once and for all, tries every other arm for a lucky leader, and then feeds
    the pool while it looks for a luckier one. With `peeks` the pool is broken: it takes the best
    result of each call, not the leader's.
    """

    def is_lost(seed):
        test = SequentialTest(delta=delta, family=Gaussian(1)).start(n_arms)
        rng = np.random.default_rng(seed)
        test.tell([0] * 2000, rng.normal(size=2000))
        test.tell(range(1, n_arms), rng.normal(size=n_arms - 1))
        for _ in range(150):
            leader, rewards = test.best_arm_, rng.normal(size=2)
            if test.stopped_:
                break
            test.tell(
                [leader, rng.choice([arm for arm in range(1, n_arms) if arm != leader])], rewards
            )
            if peeks:
                state = test.__getstate__()
                state["_experiment"][2]["pool"]["sums"][0] += rewards.max() - rewards[0]
                test.__setstate__(state)
        test.tell([0] * n_arms, rng.normal(size=n_arms))  # after a batch, every arm is looked at
        return 0 not in test.candidates_

    return np.mean([is_lost(seed) for seed in range(n_runs)])


_GRID = (np.arange(2001) + 0.5) / 2001
_HAIR = 1e-9

# A quantile, and two arms' equally likely results. The first's quantile is the higher, by a hair
# or by one step of a distribution that barely differs.
QUANTILE_CASES = {
    "cauchy": (0.5, stats.cauchy.ppf(_GRID) + _HAIR, stats.cauchy.ppf(_GRID)),
    "log-normal": (0.2, stats.lognorm.ppf(_GRID, 2) + _HAIR, stats.lognorm.ppf(_GRID, 2)),
    "q = 0.95": (0.95, stats.lognorm.ppf(_GRID, 1) + _HAIR, stats.lognorm.ppf(_GRID, 1)),
    "whole numbers": (0.5, 1.0 * (_GRID > 0.499), 1.0 * (_GRID > 0.501)),
    "an atom": (0.5, np.where(_GRID > 0.499, _HAIR, -_GRID), np.where(_GRID < 0.501, 0, _GRID)),
    "means in the other order": (
        0.5,
        np.where(_GRID < 0.5, 100, 1) * (_GRID - 0.5) + _HAIR,
        np.where(_GRID < 0.5, 1, 100) * (_GRID - 0.5),
    ),
}


def wrong_quantiles(name, direction, delta, n_runs, max_samples=1500):
    """Return the share of runs that stop on the arm with the worse quantile."""
    q, *columns = QUANTILE_CASES[name]
    env = EmpiricalArms(columns, (np.min(columns), np.max(columns)))
    params = {"family": Quantile(q), "direction": direction, "delta": delta}
    runs = (TopTwoIdentifier(random_state=seed, **params) for seed in range(n_runs))
    wrong = [int(direction == "maximize")]
    return np.mean([run_to_cap(each, env, max_samples).accepted_ == wrong for each in runs])


# Cases for `expect`, and values of it from sensible to absurd.
EXPECTING = [
    "rare large reward against a constant",
    "bernoulli, tied but for 1e-9",
    "bernoulli, adversary",
    "bounded, four nearly tied",
    "gaussian, gap just over epsilon",
]
EXPECTATIONS = [(0.5, 0.55), (0.01, 0.02), (0.01, 0.99), (0.5, 0.500001)]


# For Cheapest(0.2) with an epsilon of 0.1: means, prices, and the right answers.
CHEAPEST_CASES = {
    "both edges": ([0.4 - 1e-9, 0.5 + 1e-9, 0.6], [1, 2, 3], {1}),
    "equal prices": ([0.4 - 1e-9, 0.4 - 1e-9, 0.5 + 1e-9, 0.6], [1, 1, 1, 2], {2}),
    "costs that follow the scores": ([0.4 - 1e-9, 0.5 + 1e-9, 0.6], [1, 2, 3], {1}),
}


def wrong_cheapest(name, cls, delta, n_runs, max_samples=900):
    """Return the share of runs that certify a wrong arm, or rule the right one out."""
    means, prices, right = CHEAPEST_CASES[name]

    def is_wrong(seed):
        rng = np.random.default_rng(seed)

        def call(arm, item):
            score = rng.random() < means[arm]
            return Result(score, prices[arm] * (0.1 + 2 * score) if "costs" in name else None)

        own = {"population": "infinite"} if cls is PairedRace else {}
        live = cls(goal=Cheapest(0.2), epsilon=0.1, delta=delta, random_state=seed, **own)
        live.set_params(prices=dict(enumerate(prices)))
        run_to_cap(live, ScoreFunction(call, len(means), max_samples), max_samples)
        return not set(live.accepted_) <= right <= set(live.candidates_)

    return np.mean([is_wrong(seed) for seed in range(n_runs)])


def wrong_over_every_order(delta, n_items=10, n_better=5, n_worse=2):
    """Return the exact error on a pool whose cheap arm just misses, and the share of it scored.

    The dear arm wins some items and loses others, so an order is a choice of places for those.
    """
    goal, outcomes = Cheapest((n_better - n_worse) / n_items - 1e-9), []
    for worse in itertools.combinations(range(n_items), n_worse):
        rest = [place for place in range(n_items) if place not in worse]
        for better in itertools.combinations(rest, n_better):
            race = PairedRace(goal=goal, epsilon=0.1, delta=delta, prices={0: 1, 1: 2})
            race.start(2, n_items)
            while not race.stopped_:
                arm, item = race.ask()
                race.tell(arm, item, race.counts_[arm] in (better if arm else worse))
            outcomes.append((race.answer_ != [1], race.n_samples_ / (2 * n_items)))
    return np.mean(outcomes, axis=0)


def behind_bounds_fail(cls, delta, n_runs, shrink=1):
    """Return the share of runs in which, at some look, an arm is further behind than it may be."""
    means = np.array([0.5, 0.56, 0.54, 0.45])
    arms, rounds = np.tile(range(4), 600), np.repeat(range(600), 4)

    def fails(seed):
        scores = np.random.default_rng(seed).random(len(arms)) < means[arms]
        for n in 80, 400, 2400:
            own = {PairedRace: {"items": rounds[:n]}, PeriodRace: {"periods": rounds[:n] // 20}}
            frame = cls(delta=delta).fit(arms[:n], scores[:n], **own.get(cls, {})).to_frame()
            if np.any(means.max() - means[frame.index] > shrink * frame["behind"]):
                return True
        return False

    return np.mean([fails(seed) for seed in range(n_runs)])
