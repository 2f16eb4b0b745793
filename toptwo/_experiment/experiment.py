"""What the experiments of all the designs share."""

from __future__ import annotations

import math
import threading
import warnings
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from toptwo._core.arms import Arms
from toptwo._core.goals.goal import Goal
from toptwo._core.support.state import State, require
from toptwo._core.thresholds import Threshold
from toptwo._data.labels import Label, is_label
from toptwo._data.spending import Spending
from toptwo._experiment.trace import Trace
from toptwo._model.doubt import Doubt, check_trust
from toptwo._model.entries import unknown_arm
from toptwo._model.errors import AssumptionWarning, ExperimentFinished
from toptwo._model.families import thresholds
from toptwo._model.settings import Settings
from toptwo._utils.validation import MAX_SAMPLES, Floats, show

from .comparer import MIXING_LOSS, Forecasting
from .findings import Findings


class Coverage(NamedTuple):
    """The items or periods of a race."""

    total: int
    shared: int  # those that every arm has
    missing: tuple[int, ...]  # by arm
    is_finite: bool  # whether the claim is about these alone
    names: tuple[str, ...] = ()  # of periods,
    means: Floats | None = None  # and the means in them, of shape (periods, arms)


class Headings(NamedTuple):
    """What the user calls the arms and the results, as a table's columns do. Any may be blank."""

    arm: str = ""
    result: str = ""
    is_rate: bool = False  # whether that counts successes

    @classmethod
    def of(cls, arms: object, results: object, is_rate: bool = False) -> Self:
        """Take two columns' names, unless they are not text, or say nothing."""
        names = (each if isinstance(each, str) else "" for each in (arms, results))
        arm, result = ("" if each.lower() in ("arm", "reward") else each for each in names)
        return cls(arm, result, is_rate)


class Saves(Protocol):
    """A component that keeps its own entries of the saved state."""

    def get_state(self) -> dict[str, Any]:
        """Return values that JSON can hold, and arrays of floats. Caches are left out."""

    def set_state(self, state: State) -> None:
        """Fill a new component, which may have more arms, from what `get_state` returned."""


