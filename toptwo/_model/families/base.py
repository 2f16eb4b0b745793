"""What every family supplies."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.families.posterior import Posterior
from toptwo._core.thresholds import Threshold
from toptwo._data.labels import Label
from toptwo._model.families.bets import Bets
from toptwo._utils.spelling import BOUNDS, current_spelling, setting
from toptwo._utils.validation import Floats, show


class _Family(ABC):
    """Joins a family's compiled mathematics to its support, threshold and bets."""

    _name: ClassVar[str]  # as an option, and in a saved file
    _bets: ClassVar[Bets]
    _posterior: ClassVar[type[Posterior]]

    @property
    def _traits(self) -> set[str]:
        """The words by which the table of proofs knows it."""
        return {self._name}

    @property
    def _is_scale_free(self) -> bool:
        """Whether it assumes normal rewards of unknown variance."""
        return False

    @property
    def _is_bounded(self) -> bool:
        """Whether rewards lie between two known bounds."""
        return math.isfinite(self._mean_range()[1])

    @property
    def _clips(self) -> bool:
        """Whether a reward past a bound counts as that bound."""
        return False

    def _unclipped(self) -> _Family:
        """Return the family of the results as they count."""
        return self

    def _as_counted(self, rewards: Any) -> Any:
        """Return valid rewards as the core must be given them: within the bounds, if it clips."""
        return np.clip(rewards, *self._mean_range()) if self._clips else rewards

    @property
    def _on_logs(self) -> bool:
        """Whether the core compares the results' logarithms, as quantiles do for ratios."""
        return False

    def _with_margins(self, are_ratios: bool) -> _Family:
        """Return the family that results must belong to, with margins of that kind."""
        return self

    @property
    def _is_parametric(self) -> bool:
        """Whether it has the posterior and the divergence that most sampling rules need."""
        return not self._is_scale_free

    @property
    def _measure(self) -> str:
        """What the arms are compared by, in words."""
        return "clipped mean" if self._clips else "mean"

    def _need_parametric(self, what: str) -> None:
        """Refuse something that has no meaning, or no proof, unless the family is parametric."""
        if self._is_scale_free:
            raise ValueError(
                f"{what} needs a known sigma. Gaussian() with none serves SequentialTest, the EB "
                "leader with TC or TCI, uniform and fixed allocations and PairedRace, all with "
                "the default stopping rule."
            )

    @abstractmethod
    def _support(self) -> str:
        """Complete the sentence "Rewards must be ..."."""

    @abstractmethod
    def _accepts(self, rewards: Any) -> Any:
        """Tell whether a float is in the support, or each one of an array."""

    @abstractmethod
    def _glr_threshold(self, delta: float, n_claims: int) -> Threshold: ...

    @abstractmethod
    def _make_arms(
        self, labels: Sequence[Label], maximize: bool, epsilon: float, bets: Bets, brent: bool
    ) -> Arms: ...

    def _mean_range(self) -> tuple[float, float]:
        return 0.0, math.inf

    def _scale_of_margins(self) -> float:
        """Return a size beside which a margin is small or large. With none known, any is large."""
        low, high = self._mean_range()
        return 1.0 if self._on_logs else high - low if self._is_bounded else 1e-300

    def _accepts_mean(self, means: Any) -> Any:
        """Tell which of an array's numbers could be means of rewards."""
        return self._accepts(means)

    def _variances(self, means: Floats, labels: Sequence[Label]) -> Floats | None:
        """Return the variances that go with these arms' means, if the family assumes any."""
        return None

    def _by_label(self, labels: Sequence[Label]) -> _Family:
        """Return the same assumption in a form that does not depend on the arms' order."""
        return self

    def _only(self, labels: Sequence[Label]) -> _Family:
        """Return the assumption about these arms alone."""
        return self

    def _for_pool(self, labels: Sequence[Label]) -> tuple[_Family, list[float]]:
        """Return the family of a pool of these arms, and what a result of each is worth in it."""
        return self, [1.0] * len(labels)

    def _agrees_with(self, other: _Family, labels: Sequence[Label]) -> bool:
        """Tell whether both assume the same of these arms."""
        return self == other

    def _refusal(self, reward: float, whose: str) -> ValueError:
        """Return the error for a reward outside the support. `whose` says where it was."""
        problem = f"{whose} is {show(reward)}, but rewards of {self!r} must be {self._support()}."
        if not math.isfinite(reward):
            return ValueError(problem)
        # One reward cannot show that another family fits, so none is suggested.
        return ValueError(
            f"{problem} If it is a rate, mean or total of several results, give it as a summary, "
            f"with {current_spelling().for_summaries()}. "
            "If it is one result, give bounds that hold for every possible one. Or, with "
            f"{setting(bounds=BOUNDS, clip=True)}, a result past a bound counts as that bound."
        )
