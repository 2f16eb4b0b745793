"""The public function, which checks its arguments."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from toptwo._estimators.paired import PairedRace
from toptwo._estimators.streaming import refuse_overrides
from toptwo._utils.validation import check_real, show

from .arms import prepare, refuse_clusters
from .budget import Meter
from .ledger import Ledger
from .loading import tasks_by_label
from .runner import Runner

_SET_BY_THE_RACE = "model", "max_tasks", "fail_on_error", "run_samples", "score"


def race(
    task: Any,
    models: Sequence[Any] | Mapping[str, Any] | Any,
    *,
    log_dir: str | os.PathLike[str],
    estimator: PairedRace | None = None,
    scorer: str | None = None,
    money: bool = False,
    missing: float | None = None,
    **eval_options: Any,
) -> PairedRace:
    """Compare models or prompts on an Inspect task, making only the calls that the race needs.

    The arms are compared on the metric that the task reports first. Here, as in Inspect, a *sample*
    is one of the task's questions, which toptwo elsewhere calls an item. One result is the score of
    one arm on one sample. If the task has several epochs, its reducer turns them into one result.

    If you call this again with the same ``log_dir``, the race goes on from where it stopped. It
    raises an error if it finds a change in something that produced the earlier scores, such as a
    prompt, a model, the scorer or the samples. See :doc:`/inspect`.

    Parameters
    ----------
    task : Task, callable, str, path-like, or mapping from label to any of these
        The task, the function that makes it, that function's registered name, or its file, as in
        ``"quiz.py"`` or ``"quiz.py@short"``. With a mapping, the tasks are the arms. They must have
        the same samples.
    models : sequence of str or Model, or mapping from label to Model
        The arms. Their labels are their names, unless you give others. With a mapping of tasks,
        give one model.
    log_dir : str or path-like
        A local folder for Inspect's logs, the race's checkpoint ``race.toptwo``, and its record of
        calls ``race.jsonl``.
    estimator : PairedRace, default=None
        An unfitted race, which sets the goal, the prices, the budget and the family. It is copied,
        so your own object is not changed. Its budget is for all the runs in ``log_dir`` together.
    scorer : str, default=None
        The name of a score. The arms are then compared on its mean, in place of the task's first
        metric. To name one field of a score, write ``"scorer.field"``.
    money : bool, default=False
        By default a budget counts calls, at the estimator's ``prices`` if it has any. A call is one
        model on one sample in one epoch. With True, it counts the dollars that Inspect reports for
        the model under test. A cached call is then free, and a model with no price is refused.
    missing : float, default=None
        The score of a sample that fails, or that the grader cannot grade. By default such a sample
        ends the run, and is run again next time.
    **eval_options
        Options for ``inspect_ai.eval``, such as ``limit``, ``epochs`` or ``retry_on_error``. You
        cannot give ``model``, ``max_tasks``, ``fail_on_error``, ``run_samples`` or ``score``, since
        the race sets them itself.

    Returns
    -------
    PairedRace
        A fitted copy of ``estimator``.

    Examples
    --------
    >>> from toptwo import PairedRace
    >>> from toptwo.integrations.inspect import race  # doctest: +SKIP
    >>> models = ["openai/gpt-4o-mini", "ollama/llama3.1"]
    >>> paced = PairedRace(budget=600)
    >>> found = race("quiz.py", models, log_dir="logs", estimator=paced)  # doctest: +SKIP
    """
    if not isinstance(estimator, PairedRace | None):
        raise TypeError(f"estimator must be a PairedRace, got {show(estimator)}.")
    refuse_overrides(estimator := estimator or PairedRace())
    if not isinstance(scorer, str | None):
        raise TypeError(f"scorer must be the name of one of the task's scores, got {show(scorer)}.")
    if not isinstance(money, bool):
        raise TypeError(
            f"money must be True or False, got {show(money)}. To limit the amount that is spent, "
            "give the estimator a budget."
        )
    if missing is not None:
        missing = check_real("missing", missing, "a finite number or None", math.isfinite)
    for name in sorted(eval_options.keys() & _SET_BY_THE_RACE):
        raise TypeError(f"The race sets {name} itself, so leave it out.")
    if "://" in (log_dir := os.fspath(log_dir)):
        raise ValueError(f"The checkpoint needs a local log_dir, got {log_dir}.")
    log_dir = os.path.abspath(log_dir)  # since Inspect may change the working folder
    arms, samples = prepare(tasks_by_label(task, models, eval_options), scorer, eval_options)
    if estimator.population == "infinite":
        refuse_clusters(arms)
    meter = Meter(arms, estimator, money)
    Path(log_dir).mkdir(parents=True, exist_ok=True)
    with Ledger(log_dir) as ledger:
        fitted = Runner(estimator, arms, samples, ledger, meter, missing).run(eval_options)
    fitted._report_end(fitted._started())
    return fitted
