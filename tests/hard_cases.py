"""Instances that strain the guarantee, and how often it fails on them."""

import numpy as np

from toptwo import SequentialTest, TopTwoIdentifier, simulate
from toptwo.envs import BernoulliArms, EmpiricalArms, ExponentialArms, GaussianArms, PoissonArms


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
