"""Independent draws: the compiled loop, with its labels."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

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
from toptwo._data.labels import Label, label_ranks
from toptwo._designs import doubts as values
from toptwo._designs.split import SplitCheck
from toptwo._experiment.comparer import MIXING_LOSS, half_z_squared
from toptwo._experiment.experiment import Experiment, Saves
from toptwo._experiment.findings import Findings
from toptwo._model import summaries
from toptwo._model.doubt import Doubt
from toptwo._model.entries import Batch, to_indices, unknown_arm
from toptwo._model.errors import raise_over_budget
from toptwo._model.families import thresholds
from toptwo._model.goals.base import VALUE
from toptwo._model.settings import Settings
from toptwo._model.stopping import Risk, find_stopping
from toptwo._model.summaries import Summaries
from toptwo._utils.validation import Floats, first_failure, rounded, show

from .weighting import Weighting, has_ratios_of_means


@dataclass
class Horizon:
    """The cap on samples as a user's rule sees it, which follows any change in the parameter."""

    max_samples: int
    was_read: bool = False


class Components(NamedTuple):
    """What an identifier builds its rules from."""

    labels: list[Label]
    settings: Settings
    arms: Arms
    judged: Arms  # what the stopping rule sees: the same arms, unless they came as summaries
    table: PairTable
    rng: np.random.Generator
    threshold: Threshold
    weighting: Weighting
    horizon: Horizon


