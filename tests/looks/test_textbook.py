"""Where a textbook has the same test, `final` gives its p-value and its interval."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from toptwo import analyze

GAUSSIAN = {"family": "gaussian", "final": True}


def table(*columns):
    rows = [(arm, item, x) for arm, own in enumerate(columns) for item, x in enumerate(own)]
    return pd.DataFrame(rows, columns=["arm", "item", "reward"])


def assert_agrees(found, test, n_claims=1):
    """`test` is SciPy's two-sided result for arm 1."""
    assert found.p_value == pytest.approx(n_claims * test.pvalue / 2, rel=1e-9)
    interval = test.confidence_interval(1 - 2 * found.delta / n_claims)
    assert found.margins[-1] == pytest.approx(list(interval), rel=1e-8)


@pytest.fixture
def samples():
    rng = np.random.default_rng(0)
    return rng.normal(0, 1, 12), rng.normal(1.5, 1.3, 12)


def test_welch(samples):
    old, new = samples[0], samples[1][:7]
    found = analyze(table(old, new).drop(columns="item"), control=0, **GAUSSIAN)
    assert_agrees(found, stats.ttest_ind(new, old, equal_var=False))
    assert not found.guarantee
    assert "Welch's test is approximate" in str(found)


def test_a_common_variance(samples):
    old, new = samples[0], samples[1][:7]
    found = analyze(table(old, new).drop(columns="item"), control=0, sigma="common", **GAUSSIAN)
    assert_agrees(found, stats.ttest_ind(new, old))
    assert found.guarantee


def test_summaries(samples):
    old, new = samples
    rows = {"arm": [0, 1], "m": [old.mean(), new.mean()], "s": [old.std(ddof=1), new.std(ddof=1)]}
    found = analyze(rows | {"n": [12, 12]}, mean="m", sd="s", count="n", control=0, **GAUSSIAN)
    assert_agrees(found, stats.ttest_ind(new, old, equal_var=False))


def test_pairs_and_one_sample(samples):
    old, new = samples
    found = analyze(table(old, new), control=0, paired_by="item", **GAUSSIAN)
    assert_agrees(found, stats.ttest_rel(new, old))
    assert_agrees(analyze(table(new), beat=0.5, **GAUSSIAN), stats.ttest_1samp(new - 0.5, 0))


def test_a_known_sigma(samples):
    old, new = samples
    found = analyze(table(old, new).drop(columns="item"), sigma=1.5, minimize=True, **GAUSSIAN)
    z = (new.mean() - old.mean()) / (1.5 * (2 / 12) ** 0.5)
    assert found.p_value == pytest.approx(stats.norm.sf(z), rel=1e-9)


@pytest.mark.filterwarnings("ignore::toptwo.AssumptionWarning")
@pytest.mark.parametrize("lost", [[], [1, 8, 9, 20]])
def test_blocks_agree_with_least_squares(lost):
    rng = np.random.default_rng(1)
    plots = table(*(rng.normal(np.arange(4)[:, None], 0.5, (4, 6)) + rng.normal(0, 3, 6))).drop(
        lost
    )
    design = pd.get_dummies(plots[["arm", "item"]].astype(str), dtype=float).drop(columns="arm_0")
    effects, (scatter,), *_ = np.linalg.lstsq(design, plots.reward, rcond=None)
    freedom = len(plots) - design.shape[1]
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * scatter / freedom)[:3]
    reaches = stats.t.isf(0.01 / 3, freedom) * errors

    found = analyze(plots, control=0, paired_by="item", sigma="common", trust="gaps", **GAUSSIAN)
    expected = np.column_stack([effects[:3] - reaches, effects[:3] + reaches])
    assert np.array(found.margins[1:]) == pytest.approx(expected)
    assert found.p_value == pytest.approx(3 * stats.t.sf(min(effects[:3] / errors), freedom))


def test_a_rate_has_the_interval_of_clopper_and_pearson():
    found = analyze(
        {"arm": [0], "k": [17], "n": [60]}, successes="k", trials="n", beat=0.1, final=True
    )
    assert found.p_value == pytest.approx(stats.binom.sf(16, 60, 0.1), rel=1e-8)
    low, high = stats.binomtest(17, 60).proportion_ci(0.99)
    assert found.confidence_intervals[0] == pytest.approx([low, high], rel=1e-6)
    assert found.confidence_intervals[0][0] <= low < high <= found.confidence_intervals[0][1]


@pytest.mark.parametrize("family", [{"bounds": (0, 1)}, {"quantile": 0.5}])
def test_pairs_of_0_and_1_give_the_exact_test_of_mcnemar(family):
    old, new = np.repeat([[0, 1], [1, 0], [1, 1]], [14, 4, 30], axis=0).T
    found = analyze(table(old, new), paired_by="item", final=True, **family)
    assert found.p_value == pytest.approx(stats.binom.sf(13, 18, 0.5), rel=1e-8)


def test_votes_give_the_sign_test():
    votes = [("a", "b", "a")] * 10 + [("b", "a", "a")] * 10 + [("a", "b", "b"), ("b", "a", "b")] * 3
    votes = pd.DataFrame([*votes, ("a", "b", "tie")], columns=["left", "right", "winner"])
    found = analyze(votes, versus=("left", "right"), final=True)
    assert found.p_value == pytest.approx(stats.binom.sf(19, 26, 0.5), rel=1e-8)


def test_a_median_lies_between_two_order_statistics():
    scores = np.arange(1.0, 31)
    found = analyze(table(scores, scores + 1), paired_by="item", quantile=0.5, final=True)
    rank = int(stats.binom.ppf(0.01 / 4, 30, 0.5))
    assert found.confidence_intervals[0] == [rank, 31 - rank]


def test_large_rates_are_close_to_the_score_test():
    cats = {"arm": [30, 40], "kept": [8502, 8279], "players": [44_700, 45_489]}
    found = analyze(cats, successes="kept", trials="players", final=True)
    rows = [[8502, 44_700 - 8502], [8279, 45_489 - 8279]]
    textbook = stats.chi2_contingency(rows, correction=False).pvalue / 2
    assert textbook < found.p_value < 1.1 * textbook
