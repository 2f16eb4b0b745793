"""The one value from which reports, plots and the command line read an experiment's result."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._data.labels import Label
from toptwo._experiment.comparer import Coverage, Method, PeriodMeans, Vocabulary
from toptwo._experiment.experiment import AnyExperiment, Experiment
from toptwo._experiment.findings import Findings
from toptwo._model.doubt import Doubt
from toptwo._model.families.bounded import Bernoulli
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.quantile import Quantile
from toptwo._model.goals.base import VALUE, Question, Wording
from toptwo._model.looks import Look
from toptwo._utils.text import listed
from toptwo._utils.validation import Floats

from .bounds import (
    MOST_ARMS,
    behind_the_best,
    differences_from_mark,
    of_other_kind,
    test_of_other_kind,
    widest,
)
from .forecast import Forecast, forecast
from .lazy import HasLazyFigures, when_asked
from .ranks import rank_intervals
from .wording import Ending, ending, wording

CERTIFIED, CHOSEN, LEADING, IN_PLAY = "certified", "chosen", "leading", "in play"
NOT_RULED_OUT, RULED_OUT, RETIRED, CONTROL = "not ruled out", "ruled out", "retired", "control"
BETTER, NO_WORSE, WORSE, NO_GAIN, OPEN = "better", "no worse", "worse", "no gain", "open"


class Outcome(Enum):
    """How an experiment stands."""

    CERTIFIED = "certified"
    STOPPED = "stopped"  # by a rule with no guarantee
    WITHHELD = "withheld"
    UNDECIDED = "undecided"


@dataclass(frozen=True, eq=False, kw_only=True)
class Verdict(HasLazyFigures):
    """An experiment at one moment. Arms go by index, and its arrays are read-only.

    NaN stands for a figure that does not apply.
    """

    # What was asked
    design: Vocabulary
    parameters: Mapping[str, Any]  # as they were given
    family: str
    goal: str  # the goal's name
    goal_argument: Any
    question: Question
    measure: str  # what an arm's figure is, such as "mean"
    compares_means: bool
    counts_wins: bool  # whether the claim is about wins on shared items, and not about `measure`
    has_order: bool  # False for wins and votes, where arms may beat each other in a circle
    maximize: bool
    look: Look
    method: Method | None  # if a test at one look has judged it
    is_proven: bool
    stopping: str | None
    assumes_normality: bool
    is_rate: bool
    clips: bool
    is_relative: bool  # if margins are in percent, `behind` and `margins` are fractions
    control: int | None
    edge: float  # the difference from the control or value that puts an arm in the answer

    # The data
    arm_name: str  # what the user calls an arm, such as "variant"
    labels: tuple[Label, ...]
    n_samples: int
    n_late: int  # of those, the results that came after the stop
    counts: NDArray[np.int64]
    means: Floats
    coverage: Coverage | None
    periods: PeriodMeans | None
    n_clipped: float
    n_timed_out: int
    spent: float
    prices: Floats | None  # given or seen, if anything is known of costs

    # The decision
    outcome: Outcome
    doubts: tuple[Doubt, ...]
    remarks: tuple[str, ...]  # on the metric
    scope: tuple[str, ...]  # sentences on what the claim applies to
    has_figures: bool  # whether the doubts leave any bounds and evidence to report
    words: Wording  # of the present answer
    leader: int | None
    answer: tuple[int, ...]
    accepted: tuple[int, ...]
    candidates: tuple[int, ...]
    in_play: tuple[int, ...]
    retired: tuple[int, ...]
    ranking: tuple[int, ...]
    statuses: tuple[str, ...]
    beaten_by: Mapping[int, int]
    statistic: float
    threshold: float
    estimates: Floats
    is_out_of_money: bool
    may_raise_epsilon: bool

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    # The sizes of the differences, and what to do next. Each is slow, so it is found on demand.

    @when_asked
    def p_value(self, experiment: AnyExperiment) -> float:
        """The least delta at which the rule would stop, under every safe reading."""
        return _weakest(experiment).p_value

    @when_asked
    def has_safe_readings(self, experiment: AnyExperiment) -> bool:
        """Whether the figures also cover a second analysis, which a doubt called for."""
        return len(experiment.readings()) > 1

    @when_asked
    def intervals(self, experiment: AnyExperiment) -> Floats:
        """Bounds on each arm alone."""
        bounds = widest(experiment, Experiment.intervals)
        return np.where(self.counts[:, None] > 0, bounds, math.nan)

    @when_asked
    def rating_intervals(self, experiment: AnyExperiment) -> Floats | None:
        """Bounds on the ratings from votes. They are approximate, with no guarantee."""
        if self.design.table != "records":
            return None
        delta = experiment.settings.whole_delta
        return widest(experiment, lambda each: each.comparer.rating_bounds(delta))

    @when_asked
    def behind(self, experiment: AnyExperiment) -> Floats | None:
        """The most that each arm can be behind the best."""
        if not self.question._is_best_arm:
            return None
        if not self._has_bounds:
            return np.full(len(self.labels), math.nan)
        found = [behind_the_best(each, self.ranking) for each in experiment.readings()]
        return self._as_margins(np.max(found, axis=0))

    @when_asked
    def margins(self, experiment: AnyExperiment) -> Floats | None:
        """Bounds on each arm against the control or value: lifts if `is_relative`, else gaps."""
        if not self.question._has_mark:
            return None
        if not self._has_bounds:
            return np.full((len(self.labels), 2), math.nan)
        return self._as_margins(
            widest(experiment, lambda each: differences_from_mark(each, self.ranking))
        )

    @when_asked
    def differences(self, experiment: AnyExperiment) -> Floats | None:
        """The bounds of `margins`, always as differences in the results' units."""
        if self.margins is None or not self.is_relative:
            return self.margins
        if self.control is None:
            return self.margins * self.mark
        return self._of_other_kind(experiment, self.margins)

    @when_asked
    def lifts(self, experiment: AnyExperiment) -> Floats | None:
        """The bounds of `margins` as shares of the control, if the control is positive."""
        if self.margins is None or self.control is None:
            return None
        if self.is_relative:
            return self.margins
        return self._of_other_kind(experiment, self.margins) if self.has_lifts else None

    @when_asked
    def are_lifts_tested(self, experiment: AnyExperiment) -> bool:
        """Whether the lifts come from the goal's own test, and are no wider than its margins."""
        if self.control is None:
            return False
        return self.is_relative or (self.has_lifts and bool(test_of_other_kind(experiment)))

    @when_asked
    def ranks(self, experiment: AnyExperiment) -> NDArray[np.int64] | None:
        """The best and the worst rank that each arm could have."""
        return rank_intervals(experiment) if self.has_order and self.has_figures else None

    @when_asked
    def wins(self, experiment: AnyExperiment) -> Mapping[int, tuple[int, int, int]]:
        """The items that each arm won, lost and shared against `reference`."""
        if self.has_order:
            return {}
        mark = VALUE if self.question._n_sides == 1 else experiment.reference()
        arms = self.ranking[:MOST_ARMS] if self.counts_wins else self.ranking
        return {arm: experiment.comparer.wins(arm, mark) for arm in arms if arm != mark}

    @when_asked
    def _ahead(self, experiment: AnyExperiment) -> tuple[Forecast, float | None]:
        found, further = forecast(experiment)
        return found, experiment.comparer.in_groups(further) if self.counts.any() else None

    @when_asked
    def ending(self, experiment: AnyExperiment) -> Ending | None:
        """A larger epsilon that would end the experiment now."""
        return ending(experiment, self.forecast.epsilon)

    @when_asked
    def verdicts(self, _: AnyExperiment) -> tuple[str, ...] | None:
        """A word for each arm against the control or value, if there is one."""
        return None if self.margins is None else tuple(map(self._word, range(len(self.labels))))

    @property
    def _has_bounds(self) -> bool:
        return self.leader is not None and self.has_figures and self.stopping is not None

    def _as_margins(self, shifts: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.expm1(shifts) if self.is_relative else shifts

    def _of_other_kind(self, experiment: AnyExperiment, margins: Floats) -> Floats:
        if self.has_lifts and not np.isnan(margins).all():
            return of_other_kind(experiment, margins)
        return np.full_like(margins, math.nan)

    # What follows from the rest

    @property
    def forecast(self) -> Forecast:
        """How many more results it may take."""
        return self._ahead[0]

    @property
    def forecast_groups(self) -> float | None:
        """The forecast's median as a number of items or periods, if the design has those."""
        return self._ahead[1]

    @property
    def stopped(self) -> bool:
        """Whether there is an answer to act on."""
        return self.outcome in (Outcome.CERTIFIED, Outcome.STOPPED)

    @property
    def withheld(self) -> bool:
        """Whether a doubt about the data keeps every claim from being made."""
        return self.outcome is Outcome.WITHHELD

    @property
    def is_approximate(self) -> bool:
        """Whether the error rate is only close to delta, as that of Welch's test is."""
        return self.method is not None and not self.method.is_exact

    @property
    def has_lifts(self) -> bool:
        """Whether there is a control, and the arms can be measured as shares of it."""
        if self.control is None or not self.has_order:
            return False
        return bool(self.centres[self.control] > 0 and not np.any(self.centres < 0))

    @property
    def delta(self) -> float:
        """The largest chance of a wrong answer."""
        return float(self.parameters["delta"])

    @property
    def reference(self) -> int:
        """The arm with which the others are compared: the control, or else the leader."""
        return (self.leader or 0) if self.control is None else self.control

    def claim(self) -> str:
        """Return what the present answer says."""
        return self.question._claim(self.words)

    @property
    def centres(self) -> Floats:
        """What `intervals` are about: each arm's own mean or quantile, with no adjustment."""
        return self.means if self.compares_means else self.estimates

    @property
    def mark(self) -> float:
        """The control's estimate or the value to beat, or NaN."""
        if self.control is not None:
            return float(self.estimates[self.control])
        return self.goal_argument if self.question._has_mark else math.nan

    @property
    def has_claims(self) -> bool:
        """Whether any arm is certified or ruled out."""
        return bool(self.accepted) or RULED_OUT in self.statuses

    @property
    def is_exact(self) -> bool:
        """Whether every score that matters is known, so that nothing is left to chance."""
        return self.statistic == math.inf and self.coverage is not None

    @property
    def best_differences(self) -> Floats:
        """The best guess at each arm minus the control or value."""
        is_known = self.has_order & ~np.isin(range(len(self.labels)), self.retired)
        return np.where(is_known, self.estimates - self.mark, math.nan)

    @property
    def best_lifts(self) -> Floats:
        """The best guess at each arm's difference, as a share of the control or value."""
        is_known = self.has_lifts or (self.is_relative and self.control is None)
        return self.best_differences / (self.mark if is_known else math.nan)

    def _word(self, arm: int) -> str:
        assert self.margins is not None
        if arm == self.control:
            return CONTROL
        if self.withheld or arm in self.retired:
            return OPEN
        is_in, is_out = arm in self.accepted, arm not in self.candidates
        worst, best = np.sort(self.margins[arm] * (1 if self.maximize else -1))
        if math.isnan(worst):  # it has no interval, but its status may tell as much
            worst = 1 if is_in and not self.words.within else 0
            is_strict = not self.words.edge and self.coverage is None  # shared items may tie
            best = -1 if is_out and (self.words.is_edge_behind or is_strict) else 0
        if worst > 0:
            return BETTER
        if is_in:
            return NO_WORSE
        if best < 0:
            return WORSE
        return NO_GAIN if is_out else OPEN

    def named(self, arms: Any) -> list[Label]:
        """Return these arms' labels."""
        return [self.labels[arm] for arm in arms]


def verdict_on(experiment: AnyExperiment) -> Verdict:
    """Return the verdict on an experiment.

    The caller must hold the experiment's lock, and call `complete` before the experiment changes.
    """
    settings, findings, comparer = experiment.settings, experiment.findings(), experiment.comparer
    counts, spending, asked = comparer.counts(), comparer.spending, settings.goal
    family, question, ranking = settings.family, settings.question, experiment.ranking()
    readings, doubts, weakest = experiment.readings(), experiment.doubts(), _weakest(experiment)
    edge = -question._within * settings.sign + 0.0
    outcome = Outcome.WITHHELD if any(each.withholds for each in doubts) else Outcome.UNDECIDED
    if experiment.stopped:
        outcome = Outcome.CERTIFIED if settings.rule.proven else Outcome.STOPPED
    verdict = Verdict(
        design=comparer.words,
        parameters={"delta": settings.whole_delta, "epsilon": 0.0, **settings.given},
        family=repr(family),
        goal=question._name,
        goal_argument=None if asked is None else next(iter(vars(asked).values()), None),
        question=question,
        measure=comparer.words.measure or family._measure,
        compares_means=not (comparer.words.measure or isinstance(family, Quantile)),
        counts_wins=comparer.counts_wins,
        has_order=comparer.has_ranks,
        maximize=settings.maximize,
        look=settings.look,
        method=comparer.method,
        is_proven=settings.rule.proven,
        stopping="custom" if callable(settings.stopping) else settings.stopping,
        assumes_normality=isinstance(family, Gaussian),
        is_rate=isinstance(family, Bernoulli)
        or (experiment.headings.is_rate and family._mean_range() == (0, 1)),
        clips=family._clips,
        is_relative=settings.is_relative,
        control=question._control,
        edge=math.expm1(edge) if settings.is_relative else edge,
        arm_name=listed([experiment.headings.arm or "arm"]),
        labels=tuple(experiment.labels),
        n_samples=comparer.n_samples,
        n_late=comparer.n_late,
        counts=counts,
        means=comparer.means(),
        coverage=comparer.coverage(),
        periods=comparer.period_means(),
        n_clipped=comparer.n_clipped,
        n_timed_out=spending.n_timed_out,
        spent=experiment.spent(),
        prices=spending.expected().copy() if spending.is_money else None,
        outcome=outcome,
        doubts=tuple(doubts),
        remarks=tuple(comparer.remarks()),
        scope=tuple(comparer.scope()),
        has_figures=bool(readings),
        words=wording(experiment, findings.answer, settings.epsilon_of(settings.epsilon)),
        leader=experiment.leader(),
        answer=tuple(findings.answer),
        accepted=tuple(findings.accepted),
        candidates=tuple(findings.candidates),
        in_play=tuple(experiment.in_play()),
        retired=tuple(comparer.retired),
        ranking=tuple(ranking),
        statuses=_statuses(experiment),
        beaten_by={} if experiment.withheld else comparer.goal.reasons(),
        statistic=weakest.statistic,
        threshold=weakest.threshold,
        estimates=comparer.estimates(),
        is_out_of_money=comparer.is_out_of_money(),
        may_raise_epsilon=experiment.may_raise_epsilon,
    )
    verdict.hold(experiment)
    return verdict


def _weakest(experiment: AnyExperiment) -> Findings:
    """Return the findings of the reading that has the largest p-value."""
    if len(readings := experiment.readings()) < 2:
        return experiment.findings()
    return max((each.findings() for each in readings), key=lambda found: found.p_value)


def _statuses(experiment: AnyExperiment) -> tuple[str, ...]:
    findings, settings = experiment.findings(), experiment.settings
    kept = NOT_RULED_OUT if experiment.stopped else IN_PLAY
    found = dict.fromkeys(findings.candidates, kept)
    found |= dict.fromkeys(found.keys() & findings.answer, LEADING)
    found |= dict.fromkeys(findings.accepted, CERTIFIED if settings.rule.proven else CHOSEN)
    found |= dict.fromkeys(experiment.comparer.retired, RETIRED)
    if settings.question._control is not None:
        found[settings.question._control] = CONTROL
    return tuple(found.get(arm, RULED_OUT) for arm in range(len(experiment.labels)))
