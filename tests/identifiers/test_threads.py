from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest

from helpers import make


def test_threads():
    identifier, started = make("TS-TCI", delta=1e-300), Barrier(8)

    def work(seed):
        rng, total = np.random.default_rng(seed), 0.0
        identifier.partial_fit([0], [0.0], arms=4)
        started.wait()  # or that result could release another thread's pull
        for _ in range(60):
            arms, rewards = identifier.ask(5), rng.random(4)
            identifier.cancel(arms[0])
            identifier.tell(arms[1:], rewards)
            total += rewards.sum() * (identifier.p_value_ > 0)
        return total

    with ThreadPoolExecutor(8) as pool:
        total = sum(pool.map(work, range(8)))
    assert identifier.n_samples_ == 8 * 241
    assert identifier.counts_ @ identifier.means_ == pytest.approx(total)
