"""The verdict for each arm: what it says, that every form of it agrees, and that it is true."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest

from toptwo import TopTwoIdentifier, analyze

pytestmark = pytest.mark.filterwarnings("ignore::toptwo.AssumptionWarning")
COUNTS = {"successes": "k", "trials": "n"}


def counts(n=20_000, **rates):
    return {"arm": list(rates), "n": [n] * len(rates), "k": [round(n * x) for x in rates.values()]}


def users(seed=0, n_users=9000, rates=(0.2, 0.3, 0.1)):
    rng, arms = np.random.default_rng(seed), np.arange(n_users) % len(rates)
    columns = {
        "variant": np.array(list("ABC"))[arms],
        "bought": rng.random(n_users) < np.take(rates, arms),
        "clicked": rng.random(n_users) < 0.5,
        "seconds": rng.uniform(1, 3, n_users),
        "land": rng.choice(["UK", "FR"], n_users),
        "day": pd.Timestamp("2026-03-01") + pd.to_timedelta(rng.integers(9, size=n_users), "D"),
    }
    return pd.DataFrame(columns)


METRICS = {
    "sales": {"reward": "bought"},
    "speed": {"reward": "seconds", "bounds": (0, 3), "minimize": True, "within": "10%"},
}


@pytest.mark.parametrize(
    ("options", "verdicts"),
    [
        ({}, ["control", "better", "worse", "open"]),
        ({"minimize": True}, ["control", "worse", "better", "open"]),
        ({"within": 0.1}, ["control", "better", "no worse", "no worse"]),
        ({"within": 0.05}, ["control", "better", "worse", "no worse"]),
        ({"epsilon": 0.03}, ["control", "better", "worse", "no gain"]),
        ({"split": dict(zip("abcd", [5, 1, 1, 1], strict=True))}, ["control", *["open"] * 3]),
    ],
)
def test_each_arm_gets_the_first_word_that_fits(options, verdicts):
    found = analyze(counts(a=0.3, b=0.35, c=0.25, d=0.3), **COUNTS, control="a", **options)
    assert found.verdicts == verdicts


@pytest.mark.parametrize(
    ("scores", "options"),
    [
        ([[1, 0, 1], [0, 1, 1]], {}),
        ([[0, 1, 1, 0] * 3, [1, 0, 0, 1] * 3, [1, 0] * 5], {}),
        ([[1, 2, 3, 4], [5, 9, 2, 3]], {"quantile": 0.5}),
        ([[0.1, 0.2, -0.3], [0.3, -0.1, -0.2]], {"bounds": (-1, 1)}),
    ],
)
def test_an_exact_tie_is_not_called_worse(scores, options):
    rows = [(arm, *each) for arm, own in enumerate(scores) for each in enumerate(own)]
    rows = pd.DataFrame(rows, columns=["arm", "item", "reward"])
    found = analyze(rows, paired_by="item", population="finite", control=0, **options)
    assert found.verdicts[1] == "no gain"
    assert found.margins[1][0] <= 0 <= found.margins[1][1]


@pytest.mark.parametrize("look", [{}, {"final": True}], ids=str)
@pytest.mark.parametrize("design", [{}, {"paired_by": "item"}], ids=str)
def test_a_lift_may_be_below_100_percent_if_a_mean_may_be_negative(design, look):
    noise = np.random.default_rng(0).normal(size=(2, 100))
    results = noise - noise.mean(axis=1, keepdims=True) + [[5], [0.01]]
    rows = {"arm": np.repeat([0, 1], 100), "item": [*range(100)] * 2, "reward": results.ravel()}
    found = analyze(rows, family="gaussian", control=0, **design, **look)
    assert found.to_frame()["lift_low"][1] < -1.02


@pytest.mark.parametrize("rate", [0.1, 0.105, 0.13, 0.07])
@pytest.mark.parametrize(
    "options", [{"control": "A"}, {}, {"control": "A", "final": True}], ids=str
)
def test_the_report_of_a_plain_test_is_short(rate, options):
    rows = users(n_users=20_000, rates=(0.1, rate)).rename(columns={"bought": "converted"})
    lines = str(analyze(rows, "variant", "converted", **options)).splitlines()
    assert len(lines) <= 10
    assert max(map(len, lines)) <= 100
    assert not re.search("evidence|threshold", " ".join(lines))


def test_a_report_tells_a_lift_from_points_and_samples_from_successes():
    def report(**rates):
        return str(analyze(counts(**rates), **COUNTS, control="a"))

    assert "20.0% (6.00 points) higher" in report(a=0.3, b=0.36)
    assert "than a. The percentages are relative." in report(a=0.3, b=0.3)
    assert "A lift is relative" in report(a=0.3, b=0.36, c=0.2)
    assert "The samples are the total of the column 'n'." in report(a=0.3, b=0.36)


@pytest.mark.parametrize(
    ("options", "is_named"),
    [
        ({}, True),
        ({"by": "land"}, True),
        ({"metrics": {"sales": {}}}, True),
        ({"epsilon": 0.5}, False),  # certified
        ({"final": True}, False),
        ({"next": 10}, False),  # which `final` refuses
        ({"period": "day"}, False),  # which `final` does not help
    ],
)
def test_an_undecided_report_names_final_where_that_could_help(options, is_named):
    rows = users(n_users=600, rates=(0.3, 0.3))
    found = analyze(rows, "variant", "bought", control="A", **options)
    assert ("Was the size fixed beforehand? See final=True." in str(found)) == is_named


def test_an_open_verdict_says_what_has_been_excluded():
    found = analyze(counts(a=0.3, b=0.305), **COUNTS, control="a")
    words = re.match(r"Undecided: b is between (.*)% worse and (.*)% better than a", str(found))
    low, high = found.relative_margins[1]
    assert 0 <= float(words[1]) + 100 * low < 0.1
    assert 0 <= float(words[2]) - 100 * high < 0.1


@pytest.mark.parametrize(
    "look", [{}, {"final": True}, {"final": True, "planned_end": True}], ids=str
)
@pytest.mark.parametrize(
    "design", [{}, {"period": "day"}, {"covariate": "clicked"}, {"paired_by": "item"}], ids=str
)
def test_a_lifts_interval_ends_where_a_margin_in_percent_would_pass(design, look):
    rows = users(n_users=2000, rates=(0.5, 0.5)).assign(item=np.arange(2000) // 2)
    options = {"arm": "variant", "reward": "bought", "control": "A", **design, **look}
    plain = analyze(rows, **options)
    low = plain.relative_margins[1][0]
    for factor, passes in (1.002, True), (0.998, False):
        found = analyze(rows, **options, within=f"{-100 * low * factor:.6f}%")
        assert (found.verdicts[1] == "no worse") == passes
        assert found.margins[1] == pytest.approx(plain.margins[1], rel=1e-3)


def test_the_headline_names_each_winner_and_loser_in_each_metric_and_group():
    options = {"arm": "variant", "control": "A"}
    assert str(analyze(users(), **options, metrics=METRICS)).splitlines()[0] == (
        "Ship B: certified on every metric. B is better on sales, and less than 10% worse "
        "on speed. C is less than 10% worse on speed, and worse on sales."
    )
    headline = str(analyze(users(n_users=30_000), **options, reward="bought", by="land"))
    assert re.match(r".* B is better in (UK, FR|FR, UK). C is worse in (UK, FR|FR, UK).", headline)


def test_groups_and_metrics_share_delta_and_have_the_columns_of_one():
    rows, options = users(n_users=30_000), {"arm": "variant", "control": "A"}
    found = analyze(rows, **options, metrics=METRICS, by="land", require="B")
    alone = analyze(rows, **options, **METRICS["speed"], where={"land": "UK"}, delta=0.0025)
    frame = found.to_frame()
    assert frame.index.names == ["land", "metric", "arm"]
    pd.testing.assert_frame_equal(
        frame.sort_index().loc["UK", "speed"], alone.to_frame().sort_index()
    )
    assert (found.stopped, found.answer, found.exit_status) == (True, ["B"], 0)
    assert set(re.findall(r"([\d.]+%) interval", str(found))) == {"98%"}


def test_a_metric_that_is_only_shown_has_no_say_and_takes_no_delta():
    options = {"arm": "variant", "control": "A", "require": "B"}
    shown = {"skips": {"reward": "bought", "minimize": True, "show_only": True}}
    found, expected = (analyze(users(), **options, metrics=METRICS | x) for x in (shown, {}))
    assert (found.answer, found.stopped, found.exit_status) == (["B"], True, 0)
    assert [each.to_dict() for each in found.groups[:2]] == expected.to_dict()["groups"]
    assert (found.groups[2].show_only, found.groups[2].verdicts[1]) == (True, "worse")
    assert "skips" not in str(found).splitlines()[0]
    with pytest.raises(ValueError, match="none is left to decide"):
        analyze(users(), **options, metrics=shown)


def test_better_worse_and_open_differ_by_colour_and_by_word(tmp_path):
    found = analyze(counts(a=0.3, b=0.35, c=0.25, d=0.3), **COUNTS, control="a")
    found.report().save(tmp_path / "r.md")
    marks = (
        (found._repr_html_(), r'class="word (\w+)"><span>(\w+)'),
        ((tmp_path / "r.md").read_text("utf-8"), r"\| (\S) (\w+) \|\n"),
        (format(found.report(), "colour"), r"\x1b\[(\d+)m(\w+)"),
    )
    for text, pattern in marks:
        colours = {word: colour for colour, word in re.findall(pattern, text)}
        assert len({colours[word] for word in ("better", "worse", "open")}) == 3
    bars = dict(re.findall(r"^(\w) .*% +([-|+o ]+?) +\w+$", str(found), re.MULTILINE))
    assert (bars["b"][0], bars["c"][-1], "|" in bars["d"]) == ("|", "|", False)


def test_the_chart_over_time_has_the_intervals_that_each_day_would_have_given():
    rows, options = users(rates=(0.2, 0.3)), {"arm": "variant", "reward": "bought", "control": "A"}
    found, expected = analyze(rows, **options), analyze(rows[rows.day <= "2026-03-05"], **options)
    rows["day"] = rows["day"].to_numpy()[::-1]  # which must not reach the chart
    page = pickle.loads(pickle.dumps(found))._repr_html_()
    band = np.array(
        [x.split(",") for x in re.search('polygon points="(.*?)"', page)[1].split()], float
    )
    (top, high), (bottom, low) = zip(band[[8, 9], 1], found.relative_margins[1][::-1], strict=True)
    lifts = low + (band[[13, 4], 1] - bottom) * (high - low) / (top - bottom)
    assert lifts == pytest.approx(expected.relative_margins[expected.arms.index("B")], abs=2e-3)
    assert "polygon" not in analyze(rows.drop(columns="day"), **options)._repr_html_()


@pytest.mark.slow
@pytest.mark.parametrize("look", [{}, {"final": True}], ids=str)
@pytest.mark.parametrize("family", [{"bounds": (0, 9)}, {"family": "gaussian"}], ids=str)
def test_intervals_cover_and_verdicts_err_as_the_report_says(family, look):
    means, delta, n_runs = np.array([5.0, 5.0, 5.2]), 0.1, 120
    n_missed, n_wrong = np.zeros(2), np.zeros(2)
    for seed in range(n_runs):
        rng, arms = np.random.default_rng(seed), np.arange(450) % 3
        rows = {"arm": arms, "reward": means[arms] + rng.uniform(-3.5, 3.5, 450)}
        found = analyze(rows, control=0, delta=delta, **family, **look)
        bounds = np.array([found.margins[1:], found.relative_margins[1:]], float)
        truth = np.array([means[1:] - 5, means[1:] / 5 - 1])
        n_missed += ((truth < bounds[..., 0]) | (truth > bounds[..., 1])).any(axis=1)
        n_wrong += [found.verdicts[1] == "better", "worse" in found.verdicts]
    assert np.all(n_missed <= 2 * delta * n_runs)
    assert np.all(n_wrong <= delta * n_runs)
    assert n_missed.all() or not look  # so the test can see a miss


@pytest.mark.parametrize("final", [False, True])
def test_a_safe_reading_widens_the_lift_but_not_past_what_is_possible(final):
    runs = np.repeat([1, 20, 2, 1, 2, 17, 18, 1, 2, 19, 1, 2], 20)
    table = {"arm": ["a"] * 120 + ["b"] * 120, "reward": runs}
    found = analyze(table, bounds=(0, 25), control="a", final=final)
    assert [each["kind"] for each in found.warnings] == ["repeated_units"]
    assert found.relative_margins[1][0] == found.lifts[1][0] == -1
    assert "wide enough to allow for what the warning describes" in str(found)


def test_results_after_the_stop_are_not_taken_for_a_covariate():
    found = TopTwoIdentifier().start(["a", "b"])
    found.tell(["a", "b"] * 20, [0.8, 0.3] * 20)
    found.tell(["a"] * 60, [0.0] * 60)
    text = str(found.report())
    assert re.search(r"at the stop +mean.*\na +80 .* 0\.80+ +0\.20+ ", text)
    assert "60 samples came after the stop" in text
    assert "It rests on 40 samples" in text
    assert "covariate" not in text


def test_the_header_of_a_frame_has_no_row_number():
    with pytest.raises(ValueError, match=r"^The frame: what does the column 'count' count"):
        analyze({"arm": ["a", "b"], "reward": [1, 0], "count": [3, 4]})


def test_an_arm_at_the_margin_is_neither_settled_nor_level_with_the_control():
    text = str(analyze(counts(100_000, a=0.8, b=0.78), **COUNTS, control="a", within=0.02))
    assert text.startswith("Undecided: b is worse than a, though perhaps by less than 0.02.")
    assert "right at the margin" in text
    assert "level" not in text


def test_the_columns_of_a_wide_mapping_may_differ_in_length():
    columns = {"a": [0, 1, 1] * 50, "b": np.array([0, 0, 1] * 20)}
    found = analyze(columns, wide=True)
    assert (found.counts, found.warnings) == ([150, 60], [])
    assert found.means == pytest.approx([2 / 3, 1 / 3])
    with pytest.raises(ValueError, match="must be of one length"):
        analyze({**columns, "item": range(150)}, wide=True, paired_by="item")


def test_a_headline_does_not_say_that_a_time_is_at_most_100_percent_lower():
    rounds = {"old": [1, 1.2, 1.3, 1], "new": [1.1, 1.1, 1.2, 1.05], "round": range(4)}
    options = {"paired_by": "round", "quantile": 0.5, "minimize": True, "within": "3%"}
    text = str(analyze(rounds, wide=True, control="old", **options))
    assert text.startswith("Undecided: new is still open.")
