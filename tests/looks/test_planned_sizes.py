"""A planned size has the power that the plan says."""

import tomllib

import numpy as np
import pytest
from scipy import stats

import toptwo


def exact_power(rates, size, **options):
    """Return the chance that the second rate is certified, from the least count that is enough."""

    def is_certified(old, new):
        rows = {"arm": [0, 1], "k": [old, new], "n": [size, size]}
        options.update(successes="k", trials="n", control=0, require=1, final=True)
        return toptwo.analyze(rows, **options).exit_status == 0

    power, needed = 0, 0
    least, most = map(int, stats.binom.interval(0.9998, size, rates[0]))
    for old in range(least, most + 1):
        while needed <= size and not is_certified(old, needed):
            needed += 1
        power += stats.binom.pmf(old, size, rates[0]) * stats.binom.sf(needed - 1, size, rates[1])
    return power


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rates", "power"), [((0.1, 0.25), 0.8), ((0.4, 0.8), 0.9), ((0.01, 0.05), 0.5)]
)
def test_the_sizes_for_one_look_and_for_a_planned_end(rates, power):
    planned = toptwo.plan(expect=rates, power=power, planned_end=True)
    assert exact_power(rates, planned.fixed_size // 2) == pytest.approx(power, abs=0.04)
    at_the_end = exact_power(rates, planned.size // 2, planned_end=True)
    assert at_the_end == pytest.approx(power, abs=0.04)
    assert planned.high <= planned.size


def test_the_size_for_a_paired_t_test():
    size = toptwo.plan(expect=(0, 1, 2), family="gaussian", paired=True).fixed_size
    power = stats.nct.sf(stats.t.isf(0.01, size - 1), size - 1, size**0.5 / 2)
    assert power == pytest.approx(0.8, abs=0.02)


@pytest.mark.slow
def test_the_size_for_any_look():
    planned = toptwo.plan(expect=(0.4, 0.6), power=0.9)
    identifier = toptwo.UniformIdentifier(expect=(0.4, 0.6))
    runs = toptwo.simulate(identifier, toptwo.envs.BernoulliArms([0.4, 0.6]), 1000, random_state=0)
    assert np.mean(runs.n_samples <= planned.size) == pytest.approx(0.9, abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("planned_end", [False, True])
def test_the_difference_for_a_size_undoes_the_size_for_a_difference(planned_end):
    size = toptwo.plan(expect=(0.3, 0.25), planned_end=planned_end).size
    found = toptwo.plan(expect=0.3, samples=size, minimize=True, planned_end=planned_end)
    assert (found.size, found.difference) == (size, pytest.approx(0.05, rel=0.04))


def test_a_saved_plan_keeps_its_planned_end(cli, tmp_path):
    flags = "--expect 0.8 0.8 0.2 --paired --control old --within 0.1 --planned-end"
    text = cli(f"plan {flags} --save plan.toml")[1]
    assert tomllib.loads((tmp_path / "plan.toml").read_text())["planned_end"] is True
    log = "arm,item,reward\n" + "".join(f"old,{n},1\nnew,{n},1\n" for n in range(60))
    command = text.splitlines()[-1].split("toptwo ")[1].replace("results.csv", "log.csv")
    found = cli(f"{command} --final --json", log)[1]
    assert (found["look"], found["accepted"]) == ("last", ["new"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"expect": (0.1, 0.2), "power": 1}, "from 0.1 to 0.99"),
        ({"expect": (0.1, 0.2), "paired": True}, "third number"),
        ({"expect": 0.5, "samples": 6}, "too few"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        toptwo.plan(**options)
