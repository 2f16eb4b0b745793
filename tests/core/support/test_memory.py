"""A failed allocation raises MemoryError and leaves the identifier usable."""

from itertools import count

import numpy as np
import pytest

from toptwo._core.support import memory

from helpers import ENVS, IDENTIFIERS, comparer_of, make, observable, run_to_cap


def fail_each_allocation(action, after_failure):
    """Repeat the action, failing its nth allocation, until it has fewer. Return the failures."""
    for nth in count(1):
        memory.fail_allocation(nth)
        try:
            action()
        except MemoryError:
            after_failure()
        else:
            return nth - 1
        finally:
            memory.fail_allocation(0)


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_a_failed_start_keeps_the_old_experiment(name):
    identifier = run_to_cap(make(name), ENVS["bounded"], 30)
    before = observable(identifier)

    def unchanged():
        assert observable(identifier) == before

    assert fail_each_allocation(lambda: identifier.start(["a", "b", "c"]), unchanged) > 20


def test_a_failed_batch_is_not_recorded():
    rng = np.random.default_rng(0)
    identifier = make("EB-TCI").start(3)
    identifier.tell([0, 1, 2], [0.1, 0.2, 0.3])
    before, arms, rewards = observable(identifier), rng.integers(3, size=200), rng.random(200) ** 9

    def unchanged():
        assert observable(identifier) == before

    assert fail_each_allocation(lambda: identifier.tell(arms, rewards), unchanged) > 3
    clean = make("EB-TCI").start(3)
    clean.tell([0, 1, 2], [0.1, 0.2, 0.3])
    clean.tell(arms, rewards)
    assert observable(identifier) == observable(clean)


@pytest.mark.parametrize("name", ["EB-TCI", "TS-RS"])
@pytest.mark.parametrize("nth", range(1, 40, 2))
def test_a_run_resumes_after_a_failure(name, nth):
    env = ENVS["bounded"]
    identifier = run_to_cap(make(name, delta=1e-6), env, 3)
    memory.fail_allocation(nth)
    try:
        with pytest.raises(MemoryError):
            run_to_cap(identifier, env, 10**5, resume=True)
    finally:
        memory.fail_allocation(0)
    assert identifier.fit_stream(env, resume=True).best_arm_ == "b"
    kept = [comparer_of(identifier).arms.distribution(arm)[1].sum() for arm in range(3)]
    assert kept == identifier.counts_.tolist()
