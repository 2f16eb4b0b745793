"""How the mixture rule weighs pairs of bets and its pool. It is saved with each experiment."""

from __future__ import annotations

from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np

from toptwo._core.arms import Arms
from toptwo._core.stopping.matching import Matching
from toptwo._core.stopping.mixture import MixtureRule, RatioRule
from toptwo._core.stopping.pooled import PooledRule
from toptwo._core.support.state import require
from toptwo._core.thresholds import Threshold
from toptwo._model.expecting import BELL_WEIGHT
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.quantile import Quantile
from toptwo._model.settings import Settings
from toptwo._utils.validation import Floats

# About how many samples the leader gets for each of its closest rival's, or None if the sampling
# does not adapt. "optimal" is for the rules that aim at the optimal shares.
LeaderRatio: TypeAlias = float | Literal["optimal"] | None

_MATCHED = 0.8
# Two arms' bets are matched if their sizes suit the arms' shares of the samples. Under adaptive
# sampling, the more arms there are, the less is known of any two arms' shares, and so of which bets
# match. The weight on matched bets is therefore divided by this power of the number of rivals.
_FALL_WITH_ARMS, _FALL_IF_OPTIMAL = 0.3, 0.1
# The optimal `LeaderRatio` is near 1 with one close rival, and is the square root of their number
# with many. We cannot know beforehand which case holds, so with many arms, half of the matched bets
# suit each.
_OPTIMAL_RATIO, _MANY_ARMS, _EXTRA_RUNGS = 1.15, 10, 2
# The pool's share of delta, without an epsilon and with a large one. The pool cannot tell the
# leader from an arm within epsilon of it, and such arms may be the only rivals left.
_POOL, _POOL_WITH_EPSILON = 0.95, 0.15
_HALFWAY_EPSILON = 0.002  # see `share_for_leader`


def share_for_leader(usual: float, halfway: float, settings: Settings) -> float:
    """Return w, the share of delta for the comparison with the pool.

    It is `usual` with no epsilon, and falls towards `_POOL_WITH_EPSILON` as epsilon grows. It is
    halfway down when epsilon is the share `halfway` of the width of the bounds.
    """
    if not settings.epsilon:
        return usual
    ratio = min(settings.epsilon / settings.family._scale_of_margins() / halfway, 1e9)
    return _POOL_WITH_EPSILON + (usual - _POOL_WITH_EPSILON) / (1 + ratio**2)


class Weighting(NamedTuple):
    """How the mixture rule divides delta among its ways of gathering evidence.

    If a way gets the share s and turns out to be of no help, the evidence is lower by log(1 / (1 -
    s)).
    """

    rules_out: bool  # whether an arm that has lost is out for good
    pool: float  # w, the share for the comparison with the pool
    matched: float  # the share for matched bets, spread by their usual weights
    expected: float = 0.0  # the share for matched bets near the expected effect
    # Whether to match bets of equal size, whatever the means and the shares. Files of format 2 did.
    equal_bets: bool = False
    leader_ratio: float = 1.0  # with a pool: the leader's samples over those of its closest rival
    extra_rungs: int = 0  # half of the matched bets suit a ratio that is 1.5 to this power larger

    @classmethod
    def choose(cls, settings: Settings, is_logged: bool, leader_ratio: LeaderRatio) -> Self:
        """Return the weighting for a new experiment."""
        n_arms = len(settings.labels)
        # Pooling needs to know which arm led before each result, and a log does not say.
        has_pool = settings.rules_out and n_arms > 2 and not is_logged
        pool = share_for_leader(_POOL, _HALFWAY_EPSILON, settings) if has_pool else 0.0
        expected = 0.0 if settings.effect is None else BELL_WEIGHT
        matched = (1 - expected) * _MATCHED
        is_optimal = has_pool and leader_ratio == "optimal"
        if leader_ratio is not None and not is_logged:
            matched /= max(n_arms - 1, 1) ** (_FALL_IF_OPTIMAL if is_optimal else _FALL_WITH_ARMS)
        usual = _OPTIMAL_RATIO if n_arms > 3 else 1.0  # two rivals are seldom both close
        ratio = usual if leader_ratio == "optimal" else leader_ratio or 1.0
        extra_rungs = _EXTRA_RUNGS if is_optimal and n_arms >= _MANY_ARMS else 0
        return cls(settings.rules_out, pool, matched, expected, False, ratio, extra_rungs)

    def check(self, settings: Settings, is_summarized: bool) -> None:
        """Refuse a weighting from a saved file, unless the guarantee holds with it."""
        shares = self.pool, self.matched, self.expected
        require("weighting", min(shares) >= 0 and max(self.pool, sum(shares[1:])) < 1)
        require("weighting", settings.rules_out or not (self.rules_out or self.pool))
        require("weighting", not (self.pool and is_summarized) and self.leader_ratio > 0)
        require("weighting", self.extra_rungs in range(_EXTRA_RUNGS + 1))
        require("weighting", settings.effect is not None or not self.expected)

    def mixture_rule(
        self,
        settings: Settings,
        arms: Arms,
        threshold: Threshold,
        shares: Floats | None,
    ) -> MixtureRule:
        """Return the mixture rule, with an empty pool. `shares` is the allocation, if known."""
        family, labels = settings.family, settings.labels
        if self.equal_bets:
            shares = None
        elif shares is not None and isinstance(family, Gaussian):
            shares = shares / np.array(family._sigmas(labels))
        # The pool's weights must not depend on which arm leads.
        leader = None if not self.pool else self.leader_ratio if shares is None else shares.max()
        matching = Matching(
            arms,
            self.matched,
            self.expected,
            settings.effect.slope(family) if settings.effect else 0,
            family._is_bounded and not self.equal_bets,
            (1 - family.q) / family.q if isinstance(family, Quantile) else 1,
            None if shares is None else shares.tolist(),
            leader,
            self.extra_rungs if self.pool and shares is None else 0,
        )
        if not self.pool:
            rule = RatioRule if settings.has_ratios_of_means else MixtureRule
            return rule(arms, threshold, matching)
        family, precisions = family._for_pool(labels)
        pool = family._make_arms([0], settings.maximize, 0, settings.bets, False)
        return PooledRule(arms, threshold, matching, pool, self.pool, precisions)


FOR_COVARIATES = Weighting(rules_out=False, pool=0, matched=_MATCHED)
FOR_WEIGHTS = Weighting(rules_out=False, pool=0, matched=0.9)  # tuned together with RATIO_BETS
