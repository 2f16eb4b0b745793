"""The sentences of a report that concern `final` and `planned_end`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from toptwo._experiment.verdict.verdict import Verdict
from toptwo._model.proofs import explain
from toptwo._utils.spelling import option, setting


def which_look(verdicts: Sequence[Verdict]) -> Iterator[str]:
    """Say which look this is, which test judged it, and what that test assumes."""
    name = verdicts[0].look.name
    tests = " and by ".join(dict.fromkeys(x.method.name for x in verdicts if x.method))
    if name == "only" and tests:
        yield f"This is the only look, judged by {tests}, with sizes fixed beforehand."
    elif name == "last" and tests:
        yield (
            "This is the last look, at the planned end. Four fifths of the error rate go to "
            f"{tests}, and one fifth to the test that the early looks used."
        )
        yield (
            "This assumes that every arm ran to the planned end, with its planned share of the "
            "samples."
        )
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
        yield (
            f"{keyword} gained nothing{where}, so toptwo used its default test, which allows any "
            f"number of looks. {reason}"
        )


def hint_of_final() -> str:
    """Point the reader of an undecided report to `final`, whose help gives its conditions."""
    return f"Was the size fixed beforehand? See {setting(final=True)}."


def steps_if_open(verdicts: Sequence[Verdict]) -> Iterator[str]:
    """Say what may still be done about a question that this look has left open."""
    name, final = verdicts[0].look.name, setting(final=True)
    has_test = any(each.look.obstacle is None for each in verdicts)
    if name == "early" and has_test:
        yield (
            f"At the planned end, add {final}, and only then. That look can detect a smaller "
            "difference."
        )
    if not verdicts[0].look.is_final:
        return
    if not has_test:
        yield (
            "You may still add results and look again. For a guess at how many you need, leave "
            f"out {final}."
        )
    elif name == "last":
        yield (
            f"You may collect more results, but never give {final} again. Later looks share the "
            "fifth of the error rate that the early looks had."
        )
    else:
        yield "Being undecided does not show that arms are equal. Only a larger test can settle it."
