"""What A/B tests declare: the effect to expect, and results to clip."""

import numpy as np
import pytest

from toptwo import PeriodRace, SequentialTest, UniformIdentifier, simulate
from toptwo.envs import BernoulliArms, FunctionArms
from toptwo.families import Bounded, Gaussian, Quantile

from hard_cases import EXPECTATIONS, EXPECTING, wrong_stops

ENV = BernoulliArms([0.5, 0.6])


@pytest.mark.slow
@pytest.mark.parametrize("expect", EXPECTATIONS)
@pytest.mark.parametrize("name", EXPECTING)
def test_no_expectation_breaks_the_guarantee(name, expect):
    assert wrong_stops(name, 0.2, 60, "mixture", expect=expect) <= 0.2


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize(
    ("cls", "options"), [(UniformIdentifier, {}), (PeriodRace, {"period_size": 200})]
)
def test_the_right_expectation_saves_samples(cls, options):
    right, none, absurd = (
        simulate(cls(expect=expect), ENV, 60, random_state=0, **options).n_samples.mean()
        for expect in [(0.5, 0.6), None, (0.5, 0.50001)]
    )
    assert right < 0.92 * none < absurd < 1.5 * none


@pytest.mark.parametrize(
    "params",
    [
        {"expect": (0.3, 0.3)},
        {"expect": (0.3, 1.5)},
        {"expect": (0.3, 0.4, -1)},
        {"expect": (0.3,)},
        {"expect": (0.3, 0.4), "family": Quantile()},
        {"expect": (0.3, 0.4), "family": Gaussian()},
        {"expect": (0.3, 0.4), "stopping": "glr"},
    ],
)
def test_an_expectation_that_cannot_be_used_is_refused(params):
    with pytest.raises((TypeError, ValueError), match="expect"):
        SequentialTest(**params).start(2)


def test_clipping_is_the_same_as_clipping_by_hand():
    arms, spend = [0, 1] * 200, np.random.default_rng(0).lognormal(2, 2, 400) - 1
    found = SequentialTest(family=Bounded(0, 50, clip=True)).fit(arms, spend)
    expected = SequentialTest(family=Bounded(0, 50)).fit(arms, spend.clip(0, 50))
    assert (found.statistic_, *found.means_) == (expected.statistic_, *expected.means_)
    n_clipped = np.sum((spend < 0) | (spend > 50))
    assert f"clipped mean, in which {n_clipped} results past" in str(found.report())


def test_a_stream_is_clipped_too():
    env = FunctionArms(lambda arm, rng: 9 * rng.integers(2) if arm == "a" else -3, ["a", "b"])
    found = UniformIdentifier(family=Bounded(0, 1, clip=True), random_state=0).fit_stream(env)
    assert (found.best_arm_, found.means_[1]) == ("a", 0)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_clipping_does_not_hide_a_result_that_is_no_number(bad):
    with pytest.raises(ValueError, match=str(bad)):
        SequentialTest(family=Bounded(clip=True)).fit([0, 1], [0.5, bad])


def test_summaries_cannot_be_clipped():
    with pytest.raises(ValueError, match="clip"):
        SequentialTest(family=Bounded(clip=True)).fit_summary([0, 1], [0.2, 0.3], counts=[9, 9])
