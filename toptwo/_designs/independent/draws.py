"""Independent draws with no weights or covariate, which the compiled loop stores and judges."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from toptwo._core.arms import Arms
from toptwo._core.families.bounded import BoundedStore
from toptwo._core.families.student import StudentStore
from toptwo._core.families.two_sided import TwoSided
from toptwo._core.goals.goal import Goal
from toptwo._core.loop import Loop
from toptwo._core.pairs import PairTable
from toptwo._core.sampling.rules import CallableRule, SamplingRule
from toptwo._core.sampling.tracking import FixedAllocation, RoundRobin
from toptwo._core.sources import Source
from toptwo._core.stopping.differences import difference_bounds
from toptwo._core.stopping.mixture import MixtureRule
from toptwo._core.stopping.rules import StoppingRule
from toptwo._core.stopping.wealth import confidence_intervals
from toptwo._core.support.state import State, require
from toptwo._core.thresholds import Threshold
from toptwo._data.backlog import Backlog
from toptwo._data.labels import Label, check_arms, label_ranks
from toptwo._data.late import LateResults
from toptwo._data.results import Results
from toptwo._designs.doubts import is_mostly_tied, ties
from toptwo._designs.split import SplitCheck
from toptwo._experiment.comparer import Comparer, MarginTest, Saves, Vocabulary
from toptwo._experiment.forecasting import MIXING_LOSS, half_z_squared
from toptwo._model import seeds, summaries
from toptwo._model.doubt import Doubt
from toptwo._model.entries import to_indices, unknown_arm
from toptwo._model.errors import raise_over_budget
from toptwo._model.expecting import aimed_at
from toptwo._model.families import thresholds
from toptwo._model.families.base import _Family
from toptwo._model.goals.base import VALUE
from toptwo._model.margins import Margin
from toptwo._model.settings import Settings
from toptwo._model.stopping import Risk, find_stopping
from toptwo._utils.validation import Floats, first_failure, rounded, show

from .sampler import NO_SAMPLER, Components, Horizon, Sampler
from .weighting import Weighting

WORDS = Vocabulary("independent draws")
_SAVED = {"independent", "estimator"}


class Draws(Comparer):
    """The results of each arm, with the stopping rule and any sampling rule."""

    words, saved_as = WORDS, "draws"
    comparisons_a_report = 40_000
    most_arms_ranked_in_pairs = 30
    retired: list[int]

    def __init__(
        self,
        settings: Settings,
        sampler: Sampler,
        weighting: Weighting,
        seed: np.random.SeedSequence,
        is_two_sided: bool,
    ) -> None:
        super().__init__(settings)
        self.sampler, self.weighting, self.retired = sampler, weighting, []
        self.arms = settings.make_arms()
        self.judged = settings.make_two_sided() if is_two_sided else self.arms
        self.rng = seeds.stream(seed, seeds.ALGORITHM)
        self.env_rng = seeds.stream(seed, seeds.ENVIRONMENT)
        self.threshold = settings.threshold(settings.delta)
        self.horizon = Horizon(settings.max_samples)
        self.goal, self.sampling, self.loop = self.assemble(self.arms, self.judged, self.rng)
        self.backlog: Backlog | None = None  # slow calls that are not evidence yet
        self.source: tuple[object, Source] | None = None  # an environment and its unused draws
        self.late = LateResults(len(self.labels), "arm", "value", "count")
        self._ranking_rules: dict[int, StoppingRule] = {}  # by the number of claims
        shares = settings.split_shares
        self.split = None if shares is None else SplitCheck(shares, self.labels)
        if settings.family._clips:
            self.loop.clip_to(*settings.family._mean_range())

    def assemble(
        self, arms: Arms, judged: Arms, rng: np.random.Generator
    ) -> tuple[Goal, SamplingRule | None, Loop]:
        """Build the compiled goal, sampling rule and loop. A simulation does this for each run."""
        table, shared = PairTable(arms, self.sampler.is_exhaustive), (self.weighting, self.horizon)
        parts = Components(self.settings, arms, judged, table, rng, self.threshold, *shared)
        goal, sampling = self.sampler.assemble(parts)
        return goal, sampling, Loop(goal, table, sampling, rng)

    @classmethod
    def begin(
        cls,
        settings: Settings,
        sampler: Sampler,
        *,
        is_logged: bool = False,
        has_summaries: bool = False,
    ) -> Self:
        """Return a comparer that has no results yet."""
        labels, family = settings.labels, settings.family
        weighting = Weighting.choose(settings, is_logged, sampler.leader_ratio(settings))
        if settings.effect is not None and settings.question._n_sides == 1:
            settings.bets = aimed_at(settings.bets, settings.effect.lone_bet(family))
        # Summaries need separate samples for each role. The store for an unknown variance does not,
        # since it allows for the rounding of summaries itself.
        is_two_sided = has_summaries and not family._is_scale_free
        seed = seeds.seed_sequence(settings.random_state)
        draws = cls(settings, sampler, weighting, seed, is_two_sided)
        at_random = draws.rng.permutation(len(labels)).tolist()
        # A log's ties are settled by label, so that the order of its rows cannot matter.
        draws.arms.set_precedence(label_ranks(labels) if is_logged else at_random)
        return draws

    @classmethod
    def of(cls, results: Results, settings: Settings, sampler: Sampler) -> Self:
        """Return a comparer that has tested the stopping rule once on a log."""
        draws = cls.begin(settings, sampler, is_logged=True, has_summaries=results.are_summaries)
        if results.are_summaries:
            draws._begin_with_summaries(results)
        else:
            draws.tell(results)
        return draws

    @classmethod
    def restore(
        cls, given: Mapping[str, Any], family: _Family, state: State, sampler: Sampler = NO_SAMPLER
    ) -> Self:
        """See `Comparer`."""
        labels, prices = check_arms(state["arms"]), state["spending"]["prices"]
        settings = Settings.check(given, labels, family, family._bets, _SAVED, prices)
        settings.set_state(state, family._is_bounded)
        require("bets", 0 in settings.bets.sizes)
        weighting = Weighting(**state["weighting"])
        weighting.check(settings, "two_sided" in state)
        draws = cls(settings, sampler, weighting, seeds.seed_sequence(0), "two_sided" in state)
        draws.set_state(state)
        return draws

    def rebuilt(self, given: Mapping[str, Any], family: _Family, state: State) -> Self:
        """See `Comparer`."""
        return self.restore(given, family, state, self.sampler)

    @property
    def n_samples(self) -> int:
        """See `Comparer`."""
        return int(self.arms.n_samples + self.late.n_results)

    def recommendation(self) -> int | None:
        """See `Comparer`."""
        if not isinstance(self.sampling, CallableRule) or self.goal.winner >= 0:
            return None
        return None if self.arms.n_unseen else self.sampling.chooser.recommend()

    @property
    def n_late(self) -> int:
        """See `Comparer`."""
        return int(self.late.n_results)

    def counts(self) -> NDArray[np.int64]:
        """See `Comparer`."""
        return self.late.added_to_counts(self.arms.get_counts())

    def means(self) -> Floats:
        """See `Comparer`."""
        return self.late.added_to_means(self.arms.get_means(), self.arms.get_counts())

    def estimates(self) -> Floats:
        """See `Comparer`."""
        return self._readable(self.arms.get_centres())

    def paid_counts(self) -> NDArray[np.int64]:
        """See `Comparer`."""
        counts = self.counts()
        if self.backlog is not None:
            np.add.at(counts, [self.backlog.arms[number] for number in self.backlog.rewards], 1)
        return counts

    def tie_doubt(self, reference: int) -> Doubt | None:
        """See `Comparer`."""
        tied = []
        if isinstance(self.arms, StudentStore):
            columns = self.labels, self.arms.commonest_counts(), self.arms.get_counts()
            tied = [label for label, *n in zip(*columns, strict=True) if is_mostly_tied(*n)]
        return ties("results of", tied)

    def pending(self) -> NDArray[np.int64]:
        """See `Comparer`."""
        return np.array(self.arms.get_pending(), np.int64)

    def samples(self) -> list[tuple[Floats, Floats]]:
        """See `Comparer`."""
        if not hasattr(self.arms, "distribution"):
            raise ValueError(
                f"{self.settings.family!r} keeps no samples to draw: only Bounded and Quantile do."
            )
        if self.judged is not self.arms:
            raise ValueError("An experiment that began with summaries keeps no samples to draw.")
        return [self.arms.distribution(arm) for arm in range(len(self.labels))]

    def threshold_at(self, delta: float) -> Threshold:
        """See `Comparer`."""
        return self.settings.threshold(delta)

    def arm_bounds(self, level: float) -> Floats:
        """See `Comparer`."""
        found = confidence_intervals(self.judged, math.exp(math.log(2 * len(self.labels)) - level))
        return self._readable(np.clip(found, *self.settings.family._mean_range()))

    def _readable(self, values: Any) -> Floats:
        """Round away the floating-point error that taking a logarithm and its inverse leaves."""
        return rounded(values, 14) if self.settings.family._on_logs else np.asarray(values)

    def difference_bounds(self, reference: int, n_claims: int) -> Floats:
        """See `Comparer`."""
        return self._bounds_against(reference, n_claims, relative=False)

    def lift_bounds(self, reference: int, n_claims: int) -> Floats:
        """See `Comparer`."""
        found = self._bounds_against(reference, n_claims, relative=True)
        if self.settings.family._mean_range()[0] < 0:  # the core does not search below a mean of 0
            found[found[:, 0] <= -1, 0] = -math.inf
        return found

    def _bounds_against(self, reference: int, n_claims: int, relative: bool) -> Floats:
        """Return bounds that rest on the mixture, whichever rule stops the run."""
        settings = self.settings
        if settings.family._is_scale_free:
            level, floor = thresholds.student(settings.delta, n_claims)(1), 0.0
        else:
            level = thresholds.union_level(settings.delta, n_claims)
            floor = math.log(settings.bets.weights[settings.bets.sizes.index(0)])
        return np.array(difference_bounds(self.judged, reference, level, floor, relative))

    def ranks_test(self, n_claims: int) -> Callable[[int, int], bool]:
        """See `Comparer`. It is the mixture with no pool, whichever rule stops the run."""
        # The rules are cached, because each one's memory is not freed until the arms are.
        if n_claims not in self._ranking_rules:
            settings, mixture = self.settings, find_stopping("mixture", self.settings.family)
            threshold = mixture.threshold(Risk(settings.delta, n_claims, 2, settings.family))
            self._ranking_rules[n_claims] = (
                self.weighting._replace(pool=0).mixture_rule(
                    settings, self.judged, threshold, settings.split_shares
                )
                if mixture.rule is MixtureRule
                else mixture.rule(self.judged, threshold)
            )
        certifies = self._ranking_rules[n_claims].certifies
        return lambda first, second: certifies(first, second, 0)

    def margin_test(self, is_ratio: bool) -> MarginTest | None:
        """See `Comparer`."""
        if not isinstance(rule := self.goal.evidence, MixtureRule):
            return None
        level = rule.current_threshold()

        def excess(first: int, second: int, shift: float) -> float:
            ratio = Margin(shift, is_ratio).head_start(0, 1)[0]
            return rule.log_evidence(first, second, 0 if is_ratio else shift, ratio) - level

        return excess

    def best_evidence(self, first: int, second: int, shift: float) -> tuple[float, float]:
        """See `Comparer`."""
        counts: dict[int, float] = {arm: self.arms.count_of(arm) for arm in (first, second)}
        if shift and self.settings.has_ratios_of_means:
            # A ratio moves the higher arm's mean, and multiplies its variance by the square.
            high, widest = first if self.settings.maximize else second, 0.999999 * self.largest_gap
            counts[high] /= math.exp(2 * shift)
            shift = min(max(math.expm1(shift) * self.arms.get_means()[high], -widest), widest)
        return self.arms.cost_parts(first, second, counts[first], counts[second], shift)

    def target(self, n_samples: float) -> float:
        """See `Comparer`."""
        settings, n_arms = self.settings, len(self.labels)
        level = settings.threshold(settings.delta)(n_samples)
        if self.weighting.pool and not settings.epsilon:
            level -= math.log(1 + self.weighting.pool * (n_arms - 2))
        if settings.stopping != "mixture":
            return level
        # Each of the two arms' mixtures loses about MIXING_LOSS of evidence. Matched bets save
        # about half of the second loss, and an expected effect saves the rest.
        saved = self.weighting.matched * 0.6 + self.weighting.expected * 1.5
        is_one = settings.question._n_sides == 1
        return level + MIXING_LOSS * (1 if is_one else 2 - saved * settings.family._is_parametric)

    def future_shares(self, allocation: Floats) -> tuple[Floats | None, bool]:
        """See `Comparer`."""
        if self.settings.split_shares is not None:
            return allocation, True
        if not isinstance(self.sampling, RoundRobin | FixedAllocation | None):
            return None, True
        shares = self.counts() * np.array(self.arms.get_in_play(), float)
        if isinstance(self.sampling, RoundRobin):
            shares = np.sign(shares)
        return shares / shares.sum(), bool(self.sampling and self.weighting.rules_out)

    def normal_cost(self, first: int, second: int) -> float:
        """See `Comparer`."""
        if not isinstance(self.arms, BoundedStore):
            return 0.0
        means = [self.settings.question._value] * 2
        noise = 0.0
        for place, arm in enumerate([first, second]):
            if arm != VALUE:
                means[place] = self.arms.mean_of(arm)
                noise += self.arms.variance_of(arm) / self.arms.count_of(arm)
        return half_z_squared(means[0] - means[1], noise)

    def retire(self, arm: int) -> None:
        """Take an arm out of play for good, and test the rule on the rest."""
        self.retired.append(arm)
        self.goal.retire(arm)
        self.loop.add_pending(arm, -math.inf)
        self.test_afresh()

    def test_afresh(self) -> None:
        """Drop any verdict and test again, now that the arms in play have changed."""
        self.goal.set_winner(-1)
        late = self.late.results()
        self.loop.record_many(late.arm, late.value, late.count, releases=False)
        self.late = LateResults(len(self.labels), *self.late.columns)
        self._test()

    def ask_many(self, n: int, budget: float) -> list[Label]:
        """Choose n pulls, or as many as the budget allows, and mark them pending."""
        if budget < math.inf:
            asked: list[Label] = []
            money, prices = self.money_left(budget, self.pending()), self.next_prices(budget)
            while len(asked) < n:
                if (money := money - prices[arm := self.loop.ask_one()]) < 0:
                    self.loop.add_pending(arm, -1)
                    break
                asked.append(self.labels[arm])
            return asked if asked or not n else raise_over_budget(budget)
        return [self.labels[arm] for arm in self._ask(n).tolist()]

    def _ask(self, n: int) -> NDArray[np.intp]:
        self.loop.ask_many(arms := np.empty(n, np.intp))
        return arms

    def choose_next(self, n_samples: int) -> NDArray[np.intp] | None:
        """See `Comparer`. The pulls that it returns are marked as pending."""
        return None if self.sampling is None else self._ask(n_samples)

    def tell_one(self, label: Label, reward: float) -> None:
        """Record one result and test the rule."""
        if (arm := self.index.get(label)) is None:
            raise unknown_arm(label, self.index)
        if not self.settings.family._accepts(reward):
            raise self.refusal(arm, reward)
        self.check_limit(1)
        if not (self.goal.winner < 0 and self.split is None and self.loop.tell_one(arm, reward)):
            self.tell(Results.of([arm], [reward]))

    def test_again(self) -> None:
        """See `Comparer`."""
        if self.arms.n_samples and not self.withheld:
            self.goal.test_every_arm()

    def _test(self) -> None:
        if self.split is None:
            self.goal.test_now()
            return
        counts = np.array(self.arms.get_counts())
        self.doubts.renew("split", self.split.doubt(counts))
        if not self.withheld:
            self.goal.test_now()
            self.split.follow(self.goal.wanted(), counts)

    def refusal(self, arm: int, reward: float) -> ValueError:
        """Return the error for a single reward that the core has refused."""
        return self.settings.family._refusal(reward, f"The reward of arm {show(self.labels[arm])}")

    def tell(self, results: Results) -> None:
        """Record single results, and test the rule once."""
        self.check_limit(results.count.sum())
        results = self.clipped(results)
        if self.goal.winner < 0:
            self.loop.record_many(results.arm, results.value, results.count)
            self._test()
            return
        self.late.add(results)
        released = results.counts_by_arm(len(self.labels))
        for arm in np.flatnonzero(released).tolist():
            self.loop.add_pending(arm, -released[arm])

    def _begin_with_summaries(self, rows: Results) -> None:
        family = self.settings.family
        totals = summaries.add_up(rows, family)
        if isinstance(self.judged, TwoSided):
            usual = summaries.stand_ins(totals, family)
            worst = summaries.least_favourable(totals, family, len(self.labels))
            self.arms.fill(usual.arm, usual.value, usual.count)
            self.judged.store.fill(worst.arm, worst.value, worst.count)
            self.judged.follow(self.arms)
        else:
            counts, moments = summaries.normal_moments(totals, len(self.labels))
            self.arms.set_samples(counts, State(moments))
        self._test()

    def cancel(self, labels: Sequence[Label]) -> None:
        """Release these pending pulls. If any of them is not pending, raise and release none."""
        released = np.bincount(to_indices(labels, self.index), minlength=len(self.labels))
        pending = self.pending()
        if (arm := first_failure(released <= pending)) is not None:
            raise ValueError(
                f"Cannot cancel {released[arm]} of the pulls of arm {show(self.labels[arm])}, "
                f"which has {pending[arm]} pending."
            )
        for arm in np.flatnonzero(released).tolist():
            self.loop.add_pending(arm, -float(released[arm]))

    def _parts(self) -> list[Saves]:
        own: list[Saves] = [self.arms, self.goal.evidence, *super()._parts()]
        return [*own, *filter(None, [self.sampling, self.split])]

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        return super().get_state() | {
            "algorithm_rng": self.rng.bit_generator.state,
            "environment_rng": self.env_rng.bit_generator.state,
            "weighting": self.weighting._asdict(),
            "backlog": self.backlog and self.backlog.get_state(),
            "retired": list(self.retired),
            **self.late.get_state(),
            **({} if self.judged is self.arms else self.judged.get_state()),
        }

    def set_state(self, state: State) -> None:
        """See `Saves`."""
        require("retired", set(state["retired"]) < set(range(len(self.labels))))
        self.retired = list(state["retired"])
        for arm in self.retired:
            self.goal.retire(arm)
        super().set_state(state)
        if isinstance(self.judged, TwoSided):
            self.judged.follow(self.arms)
            self.judged.set_state(state)
        if state["backlog"] is not None:
            self.backlog = Backlog.from_state(state["backlog"], len(self.labels))
        self.rng.bit_generator.state = state["algorithm_rng"]
        self.env_rng.bit_generator.state = state["environment_rng"]
        self.late.restore(state["late"], self.settings.family._accepts)
