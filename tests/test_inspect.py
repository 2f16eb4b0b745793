"""Races in the real Inspect, with mock models."""

import asyncio
import json
import shutil
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import toptwo
from toptwo import AssumptionWarning, PairedRace, UndecidedWarning
from toptwo.envs import ScoreFunction
from toptwo.goals import Cheapest

pytest.importorskip("inspect_ai")

from inspect_ai import Epochs, Task, task_with
from inspect_ai import eval as evaluate
from inspect_ai.dataset import Sample
from inspect_ai.log import list_eval_logs, read_eval_log
from inspect_ai.model import (
    GenerateConfig,
    ModelCost,
    ModelInfo,
    ModelOutput,
    ModelUsage,
    get_model,
    set_model_info,
)
from inspect_ai.scorer import (
    Score,
    accuracy,
    grouped,
    includes,
    match,
    metric,
    model_graded_qa,
    scorer,
    stderr,
)
from inspect_ai.solver import generate, solver, system_message

from toptwo.integrations.inspect import race

import inspect_models
from inspect_models import models_of, task_of

SCORES = np.random.default_rng(0).random((300, 3)) < [0.25, 0.9, 0.5]
FEW = np.array([[0, 1], [1, 1], [0, 1]])
ADVICE = "Be brief."

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("traces")))
        yield


class Runs:
    """Races mock models in one folder, and counts their calls."""

    def __init__(self, folder):
        self.logs, self.calls = folder / "logs", Counter()

    def models(self, scores, fails=lambda arm, item: False):
        def on_call(arm, item):
            self.calls[arm, item] += 1
            if fails(arm, item):
                raise OSError("The line is down.")

        return models_of(scores, on_call)

    def __call__(self, task=None, scores=FEW, fails=None, params=(), models=None, **options):
        estimator = PairedRace(**{"random_state": 0} | dict(params))
        options = {"log_dir": self.logs, "display": "none", "log_realtime": False} | options
        models = models or self.models(scores, *filter(None, [fails]))
        task = task or task_of(len(scores))
        return race(task, models, estimator=estimator, **{"max_samples": 2} | options)

    def read_logs(self):
        return [read_eval_log(each) for each in list_eval_logs(str(self.logs))]

    def logged_cost(self):
        logs = self.read_logs()
        usages = (log.stats.model_usage.get(log.eval.model, ModelUsage()) for log in logs)
        return sum(each.total_cost or 0 for each in usages)


@pytest.fixture
def run(tmp_path):
    return Runs(tmp_path)


@pytest.fixture
def priced():
    """Make a call cost 0.01, 0.02 and 0.03 dollars for the mock models, and 5 for the judge."""
    rates = {"mockllm/m0": 10, "mockllm/m1": 20, "mockllm/m2": 30, "mockllm/judge": 5000}
    for name, rate in rates.items():
        cost = ModelCost(input=rate, output=0, input_cache_write=0, input_cache_read=0)
        set_model_info(name, ModelInfo(cost=cost))
    yield
    for name in rates:
        set_model_info(name, ModelInfo())


def text_of(found):
    return " ".join(str(found.report()).split())


# Going on, and never with a stale score


def test_a_budget_is_spent_and_then_raised_and_nothing_is_paid_for_twice(run):
    with pytest.warns(UndecidedWarning, match="budget=20"):
        assert run(scores=SCORES, params={"budget": 20}).spent_ == run.calls.total() <= 20
    found = run(scores=SCORES)
    assert (found.best_arm_, found.stopped_) == ("mockllm/m1", True)
    assert run(scores=SCORES).n_samples_ == found.spent_ == run.calls.total() == len(run.calls)
    assert found.scores_ == {(f"mockllm/m{arm}", n): SCORES[n, arm] for arm, n in run.calls}
    logs = run.read_logs()
    assert sum(len(log.samples) for log in logs) == found.n_samples_ < 120
    assert all("partial" in x.eval.task and "do not rank" in str(x.eval.metadata) for x in logs)
    own = toptwo.analyze(run.logs)
    assert (own.answer, own.statistic) == (["mockllm/m1"], found.statistic_)
    assert "count calls" in text_of(own)
    assert "about these scores on these 300 items" in text_of(own)
    notes = " ".join(toptwo.analyze(run.logs, trust="gaps").notes)
    assert "race.toptwo" in notes
    assert "do not rank them by the accuracies" in notes


