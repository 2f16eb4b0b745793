import pytest

from helpers import ENVS, IDENTIFIERS, comparer_of, make, run_to_cap


@pytest.mark.parametrize("n_before", [1, 12])
@pytest.mark.parametrize("name", IDENTIFIERS)
def test_no_rule_picks_an_arm_that_is_out_of_play(name, n_before):
    env = ENVS["bounded"]
    identifier = run_to_cap(make(name), env, n_before)
    comparer_of(identifier).goal.retire(1)  # the best
    before = identifier.counts_[1]
    run_to_cap(identifier, env, 10**5, resume=True)
    assert (identifier.counts_[1], identifier.stopped_, identifier.best_arm_) == (before, True, "a")
