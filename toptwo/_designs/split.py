"""Do the counts agree with the shares in which units were assigned? (Lindon and Malek, 2020)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from toptwo._core.support.state import State
from toptwo._data.labels import Label
from toptwo._model.doubt import Doubt
from toptwo._utils.validation import Floats, show

_CONCENTRATION = 100
_LOG_LIMIT = math.log(1000)  # which a sound experiment reaches once in 1,000, however it looks
_NEVER_EMPTY = 14  # an arm that expects so many results in a period has none once in a million


def _log_beta(values: Floats) -> float:
    return sum(map(math.lgamma, values.tolist())) - math.lgamma(values.sum())


def log_evidence(counts: Floats, shares: Floats) -> float:
    """Return the logarithm of a martingale that grows if the counts are not in these shares."""
    if len(shares) < 2:
        return 0.0
    shares = shares / shares.sum()
    prior = _CONCENTRATION * shares
    return _log_beta(prior + counts) - _log_beta(prior) - float(counts @ np.log(shares))


def _doubt(
    evidence: float, counts: Floats, shares: Floats, labels: Sequence[Label]
) -> Doubt | None:
    if evidence < _LOG_LIMIT:
        return None
    seen, planned = counts / max(counts.sum(), 1), shares / shares.sum()
    arm = int(np.argmin((seen - planned) / np.sqrt(planned)))
    return Doubt(
        "split",
        f"Arm {show(labels[arm])} has {seen[arm]:.1%} of the results, where the declared split "
        f"gives it {planned[arm]:.1%}. Chance does not explain that. Results are being lost or "
        "assigned wrongly, and that can make any arm look best. Find the cause first.",
    ).withholding()


class SplitCheck:
    """For independent draws. When an arm is stopped on purpose, it starts again on the rest."""

    def __init__(self, shares: Floats, labels: Sequence[Label]) -> None:
        self.shares, self.labels = shares, labels
        self.earlier = 0.0  # the log-evidence from before the last such stop,
        self.start = np.zeros(len(shares))  # and the counts then
        self.is_running = np.ones(len(shares), bool)

    def _evidence(self, counts: Floats) -> float:
        new = (counts - self.start)[self.is_running]
        return self.earlier + log_evidence(new, self.shares[self.is_running])

    def doubt(self, counts: Floats) -> Doubt | None:
        """Judge the counts so far."""
        arms = np.flatnonzero(self.is_running).tolist()
        names = [self.labels[arm] for arm in arms]
        return _doubt(self._evidence(counts), (counts - self.start)[arms], self.shares[arms], names)

    def follow(self, running: Sequence[int], counts: Floats) -> None:
        """Take note of the arms that are still meant to get units."""
        if not np.array_equal(np.flatnonzero(self.is_running), running):
            self.earlier, self.start = self._evidence(counts), counts
            self.is_running = np.isin(np.arange(len(counts)), running)

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        own = {"earlier": self.earlier, "start": self.start, "running": 1.0 * self.is_running}
        return {"split": own}

    def set_state(self, state: State) -> None:
        """See `Saves`."""
        saved, n_arms = state.part("split"), len(self.shares)
        self.earlier, self.start = float(saved["earlier"]), saved.counts("start", n_arms)
        self.is_running = saved.by_arm("running", n_arms) > 0  # a new arm joins by `follow`


def split_by_period(counts: Floats, shares: Floats, labels: Sequence[Label]) -> Doubt | None:
    """Judge counts of shape (periods, arms). An arm with no result in a busy period was stopped."""
    expected = counts.sum(axis=1, keepdims=True) * shares / shares.sum()
    patterns, places = np.unique(
        (counts > 0) | (expected < _NEVER_EMPTY), axis=0, return_inverse=True
    )
    totals = [counts[places.ravel() == place].sum(axis=0) for place in range(len(patterns))]
    parts = [log_evidence(n[on], shares[on]) for n, on in zip(totals, patterns, strict=True)]
    if not parts:
        return None
    worst = int(np.argmax(parts))
    arms = np.flatnonzero(patterns[worst]).tolist()
    return _doubt(sum(parts), totals[worst][arms], shares[arms], [labels[arm] for arm in arms])