@solver
def advise():
    async def solve(state, generate):
        state.metadata["advice"] = ADVICE
        return state

    return solve


def advised(prompt, **more):
    return task_of(3, **{"solver": [system_message(str(prompt)), advise(), generate()]} | more)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    run = Runs(folder := tmp_path_factory.mktemp("finished"))
    (folder / "prompt.txt").write_text("Think.")
    run(advised(folder / "prompt.txt"), models=dict(zip("ab", run.models(FEW), strict=True)))
    return folder


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("input", "the input of sample 1"),
        ("target", "the target of sample 1"),
        ("limit", r"the set of samples \(0 samples added, and 1 taken away\)"),
        ("solver", "the solver or its prompt of 'a', 'b'"),
        ("prompt's file", "the solver or its prompt of 'a', 'b'"),
        ("constant", "the solver or its prompt of 'a', 'b'"),
        ("scorer", "the scorer of 'a', 'b'"),
        ("model", "the model of 'a', 'b'"),
        ("model's setting", "the setting top_p of 'b'"),
        ("task's setting", "the setting max_tokens of 'a', 'b'"),
        ("run's setting", "the setting temperature of 'a', 'b'"),
        ("role", "the models in other roles of 'a', 'b'"),
        ("epochs", "the number of epochs of 'a', 'b'"),
        ("unit", r"the budget's unit \(from calls to prices\); the price of 'a', 'b'"),
        ("nothing that matters", None),
    ],
)
def test_a_change_is_named_and_refused_with_no_call(run, finished, monkeypatch, change, named):
    shutil.copytree(finished / "logs", run.logs)
    (prompt := finished / "prompt.txt").write_text("Guess." if "file" in change else "Think.")
    task, models, options = advised(prompt), run.models(FEW), {}
    match change:
        case "input" | "target":
            setattr(task.dataset[1], change, "2")
        case "limit":
            options = {"limit": 2}
        case "solver":
            task_with(task, solver=generate())
        case "constant":
            monkeypatch.setitem(globals(), "ADVICE", "Be thorough.")
        case "scorer":
            task_with(task, scorer=match(ignore_case=False))
        case "model":
            models.reverse()
        case "model's setting":
            models[1].config = GenerateConfig(top_p=0.5)
        case "task's setting":
            task_with(task, config=GenerateConfig(max_tokens=9))
        case "run's setting":
            options = {"temperature": 0.5}
        case "role":
            options = {"model_roles": {"grader": "mockllm/judge"}}
        case "epochs":
            options = {"epochs": 2}
        case "unit":
            options = {"params": {"prices": {"a": 1, "b": 2}}}
        case "nothing that matters":
            options = {"max_connections": 3, "timeout": 50, "params": {"budget": 99}}
    models = dict(zip("ab", models, strict=True))
    if named is None:
        assert run(task, models=models, **options).best_arm_ == "b"
    else:
        with pytest.raises(ValueError, match=f"this has changed: {named}. No call"):
            run(task, models=models, **options)
    assert not run.calls


def test_a_new_model_reuses_the_scores_and_the_order(run):
    scores, free = (
        np.column_stack([np.zeros(300), np.ones(300), np.zeros(300)]),
        {"random_state": None},
    )
    run(scores=scores[:, :2], params=free)
    earlier = set(run.calls)
    found = run(scores=scores, params=free)
    assert (found.best_arm_, found.stopped_, max(run.calls.values())) == ("mockllm/m1", True, 1)
    assert {(0, item) for _, item in earlier} <= {(int(x[-1]), n) for x, n in found.scores_}
    assert found.spent_ == run.calls.total()
    assert "not tuned or chosen" in text_of(found)
    assert toptwo.load(run.logs / "race.1.toptwo").n_samples_ == len(earlier)


