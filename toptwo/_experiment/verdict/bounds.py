"""Bounds that agree with the verdict, since they come from the stopping rule's own evidence."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from toptwo._experiment.comparer import MarginTest
from toptwo._experiment.experiment import AnyExperiment
from toptwo._model.families.parametric import Exponential
from toptwo._model.families.quantile import Quantile
from toptwo._model.goals.base import VALUE
from toptwo._model.proofs import has_proof
from toptwo._model.settings import Settings
from toptwo._utils.bisection import Crossing, last_rejected
from toptwo._utils.validation import Floats, show

_LARGEST_LOG_RATIO = 700.0
# The search starts from two ends that differ by a factor of 4, so this gives four digits.
_HALVINGS = 16
MOST_ARMS = 60  # only this many of the best arms get bounds


class ShiftSearch:
    """Finds the head start that one arm needs to be certified as ahead of another.

    That head start is a confidence bound on their difference. The search errs on the wide side.
    """

    def __init__(
        self,
        experiment: AnyExperiment,
        n_halvings: int = _HALVINGS,
        other: MarginTest | None = None,
    ) -> None:
        """Search among margins of the goal's own kind: differences, or else ratios.

        If the test `other` is given, search among margins of the other kind.
        """
        self.experiment, self.n_halvings = experiment, n_halvings
        self.excess = other or experiment.comparer.goal.evidence.excess
        is_relative = experiment.settings.is_relative != (other is not None)
        self.known = partial(experiment.comparer.least_shift, is_ratio=is_relative)
        self.widest = (
            _LARGEST_LOG_RATIO if is_relative else 0.999999 * experiment.comparer.largest_gap
        )
        centres = np.append(experiment.comparer.estimates(), experiment.settings.question._value)
        centres = centres[np.isfinite(centres)] if np.isfinite(centres).any() else np.ones(1)
        centres = np.log(centres.clip(1e-300)) if is_relative else centres
        self.step = float(np.ptp(centres) / 16 or np.abs(centres).max() * 1e-6 or 1e-6)
        self.step = min(self.step, self.widest / 16)

    def least(self, first: int, second: int, start: float) -> float:
        """Return the least head start, from `start` up, that makes the first arm surely ahead."""
        return self._least(first, second, start, Crossing(partial(self.excess, first, second)))

    def _least(self, first: int, second: int, start: float, certifies: Crossing) -> float:
        if certifies(start):
            return start
        if (known := self.known(first, second)) is not None:
            return max(known, start) if known <= self.widest else math.inf

        def is_enough(shift: float) -> bool:
            return certifies(min(shift, self.widest))

        if math.isfinite(self.widest) and not is_enough(self.widest):
            return math.inf
        found = last_rejected(is_enough, math.inf, start, self.step, self.n_halvings)
        return min(found, self.widest) if found < math.inf else found

    def least_or_handicap(self, first: int, second: int) -> float:
        """Return the least head start, which is negative if the arm is ahead without one."""
        settings = self.experiment.settings
        certifies = Crossing(partial(self.excess, first, second))
        if not certifies(0):
            return self._least(first, second, 0, certifies)
        if (known := self.known(first, second)) is not None:
            return min(known, 0)
        sure, unsure = 0.0, -self.step
        if isinstance(settings.family, Exponential) and settings.stopping != "mixture":
            return sure  # that rule has no proof for a handicap
        while unsure > -self.widest and certifies(unsure):
            sure, unsure = unsure, 4 * unsure
        return last_rejected(certifies, sure, max(unsure, -self.widest), n_halvings=self.n_halvings)


def widest(experiment: AnyExperiment, bounds_of: Callable[[AnyExperiment], Floats]) -> Floats:
    """Return bounds on each arm that hold under every safe reading, or NaN if a doubt has none."""
    found = np.array([bounds_of(each) for each in experiment.readings()])
    if not len(found):
        return np.full((len(experiment.labels), 2), math.nan)
    return np.column_stack([found[..., 0].min(axis=0), found[..., 1].max(axis=0)])


def behind_the_best(experiment: AnyExperiment, ranking: Sequence[int]) -> Floats:
    """Return the least epsilon at which a stop on each arm would be certified.

    It is NaN for an arm that is ruled out, and for the later ones if very many are in play.
    """
    search, found = ShiftSearch(experiment), np.full(len(ranking), math.nan)
    candidates = set(experiment.findings().candidates)
    rivals = [arm for arm in ranking if arm in candidates]
    if not experiment.comparer.counts()[rivals].all():
        return found
    for arm in rivals[
        : min(max(experiment.comparer.comparisons_a_report // len(rivals), 1), MOST_ARMS)
    ]:
        found[arm] = 0
        for rival in rivals:
            if rival != arm and found[arm] < math.inf:
                found[arm] = search.least(arm, rival, found[arm])
    if experiment.stopped:
        winner = experiment.comparer.goal.winner
        found[winner] = min(found[winner], experiment.settings.epsilon)
    return found.clip(0, experiment.comparer.largest_gap)


def differences_from_mark(experiment: AnyExperiment, ranking: Sequence[int]) -> Floats:
    """Return bounds on each arm minus the control or value, at the verdict's own threshold."""
    settings, findings, counts = (
        experiment.settings,
        experiment.findings(),
        experiment.comparer.counts(),
    )
    control, within = settings.question._control, settings.question._within
    search, mark = ShiftSearch(experiment), VALUE if control is None else control
    found = np.full((len(ranking), 2), math.nan)
    for arm in ranking[: MOST_ARMS if control is None or counts[control] else 0]:
        if arm == mark or not counts[arm] or arm in experiment.comparer.retired:
            continue
        low, high = -search.least_or_handicap(arm, mark), search.least_or_handicap(mark, arm)
        # Make the bounds agree with the verdict. A certified arm stays certified even if its
        # evidence has since fallen, and an open arm's interval must not look decided.
        is_in, edge = arm in findings.accepted, settings.epsilon - within
        low = max(low, math.nextafter(-within, 1)) if is_in else min(low, -within)
        if arm not in findings.candidates:  # an exact tie puts an arm out too
            high = min(
                high, edge if experiment.comparer.is_finite else math.nextafter(edge, -math.inf)
            )
        elif not is_in:
            high = max(high, edge)
        low, high = min(low, high), max(low, high)
        found[arm] = (low, high) if settings.maximize else (-high, -low)
    found += 0.0  # which turns -0 into 0
    return found


