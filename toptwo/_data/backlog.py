"""Slow calls that do not count as evidence yet, because an earlier call has not returned."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Self

from toptwo._core.support.state import require


@dataclass
class Backlog:
    """The calls that have been chosen, and whose results the estimator has not been told.

    Calls are numbered in the order in which they were chosen. `arms` and `rewards` use that number
    as their key.
    """

    entropy: list[int]  # the seed; call n gets its random numbers from the seed's nth child
    n_told: int = 0
    arms: dict[int, int] = field(default_factory=dict)
    rewards: dict[int, float] = field(default_factory=dict)

    @property
    def n_asked(self) -> int:
        """The number of the next call."""
        return self.n_told + len(self.arms)

    def get_state(self) -> dict[str, Any]:
        """Return the state, with null for a reward that has not come."""
        calls = [[arm, self.rewards.get(number)] for number, arm in self.arms.items()]
        return {"entropy": self.entropy, "n_told": self.n_told, "calls": calls}

    @classmethod
    def from_state(cls, state: dict[str, Any], n_arms: int) -> Self:
        """Return the backlog that had this state."""
        backlog = cls(list(map(int, state["entropy"])), int(state["n_told"]))
        for number, (arm, reward) in enumerate(state["calls"], backlog.n_told):
            require("backlog", type(arm) is int and 0 <= arm < n_arms)
            backlog.arms[number] = arm
            if reward is not None:
                backlog.rewards[number] = float(reward)
        return backlog