def test_a_shuffled_data_set_without_ids_resumes(run):
    def shuffled(seed, target="yes"):
        order = np.random.default_rng(seed).permutation(6)
        samples = [Sample(str(n), target=target if n == 4 else "yes") for n in order]
        return Task(samples, scorer=match())

    scores = np.column_stack([np.arange(6) < 3, np.arange(6) > 1])
    with pytest.warns(UndecidedWarning):
        run(shuffled(0), scores, params={"budget": 6})
    found = run(shuffled(1), scores)
    assert found.means_ == pytest.approx([3 / 6, 4 / 6])
    assert run.calls.total() == len(run.calls) == 12
    with pytest.raises(ValueError, match="the target of sample"):
        run(shuffled(2, "no"), scores)


def test_a_checkpoint_with_no_record_is_neither_reused_nor_lost(run):
    run.logs.mkdir()
    env = ScoreFunction(lambda arm, n: FEW[n, int(arm[-1])], ["mockllm/m0", "mockllm/m1"], 3)
    PairedRace(random_state=0).fit_stream(env, checkpoint=(path := run.logs / "race.toptwo"))
    before = path.read_bytes()
    with pytest.raises(ValueError, match="no record of the prompts"):
        run()
    assert ([*run.logs.iterdir()], path.read_bytes(), run.calls.total()) == ([path], before, 0)
    assert toptwo.analyze(path).answer == ["mockllm/m1"]


def test_a_damaged_record_is_refused(run, finished):
    shutil.copytree(finished / "logs", run.logs)
    with (run.logs / "race.jsonl").open("a") as file:
        file.write("not JSON\n")
    with pytest.raises(ValueError, match=r"race\.jsonl cannot be read"):
        run()
    assert not run.calls


def test_a_scorer_that_counts_its_own_calls_is_still_the_same(run):
    seen = []

    @scorer(metrics=[accuracy()])
    def counting():
        async def score(state, target):
            seen.append(state.sample_id)
            return Score(value=state.output.completion == "yes")

        return score

    task = task_of(3, scorer=counting())
    assert run(task).scores_ == run(task).scores_
    assert len(seen) == 6


@pytest.mark.skipif(sys.platform == "win32", reason="it needs SIGKILL")
def test_a_killed_race_pays_for_no_finished_call_twice(run, tmp_path):
    np.save(tmp_path / "scores.npy", SCORES)
    command = [sys.executable, inspect_models.__file__, tmp_path / "scores.npy", run.logs]
    assert subprocess.run([*command, "45"], capture_output=True).returncode == -9
    logs = run.read_logs()
    kept = {(int(log.eval.model[-1]), x.id) for log in logs for x in log.samples or () if x.scores}
    with (run.logs / "race.jsonl").open("a") as file:
        file.write('{"call": {"arm"')  # as a kill may leave it
    found = run(scores=SCORES)
    assert (found.best_arm_, found.stopped_, len(kept) >= 45 - 20) == ("mockllm/m1", True, True)
    assert kept.isdisjoint(run.calls)
    assert found.spent_ == sum(len(log.samples or ()) for log in run.read_logs())


# The metric


@metric
def f1():
    return lambda scores: 0.0


def test_the_first_metric_is_the_one_that_is_raced(run, tmp_path):
    is_rare = np.arange(4) == 0
    scores, macro = np.column_stack([is_rare, ~is_rare]), grouped(accuracy(), "odd", all="groups")
    scores[1, 0] = True
    assert run(task_of(4, metrics=[macro]), scores).means_ == pytest.approx([2 / 3, 1 / 2])
    plain = task_of(4, scorer=[match(), includes()], metrics=[accuracy(), macro])
    assert run(plain, scores, log_dir=tmp_path / "plain").means_ == pytest.approx([2 / 4, 3 / 4])


def test_a_claim_about_new_samples_is_refused_if_they_come_in_clusters(run):
    task = task_of(4, metrics=[accuracy(), stderr(cluster="odd")])
    with pytest.raises(ValueError, match="come in clusters, by 'metadata.odd'"):
        run(task, params={"population": "infinite"})
    assert not run.calls


