"""One experiment: the compiled loop, its labels and its lock."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toptwo._core.arms import Arms
from toptwo._core.families.bounded import BoundedStore
from toptwo._core.families.two_sided import TwoSided
from toptwo._core.loop import Loop
from toptwo._core.pairs import PairTable
from toptwo._core.questions.question import Question
from toptwo._core.sampling.rules import SamplingRule
from toptwo._core.sampling.tracking import FixedAllocation, RoundRobin
from toptwo._core.sources import Source
from toptwo._core.stopping.differences import difference_bounds
from toptwo._core.stopping.thresholds import Threshold
from toptwo._core.support.state import require
from toptwo._utils.validation import Floats, first_failure, show

from . import seeds, summaries, thresholds
from .backlog import Backlog
from .batch import Batch, to_indices, unknown_arm
from .design import MIXING_PRICE, Design, half_z_squared
from .evidence import Evidence
from .goals.base import VALUE
from .labels import Label, label_ranks
from .pooling import Pooling
from .settings import Settings
from .summaries import Summaries


class Parts(NamedTuple):
    """What an identifier builds its rules from."""

    labels: list[Label]
    settings: Settings
    arms: Arms
    judged: Arms  # what the stopping rule sees: the same arms, unless they came as summaries
    table: PairTable
    threshold: Threshold
    rng: np.random.Generator
    pooling: Pooling | None  # None if arms are not ruled out for good either


class Experiment(Design):
    """The state behind an identifier: independent draws."""

    def __init__(
        self,
        parameters: dict[str, Any],
        parts: Parts,
        question: Question,
        sampling: SamplingRule | None,
        seed: np.random.SeedSequence,
    ) -> None:
        super().__init__(parameters, parts.labels, parts.settings)
        self.arms = parts.arms
        self.judged, self.pooling = parts.judged, parts.pooling
        self.question, self.sampling = question, sampling
        self.rng, self.env_rng = parts.rng, seeds.stream(seed, seeds.ENVIRONMENT)
        self.loop = Loop(question, sampling, self.rng)
        self.backlog: Backlog | None = None  # of slow calls
        self.source: tuple[object, Source] | None = None  # an environment and its unused draws
        self.retired: list[int] = []
        self._evidence: Evidence | None = None

    def draw_precedence(self) -> None:
        """Settle ties at random."""
        self.arms.set_precedence(self.rng.permutation(len(self.labels)).tolist())

    def sort_precedence(self) -> None:
        """Settle ties by label, so that the order of a log's rows cannot matter."""
        self.arms.set_precedence(label_ranks(self.labels))

    @property
    def stopped(self) -> bool:
        """Whether the rule has stopped."""
        return self.loop.winner >= 0

    @property
    def n_samples(self) -> int:
        """See `Design`."""
        return int(self.arms.n_samples)

    def leader(self) -> int | None:
        """See `Design`."""
        if self.stopped:
            return self.loop.winner
        return self.arms.best() if self.arms.n_unseen < self.arms.n_in_play else None

    def counts(self) -> NDArray[np.int64]:
        """See `Design`."""
        return np.array(self.arms.get_counts(), np.int64)

    def means(self) -> Floats:
        """See `Design`."""
        return np.array(self.arms.get_means())

    def pending(self) -> NDArray[np.int64]:
        """See `Design`."""
        return np.array(self.arms.get_pending(), np.int64)

    def samples(self) -> list[tuple[Floats, Floats]]:
        """See `Design`."""
        if not isinstance(self.arms, BoundedStore):
            raise ValueError(
                f"{self.settings.family!r} keeps no samples to draw: only Bounded does."
            )
        if self.judged is not self.arms:
            raise ValueError("An experiment that began with summaries keeps no samples to draw.")
        return [self.arms.distribution(arm) for arm in range(len(self.labels))]

    def intervals(self) -> Floats:
        """See `Design`."""
        return np.array(self.evidence().intervals, np.float64)

    def evidence(self) -> Evidence:
        """Return the evidence now, or as it was when the rule stopped."""
        found = self._evidence
        if found is None or (found.n_samples != self.arms.n_samples and not found.frozen):
            found = Evidence(self.arms, self.judged, self.question, self.settings, self.stopped)
        self._evidence = found
        return found

    def differences(self, reference: int, relative: bool) -> Floats:
        """See `Design`. They rest on the mixture, whichever rule stops the run."""
        settings, n_claims = self.settings, self.n_differences(reference)
        if settings.family._is_scale_free:
            level, floor = thresholds.student(settings.delta, n_claims)(1), 0.0
        else:
            level = thresholds.union_level(settings.delta, n_claims)
            floor = math.log(settings.bets.weights[settings.bets.sizes.index(0)])
        return np.array(difference_bounds(self.judged, reference, level, floor, relative))

    def duel(self, first: int, second: int, epsilon: float) -> float:
        """See `Design`."""
        return self.question.duel(first, second, epsilon)

    def parts(self, first: int, second: int, epsilon: float) -> tuple[float, float]:
        """See `Design`."""
        return self.question.parts(first, second, epsilon)

    def target(self, n_samples: float) -> float:
        """See `Design`."""
        settings, n_arms = self.settings, len(self.labels)
        level = settings.threshold(settings.delta, n_arms)(n_samples)
        if self.pooling and not settings.epsilon:
            level -= math.log(1 + self.pooling.weight * (n_arms - 2)) + 3 * self.pooling.blend
        return level + MIXING_PRICE * settings.aim._n_sides * (settings.stopping == "mixture")

    def future_shares(self) -> tuple[Floats | None, bool]:
        """See `Design`."""
        if not isinstance(self.sampling, RoundRobin | FixedAllocation | None):
            return None, True
        shares = self.counts() * np.array(self.arms.get_in_play(), float)
        if isinstance(self.sampling, RoundRobin):
            shares = np.sign(shares)
        return shares / shares.sum(), bool(self.sampling and self.pooling)

    def normal_cost(self, first: int, second: int) -> float:
        """See `Design`."""
        if not isinstance(self.arms, BoundedStore):
            return 0.0
        means, noise = [], 0.0
        for arm in first, second:
            if arm == VALUE:
                means.append(self.settings.aim._value)
                continue
            values, counts = self.arms.distribution(arm)
            means.append(mean := values @ (counts / counts.sum()))
            noise += (values - mean) ** 2 @ counts / counts.sum() ** 2
        return half_z_squared(means[0] - means[1], noise)

    def retire(self, arm: int) -> None:
        """Take an arm out of play for good, and test the rule on the rest."""
        self.retired.append(arm)
        self.question.remove_arm(arm)
        self.loop.add_pending(arm, -math.inf)
        self.test_afresh()

    def test_afresh(self) -> None:
        """Drop any verdict, since the arms in play have changed."""
        self.loop.winner, self._evidence = -1, None
        self.loop.test_now()

    def ask_many(self, n: int) -> list[Label]:
        """Choose n pulls and mark them pending."""
        arms = np.empty(n, np.intp)
        self.loop.ask_many(arms)
        return [self.labels[arm] for arm in arms.tolist()]

    def tell_one(self, label: Label, reward: float) -> None:
        """Record one result and test the rule."""
        arm = self.index.get(label)
        if arm is None:
            raise unknown_arm(label, self.index)
        self._make_way(1)
        if not self.loop.tell_one(arm, reward):
            raise self.refusal(arm, reward)

    def refusal(self, arm: int, reward: float) -> ValueError:
        """Return the error for a single reward that the core has refused."""
        return self.settings.family._refusal(reward, f"The reward of arm {show(self.labels[arm])}")

    def tell_batch(self, batch: Batch) -> None:
        """Record a batch and test the rule once."""
        self._make_way(batch.counts.sum())
        self.loop.record_many(*batch)
        self.loop.test_now()

    def tell_summaries(self, rows: Summaries) -> None:
        """Begin with summary rows, and test the rule once."""
        family = self.settings.family
        totals = summaries.add_up(rows, family)
        summaries.warn_of_excess_spread(totals, family, self.labels)
        if isinstance(self.judged, TwoSided):
            self.arms.fill(*summaries.stand_ins(totals, family))
            self.judged.store.fill(*summaries.least_favourable(totals, family, len(self.labels)))
            self.judged.follow(self.arms)
        else:
            self.arms.set_samples(*summaries.normal_moments(totals, len(self.labels)))
        self.loop.test_now()

    def _make_way(self, n_samples: float) -> None:
        self.check_limit(n_samples)
        if self.stopped:
            self.evidence().freeze()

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

    def get_state(self) -> dict[str, Any]:
        """Return values that JSON can hold, and arrays of floats. Caches are left out."""
        state: dict[str, Any] = {
            "arms": self.labels,
            "bets": self.settings.bets._asdict(),
            "algorithm_rng": self.rng.bit_generator.state,
            "environment_rng": self.env_rng.bit_generator.state,
            "pooling": self.pooling and self.pooling._asdict(),
            "backlog": self.backlog and self.backlog.get_state(),
            "retired": list(self.retired),
            "verdict": None,
        }
        if self.stopped:
            state["verdict"] = {"best": self.loop.winner, **self.evidence().freeze()}
        for component in self._components():
            state |= component.get_state()
        if self.judged is not self.arms:
            state |= self.judged.get_state()
        return state

    def set_state(self, state: dict[str, Any]) -> None:
        """Fill a new experiment from what `get_state` returned."""
        require("retired", set(state["retired"]) < set(range(len(self.labels))))
        self.retired = list(state["retired"])
        for arm in self.retired:
            self.question.remove_arm(arm)
        for component in self._components():
            component.set_state(state)
        if isinstance(self.judged, TwoSided):
            self.judged.follow(self.arms)
            self.judged.set_state(state)
        if state["backlog"] is not None:
            self.backlog = Backlog.from_state(state["backlog"], len(self.labels))
        self.rng.bit_generator.state = state["algorithm_rng"]
        self.env_rng.bit_generator.state = state["environment_rng"]
        if (verdict := state["verdict"]) is not None:
            require("verdict", verdict["best"] in range(len(self.labels)))
            self.loop.winner = verdict["best"]
            self.evidence().restore(verdict)

    def _components(self) -> list[Arms | Question | SamplingRule]:
        return [self.arms, self.question, *([self.sampling] if self.sampling else [])]
