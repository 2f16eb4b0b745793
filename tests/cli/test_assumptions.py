"""Files that break an assumption get no false certificate, and sound ones no false alarm."""

import numpy as np
import pytest

from toptwo import AssumptionWarning, PeriodRace, SequentialTest
from toptwo.families import Gaussian

import exports
from exports import COUNTS, analyze, as_csv, kinds, verdicts


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.slow
@pytest.mark.parametrize("name", exports.UNSOUND)
def test_equal_arms_are_seldom_told_apart(name):
    assert sum(each["stopped"] for each in verdicts(*exports.UNSOUND[name], 40)) <= 2


@pytest.mark.slow
@pytest.mark.parametrize("name", exports.SOUND)
def test_sound_tables_get_no_warning(name):
    assert not any(each["warnings"] for each in verdicts(*exports.SOUND[name], 25))


@pytest.mark.parametrize("order", [1, -1])
def test_running_totals(order, rng):
    header, *rows = exports.days(rng, (0.1, 0.106), is_running=True).splitlines(keepends=True)
    text, last = header + "".join(rows[::order]), header + "".join(rows[-2:][::order])
    assert analyze(text, f"{COUNTS} --no-cumulative")["stopped"]  # wrongly, but as was asked
    undeclared, expected = analyze(text, COUNTS), analyze(last, COUNTS)
    assert (undeclared["stopped"], kinds(undeclared)) == (False, ["cumulative"])
    assert (undeclared["accepted"], len(undeclared["candidates"])) == ([], 2)
    for flags in "--cumulative", "--cumulative --period date":
        found = analyze(text, f"{COUNTS} {flags}")
        assert (found["counts"], found["warnings"]) == (expected["counts"], [])
        assert found["means"] == pytest.approx(expected["means"])


@pytest.mark.parametrize("cls", [SequentialTest, PeriodRace])
def test_running_totals_from_python(cls, rng):
    _, *lines = exports.days(rng, (0.1, 0.106), is_running=True).splitlines()
    last = np.array([line.split(",")[2:] for line in lines[-2:]], float)
    if cls is PeriodRace:  # whose dates give the order
        rng.shuffle(lines)
    dates, arms, *numbers = np.transpose([line.split(",") for line in lines])
    visitors, orders = np.array(numbers, float)
    rows = {"X": arms, "means": orders / visitors, "counts": visitors, "arms": ["old", "new"]}
    rows |= {"periods": dates} if cls is PeriodRace else {}
    assert cls().fit_summary(**rows, cumulative=False).stopped_  # wrongly, but as was asked
    with pytest.warns(AssumptionWarning, match="running totals"):
        assert not cls().fit_summary(**rows).stopped_
    declared = cls().fit_summary(**rows, cumulative=True)
    assert declared.counts_.tolist() == last[:, 0].tolist()
    assert declared.means_ == pytest.approx(last[:, 1] / last[:, 0])


def test_totals_whose_successes_fall_are_refused(cli):
    text = "day,variant,visitors,orders\n1,a,10,5\n1,b,10,5\n2,a,20,4\n2,b,20,9\n"
    status, _, err = cli(f"analyze log.csv {COUNTS} --cumulative --period day", text)
    assert status == 2
    assert "running total" in err


def test_a_ramp_keeps_its_certificate_when_declared(rng):
    found = analyze(exports.ramp(rng), f"{COUNTS} --no-cumulative")
    assert (found["stopped"], found["warnings"]) == (True, [])


def test_repeated_units(rng, cli):
    text = exports.page_views(rng)
    assert kinds(analyze(text, "--bounds 0 1")) == ["repeated_units"]
    assert kinds(analyze(text.replace("user_id", "who"), "--bounds 0 1")) == ["repeated_units"]
    found = analyze(text, "--bounds 0 1 --unit user_id")
    assert (found["counts"], found["warnings"]) == ([20, 20], [])
    assert "--paired-by" in cli("analyze log.csv --bounds 0 1 --unit user_id", text + "u0,b,1\n")[2]


def test_a_units_rows_are_averaged_before_the_arms():
    text = as_csv("user arm reward", [(1, "a", 1)] * 3 + [(2, "a", 0), (3, "b", 0), (3, "b", 0.5)])
    assert analyze(text, "--bounds 0 1 --unit user")["means"] == [0.5, 0.25]


def test_a_wrong_split_withholds_the_certificate(rng, cli):
    text = exports.visitors_lost(rng, 100_000)
    assert analyze(text, COUNTS)["stopped"]
    status, out, _ = cli(f"analyze log.csv {COUNTS} --split old=50 new=50 --require new", text)
    decision = out.splitlines()[0]
    assert status == 3
    assert "withheld" in decision
    assert "Arm 'new' has 44.9% of the results" in decision


@pytest.mark.parametrize("cls", [SequentialTest, PeriodRace])
def test_a_wrong_split_in_python(cls):
    live = cls(split={"a": 1, "b": 1})
    arms, rewards = ["a"] * 3000 + ["b"] * 2000, [0, 0, 1] * 1000 + [0, 1] * 1000
    assert cls().partial_fit(arms, rewards).stopped_
    with pytest.warns(AssumptionWarning) as caught:
        live.partial_fit(arms, rewards)
    assert [each.message.kind for each in caught] == ["split"]
    assert (live.stopped_, live.accepted_, live.candidates_) == (False, [], ["a", "b"])


def test_an_arm_stopped_on_purpose_is_no_wrong_split():
    live = SequentialTest(split={"a": 1, "b": 1, "c": 1}, arm_limit=3).start(["a", "b", "c"])
    live.tell(list("abc") * 200, [0, 1, 0, 1, 0, 1] * 100)
    live.retire("c")
    live.tell(list("ab") * 2000, [0, 1, 1, 1] * 1000)
    assert live.stopped_


@pytest.mark.parametrize("order", ["as written", "by arm", "shuffled"])
def test_a_fallback_model_is_noticed_in_any_order(order, rng):
    main = rng.integers(2, size=80)
    rows = [(f"q{i}", "main", score) for i, score in enumerate(main)]
    rows += [(f"q{i}", "backup", rng.integers(2)) for i in np.flatnonzero(main == 0)]
    if order != "by arm":
        rows = rng.permutation(rows) if order == "shuffled" else sorted(rows)
    found = analyze(as_csv("question arm reward", rows), "--bounds 0 1 --paired-by question")
    assert kinds(found) == ["gaps"]


def test_equal_scores_are_no_evidence():
    text = as_csv("split a b", [(n, 0.9, 0.9) for n in range(6)])
    found = analyze(text, "--wide --paired-by split --family gaussian --epsilon 0.001")
    assert (found["stopped"], kinds(found)) == (False, ["ties"])
    with pytest.warns(AssumptionWarning, match="are equal"):
        assert not SequentialTest(family=Gaussian()).fit(list("ab" * 9), [12, 13] * 9).stopped_


def test_a_file_given_twice_under_two_names(cli, tmp_path, rng):
    (tmp_path / "copy.csv").write_text(text := "variant,visitors,orders\na,5000,500\nb,5000,600\n")
    found = cli(f"analyze log.csv copy.csv {COUNTS} --json", text)[1]
    assert (found["stopped"], kinds(found)) == (False, ["duplicate_file"])
