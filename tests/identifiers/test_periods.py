import itertools
import math

import numpy as np
import pandas as pd
import pytest

import toptwo
from toptwo import PeriodRace
from toptwo.families import Bounded, Gaussian

from drift import DRIFTS, race_by_day
from helpers import lower_threshold, observable, private

RAMP = "date,arm,n,won\n2024-03-01,A,90000,9000\n2024-03-01,B,10000,1150\n"
RAMP += "2024-03-02,A,50000,1000\n2024-03-02,B,50000,1300\n"
COMMAND = "analyze log.csv --successes won --trials n"


@pytest.mark.parametrize("epsilon", [0, 0.1])
def test_the_statistic_is_that_of_the_average_matching(epsilon):
    days = [([0.9, 0.7], [0.1, 0.6, 0.2, 0, 0.4]), ([1, 0.3, 0.8], [0.5]), ([0.5, 1], [0.4, 0.2])]
    gain = spread = 0
    for first, second in days:
        small, large = sorted([first, second], key=len)
        matchings = [
            np.subtract(small[::step], [part.mean() for part in np.array_split(order, len(small))])
            for order in itertools.permutations(large)
            for step in (1, -1)
        ]
        gain += abs(np.mean([each.sum() for each in matchings])) + epsilon * len(small)
        spread += np.mean([each @ each for each in matchings])
    expected = sum(
        weight * math.exp(bet * gain + (math.log1p(-bet) + bet) * spread)
        for bet, weight in zip(*private("PERIOD_BETS"), strict=True)
    )
    race = PeriodRace(epsilon=epsilon)
    for first, second in days:
        race.partial_fit([0] * len(first) + [1] * len(second), first + second)
    assert race.statistic_ == pytest.approx(math.log(expected), abs=1e-12)


def ramp(day):
    return np.array([30 - day, 1 + day]) / 31


def best_is_lost(drift, n_arms, shares=None):
    rates = [0.1] * n_arms
    races = (race_by_day(rates, drift, 500, 20, seed, shares, delta=0.2) for seed in range(50))
    return np.mean([0 not in race.candidates_ for race in races])


@pytest.mark.slow
@pytest.mark.parametrize("drift", DRIFTS)
@pytest.mark.parametrize(("n_arms", "shares"), [(4, None), (2, ramp)])
def test_tied_arms_under_drift(drift, n_arms, shares):
    assert best_is_lost(drift, n_arms, shares) <= 0.2


def test_a_lower_threshold_fails(monkeypatch):
    lower_threshold(monkeypatch, to=0.01)
    assert best_is_lost("trend", 2, ramp) > 0.2


def test_a_live_race(tmp_path):
    assert PeriodRace().start(4).allocation_.tolist() == [0.25] * 4
    race = race_by_day([0.1, 0.3, 0.31, 0.29], "weekends", 1000, 7, 0)
    shares = race.allocation_
    assert (race.candidates_, shares[0]) == ([1, 2, 3], 0)
    assert shares[race.best_arm_] == pytest.approx(2**0.5 / (2 + 2**0.5))
    race.save(tmp_path / "race")
    loaded = toptwo.load(tmp_path / "race")
    for each in race, loaded:
        each.partial_fit([0, 1, 2, 3], [1, 0, 1, 0], repeats=[10**5] * 4)
    assert observable(loaded) == observable(race)
    assert (race.best_arm_, race.stopped_, race.allocation_.tolist()) == (2, True, [0, 0, 1, 0])


def test_rows_in_any_order_and_summaries_agree():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"arm": rng.integers(3, size=4000), "day": rng.integers(5, size=4000)})
    log["spend"] = rng.uniform(0, 4, 4000) + 0.5 * log.arm + log.day
    log["day"] = pd.to_datetime(log.day, unit="D")
    rows = log.groupby(["arm", "day"]).spend.agg(["mean", "count", "std"]).reset_index()
    params = {"family": Bounded(0, 10), "direction": "minimize"}
    race = PeriodRace(**params).fit(log.arm, log.spend, periods=log.day, arms=3)
    summary = PeriodRace(**params).fit_summary(
        rows.arm, rows["mean"], counts=rows["count"], sds=rows["std"], periods=rows.day
    )
    assert observable(race) == observable(summary)
    assert (race.best_arm_, race.stopped_) == (0, True)
    truth = (2 + 0.5 * log.arm + log.day.dt.day - 1).groupby(log.arm).mean()
    low, high = race.confidence_intervals().T
    assert np.all((low < truth) & (truth < high) & (high - low < 1))


def test_bad_input():
    with pytest.raises(ValueError, match="no proof"):
        PeriodRace(family=Gaussian()).start(2)
    with pytest.raises(ValueError, match="missing at entry 1"):
        PeriodRace().fit([0, 1], [0, 1], periods=[1, None])
    with pytest.raises(ValueError, match="2 arms and 1 periods"):
        PeriodRace().fit([0, 1], [0, 1], periods=[1])
    with pytest.warns(UserWarning, match="with fit_summary"):
        PeriodRace().fit([0, 1] * 2, [0.1, 0.2] * 2, periods=[1, 1, 2, 2], repeats=[99] * 4)


def test_the_command_on_a_ramped_launch(cli):
    _, found, notes = cli(f"{COMMAND} --period date --json --plot p.png", RAMP)
    assert (found["best_arm"], found["stopped"], notes) == ("B", True, "")
    _, found, notes = cli(f"{COMMAND} --json", RAMP)
    assert notes.count("\n") == 1
    assert "Give --period date" in notes
    assert cli(COMMAND, RAMP.replace("90000,9000", "10000,1000"))[2] == ""


def test_the_command_plans_the_next_period(cli):
    log = "day,arm,n,won\n" + "".join(f"1,{arm},100,{10 + arm}\n" for arm in range(5))
    plan = cli(f"{COMMAND} --period day --next 600 --json", log)[1]["next"]
    assert list(plan.values()) == [100, 100, 100, 100, 200]


def test_rounded_rates(cli):
    log = "day,arm,n,rate\n1,a,900000,0.10\n1,b,900000,0.11\n2,a,900000,0.20\n2,b,900000,0.21\n"
    command = "analyze log.csv --period day --bounds 0 1 --count n"
    assert cli(f"{command} --mean rate --json", log)[1]["withheld_by_rounding"]
