"""The one loop that applies every check."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from toptwo._data.results import Results
from toptwo._designs.shared_items.comparer import Place
from toptwo._designs.shared_items.live import LiveRace
from toptwo._experiment.experiment import AnyExperiment, Experiment
from toptwo._model.doubt import Doubt
from toptwo._model.errors import NoProof
from toptwo._utils.validation import show

from . import (
    drift,
    family,
    independence,
    missing,
    normality,
    order,
    repetition,
    summaries,
    votes,
    weighting,
)
from .case import Case, Sign
from .source import Source

# A report opens with the first doubt that withholds the certificate. So a check for a cause comes
# before the checks that the same cause could set off.
_CHECKS = (
    repetition.overlapping_files,
    repetition.running_totals,
    family.means_as_results,
    summaries.standard_errors,
    drift.blocked_timings,
    missing.failures,
    missing.gaps,
    drift.periods,
    independence.identifiers,
    independence.runs,
    summaries.overlapping_rows,
    weighting.late_covariate,
    family.excess_spread,
    summaries.rows_vary,
    order.rows_in_order,
    weighting.plain_metrics,
    family.ties,
    normality.skewness,
    normality.unequal_spreads,
)
_CHECKS_OF_VOTES = repetition.overlapping_files, votes.blanks, votes.identifiers, votes.position
_ABSURD = 1000  # an estimate this many times the largest real one is not shown


class _Claims(NamedTuple):
    answer: set[int] | None  # if it is certified
    accepted: set[int]
    ruled_out: set[int]

    @classmethod
    def of(cls, experiment: AnyExperiment) -> Self:
        found, control = experiment.findings(), experiment.settings.question._control
        out = set(range(len(experiment.labels))).difference(found.candidates, [control])
        return cls(set(found.answer) if experiment.stopped else None, set(found.accepted), out)

    def follow_from(self, other: _Claims) -> bool:
        if self.answer is not None:
            return self.answer == other.answer
        return self.accepted <= other.accepted and self.ruled_out <= other.ruled_out


def apply_checks(judged: AnyExperiment, source: Source) -> None:
    """Run every check on the source, and note the doubts on the experiment that judged it."""
    if not judged.comparer.counts().any():
        return
    case, doubts = Case(judged, source), judged.comparer.doubts
    checks = _CHECKS if source.results.opponent is None else _CHECKS_OF_VOTES
    with np.errstate(all="ignore"):  # an arm or a cell may be empty, or its results all alike
        signs = [sign for check in checks for sign in check(case)]
        _weigh(judged, signs)
    if "duplicate_file" not in doubts.by_kind:
        doubts.note(repetition.identical_files(case))


def check_later_repeats(judged: AnyExperiment, results: Results) -> None:
    """Check a later batch of results with repeats.

    The earlier batches are no longer at hand, so there can be no safe reading.
    """
    signs = family.means_as_results(Case(judged, Source(results, has_repeats=True)))
    _weigh(judged, [sign._replace(reread=None) for sign in signs])


def check_failures(judged: Experiment[LiveRace], failed: Sequence[Place], score: float) -> None:
    """Check a live race in which these places failed, and were given this score."""
    race = judged.comparer
    race.doubts.renew("gaps", None)
    if failed:
        with np.errstate(all="ignore"):  # an arm may have no score yet
            case = Case(judged, Source(race.rows()))
            _weigh(judged, list(missing.failures_in_race(case, race, failed, score)))


def _weigh(experiment: AnyExperiment, signs: Iterable[Sign]) -> None:
    """Turn the signs into doubts. A doubt withholds unless its safe readings confirm the claims."""
    # The doubts are noted only at the end, since one that withholds would hide the claims from the
    # rest.
    doubts = dict[str, Doubt]()
    for sign in signs:
        if sign.kind in experiment.comparer.doubts.trusted:
            doubts.setdefault(sign.kind, Doubt(sign.kind, sign.problem))
        elif not (sign.kind in doubts and doubts[sign.kind].withholds):
            readings = _safe_readings(sign)
            experiment.keep_safe_readings(readings)
            doubt = _doubt(sign, experiment, readings)
            if doubt.withholds or sign.kind not in doubts:
                doubts[sign.kind] = doubt
    for doubt in doubts.values():
        experiment.comparer.doubts.note(doubt)


def _safe_readings(sign: Sign) -> list[AnyExperiment]:
    try:
        return [] if sign.reread is None else list(sign.reread())
    except NoProof:
        return []


def _doubt(sign: Sign, judged: AnyExperiment, readings: list[AnyExperiment]) -> Doubt:
    claims = _Claims.of(judged)
    lacking = [each for each in readings if not claims.follow_from(_Claims.of(each))]
    stands = not lacking if readings else claims.follow_from(_Claims(None, set(), set()))
    if stands and claims.answer is not None:
        stands_too = f"{sign.reading}, the answer is still certified."
        return Doubt(sign.kind, f"{sign.problem} {stands_too}", sign.remedy)
    found = "".join(f" {sign.reading}, {_figures(x, judged)}." for x in (lacking or readings)[:1])
    doubt = Doubt(sign.kind, sign.problem + found, sign.remedy, is_open=True)
    return doubt if stands else doubt.withholding()


def _figures(experiment: AnyExperiment, judged: AnyExperiment) -> str:
    estimates, labels = experiment.comparer.estimates(), experiment.labels
    arms = experiment.ranking()[:2]
    if not np.abs(estimates[arms]).max() <= _ABSURD * np.nanmax(
        np.abs(judged.comparer.estimates())
    ):
        arms = []  # a missing result was taken as infinite
    figures = " and ".join(f"{estimates[arm]:,.4g} for {show(labels[arm])}" for arm in arms)
    outcome = "the verdict is undecided"
    if experiment.stopped:
        outcome = "the answer is different" if judged.stopped else "an answer would be certified"
    estimated = "estimates of" if len(arms) > 1 else "an estimate of"
    return f"{outcome}, with {estimated} {figures}" if figures else outcome