class Draws(Experiment):
    """The state behind an identifier: independent draws."""

    design, unit = "draws", "samples"
    comparisons_a_report = 40_000
    most_arms_ranked_in_pairs = 30

    def __init__(
        self,
        parameters: dict[str, Any],
        components: Components,
        goal: Goal,
        sampling: SamplingRule | None,
        env_rng: np.random.Generator,
    ) -> None:
        super().__init__(parameters, components.labels, components.settings)
        self.arms, self.judged = components.arms, components.judged
        self.weighting = components.weighting
        self.goal, self.sampling, self.rng, self.env_rng = goal, sampling, components.rng, env_rng
        self.loop = Loop(goal, components.table, sampling, self.rng)
        self.threshold, self.horizon = components.threshold, components.horizon
        self.backlog: Backlog | None = None  # of slow calls
        self.source: tuple[object, Source] | None = None  # an environment and its unused draws
        self.late = array("d")  # the arm, reward and count of each result since the stop
        self.n_late = 0.0
        self._ranking_rules: dict[int, StoppingRule] = {}  # by the number of claims
        shares = self.settings.split_shares
        self.split = None if shares is None else SplitCheck(shares, self.labels)
        if self.settings.family._clips:
            self.loop.clip_to(*self.settings.family._mean_range())

    def draw_precedence(self) -> None:
        """Settle ties at random."""
        self.arms.set_precedence(self.rng.permutation(len(self.labels)).tolist())

    def sort_precedence(self) -> None:
        """Settle ties by label, so that the order of a log's rows cannot matter."""
        self.arms.set_precedence(label_ranks(self.labels))

    @property
    def n_samples(self) -> int:
        """See `Experiment`."""
        return int(self.arms.n_samples + self.n_late)

    def _own_recommendation(self) -> int | None:
        """Return the arm that a user's rule recommends, if the evidence is not about that one."""
        if not isinstance(self.sampling, CallableRule) or self.goal.winner >= 0:
            return None
        arm = None if self.arms.n_unseen else self.sampling.chooser.recommend()
        return None if arm == super().leader() else arm

    def leader(self) -> int | None:
        """See `Experiment`."""
        own = self._own_recommendation()
        return super().leader() if own is None else own

    def findings(self) -> Findings:
        """See `Experiment`."""
        before, found = self._findings, super().findings()
        if found is not before and (own := self._own_recommendation()) is not None:
            found.answer, found.statistic = [own], 0.0
        return found

    def _late(self) -> Batch:
        arms, rewards, counts = np.array(self.late).reshape(-1, 3).T.copy()
        return Batch(arms.astype(np.intp), rewards, counts)

    def counts(self) -> NDArray[np.int64]:
        """See `Experiment`."""
        counts = np.array(self.arms.get_counts(), np.int64)
        if self.late:
            np.add.at(counts, (late := self._late()).arms, late.counts.astype(np.int64))
        return counts

    def means(self) -> Floats:
        """See `Experiment`."""
        means = np.array(self.arms.get_means())
        if self.late:
            (arms, rewards, counts), totals = self._late(), self.counts()
            means = np.where(totals > 0, np.nan_to_num(means), np.nan)
            means += np.bincount(arms, (rewards - means[arms]) * counts / totals[arms], len(means))
        return means

    def estimates(self) -> Floats:
        """See `Experiment`."""
        return self._readable(self.arms.get_centres())

    def paid_counts(self) -> NDArray[np.int64]:
        """See `Experiment`."""
        counts = self.counts()
        if self.backlog is not None:
            np.add.at(counts, [self.backlog.arms[number] for number in self.backlog.rewards], 1)
        return counts

    def tie_doubt(self) -> Doubt | None:
        """See `Experiment`."""
        tied = []
        if isinstance(self.arms, StudentStore):
            columns = self.labels, self.arms.commonest_counts(), self.arms.get_counts()
            tied = [label for label, *n in zip(*columns, strict=True) if values.is_mostly_tied(*n)]
        return values.ties("results of", tied)

    def pending(self) -> NDArray[np.int64]:
        """See `Experiment`."""
        return np.array(self.arms.get_pending(), np.int64)

    def samples(self) -> list[tuple[Floats, Floats]]:
        """See `Experiment`."""
        if not hasattr(self.arms, "distribution"):
            raise ValueError(
                f"{self.settings.family!r} keeps no samples to draw: only Bounded and Quantile do."
            )
        if self.judged is not self.arms:
            raise ValueError("An experiment that began with summaries keeps no samples to draw.")
        return [self.arms.distribution(arm) for arm in range(len(self.labels))]

    def threshold_at(self) -> Callable[[float], Threshold]:
        """See `Experiment`."""
        return partial(self.settings.threshold, n_arms=len(self.labels))

    def _intervals(self) -> Floats:
        share = len(self.labels) / (self.settings.arm_limit or len(self.labels))
        found = confidence_intervals(self.judged, self.settings.delta * share)
        return self._readable(np.clip(found, *self.settings.family._mean_range()))

    def _readable(self, values: Any) -> Floats:
        """Undo the rounding of a logarithm and its inverse."""
        return rounded(values, 14) if self.settings.family._on_logs else np.asarray(values)

    def differences(self, reference: int, relative: bool) -> Floats:
        """See `Experiment`. They rest on the mixture, whichever rule stops the run."""
        settings, n_claims = self.settings, self.n_differences(reference)
        if settings.family._is_scale_free:
            level, floor = thresholds.student(settings.delta, n_claims)(1), 0.0
        else:
            level = thresholds.union_level(settings.delta, n_claims)
            floor = math.log(settings.bets.weights[settings.bets.sizes.index(0)])
        return np.array(difference_bounds(self.judged, reference, level, floor, relative))

    def ranks_test(self, n_claims: int) -> Callable[[int, int], bool]:
        """See `Experiment`. It is the mixture with no pool, whichever rule stops the run."""
        if n_claims not in self._ranking_rules:  # whose memory lasts as long as the arms do
            settings, mixture = self.settings, find_stopping("mixture", self.settings.family)
            threshold = mixture.threshold(Risk(settings.delta, n_claims, 2, settings.family))
            self._ranking_rules[n_claims] = (
                self.weighting._replace(pool=0).mixture_rule(
                    settings, self.labels, self.judged, threshold, settings.split_shares
                )
                if mixture.rule is MixtureRule
                else mixture.rule(self.judged, threshold)
            )
        certifies = self._ranking_rules[n_claims].certifies
        return lambda first, second: certifies(first, second, 0)

    def best_evidence(self, first: int, second: int, shift: float) -> tuple[float, float]:
        """See `Experiment`."""
        counts: dict[int, float] = {arm: self.arms.count_of(arm) for arm in (first, second)}
        if shift and has_ratios_of_means(self.settings):
            # A ratio moves the higher arm's mean, and multiplies its variance by the square.
            high, widest = first if self.settings.maximize else second, 0.999999 * self.largest_gap
            counts[high] /= math.exp(2 * shift)
            shift = min(max(math.expm1(shift) * self.arms.get_means()[high], -widest), widest)
        return self.arms.cost_parts(first, second, counts[first], counts[second], shift)

    def target(self, n_samples: float) -> float:
        """See `Experiment`."""
        settings, n_arms = self.settings, len(self.labels)
        level = settings.threshold(settings.delta, n_arms)(n_samples)
        if self.weighting.pool and not settings.epsilon:
            level -= math.log(1 + self.weighting.pool * (n_arms - 2))
        if settings.stopping != "mixture":
            return level
        # Matched bets save about half of the second mixture's loss, and an expected effect the
        # rest.
        saved = self.weighting.matched * 0.6 + self.weighting.expected * 1.5
        is_one = settings.question._n_sides == 1
        return level + MIXING_LOSS * (1 if is_one else 2 - saved * settings.family._is_parametric)

    def future_shares(self) -> tuple[Floats | None, bool]:
        """See `Experiment`."""
        if self.settings.split_shares is not None:
            return self.allocation(), True
        if not isinstance(self.sampling, RoundRobin | FixedAllocation | None):
            return None, True
        shares = self.counts() * np.array(self.arms.get_in_play(), float)
        if isinstance(self.sampling, RoundRobin):
            shares = np.sign(shares)
        return shares / shares.sum(), bool(self.sampling and self.weighting.rules_out)

    def normal_cost(self, first: int, second: int) -> float:
        """See `Experiment`."""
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
        """Drop any verdict, since the arms in play have changed."""
        self.goal.set_winner(-1)
        self.loop.record_many(*self._late(), releases=False)
        self.late, self.n_late, self._findings = array("d"), 0.0, None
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
        arms = np.empty(n, np.intp)
        self.loop.ask_many(arms)
        return [self.labels[arm] for arm in arms.tolist()]

    def tell_one(self, label: Label, reward: float) -> None:
        """Record one result and test the rule."""
        if (arm := self.index.get(label)) is None:
            raise unknown_arm(label, self.index)
        if not self.settings.family._accepts(reward):
            raise self.refusal(arm, reward)
        self.check_limit(1)
        if not (self.goal.winner < 0 and self.split is None and self.loop.tell_one(arm, reward)):
            self.tell_batch(Batch(np.array([arm], np.intp), np.array([reward]), np.ones(1)))

    def test_again(self) -> None:
        """See `Experiment`."""
        if self.arms.n_samples and not self.withheld:
            self.goal.test_every_arm()

    def _test(self) -> None:
        if self.split is None:
            self.goal.test_now()
            return
        counts = np.array(self.arms.get_counts())
        self.note_split(self.split.doubt(counts))
        if not self.withheld:
            self.goal.test_now()
            self.split.follow(self.goal.wanted(), counts)

    def refusal(self, arm: int, reward: float) -> ValueError:
        """Return the error for a single reward that the core has refused."""
        return self.settings.family._refusal(reward, f"The reward of arm {show(self.labels[arm])}")

    def tell_batch(self, batch: Batch) -> None:
        """Record a batch and test the rule once."""
        self.check_limit(batch.counts.sum())
        batch = batch._replace(rewards=self.clipped(batch.rewards, batch.counts))
        if self.goal.winner < 0:
            self.loop.record_many(*batch)
            self._test()
            return
        self.late.frombytes(np.column_stack(batch)[batch.counts > 0].tobytes())
        self.n_late += batch.counts.sum()
        for arm in np.flatnonzero(released := np.bincount(batch.arms, batch.counts)).tolist():
            self.loop.add_pending(arm, -released[arm])

    def tell_summaries(self, rows: Summaries) -> None:
        """Begin with summary rows, and test the rule once."""
        family = self.settings.family
        totals = summaries.add_up(rows, family)
        if isinstance(self.judged, TwoSided):
            self.arms.fill(*summaries.stand_ins(totals, family))
            self.judged.store.fill(*summaries.least_favourable(totals, family, len(self.labels)))
            self.judged.follow(self.arms)
        else:
            counts, moments = summaries.normal_moments(totals, len(self.labels))
            self.arms.set_samples(counts, State(moments))
        self._test()

    def cancel(self, labels: Sequence[Label]) -> None:
        """Release pending pulls: all of those named, or none."""
        released = np.bincount(to_indices(labels, self.index), minlength=len(self.labels))
        pending = self.pending()
        if (arm := first_failure(released <= pending)) is not None:
            raise ValueError(
                f"Cannot cancel {released[arm]} of the pulls of arm {show(self.labels[arm])}, "
                f"which has {pending[arm]} pending."
            )
        for arm in np.flatnonzero(released).tolist():
            self.loop.add_pending(arm, -float(released[arm]))

    def _components(self) -> list[Saves]:
        own: list[Saves] = [self.arms, self.goal.evidence, *super()._components()]
        return [*own, *filter(None, [self.sampling, self.split])]

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        return super().get_state() | {
            "algorithm_rng": self.rng.bit_generator.state,
            "environment_rng": self.env_rng.bit_generator.state,
            "weighting": self.weighting._asdict(),
            "backlog": self.backlog and self.backlog.get_state(),
            "retired": list(self.retired),
            "late": np.array(self.late),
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
        self.late.extend(state["late"])
        arms, rewards, counts = self._late()
        require("late", np.all((arms >= 0) & (arms < len(self.labels)) & (counts > 0)))
        require("late", self.settings.family._accepts(rewards).all())
        self.n_late = counts.sum()
