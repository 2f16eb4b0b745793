"""Normal rewards of unknown variance."""

import mpmath
import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import toptwo
from toptwo import AssumptionWarning, PairedRace, SequentialTest, TopTwoIdentifier, simulate
from toptwo.envs import GaussianArms, ScoreTable
from toptwo.families import Gaussian

from helpers import ENVS, IDENTIFIERS, fit_columns, lower_threshold, make, observable, play

UNKNOWN = Gaussian()
SERVED = ["EB-TCI", "EB-TC", "ids", "forced", "uniform", "fixed"]
_rng = np.random.default_rng(0)
NOISE = _rng.normal(size=(2, 30))


def log_t(values, u):
    """Return log T from its definition."""
    n, centred = len(values), [mpmath.mpf(x) - u for x in values]
    total, squares = mpmath.fsum(centred), mpmath.fsum(x * x for x in centred)
    if not squares:
        return 0
    scales = [mpmath.mpf(16) ** m / 4 for m in range(6)]
    terms = [
        mpmath.sqrt(c / (n + c)) * (1 - total**2 / (n + c) / squares) ** (-n / 2) for c in scales
    ]
    return mpmath.log(mpmath.fdot(map(mpmath.mpf, [".2", ".3", ".3", ".1", ".06", ".04"]), terms))


def least_sum(x, y, epsilon):
    """Return the statistic, by a grid that crowds towards both ends and a search near its best."""
    with mpmath.workdps(60):
        low, high = mpmath.fsum(y) / len(y) - epsilon, mpmath.fsum(x) / len(x)

        def at(u):
            return float(log_t(x, u) + log_t(y, u + epsilon))

        def along(z):
            return at(low + (high - low) / (1 + mpmath.exp(-z)))

        best = min(np.arange(-40.0, 40), key=along)
        found = minimize_scalar(along, bounds=(best - 1, best + 1), options={"xatol": 1e-7})
        return min(found.fun, at(low), at(high))


@pytest.mark.thorough(quick=2)
@pytest.mark.parametrize(
    ("x", "y", "epsilon"),
    [
        (1 + NOISE[0], NOISE[1], 0),
        (NOISE[0], NOISE[1] - 0.6, 0.5),
        (50 + NOISE[0, :9], NOISE[1, :8], 0),
        (1e3 * (1 + NOISE[0]), 1e-3 * NOISE[1], 0),
        (1e9 + 1e-4 * (1 + NOISE[0]), 1e9 + 1e-4 * NOISE[1], 0),
        (1 + 2e-16 * np.ceil(9 + NOISE[0]), 1 + 2e-16 * np.ceil(4 + NOISE[1]), 0),
        (np.full(209, 0.3), np.full(207, 0.1), 0),
        (np.full(209, 3.0), NOISE[1], 0),
    ],
)
@pytest.mark.filterwarnings("ignore:Most results")
def test_the_statistic_matches_a_high_precision_reference(x, y, epsilon):
    expected = least_sum(x, y, epsilon)
    for sign, direction in (1, "maximize"), (-1, "minimize"):
        params = {"family": UNKNOWN, "epsilon": epsilon, "direction": direction}
        found = fit_columns([sign * x, sign * y], **params).statistic_
        assert expected - 1e-7 <= found <= expected + 1e-12


def test_the_threshold():
    x = SequentialTest(family=UNKNOWN, delta=0.03).start(4).threshold_
    assert (1 + x) * np.exp(-x) == pytest.approx(0.01, rel=1e-12)


def test_equal_constants_never_part():
    with pytest.warns(AssumptionWarning, match="are equal"):
        test = fit_columns([np.full(500, 0.1), np.full(700, 0.1)], family=UNKNOWN)
    assert test.statistic_ == pytest.approx(0, abs=1e-12)


def wrong_stops(sigmas):
    env = GaussianArms([1e-12] + [0] * (len(sigmas) - 1), sigmas)
    identifier = TopTwoIdentifier(family=UNKNOWN, delta=0.2, max_samples=500)
    return simulate(identifier, env, 200, random_state=0).summary()["error_rate"]


