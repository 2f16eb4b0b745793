"""Instances that strain the guarantee, and how often it fails on them."""

import numpy as np

from toptwo import SequentialTest, TopTwoIdentifier, simulate
from toptwo.envs import BernoulliArms, EmpiricalArms, ExponentialArms, GaussianArms, PoissonArms
from toptwo.families import Gaussian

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


def wrong_stops(name, delta, n_runs, stopping, max_samples=1000):
    """Return the share of runs that stop on a wrong arm."""
    env, epsilon = CASES[name]
    params = {"delta": delta, "epsilon": epsilon, "stopping": stopping, "family": env.family}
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
