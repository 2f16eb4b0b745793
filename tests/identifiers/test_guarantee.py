"""The guarantee where it is hardest to keep. tests/benchmarks/guarantee.py runs these at length."""

import numpy as np
import pytest

from toptwo import SequentialTest
from toptwo.families import Bernoulli

import reference
from hard_cases import CASES, interval_misses, lost_candidates, wrong_stops
from helpers import TIED, lower_threshold

pytestmark = pytest.mark.slow

DELTA = 0.2


@pytest.fixture
def lowered_threshold(monkeypatch):
    """Take three nats off the mixture rule's threshold, as if delta were twenty times larger."""
    lower_threshold(monkeypatch, by=3)


@pytest.mark.parametrize("name", CASES)
def test_wrong_stops(name):
    n_runs = 60 if "adversary" in name else 400
    assert wrong_stops(name, DELTA, n_runs, "mixture") <= DELTA


@pytest.mark.parametrize("seed", range(5))
def test_glr_stops_exactly_where_the_papers_theorem_allows(seed):
    # Its errors are too rare to count, even with a much lower threshold, so each round is checked.
    test, rng = SequentialTest(stopping="glr", delta=DELTA).start(3), np.random.default_rng(seed)
    columns = [[], [], []]
    while not test.stopped_:
        arm = test.n_samples_ % 3
        columns[arm].append(float(rng.random() < (0.9, 0.3, 0.2)[arm]))
        test.tell(arm, columns[arm][-1])
        if all(columns):
            best, *others = sorted(columns, key=np.mean, reverse=True)
            cost = min(reference.parametric_cost(Bernoulli(), best, each) for each in others)
            threshold = np.log(2 / DELTA) + 2 * np.log(1 + test.n_samples_ / 2) + 2
            assert test.stopped_ == (cost > threshold)


@pytest.mark.usefixtures("lowered_threshold")
@pytest.mark.parametrize("name", CASES)
def test_a_lower_threshold_stops_wrongly(name):
    assert wrong_stops(name, DELTA, 60 if "adversary" in name else 400, "mixture") > DELTA


@pytest.mark.parametrize("family", TIED)
def test_a_best_arm_stays_a_candidate(family):
    assert lost_candidates(TIED[family], DELTA, 60) <= DELTA


@pytest.mark.usefixtures("lowered_threshold")
@pytest.mark.parametrize("family", TIED)
def test_a_lower_threshold_loses_it(family):
    assert lost_candidates(TIED[family], DELTA, 60) > DELTA


@pytest.mark.parametrize("family", TIED)
def test_intervals_hold_at_all_times(family):
    assert interval_misses(TIED[family], DELTA, 60) <= DELTA
    # Their level depends on delta alone, so this is the check with a lowered threshold.
    assert interval_misses(TIED[family], DELTA, 60, shrink=0.5) > DELTA
