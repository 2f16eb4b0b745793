import _thread
import re
import threading

import joblib
import numpy as np
import pytest
from scipy import stats

from toptwo import SequentialTest, compare, optimal_allocation, simulate
from toptwo.envs import BernoulliArms, FunctionArms

from helpers import ENVS, TIED, make, patch_private, private


def study(env, n_jobs):
    runs = simulate(make("TS-TCI"), env, 37, n_jobs=n_jobs, random_state=5)
    return runs.counts.tolist(), runs.best_arm.tolist(), runs.summary()


@pytest.mark.parametrize(
    "backend",
    [None, "threading", "loky", pytest.param("dask", marks=pytest.mark.thorough(quick=0))],
)
@pytest.mark.parametrize(
    "env", [ENVS["bounded"], lambda rng: BernoulliArms([0.9, *rng.uniform(0, 0.6, 2)])]
)
def test_results_do_not_depend_on_the_workers(env, backend, request):
    expected = study(env, None)
    if backend == "dask":
        request.getfixturevalue("client")
    with joblib.parallel_config(backend) if backend else joblib.parallel_config():
        assert study(env, 2) == expected


def test_each_run_is_seeded_by_a_spawned_child():
    identifier = make("EB-TCI")
    runs = simulate(identifier, ENVS["poisson"], 4, random_state=9)
    for seeds in runs.seeds, np.random.SeedSequence(9).spawn(4):
        alone = [make("EB-TCI", random_state=seed).fit_stream(ENVS["poisson"]) for seed in seeds]
        assert [each.n_samples_ for each in alone] == runs.n_samples.tolist()
    assert not hasattr(identifier, "arms_")


def test_summary():
    env = BernoulliArms([0.55, 0.5])
    reckless = make("EB-TCI", stopping=lambda n, delta, n_arms: 1.0, max_samples=30)
    runs = simulate(reckless, env, 200, random_state=0)
    assert runs.correct.tolist() == (runs.best_arm == 0).tolist()
    n_errors = np.sum(runs.stopped & ~runs.correct)
    interval = stats.binomtest(n_errors, 200).proportion_ci()
    assert 0 < n_errors < runs.stopped.sum() < 200
    assert runs.summary() == pytest.approx({
        "n_runs": 200,
        "mean": runs.n_samples.mean(),
        "standard_error": stats.sem(runs.n_samples),
        "median": np.median(runs.n_samples),
        "q90": np.percentile(runs.n_samples, 90),
        "q99": 30,
        "spent": runs.n_samples.mean(),
        "error_rate": n_errors / 200,
        "error_low": interval.low,
        "error_high": interval.high,
        "capped": 1 - runs.stopped.mean(),
        "capped_wrong": np.mean(~runs.stopped & (runs.best_arm != 0)),
        "ratio_to_bound": runs.n_samples.mean() / optimal_allocation(env).lower_bound(0.01),
    })  # fmt: skip
    assert runs.to_frame().n_samples.tolist() == runs.n_samples.tolist()


def test_correctness_follows_epsilon_direction_and_what_is_known():
    near = simulate(make("EB-TCI", epsilon=0.3), BernoulliArms([0.5, 0.49]), 20, random_state=0)
    assert (set(near.best_arm), near.correct.all()) == ({0, 1}, True)
    assert simulate(
        make("dkm", direction="minimize"), ENVS["poisson"], 3, random_state=0
    ).correct.all()
    unknown = simulate(make("uniform"), FunctionArms(lambda arm, rng: arm, 2), 1)
    assert unknown.correct is None
    assert np.isnan([unknown.lower_bound, unknown.summary()["error_rate"]]).all()
    assert "nan" not in repr(unknown)


def test_compare(capsys):
    rules = {"top two": make("EB-TCI"), "uniform": make("uniform")}
    results = compare(rules, ENVS["gaussian"], 8, random_state=1, progress=True)
    alone = simulate(rules["uniform"], ENVS["gaussian"], 8, random_state=1)
    assert results.to_frame().loc["uniform"].to_dict().items() >= alone.summary().items()
    assert [line[:7] for line in str(results).splitlines()[1:3]] == list(rules)
    assert "16/16" in capsys.readouterr().err


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_error_names_a_seed_that_repeats_it(n_jobs):
    env = FunctionArms(lambda arm, rng: 2.0 if rng.random() < 0.004 else arm, 2)
    with pytest.raises(ValueError, match=r"Run \d+ failed with ValueError: .* is 2.0") as caught:
        simulate(make("EB-TCI"), env, 200, n_jobs=n_jobs, random_state=0)
    entropy, number = re.search(
        r"SeedSequence\((\d+), spawn_key=\((\d+),", str(caught.value)
    ).groups()
    seed = np.random.SeedSequence(int(entropy), spawn_key=(int(number),))
    with pytest.raises(ValueError, match="is 2.0"):
        make("EB-TCI", random_state=seed).fit_stream(env)


