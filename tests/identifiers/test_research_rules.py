import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest

from toptwo import CustomIdentifier, PairedRace, PeriodRace, TopTwoIdentifier, load, simulate
from toptwo.envs import BernoulliArms, GaussianArms, PoissonArms, ScoreTable
from toptwo.families import Gaussian
from toptwo.goals import TopK

COINS = BernoulliArms([0.6, 0.5, 0.45, 0.3])
EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def pulls_of(identifier, rewards, n):
    identifier.start(len(rewards))
    counts, pulled = np.zeros(len(rewards), int), []
    for _ in range(n):
        pulled.append(arm := identifier.ask())
        identifier.tell(arm, rewards[arm, counts[arm]])
        counts[arm] += 1
    return pulled


def plain_top_two(rewards, n, choose):
    """Run a deterministic rule on Gaussian arms of sigma 1, which first pulls each arm once."""
    pulled = list(range(len(rewards)))
    while len(pulled) < n:
        counts = np.bincount(pulled)
        means = np.array([each[:size].mean() for each, size in zip(rewards, counts, strict=True)])
        pulled.append(choose(means, counts))
    return pulled


def closest(means, counts, leader, epsilon):
    gaps = (means[leader] - means + epsilon).clip(0) / np.sqrt(1 / counts[leader] + 1 / counts)
    gaps[leader] = np.inf
    return gaps.argmin() if np.sum(gaps == gaps.min()) == 1 else None


@pytest.mark.parametrize("beta", [0.5, 0.25])
def test_ttucb(beta):
    rewards = np.random.default_rng(0).normal([[1], [0.6], [0.3], [0]], 1, (4, 600))
    rule = TopTwoIdentifier("UCB", "TC", beta=beta, tracking=True, stopping=None, random_state=0)
    ours = pulls_of(rule.set_params(family=Gaussian(1)), rewards, 600)
    n_led, n_own = np.zeros(4), np.zeros(4)

    def choose(means, counts):
        log_n = np.log(counts.sum() + 1)
        x = 2 * 1.2**2 * log_n + 2 * np.log(2 + 1.2 * log_n) + 2
        leader = np.argmax(means + np.sqrt((x + np.log(x)) / counts))
        n_led[leader] += 1
        if n_own[leader] <= beta * n_led[leader]:
            n_own[leader] += 1
            return leader
        if (challenger := closest(means, counts, leader, 0)) is None:  # any arm that is ahead
            challenger = ours[counts.sum()]
            assert means[challenger] > means[leader]
        return challenger

    assert ours == plain_top_two(rewards, 600, choose)


@pytest.mark.parametrize("beta", [0.5, "ids"])
def test_eb_tc_epsilon(beta):
    rewards = np.random.default_rng(1).normal([[1], [0.9], [0.5], [0]], 1, (4, 600))
    rule = TopTwoIdentifier("EB", "TC", beta=beta, tracking=True, epsilon=0.1, stopping=None)
    n_rounds, mean_share, n_challenged = np.zeros((3, 4, 4))

    def choose(means, counts):
        leader = means.argmax()
        pair = leader, (challenger := closest(means, counts, leader, 0.1))
        share = counts[challenger] / counts[list(pair)].sum() if beta == "ids" else beta
        n_rounds[pair] += 1
        mean_share[pair] += (share - mean_share[pair]) / n_rounds[pair]
        if n_challenged[pair] > (1 - mean_share[pair]) * n_rounds[pair] + 1e-9:
            return leader
        n_challenged[pair] += 1
        return challenger

    ours = pulls_of(rule.set_params(family=Gaussian(1)), rewards, 600)
    assert ours == plain_top_two(rewards, 600, choose)


@pytest.mark.filterwarnings("ignore::toptwo.UndecidedWarning")
@pytest.mark.parametrize(
    "params", [{}, {"tracking": True}, {"leader": "UCB", "tracking": True, "beta": 0.3}]
)
def test_a_saved_rule_goes_on_as_it_would_have_and_takes_more_arms(params, tmp_path):
    params = params | {"random_state": 0, "arm_limit": 5, "max_samples": 333}
    TopTwoIdentifier(**params).fit_stream(COINS).save(tmp_path / "x")
    whole = TopTwoIdentifier(**params).set_params(max_samples=10**6).fit_stream(COINS)
    resumed = load(tmp_path / "x").set_params(max_samples=10**6).fit_stream(COINS, resume=True)
    assert resumed.counts_.tolist() == whole.counts_.tolist()
    more = load(tmp_path / "x").set_params(max_samples=10**6).add_arms([4])
    assert more.fit_stream(BernoulliArms([*COINS.means, 0.9]), resume=True).best_arm_ == 4


def test_auto_is_the_papers_half_with_another_stopping_rule():
    auto, half = (
        TopTwoIdentifier(stopping="glr", random_state=0, **params).fit_stream(COINS).counts_
        for params in ({}, {"beta": 0.5})
    )
    assert auto.tolist() == half.tolist()


@pytest.mark.slow
def test_auto_reaches_the_optimal_shares():
    identifier = TopTwoIdentifier(delta=1e-300, max_samples=20_000)
    counts = simulate(identifier, GaussianArms([0.3] + [0] * 9), 20, random_state=0).counts
    # Nine equal rivals each get a third of the best arm's share.
    assert counts[:, 0].mean() / 20_000 == pytest.approx(0.25, abs=0.01)


