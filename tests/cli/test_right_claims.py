"""Tables on which a careless reading would certify something false."""

import re

import numpy as np
import pytest

from exports import COUNTS, as_csv

TOTALS = [
    (f"2026-05-0{day}", arm, system, day * (5000 + ((arm == "a") == (system == "web"))), day * won)
    for day in (1, 2, 3)
    for arm in "ab"
    for system, won in [("web", 400), ("app", 100)]
]


@pytest.mark.parametrize("flags", ["", "--period date"])
def test_each_segment_has_running_totals_of_its_own(cli, flags):
    log = as_csv("date variant system visitors orders", TOTALS)
    found = cli(f"analyze log.csv {COUNTS} --cumulative {flags} --json", log)[1]
    assert (found["counts"], found["stopped"]) == ([30003, 30003], False)
    assert found["means"] == pytest.approx([1500 / 30003] * 2)


def test_segments_with_no_dates_are_asked_about(cli):
    log = as_csv("variant system visitors orders", [row[1:] for row in TOTALS])
    assert "'system'" in cli(f"analyze log.csv {COUNTS} --cumulative", log)[2]


def test_a_running_total_that_starts_late_is_no_single_period(cli):
    log = "variant,day,orders,visitors\na,1,450,900\na,2,500,1800\nb,2,500,1800\n"
    text = cli(f"analyze log.csv {COUNTS} --cumulative --period day", log)[1]
    assert text.startswith("Undecided")
    assert "Left out 1 row" in text


def test_a_claim_on_wins_speaks_of_no_median(cli):
    rows = [(n, 10 + n + 60 * (n % 6 == 0), 10.1 + n) for n in range(60)]
    command = "analyze log.csv --wide --paired-by task --quantile 0.5 --minimize"
    for flags in "", "--control elm":
        text = cli(f"{command} {flags}", log := as_csv("task oak elm", rows))[1]
        assert re.search(r"oak was lower than .*elm\)? on 50 of 60 items", text)
        assert not re.search("median|lift|cut of|best guess", text)
        assert cli(f"{command} {flags} --json", log)[1]["lifts"] is None


def test_an_arm_that_was_not_chosen_is_not_ruled_out(cli):
    log = "variant,orders,visitors\nA,6000,9000\nB,5000,9000\nC,5001,9000\nD,9,9000\n"
    command = f"analyze log.csv {COUNTS} --top 2 --epsilon 0.05"
    found = cli(f"{command} --json", log)[1]
    assert found["statuses"] == ["certified", "not ruled out", "certified", "ruled out"]
    assert found["candidates"] == ["A", "B", "C"]
    assert [cli(f"{command} --require {arm}", log)[0] for arm in "ABCD"] == [0, 3, 0, 1]


def test_several_columns_name_an_arm(cli):
    log = "model,rate,reward\nwide,0.1,0.2\nwide,0.01,0.9\ndeep,0.1,0.5\nwide,0.01,0.7\n"
    assert "given twice" in cli("analyze log.csv --bounds 0 1 --arm model --arm rate", log)[2]
    found = cli("analyze log.csv --bounds 0 1 --arm model rate --json", log)[1]
    assert (found["arms"], found["counts"]) == (
        ["wide / 0.1", "wide / 0.01", "deep / 0.1"],
        [1, 2, 1],
    )
    assert "has no arm" in cli("analyze log.csv --bounds 0 1 --arm model rate", log + "x,,1\n")[2]


def test_a_total_that_is_marked_past_the_header_is_left_out(cli):
    log = "# Shop\n\nvariant,visitors,orders\n,2000,300,Grand total\nold,1000,100\nnew,1000,200\n"
    text = cli(f"analyze log.csv {COUNTS}", log)[1]
    assert text.startswith("Certified: variant new")
    assert "row of totals" in text


@pytest.mark.parametrize("flags", ["", "--by land"])
def test_the_report_counts_the_rows_that_it_left_out(cli, flags):
    log = "land,arm,reward\nuk,a,1\nuk,a,\nuk,b,0\nuk,b,NA\n"
    assert "Left out 2 rows" in cli(f"analyze log.csv --bounds 0 1 {flags}", log)[1]


@pytest.mark.parametrize("flag", ["--unit", "--paired-by"])
def test_results_are_clipped_before_they_are_averaged(cli, flag):
    other = "v" if flag == "--unit" else "u"
    log = f"who,arm,reward\nu,a,0\nu,a,100\n{other},b,4\n"
    command = f"analyze log.csv --bounds 0 10 --clip {flag} who"
    assert cli(f"{command} --json", log)[1]["means"] == [5, 4]
    assert "1 result counted as the nearest bound" in cli(command, log)[1]


def test_costs_do_not_move_the_evidence(cli):
    arms = [("a", 4, 1), ("b", 6, 900)]
    rows = [(arm, int(n % 10 < won), cost) for n in range(300) for arm, won, cost in arms]
    log = as_csv("arm reward usd", rows)
    plain, costed = (
        cli(f"analyze log.csv --bounds 0 1 {f} --json", log)[1] for f in ("", "--cost usd")
    )
    assert costed["statistic"] == plain["statistic"]


def test_a_small_batch_goes_to_the_best_arms_by_their_adjusted_estimates(cli):
    rng = np.random.default_rng(0)
    rows = [
        (f"v{arm:02}", site, round(20 * arm + 300 * site + rng.normal(0, 90)))
        for arm in range(30)
        for site in rng.choice(10, 2 if arm % 3 == 0 else 5, replace=False)
    ]
    flags = "--paired-by site --family gaussian --top 12 --next 12 --json"
    found = cli(f"analyze log.csv {flags}", as_csv("arm site reward", rows))[1]
    best = sorted(np.array(found["arms"])[np.argsort(found["estimates"])[-12:]])
    assert found["answer"] == best == [arm for arm, n in found["next"].items() if n]
