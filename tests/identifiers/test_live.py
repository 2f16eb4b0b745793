from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from toptwo import ExperimentFinished, SequentialTest, TopTwoIdentifier
from toptwo.families import Bernoulli, Gaussian

from helpers import ENVS, IDENTIFIERS, draw, make, observable, verdict


@pytest.fixture
def live():
    identifier = make("EB-TCI").start(["a", "b", "c"])
    identifier.tell(identifier.ask(6)[:4], [0.2, 0.6, 0.4, 0.3])
    return identifier


def test_before_any_result():
    identifier = make("TS-RS").start(np.array([5, 7, 9]))
    assert (identifier.best_arm_, identifier.p_value_, identifier.statistic_) == (None, 1, 0)
    assert identifier.candidates_ == identifier.arms_ == [5, 7, 9]
    assert np.isnan(identifier.means_).all()
    assert identifier.ask(0) == []
    assert identifier.ask(7) + identifier.ask(2) == [5, 7, 9] * 3
    identifier.tell(np.int8(7), np.float32(0.5))
    identifier.cancel([9, 9])
    assert identifier.ask(4) == [9, 9, 5, 9]
    assert identifier.pending_.tolist() == [4, 2, 4]


# DKM's learner starts from even weights, whatever the log says.
@pytest.mark.parametrize("name", sorted(IDENTIFIERS.keys() - {"uniform", "fixed", "dkm"}))
def test_a_batch_spreads_over_the_arms_that_need_it(name):
    rewards = [0.0, 1.0] * 4
    repeats = [16, 24, 20, 20, 21, 19, 40, 0]
    asked = make(name).fit(np.repeat(range(4), 2), rewards, repeats=repeats).ask(400)
    counts = np.bincount(asked, minlength=4)
    assert min(counts[1:3]) > 25 > counts[3]


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Series, pd.Index, pl.Series])
def test_columns(container):
    identifier = SequentialTest().fit(
        container(["x", "y", "x"]), container([0.5, 1.0, 0.0]), repeats=container([2, 0, 6])
    )
    identifier.tell(container(["y"]), container([1]))
    assert (identifier.counts_.tolist(), identifier.means_.tolist()) == ([8, 1], [0.125, 1])
    assert [type(label) for label in identifier.arms_] == [str, str]


def test_shuffled_and_categorical_frames():
    frame = pd.DataFrame({"arm": pd.Categorical([2, 1, 2]), "won": [True, False, True]}, [9, 0, 4])
    assert SequentialTest().fit(frame.arm, frame.won).means_.tolist() == [1, 0]
    assert SequentialTest().fit([0, 1], [Decimal("0.5"), 1]).means_.tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("arm", "reward", "error", "message"),
    [
        ("z", 0.5, ValueError, "Unknown arm 'z'"),
        (True, 0.5, TypeError, "must be a label"),
        (1.0, 0.5, TypeError, "must be a label"),
        ("a", 1.5, ValueError, "arm 'a' is 1.5"),
        ("a", "0.5", TypeError, "must be a number"),
        ("a", [0.5], TypeError, "two sequences"),
        (["a"], 0.5, TypeError, "a list, an array or a column"),
        (["a", "z"], [0.1, 0.2], ValueError, "'z' at entry 1"),
        (["a", None], [0.1, 0.2], TypeError, "entry 1 is None"),
        (["a", "b"], [0.1], ValueError, "2 arms and 1 rewards"),
        (["a", "b"], [0.1, np.inf], ValueError, "arm 'b' at entry 1 is inf"),
        (["a", "b"], [0.1, None], TypeError, "entry 1 is None"),
        (["a", "b"], [0.1, "0.2"], TypeError, "entry 1 is '0.2'"),
        (["a", "b"], [0.1, 1j], TypeError, "entry 1"),
        (["a", "b"], pl.Series([0.1, None]), ValueError, "entry 1 is nan"),
        (["a", "b"], pd.Series([1, None], dtype="Int64"), (TypeError, ValueError), "entry 1"),
        (["a", "b"], np.ma.masked_equal([0.1, 0.2], 0.2), ValueError, "entry 1 is nan"),
        ({"a", "b"}, [0.1, 0.2], TypeError, "a list, an array or a column"),
        (pd.DataFrame({"a": ["b"]}), [0.1], ValueError, "one-dimensional"),
    ],
)
def test_a_refused_result_changes_nothing(live, arm, reward, error, message):
    before = observable(live)
    with pytest.raises(error, match=message):
        live.tell(arm, reward)
    assert observable(live) == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda live: live.cancel(["b", "a"]), "arm 'a', which has 0 pending"),
        (lambda live: live.cancel("z"), "Unknown arm"),
        (lambda live: live.ask(-1), "n must be"),
        (lambda live: live.ask(10**12), "to 10,000,000"),
        (lambda live: live.start(10**9), "to 1,000,000"),
        (lambda live: live.start(range(10**10)), "over the limit"),
        (lambda live: live.start(["a"]), "At least two"),
        (lambda live: live.fit(["a", "b"], [0, 2]), "entry 1 is 2"),
        (lambda live: live.fit(["a", "a"], [0, 1]), "At least two"),
        (lambda live: live.partial_fit(["a"], [0], arms=["a", "b"]), "arms were fixed"),
        (lambda live: live.partial_fit(["a"], [0], repeats=[0.5]), "entry 0, of arm 'a', is 0.5"),
        (lambda live: live.partial_fit(["a"], [0], repeats=[-1]), "is -1"),
        (lambda live: live.partial_fit(["a"], [0], repeats=[10**18]), "limit"),
        (lambda live: live.partial_fit(["a"] * 2, [0, 0], repeats=[10**15] * 2), "limit"),
    ],
)
def test_a_refused_call_changes_nothing(live, call, message):
    before = observable(live)
    with pytest.raises(ValueError, match=message):
        call(live)
    assert observable(live) == before


