"""The error rate at one look: exactly, over every outcome of small samples, and by simulation.

Each test also shows that it can fail, since the same claims at a raised level err too often.
"""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

from toptwo._data.groups import Groups
from toptwo._data.results import Results
from toptwo._designs.judge import judge
from toptwo._designs.one_look.samples import ABOVE, BELOW, Sample, UnknownMean, strength_of
from toptwo._model.margins import Margin
from toptwo.families import Bernoulli, Bounded
from toptwo.goals import BeatControl, BeatValue


def tallies(size, n_values):
    """Return every way to share so many results among the values."""
    heads = (x for x in itertools.product(range(size + 1), repeat=n_values - 1) if sum(x) <= size)
    return np.array([[*head, size - sum(head)] for head in heads], float)


def chances_of(outcomes, law):
    return stats.multinomial.pmf(outcomes, outcomes[0].sum(), np.clip(law, 0, 1))


def p_value(results, margin=Margin(), arms=(0, 1), **parameters):  # noqa: B008
    labels = [0] if -1 in arms else [0, 1]
    comparer = judge(results, labels, {"look": "only", **parameters}).comparer
    return math.exp(-comparer.log_evidence(*arms, margin))


def independent(values, counts, **columns):
    arms = np.repeat(np.arange(len(counts)), [len(each) for each in counts])
    columns = {name: np.concatenate(each) for name, each in columns.items()}
    return Results(arms, np.concatenate(values).astype(float), np.concatenate(counts), **columns)


def check_errors(p_values, chances, raised=5):
    """`chances` has those of the outcomes, for each law under which the claim is false."""

    def worst(level):
        return max(np.sum(each * (p_values <= level)) for each in chances)

    for delta in 0.01, 0.05, 0.2:
        assert worst(delta) <= delta
    assert worst(raised * 0.05) > 0.05


def two_samples(values, sizes, laws, margin=Margin(), **columns):  # noqa: B008
    outcomes = [tallies(size, len(own)) for size, own in zip(sizes, values, strict=True)]
    p_values = np.array(
        [p_value(independent(values, x, **columns), margin) for x in itertools.product(*outcomes)]
    )
    chances = [np.outer(*map(chances_of, outcomes, pair)).ravel() for pair in laws]
    check_errors(p_values, chances)


def coin(rate):
    return [1 - rate, rate]


@pytest.mark.parametrize("sizes", [(12, 12), (6, 20), (20, 6)])
@pytest.mark.parametrize("shift", [0, 0.15, -0.15, 0.7, -0.7])
def test_rates_with_a_margin_of_either_sign(sizes, shift):
    # These reach both bounds, where the unknown mean's range passes them.
    rates = np.linspace(max(-shift, 0), min(1 - shift, 1), 41)
    laws = [(coin(rate), coin(rate + shift)) for rate in rates]
    two_samples([[0, 1]] * 2, sizes, laws, Margin(shift))


@pytest.mark.parametrize("sizes", [(8, 24), (24, 8)])
@pytest.mark.parametrize("factor", [0.6, 1.5])
def test_rates_with_a_margin_in_percent(sizes, factor):
    laws = [(coin(x), coin(factor * x)) for x in np.linspace(0, min(1 / factor, 1), 41)]
    two_samples([[0, 1]] * 2, sizes, laws, Margin(math.log(factor), True))


@pytest.mark.parametrize("sizes", [(24, 12), (16, 24)])
def test_a_rare_extreme_that_makes_up_for_a_usual_lead(sizes):
    # The first arm usually has 0.6 and the second 0.5, but they may have 0 and 1.
    laws = [([x, 1 - x], coin(0.2 - 1.2 * x)) for x in np.linspace(0, 1 / 6, 21)]
    two_samples([[0, 0.6], [0.5, 1]], sizes, laws)


def test_ratios_whose_heavy_units_are_rare():
    # In the first arm, a unit with the ratio 0 weighs five times as much as one with the ratio 1.
    rates = np.linspace(0.4, 0.99, 30)
    laws = [(coin(rate), coin(0.2 * rate / (1 - 0.8 * rate))) for rate in rates]
    two_samples([[0, 1]] * 2, (30, 12), laws, weight=[np.array([1, 0.2]), np.ones(2)])


def test_a_covariate():
    # Each arm's covariate is 1 half of the time. The second arm's result is its opposite.
    values, covariates = [[0, 1], [0, 1]], [np.array([0, 1.0]), np.array([1.0, 0])]
    laws = [(coin(0.5), coin(0.5))]
    two_samples(values, (14, 25), laws, covariate=covariates)


def paired(kinds, counts, weights=None):
    scores = np.repeat(kinds, counts.astype(int), axis=0)
    items = Groups(range(len(scores)), np.repeat(np.arange(len(scores)), 2))
    if weights is not None:
        weights = np.repeat(weights, counts.astype(int), axis=0).ravel()
    return Results.of(np.tile([0, 1], len(scores)), scores.ravel(), item=items, weight=weights)


