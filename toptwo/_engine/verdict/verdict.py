"""The one value from which reports, plots and the command line read an experiment's result."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._engine.assumptions.doubt import Doubt
from toptwo._engine.designs.experiment import Coverage, Experiment
from toptwo._engine.evidence.families import Bernoulli, Gaussian
from toptwo._engine.goals.base import Wording
from toptwo._engine.goals.beat import Beat
from toptwo._engine.goals.best_arm import BestArm
from toptwo._engine.labels import Label
from toptwo._utils.text import listed
from toptwo._utils.validation import Floats

from .bounds import behind_the_best, differences_from_mark
from .forecast import Forecast, forecast

CERTIFIED, CHOSEN, LEADING, IN_PLAY = "certified", "chosen", "leading", "in play"
NOT_RULED_OUT, RULED_OUT, RETIRED, CONTROL = "not ruled out", "ruled out", "retired", "control"


@dataclass(frozen=True, eq=False, kw_only=True)
class Verdict:
    """An experiment at one moment. Arms go by index, and its arrays are read-only."""

    # What was asked
    design: str
    unit: str  # what a forecast counts, besides samples
    parameters: Mapping[str, Any]  # as they were given
    family: str
    goal: str  # its name
    goal_argument: Any
    measure: str
    maximize: bool
    is_proven: bool
    stopping: str
    assumes_normality: bool
    is_rate: bool
    is_relative: bool  # whether the margins are, and so `behind` and `gaps` are fractions
    control: int | None
    edge: float  # the difference from the control or value that puts an arm in the answer

    # The data
    labels: tuple[Label, ...]
    counts: NDArray[np.int64]
    means: Floats
    coverage: Coverage | None
    n_clipped: float
    n_timed_out: int
    spent: float
    prices: Floats | None  # given or seen, if anything is known of costs

    # The decision
    stopped: bool
    withheld: bool
    doubts: tuple[Doubt, ...]
    claim: str  # what the present answer says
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
    p_value: float

    # By how much. NaN stands for a figure that does not apply.
    estimates: Floats
    intervals: Floats
    behind: Floats | None  # the most that each arm can be behind the best
    gaps: Floats | None  # bounds on each arm less the control or value

    # What next
    forecast: Forecast
    forecast_units: float | None

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @property
    def n_samples(self) -> int:
        """The number of results."""
        return int(self.counts.sum())

    @property
    def delta(self) -> float:
        """The largest chance of a wrong answer."""
        return float(self.parameters["delta"])

    @property
    def centres(self) -> Floats:
        """What `intervals` are about: each arm's own mean or quantile, with no adjustment."""
        return self.means if self.measure.endswith("mean") else self.estimates

    @property
    def mark(self) -> float:
        """The control's estimate or the value to beat, or NaN."""
        if self.control is not None:
            return float(self.estimates[self.control])
        return self.goal_argument if self.gaps is not None else math.nan

    def named(self, arms: Any) -> list[Label]:
        """Return these arms' labels."""
        return [self.labels[arm] for arm in arms]


def verdict_on(experiment: Experiment) -> Verdict:
    """Return the verdict. The caller holds the experiment's lock."""
    settings, findings, counts = experiment.settings, experiment.findings(), experiment.counts()
    family, question, ranking = settings.family, settings.question, experiment.ranking()
    ahead, further = forecast(experiment)
    behind = np.full(len(ranking), math.nan) if isinstance(question, BestArm) else None
    gaps = np.full((len(ranking), 2), math.nan) if isinstance(question, Beat) else None
    if experiment.leader() is not None and not experiment.withheld:
        behind = None if behind is None else behind_the_best(experiment, ranking)
        gaps = None if gaps is None else differences_from_mark(experiment, ranking)
    edge = -question._within * settings.sign + 0.0
    if family._on_logs:
        with np.errstate(over="ignore"):
            behind, gaps = (None if each is None else np.expm1(each) for each in (behind, gaps))
        edge = math.expm1(edge)
    spending, asked = experiment.spending, experiment.parameters["goal"]
    return Verdict(
        design=experiment.design,
        unit=experiment.unit,
        parameters=dict(experiment.parameters),
        family=repr(family),
        goal=question._name,
        goal_argument=None if asked is None else next(iter(vars(asked).values()), None),
        measure=family._measure,
        maximize=settings.maximize,
        is_proven=settings.rule.proven,
        stopping=settings.stopping if isinstance(settings.stopping, str) else "custom",
        assumes_normality=isinstance(family, Gaussian),
        is_rate=isinstance(family, Bernoulli),
        is_relative=family._on_logs,
        control=question._control,
        edge=edge,
        labels=tuple(experiment.labels),
        counts=counts,
        means=experiment.means(),
        coverage=experiment.coverage(),
        n_clipped=experiment.n_clipped,
        n_timed_out=spending.n_timed_out,
        spent=experiment.spent(),
        prices=spending.expected().copy() if spending.is_money else None,
        stopped=experiment.stopped,
        withheld=experiment.withheld,
        doubts=tuple(experiment.doubts()),
        claim=question._claim(_wording(experiment)),
        leader=experiment.leader(),
        answer=tuple(findings.answer),
        accepted=tuple(findings.accepted),
        candidates=tuple(findings.candidates),
        in_play=tuple(experiment.in_play()),
        retired=tuple(experiment.retired),
        ranking=tuple(ranking),
        statuses=_statuses(experiment),
        beaten_by={} if experiment.withheld else experiment.goal.reasons(),
        statistic=findings.statistic,
        threshold=findings.threshold,
        p_value=findings.p_value,
        estimates=experiment.estimates(),
        intervals=np.where(counts[:, None] > 0, experiment.intervals(), math.nan),
        behind=behind,
        gaps=gaps,
        forecast=ahead,
        forecast_units=experiment.in_units(further) if counts.any() else None,
    )


def _statuses(experiment: Experiment) -> tuple[str, ...]:
    findings, settings = experiment.findings(), experiment.settings
    kept = IN_PLAY
    if experiment.stopped:
        kept = NOT_RULED_OUT if isinstance(settings.question, BestArm) else RULED_OUT
    found = dict.fromkeys(findings.candidates, kept)
    found |= dict.fromkeys(found.keys() & findings.answer, LEADING)
    found |= dict.fromkeys(findings.accepted, CERTIFIED if settings.rule.proven else CHOSEN)
    found |= dict.fromkeys(experiment.retired, RETIRED)
    if settings.question._control is not None:
        found[settings.question._control] = CONTROL
    return tuple(found.get(arm, RULED_OUT) for arm in range(len(experiment.labels)))


def _wording(experiment: Experiment) -> Wording:
    settings, answer = experiment.settings, experiment.answer()
    control, asked = settings.question._control, experiment.parameters["goal"]
    taken = {control, *experiment.findings().answer, *experiment.retired}
    others = [label for arm, label in enumerate(experiment.labels) if arm not in taken]
    edge = max(settings.question._within - settings.epsilon, 0)

    def margin(given: Any, shift: float) -> str:
        if not shift:
            return ""
        return given.strip() if isinstance(given, str) else f"{given:g}"

    return Wording(
        listed(answer),
        len(answer) > 1,
        bool(others),
        listed(others) if len(others) == 1 else "",
        "highest" if settings.maximize else "lowest",
        settings.family._measure,
        margin(experiment.parameters["epsilon"], settings.epsilon),
        margin(asked and asked._within, settings.question._within),
        margin(f"{100 * math.expm1(edge):.3g}%" if settings.family._on_logs else edge, edge),
        f"{settings.question._value:g}" if control is None else "the control",
    )
