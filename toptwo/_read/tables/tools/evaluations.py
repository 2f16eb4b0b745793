"""The presets of tools that score models."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from toptwo._read.tables.numbers import is_missing

from .inspect_logs import INSPECT
from .preset import (
    FRACTIONS,
    METRICS,
    QUESTION,
    SKIPPED,
    Preset,
    Record,
    Scope,
    digest,
    find,
    number,
)

_LM_EVAL_FRACTIONS = re.compile(
    r"(\w+_)?(acc|em|f1|exact_match|math_verify|pass(@|_at_)\d+)(_\w+)?"
)
_LM_EVAL_FILE = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT[\d.-]+")
_PROMPTFOO_ERROR = "2"  # its failureReason when the call failed, and not an assertion


def _lm_eval_metrics(sample: Scope) -> dict[str, Any]:
    own = sample["."]
    names = own.get("metrics") or [name for name in own if _LM_EVAL_FRACTIONS.fullmatch(name)]
    fractions = tuple(filter(_LM_EVAL_FRACTIONS.fullmatch, names))
    return {METRICS: tuple(names), FRACTIONS: fractions, QUESTION: own.get("doc_hash")} | {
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
    content = [
        {name: each for name, each in (find(own, path) or {}).items() if name[:2] != "__"}
        for path in ("vars", "testCase.vars")  # those with __ are set anew for each call
    ]
    if not any(content) and find(own, "testCase") is None:
        return str(row["testIdx"])
    return digest([content, find(own, "testCase.description"), find(own, "testCase.assert")])


def _has_promptfoo_failed(row: Scope) -> bool:
    """Tell whether the call gave an error or no output.

    Some releases of promptfoo report a lack of output only in the text of the error.
    """
    own = row["."]
    is_empty = find(own, "error") == "No output" and find(own, "response.output") is None
    is_error = str(find(own, "failureReason")) == _PROMPTFOO_ERROR or find(own, "response.error")
    return bool(is_empty or is_error)


def _number_providers(records: list[Record], document: Any) -> list[Record]:
    """Add a number to providers that share a name and a prompt, to make them different arms.

    These are one provider with different settings. Only their place in the table tells them apart.
    """
    places: dict[tuple[str, str], dict[str, None]] = {}
    for each in records:
        places.setdefault((each["provider"], each["prompt"]), {})[str(each.get("promptIdx"))] = None
    for each in records:
        if len(own := places[each["provider"], each["prompt"]]) > 1:
            rank = sorted(own, key=lambda place: (len(place), place)).index(str(each["promptIdx"]))
            each["provider"] = f"{each['provider']} ({rank + 1})"
    return records


def _without_failed_candidates(records: list[Record], document: Any) -> list[Record]:
    """Mark as skipped a candidate that has no score on any split."""
    scored = {
        each["params"]
        for each in records
        if not all(is_missing(each.get(name, "")) for name in each[METRICS])
    }
    return [each if each["params"] in scored else each | {SKIPPED: True} for each in records]


def _is_lm_eval_fraction(record: Record, result: str) -> bool:
    return bool(_LM_EVAL_FRACTIONS.fullmatch(result)) or result in record.get(FRACTIONS, ())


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
        # This is the harness's summary file. It is recognised so that the error can ask for the
        # samples.
        marks=["results", "n-shot"],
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
        failed=_has_promptfoo_failed,
        tidy=_number_providers,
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
    tidy=_without_failed_candidates,
    choices=["iter"],
    family="gaussian",
    population="finite",
    scope=(
        "This only ranks the means on these splits of this data set. It is no test of which "
        "candidate is best on new data."
    ),
)