@pytest.mark.thorough(quick=0)
@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("backend", ["threading", "loky", "dask"])
def test_ctrl_c_ends_the_workers(backend, request):
    # These runs have no end, so the workers come free only if the interrupt reaches them.
    endless = make("EB-TCI", max_samples=10**15, delta=1e-300)
    if backend == "dask":
        request.getfixturevalue("client")
    with joblib.parallel_config(backend, n_jobs=2):
        study(ENVS["bernoulli"], None)  # starts the workers
        before = set(threading.enumerate())
        threading.Timer(1, _thread.interrupt_main).start()
        with pytest.raises(KeyboardInterrupt):
            simulate(endless, TIED["bernoulli"], 4)
        if backend == "threading":
            for thread in set(threading.enumerate()) - before:
                thread.join()
        assert study(ENVS["bernoulli"], None)[1] == ["b"] * 37


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"n_runs": 0}, ValueError, "n_runs must be"),
        ({"n_jobs": 0}, ValueError, "n_jobs must be"),
        ({"identifier": SequentialTest()}, TypeError, "identifier must be"),
        ({"identifier": make("dkm", delta=2)}, ValueError, "^delta must be"),
        ({"env": [0.5, 0.4]}, TypeError, "env must have"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        simulate(**{"identifier": make("dkm"), "env": ENVS["poisson"], "n_runs": 2} | arguments)


class TakingTurns:
    def __init__(self):
        self.n_calls = 0

    def __call__(self, state, rng):
        self.n_calls += 1
        return self.n_calls % 3


def test_each_run_has_its_own_copy_of_a_callable():
    leader, env = TakingTurns(), ENVS["bernoulli"]
    runs = simulate(make("EB-TCI", leader=leader), env, 6, random_state=0)
    alone = [make("EB-TCI", leader=TakingTurns(), random_state=seed) for seed in runs.seeds]
    assert [each.fit_stream(env).n_samples_ for each in alone] == runs.n_samples.tolist()
    assert leader.n_calls == 0


def test_the_configured_number_of_jobs_reaches_threads(monkeypatch):
    threads, run_once = set(), private("each_run")

    def spy(*arguments):
        threads.add(threading.current_thread())
        return run_once(*arguments)

    patch_private(monkeypatch, each_run=spy)
    with joblib.parallel_config(n_jobs=2):
        simulate(make("EB-TCI"), ENVS["bernoulli"], 8)
    assert threads
    assert threading.main_thread() not in threads


@pytest.mark.thorough(quick=0)
def test_a_dask_backend_with_a_client_of_its_own(client, monkeypatch):
    def no_default(*arguments, **options):
        raise ValueError("No global client found")

    monkeypatch.setattr("distributed.event.get_client", no_default)
    backend = joblib.parallel_config("dask", scheduler_host=client.scheduler.address)
    with backend, pytest.raises(ValueError, match="Run .* is 2.0"):
        simulate(make("EB-TCI"), FunctionArms(lambda arm, rng: 2.0, 2), 2, n_jobs=2)
    backend.parallel_config["backend"].client.close()


def test_large_entropy_is_printed_exactly():
    seed, env = np.random.SeedSequence([2**63 + 5, 1]), FunctionArms(lambda arm, rng: 2.0, 2)
    with pytest.raises(ValueError, match=rf"SeedSequence\(\[{2**63 + 5}, 1\], spawn_key=\(0,\)\)"):
        simulate(make("EB-TCI"), env, 1, random_state=seed)


def test_compare_gives_each_ratio_to_the_first():
    rules = {"first": make("EB-TCI"), "same": make("EB-TCI"), "even": make("uniform")}
    results, rng = compare(rules, ENVS["bernoulli"], 200, random_state=0), np.random.default_rng(0)
    summary, first, even = results.summary(), results["first"].n_samples, results["even"].n_samples
    assert (summary["same"]["ratio_to_first"], summary["same"]["ratio_standard_error"]) == (1, 0)
    resampled = [
        even[runs].mean() / first[runs].mean() for runs in rng.integers(200, size=(999, 200))
    ]
    assert summary["even"]["ratio_standard_error"] == pytest.approx(np.std(resampled), rel=0.1)
    assert f"{even.mean() / first.mean():.2f} (" in repr(results).splitlines()[3]


@pytest.mark.parametrize("entropy", [0, 7, 2**32, 2**127 + 5, 2**200, [1, 2**40, 0], [3] * 9])
@pytest.mark.parametrize("key", [(), (0,), (5, 2**33)])
@pytest.mark.parametrize(("pool_size", "n_spawned"), [(4, 0), (4, 11), (7, 0), (12, 3)])
def test_the_streams_of_runs_are_those_that_numpy_spawns(entropy, key, pool_size, n_spawned):
    seed = np.random.SeedSequence(entropy, spawn_key=key, pool_size=pool_size)
    seed.spawn(n_spawned)
    found = list(private("streams_of_runs")(seed, range(2, 6)))
    for streams, child in zip(found, seed.spawn(6)[2:], strict=True):
        for stream, own in zip(streams, child.spawn(2), strict=True):
            assert stream.bit_generator.state == np.random.PCG64(own).state
