"""The table of what has a proof says just what `analyze` does."""

import itertools

import numpy as np
import pytest

from toptwo import analyze
from toptwo._model import proofs

DESIGNS = {"independent": {}, "items": {"paired_by": "item"}, "periods": {"period": "day"}}
METRICS = {
    "": {},
    "percent": {"epsilon": "1%"},
    "per": {"per": "size", "max_per": 1},
    "balance": {"balance": "task"},
    "covariate": {"covariate": "before"},
}
FAMILIES = {
    "bounded": {"bounds": (0, 9)},
    "gaussian": {"family": "gaussian"},
    "sigma": {"family": "gaussian", "sigma": 3},
    "poisson": {"family": "poisson"},
    "exponential": {"family": "exponential"},
    "median": {"quantile": 0.5},
    "quantile": {"quantile": 0.9},
}
GOALS = {
    "best": {},
    "top": {"top": 2},
    "control": {"control": "a"},
    "beat": {"beat": 4},
    "cheapest": {"cheapest": True, "prices": {"a": 1, "b": 2, "c": 3}},
}


def table():
    rng, rows = np.random.default_rng(0), np.arange(24)
    numbers = {name: rng.integers(1, 9, 24) for name in ("reward", "before")}
    labels = {"arm": list("abc") * 8, "item": rows // 3, "day": rows // 12, "task": rows // 12}
    return numbers | labels | {"size": np.ones(24)}


@pytest.mark.filterwarnings("ignore::toptwo.AssumptionWarning")
@pytest.mark.parametrize("design", DESIGNS)
def test_a_combination_is_answered_or_refused_as_the_table_says(design):
    n_answered = 0
    for metric, family, goal in itertools.product(METRICS, FAMILIES, GOALS):
        options = DESIGNS[design] | METRICS[metric] | FAMILIES[family] | GOALS[goal]
        if goal == "cheapest":
            options["within"] = "5%" if metric == "percent" else 1
        if (limit := proofs.limit_on({"new", design, metric, family, goal})) is None:
            assert analyze(table(), **options).n_samples == 24
            n_answered += 1
        else:
            with pytest.raises(ValueError, match=".") as refusal:
                analyze(table(), **options)
            assert limit.remedy.split("{")[0] in str(refusal.value)
    assert n_answered >= 7


def test_each_limit_can_apply_and_uses_known_words():
    known = proofs.DESIGNS | proofs.GOALS | proofs.FAMILIES | proofs.OTHERS
    for limit in proofs.LIMITS:
        assert set().union(*limit.sets) <= known
        assert any(proofs.limit_on(set(each)) is limit for each in itertools.product(*limit.sets))


def test_a_margin_in_percent_does_not_depend_on_the_results_units():
    rows = table()
    small = rows | {"reward": rows["reward"] / 1000}
    usual = analyze(rows, bounds=(0, 9), control="a", within="50%")
    found = analyze(small, bounds=(0, 0.009), control="a", within="50%")
    assert np.array(found.relative_margins[1:]) == pytest.approx(
        np.array(usual.relative_margins[1:]), rel=1e-3
    )


def test_a_margin_of_0_percent_leaves_epsilon_in_the_results_units():
    options = {"bounds": (0, 9), "control": "a", "epsilon": 6}
    found, plain = analyze(table(), **options, within="0%"), analyze(table(), **options)
    assert (found.statistic, found.margins) == (plain.statistic, plain.margins)


@pytest.mark.filterwarnings("ignore::toptwo.AssumptionWarning")
def test_a_safe_reading_keeps_the_covariate_as_its_remedy_does():
    rng = np.random.default_rng(0)
    arms, habits = np.arange(600) % 2, rng.random(600)
    users = np.repeat(np.arange(600), 4)
    rows = {"arm": arms[users], "user": users, "before": habits[users]}
    rows["reward"] = 0.9 * habits[users] + 0.045 * arms[users] + 0.05 * rng.random(2400)
    options = {"bounds": (0, 1), "control": 0}
    assert not analyze(rows, **options, unit="user").stopped
    assert analyze(rows, **options, unit="user", covariate="before").stopped
    doubted = analyze(rows, **options, covariate="before")
    assert doubted.stopped
    assert [each["kind"] for each in doubted.warnings] == ["repeated_units"]
