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
    """Joins a family's compiled mathematics to its allowed results, its threshold and its bets."""

    _name: ClassVar[str]  # its name as the value of an option, and in a saved file
    _bets: ClassVar[Bets]
    _posterior: ClassVar[type[Posterior]]

    @property
    def _traits(self) -> set[str]:
        """The family's traits in the table of proofs, `_model/proofs.py`."""
        return {self._name}

    @property
    def _is_scale_free(self) -> bool:
        """Whether the family assumes normal rewards of unknown variance."""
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
        """Return the family to which the results belong after any clipping."""
        return self

    def _as_counted(self, rewards: Any) -> Any:
        """Return valid rewards ready for the core: clipped to the bounds, if the family clips."""
        return np.clip(rewards, *self._mean_range()) if self._clips else rewards

    @property
    def _on_logs(self) -> bool:
        """Whether the core compares logarithms, as it does for quantiles with relative margins."""
        return False

    def _with_margins(self, are_ratios: bool) -> _Family:
        """Return the family to use with such margins. Relative ones may need positive results."""
        return self

    @property
    def _is_parametric(self) -> bool:
        """Whether the family has a posterior and a Kinf, which most sampling rules need."""
        return not self._is_scale_free

    @property
    def _measure(self) -> str:
        """What the arms are compared by, in words."""
        return "clipped mean" if self._clips else "mean"

    def _need_parametric(self, what: str) -> None:
        """Refuse the feature that `what` names, unless the family `_is_parametric`."""
        if self._is_scale_free:
            raise ValueError(
                f"{what} needs a known sigma. Without one, Gaussian() works only with the default "
                "stopping rule, in SequentialTest, PairedRace, UniformIdentifier, "
                "FixedAllocationIdentifier, CustomIdentifier, and TopTwoIdentifier with the EB "
                "leader and the TC or TCI challenger."
            )

    @abstractmethod
    def _support(self) -> str:
        """Complete the sentence "Rewards must be ..."."""

    @abstractmethod
    def _accepts(self, rewards: Any) -> Any:
        """Tell whether the family allows a reward. For an array, tell this for each entry."""

    @abstractmethod
    def _glr_threshold(self, delta: float, n_claims: int) -> Threshold: ...

    @abstractmethod
    def _make_arms(
        self, labels: Sequence[Label], maximize: bool, epsilon: float, bets: Bets, brent: bool
    ) -> Arms: ...

    def _mean_range(self) -> tuple[float, float]:
        return 0.0, math.inf

    def _scale_of_margins(self) -> float:
        """Return the scale against which a margin counts as small or large.

        If the family has no known scale, this is tiny, so that every margin counts as large.
        """
        low, high = self._mean_range()
        return 1.0 if self._on_logs else high - low if self._is_bounded else 1e-300

    def _accepts_mean(self, means: Any) -> Any:
        """Tell which of an array's numbers could be means of rewards."""
        return self._accepts(means)

    def _variances(self, means: Floats, labels: Sequence[Label]) -> Floats | None:
        """Return the variances that go with these arms' means, if the family assumes any."""
        return None

    def _by_label(self, labels: Sequence[Label]) -> _Family:
        """Return the same family, with any values for single arms keyed by label, not position."""
        return self

    def _only(self, labels: Sequence[Label]) -> _Family:
        """Return the same family, with any values for single arms kept only for these arms."""
        return self

    def _for_pool(self, labels: Sequence[Label]) -> tuple[_Family, list[float]]:
        """Return the family of these arms' pool, and the weight of each arm's results in it."""
        return self, [1.0] * len(labels)

    def _agrees_with(self, other: _Family, labels: Sequence[Label]) -> bool:
        """Tell whether the two families assume the same about these arms."""
        return self == other

    def _refusal(self, reward: float, whose: str, advice: str = "") -> ValueError:
        """Return the error for a reward that the family forbids. `whose` names that reward."""
        problem = f"{whose} is {show(reward)}, but rewards of {self!r} must be {self._support()}."
        if not math.isfinite(reward):
            return ValueError(problem)
        if advice:
            return ValueError(f"{problem} {advice}")
        # One reward cannot show that another family fits, so none is suggested.
        return ValueError(
            f"{problem} If it is a rate, mean or total of several results, give it as a summary, "
            f"with {current_spelling().for_summaries()}. If it is one result, give bounds that "
            f"hold for every possible result. Or give {setting(bounds=BOUNDS, clip=True)}, to "
            "count a result past a bound as that bound."
        )
