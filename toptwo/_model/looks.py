"""Which look at an experiment this is, and how the looks share delta."""

from __future__ import annotations

from collections.abc import Set
from typing import NamedTuple, Self

from .proofs import Limit, obstacle_to_one_look

EARLY_SHARE = 0.2  # the share of delta that all the looks before a planned end have together

# The traits of each kind of look in the table of proofs, `_model/proofs.py`.
TRAITS = {
    "any": {"any look"},
    "early": {"planned_end"},
    "last": {"planned_end", "final"},
    "only": {"final"},
}


def name_of_look(final: bool, planned_end: bool) -> str:
    """Return the name of the look that these two options describe."""
    if planned_end:
        return "last" if final else "early"
    return "only" if final else "any"


class Look(NamedTuple):
    """The kind of look, and whether a test at one look can judge it."""

    name: str = "any"
    obstacle: Limit | None = None  # why there is no test at one look, if the user asked for one

    @classmethod
    def of(cls, name: str, traits: Set[str]) -> Self:
        """Return the look of that name, at a question with these traits."""
        return cls(name, None if name == "any" else obstacle_to_one_look(traits))

    @property
    def is_final(self) -> bool:
        """Whether the experiment is over."""
        return "final" in TRAITS[self.name]

    @property
    def takes_one_look_test(self) -> bool:
        """Whether a test at one look judges these results."""
        return self.is_final and self.obstacle is None

    @property
    def share(self) -> float:
        """The share of delta that goes to the stopping rule that is valid at any look."""
        is_shared = "planned_end" in TRAITS[self.name] and self.obstacle is None
        return EARLY_SHARE if is_shared else 1.0
