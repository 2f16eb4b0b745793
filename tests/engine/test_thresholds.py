import numpy as np
import pytest

from toptwo import TopTwoIdentifier, glr_threshold
from toptwo.families import Bernoulli, Exponential, Gaussian, Poisson

from helpers import ENVS, fit_columns, run_to_cap


def test_formulas():
    """The published constants are C_G(3) = 4.648365 and C(3) = 12.407552."""
    n, n_arms = 1000, 5
    delta = (n_arms - 1) * np.exp(-6)
    for family, expected in [
        (None, 6 + 2 * np.log(501) + 2),
        (Bernoulli(), 6 + 2 * np.log(501) + 2),
        (Gaussian(3), 2 * 4.648365 + 4 * np.log(4 + np.log(500))),
        (Poisson(), 2 * 12.407552 + 6 * np.log(1 + np.log(500))),
        (Exponential(), 2 * 12.407552 + 6 * np.log(1 + np.log(500))),
    ]:
        assert glr_threshold(n, delta, n_arms, family=family) == pytest.approx(expected, abs=2e-6)
    heuristic = fit_columns([[0.5] * 6, [0.4] * 4], stopping="gk16", delta=0.1).threshold_
    assert heuristic == pytest.approx(np.log((1 + np.log(10)) / 0.1))


@pytest.mark.parametrize("family", [None, Gaussian(1), Poisson()], ids=repr)
def test_grows_as_delta_shrinks(family):
    deltas = [1 - 1e-15, 0.9, 0.6, 0.5, 0.1, 1e-9, 1e-320]
    assert np.all(np.diff([glr_threshold(2, delta, 2, family=family) for delta in deltas]) > 0)


@pytest.mark.parametrize("stopping", ["mixture", "glr", "gk16", lambda n, delta, k: 1 / delta])
@pytest.mark.parametrize("family", ["bounded", "gaussian", "poisson"])
def test_p_value_is_the_least_delta_that_stops(family, stopping):
    env, rng = ENVS[family], np.random.default_rng(0)
    columns = [[env.pull(arm, rng) for _ in range(200)] for arm in "ab"]
    params = {"family": Gaussian(1) if family == "gaussian" else env.family, "stopping": stopping}
    p_value = fit_columns(np.tile(columns, 4), **params).p_value_
    assert p_value < 0.5
    assert fit_columns(np.tile(columns, 4), delta=p_value * 1.001, **params).stopped_
    assert not fit_columns(np.tile(columns, 4), delta=p_value * 0.999, **params).stopped_


def test_a_callable_is_asked_every_round_and_may_fall():
    calls = []

    def threshold(n, delta, n_arms):
        calls.append((n, delta, n_arms))
        return 1e9 if n < 200 else 0.0

    found = run_to_cap(TopTwoIdentifier(stopping=threshold, random_state=0), ENVS["bounded"], 999)
    assert found.n_samples_ == 200
    assert calls == [(n, 0.01, 3) for n in range(3, 201)]


def test_a_callable_must_return_a_number():
    with pytest.raises(ValueError, match="result of stopping must be a number, got nan"):
        TopTwoIdentifier(stopping=lambda *_: np.nan).fit_stream(ENVS["bounded"])
