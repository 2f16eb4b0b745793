"""Printing and saving what a command has found, and its exit status."""

from __future__ import annotations

import json
import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from toptwo._engine.labels import Label
from toptwo._utils.text import listed, printable
from toptwo._utils.validation import show

if TYPE_CHECKING:
    from toptwo._engine.verdict.verdict import Verdict
    from toptwo._report.document import Origin

    from .outcome import Outcome

IN_THE_ANSWER, OUT_OF_IT, OPEN = 0, 1, 3


def note(message: str) -> None:
    """Say something on standard error."""
    print(f"toptwo: {printable(message)}", file=sys.stderr)


def check_outputs(options: Namespace, inputs: Sequence[str]) -> None:
    """Refuse a file that could not or should not be written, before any work is done."""
    from toptwo._report.report import check_report_path

    from .figure import check_image_path

    check_image_path(options.plot)
    if options.report is not None:
        check_report_path(options.report)
        if os.path.realpath(options.report) in map(os.path.realpath, inputs):
            raise ValueError(f"--report {options.report} would replace a file of results.")


def required_arm(label: str, labels: Sequence[Label], control: object) -> Label:
    """Return the arm that --require names."""
    found = next((each for each in labels if str(each) == label.strip()), None)
    if found is None:
        raise ValueError(f"--require {show(label)} is not among the arms, {show(list(labels))}.")
    if found == control:
        raise ValueError(f"--require {show(label)} is the control, which is never in the answer.")
    return found


def standing(arm: Label, accepted: Sequence[Label], candidates: Sequence[Label]) -> int:
    """Return the exit status for a required arm."""
    return IN_THE_ANSWER if arm in accepted else OPEN if arm in candidates else OUT_OF_IT


def _status(label: str | None, verdicts: Sequence[Verdict]) -> int:
    if label is None:
        return 0
    labels = list(dict.fromkeys(each for verdict in verdicts for each in verdict.labels))
    arm = required_arm(
        label, labels, None if verdicts[0].control is None else verdicts[0].goal_argument
    )
    found = {
        standing(arm, each.named(each.accepted), each.named(each.candidates))
        if arm in each.labels
        else OPEN
        for each in verdicts
    }
    return OUT_OF_IT if OUT_OF_IT in found else max(found)


def deliver(options: Namespace, outcomes: Sequence[Outcome], whole: Origin | None = None) -> int:
    """Print and save the result, and return the status. `whole` is given if there are groups."""
    from toptwo._report.grouped import Group, warnings_of
    from toptwo._report.report import report_on, report_on_groups

    status = _status(options.require, [each.verdict for each in outcomes])
    uncompared = (whole or outcomes[0].origin).uncompared
    if options.require is not None and uncompared and status == IN_THE_ANSWER:
        note(f"--require does not pass, since these were not compared: {listed(uncompared)}.")
        status = OPEN
    groups = [Group(each.group, each.verdict, each.origin) for each in outcomes]
    if options.json:
        found = [each.as_json() for each in outcomes]
        result = found[0] if whole is None else {"groups": found}
        print(json.dumps(result | {"not_compared": list(uncompared)}, allow_nan=False))
    if options.json or not sys.stdout.isatty():  # or nobody might see them
        for warning in warnings_of(groups):
            note(warning)
    if options.report is not None or not options.json:
        report = (
            report_on(outcomes[0].verdict, outcomes[0].context)
            if whole is None
            else report_on_groups(groups, whole)
        )
        if not options.json:
            print(report)
        if options.report is not None:
            report.save(options.report)
    return status
