"""The comparison of two records in tests/frozen notices what changed, and nothing else."""

import json
import math
import subprocess
import sys
from pathlib import Path

import pytest
from frozen.comparing import differences, summary

RUN = Path(__file__).parent / "frozen" / "run.py"
REPORT = "Certified: B is best.\nMade by toptwo 0.1.0."


def record(name="rows best", mean=0.5, report=REPORT, stopped=True, **more):
    fields = {"means": [mean, math.nan, math.inf], "next": {"A": mean}, "stopped": stopped}
    return {name: {"name": name, "steps": {"analyze": {"json": fields, "report": report, **more}}}}


@pytest.mark.parametrize(
    ("change", "kinds"),
    [
        ({}, []),
        ({"mean": 0.5 + 1e-12}, []),
        ({"report": REPORT.replace("0.1.0", "0.2.0.dev1")}, []),
        ({"mean": 0.5 + 1e-8}, ["json.means", "json.next"]),
        ({"mean": math.nan}, ["json.means", "json.next"]),
        ({"mean": None}, ["json.means", "json.next"]),
        ({"stopped": 1}, ["json.stopped"]),
        ({"report": REPORT.replace("B is", "A is")}, ["report text"]),
        ({"warnings": ["Careful."]}, ["warnings"]),
        ({"refusal": "ValueError: No."}, ["answered -> refused"]),
        ({"exception": "KeyError: 0"}, ["answered -> raw exception"]),
        ({"name": "rows top"}, ["case removed", "case added"]),
    ],
)
def test_each_change_has_its_kind(change, kinds):
    assert [each.kind for each in differences(record(), record(**change))] == kinds


def test_the_summary_gives_the_largest_change_and_the_words_in_common():
    before = record("rows best") | record("rows top")
    after = record("rows best", mean=0.4) | record("rows top", mean=0.25)
    assert list(summary(differences(before, after)))[:3] == [
        "json.means: 2 in 2 cases, by a relative 0.5 at most",
        "  in common: rows",
        "  [rows top] analyze: json.means.0",
    ]


@pytest.mark.parametrize(("report", "status"), [(REPORT, 0), ("Undecided.", 1)])
def test_the_exit_status_says_whether_anything_differs(tmp_path, report, status):
    paths = tmp_path / "before.jsonl", tmp_path / "after.jsonl"
    for path, text in zip(paths, (REPORT, report), strict=True):
        path.write_text(json.dumps(record(report=text)["rows best"]))
    done = subprocess.run([sys.executable, RUN, "compare", *paths], capture_output=True, text=True)
    assert done.returncode == status
    assert ("+Undecided." in done.stdout) == bool(status)
