import numpy as np
import pytest

import toptwo
from toptwo import SequentialTest, TopTwoIdentifier
from toptwo.families import Bernoulli, Bounded, Gaussian, Poisson

import reference
from helpers import ENVS, IDENTIFIERS, draw, fit_columns, make, observable, play

SHAPES = [
    lambda rng, n: rng.beta(*rng.uniform(0.1, 9, 2), n),
    lambda rng, n: 1.0 * (rng.random(n) < rng.random()),
    lambda rng, n: np.where(rng.random(n) < rng.random(), rng.random(), rng.integers(2)),
    lambda rng, n: rng.uniform(0.1, 0.9) + 0.01 * rng.random(n),
]


def summarize(rows, with_sds=True):
    sds = [np.std(row, ddof=1) if len(row) > 1 else np.nan for row in rows]
    return {
        "means": [np.mean(row) for row in rows],
        "counts": [len(row) for row in rows],
        "sds": sds if with_sds else None,
    }


@pytest.mark.thorough(quick=20)
@pytest.mark.parametrize("seed", range(150))
def test_a_summary_never_shows_more_than_its_rows(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = [10 * SHAPES[rng.integers(4)](rng, rng.choice([1, 2, 30, 900])) - 3 for _ in range(4)]
    labels = list("abab" if seed % 2 else "abcd")
    params = {
        "family": Bounded(-3, 7),
        "trust": "repeated_units",  # an arm's rows are of several shapes
        "epsilon": rng.choice([0, 0.3]),
        "stopping": str(rng.choice(["mixture", "glr"])),
        "direction": str(rng.choice(["maximize", "minimize"])),
    }
    raw = SequentialTest(**params).fit(
        np.repeat(labels, list(map(len, rows))), np.concatenate(rows)
    )
    test = SequentialTest(**params).fit_summary(labels, **summarize(rows, seed % 3))
    found = [(test.best_arm_, test.statistic_, test.stopped_, test.confidence_intervals())]
    digits, lines = rng.integers(4), ["arm,n,mean,sd,sum,squares"]
    for label, row in zip(labels, rows, strict=True):
        numbers = row.mean(), row.std(ddof=len(row) > 1), row.sum(), row @ row
        lines.append(f"{label},{len(row)}," + ",".join(f"{x:.{digits}f}" for x in numbers))
    (tmp_path / "t").write_text("\n".join(lines))
    written = [{"mean": "mean", "sd": "sd"}, {"sum": "sum", "sum_squares": "squares"}]
    for columns in written if params["stopping"] == "mixture" else ():  # the only rule of analyze
        each = toptwo.analyze(
            tmp_path / "t",
            **columns,
            count="n",
            family="bounded",
            bounds=(-3, 7),
            epsilon=params["epsilon"],
            minimize=params["direction"] == "minimize",
            trust=["repeated_units", "summaries"],
        )
        found.append((each.best_arm, each.statistic, each.stopped, each.confidence_intervals))
    raw_low, raw_high = raw.confidence_intervals().T
    for best, statistic, stopped, intervals in found:
        if best == raw.best_arm_:
            assert statistic <= raw.statistic_ + 1e-7
        elif not params["epsilon"]:
            assert not stopped
        assert raw.stopped_ or not stopped
        low, high = np.transpose(intervals)
        assert np.all((low <= raw_low + 1e-7) & (raw_high <= high + 1e-7))


def test_the_least_favourable_samples_lose_nothing():
    x, y = np.repeat([0, 0.7], [10, 90]), np.repeat([1, 0.3], [20, 180])
    found = SequentialTest().fit_summary([0, 1], **summarize([x, y]))
    assert found.statistic_ == pytest.approx(reference.mixture_statistic(Bounded(), x, y), abs=1e-7)
    x, y = np.repeat([0, 1], [10, 90]), np.repeat([0, 1], [80, 120])
    found = SequentialTest().fit_summary([0, 1], **summarize([x, y], with_sds=False))
    assert found.statistic_ == pytest.approx(reference.mixture_statistic(Bounded(), x, y), abs=1e-7)


@pytest.mark.parametrize("name", list(ENVS)[1:])
def test_one_parameter_families_need_only_the_mean(name):
    env, rng = ENVS[name], np.random.default_rng(0)
    rows = [draw(env, arm, 40, rng) for arm in "abca"]
    found = SequentialTest(family=env.family).fit_summary(list("abca"), **summarize(rows))
    raw = SequentialTest(family=env.family).fit(np.repeat(list("abca"), 40), np.concatenate(rows))
    assert observable(found) == observable(raw)


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_an_experiment_goes_on_from_summaries_and_is_saved(name, tmp_path):
    env, rng = ENVS["bounded"], np.random.default_rng(0)
    rows = summarize([draw(env, arm, 25, rng) for arm in "abc"])
    found = make(name, family=env.family).fit_summary(list("abc"), **rows)
    assert found.means_ == pytest.approx(rows["means"], abs=1e-14)
    play(found, env, 40)
    found.save(tmp_path / "t")
    loaded = toptwo.load(tmp_path / "t")
    assert observable(loaded) == observable(found)
    assert loaded.fit_stream(env, resume=True).best_arm_ == "b"


def test_later_results_count_in_full():
    x, y = np.repeat([0.0, 1], [10, 30]), np.repeat([0.0, 1], [20, 20])
    found = SequentialTest().fit_summary([0, 1], **summarize([x, y], with_sds=False))
    later = np.random.default_rng(0).random((2, 30))
    found.tell([0] * 30 + [1] * 30, later.ravel())
    expected = fit_columns([np.append(x, later[0]), np.append(y, later[1])])
    assert observable(found) == observable(expected)


def test_rates_given_as_repeats_warn():
    with pytest.warns(UserWarning, match="fit_summary"):
        TopTwoIdentifier().fit(["a", "b"], [0.031, 0.032], repeats=[9000, 9000])
    assert (
        not TopTwoIdentifier().fit_summary(["a", "b"], [0.031, 0.032], counts=[9000] * 2).stopped_
    )


@pytest.mark.parametrize(
    ("family", "change", "message"),
    [
        (Bounded(), {"means": [0.5, 50]}, "Entry 1, of arm 'b': .* cannot have the mean 50"),
        (Bounded(), {"means": [0.5, np.nan]}, "cannot have the mean nan"),
        (Bernoulli(), {"sds": [0.4, 0.6]}, "cannot have a standard deviation"),
        (Bounded(), {"sds": [0.4, -1]}, "sds must be at least 0"),
        (Bounded(), {"counts": [100, 1.5]}, "counts must be whole"),
        (Bounded(), {"counts": [100]}, "lengths must be equal"),
    ],
)
def test_impossible_rows(family, change, message):
    with pytest.raises(ValueError, match=message):
        SequentialTest(family=family).fit_summary(
            ["a", "b"], **{"means": [0.5, 0.5], "counts": [100, 100]} | change
        )


@pytest.mark.parametrize("family", [Poisson(), Gaussian(2)])
def test_a_spread_that_belies_the_family_warns(family):
    with pytest.warns(UserWarning, match="No certificate .* Arm 'b' has a standard dev"):
        SequentialTest(family=family).fit_summary(["a", "b"], [4, 5], counts=[900] * 2, sds=[2, 9])
