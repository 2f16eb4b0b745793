"""The one loop that applies every check."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from toptwo._experiment.experiment import Experiment
from toptwo._model.doubt import Doubt
from toptwo._utils.validation import show

from . import drift, family, independence, missing, order, repetition, votes, weighting
from .log import Log, Sign

# A report opens with the first that withholds, so a cause comes before what it may cause.
_CHECKS = (
    repetition.overlapping_files,
    repetition.running_totals,
    family.means_as_results,
    drift.blocked_timings,
    missing.failures,
    missing.gaps,
    drift.periods,
    independence.identifiers,
    weighting.late_covariate,
    family.excess_spread,
    independence.summary_rows,
    order.rows_in_order,
    weighting.ratio_of_totals,
    family.ties,
)
_CHECKS_OF_VOTES = repetition.overlapping_files, votes.blanks, votes.identifiers, votes.position
_ABSURD = 1000  # times the largest estimate


class _Claims(NamedTuple):
    answer: set[int] | None  # if it is certified
    accepted: set[int]
    ruled_out: set[int]

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        found, control = experiment.findings(), experiment.settings.question._control
        out = set(range(len(experiment.labels))).difference(found.candidates, [control])
        return cls(set(found.answer) if experiment.stopped else None, set(found.accepted), out)

    def follow_from(self, other: _Claims) -> bool:
        if self.answer is not None:
            return self.answer == other.answer
        return self.accepted <= other.accepted and self.ruled_out <= other.ruled_out


def apply_checks(log: Log, more: Iterable[Sign] = ()) -> None:
    """Note every doubt on the experiment that the log was judged by."""
    if not log.judged.counts().any():
        return
    checks = _CHECKS_OF_VOTES if log.design == "votes" else _CHECKS
    with np.errstate(all="ignore"):  # an arm or a cell may be empty, or its results all alike
        signs = list(chain(*(check(log) for check in checks), more))
    weigh(log.judged, signs)


def weigh(experiment: Experiment, signs: Iterable[Sign]) -> None:
    """Let each sign withhold the claims that its safe readings do not make."""
    doubts = dict[str, Doubt]()  # noted only at the end, since one that withholds hides the claims
    for sign in signs:
        if sign.kind in experiment.trusted:
            doubts.setdefault(sign.kind, Doubt(sign.kind, sign.problem))
        elif not (sign.kind in doubts and doubts[sign.kind].withholds):
            readings = _safe_readings(sign)
            experiment.keep_safe_readings(readings)
            doubt = _doubt(sign, experiment, readings)
            if doubt.withholds or sign.kind not in doubts:
                doubts[sign.kind] = doubt
    for doubt in doubts.values():
        experiment.note(doubt)


def _safe_readings(sign: Sign) -> list[Experiment]:
    try:
        return [] if sign.reread is None else list(sign.reread())
    except ValueError:  # that design and family have no proof for this question
        return []


def _doubt(sign: Sign, judged: Experiment, readings: list[Experiment]) -> Doubt:
    claims = _Claims.of(judged)
    lacking = [each for each in readings if not claims.follow_from(_Claims.of(each))]
    stands = not lacking if readings else claims.follow_from(_Claims(None, set(), set()))
    if stands and claims.answer is not None:
        stands_too = f"{sign.reading}, the answer is still certified."
        return Doubt(sign.kind, f"{sign.problem} {stands_too} {sign.remedy}")
    found = "".join(f" {sign.reading}, {_figures(x, judged)}." for x in (lacking or readings)[:1])
    doubt = Doubt(sign.kind, f"{sign.problem}{found} {sign.remedy}", is_open=True)
    return doubt if stands else doubt.withholding()


def _figures(experiment: Experiment, judged: Experiment) -> str:
    estimates, labels = experiment.estimates(), experiment.labels
    arms = experiment.ranking()[:2]
    if not np.abs(estimates[arms]).max() <= _ABSURD * np.nanmax(np.abs(judged.estimates())):
        arms = []  # a missing result was taken as infinite
    figures = " and ".join(f"{show(labels[arm])} has {estimates[arm]:,.4g}" for arm in arms)
    outcome = "it is undecided"
    if experiment.stopped:
        outcome = "the answer is another" if judged.stopped else "there is an answer"
    return f"{outcome}: {figures}" if figures else outcome
