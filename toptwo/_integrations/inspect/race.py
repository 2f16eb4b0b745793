"""The race runs on a thread of its own, while Inspect has the caller's."""

from __future__ import annotations

import copy
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import inspect_ai

from toptwo._data.labels import check_arms
from toptwo._data.spending import Result
from toptwo._envs.scored import ScoreFunction
from toptwo._estimators.paired import PairedRace
from toptwo._read.tables.tools.inspect_logs import RACE_FILE
from toptwo._utils.validation import show

from .feed import Feed
from .samples import MARK, Exam, average, earlier_epochs, result_of

_USUAL_CONNECTIONS = 10  # Inspect's default for one model
_CHOOSE_SAMPLES = "limit", "sample_id", "sample_shuffle"
_SET_BY_THE_RACE = "model", "max_tasks", "fail_on_error", "run_samples", "score"


def race(
    task: Any,
    models: Sequence[Any] | Mapping[str, Any],
    *,
    log_dir: str | os.PathLike[str],
    estimator: PairedRace | None = None,
    scorer: str | None = None,
    **eval_options: Any,
) -> PairedRace:
    """Run an Inspect task on several models, making only the calls that the race needs.

    One of the race's results is one model on one sample, averaged over its epochs. Its cost is
    what Inspect reports, if the models have costs. A macro average that the task declares is the
    metric. Run again with the same ``log_dir``, it goes on from there.

    Parameters
    ----------
    task : Task, callable or str
        The task, the function that makes it, or that function's registered name.
    models : sequence of str or Model, or mapping from label to Model
        The arms. Their labels are their names, unless you give others.
    log_dir : str or path-like
        A local folder for Inspect's logs, and for the race's checkpoint, ``race.toptwo``.
    estimator : PairedRace, default=None
        An unfitted one, with any goal, prices, budget or family. It is copied.
    scorer : str, default=None
        The score to race on, if the task has several. A field of one is written ``"scorer.field"``.
    **eval_options
        For ``inspect_ai.eval``. A sample that fails ends the run, and is run again next time,
        unless ``retry_on_error`` or ``score_on_error`` gives it a score.

    Returns
    -------
    PairedRace
        Fitted.

    Examples
    --------
    >>> from toptwo import PairedRace
    >>> from toptwo.integrations.inspect import race  # doctest: +SKIP
    >>> models = ["openai/gpt-4o-mini", "ollama/llama3.1"]
    >>> paced = PairedRace(budget=600)
    >>> found = race(task, models, log_dir="logs", estimator=paced)  # doctest: +SKIP
    """
    if not isinstance(estimator, PairedRace | None):
        raise TypeError(f"estimator must be a PairedRace, got {show(estimator)}.")
    for name in sorted(eval_options.keys() & _SET_BY_THE_RACE):
        raise TypeError(f"The race sets {name} itself, so leave it out.")
    if "://" in (log_dir := os.fspath(log_dir)):
        raise ValueError(f"The checkpoint needs a local log_dir, got {log_dir}.")
    log_dir = os.path.abspath(log_dir)  # since Inspect may change the working folder
    given = _by_label(models)
    exam = Exam.of(task, list(given.values()), scorer, eval_options)
    names = dict(zip(given, exam.model_names, strict=True))
    Path(log_dir).mkdir(parents=True, exist_ok=True)
    earlier = dict(earlier_epochs(log_dir, exam.fingerprint, scorer))
    feed = Feed({x: names[x] if isinstance(each, str) else each for x, each in given.items()})

    def grade(label: str, sample_id: Any) -> Result:
        # A log has only a model's name, which two labels may share.
        name = names[label] if exam.model_names.count(names[label]) == 1 else ""
        found = {n: earlier.get((name, sample_id, n)) for n in range(1, exam.n_epochs + 1)}
        sample = exam.samples[sample_id]
        futures = {n: feed.submit(label, sample, n) for n in found if found[n] is None}
        return average([x or result_of(futures[n].result(), scorer) for n, x in found.items()])

    env = ScoreFunction(grade, list(given), list(exam.samples), weights=exam.weights)
    each_model = eval_options.get("max_samples") or eval_options.get("max_connections")
    # Few models are in play for most of a race, and Inspect holds each to its own limit.
    n_jobs = max(2 * (each_model or _USUAL_CONNECTIONS) // exam.n_epochs, 2)
    fitted = (estimator or PairedRace())._clone()
    with ThreadPoolExecutor(1) as thread:
        checkpoint = os.path.join(log_dir, RACE_FILE)
        run = thread.submit(fitted.fit_stream, env, n_jobs=n_jobs, checkpoint=checkpoint)
        run.add_done_callback(lambda _: feed.end(RuntimeError("The race has ended.")))
        try:
            feed.has_work_or_ended.wait()
            if not feed.has_ended:
                _evaluate(exam, list(given.values()), feed, log_dir, eval_options)
        finally:
            feed.end(RuntimeError("Inspect was stopped. Run the same line again to go on."))
    return run.result()


def _by_label(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return dict(models)
    if isinstance(models, str):
        raise TypeError(f"models must be a list of at least two, got {show(models)}.")
    labels = check_arms(list(map(str, models)), "models")
    return dict(zip(map(str, labels), models, strict=True))


def _evaluate(
    exam: Exam, models: list[Any], feed: Feed, log_dir: str, options: dict[str, Any]
) -> None:
    task = inspect_ai.task_with(copy.copy(exam.task), dataset=feed)
    options = {name: each for name, each in options.items() if name not in _CHOOSE_SAMPLES}
    options["metadata"] = {**(options.get("metadata") or {}), MARK: exam.fingerprint}
    # A failed sample ends the race, which lets the samples in flight finish first.
    options |= {"log_dir": log_dir, "max_tasks": len(models), "fail_on_error": False}
    source = inspect_ai.TaskSource.from_tasks([task], task_complete=feed.task_complete)
    for log in inspect_ai.eval(source, models, **options):
        if log.status == "success" and not feed.was_asked(log.eval.model):
            os.remove(log.location)  # it is empty, since the model was out before this run