def test_a_metric_with_no_proof_is_refused_until_a_score_is_named(run):
    task = task_of(3, metrics=[f1(), accuracy()])
    with pytest.raises(ValueError, match=r"first metric is 'f1'.*scorer='match'"):
        run(task)
    assert not run.calls
    assert "nothing of the task's own metric, f1" in text_of(run(task, scorer="match"))


def test_f1_is_judged_from_logs_as_a_ratio_of_sums(run):
    @scorer(metrics={"twice_tp": [f1()]})
    def spam():
        async def score(state, target):
            said, truth = state.output.completion == "yes", target.text == "yes"
            return Score(value={"twice_tp": 2 * (said and truth), "size": said + truth})

        return score

    truth = np.arange(40) % 2 == 0
    said = np.column_stack([np.arange(40) % 8 < 2, truth & (np.arange(40) > 0)])
    samples = [Sample(str(n), target="yes" if x else "no") for n, x in enumerate(truth)]
    options = {"log_dir": str(run.logs), "display": "none", "log_realtime": False}
    evaluate(Task(samples, scorer=spam()), run.models(said), **options)
    with pytest.raises(ValueError, match="first metric is 'f1'"):
        toptwo.analyze(run.logs)
    ratio = {"reward": "spam.twice_tp", "per": "spam.size", "max_per": 2, "bounds": (0, 1)}
    found = toptwo.analyze(run.logs, "model", **ratio, final=True)
    exact = 2 * (truth @ said.astype(int)) / (truth.sum() + said.sum(axis=0))
    assert sorted(found.to_dict()["means"]) == pytest.approx(exact)
    assert (found.answer, found.stopped) == (["mockllm/m1"], True)


class Changing:
    """The first model is right once in three epochs, and the second always or never."""

    shape = 2, 2

    def __init__(self):
        self.turns = [iter([True, False, False]) for _ in range(2)]

    def __getitem__(self, place):
        return place[0] == 0 if place[1] else next(self.turns[place[0]])


@pytest.mark.parametrize(("reducers", "mean"), [(None, 1 / 3), (["pass_at_2", "mean"], 2 / 3)])
def test_epochs_are_reduced_as_the_task_says_in_a_race_and_in_its_logs(run, reducers, mean):
    found = run(task_of(2, epochs=Epochs(3, reducers)), Changing())
    assert found.means_ == pytest.approx([mean, 1 / 2])
    assert found.spent_ == run.calls.total() == 12
    logged = toptwo.analyze(run.logs, trust="gaps").to_dict()
    assert dict(zip(logged["arms"], logged["means"], strict=True)) == pytest.approx(
        {"mockllm/m0": mean, "mockllm/m1": 1 / 2}
    )


# The budget


def judged_task(n_items, wrong="I"):
    def answer(messages, *_):
        grade = "C" if "The answer is yes" in messages[-1].text else wrong
        output = ModelOutput.from_content("mock", f"GRADE: {grade}")
        output.usage = ModelUsage(input_tokens=1000, output_tokens=0, total_tokens=1000)
        return output

    judge = get_model("mockllm/judge", custom_outputs=answer)
    return task_of(n_items, scorer=model_graded_qa("The answer is {answer}", model=judge))


@pytest.mark.filterwarnings("ignore::toptwo.UndecidedWarning")
@pytest.mark.parametrize("prices", [None, [1, 2]])
def test_a_budget_counts_calls_or_prices_whatever_the_models_cost(run, priced, prices):
    given = prices and dict(zip(["mockllm/m0", "mockllm/m1"], prices, strict=True))
    found = run(judged_task(50), SCORES[:, :2], params={"budget": 13, "prices": given}, epochs=2)
    logged = sum(len(x.samples) * (given or {}).get(x.eval.model, 1) for x in run.read_logs())
    assert 8 <= found.spent_ == logged <= 13
    assert ("at the prices that you gave" in text_of(found)) == bool(prices)


