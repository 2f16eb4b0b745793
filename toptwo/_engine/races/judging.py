"""How a live paired race is judged: in the core for the best arm, and otherwise by its goal."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from toptwo._core.races.best_arm import BestArmRace
from toptwo._core.races.field import Field
from toptwo._core.support.state import require
from toptwo._engine.goals.best_arm import BestArm
from toptwo._engine.goals.standing import Indices, Standing
from toptwo._engine.settings import Settings
from toptwo._utils.validation import Floats

from .findings import RaceFindings, findings
from .paired import PairedExperiment

_CHASE_WEIGHT = 0.8  # w: one arm leads nearly all the time, so the chase earns most of delta
_MOST_DUELS = 1_000_000  # that are kept up to date. Any others are played again when needed.
_LOOKS_A_DOUBLING = 32


class BestArmExperiment(PairedExperiment):
    """It is judged after every item."""

    field: BestArmRace

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self._make_field(_CHASE_WEIGHT if self.scoring.is_bounded and len(self.labels) > 2 else 0.0)

    def _make_field(self, chase_weight: float) -> None:
        scoring, n_arms = self.scoring, len(self.labels)
        self.chase_weight = chase_weight
        self.field = BestArmRace(
            scoring.duel, n_arms, len(self.items), scoring.scale, scoring.epsilon,
            (n_arms - 1) / self.settings.delta, chase_weight, scoring.is_bounded, self.is_finite,
        )  # fmt: skip

    @property
    def stopped(self) -> bool:
        """See `Design`."""
        return self.field.stopped

    def leader(self) -> int | None:
        """See `Design`."""
        return self.field.leader if self.field.t else None

    def evidence(self) -> RaceFindings:
        """See `Design`."""
        answer, statistic = [self.field.leader] * bool(self.field.t), self.field.statistic()
        return findings(self.settings, len(self.labels), statistic, [*self.survivors], answer, [])

    def target(self, n_samples: float) -> float:
        """See `Design`."""
        saved = 0 if self.settings.epsilon else self.chase_weight * (len(self.labels) - 2)
        return super().target(n_samples) - math.log1p(saved)

    def items_until_judged(self) -> float:
        """See `PairedExperiment`."""
        return math.inf

    def get_state(self) -> dict[str, Any]:
        """See `Design`."""
        return super().get_state() | {"chase_weight": self.chase_weight, **self.field.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        """See `PairedExperiment`."""
        weight = state["chase_weight"]
        require("chase_weight", 0 <= weight < 1 and (self.scoring.is_bounded or not weight))
        require("survivors", len(set(state["survivors"])) > 1 or state["stopped"])
        self._make_field(weight)
        self.field.replaying = True
        super().set_state(state)
        self.field.set_state(state)


class GoalExperiment(PairedExperiment):
    """It is judged after each of the first items, and then at steps of at most 3%."""

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        scoring, n_arms = self.scoring, len(self.labels)
        n_rows = min(2 * getattr(self.settings.aim, "k", 0) + 8, 1 + _MOST_DUELS // n_arms)
        self.field = Field(scoring.duel, n_arms, len(self.items), scoring.scale, n_rows)
        self.field.value = self.settings.aim._value

    def _step(self) -> int:
        return 1 << max((self.field.t // _LOOKS_A_DOUBLING).bit_length() - 1, 0)

    def items_until_judged(self) -> float:
        """See `PairedExperiment`."""
        return self._step() - self.field.t % self._step()

    def after_items(self) -> None:
        """See `PairedExperiment`."""
        if self.field.t and (self.field.t % self._step() == 0 or self.exhausted):
            self.judge()
            if not self.stopped:
                self.field.keep(self.in_play())
        super().after_items()

    def duels(self, arm: int, others: Indices, lenient: bool, direction: int) -> Floats:
        """See `Tournament`. With all of a finite population in hand, each is certain."""
        if not (self.is_finite and self.exhausted):
            return super().duels(arm, others, lenient, direction)
        leads = direction * self.leads(arm, others)
        return np.where(leads >= -self.scoring.epsilon if lenient else leads > 0, np.inf, -np.inf)

    def get_state(self) -> dict[str, Any]:
        """See `Design`."""
        return super().get_state() | {"standing": self.standing.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        """See `PairedExperiment`."""
        self.standing = Standing.from_state(state["standing"], len(self.labels))
        super().set_state(state)
        require("standing", self.stopped or self.in_play() == list(self.survivors))


def race_class(settings: Settings) -> type[PairedExperiment]:
    """Return the class for the goal."""
    return BestArmExperiment if isinstance(settings.aim, BestArm) else GoalExperiment
