"""What the state of every design offers to the layers above."""

from __future__ import annotations

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.validation import MAX_SAMPLES, Floats, show

from .batch import unknown_arm
from .errors import ExperimentFinished
from .labels import Label, is_label
from .settings import Settings
from .trace import Trace

MIXING_PRICE = 2.3  # about the nats by which one mixture trails its best bet


def half_z_squared(gap: float, variance: float) -> float:
    """Return the evidence in a gap that has this variance, if it were normal."""
    return float(gap * gap / (2 * variance)) if variance > 0 else math.inf if gap else 0.0


class Findings(Protocol):
    """The evidence now, or as it was at the stop. Arms go by index."""

    @property
    def statistic(self) -> float:
        """The least evidence among the comparisons that the answer needs."""

    @property
    def threshold(self) -> float:
        """What the statistic must exceed."""

    @property
    def p_value(self) -> float:
        """The least delta at which the rule would stop."""

    @property
    def candidates(self) -> list[int]:
        """The arms not ruled out."""

    @property
    def answer(self) -> list[int]:
        """The arms in the present answer."""

    @property
    def accepted(self) -> list[int]:
        """Those that are certain to stay in it."""


class Design(ABC):
    """The state behind an estimator. It is not thread-safe: hold `lock` to touch it."""

    unit = "samples"  # what a forecast counts

    def __init__(self, parameters: dict[str, Any], labels: list[Label], settings: Settings) -> None:
        self.parameters, self.labels, self.settings = parameters, labels, settings
        self.index = {label: arm for arm, label in enumerate(labels)}
        self.lock = threading.RLock()
        self.trace: Trace | None = None
        self.env: object = None  # the last environment that it ran on

    @property
    @abstractmethod
    def stopped(self) -> bool:
        """Whether the rule has stopped."""

    @property
    def n_samples(self) -> int:
        """The number of results."""
        return int(self.counts().sum())

    @abstractmethod
    def leader(self) -> int | None:
        """Return the recommended arm, or None before there is any evidence."""

    @abstractmethod
    def counts(self) -> NDArray[np.int64]:
        """Return each arm's number of results."""

    @abstractmethod
    def means(self) -> Floats:
        """Return each arm's mean, or NaN."""

    def pending(self) -> NDArray[np.int64]:
        """Return each arm's results that have been asked for and have not come."""
        return np.zeros(len(self.labels), np.int64)

    @abstractmethod
    def evidence(self) -> Findings:
        """Return the evidence."""

    @abstractmethod
    def intervals(self) -> Floats:
        """Return bounds on every mean."""

    @abstractmethod
    def differences(self, reference: int, relative: bool) -> Floats:
        """Return bounds on every mean less this arm's, or over it less 1."""

    @abstractmethod
    def duel(self, first: int, second: int, epsilon: float) -> float:
        """Return the statistic for the first arm, plus epsilon, against the second."""

    # The rest is for forecasts, and needs no guarantee.

    @abstractmethod
    def parts(self, first: int, second: int, epsilon: float) -> tuple[float, float]:
        """Return each arm's part of what the best bet on that comparison has won."""

    @abstractmethod
    def target(self, n_samples: float) -> float:
        """Return about what the best bet must have won, to stop at so many samples."""

    def future_shares(self) -> tuple[Floats | None, bool]:
        """Return the arms' shares, or None if they adapt; and whether settled arms drop out."""
        return self.allocation(), True

    def fewer_if_finite(self, counts: Floats) -> Floats:
        """Return the counts that are worth as much as these draws with replacement."""
        return counts

    def normal_cost(self, first: int, second: int) -> float:
        """Return z^2 / 2 for these arms' bounded rewards, or 0 if it is not known."""
        return 0.0

    @abstractmethod
    def get_state(self) -> dict[str, Any]:
        """Return values that JSON can hold, and arrays of floats. Caches are left out."""

    def ranking(self) -> list[int]:
        """Return all the arms, best first."""
        means = self.means()
        return list(np.argsort(-means if self.settings.maximize else means, kind="stable").tolist())

    def open_arms(self) -> list[int]:
        """Return the arms that are neither accepted nor ruled out."""
        return sorted(set(self.evidence().candidates).difference(self.evidence().accepted))

    def in_play(self) -> list[int]:
        """Return the arms of which more results are wanted."""
        control, arms = self.settings.aim._control, self.open_arms()
        if self.stopped:
            return self.evidence().answer or [*range(len(self.labels))]
        return arms if control is None else sorted([*arms, control])

    def reference(self, label: Label | None) -> int:
        """Return the arm with this label, or else the control, or else the leader."""
        if label is not None:
            if not is_label(label) or label not in self.index:
                raise unknown_arm(label, self.index)
            return self.index[label]
        control = self.settings.aim._control
        return (self.leader() or 0) if control is None else control

    def n_differences(self, reference: int) -> int:
        """Return how many one-sided bounds on differences share delta."""
        n_arms = self.settings.arm_limit or len(self.labels)
        return max(n_arms - 1, 1) * (2 if reference == self.settings.aim._control else n_arms)

    def allocation(self) -> Floats:
        """Return the arms' shares of the next results, where the design fixes them."""
        shares = np.zeros(len(self.labels))
        shares[self.in_play()] = 1
        return shares / max(shares.sum(), 1)

    def samples(self) -> list[tuple[Floats, Floats]]:
        """Return each arm's results and how often each came up."""
        raise ValueError("This experiment keeps no samples to draw.")

    def answer(self) -> list[Label]:
        """Return the labels in the present answer."""
        return [self.labels[arm] for arm in self.evidence().answer]

    def best(self) -> Label | None:
        """Return the recommended arm's label."""
        leader = self.leader()
        return None if leader is None else self.labels[leader]

    def room(self, max_samples: int, n_pending: float) -> int:
        """Return how many more results may be asked for, if any may."""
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
