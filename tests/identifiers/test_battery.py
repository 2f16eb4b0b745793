"""What every identifier must do in every family."""

import copy
import pickle

import numpy as np
import pytest

import toptwo
from toptwo.envs import EmpiricalArms

from helpers import ENVS, IDENTIFIERS, TIED, make, observable, play, run_to_cap

pytestmark = pytest.mark.parametrize("name", IDENTIFIERS)
each_family = pytest.mark.parametrize("family", ENVS)


@each_family
@pytest.mark.parametrize(("direction", "best"), [("maximize", "b"), ("minimize", "c")])
def test_certifies_the_best_arm(name, family, direction, best):
    env = ENVS[family]
    found = make(name, direction=direction).fit_stream(env)
    assert (found.best_arm_, found.stopped_, found.candidates_) == (best, True, [best])
    assert found.n_samples_ == found.counts_.sum() < 8000
    assert found.statistic_ > found.threshold_
    assert 0 < found.p_value_ <= 0.01
    assert not found.pending_.any()
    low, high = found.confidence_intervals().T
    assert np.all((low < env.means) & (env.means < high))
    assert np.all((low <= found.means_) & (found.means_ <= high))

    earlier = run_to_cap(make(name, direction=direction), env, found.n_samples_ - 1)
    assert not earlier.stopped_
    assert earlier.statistic_ <= earlier.threshold_
    assert earlier.p_value_ > 0.01


@each_family
def test_streaming_and_asking_choose_alike(name, family):
    env = ENVS[family]
    streamed = make(name).fit_stream(env)
    live = make(name, family=env.family).start(env.arms)
    play(live, env, 10**5, seed=np.random.SeedSequence(0).spawn(2)[1])
    assert observable(live) == observable(streamed)


@each_family
def test_late_batches(name, family):
    env, rng = ENVS[family], np.random.default_rng(0)
    live, waiting = make(name, family=env.family).start(env.arms), []
    while not live.stopped_:
        batch = live.ask(12)
        live.tell(waiting, [env.pull(arm, rng) for arm in waiting])
        waiting = batch
    assert (live.best_arm_, live.pending_.sum()) == ("b", 12)


@each_family
def test_epsilon_ends_a_tie(name, family):
    identifier = make(name, epsilon=0.3)
    if name.endswith("RS"):
        with pytest.raises(ValueError, match="cannot honour epsilon"):
            identifier.fit_stream(TIED[family])
    else:
        assert identifier.fit_stream(TIED[family]).stopped_
        assert identifier.best_arm_ in ("a", "b")
        assert {"a", "b"} <= set(identifier.candidates_)


@each_family
def test_a_tie_ends_undecided_at_the_cap(name, family):
    with pytest.warns(UserWarning, match="max_samples=700") as caught:
        found = make(name, max_samples=700, delta=1e-4).fit_stream(TIED[family])
    assert ("epsilon" in str(caught[0].message)) == ("RS" not in name)  # which refuses one
    assert (found.stopped_, found.n_samples_, len(caught)) == (False, 700, 1)
    assert np.isfinite([found.statistic_, found.p_value_, *found.means_]).all()


@pytest.mark.parametrize(
    "values", [(0, 0, 0), (1, 1, 1), (0.3, 0.3, 0.3), (0, 1, 0), (0.5, 1, 0.5)]
)
def test_constant_arms(name, values):
    env = EmpiricalArms({label: [value] for label, value in zip("abc", values, strict=True)})
    found = run_to_cap(make(name), env, 500)
    assert found.stopped_ == (len(set(values)) > 1)
    assert found.means_.tolist() == list(values)
    assert np.isfinite([found.statistic_, *found.confidence_intervals().flat]).all()


@pytest.mark.thorough(quick=20)
@each_family
def test_copies_continue_alike(name, family, tmp_path):
    env = ENVS[family]
    original = make(name, family=env.family, delta=1e-6).start(env.arms)
    play(original, env, 41)
    original.ask(3)
    original.save(tmp_path / "state")
    copies = [
        toptwo.load(tmp_path / "state"),
        toptwo.load(tmp_path / "state"),
        pickle.loads(pickle.dumps(original)),
        copy.deepcopy(original),
    ]
    for each in copies:
        assert type(each) is type(original)
        assert each.get_params() == original.get_params()
        assert observable(each) == observable(original)
    sequels = [play(each, env, 150) for each in copies]
    assert all(sequel == sequels[0] for sequel in sequels)
    if "TS" not in name and "RS" not in name:
        assert play(original, env, 150) == sequels[0]


def test_the_brent_solver_gives_the_same_run(name):
    newton, brent = (
        run_to_cap(make(name, stopping="gk16", solver=solver), ENVS["bounded"], 25)
        for solver in ("newton", "brent")
    )
    assert brent.counts_.tolist() == newton.counts_.tolist()
    assert brent.statistic_ == pytest.approx(newton.statistic_, abs=1e-6)
