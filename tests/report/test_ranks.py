"""Rank ranges. tests/truth.py checks their level in every design."""

import numpy as np
import pytest

import toptwo
from toptwo import PairedRace, SequentialTest
from toptwo.families import Bernoulli, Quantile

from helpers import private


def test_a_paired_logs_ranks_are_those_of_every_pairs_own_test():
    scores = np.random.default_rng(0).random((300, 9)) * 0.6 + np.linspace(0, 0.4, 9)
    items, arms = np.indices(scores.shape).reshape(2, -1)
    race = PairedRace(delta=1e-4).fit(arms, scores.ravel(), items=items)
    bets = private("race_bets")(1e8)
    gaps = scores[:, :, None] - scores[:, None, :]
    wealth = np.prod(1 + np.multiply.outer(gaps, bets.sizes), axis=0) @ bets.weights
    is_above = wealth > 9 * 8 / 1e-4
    expected = np.column_stack([1 + is_above.sum(axis=0), 9 - is_above.sum(axis=1)])
    assert 0 < is_above.sum() < 36
    assert race.rank_intervals()[:-2].tolist() == expected[:-2].tolist()


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
@pytest.mark.parametrize("n_arms", [20, 500])
def test_the_true_ranks_are_in_narrow_ranges(n_arms, direction):
    rng = np.random.default_rng(0)
    means = np.linspace(0.1, 0.9, n_arms)[order := rng.permutation(n_arms)]
    test = SequentialTest(family=Bernoulli(), direction=direction)
    test.fit_summary(range(n_arms), rng.binomial(10**5, means) / 10**5, counts=[10**5] * n_arms)
    truth = n_arms - order if direction == "maximize" else order + 1
    best, worst = test.rank_intervals().T
    assert np.all((best <= truth) & (truth <= worst))
    assert np.mean(worst - best) < n_arms / 20


def test_tests_grow_with_the_arms_and_not_with_the_pairs():
    calls, apart_in_pairs = [], private("apart_in_pairs")
    above, below = apart_in_pairs(lambda i, j: calls.append(1) or j > i + 4, [True] * 200)
    assert (above.tolist(), below[0]) == ([max(i - 4, 0) for i in range(200)], 195)
    assert len(calls) < 10 * 200


def test_every_format_has_them_and_wins_have_none(tmp_path):
    data = {"arm": [*"abc"], "won": [900, 500, 490], "n": [1000] * 3}
    found = toptwo.analyze(data, successes="won", trials="n", report=tmp_path / "report.html")
    assert found.ranks == [[1, 1], [2, 3], [2, 3]]
    assert found.to_frame()["worst_rank"].tolist() == [1, 3, 3]
    assert "2 to 3" in str(found)
    assert "Possible ranks" in (tmp_path / "report.html").read_text()
    two = toptwo.analyze(data, successes="won", trials="n", where={"arm": ["a", "b"]})
    assert (two.ranks, "rank" in str(two)) == ([[1, 1], [2, 2]], False)
    with pytest.raises(ValueError, match="no ranks"):
        PairedRace(family=Quantile()).start(3, 9).rank_intervals()