def test_auto_does_not_neglect_an_arm_that_began_badly():
    live = TopTwoIdentifier(delta=1e-9, random_state=0).start(3)
    live.tell([0] * 20 + [1, 1, 2, 2] * 2000, [0.0] * 20 + [0.0, 1.0] * 4000)
    assert 0 in live.ask(30)


@pytest.mark.filterwarnings("ignore::toptwo.UndecidedWarning")
def test_a_checkpoint_begun_with_a_beta_of_half_goes_on_under_the_default(tmp_path):
    run = {"checkpoint": tmp_path / "x"}
    whole = TopTwoIdentifier(beta=0.5, random_state=0).fit_stream(COINS, checkpoint=tmp_path / "y")
    TopTwoIdentifier(beta=0.5, random_state=0, max_samples=50).fit_stream(COINS, **run)
    again = TopTwoIdentifier(random_state=0, max_samples=90).fit_stream(COINS, **run)
    again.set_params(max_samples=10**6).fit_stream(COINS, resume=True, **run)
    assert again.counts_.tolist() == whole.counts_.tolist()


@pytest.mark.slow
def test_a_tiny_epsilon_costs_nothing():
    none, tiny = (
        simulate(
            TopTwoIdentifier(epsilon=epsilon), COINS, 4000, random_state=0, batch_size="3%"
        ).n_samples.mean()
        for epsilon in (0, 1e-6)
    )
    assert tiny == pytest.approx(none, rel=0.03)


def in_turn(state, rng):
    return [2, 1, 1, 0]


def test_a_batch_of_a_custom_rule_is_pulled_in_order_and_survives_a_pickle():
    live = CustomIdentifier(in_turn).start(["a", "b", "c"])
    live.tell(live.ask(3), [0.5] * 3)
    assert live.ask(6) == list("cbbacb")
    assert pickle.loads(pickle.dumps(live)).ask(3) == list("bac")


def test_a_custom_rule_sees_the_samples_and_the_latest_budget():
    seen = []
    live = CustomIdentifier(
        lambda state, rng: seen.append((state.n_samples, state.max_samples)) or 0,
        stopping=None,
        max_samples=5,
    )
    live.fit_stream(COINS).set_params(max_samples=6).fit_stream(COINS, resume=True)
    live.set_params(max_samples=7).ask()
    assert seen == [(4, 5), (5, 6), (6, 7)]


def test_a_rule_that_asks_for_an_arm_that_is_out_still_ends():
    found = CustomIdentifier(
        lambda state, rng: [0, 1, 2] if state.in_play[2] else 2, random_state=0
    )
    assert found.fit_stream(BernoulliArms([0.9, 0.5, 0.1])).stopped_


class Stubborn:
    def __call__(self, state, rng):
        return np.arange(2)

    def recommend(self, state):
        return 1


def test_a_rules_own_recommendation_gets_none_of_the_leaders_evidence():
    live = CustomIdentifier(Stubborn()).start(2)
    live.tell([0, 1] * 9, [0.9, 0.4] * 9)
    assert (live.best_arm_, live.answer_, live.p_value_) == (1, [1], 1)
    assert live.forecast().epsilon > 0.5
    assert "ends it now" not in str(live.report())
    live.tell([0, 1] * 99, [0.9, 0.4] * 99)
    assert (live.stopped_, live.best_arm_, live.answer_) == (True, 0, [0])


@pytest.mark.parametrize(
    ("identifier", "env", "message"),
    [
        (CustomIdentifier("halving"), COINS, "must be a callable"),
        (CustomIdentifier(lambda state, rng: 4), COINS, "from 0 to 3"),
        (CustomIdentifier(lambda state, rng: np.array([0.0])), COINS, "Each index"),
        (CustomIdentifier(lambda state, rng: []), COINS, "empty batch"),
        (CustomIdentifier(Stubborn(), goal=TopK(2)), COINS, "one best arm"),
        (TopTwoIdentifier("UCB"), PoissonArms([1, 2]), "bounded or Gaussian"),
        (TopTwoIdentifier(tracking="no"), COINS, "True or False"),
    ],
)
def test_bad_rules_are_refused(identifier, env, message):
    with pytest.raises((TypeError, ValueError), match=message):
        identifier.fit_stream(env)


@pytest.mark.parametrize(
    ("base", "method"),
    [(TopTwoIdentifier, "ask"), (TopTwoIdentifier, "tell"), (PairedRace, "ask")],
)
def test_an_overridden_method_is_never_ignored(base, method):
    own, env = type("Own", (base,), {method: lambda self: 0})(), ScoreTable([[0, 1], [0, 1]])
    for run in own.fit_stream, lambda env: simulate(own, env, 2):
        with pytest.raises(TypeError, match=f"its own {method}"):
            run(env)
    with pytest.raises(TypeError, match="its own tell"):
        simulate(type("Own", (PeriodRace,), {"tell": lambda self: 0})(), env, 2, period_size=9)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("SuccessiveHalving", [376, 376, 126, 126]),  # after the first pulls, 500 in each phase
        ("SuccessiveRejects", [318, 317, 211, 158]),  # 1000 / (19 / 12) / k, and 3 left over
    ],
)
def test_the_examples_keep_to_their_published_schedules(name, counts):
    if not EXAMPLES.exists():
        pytest.skip("The manual is not beside these tests.")
    rule = runpy.run_path(EXAMPLES / "fixed_budget.py")[name]()
    found = CustomIdentifier(rule, stopping=None, max_samples=1004, random_state=0)
    found.fit_stream(GaussianArms([3, 2, 1, 0], sigma=0.1))
    assert found.counts_.tolist() == counts
    assert found.best_arm_ == 0
