"""Races in the real Inspect, with mock models."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import toptwo
from toptwo import PairedRace, UndecidedWarning

pytest.importorskip("inspect_ai")

from inspect_ai import Epochs
from inspect_ai.log import list_eval_logs, read_eval_log
from inspect_ai.model import ModelCost, ModelInfo, set_model_info
from inspect_ai.scorer import accuracy, grouped, includes, match

from toptwo.integrations.inspect import race

import inspect_models
from inspect_models import models_of, task_of

SCORES = np.random.default_rng(0).random((300, 3)) < [0.25, 0.9, 0.5]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))  # where Inspect keeps its traces

    def run(task=None, scores=SCORES, fails=lambda arm, item: False, params=(), **options):
        def on_call(arm, item):
            run.calls[arm, item] += 1
            if fails(arm, item):
                raise OSError("The line is down.")

        estimator = PairedRace(random_state=0, **dict(params))
        options = {"log_dir": tmp_path / "logs", "display": "none", "max_samples": 2} | options
        models = models_of(scores, on_call)
        return race(task or task_of(len(scores)), models, estimator=estimator, **options)

    run.calls = Counter()
    return run


@pytest.mark.slow
def test_a_budget_is_spent_and_then_raised_and_nothing_is_paid_for_twice(run, tmp_path):
    with pytest.warns(UndecidedWarning, match="budget=20"):
        assert run(params={"budget": 20}).n_samples_ == run.calls.total() <= 20
    found = run()
    assert (found.best_arm_, found.stopped_, run().n_samples_) == (
        "mockllm/m1",
        True,
        len(run.calls),
    )
    assert max(run.calls.values()) == 1
    assert found.scores_ == {(f"mockllm/m{arm}", n): SCORES[n, arm] for arm, n in run.calls}
    logs = [read_eval_log(each) for each in list_eval_logs(str(tmp_path / "logs"))]
    assert sum(len(log.samples) for log in logs) == found.n_samples_ < 120
    own = toptwo.analyze(tmp_path / "logs" / "race.toptwo")
    assert (own.answer, own.statistic) == (["mockllm/m1"], found.statistic_)
    assert "race.toptwo" in toptwo.analyze([*tmp_path.glob("logs/*.eval")], trust="gaps").notes[0]
    with pytest.raises(ValueError, match="race of another task"):
        run(task_of(300, name="another"))


@pytest.mark.slow
def test_a_failed_sample_is_never_skipped(run):
    def fails(arm, item):
        return run.calls.total() in (9, 30)

    with pytest.raises(ValueError, match="line is down.*bias the race"):
        run(fails=fails, epochs=2)
    found = run(fails=fails, epochs=2, retry_on_error=1)
    assert found.stopped_
    assert Counter(run.calls.values()).keys() <= {2, 3}
    assert run.calls.total() == 2 * found.n_samples_ + 2


def test_a_failed_sample_may_be_scored(run):
    found = run(fails=lambda arm, item: arm == 1, score_on_error=True, limit=12)
    assert found.means_[1] == 0
    assert {item for _, item in run.calls} <= set(range(12))


def test_epochs_are_averaged_and_costs_added(run):
    class Changing:
        shape = 4, 2

        def __getitem__(self, place):
            return place[1] == 0 or next(turns[place[0]])

    turns = [iter([True, False, False]) for _ in range(4)]
    for arm in range(2):
        cost = ModelCost(input=100 * (1 + arm), output=0, input_cache_write=0, input_cache_read=0)
        set_model_info(f"mockllm/m{arm}", ModelInfo(cost=cost))
    try:
        found = run(task_of(4), Changing(), epochs=3)
    finally:
        for arm in range(2):
            set_model_info(f"mockllm/m{arm}", ModelInfo())
    assert found.means_ == pytest.approx([1, 1 / 3])
    assert found.spent_ == pytest.approx(found.counts_ @ [0.3, 0.6])


def test_a_declared_macro_average_is_the_metric(run):
    is_rare = np.arange(8) % 4 == 0
    scores = np.column_stack([is_rare | (np.arange(8) == 1), ~is_rare])
    task = task_of(8, metrics=[grouped(accuracy(), "odd", all="groups")])
    assert run(task, scores).means_ == pytest.approx([7 / 12, 0.5])


def test_refusals(run):
    both = task_of(3, scorer=[match(), includes()])
    with pytest.raises(ValueError, match="Say which score"):
        run(both)
    with pytest.raises(ValueError, match="averages them"):
        run(epochs=Epochs(2, "max"))
    with pytest.raises(TypeError, match="sets fail_on_error"):
        run(fail_on_error=False)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it needs SIGKILL")
def test_a_killed_race_goes_on(run, tmp_path):
    np.save(tmp_path / "scores.npy", SCORES)
    command = [sys.executable, inspect_models.__file__, tmp_path / "scores.npy", tmp_path / "logs"]
    assert subprocess.run([*command, "45"], capture_output=True).returncode == -9
    n_kept = toptwo.load(tmp_path / "logs" / "race.toptwo").n_samples_
    found = run()
    assert (found.best_arm_, found.stopped_, n_kept >= 45 - 20) == ("mockllm/m1", True, True)
    assert run.calls.total() <= found.n_samples_ - n_kept
