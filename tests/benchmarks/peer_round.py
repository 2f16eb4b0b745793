"""Print the seconds of an EB-TCI round in best-arm 0.1.1. Run it in that environment."""

import time

import numpy as np
from best_arm import ALGO_REGISTRY, STOPPING_CONDITION_REGISTRY, BernoulliEnvironment

env = BernoulliEnvironment(5, "linear")
env.probs = [0.7, 0.6, 0.5, 0.4, 0.3]
np.random.seed(0)  # noqa: NPY002 (it draws from the global generator)
n_rounds, start = 0, time.perf_counter()
for _ in range(3):
    algorithm = ALGO_REGISTRY["top_two"](
        env,
        0.01,
        stopping_condition=STOPPING_CONDITION_REGISTRY["top_two"](),
        beta=0.5,
        leader_type="EB",
        challenger_type="TCI",
    )
    algorithm.run()
    n_rounds += algorithm.N.sum()
print((time.perf_counter() - start) / n_rounds)
