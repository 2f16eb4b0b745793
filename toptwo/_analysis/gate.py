"""Works out the exit status for the option `require`."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from toptwo._data.labels import Label
from toptwo._experiment.verdict.verdict import Verdict
from toptwo._utils.spelling import setting
from toptwo._utils.validation import show

IN_THE_ANSWER, OUT_OF_IT, OPEN = 0, 1, 3


def required_arm(label: str, labels: Sequence[Label], control: object) -> Label:
    """Return the label of the arm that `require` names. Refuse an unknown arm or the control."""
    found = next((each for each in labels if str(each) == label), None)
    if found is None:
        raise ValueError(f"{setting(require=label)} is not among the arms, {show(list(labels))}.")
    if found == control:
        raise ValueError(f"{setting(require=label)} is the control, which is never in the answer.")
    return found


def standing(arm: Label, accepted: Collection[Label], candidates: Collection[Label]) -> int:
    """Return the exit status for a required arm."""
    return IN_THE_ANSWER if arm in accepted else OPEN if arm in candidates else OUT_OF_IT


def exit_status(label: str, verdicts: Sequence[Verdict], is_all_compared: bool) -> int:
    """Return the status for an arm that must be in the answer of every verdict."""
    labels = list(dict.fromkeys(each for verdict in verdicts for each in verdict.labels))
    control = None if verdicts[0].control is None else verdicts[0].goal_argument
    arm, found = required_arm(label, labels, control), {IN_THE_ANSWER if is_all_compared else OPEN}
    for each in verdicts:
        accepted, candidates = each.named(each.accepted), each.named(each.candidates)
        found.add(standing(arm, accepted, candidates) if arm in each.labels else OPEN)
    return OUT_OF_IT if OUT_OF_IT in found else max(found)