@pytest.mark.parametrize(
    "sigmas", [[1e-3] * 2, [1e3] * 2, [1e-3, 1e3], [1e3, 1e-3], [1e3, 1, 1e-3]]
)
def test_near_ties(sigmas):
    assert wrong_stops(sigmas) <= 0.2


def test_a_lower_threshold_fails(monkeypatch):
    lower_threshold(monkeypatch, to=-0.5)
    assert wrong_stops([1, 1]) > 0.2


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_each_identifier_is_served_or_refused(name, tmp_path):
    env, live = ENVS["gaussian"], make(name, family=UNKNOWN)
    if name not in SERVED:
        with pytest.raises(ValueError, match="needs a known sigma"):
            live.start(env.arms)
        return
    play(live.start(env.arms), env, 40)
    live.save(tmp_path / "t")
    loaded, rng = toptwo.load(tmp_path / "t"), np.random.default_rng(1)
    assert play(live, env, 50) == play(loaded, env, 50)
    assert observable(live) == observable(loaded)
    while not live.stopped_:
        live.tell(arm := live.ask(), env.pull(arm, rng))
        assert live.stopped_ == (live.statistic_ > live.threshold_)
    low, high = live.confidence_intervals().T
    assert live.best_arm_ == "b"
    assert np.all((low < env.means) & (env.means < high))


def test_the_intervals_end_where_t_reaches_its_level():
    for bound in fit_columns(list(NOISE), family=UNKNOWN).confidence_intervals()[0]:
        assert float(log_t(NOISE[0], bound)) == pytest.approx(np.log(400), abs=1e-7)


def test_summaries_are_as_good_as_the_samples():
    columns, test = [1 + NOISE[0, :9], 1 + NOISE[0, 9:], NOISE[1]], SequentialTest(family=UNKNOWN)
    rows = {"counts": [9, 21, 30], "sds": [each.std(ddof=1) for each in columns]}
    test.fit_summary([0, 0, 1], [each.mean() for each in columns], **rows)
    expected = fit_columns([1 + NOISE[0], NOISE[1]], family=UNKNOWN)
    assert test.statistic_ == pytest.approx(expected.statistic_)
    with pytest.raises(ValueError, match="need each row's spread"):
        test.fit_summary([0, 1], [1, 0], counts=[9, 9])


def test_a_paired_race_bets_on_the_differences():
    scores = 1e6 * _rng.normal(size=(30, 1)) + NOISE.T + [2, 0]
    race = PairedRace(family=UNKNOWN).fit([0, 1] * 30, scores.ravel(), items=np.arange(60) // 2)
    assert race.statistic_ == pytest.approx(float(log_t(scores[:, 0] - scores[:, 1], 0)))
    race = PairedRace(family=UNKNOWN, random_state=0).fit_stream(ScoreTable(scores))
    assert (race.best_arm_, race.n_samples_ < 60) == (0, True)
    tied = ScoreTable([[0.1, 0.3], [0.2, 0]])
    assert PairedRace(family=UNKNOWN).fit_stream(tied).candidates_ == [0, 1]


def test_both_commands(cli):
    rows = "".join(f"a,{1 + x:.4f}\nb,{y:.4f}\n" for x, y in 0.2 * NOISE.T)
    for command in "analyze", "run":
        _, text, notes = cli(
            f"{command} log.csv --family gaussian --minimize", "arm,reward\n" + rows
        )
        assert ("b has the lowest mean" in text, "assumes normality" in text, notes) == (1, 1, "")
    assert "are equal" in cli("analyze log.csv --family gaussian")[2]
    command = "analyze log.csv --family gaussian --mean m --count n --sd sd --json"
    assert cli(command, "arm,m,n,sd\na,1.00,900,1.0\nb,2.00,900,1.0")[1]["stopped"]
    assert cli(command, "arm,m,n,sd\na,1,900,1.0\nb,2,900,1.0")[1]["withheld_by_rounding"]
