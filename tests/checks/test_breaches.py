"""A breach gets no false certificate, and a sound table keeps its own. The benchmark has more."""

import pytest
from breaches import BREACHES, SOUND, analyzed

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("make", BREACHES, ids=lambda make: make.__name__)
def test_equal_arms_are_not_told_apart_and_a_large_effect_still_is(make):
    found = [analyzed(make, seed, 0) for seed in range(8)]
    assert not any(each.stopped for each in found)
    assert sum(any(x["kind"] in BREACHES[make] for x in each.warnings) for each in found) >= 5
    assert all(analyzed(make, seed, 1).stopped for seed in range(3))


def test_at_least_97_in_100_sound_tables_get_no_warning():
    tables = [(make, seed) for make in SOUND for seed in range(6)]
    warned = [(make.__name__, seed) for make, seed in tables if analyzed(make, seed, 1).warnings]
    assert len(warned) <= 0.03 * len(tables), warned
