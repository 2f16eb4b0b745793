"""The preset for Inspect's logs."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import show

from .inspect_folders import RACE_MARK
from .inspect_headline import headline_of
from .preset import (
    CLUSTER,
    FAILED,
    FRACTIONS,
    HEADLINE,
    METRICS,
    QUESTION,
    Attempt,
    Declared,
    Preset,
    Record,
    Scope,
    digest,
    find,
    number,
    short_fields,
)

_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0, "yes": 1, "true": 1, "no": 0, "false": 0}
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_FRACTION_SCORERS = re.compile(
    r"(.*/)?(choice|match|includes|pattern|answer|exact|f1|model_graded_\w+)"
)
_HAS_RUN = "\0has run"
_PICK_AN_EPOCH = {"median", "mode", "majority", "max", "min"}
_SHARE_CORRECT = {"pass_at_1", "pass_k_1"}


def scores_in(sample: Scope) -> Iterator[tuple[str, Any]]:
    """Yield each score's name and value. One that is a mapping has a name for each field."""
    for scorer, score in (find(sample["."], "scores") or {}).items():
        value = Scope(score).get("value")
        if isinstance(value, dict):
            yield from ((f"{scorer}.{name}", each) for name, each in value.items())
        else:
            yield scorer, value


def as_number(value: Any) -> float | str | None:
    """Return a score as Inspect's own metrics take it, but leave any other text as it is."""
    if value is None:
        return None
    if isinstance(value, list):
        return "[a list]"
    if isinstance(value, str):
        grade = _GRADES.get(value, _GRADES.get(value.lower()))
        if grade is None and not _NUMBER.fullmatch(value):
            return value[:200]
        return float(value if grade is None else grade)
    return None if math.isnan(found := number(value)) else found


def _is_fraction(sample: Scope, name: str, value: Any) -> bool:
    scorers = [each for each in sample.get("eval.scorers") or () if find(each, "name") == name]
    is_grade = isinstance(value, bool) or (isinstance(value, str) and value.isalpha())
    return (
        is_grade
        or bool(_FRACTION_SCORERS.fullmatch(name))
        or "accuracy" in str(find(scorers, "metrics"))
    )


def _question(sample: Scope) -> str | None:
    asked = find(sample["."], "input")
    if isinstance(asked, list):  # each message has an id that is new in every run
        asked = [[find(each, "role"), find(each, "content")] for each in asked]
    choices = sorted(map(str, find(sample["."], "choices") or ()))  # a task may shuffle them
    return None if asked is None else digest([asked, choices])


def _metric_options(sample: Scope) -> Iterator[Any]:
    scorers = sample.get("eval.scorers") or ()
    lists = (sample.get("eval.metrics"), *(find(each, "metrics") for each in scorers))
    return (find(metric, "options") for each in lists if isinstance(each, list) for metric in each)


def cluster_of(sample: Scope) -> str | None:
    """Return the column that a metric such as stderr(cluster="passage") groups the samples by."""
    names = (find(options, "cluster") for options in _metric_options(sample))
    return next((f"metadata.{name}" for name in names if isinstance(name, str)), None)


def _declared(log: Any, score: str | None) -> Declared:
    """Return what the task reports first, of all its scores or of one."""
    found = headline_of(log, score)
    stratum = found.group_key and f"metadata.{found.group_key}"
    if found.is_mean:
        return Declared(found.score, stratum)
    return Declared(
        found.score,
        stratum,
        f"{found.has_no_proof()} To compare the mean of that score, give "
        f"{setting(reward=found.score)}. F1, precision and recall are ratios of sums. You can "
        f"compare them by giving {option('per')} and {option('final')}, as the manual's page on "
        "Inspect shows.",
    )


def _tidy(records: list[Record], log: Any) -> list[Record]:
    """Keep as scores only the fields that are numbers, and reduce the epochs as the task does."""
    if records and all(FAILED in each and each[_HAS_RUN] for each in records):
        raise ValueError("it has not been scored yet. Run inspect score on it first.")
    names = dict.fromkeys(name for each in records for name in each[METRICS])
    metrics = tuple(n for n in names if not any(isinstance(each.get(n), str) for each in records))
    declared = {name: _declared(log, name) for name in (None, *metrics)}
    for record in records:
        record[METRICS], record[HEADLINE] = metrics, declared
    if (reducer := headline_of(log).reducer) is None or _is_like_a_mean(reducer, records, metrics):
        return records
    return _reduced(records, log, reducer)


