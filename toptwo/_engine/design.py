"""What the state of every design offers to the layers above."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.validation import Floats, show

from .errors import ExperimentFinished
from .labels import Label
from .settings import Settings
from .trace import Trace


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
    def get_state(self) -> dict[str, Any]:
        """Return values that JSON can hold, and arrays of floats. Caches are left out."""

    def answer(self) -> list[int]:
        """Return the arms in the present answer."""
        leader = self.leader()
        return [] if leader is None else [leader]

    def ranking(self) -> list[int]:
        """Return all the arms, best first."""
        means = self.means()
        return list(np.argsort(-means if self.settings.maximize else means, kind="stable").tolist())

    def in_play(self) -> list[int]:
        """Return the arms of which more results are wanted."""
        return self.evidence().candidates

    def allocation(self) -> Floats:
        """Return the arms' shares of the next results, where the design fixes them."""
        shares = np.zeros(len(self.labels))
        shares[self.in_play()] = 1
        return shares / max(shares.sum(), 1)

    def samples(self) -> list[tuple[Floats, Floats]]:
        """Return each arm's results and how often each came up."""
        raise ValueError("This experiment keeps no samples to draw.")

    def best(self) -> Label | None:
        """Return the recommended arm's label."""
        leader = self.leader()
        return None if leader is None else self.labels[leader]

    def room(self, max_samples: int, n_pending: float) -> int:
        """Return how many more results may be asked for, if any may."""
        if self.stopped:
            raise ExperimentFinished(f"The rule has stopped on arm {show(self.best())}.")
        room = int(max_samples - self.n_samples - n_pending)
        if room <= 0:
            raise ExperimentFinished(
                f"Samples and pending pulls have reached max_samples={max_samples:,}, undecided."
            )
        return room

    def check_same_arms(self, labels: Sequence[Label]) -> None:
        """Refuse a set of arms other than the one that the threshold was set for."""
        if set(labels) != self.index.keys():
            raise ValueError(
                f"The arms were fixed as {show(self.labels)} by the first call, "
                f"got {show(list(labels))}."
            )