@pytest.mark.filterwarnings("ignore::toptwo.UndecidedWarning")
def test_money_is_what_the_models_under_test_cost_in_all_the_folders_runs(run, priced):
    task, in_flight = judged_task(50), 4 * 0.03
    for n_models, budget in (2, 0.15), (3, 0.4):
        found = run(task, SCORES[:, :n_models], params={"budget": budget}, money=True)
        assert found.spent_ == pytest.approx(run.logged_cost())
        assert budget - in_flight <= found.spent_ <= budget + in_flight
    assert f"graders, cost {5 * run.calls.total()} dollars" in text_of(found)


def test_cheapest_goes_by_reported_costs_and_a_cached_call_is_free(
    run, priced, tmp_path, monkeypatch
):
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path / "cache"))
    scores, params = np.column_stack([np.zeros(4), np.ones(4), np.ones(4)]), {"goal": Cheapest(0.1)}
    models, options = run.models(scores), {"params": params, "money": True, "cache": True}
    found = run(task_of(4), models=models, **options)
    assert (found.answer_, found.stopped_) == (["mockllm/m1"], True)
    assert found.spent_ == pytest.approx(run.logged_cost()) == pytest.approx(4 * 0.06)
    params["budget"] = 0.1
    again = run(task_of(4), models=models, log_dir=tmp_path / "again", **options)
    assert (again.answer_, again.spent_, run.calls.total()) == (["mockllm/m1"], 0, 12)


def test_the_cost_of_a_try_that_fails_is_counted(run, priced):
    has_failed = set()

    @scorer(metrics=[accuracy()])
    def flaky():
        async def score(state, target):
            if state.sample_id not in has_failed:
                has_failed.add(state.sample_id)
                raise OSError("The grader is down.")
            return Score(value=state.output.completion == "yes")

        return score

    found = run(task_of(3, scorer=flaky()), money=True, retry_on_error=1)
    paid = sum(n * 0.01 * (1 + arm) for (arm, _), n in run.calls.items())
    assert found.spent_ == pytest.approx(run.logged_cost()) == pytest.approx(paid)
    assert run.calls.total() == 9


# Failures


def test_a_failed_sample_is_never_skipped(run):
    def fails(arm, item):
        return run.calls.total() in (5, 11)

    with pytest.raises(ValueError, match=r"line is down.*bias the race"):
        run(fails=fails, epochs=2)
    found = run(fails=fails, epochs=2, retry_on_error=1)
    assert found.means_ == pytest.approx([1 / 3, 1])
    assert run.calls.total() == 2 * found.n_samples_ + 2


def test_a_failed_sample_may_be_scored(run):
    found = run(scores=SCORES, fails=lambda arm, item: arm == 1, score_on_error=True, limit=3)
    assert found.means_[1] == 0
    assert {item for _, item in run.calls} <= set(range(3))
    with pytest.raises(ValueError, match="score_on_error of 'mockllm/m1'"):
        run(scores=SCORES, limit=3)


def test_a_sample_that_cannot_be_graded_gets_the_score_missing(run):
    task = judged_task(3, wrong="?")
    with pytest.raises(ValueError, match=r"could not grade.*missing=0"):
        run(task)
    found = run(task, missing=0)
    assert (found.means_, run.calls.total()) == (pytest.approx([1 / 3, 1]), 6)
    assert "graded: 2 of 3 for mockllm/m0, 0 of 3 for mockllm/m1" in text_of(found)


