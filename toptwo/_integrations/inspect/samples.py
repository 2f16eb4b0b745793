"""What the race reads from Inspect: the task as it would run, and its samples' scores."""

from __future__ import annotations

import copy
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any, NamedTuple

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.log import (
    EvalSample,
    EvalSampleSummary,
    list_eval_logs,
    read_eval_log,
    read_eval_log_sample_summaries,
)
from inspect_ai.util import registry_create

from toptwo._data.spending import Result
from toptwo._read.tables.tools.inspect_logs import as_number, scores_in, stratum_of
from toptwo._read.tables.tools.preset import Scope, digest
from toptwo._utils.validation import show

MARK = "toptwo_race"  # the key in a log's metadata that says which race it is of


class Exam(NamedTuple):
    """A task, once Inspect has applied the options to it."""

    task: inspect_ai.Task
    samples: dict[Any, Sample]  # by id
    n_epochs: int
    weights: list[float] | None  # of the samples, if the task reports a macro average
    model_names: list[str]
    fingerprint: str

    @classmethod
    def of(cls, task: Any, models: list[Any], scorer: str | None, options: dict[str, Any]) -> Exam:
        """Start the task with no samples run, and read what its log says."""
        task = _as_task(task, options.pop("task_args", {}))
        with tempfile.TemporaryDirectory() as scratch:
            logs = inspect_ai.eval(task, models, log_dir=scratch, run_samples=False, **options)
        spec = logs[0].eval
        if set(spec.config.epochs_reducer or ["mean"]) != {"mean"} and spec.config.epochs != 1:
            raise ValueError(
                f"The task reduces its epochs by {show(spec.config.epochs_reducer)}, and a race "
                "averages them. Give epochs=Epochs(n, 'mean')."
            )
        by_id = {each.id: each for each in task.dataset}
        samples = {each: by_id[each] for each in sorted(spec.dataset.sample_ids or (), key=str)}
        header = {"eval": spec.model_dump(mode="json")}
        # A task may shuffle its choices anew, and then the target's letter changes.
        asked = [
            (str(x.id), _text(x), sorted(x.choices or ()) or x.target) for x in samples.values()
        ]
        about = [spec.task, header["eval"]["task_args"], spec.config.epochs, scorer]
        return cls(
            task,
            samples,
            spec.config.epochs or 1,
            _weights(samples.values(), stratum_of(Scope(header))),
            [log.eval.model for log in logs],
            digest([about, asked]),
        )


def _text(sample: Sample) -> Any:
    return sample.input if isinstance(sample.input, str) else [each.text for each in sample.input]


def _as_task(task: Any, arguments: dict[str, Any]) -> inspect_ai.Task:
    if isinstance(task, str):
        task = registry_create("task", task, **arguments)
    elif callable(task):
        task = task(**arguments)
    if not isinstance(task, inspect_ai.Task) or task.sample_source is not None:
        raise TypeError(
            "task must be a Task with a fixed dataset, a function that makes one, or that "
            f"function's registered name, got {show(task)}."
        )
    own = copy.copy(task)
    own.model = own.early_stopping = None
    return own


def _weights(samples: Iterable[Sample], column: str | None) -> list[float] | None:
    if column is None:
        return None
    groups = [(each.metadata or {})[column.removeprefix("metadata.")] for each in samples]
    sizes = Counter(groups)
    return [1 / sizes[each] for each in groups]


def earlier_epochs(
    log_dir: str, fingerprint: str, scorer: str | None
) -> Iterator[tuple[tuple[str, Any, int], Result]]:
    """Yield the result of each model, sample and epoch that this race's earlier logs have."""
    for info in list_eval_logs(log_dir, recursive=False):
        spec = read_eval_log(info, header_only=True).eval
        if (mark := (spec.metadata or {}).get(MARK)) not in (None, fingerprint):
            raise ValueError(
                f"{log_dir} has a race of another task, or with other samples, epochs or scorer. "
                "Name another log_dir."
            )
        for sample in read_eval_log_sample_summaries(info) if mark else ():
            if sample.scores and not sample.error:
                with suppress(ValueError):  # it is run again, and refused then
                    yield (spec.model, sample.id, sample.epoch), result_of(sample, scorer)


def result_of(sample: EvalSample | EvalSampleSummary, scorer: str | None) -> Result:
    """Return one epoch's score, and its cost if Inspect knows it."""
    dumped = {name: {"value": each.value} for name, each in (sample.scores or {}).items()}
    scores = dict(scores_in(Scope({"scores": dumped})))
    if scores and (len(scores) > 1 if scorer is None else scorer not in scores):
        raise ValueError(f"Say which score to race on, with scorer. There are {show([*scores])}.")
    if (score := as_number(scores.get(scorer or next(iter(scores), "")))) is None:
        cause = f" ({getattr(sample.error, 'message', sample.error)})" if sample.error else ""
        raise ValueError(
            f"The sample has no score{cause}. Leaving it out "
            "would bias the race. Run it again, or give retry_on_error or score_on_error."
        )
    if isinstance(score, str):
        raise ValueError(f"The score {show(score)} is not a number, nor one of Inspect's grades.")
    costs = [each.total_cost for each in sample.model_usage.values() if each.total_cost is not None]
    return Result(score, sum(costs) if costs else None)


def average(epochs: Sequence[Result]) -> Result:
    """Return the epochs of one sample as one result."""
    costs = [each.cost for each in epochs if each.cost is not None]
    return Result(fmean(each.score for each in epochs), sum(costs) if costs else None)
