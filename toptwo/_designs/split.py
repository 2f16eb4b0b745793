"""The check for a sample ratio mismatch, in which the counts contradict the declared split.

It is the sequential test of Lindon and Malek (2020).
"""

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
# If the split is right, the evidence reaches this in at most 1 experiment in 1,000, however often
# it is checked.
_LOG_LIMIT = math.log(1000)
# If an arm should get this many results in a period, the chance that it gets none is under one in a
# million.
_NEVER_EMPTY = 14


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
    """Checks the split of independent draws.

    When an arm is stopped on purpose, the check keeps its evidence so far, and starts counting
    afresh among the arms that are left.
    """

    def __init__(self, shares: Floats, labels: Sequence[Label]) -> None:
        self.shares, self.labels = shares, labels
        self.earlier = 0.0  # the evidence from before an arm was last stopped
        self.start = np.zeros(len(shares))  # the counts at that moment
        self.is_running = np.ones(len(shares), bool)

    def _evidence(self, counts: Floats) -> float:
        new = (counts - self.start)[self.is_running]
        return self.earlier + log_evidence(new, self.shares[self.is_running])

    def doubt(self, counts: Floats) -> Doubt | None:
        """Return a doubt if the counts so far contradict the split."""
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
    """Return a doubt if counts of shape (periods, arms) contradict the split.

    If an arm has no result in a period in which it should have had many, it is taken to have been
    stopped on purpose, and is left out for that period.
    """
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
