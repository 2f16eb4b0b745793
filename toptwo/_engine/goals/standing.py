"""How a race stands, and what a goal may ask of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from toptwo._core.support.state import finite_numbers, require
from toptwo._utils.validation import Floats

Indices: TypeAlias = NDArray[np.intp]

OUT, OPEN, IN = -1, 0, 1  # of the answer


class Duels(Protocol):
    """Each pair's log-evidence. A lenient duel gives its winner epsilon to start with."""

    adds: bool  # whether duels against one arm may be added up

    def rank(self, arms: Indices) -> Indices:
        """Return these arms, best first."""

    def wins(self, arm: int, others: Indices, lenient: bool) -> Floats:
        """Return the evidence that the arm beats each of the others."""

    def leads(self, arm: int, others: Indices) -> Floats:
        """Return numbers that are positive where the arm seems better than the other."""

    def losses(self, arm: int, others: Indices, lenient: bool) -> Floats:
        """Return the evidence that each of the others beats the arm."""


@dataclass
class Standing:
    """An arm that is IN or OUT stays so, and keeps the evidence that it had then."""

    status: NDArray[np.int8]
    evidence: Floats  # for each arm's place in the answer or out of it; infinite if none is needed
    answer: list[int]
    leader: int = -1

    @classmethod
    def at_start(cls, n_arms: int, control: int | None) -> Self:
        """Return the standing before any result."""
        standing = cls(np.zeros(n_arms, np.int8), np.zeros(n_arms), [])
        if control is not None:
            standing.status[control], standing.evidence[control] = OUT, np.inf
        return standing

    def having(self, *statuses: int) -> Indices:
        """Return the arms that have any of these."""
        return np.flatnonzero(np.isin(self.status, statuses))

    def get_state(self) -> dict[str, Any]:
        """Return values that JSON can hold."""
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    @classmethod
    def from_state(cls, state: dict[str, Any], n_arms: int) -> Self:
        """Return the standing that had this state."""
        status, evidence = (
            finite_numbers(state, "status", n_arms),
            np.array(state["evidence"], float),
        )
        require("standing", np.isin(status, (OUT, OPEN, IN)).all() and evidence.shape == (n_arms,))
        require("standing", set(state["answer"]) <= set(range(n_arms)))
        require("standing", type(state["leader"]) is int and -1 <= state["leader"] < n_arms)
        return cls(
            status.astype(np.int8), evidence, list(map(int, state["answer"])), state["leader"]
        )