def _n_ends(settings: Settings, reference: int) -> int:
    """Return how many one-sided bounds on differences share delta."""
    n_arms = settings.most_arms
    return max(n_arms - 1, 1) * (2 if reference == settings.question._control else n_arms)


def difference_intervals(experiment: AnyExperiment, reference: int, relative: bool) -> Floats:
    """Return bounds that hold together on each arm's difference from the reference, or lift."""
    comparer, n_ends = experiment.comparer, _n_ends(experiment.settings, reference)
    is_mean = not isinstance(experiment.settings.family, Quantile)
    means = comparer.means() if is_mean else comparer.estimates()
    if relative and (np.any(means < 0) or means[reference] == 0):
        raise ValueError(f"A lift needs positive means, got {show(means.tolist())}.")

    def bounds_of(each: AnyExperiment) -> Floats:
        find = each.comparer.lift_bounds if relative else each.comparer.difference_bounds
        return find(reference, n_ends)

    has_safe_readings = len(experiment.readings()) > 1
    bounds = widest(experiment, bounds_of) if has_safe_readings else bounds_of(experiment)
    bounds[reference] = 0
    return _possible_lifts(experiment, bounds) if relative else bounds


def _possible_lifts(experiment: AnyExperiment, lifts: Floats) -> Floats:
    """Cut bounds on lifts at -100%, if no mean can be negative.

    This comes after the safe readings, since one of them may use a family without bounds.
    """
    return lifts.clip(-1) if experiment.settings.family._mean_range()[0] >= 0 else lifts


def test_of_other_kind(experiment: AnyExperiment) -> MarginTest | None:
    """Return the goal's test for the other kind of margin, if it has a proof.

    The other kind is a percentage if the goal's margins are differences, and the reverse.
    """
    settings = experiment.settings
    traits = {"percent", *settings.traits} - {"estimator"}
    if not (settings.family._is_bounded and has_proof(traits)):
        return None
    return experiment.comparer.margin_test(not settings.is_relative)


def of_other_kind(experiment: AnyExperiment, margins: Floats) -> Floats:
    """Return bounds on the lifts if the margins are differences from the control, or the reverse.

    If the goal's own test works for that kind, the bounds come from inverting it. They then have
    the same confidence level as `margins`, and exclude 0 exactly where `margins` do.

    Otherwise they are the comparer's general bounds, which hold together with the chance 1 - delta.
    They are cut at 0 where `margins` exclude 0. That cut is wrong only if `margins` are, so it adds
    one more delta to the chance of an error.
    """
    control, is_ratio = experiment.reference(), not experiment.settings.is_relative
    arms = np.flatnonzero(~np.isnan(margins[:, 0])).tolist()

    def bounds_of(each: AnyExperiment) -> Floats:
        if (test := test_of_other_kind(each)) is None:
            find = each.comparer.lift_bounds if is_ratio else each.comparer.difference_bounds
            return find(control, _n_ends(each.settings, control))
        least, found = ShiftSearch(each, other=test).least_or_handicap, margins.copy()
        for arm in arms:
            found[arm] = (-least(arm, control), least(control, arm))
        found = np.sort(each.settings.sign * found)
        return np.expm1(found) if is_ratio else found

    with np.errstate(over="ignore"):
        bounds = widest(experiment, bounds_of)
    low, high = (_possible_lifts(experiment, bounds) if is_ratio else bounds).T
    edge = 0.0 if test_of_other_kind(experiment) is None else math.nextafter(0, 1)
    low = np.where(margins[:, 0] > 0, np.fmax(low, edge), np.minimum(low, 0))
    high = np.where(margins[:, 1] < 0, np.fmin(high, -edge), np.maximum(high, 0))
    return np.where(np.isnan(margins), math.nan, np.column_stack([low, high]) + 0.0)
