import numpy as np
import pytest
from scipy.optimize import brentq

from toptwo import FixedAllocationIdentifier, LUCBIdentifier, TrackAndStopIdentifier, simulate
from toptwo.envs import BernoulliArms, GaussianArms
from toptwo.families import Bernoulli

import reference
from helpers import ENVS, fit_columns, make, never, run_to_cap


@pytest.mark.thorough(quick=0)
@pytest.mark.parametrize(
    ("identifier", "published"),
    [
        (TrackAndStopIdentifier(stopping="gk16", delta=0.1), 1406),
        (LUCBIdentifier("kl", stopping="gk16", delta=0.1), 2716),
    ],
    ids=repr,
)
def test_table_1_of_garivier_and_kaufmann(identifier, published):
    env = BernoulliArms([0.3, 0.21, 0.2, 0.19, 0.18])
    runs = simulate(identifier, env, 400, random_state=0)
    assert runs.n_samples.mean() == pytest.approx(published, rel=0.08)


def test_uniform_and_fixed_keep_their_proportions():
    assert (
        run_to_cap(make("uniform", stopping=never), ENVS["poisson"], 99).counts_.tolist()
        == [33] * 3
    )
    fixed = FixedAllocationIdentifier({"c": 7, "a": 1, "b": 2}, stopping=never)
    assert run_to_cap(fixed, ENVS["poisson"], 100).counts_.tolist() == [10, 20, 70]


@pytest.mark.parametrize("epsilon", [0, 0.03])
@pytest.mark.parametrize("index", ["kinf", "kl"])
def test_lucb_follows_its_definition(index, epsilon):
    def end(samples, level, side):
        def excess(u):
            if index == "kinf":
                return len(samples) * reference.kinf(samples, u, side) - level
            return len(samples) * reference.divergence(Bernoulli(), samples.mean(), u) - level

        return brentq(excess, samples.mean(), 1 - 1e-12 if side == "upper" else 1e-12, xtol=1e-13)

    for seed in range(4):
        rng = np.random.default_rng(seed)
        columns = [rng.beta(shape, 2, rng.integers(9, 30)) for shape in (9, 2, 1.7, 1.5)]
        lucb = fit_columns(columns, cls=LUCBIdentifier, index=index, epsilon=epsilon)
        uppers = [end(samples, lucb.threshold_, "upper") for samples in columns[1:]]
        assert lucb.ask(2) == [0, 1 + np.argmax(uppers)]
        level = lucb.statistic_
        highest = max(end(samples, level, "upper") for samples in columns[1:])
        assert end(columns[0], level, "lower") + epsilon == pytest.approx(highest, abs=1e-8)


@pytest.mark.parametrize("sign", [1, -1])
def test_lucb_among_many_arms_picks_the_most_optimistic(sign):
    env, rng = GaussianArms(np.linspace(0, 1, 40)), np.random.default_rng(0)
    live = LUCBIdentifier(family=env.family, direction="maximize" if sign > 0 else "minimize")
    live.start(40).tell(range(40), rng.normal(size=40))
    for _ in range(1500):
        indices = sign * live.means_ + np.sqrt(2 * live.threshold_ / live.counts_)
        leader, rival = live.ask(2)
        indices[leader] = -np.inf
        assert rival == indices.argmax()
        live.tell([leader, rival], [env.pull(arm, rng) for arm in (leader, rival)])


def test_dkm_spreads_its_first_batch_after_results_that_it_did_not_choose():
    live = make("dkm").start(4)
    live.tell(range(4), [0.5] * 4)
    live.tell(live.ask(), 0.5)
    live.partial_fit([0, 1, 2, 3] * 2, [1] * 4 + [0] * 4, repeats=[300, 200, 100, 9] * 2)
    live.ask(100)
    assert live.pending_.max() < 60
