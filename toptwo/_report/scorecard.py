"""The table that compares arms with a control or a value, with a bar and a verdict for each."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from toptwo._experiment.verdict.verdict import BETTER, CONTROL, NO_WORSE, RETIRED, WORSE, Verdict
from toptwo._utils.progress import counting
from toptwo._utils.text import printable, shorten

from .document import BAR, Bar, Cell, Origin, Word
from .figures import NOTE_ON_LIFTS, Change
from .layouts import layout_of
from .numbers import confidence

_TONES = {BETTER: "good", NO_WORSE: "good", WORSE: "bad"}
_MOST_ARMS = 10  # for each metric or group
MOST_ROWS = 1000


class Group(NamedTuple):
    """One of a report's several verdicts: for a metric, for a value of `by`, or for both."""

    key: Mapping[str, str]
    verdict: Verdict
    origin: Origin
    has_a_say: bool = True  # False for a metric with `show_only`

    @property
    def name(self) -> str:
        """The values of its key, joined into one label."""
        return " / ".join(self.key.values())


def word_for(verdict: Verdict, arm: int) -> Word:
    """Return an arm's verdict, or its status if there is no control or value."""
    if verdict.verdicts is None:
        return Word(verdict.statuses[arm], "good" if arm in verdict.accepted else "open")
    word = RETIRED if arm in verdict.retired else verdict.verdicts[arm]
    return Word(
        "withheld" if verdict.withheld and word != CONTROL else word, _TONES.get(word, "open")
    )


def reach(changes: Sequence[tuple[Change, Sequence[int]]]) -> float:
    """Return where these arms' shared axis ends, which is at their largest finite figure."""
    figures = [np.append(x.bounds[list(arms)], x.guesses[list(arms)]) for x, arms in changes]
    sizes = np.abs(np.concatenate([*figures, [0]]))
    return float(sizes[np.isfinite(sizes)].max()) or 1.0


def bar_for(verdict: Verdict, change: Change, arm: int, end: float) -> Bar | str:
    """Return the drawing of an arm's interval."""
    if arm == verdict.control or np.isnan(change.bounds[arm]).any():
        return ""
    (low, high), guess = change.bounds[arm].tolist(), float(change.guesses[arm])
    centre = guess if low <= guess <= high else math.nan
    return Bar(low / end, centre / end, high / end, word_for(verdict, arm).tone)


def _rule(group: Group) -> str:
    verdict, words = group.verdict, group.verdict.words
    if not group.has_a_say:
        return "shown only"
    if verdict.margins is None:
        return "among the best" if verdict.goal == "top" else verdict.goal
    return f"under {words.within} worse" if words.within else words.better


def _arms_of(verdict: Verdict) -> list[int]:
    return [arm for arm in verdict.ranking if arm != verdict.control][:_MOST_ARMS]


def table(
    groups: Sequence[Group], delta: float, has_rules: bool
) -> tuple[list[str], list[list[Cell]], list[str]]:
    """Return the header, a row for each group and arm, and the notes.

    The groups share `delta`. With `has_rules`, a column says what each metric needs to pass.
    """
    first, shown = groups[0].verdict, groups[: MOST_ROWS // len(_arms_of(groups[0].verdict))]
    layouts = [layout_of(group.verdict, group.origin.time_unit) for group in shown]
    changes = [None if x.verdict.margins is None else x.change() for x in counting(layouts, "row")]
    pairs = [(x, _arms_of(y.verdict)) for x, y in zip(changes, shown, strict=True) if x is not None]
    names, end_of_lifts = {x.name for x, _ in pairs}, reach([x for x in pairs if x[0].is_lift])
    is_mixed = len(names) > 1
    rows: list[list[Cell]] = []
    for group, layout, change in zip(shown, layouts, changes, strict=True):
        verdict, scale, arms = group.verdict, layout.scale, _arms_of(group.verdict)
        for arm in arms:
            compared: list[Cell] = ["-", "-", ""]
            if change is not None:
                end = end_of_lifts if change.is_lift else reach([(change, arms)])
                guess, span = (
                    change.scale.signed(change.guesses[arm]),
                    change.scale.span(*change.bounds[arm]),
                )
                compared = [guess, span, bar_for(verdict, change, arm, end)]
            rows.append(
                [
                    *shorten(group.key.values(), 40),
                    *shorten([verdict.labels[arm]], 40),
                    _rule(group) if has_rules else f"{verdict.counts[arm]:,}",
                    scale(verdict.estimates[arm]),
                    scale(verdict.mark),
                    *compared,
                    word_for(verdict, arm),
                ]
            )
    header = [
        *map(printable, groups[0].key),
        first.arm_name,
        "passes if" if has_rules else f"{first.design.result}s",
        "estimate",
        "control" if all(x.verdict.control is not None for x in shown) else "against",
        min(names) if len(names) == 1 else "change",
        f"{confidence(delta)} interval",
        BAR,
        "verdict",
    ]
    is_cut = len(shown) < len(groups) or any(len(x.verdict.labels) > _MOST_ARMS + 1 for x in shown)
    return header, rows, list(_notes(len(groups), "lift" in names, is_mixed, is_cut))


def _notes(n_groups: int, has_lifts: bool, is_mixed: bool, is_cut: bool) -> Iterator[str]:
    if n_groups > 1:
        yield (
            "The confidence level is for all the intervals together, so each is wider than it "
            "would be alone."
        )
    if is_mixed:
        yield (
            "A change in percent is a lift. Any other change is a difference, and its bar has a "
            "scale of its own."
        )
    if has_lifts:
        yield NOTE_ON_LIFTS
    if is_cut:
        yield "There are more rows, which the JSON and CSV reports list."