def test_calls_before_the_start():
    with pytest.raises(ValueError, match=r"not started. Call start"):
        TopTwoIdentifier().ask()
    assert not any(hasattr(SequentialTest, name) for name in ("ask", "cancel", "fit_stream"))


def test_sigmas_are_never_matched_to_the_order_of_rows():
    with pytest.raises(ValueError, match="unclear which value is whose"):
        SequentialTest(family=Gaussian([1, 9])).fit([1, 0], [0.0, 0.0])


def test_the_cap_counts_pending_pulls():
    identifier = make("EB-TCI", max_samples=10).start(2)
    identifier.tell(identifier.ask(4), [0.5] * 4)
    assert len(identifier.ask(100)) == 6
    with pytest.raises(ExperimentFinished, match="max_samples=10"):
        identifier.ask()
    identifier.cancel(identifier.pending_.argmax())
    assert len(identifier.ask(100)) == 1
    assert len(identifier.set_params(max_samples=15).ask(100)) == 5


@pytest.mark.parametrize("stopping", ["mixture", "glr"])
def test_late_results_leave_the_verdict(stopping):
    identifier = make("EB-TCI", stopping=stopping).start(2)
    identifier.ask(100)
    identifier.tell([0, 1] * 40, [1, 0] * 40)
    expected = verdict(make("EB-TCI", stopping=stopping).fit([0, 1] * 40, [1, 0] * 40))
    identifier.tell(1, 1.0)
    identifier.partial_fit([0, 1], [0, 1], repeats=[60, 159])
    assert verdict(identifier) == expected
    assert (identifier.best_arm_, identifier.means_.tolist()) == (0, [0.4, 0.8])
    assert (identifier.n_samples_, identifier.pending_.sum()) == (300, 0)
    with pytest.raises(ExperimentFinished, match="stopped on arm 0"):
        identifier.ask()


def test_a_sorted_log_is_tested_once_at_its_end():
    rows, rewards = [0, 1] * 50 + [0, 1] * 50, [1, 0] * 50 + [0, 1] * 50
    assert not SequentialTest().fit(rows, rewards).stopped_
    assert SequentialTest().fit(rows[:100], rewards[:100]).stopped_


def test_pending_pulls_are_no_evidence(live):
    before = verdict(live)
    live.ask(5000)
    live.tell([], [])
    assert verdict(live) == before


@pytest.mark.parametrize("n", [8, 300])
@pytest.mark.parametrize("family", ENVS)
def test_row_order_and_aggregation_do_not_matter(family, n):
    env, rng = ENVS[family], np.random.default_rng(0)
    log = pd.DataFrame({"arm": np.repeat(env.arms, n)})
    log["reward"] = np.concatenate([draw(env, arm, n, rng) for arm in env.arms])
    shuffled, totals = log.sample(frac=1, random_state=0), log.value_counts().reset_index()
    test = SequentialTest(family=env.family)
    expected = verdict(test.fit(log.arm, log.reward))
    assert expected["stopped"] == (n == 300)
    assert verdict(test.fit(shuffled.arm, shuffled.reward)) == expected
    assert verdict(test.fit(totals.arm, totals.reward, repeats=totals["count"])) == expected


def test_tied_arms_give_one_verdict_in_any_order():
    rows, rewards = ["a", "a", "b", "b"], [0.1, 0.2, 0.15, 0.15]
    assert {SequentialTest().fit(rows[::step], rewards[::step]).best_arm_ for step in (1, -1)} == {
        "a"
    }


def test_a_billion_repeats():
    arguments = ([0, 0, 1, 1], [1, 0, 1, 0])
    repeats = [10**5 + 3000, 10**9, 10**5, 10**9]
    bounded, closed_form = (
        SequentialTest(family=family).fit(*arguments, repeats=repeats)
        for family in (None, Bernoulli())
    )
    assert bounded.stopped_
    assert bounded.statistic_ == pytest.approx(closed_form.statistic_, abs=1e-7)