def test_failures_that_differ_withhold_a_certificate_unless_they_count_against_their_arm(run):
    scores = np.column_stack([np.zeros(20), np.ones(20)])
    with pytest.warns(AssumptionWarning, match="share of samples that failed differs"):
        found = run(scores=scores, fails=lambda arm, item: arm == 1, missing=1)
    assert not found.stopped_
    with pytest.warns(AssumptionWarning, match="No certificate"):
        assert not toptwo.analyze(run.logs).stopped
    with pytest.warns(AssumptionWarning, match="still certified"):
        assert run(scores=scores, fails=lambda arm, item: arm == 1, missing=0).means_[1] == 0
    assert max(run.calls.values()) == 1
    assert run(scores=scores).answer_ == ["mockllm/m1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scorer": "other"}, r"no scorer 'other'. It has \['match'\]"),
        ({"task": task_of(3, scorer=None)}, "has no scorer"),
        ({"task": task_of(3, metrics=[grouped(accuracy(), "x", all="groups")])}, "no such entry"),
        ({"epochs": Epochs(2, "collect")}, "does not turn the epochs"),
        ({"missing": -1}, "given as missing"),
        ({"money": True}, "Inspect has none for"),
        ({"money": True, "params": {"prices": [1, 2]}}, "counted in only one way"),
        ({"money": 5}, "True or False"),
        ({"params": {"goal": Cheapest(0.1)}}, "money=True"),
        ({"fail_on_error": False}, "sets fail_on_error"),
        ({"task": {"a": task_of(3), "b": task_of(3)}}, "Give one model"),
        ({"task": {"a": task_of(3), "b": task_of(2)}, "models": "mockllm/m0"}, "same samples"),
        ({"task": "absent.py"}, "does not exist"),
    ],
)
def test_refusals_come_before_any_call(run, options, message):
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
        run(**options)
    assert not run.calls


def test_a_mistake_that_only_a_score_shows_costs_one_call(run):
    @scorer(metrics=[accuracy()])
    def two_fields():
        async def score(state, target):
            return Score(value={"a": 1, "b": 0})

        return score

    with pytest.raises(ValueError, match=r"\['two_fields.a', 'two_fields.b'\]"):
        run(task_of(50, scorer=two_fields()), SCORES, max_samples=10)
    assert run.calls.total() == 1


# What is compared

TASK_FILE = """
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import stderr, match
from inspect_ai.solver import generate, system_message

def asking(prompt):
    data = json_dataset("quiz.jsonl", shuffle=True)
    return Task(data, solver=[system_message(prompt), generate()], scorer=match())

@task
def polite():
    return asking("Please.")

@task
def curt():
    return asking("Now.")
"""


def test_prompts_from_a_file_are_raced_on_one_model(run, tmp_path):
    asked = []

    def answer(messages, *_):
        asked.append(messages[0].text)
        output = ModelOutput.from_content("mock", "yes" if asked[-1] == "Please." else "no")
        output.usage = ModelUsage()
        return output

    (file := tmp_path / "quiz.py").write_text(TASK_FILE)
    lines = (json.dumps({"input": str(n), "target": "yes"}) for n in range(3))
    (tmp_path / "quiz.jsonl").write_text("\n".join(lines))
    model = get_model("mockllm/one", custom_outputs=answer)
    tasks = {name: f"{file}@{name}" for name in ("curt", "polite")}
    found = run(tasks, models=model)
    assert found.answer_ == run(tasks, models=[model]).answer_ == ["polite"]
    assert [asked.count("Now."), asked.count("Please.")] == list(found.counts_)
    assert sorted(toptwo.analyze(run.logs, trust="gaps").to_dict()["arms"]) == ["curt", "polite"]
    file.write_text(TASK_FILE.replace("Now.", "At once."))
    with pytest.raises(ValueError, match=r"its prompt of 'curt'\."):
        run(tasks, models=model)
    with pytest.raises(ValueError, match="must name one task, but it has 2"):
        run(file)


def test_each_model_keeps_to_its_own_connections(run):
    now, most = Counter(), Counter()

    def model(name, limit):
        async def answer(*_):
            now[name] += 1
            most[name] = max(most[name], now[name])
            await asyncio.sleep(0.5 if name == "wide" else 0)
            now[name] -= 1
            output = ModelOutput.from_content("mock", "yes")
            output.usage = ModelUsage()
            return output

        config = GenerateConfig(max_connections=limit)
        made = get_model(f"mockllm/{name}", config=config, custom_outputs=answer)
        made.api.connection_key = lambda: name  # or all mock models would share their connections
        return made

    run(task_of(26), models=[model("narrow", 1), model("wide", 60)], max_samples=None)
    assert (most["narrow"], most["wide"] > 20) == (1, True)
