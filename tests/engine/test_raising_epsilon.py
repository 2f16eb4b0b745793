"""The epsilon that a report offers ends a running experiment, with the answer that it names."""

import re
import warnings

import numpy as np
import pytest

from toptwo import PairedRace, PeriodRace, PreferenceRace, TopTwoIdentifier, UndecidedWarning, load
from toptwo.envs import BernoulliArms, ScoreFunction
from toptwo.goals import Cheapest

from contract import CASES
from helpers import comparer_of, run_to_cap

CLOSE = BernoulliArms([0.5, 0.51, 0.2])
OFFER = re.compile(r"epsilon=(\S+) ends it now(?: in favour of (.*)|, with no winner)\.")


@pytest.mark.thorough(quick=20)
@pytest.mark.parametrize(
    "case",
    [c for c in CASES if c.cls in (TopTwoIdentifier, PairedRace, PeriodRace, PreferenceRace)],
    ids=str,
)
def test_an_offer_is_kept(case):
    live, rng = case.start(), np.random.default_rng(0)
    for _ in range(4):
        if not live.stopped_:
            case.step(live, rng, 60, [0.5, 0.52, 0.47, 0.51])
    counts, offer = live.counts_.tolist(), OFFER.search(str(live.report()))
    assert bool(offer) == (case.goal not in ("cheapest", "within"))
    if offer:
        live.set_params(epsilon=float(offer[1]))
        assert (live.stopped_, live.counts_.tolist()) == (True, counts)
        assert ", ".join(live.answer_) == (offer[2] or "")


def test_resuming_keeps_the_weights_and_the_samples(tmp_path):
    found = run_to_cap(TopTwoIdentifier(random_state=0), CLOSE, 2000)
    weighting, found.epsilon = comparer_of(found).weighting, 1.01 * found.forecast().epsilon
    assert (found.fit_stream(CLOSE, resume=True).stopped_, found.n_samples_) == (True, 2000)
    found.save(tmp_path / "saved")
    again = load(tmp_path / "saved")
    assert (comparer_of(again).weighting, again.epsilon) == (weighting, found.epsilon)


@pytest.mark.parametrize("cls", [TopTwoIdentifier, PairedRace])
def test_the_same_line_with_a_larger_epsilon_goes_on_from_a_checkpoint(cls, tmp_path):
    calls, path = [], tmp_path / "run"
    env = ScoreFunction(lambda arm, item: calls.append(arm) or item % 7 / 7, 2, 10_000)
    with pytest.warns(UndecidedWarning):
        cls(max_samples=300, random_state=0).fit_stream(env, checkpoint=path)
    assert cls(epsilon=0.5, random_state=0).fit_stream(env, checkpoint=path).stopped_
    assert (len(calls), load(path).epsilon, load(path).stopped_) == (300, 0.5, True)
    with pytest.raises(ValueError, match="only have its epsilon raised"):
        cls(epsilon=0.1, random_state=0).fit_stream(env, checkpoint=path)


def test_cheapest_keeps_its_epsilon_and_is_not_advised_to_change_it():
    found = TopTwoIdentifier(goal=Cheapest(0.01), prices=[1, 2, 3], max_samples=500)
    with warnings.catch_warnings(record=True, action="always") as caught:
        found.fit_stream(CLOSE)
    assert "epsilon" not in str(caught[0].message) + str(found.report())
    with pytest.raises(ValueError, match="cannot be raised with Cheapest"):
        found.set_params(epsilon=0.01).fit_stream(CLOSE, resume=True)
