"""An experiment of any design."""

from __future__ import annotations

import math
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from toptwo._core.support.state import State
from toptwo._core.thresholds import Threshold
from toptwo._data.labels import Label, is_label
from toptwo._model.doubt import Doubt
from toptwo._model.entries import unknown_arm
from toptwo._model.errors import AssumptionWarning, ExperimentFinished
from toptwo._model.families.base import _Family
from toptwo._model.settings import Settings
from toptwo._utils.params import same_value
from toptwo._utils.validation import Floats, show

from .comparer import Comparer
from .findings import Findings
from .trace import Trace

_Comparer = TypeVar("_Comparer", bound=Comparer, covariant=True)


class Headings(NamedTuple):
    """The user's names for the arms and the results, such as two columns'. Either may be ""."""

    arm: str = ""
    result: str = ""
    is_rate: bool = False  # whether the results are successes and failures

    @classmethod
    def of(cls, arms: object, results: object, is_rate: bool = False) -> Self:
        """Take two columns' names. Leave one blank if it is not text, or is "arm" or "reward"."""
        names = (each if isinstance(each, str) else "" for each in (arms, results))
        arm, result = ("" if each.lower() in ("arm", "reward") else each for each in names)
        return cls(arm, result, is_rate)


class Experiment(Generic[_Comparer]):
    """The claims that follow from a comparer's evidence, unless a doubt withholds them.

    It is not thread-safe: hold `lock` to touch it or its comparer. New arms or a larger epsilon
    replace the comparer, so keep no reference to the comparer once the lock is released.
    """

    def __init__(self, comparer: _Comparer) -> None:
        self.lock = threading.RLock()
        self.run_lock = threading.RLock()  # held for a whole `fit_stream`
        self.headings = Headings()
        self.trace: Trace | None = None
        self.env: object = None  # the last environment that it ran on
        self._warned_of: set[tuple[str, bool]] = set()
        self.comparer = comparer
        self._is_in_core = False
        self._findings: Findings | None = None
        # The safe readings, after the number of samples at which they were made. It is None if some
        # doubt has no safe reading.
        self._safe_readings: tuple[float, list[AnyExperiment]] | None = (0, [])

    @property
    def settings(self) -> Settings:
        """The checked parameters."""
        return self.comparer.settings

    @property
    def labels(self) -> list[Label]:
        """The arms."""
        return self.comparer.labels

    # The claims

    @property
    def has_ended(self) -> bool:
        """Whether the rule has stopped, with a certificate or not."""
        return self.comparer.goal.winner >= 0

    @property
    def stopped(self) -> bool:
        """Whether the rule has stopped, with nothing to withhold its certificate."""
        return self.comparer.goal.winner >= 0 and not self.comparer.withheld

    @property
    def withheld(self) -> bool:
        """Whether a doubt forbids a certificate."""
        return self.comparer.withheld

    def _leader_by_evidence(self) -> int | None:
        goal, arms = self.comparer.goal, self.comparer.arms
        if goal.winner >= 0:
            return goal.winner
        return goal.evidence.current_leader() if arms.n_unseen < arms.n_in_play else None

    def leader(self) -> int | None:
        """Return the recommended arm, or None before there is any evidence."""
        own = self.comparer.recommendation()
        return self._leader_by_evidence() if own is None else own

    def findings(self) -> Findings:
        """Return what the evidence shows."""
        comparer, found = self.comparer, self._findings
        if found is None or not found.is_current(self.withheld):
            share = self.settings.delta / self.settings.whole_delta

            def threshold_at(delta: float) -> Threshold:
                return comparer.threshold_at(max(share * delta, math.ulp(0)))

            found = self._findings = Findings(comparer.goal, comparer.arms, threshold_at)
            if self.withheld:
                found.withhold({self.settings.question._control, *comparer.retired})
            if (own := comparer.recommendation()) not in (None, self._leader_by_evidence()):
                found.answer, found.statistic = [own], 0.0  # the evidence is about another arm
        return found

    def forget_findings(self) -> None:
        """Drop the cached findings. Call this when the arms in play have changed."""
        self._findings = None

    def answer(self) -> list[Label]:
        """Return the labels in the present answer."""
        return [self.labels[arm] for arm in self.findings().answer]

    def best(self) -> Label | None:
        """Return the recommended arm's label."""
        leader = self.leader()
        return None if leader is None else self.labels[leader]

    def ranking(self) -> list[int]:
        """Return all the arms, best first, with those that are ruled out or retired last."""
        found, arms = self.findings(), np.arange(len(self.labels))
        kept = np.isin(arms, found.candidates) | (arms == self.settings.question._control)
        is_open = ~np.isin(arms, found.accepted if not self.settings.question._has_mark else ())
        keys = [
            arms != self.leader(),
            -self.comparer.merits(),
            is_open,
            ~kept,
            np.isin(arms, self.comparer.retired),
        ]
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

    def reference(self, label: Label | None = None) -> int:
        """Return the arm with this label, or else the control, or else the leader."""
        if label is None:
            return self.settings.reference(self.leader())
        if not is_label(label) or label not in self.comparer.index:
            raise unknown_arm(label, self.comparer.index)
        return self.comparer.index[label]

    def intervals(self) -> Floats:
        """Return bounds on every arm, which all hold together with the chance 1 - delta."""
        if (found := self.findings()).intervals is None:
            level = self.comparer.level(2 * self.settings.most_arms)
            found.intervals = self.comparer.arm_bounds(level)
        return np.array(found.intervals, np.float64)

    # The doubts

    def doubts(self) -> list[Doubt]:
        """Return every reason to distrust the verdict."""
        noted = self.comparer.doubts
        found = [
            each.withholding() if each.is_open and self.has_ended else each
            for each in noted.by_kind.values()
        ]
        if "ties" not in noted.by_kind and (tie := self.comparer.tie_doubt(self.reference())):
            found.append(noted.unless_trusted(tie))
        return [*found, *self.comparer.other_doubts()]

    def warn(self, stacklevel: int = 3) -> None:
        """Raise a warning for each kind of doubt that is new."""
        for doubt in self.doubts():
            if not doubt.is_overruled and (doubt.kind, doubt.withholds) not in self._warned_of:
                self._warned_of.add((doubt.kind, doubt.withholds))
                warnings.warn(AssumptionWarning(doubt.message, doubt.kind), stacklevel=stacklevel)

    def keep_safe_readings(self, readings: list[AnyExperiment]) -> None:
        """Report intervals that cover those of these safe readings too, until more results come.

        An empty list means that a doubt has no safe reading, and then no interval is reported.
        """
        if self._safe_readings is None:
            return
        # Figures in percent cannot be widened by figures in the results' units.
        are_alike = all(x.settings.is_relative == self.settings.is_relative for x in readings)
        both = self.comparer.arms.n_samples, [*self._safe_readings[1], *readings]
        self._safe_readings = both if readings and are_alike else None

    def readings(self) -> list[AnyExperiment]:
        """Return the experiment and its safe readings, all of which a reported figure must cover.

        The list is empty if a doubt leaves no figure that can be trusted.
        """
        if self.withheld or self._safe_readings is None:
            return []
        n_samples, safe = self._safe_readings
        if safe and n_samples == self.comparer.arms.n_samples:
            return [self, *safe]
        return [] if self.comparer.doubts.has_open else [self]

    # Going on

    def allocation(self) -> Floats:
        """Return the arms' shares of the next results, where the design fixes them."""
        shares = np.zeros(len(self.labels))
        shares[self.in_play()] = 1
        if self.settings.split_shares is not None:
            shares *= self.settings.split_shares
        shares = self.comparer.allocation(shares, self.leader())
        return np.asarray(shares / (shares.sum() or 1))

    def spent(self) -> float:
        """Return what the results have cost."""
        return self.comparer.spending.total(self.comparer.paid_counts())

    def room(self, max_samples: int, n_pending: float) -> int:
        """Return how many more results may be asked for. If none may, raise ExperimentFinished."""
        if self.withheld:
            raise ExperimentFinished(next(d.message for d in self.doubts() if d.withholds))
        if self.stopped:
            answer = self.answer()
            named = f"arm {show(answer[0])}" if len(answer) == 1 else f"the arms {show(answer)}"
            raise ExperimentFinished(f"The rule has stopped on {named}.")
        room = int(max_samples - self.comparer.n_samples - n_pending)
        if room <= 0:
            raise ExperimentFinished(
                f"Samples and pending pulls have reached max_samples={max_samples:,}, and the "
                "experiment is still undecided."
            )
        return room

    def check_same_arms(self, labels: Sequence[Label]) -> None:
        """Refuse a set of arms other than the one that the threshold was set for."""
        if set(labels) != self.comparer.index.keys():
            raise ValueError(
                f"The arms were fixed as {show(self.labels)} by the first call, "
                f"got {show(list(labels))}."
            )

    @property
    def may_raise_epsilon(self) -> bool:
        """Whether the guarantee and the sampling rule allow a larger epsilon from now on."""
        is_resampled = self.settings.given.get("challenger") == "RS"
        return self.settings.question._ends_with_epsilon and not is_resampled

    def raise_epsilon(self, epsilon: object) -> bool:
        """Go on with a larger epsilon, and say whether that is a change."""
        old = self.settings
        if same_value(epsilon, before := old.given.get("epsilon", 0.0)):
            return False
        new = old.with_epsilon(epsilon)
        if new.epsilon < old.epsilon:
            raise ValueError(
                f"An experiment under way can only have its epsilon raised, from {show(before)}, "
                f"got {show(epsilon)}. Change it back, or start afresh."
            )
        if not self.may_raise_epsilon or new.is_relative != old.is_relative:
            raise ValueError(
                "epsilon cannot be raised with Cheapest or with the RS challenger, nor from a "
                "number to a percentage or back. Change it back, or start afresh."
            )
        if self.has_ended:  # the verdict at the smaller epsilon already says more
            return False
        state = self.comparer.get_state()
        state["shifts"]["epsilon"] = new.epsilon
        self.rebuild(new.given, old.family, State(state))
        self.comparer.test_again()
        return True

    @contextmanager
    def in_core(self) -> Iterator[_Comparer]:
        """Hold the lock while compiled code draws samples, which may call the user's code."""
        with self.lock:
            was_in_core, self._is_in_core = self._is_in_core, True
            try:
                yield self.comparer
            finally:
                self._is_in_core = was_in_core

    def rebuild(self, given: Mapping[str, Any], family: _Family, state: State) -> None:
        """Go on from a changed state. The locks stay, since other threads may wait for them."""
        if self._is_in_core:  # the samples in hand would go to the comparer that is replaced
            raise ValueError(
                "An experiment cannot be changed from inside its environment's pull. "
                "Change it between two runs, or in a callback."
            )
        self.comparer = self.comparer.rebuilt(given, family, state)
        self._findings, self._safe_readings = None, (0, [])

    # Saving

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        state = self.comparer.get_state()
        state["headings"] = list(self.headings)
        if self.has_ended:
            state["verdict"] |= self.findings().stored
        return state

    @classmethod
    def restored(cls, comparer: Any, state: State) -> Self:
        """Return the experiment that had this state, given its restored comparer."""
        experiment = cls(comparer)
        experiment.headings = Headings.of(*state["headings"])
        if state["verdict"] is not None:
            experiment.findings().restore(state["verdict"])
        return experiment


AnyExperiment: TypeAlias = Experiment[Comparer]