def _is_like_a_mean(reducer: str, records: list[Record], metrics: tuple[str, ...]) -> bool:
    same = {"mean"}
    has_one_epoch = len({str(each["epoch"]) for each in records}) <= 1
    if has_one_epoch:
        same |= _PICK_AN_EPOCH
    if all(each.get(name) in (0, 1, None) for each in records for name in metrics):
        same |= _SHARE_CORRECT | ({"at_least_1"} if has_one_epoch else set())
    return reducer in same


def _reduced(records: list[Record], log: Any, reducer: str) -> list[Record]:
    """Return one record for each sample, with the scores that Inspect's reducer gave it."""
    scores: dict[str, dict[str, Any]] = {}
    for reduction in find(log, "reductions") or ():
        for sample in reduction["samples"] if reduction.get("reducer") == reducer else ():
            scores.setdefault(str(sample["sample_id"]), {})[reduction["scorer"]] = sample
    if not scores:
        other = setting(
            records="reductions.samples", reward="value", paired_by="sample_id", bounds=(0, 1)
        )
        raise ValueError(
            f"its epochs are reduced by {show(reducer)}, and it has no scores under that name. "
            f"Run inspect score on it. Or read its other reduced scores, with {other}."
        )
    epochs: dict[str, list[Record]] = {}
    for record in records:
        epochs.setdefault(str(record["id"]), []).append(record)
    n_epochs, reduced = number(find(log, "eval.config.epochs") or 1), []
    for name, own in epochs.items():
        values = dict(scores_in(Scope({"scores": scores.get(name)})))
        record = own[0] | {each: as_number(values.get(each)) for each in own[0][METRICS]}
        # A reducer such as max gives less on fewer epochs, so such a sample is not comparable.
        if len(own) < n_epochs or any(FAILED in each for each in own):
            record[FAILED] = True
        reduced.append(record)
    return reduced


def _partial(log: Any) -> str:
    if find(log, f"eval.metadata.{RACE_MARK}") is None:
        return ""
    return (
        "These logs hold only the samples that a race chose for each arm. The arms may have had "
        "different samples, so do not rank them by the accuracies in the logs."
    )


def _caveat(log: Any) -> str | None:
    if (status := find(log, "status")) == "success":
        return None
    remedy = "Run the race again." if _partial(log) else "Finish it with inspect eval-retry."
    return (
        f"its run did not finish (the status is {show(status)}), so the samples that it has may be "
        f"the quick ones, which may not be typical. {remedy}"
    )


def _attempt(log: Any) -> Attempt | None:
    """Return the log as one try at a run. A retry has the task_id of the log that failed."""
    if (task_id := find(log, "eval.task_id")) is None:
        return None
    run = str([task_id, find(log, "eval.model")])
    return Attempt(run, find(log, "status") == "success", str(find(log, "eval.created")))


INSPECT = Preset(
    name="Inspect",
    more="For more results, run inspect eval without --limit and without --no-log-samples.",
    marks=["status", "eval.task", "eval.model"],
    versions=("version", ["1", "2"]),
    rows="samples[]",
    columns={
        "model": "eval.model",
        "task": f"eval.metadata.{RACE_MARK}.task|eval.task",
        "race.*": lambda sample: sample.get(f"eval.metadata.{RACE_MARK}.columns") or {},
        "id": "id",
        "epoch": lambda sample: sample.get("epoch"),
        "task_args.*": lambda sample: dict(short_fields(sample.get("eval.task_args"))),
        "metadata.*": lambda sample: {
            name: each
            for name, each in (find(sample["."], "metadata") or {}).items()
            if not isinstance(each, dict | list) and len(str(each)) <= 200
        },
        "*": lambda sample: {name: as_number(each) for name, each in scores_in(sample)},
        METRICS: lambda sample: tuple(name for name, _ in scores_in(sample)),
        FRACTIONS: lambda sample: tuple(
            name for name, each in scores_in(sample) if _is_fraction(sample, name, each)
        ),
        QUESTION: _question,
        CLUSTER: cluster_of,
        _HAS_RUN: lambda sample: not any(find(sample["."], n) for n in ("error", "invalidation")),
    },
    failed=lambda sample: not any(scores_in(sample)) or find(sample["."], "invalidation"),
    tidy=_tidy,
    caveat=_caveat,
    partial=_partial,
    attempt=_attempt,
    arms=["model"],
    tells_apart=["race.*", "task_args.*"],
    results=[],
    item="id",
    by=["task"],
    has_unit_bounds=lambda record, result: result in record[FRACTIONS],
)