class Experiment(Forecasting):
    """The state behind an estimator: data, the evidence in them, a goal, and perhaps a schedule.

    Results that come after the stop are counted, but never become evidence. It is not thread-safe:
    hold `lock` to touch it.
    """

    design: ClassVar[str]  # its name in saved files and verdicts
    unit: ClassVar[str]  # what a forecast counts
    comparisons_a_report: ClassVar[int] = 3000  # about as many as can be judged in a second
    most_arms_ranked_in_pairs: ClassVar[int] = 200  # more are ranked by their own intervals
    arms: Arms  # the results that are evidence
    goal: Goal

    def __init__(self, parameters: dict[str, Any], labels: list[Label], settings: Settings) -> None:
        self.parameters, self.labels, self.settings = parameters, labels, settings
        self.index = {label: arm for arm, label in enumerate(labels)}
        self.lock = threading.RLock()
        self.run_lock = threading.RLock()  # held for a whole `fit_stream`
        self.spending = Spending(settings.price_list, len(labels))
        self.n_clipped = 0.0
        self.headings = Headings()
        self.retired: list[int] = []  # arms that the user has taken out of play
        self.noted_doubts: dict[str, Doubt] = {}  # by kind, from data as they came in
        self.trusted = frozenset(check_trust(parameters.get("trust", ())))
        self._withholds = self._has_open_doubt = False
        self._safe_readings: tuple[float, list[Experiment]] | None = (0, [])
        self._warned_of: set[tuple[str, bool]] = set()
        self.trace: Trace | None = None
        self.env: object = None  # the last environment that it ran on
        self._findings: Findings | None = None

    @property
    def stopped(self) -> bool:
        """Whether the rule has stopped, with nothing to withhold its certificate."""
        return self.goal.winner >= 0 and not self.withheld

    @property
    def withheld(self) -> bool:
        """Whether a doubt forbids a certificate."""
        return self._withholds or (self._has_open_doubt and self.goal.winner >= 0)

    @property
    def n_samples(self) -> int:
        """The number of results."""
        return int(self.counts().sum())

    def leader(self) -> int | None:
        """Return the recommended arm, or None before there is any evidence."""
        if self.goal.winner >= 0:
            return self.goal.winner
        has_evidence = self.arms.n_unseen < self.arms.n_in_play
        return self.goal.evidence.current_leader() if has_evidence else None

    def threshold_at(self) -> Callable[[float], Threshold]:
        """Return the threshold as a function of delta."""
        return partial(thresholds.mixture, n_claims=self.settings.n_claims)

    def findings(self) -> Findings:
        """Return what the evidence shows."""
        if self._findings is None or self._findings.n_samples != self.arms.n_samples:
            self._findings = Findings(self.goal, self.arms, self.threshold_at())
            if self.withheld:
                self._findings.withhold({self.settings.question._control, *self.retired})
        return self._findings

    def note(self, doubt: Doubt | None) -> None:
        """Keep a doubt about the data, if there is one."""
        if doubt is not None:
            is_trusted = doubt.kind in self.trusted
            self.noted_doubts[doubt.kind] = doubt.overruled() if is_trusted else doubt
        self._take_in_doubts()

    def _take_in_doubts(self) -> None:
        was_withheld, doubts = self.withheld, self.noted_doubts.values()
        self._withholds = any(each.withholds for each in doubts)
        self._has_open_doubt = any(each.is_open for each in doubts)
        if self.withheld != was_withheld:
            self._findings = None

    def keep_safe_readings(self, readings: list[Experiment]) -> None:
        """Let these widen every figure, while there are no more results. None leaves no figure."""
        if self._safe_readings is not None:
            both = [*self._safe_readings[1], *readings]
            self._safe_readings = (self.arms.n_samples, both) if readings else None

    def readings(self) -> list[Experiment]:
        """Return it with its safe readings, or none if a doubt leaves its figures unfounded."""
        if self.withheld or self._safe_readings is None:
            return []
        n_samples, safe = self._safe_readings
        if safe and n_samples == self.arms.n_samples:
            return [self, *safe]
        return [] if self._has_open_doubt else [self]

    def note_split(self, doubt: Doubt | None) -> None:
        """Replace the doubt about the split, which later results may have cleared."""
        self.noted_doubts.pop("split", None)
        self.note(doubt)

    def doubts(self) -> list[Doubt]:
        """Return every reason to distrust the verdict."""
        found, has_stopped = dict(self.noted_doubts), self.goal.winner >= 0
        if "ties" not in found and (tie := self.tie_doubt()) is not None:
            found["ties"] = tie.overruled() if "ties" in self.trusted else tie
        return [x.withholding() if x.is_open and has_stopped else x for x in found.values()]

    def remarks(self) -> list[str]:
        """Return any sentences on what the metric is."""
        return []

    def tie_doubt(self) -> Doubt | None:
        """Return a doubt if results that should be normal are mostly equal."""
        return None

    def warn(self, stacklevel: int = 3) -> None:
        """Raise a warning for each kind of doubt that is new."""
        for kind, message, withholds, _ in self.doubts():
            if kind not in self.trusted and (kind, withholds) not in self._warned_of:
                self._warned_of.add((kind, withholds))
                warnings.warn(AssumptionWarning(message, kind), stacklevel=stacklevel)

    def clipped(self, rewards: Any, counts: Any = 1.0) -> Any:
        """Return valid rewards as they count: within the bounds, if the family clips them."""
        if not self.settings.family._clips:
            return rewards
        within = self.settings.family._as_counted(rewards)
        self.n_clipped += float(np.sum((within != rewards) * counts))
        return within

    def paid_counts(self) -> NDArray[np.int64]:
        """Return each arm's results, with any that are waiting for an earlier call to report."""
        return self.counts()

    def spent(self) -> float:
        """Return what the results have cost."""
        return self.spending.total(self.paid_counts())

    def next_prices(self, budget: float) -> Floats:
        """Return what one more result of each arm is expected to cost."""
        return self.spending.next_prices(budget, self.paid_counts())

    def money_left(self, budget: float, n_pending: Any = 0) -> float:
        """Return what more may be spent."""
        if budget == math.inf:
            return budget
        return self.spending.left(budget, self.paid_counts(), n_pending)

    def pace(self, budget: float) -> bool:
        """Let the schedule go by this budget from now on, and say whether that is a change."""
        return False

    def is_out_of_money(self) -> bool:
        """Tell whether it has paced itself to a budget, which can pay for no more."""
        return False

    def waiting(self) -> str:
        """Say what many results are waiting for, if it is something that nobody has asked for."""
        return ""

    def intervals(self) -> Floats:
        """Return bounds on every arm."""
        if (found := self.findings()).intervals is None:
            found.intervals = self._intervals()
        return np.array(found.intervals, np.float64)

    @abstractmethod
    def counts(self) -> NDArray[np.int64]:
        """Return each arm's number of results."""

    @abstractmethod
    def means(self) -> Floats:
        """Return each arm's mean, or NaN."""

    @abstractmethod
    def estimates(self) -> Floats:
        """Return the best guess for each arm on a common footing, or NaN if there is none."""

    def pending(self) -> NDArray[np.int64]:
        """Return each arm's results that have been asked for and have not come."""
        return np.zeros(len(self.labels), np.int64)

    @abstractmethod
    def _intervals(self) -> Floats: ...

    @abstractmethod
    def differences(self, reference: int, relative: bool) -> Floats:
        """Return bounds on every mean less this arm's, or over it less 1."""

    def _components(self) -> list[Saves]:
        return [self.goal, self.spending]

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        winner, state = self.goal.winner, self.settings.get_state()
        verdict = None if winner < 0 else {"best": winner, **self.findings().stored}
        state |= {"design": self.design, "arms": self.labels, "verdict": verdict}
        state["headings"] = list(self.headings)
        state |= {"doubts": list(self.noted_doubts.values()), "n_clipped": self.n_clipped}
        for component in self._components():
            state |= component.get_state()
        return state

    def set_state(self, state: State) -> None:
        """See `Saves`."""
        for component in self._components():
            component.set_state(state)
        for kind, message, *flags in state["doubts"]:
            self.noted_doubts[str(kind)] = Doubt(str(kind), str(message), *map(bool, flags))
        self._take_in_doubts()
        self.headings = Headings.of(*state["headings"])
        self._findings, self.n_clipped = None, float(state["n_clipped"])
        if (verdict := state["verdict"]) is not None:
            require("verdict", verdict["best"] in range(len(self.labels)))
            self.goal.set_winner(verdict["best"])
            self.findings().restore(verdict)

    def become(self, other: Self) -> None:
        """Take over a rebuilt copy's state, in place, since threads may wait for this lock."""
        kept = "lock", "run_lock", "trace", "env", "_warned_of"
        vars(self).update(vars(other), **{name: vars(self)[name] for name in kept})

    @abstractmethod
    def test_again(self) -> None:
        """Test the rule on the results so far, after a change in what is asked."""

    @property
    def may_raise_epsilon(self) -> bool:
        """Whether the guarantee and the sampling rule allow a larger epsilon from now on."""
        is_resampled = self.parameters.get("challenger") == "RS"
        return self.settings.question._ends_with_epsilon and not is_resampled

    def target(self, n_samples: float) -> float:
        """See `Forecasting`."""
        return self.findings().threshold + MIXING_LOSS

    def future_shares(self) -> tuple[Floats | None, bool]:
        """See `Forecasting`."""
        return self.allocation(), True

    def merits(self) -> Floats:
        """Return numbers by which to rank all the arms: higher is better."""
        return self.estimates() * self.settings.sign

    def ranking(self) -> list[int]:
        """Return all the arms, best first, with those that are ruled out or retired last."""
        found, arms = self.findings(), np.arange(len(self.labels))
        kept = np.isin(arms, found.candidates) | (arms == self.settings.question._control)
        is_open = ~np.isin(arms, found.accepted if not self.settings.question._has_mark else ())
        keys = [arms != self.leader(), -self.merits(), is_open, ~kept, np.isin(arms, self.retired)]
        return list(np.lexsort(keys).tolist())

    def open_arms(self) -> list[int]:
        """Return the arms that are neither accepted nor ruled out."""
        return sorted(set(self.findings().candidates).difference(self.findings().accepted))

    def in_play(self) -> list[int]:
        """Return the arms of which more results are wanted."""
        control, arms = self.settings.question._control, self.open_arms()
        if self.stopped:
            return self.findings().answer or [*range(len(self.labels))]
        return arms if control is None else sorted([*arms, control])

    def reference(self, label: Label | None) -> int:
        """Return the arm with this label, or else the control, or else the leader."""
        if label is not None:
            if not is_label(label) or label not in self.index:
                raise unknown_arm(label, self.index)
            return self.index[label]
        control = self.settings.question._control
        return (self.leader() or 0) if control is None else control

    def n_differences(self, reference: int) -> int:
        """Return how many one-sided bounds on differences share delta."""
        n_arms = self.settings.arm_limit or len(self.labels)
        return max(n_arms - 1, 1) * (2 if reference == self.settings.question._control else n_arms)

    def allocation(self) -> Floats:
        """Return the arms' shares of the next results, where the design fixes them."""
        shares = np.zeros(len(self.labels))
        shares[self.in_play()] = 1
        if self.settings.split_shares is not None:
            shares *= self.settings.split_shares
        return np.asarray(shares / (shares.sum() or 1))

    @property
    def largest_gap(self) -> float:
        """The most by which one arm could be ahead of another."""
        low, high = self.settings.family._mean_range()
        return high - low

    @property
    def has_ranks(self) -> bool:
        """Whether the arms are sure to have an order. Wins may go round in a circle."""
        return not self.counts_wins

    def ranks_test(self, n_claims: int) -> Callable[[int, int], bool]:
        """Return a test that one arm is better than another, for one of so many such claims."""
        raise ValueError("This experiment has no ranks.")

    @property
    def counts_wins(self) -> bool:
        """Whether an arm is better if it wins more items, and not for its mean or quantile."""
        return False

    def wins(self, first: int, second: int) -> tuple[int, int, int]:
        """Return the items that the first arm won, those that it lost, and all that both have."""
        raise ValueError("This experiment has no shared items to win.")

    def coverage(self) -> Coverage | None:
        """Return how many items or periods there are, and which arms have met them."""
        return None

    def reference_bounds(self, reference: int, level: float) -> Floats:
        """Return bounds on this arm's mean, as it counts in its difference from each arm."""
        return np.tile(self.intervals()[reference], (len(self.labels), 1))

    def samples(self) -> list[tuple[Floats, Floats]]:
        """Return each arm's results and how often each came up."""
        raise ValueError("This experiment keeps no samples to draw.")

    def answer(self) -> list[Label]:
        """Return the labels in the present answer."""
        return [self.labels[arm] for arm in self.findings().answer]

    def best(self) -> Label | None:
        """Return the recommended arm's label."""
        leader = self.leader()
        return None if leader is None else self.labels[leader]

    def room(self, max_samples: int, n_pending: float) -> int:
        """Return how many more results may be asked for, if any may."""
        if self.withheld:
            raise ExperimentFinished(next(d.message for d in self.doubts() if d.withholds))
        if self.stopped:
            answer = self.answer()
            named = f"arm {show(answer[0])}" if len(answer) == 1 else f"the arms {show(answer)}"
            raise ExperimentFinished(f"The rule has stopped on {named}.")
        room = int(max_samples - self.n_samples - n_pending)
        if room <= 0:
            raise ExperimentFinished(
                f"Samples and pending pulls have reached max_samples={max_samples:,}, undecided."
            )
        return room

    def check_limit(self, n_more: float) -> None:
        """Refuse more samples than can be counted."""
        if self.n_samples + n_more > MAX_SAMPLES:
            raise ValueError(f"An experiment has a limit of {MAX_SAMPLES:,} samples in all.")

    def check_same_arms(self, labels: Sequence[Label]) -> None:
        """Refuse a set of arms other than the one that the threshold was set for."""
        if set(labels) != self.index.keys():
            raise ValueError(
                f"The arms were fixed as {show(self.labels)} by the first call, "
                f"got {show(list(labels))}."
            )