@pytest.mark.parametrize("shift", [0, 0.2, -0.2])
def test_shared_items(shift):
    outcomes = tallies(16, 3)
    p_values = np.array(
        [p_value(paired([[1, 0], [0, 1], [1, 1]], x), Margin(shift)) for x in outcomes]
    )
    laws = [[(x - shift) / 2, (x + shift) / 2, 1 - x] for x in np.linspace(abs(shift), 1, 21)]
    check_errors(p_values, [chances_of(outcomes, law) for law in laws])


def test_f1_on_shared_items():
    # Only the first finds a positive, both do, or only the first raises a false alarm.
    kinds, weights = [[1, 0], [1, 1], [0, 0]], [[1, 0.5], [1, 1], [0.5, 0]]
    outcomes = tallies(22, 3)
    p_values = np.array([p_value(paired(kinds, x, weights)) for x in outcomes])
    laws = []
    for found, both in itertools.product([0.01, 0.05, 0.1, 0.2, 0.3], [0.3, 0.6, 1]):
        alarms = found * (found + both) / both  # which makes the two scores equal
        laws.append(np.array([found, both, alarms]) / (found + both + alarms))
    check_errors(p_values, [chances_of(outcomes, law) for law in laws])


def test_results_that_do_not_share_one_law():
    # Gaffke's test needs only that each mean is at most the value.
    highs, outcomes = np.array([1, 0.9, 0.6, 0.45, 0.35, 0.32, 0.31]), tallies(1, 2)[:, 0]
    drawn = np.array(list(itertools.product(outcomes, repeat=len(highs))))
    p_values = np.array(
        [p_value(Results.of(0 * x, x * highs), arms=(0, -1), goal=BeatValue(0.3)) for x in drawn]
    )
    check_errors(p_values, [np.where(drawn, 0.3 / highs, 1 - 0.3 / highs).prod(axis=1)], raised=8)


@pytest.mark.parametrize("goal", [None, BeatControl(0)])
def test_three_arms(goal):
    outcomes = [tallies(size, 2) for size in (9, 7, 4)]

    def worst(delta):
        parameters, is_wrong = {"look": "only", "delta": delta, "goal": goal}, []
        for counts in itertools.product(*outcomes):
            found = judge(independent([[0, 1]] * 3, counts), [0, 1, 2], parameters).findings()
            is_wrong.append(bool(found.accepted) if goal else 0 not in found.candidates)
        chances = (
            np.einsum("i,j,k", *(chances_of(each, coin(rate)) for each in outcomes)).ravel()
            for rate in np.linspace(0.05, 0.95, 19)
        )
        return max(each @ is_wrong for each in chances)

    assert worst(0.1) <= 0.1 < worst(0.5)


def test_the_largest_p_value_over_the_unknown_mean_is_found():
    rng, n_checked = np.random.default_rng(0), 0
    while n_checked < 150:
        high, low = (
            Sample(rng.random(size) ** rng.choice([0.1, 1, 8]), np.ones(size))
            for size in rng.choice([2, 5, 12, 60], 2)
        )
        shift = low.mean - high.mean + math.hypot(high.error, low.error) * rng.uniform(2, 5)
        unknown = UnknownMean(high, low, 1, shift)

        def strength_at(u, high=high, low=low, shift=shift):
            floors = high.floor(ABOVE, u) / high.size, low.floor(BELOW, u + shift) / low.size
            terms = [high.terms(ABOVE, u, 1 / high.size), low.terms(BELOW, u + shift, 1 / low.size)]
            return strength_of(terms, max(floors), math.inf)

        least, most = unknown.ends(3)
        if least < most:
            on_grid = min(map(strength_at, np.linspace(least, most, 41))) - unknown.cost
            assert unknown.weakest(strength_at, 3) <= max(on_grid, 0) + 1e-7
            n_checked += 1


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(90, 10), (10, 90), (300, 300)])
def test_equal_arms_of_skewed_spend(sizes):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(300):
        spend = (rng.lognormal(3.5, 1.2, sum(sizes)) * (rng.random(sum(sizes)) < 0.4)).clip(0, 300)
        p_values.append(
            p_value(Results.of(np.repeat([0, 1], sizes), spend), family=Bounded(0, 300))
        )
    assert np.mean(np.less_equal(p_values, 0.05)) <= 0.05 < np.mean(np.less(p_values, 0.95))


@pytest.mark.slow
def test_a_planned_end_with_fifty_looks():
    def share_of_errors(delta, n_runs):
        rng, n_wrong = np.random.default_rng(0), 0
        parameters = {"family": Bernoulli(), "goal": BeatControl(0), "delta": delta}
        for _ in range(n_runs):
            for n, wins in enumerate(rng.binomial(40, 0.3, (50, 2)).cumsum(axis=0), start=1):
                results = independent([[1, 0]] * 2, [np.array([x, 40.0 * n - x]) for x in wins])
                found = judge(results, [0, 1], parameters | {"look": "early" if n < 50 else "last"})
                if found.stopped:
                    n_wrong += found.answer() == [1]
                    break
        return n_wrong / n_runs

    assert share_of_errors(0.1, 120) <= 0.1 < share_of_errors(0.45, 40)
