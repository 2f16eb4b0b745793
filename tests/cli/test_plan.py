import math

import numpy as np
import pytest
from scipy.stats import norm

from toptwo import UniformIdentifier, simulate
from toptwo.envs import BernoulliArms, GaussianArms


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        ("--expect 0.5 0.6", BernoulliArms([0.5, 0.6])),
        ("--expect 0 0.3 --family gaussian --sigma 1", GaussianArms([0, 0.3])),
    ],
)
def test_the_plan_agrees_with_real_runs(cli, flags, env):
    found = cli(f"plan {flags} --json")[1]
    runs = simulate(UniformIdentifier(expect=tuple(env.means)), env, 400, random_state=0)
    assert found["median"] == pytest.approx(np.median(runs.n_samples), rel=0.15)
    assert found["low"] < found["median"] < found["high"]


def test_days_and_the_test_with_a_single_look(cli):
    found = cli("plan --expect 0 0.3 --family gaussian --sigma 2 --per-day 100 --json")[1]
    assert found["days"] == math.ceil(found["median"] / 100)
    n_each = 2 * (2 * (norm.isf(0.01) + norm.ppf(0.8)) / 0.3) ** 2
    assert found["fixed_size"] == pytest.approx(2 * n_each, abs=2)


def test_the_command_that_it_prints_runs(cli):
    flags = "--expect 0.3 0.4 --split old=80 new=20 --control old --delta 0.05"
    command = cli(f"plan {flags}")[1].splitlines()[-1].split("toptwo ")[1]
    log = "arm,successes,trials\nold,2400,8000\nnew,800,2000\n"
    found = cli(command.replace("results.csv", "log.csv") + " --json", log)[1]
    assert (found["accepted"], found["delta"]) == (["new"], 0.05)


def test_a_plan_whose_best_arms_would_tie_is_refused(cli):
    status, _, err = cli("plan --expect 0.03 0.033 --arms 3 --minimize")
    assert status == 2
    assert "must be under the baseline's" in err


@pytest.mark.parametrize("flags", ["", "--expect 0.3", "--expect 0.3 0.3", "--expect 3 4"])
def test_a_plan_needs_two_possible_means(cli, flags):
    status, _, err = cli(f"plan {flags}")
    assert status == 2
    assert "expect" in err
