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

    The race is on the metric that the task reports first. One of its results is one arm on one
    sample, with the epochs reduced as the task says. Run again with the same ``log_dir``, it goes
    on from there, and refuses if anything that made the scores has changed. See :doc:`/inspect`.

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
        An unfitted one, with any goal, prices, budget or family. It is copied. Its budget covers
        every run in ``log_dir``.
    scorer : str, default=None
        The score whose mean to race on, in place of the task's first metric. A field of a score
        is written ``"scorer.field"``.
    money : bool, default=False
        By default a budget counts calls, at the estimator's ``prices`` if it has any. A call is one
        model on one sample in one epoch. With True, it counts the dollars that Inspect reports for
        the model under test. A cached call is then free, and a model with no price is refused.
    missing : float, default=None
        The score of a sample that fails, or that the grader cannot grade. By default such a sample
        ends the run, and is run again next time.
    **eval_options
        For ``inspect_ai.eval``, such as ``limit``, ``epochs`` or ``retry_on_error``.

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
    >>> found = race("quiz.py", models, log_dir="logs", estimator=paced)  # doctest: +SKIP
    """
    if not isinstance(estimator, PairedRace | None):
        raise TypeError(f"estimator must be a PairedRace, got {show(estimator)}.")
    refuse_overrides(estimator := estimator or PairedRace())
    if not isinstance(scorer, str | None):
        raise TypeError(f"scorer must be the name of one of the task's scores, got {show(scorer)}.")
    if not isinstance(money, bool):
        raise TypeError(
            f"money must be True or False, got {show(money)}. The amount is the estimator's budget."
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
