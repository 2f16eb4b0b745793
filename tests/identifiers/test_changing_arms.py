import numpy as np
import pytest

import toptwo
from toptwo import SequentialTest, TopTwoIdentifier
from toptwo.families import Gaussian
from toptwo.goals import BeatControl, BeatValue, TopK

from helpers import ENVS, IDENTIFIERS, lower_threshold, make, observable, play


@pytest.mark.parametrize(
    ("name", "family"),
    [("EB-TCI", each) for each in (*ENVS, "unknown variance")]
    + [(name, "bounded") for name in IDENTIFIERS],
)
def test_a_late_arm_opens_the_verdict_again(name, family, tmp_path):
    env = ENVS.get(family, ENVS["gaussian"])
    live = make(name, arm_limit=3, family=env.family if family in ENVS else Gaussian())
    play(live.start(["a", "c"]), env, 10**5)
    assert (live.best_arm_, live.stopped_, live.add_arms(["b"]).stopped_) == ("a", True, False)
    play(live, env, 10**5)
    assert (live.best_arm_, live.stopped_) == ("b", True)
    live.retire("b").save(tmp_path / "t")
    assert (live.best_arm_, "b" in live.candidates_) == ("a", False)
    assert observable(toptwo.load(tmp_path / "t")) == observable(live)
    with pytest.raises(ValueError, match="more than arm_limit=3"):
        live.add_arms(["d"])


@pytest.mark.parametrize(
    ("goal", "answers"),
    [(TopK(2), ["cd", "ce", "bc"]), (BeatControl("b"), ["cd", "cde", "c"])],
)
def test_goals_follow_the_arms_in_play(goal, answers):
    means = {"a": 0.1, "b": 0.3, "c": 0.7, "d": 0.5, "e": 0.9}
    live = TopTwoIdentifier(goal=goal, arm_limit=9, random_state=0).start(list("abcd"))
    changes = [lambda: live.add_arms(["e"]), lambda: live.retire("e").retire("d"), lambda: None]
    for answer, change in zip(answers, changes, strict=True):
        for _ in range(3000):
            if not live.stopped_:
                live.tell(arm := live.ask(), means[arm])
        assert ("".join(live.answer_), live.stopped_) == (answer, True)
        change()


def test_summaries_take_a_late_arm():
    test = SequentialTest(arm_limit=3).fit_summary([0, 1], [0.2, 0.5], counts=[900, 900])
    test.add_arms([2]).partial_fit([2], [1], repeats=[200])
    assert (test.best_arm_, test.stopped_) == (2, True)
    assert test.threshold_ == pytest.approx(np.log(600))


def test_an_arm_that_never_reports():
    live = TopTwoIdentifier(random_state=0).start(["a", "b", "silent"])
    for _ in range(30):
        arms = [arm for arm in live.ask(12) if arm != "silent"]
        live.tell(arms, [arm == "a" for arm in arms])
    assert (live.candidates_, live.stopped_) == (["a", "silent"], False)
    assert (live.retire("silent").stopped_, live.pending_.sum()) == (True, 0)
    for attempt in lambda: live.retire("b"), lambda: live.add_arms(["c"]):
        with pytest.raises(ValueError, match="only if arm_limit"):
            attempt()


def is_wrong(goal, answer):
    """Arm 0 is the best by a hair, and no arm beats the value."""
    return bool(answer) if isinstance(goal, BeatControl | BeatValue) else 0 not in answer


def adversary_wins(goal, seed, n_arms=8):
    """Keep the rivals that are lucky, and replace the rest."""
    rng, test = np.random.default_rng(seed), SequentialTest(family=Gaussian(1), goal=goal)
    n_kept = 3 if isinstance(goal, TopK) else 2
    test.set_params(delta=0.2, arm_limit=n_arms).start(in_play := [*range(n_kept)])
    for new in range(n_kept, n_arms + 1):
        for _ in range(25):
            test.tell(in_play * 4, rng.normal(size=4 * n_kept))
            if test.stopped_ and is_wrong(goal, test.answer_):
                return True
        if new < n_arms:
            worst = min(in_play[1:], key=test.means_.__getitem__)
            test.add_arms([new]).retire(worst)
            in_play = [*(arm for arm in in_play if arm != worst), new]
    return False


@pytest.mark.slow
@pytest.mark.parametrize("goal", [None, TopK(2), BeatControl(0), BeatValue(0)], ids=repr)
def test_against_an_adversary(goal, monkeypatch):
    assert np.mean([adversary_wins(goal, seed) for seed in range(100)]) <= 0.2
    lower_threshold(monkeypatch, to=-0.8)
    assert np.mean([adversary_wins(goal, seed) for seed in range(100)]) > 0.2


class Meddling:
    """An environment that calls `change` during its twentieth pull."""

    arms = ("a", "b")

    def __init__(self, change):
        self.change, self.n_pulls = change, 0

    def pull(self, arm, rng):
        self.n_pulls += 1
        if self.n_pulls == 20:
            self.change()
        return float(rng.random() < {"a": 0.3, "b": 0.5, "c": 0.9}[arm])


@pytest.mark.parametrize("way", ["threads", "checkpoint"])
def test_an_arm_that_joins_during_a_run_loses_no_result(way, tmp_path):
    identifier = TopTwoIdentifier(arm_limit=3, random_state=0, max_samples=3000)
    env = Meddling(lambda: identifier.add_arms(["c"]))
    how = {"n_jobs": 2} if way == "threads" else {"checkpoint": tmp_path / "run.json"}
    identifier.fit_stream(env, **how)
    assert identifier.stopped_
    assert identifier.best_arm_ == "c"
    assert identifier.counts_.sum() == env.n_pulls


def test_a_margin_that_is_raised_during_a_run_loses_no_result(tmp_path):
    identifier = TopTwoIdentifier(random_state=0, max_samples=3000)
    env = Meddling(lambda: identifier.set_params(epsilon=0.1))
    identifier.fit_stream(env, checkpoint=tmp_path / "run.json")
    assert identifier.stopped_
    assert identifier.counts_.sum() == env.n_pulls


def test_an_arm_cannot_join_while_the_core_waits_for_a_pull():
    identifier = TopTwoIdentifier(arm_limit=3, random_state=0)
    with pytest.raises(ValueError, match="from inside its environment's pull"):
        identifier.fit_stream(Meddling(lambda: identifier.add_arms(["c"])))
    assert identifier.counts_.sum() == 19
