import re
import subprocess
import sys

import pytest

from toptwo import SequentialTest
from toptwo.families import Bernoulli, Bounded

RATES = "model,pass_rate,n\nfir,62.5,900\noak,60.0,900\nyew,41.25,900\n"
CLICKS = "page,views,clicks\nold,50000,1000\nnew,15000,600\n"
SUMS = "group,users,paid,paid_squared\nold,5000,50000,625000\nnew,5000,54000,708200\n"


@pytest.mark.parametrize("command", ["analyze", "run"])
def test_a_count_beside_a_reward_has_several_meanings(cli, command):
    flags = "--arm model --reward pass_rate --count n --bounds 0 100"
    status, _, err = cli(f"{command} log.csv {flags}", RATES)
    assert status == 2
    assert re.search("--repeats n.*--mean pass_rate --count n.*--successes pass_rate", err)


def test_a_tally(cli):
    log = "arm,reward,count\na,1,90\na,2.5,300\na,3,900\nb,1,900\nb,2.5,300\nb,3,90\n"
    found = cli("analyze log.csv --repeats count --bounds 1 3 --json", log)[1]
    assert (found["counts"], found["stopped"]) == ([1290, 1290], True)


def test_successes(cli):
    _, found, _ = cli("analyze log.csv --arm page --successes clicks --trials views --json", CLICKS)
    expected = SequentialTest(family=Bernoulli()).fit(
        [0, 0, 1, 1], [1, 0, 1, 0], repeats=[1000, 49000, 600, 14400]
    )
    assert (found["best_arm"], found["means"]) == ("new", [0.02, 0.04])
    assert found["statistic"] == pytest.approx(expected.statistic_)
    assert cli("run log.csv --arm page --successes clicks --trials views --json", CLICKS)[0] == 0


def test_means_plan_and_plot(cli, tmp_path):
    flags = "--arm model --mean pass_rate --count n --bounds 0 100 --next 50 --plot p.png"
    _, found, _ = cli(f"analyze log.csv {flags} --json", RATES)
    assert (found["stopped"], found["candidates"]) == (False, ["fir", "oak"])
    assert (found["next"]["yew"], sum(found["next"].values())) == (0, 50)
    assert "the mean 'pass_rate' of 'n' results" in found["reading"]
    assert (tmp_path / "p.png").exists()


def test_sums(cli):
    command = "analyze log.csv --arm group --sum paid --count users --bounds 0 100 --json"
    assert not cli(command, SUMS)[1]["stopped"]
    found = cli(f"{command} --sum-squares paid_squared", SUMS)[1]
    sd = (25 * 5000 / 4999) ** 0.5
    exact = SequentialTest(family=Bounded(0, 100)).fit_summary(
        [0, 1], [10, 10.8], counts=[5000] * 2, sds=[sd] * 2
    )
    assert found["stopped"]
    assert 0.99 * exact.statistic_ < found["statistic"] < exact.statistic_


def test_rounding_alone_can_withhold_a_verdict(cli):
    command = "analyze log.csv --mean m --count n --family bernoulli"
    assert "Only rounding" in cli(command, "arm,m,n\na,.10,200000\nb,.11,200000\n")[1]
    assert "Certified" in cli(command, "arm,m,n\na,.1000,200000\nb,.1100,200000\n")[1]


@pytest.mark.parametrize(
    ("log", "flags", "message"),
    [
        (
            "arm,m,n,stderr\na,1,9,.1\nb,2,9,.1\n",
            "--mean m --count n --sd stderr",
            "standard error",
        ),
        ("arm,m,n,s\na,1,9,8\nb,2,9,1\n", "--mean m --count n --sd s", "line 2: .* cannot have"),
        (
            "arm,t,n,q\na,40,9,8\nb,2,9,1\n",
            "--sum t --count n --sum-squares q",
            "line 2: no results",
        ),
        ("arm,s,n\na,1,9\nb,10,9\n", "--successes s --trials n", "line 3: .*swapped"),
        ("arm,s,n\na,1,9\nb,0.3,9\n", "--successes s --trials n", "line 3: .*whole number"),
        (
            "arm,s,n,day\na,1,9,1\nb,1,9,1\na,1,9,All\n",
            "--successes s --trials n",
            "line 4: .*totals",
        ),
    ],
)
def test_wrong_columns(cli, log, flags, message):
    status, _, err = cli(f"analyze log.csv --bounds 0 10 {flags}", log)
    assert (status, bool(re.search(message, err))) == (2, True), err


@pytest.mark.thorough(quick=1)
@pytest.mark.parametrize(
    "text", ["arm,reward\na,1\nb,0\n", '{"arm": "a", "reward": 1}\n{"arm": "b", "reward": 0}\n']
)
def test_standard_input(text):
    command = [sys.executable, "-P", "-m", "toptwo", "analyze", "-", "--bounds", "0", "1"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert "Undecided: a leads" in done.stdout
