"""The presets of tools that score models."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toptwo._utils.validation import show

from .preset import Preset, Record, Scope, find, number

_INSPECT_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0, "yes": 1, "true": 1, "no": 0, "false": 0}
_INSPECT_FRACTIONS = re.compile(
    r"(.*/)?(choice|match|includes|pattern|answer|exact|f1|model_graded_\w+)"
)
_LM_EVAL_FRACTIONS = re.compile(
    r"(\w+_)?(acc|em|f1|exact_match|math_verify|pass(@|_at_)\d+)(_\w+)?"
)
_LM_EVAL_FILE = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT[\d.-]+")
_PROMPTFOO_ERROR = "2"  # its failureReason when the call failed, and not an assertion


def _inspect_scores(sample: Scope) -> Iterator[tuple[str, Any]]:
    for scorer, score in (find(sample["."], "scores") or {}).items():
        value = Scope(score).get("value")
        if isinstance(value, dict):
            yield from ((f"{scorer}.{name}", each) for name, each in value.items())
        else:
            yield scorer, value


def _inspect_number(value: Any) -> float | None:
    if value is None:
        return None
    if isinstance(value, str):
        grade = _INSPECT_GRADES.get(value, _INSPECT_GRADES.get(value.lower()))
        if grade is None and not re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", value):
            raise ValueError(
                f"the score {show(value)} is neither a number nor one of C, I, P and N."
            )
        return float(value if grade is None else grade)
    return None if math.isnan(found := number(value)) else found


def _is_inspect_fraction(sample: Scope, name: str, value: Any) -> bool:
    scorers = [each for each in sample.get("eval.scorers") or () if find(each, "name") == name]
    is_grade = isinstance(value, bool) or (isinstance(value, str) and value.isalpha())
    return (
        is_grade
        or bool(_INSPECT_FRACTIONS.fullmatch(name))
        or "accuracy" in str(find(scorers, "metrics"))
    )


def _inspect_caveat(log: Any) -> str | None:
    if (reducers := find(log, "eval.config.epochs_reducer")) and "mean" not in reducers:
        raise ValueError(
            f"its epochs are reduced by {show(reducers)}, but toptwo can only average them. Score "
            "it again with the reducer mean, or read the reduced scores with --records."
        )
    if (status := find(log, "status")) == "success":
        return None
    return (
        f"its run did not finish (the status is {show(status)}), so the samples that it has may be "
        "the quick ones. Finish it with inspect eval-retry."
    )


def _lm_eval_metrics(sample: Scope) -> dict[str, Any]:
    own = sample["."]
    names = own.get("metrics") or [name for name in own if _LM_EVAL_FRACTIONS.fullmatch(name)]
    return {"metrics": tuple(names)} | {
        name: float(value) for name in names if isinstance(value := sample[name], bool)
    }


def lm_eval_origin(path: str) -> dict[str, str]:
    """Return the model and the task, which the harness writes only in the file's path."""
    if match := _LM_EVAL_FILE.fullmatch(Path(path).stem):
        return {"model": Path(path).resolve().parent.name, "task": match[1]}
    return {"task": "all"}


def _promptfoo_test(row: Scope) -> str:
    """Name the test by its content, since each repeat of it has a testIdx of its own."""
    own = row["."]
    content = [find(own, path) for path in ("vars", "testCase.vars", "testCase.assert")]
    if not any(content[:2]):
        return str(row["testIdx"])
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _is_lm_eval_fraction(record: Record, result: str) -> bool:
    return bool(_LM_EVAL_FRACTIONS.fullmatch(result))


INSPECT = Preset(
    name="Inspect",
    more="For more results, run inspect eval without --limit and without --no-log-samples.",
    marks=["status", "eval.task", "eval.model"],
    versions=("version", ["1", "2"]),
    rows="samples[]",
    columns={
        "model": "eval.model",
        "task": "eval.task",
        "id": "id",
        "epoch": lambda sample: sample.get("epoch"),
        "metadata.*": lambda sample: {
            name: each
            for name, each in (find(sample["."], "metadata") or {}).items()
            if not isinstance(each, dict | list) and len(str(each)) <= 200
        },
        "*": lambda sample: {name: _inspect_number(each) for name, each in _inspect_scores(sample)},
        "metrics": lambda sample: tuple(name for name, _ in _inspect_scores(sample)),
        "fractions": lambda sample: tuple(
            name
            for name, each in _inspect_scores(sample)
            if _is_inspect_fraction(sample, name, each)
        ),
    },
    failed=lambda sample: not any(_inspect_scores(sample)),
    caveat=_inspect_caveat,
    arms=["model"],
    results=[],
    item="id",
    by=["task"],
    has_unit_bounds=lambda record, result: result in record["fractions"],
)

LM_EVAL = Preset(
    name="lm-evaluation-harness",
    more="Run it with --log_samples and without --limit, and give each model's samples_*.jsonl.",
    marks=["doc_id", "filter|filtered_resps|doc_hash"],
    columns={"doc_id": "doc_id", "*": _lm_eval_metrics},
    keeps_fields=True,
    arms=["model"],
    results=[],
    item="doc_id",
    by=["task"],
    choices=["filter"],
    has_unit_bounds=_is_lm_eval_fraction,
)

EVALUATIONS = [
    INSPECT,
    Preset(
        name="lm-evaluation-harness",
        more=LM_EVAL.more,
        marks=["results", "n-shot"],  # its summary, which is recognised only to say what is needed
        rows="samples[]",
        arms=[],
        results=[],
    ),
    Preset(
        name="promptfoo",
        more="Add more tests. Repeats of one test count as one item.",
        marks=["results.version", "results.results|results.prompts"],
        versions=("results.version", ["2", "3"]),
        rows="results.results[]",
        columns={
            "prompt": "prompt.label|prompt.raw",
            "provider": lambda row: row.get("provider.label") or row["provider.id"],
            "test": _promptfoo_test,
            "score": "score",
            "success": lambda row: None if row.get("success") is None else number(row["success"]),
        },
        keeps_fields=True,
        failed=lambda row: str(row.get("failureReason")) == _PROMPTFOO_ERROR,
        arms=["provider", "prompt"],
        results=["score"],
        item="test",
        cost="cost",
        has_unit_bounds=lambda record, result: result in ("score", "success"),
    ),
]

CV_RESULTS = Preset(
    name="scikit-learn's cv_results_",
    more="Search with more splits, such as cv=ShuffleSplit(50).",
    arms=["params"],
    results=[],
    item="split",
    choices=["iter"],
    family="gaussian",
    population="finite",
    scope="The claim is about these splits of this data set, and not about new data.",
)
