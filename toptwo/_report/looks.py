"""What a report says of which look this is, if the experiment has an end that was fixed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from toptwo._experiment.verdict.verdict import Verdict
from toptwo._model.proofs import explain
from toptwo._utils.spelling import option, setting


def which_look(verdicts: Sequence[Verdict]) -> Iterator[str]:
    """Say how verdicts of one look were judged, and what that takes for granted."""
    name = verdicts[0].look.name
    tests = " and by ".join(dict.fromkeys(x.method.name for x in verdicts if x.method))
    if name == "only" and tests:
        yield f"This is the only look, judged by {tests}, with sizes fixed beforehand."
    elif name == "last" and tests:
        yield (
            f"This is the last look, at the planned end. It gives four fifths of the error rate to "
            f"{tests}, and one fifth to the rule of the early looks."
        )
        yield "That takes for granted that every arm ran to the planned end, at its planned share."
    elif name == "early" and any(each.look.obstacle is None for each in verdicts):
        yield (
            "This is an early look. All the early looks share a fifth of the error rate, and the "
            "rest is kept for the planned end."
        )
    if any(each.is_approximate for each in verdicts):
        yield "Welch's test is approximate, so the stated error rate is close but is not proven."
    obstacles = [each.look.obstacle for each in verdicts]
    for reason in dict.fromkeys(map(explain, filter(None, obstacles))):
        keyword = option("final" if name == "only" else "planned_end")
        where = " in some of these verdicts" if None in obstacles else ""
        yield f"{keyword} gained nothing{where}, and the rule for any look was used. {reason}"


def steps_if_open(verdicts: Sequence[Verdict]) -> Iterator[str]:
    """Say what may still be done about a question that this look has left open."""
    name, final = verdicts[0].look.name, setting(final=True)
    has_test = any(each.look.obstacle is None for each in verdicts)
    if name == "early" and has_test:
        yield f"At the planned end, add {final}, once. That look can show a smaller difference."
    if not verdicts[0].look.is_final:
        return
    if not has_test:
        yield f"This rule allows more results and more looks. Leave out {final} for a forecast."
    elif name == "last":
        yield (
            f"You may go on, but never give {final} again: later looks have only the early looks' "
            "fifth of the error rate."
        )
    else:
        yield "Being undecided does not show that arms are equal. Only a larger test can settle it."
