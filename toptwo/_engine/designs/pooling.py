"""The pooled rule's constants, and how it is built. They are saved with each experiment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from toptwo._core.arms import Arms
from toptwo._core.stopping.pooled import PooledRule
from toptwo._core.thresholds import Threshold
from toptwo._engine.labels import Label
from toptwo._engine.settings import Settings


class Pooling(NamedTuple):
    """Shares of delta. Where one is of no help, a share s costs log(1 / (1 - s)) nats."""

    weight: float  # w, for the pool
    blend: float  # for matched bets, which come with the pool


NO_POOL = Pooling(0.0, 0.0)
_USUAL = Pooling(0.88, 0.15)
# The pool cannot tell the leader from an arm within epsilon of it, which may be all that is left.
_WITH_EPSILON = Pooling(0.15, 0.1)


def choose_pooling(settings: Settings, n_arms: int) -> Pooling:
    """Return the shares for an experiment that starts with no results."""
    if n_arms == 2:
        return NO_POOL
    return _WITH_EPSILON if settings.epsilon else _USUAL


def pooled_rule(
    settings: Settings, labels: Sequence[Label], arms: Arms, threshold: Threshold, shares: Pooling
) -> PooledRule:
    """Return the mixture rule with an empty pool."""
    family, precisions = settings.family._for_pool(labels)
    pool = family._make_arms([0], settings.maximize, 0, settings.bets, False)
    return PooledRule(arms, threshold, pool, shares.weight, precisions, shares.blend)
