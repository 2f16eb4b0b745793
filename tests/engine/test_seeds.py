import numpy as np
import pytest

from toptwo._engine import seeds


@pytest.mark.parametrize("spawn_key", [(), (3, 2**40)])
@pytest.mark.parametrize("entropy", [0, 7, 2**200 + 5, [1, 2, 3, 4, 5, 6]])
def test_many_streams_at_once_are_numpys_own(entropy, spawn_key):
    root = np.random.SeedSequence(entropy, spawn_key=spawn_key)
    for run, state in enumerate(seeds.stream_states(root, range(5, 9), seeds.ENVIRONMENT), 5):
        own = np.random.SeedSequence(entropy, spawn_key=(*spawn_key, run, seeds.ENVIRONMENT))
        assert state == np.random.PCG64(own).state
