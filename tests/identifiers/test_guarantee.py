"""The guarantee where it is hardest to keep. tests/benchmarks/guarantee.py runs these at length."""

import pytest

from toptwo._core.stopping.thresholds import LogThreshold
from toptwo._engine import thresholds

from hard_cases import CASES, interval_misses, lost_candidates, wrong_stops
from helpers import TIED

DELTA = 0.2


@pytest.fixture
def lowered_threshold(monkeypatch):
    """Take three nats off the mixture rule's threshold, as if delta were twenty times larger."""
    monkeypatch.setattr(
        thresholds,
        "mixture",
        lambda delta, n_arms: LogThreshold(thresholds.union_level(delta, n_arms) - 3),
    )


@pytest.mark.parametrize("stopping", ["mixture", "glr"])
@pytest.mark.parametrize("name", CASES)
def test_wrong_stops(name, stopping):
    n_runs = 60 if "adversary" in name else 400
    assert wrong_stops(name, DELTA, n_runs, stopping) <= DELTA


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
