"""A race by votes between two arms at a time, live or from a log."""

from __future__ import annotations

import math
from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toptwo._core.races.vote_loop import VoteLoop
from toptwo._core.races.votes import Tallies, VoteEvidence
from toptwo._core.support.state import State, require
from toptwo._data.backlog import Backlog
from toptwo._data.labels import Label, label_ranks
from toptwo._data.votes import ELO, MEAN_RATING, Ratings, Votes
from toptwo._designs.doubts import circle_of_votes
from toptwo._experiment.experiment import Experiment, Saves
from toptwo._model import seeds
from toptwo._model.errors import raise_over_budget
from toptwo._model.families.thresholds import union_level
from toptwo._model.settings import Settings
from toptwo._utils.bisection import last_rejected
from toptwo._utils.validation import Floats

_N_VOTES, _FIRST_POINT = 0, 4  # columns of a tally
_VOTES_FROM_RATINGS = 20  # what a forecast takes the ratings to be worth, beside a pair's own votes


class VoteRace(Experiment):
    """The state behind a `PreferenceRace`. A pair is one number, as `VoteLoop` has it."""

    design, unit = "votes", "votes"
    has_ranks = False
    arms: Tallies

    def __init__(
        self,
        parameters: dict[str, Any],
        labels: list[Label],
        settings: Settings,
        seed: np.random.SeedSequence,
        are_dependent: bool = False,
    ) -> None:
        super().__init__(parameters, labels, settings)
        self.are_dependent = are_dependent  # whether one unit may have voted on several pairs
        self.rng, self.env_rng = (
            seeds.stream(seed, each) for each in (seeds.ALGORITHM, seeds.ENVIRONMENT)
        )
        self.arms = Tallies(len(labels), settings.epsilon, settings.bets)
        control, threshold = settings.question._control, self.threshold_at()(settings.delta)
        self.evidence = VoteEvidence(
            self.arms, threshold, -1 if control is None else control, are_dependent
        )
        self.goal = settings.question._compile(self.evidence, self.arms)
        self.loop = VoteLoop(self.goal, self.rng)
        self.backlog: Backlog | None = None  # of slow calls
        self.late = array("d")  # the columns of each vote since the stop, as `Votes` has them
        self.n_late, self.budget = 0.0, math.inf
        self._ratings: tuple[float, Ratings] | None = None  # as of so many samples

    def begin_live(self) -> None:
        """Choose the first leader at random."""
        self.arms.set_precedence(self.rng.permutation(len(self.labels)).tolist())
        self.loop.test_now()

    def begin_with(self, votes: Votes) -> None:
        """Judge a log. Nothing depends on the order of its rows."""
        self.arms.set_precedence(label_ranks(self.labels))
        self._record(votes.tallied(len(self.labels)))
        values, precisions = self.ratings()
        self.evidence.set_ratings(np.nan_to_num(values), precisions.round(6))
        self.test_again()

    def _record(self, votes: Votes) -> None:
        self.check_limit(votes.counts.sum())
        first, second = (np.ascontiguousarray(x, np.intp) for x in (votes.arms, votes.opponents))
        scores, counts = (np.ascontiguousarray(x, float) for x in (votes.rewards, votes.counts))
        self.loop.record_many(first, second, scores, counts)

    def tell(self, votes: Votes) -> None:
        """Record valid votes, and test the rule once."""
        if self.goal.winner >= 0:
            self.check_limit(votes.counts.sum())
            self.late.frombytes(np.column_stack(votes).astype(float).tobytes())
            self.n_late += votes.counts.sum()
            for pair in (votes.arms * len(self.labels) + votes.opponents).tolist():
                self.loop.add_pending(pair, -1)
        elif len(votes.arms):
            self._record(votes)
            self.test_again()

    def tell_one(self, pair: int, score: float) -> None:
        """Do the same for one."""
        first, second = divmod(pair, len(self.labels))
        if self.goal.winner >= 0:
            self.tell(Votes(*map(np.array, ([first], [score], [1.0], [second]))))
        else:
            self.loop.tell_one(first, second, score)
            self.check_for_circle()

    def test_again(self) -> None:
        """See `Experiment`."""
        self.loop.test_now()
        self.check_for_circle()

    def check_for_circle(self) -> None:
        """Withhold the answer if the last arm left is ruled out too."""
        winner, evidence = self.goal.winner, self.evidence
        if winner < 0 or not self.settings.question._is_best_arm:
            return
        if evidence.against(-1, winner, 0) > evidence.current_threshold():
            others = np.delete(range(len(self.labels)), winner).tolist()
            rival = max(others, key=lambda arm: evidence.between(arm, winner, 0))
            self.note(circle_of_votes(self.labels[winner], self.labels[rival]))

    def ask(self, n: int, budget: float) -> list[int]:
        """Choose n pairs, or as many as the budget allows, and mark them pending."""
        self.pace(budget)
        n_paid = self.n_affordable(budget, self.arms.n_pending / 2)
        if n and not n_paid:
            raise_over_budget(budget)
        return [self.loop.ask_one() for _ in range(int(min(n, n_paid)))]

    def pace(self, budget: float) -> bool:
        """See `Experiment`. Any choice of pairs is valid, so no change needs to be recorded."""
        if budget != self.budget:
            self.loop.bring_back()
        self.budget, self.loop.budget = budget, budget / self.spending.expected()[0]
        return False

    def is_out_of_money(self) -> bool:
        """See `Experiment`."""
        return not self.n_affordable(self.budget)

    def n_affordable(self, budget: float, n_pending: float = 0) -> float:
        """Return how many more votes the budget allows, at the mean cost so far."""
        if budget == math.inf:
            return budget
        pending = np.append(n_pending, np.zeros(len(self.labels) - 1))
        return max(math.floor(self.money_left(budget, pending) / self.next_prices(budget)[0]), 0)

    def name(self, pair: int) -> tuple[Label, Label]:
        """Return a pair's labels."""
        first, second = divmod(pair, len(self.labels))
        return self.labels[first], self.labels[second]

    @property
    def n_samples(self) -> int:
        """See `Experiment`."""
        return int(self.arms.n_samples / 2 + self.n_late)

    def _late(self) -> Votes:
        first, scores, counts, second = np.reshape(self.late, (-1, 4)).T
        return Votes(first.astype(np.intp), scores, counts, second.astype(np.intp))

    def counts(self) -> NDArray[np.int64]:
        """See `Experiment`. A vote counts for both of its arms."""
        counts = np.array(self.arms.get_counts())
        if self.late:
            late = self._late()
            np.add.at(counts, np.append(late.arms, late.opponents), np.tile(late.counts, 2))
        return counts.astype(np.int64)

    def paid_counts(self) -> NDArray[np.int64]:
        """See `Experiment`. All the votes have one price, and are booked under the first arm."""
        counts = np.zeros(len(self.labels), np.int64)
        counts[0] = self.n_samples + len(self.backlog.rewards if self.backlog else ())
        return counts

    def pending(self) -> NDArray[np.int64]:
        """See `Experiment`."""
        return np.array(self.arms.get_pending(), np.int64)

    def means(self) -> Floats:
        """See `Experiment`. It is each arm's mean score, against whichever arms it met."""
        sums, late = np.nan_to_num(self.arms.get_means()) * self.arms.get_counts(), self._late()
        np.add.at(sums, late.arms, late.counts * late.rewards)
        np.add.at(sums, late.opponents, late.counts * (1 - late.rewards))
        with np.errstate(invalid="ignore"):
            return np.asarray(sums / self.counts())

    def ratings(self) -> Ratings:
        """Return the ratings that fit the votes best."""
        if self._ratings is None or self._ratings[0] != self.arms.n_samples:
            first, second, table = self.arms.pairs()
            points = table[:, _FIRST_POINT:]
            won = points @ np.linspace(0, 1, points.shape[1])
            found = Ratings.of(first, second, table[:, _N_VOTES], won, len(self.labels))
            self._ratings = self.arms.n_samples, found
        return self._ratings[1]

    def estimates(self) -> Floats:
        """See `Experiment`."""
        return MEAN_RATING + ELO * self.ratings().values

    def merits(self) -> Floats:
        """See `Experiment`."""
        return np.nan_to_num(self.estimates(), nan=-math.inf)

    @property
    def largest_gap(self) -> float:
        """See `Experiment`. It is from an even chance of winning."""
        return 0.5

    def _intervals(self) -> Floats:
        return np.full((len(self.labels), 2), math.nan)

    def differences(self, reference: int, relative: bool) -> Floats:
        """See `Experiment`. These are each arm's chance of beating the reference, less 1/2."""
        level = union_level(self.settings.delta, self.n_differences(reference))

        def least_shift(first: int, second: int) -> float:
            between = self.evidence.between
            return last_rejected(lambda x: between(first, second, x) > level, 0.5, -0.5, 1, 24)

        arms = range(len(self.labels))
        return np.array([[-least_shift(a, reference), least_shift(reference, a)] for a in arms])

    def wins(self, first: int, second: int) -> tuple[int, int, int]:
        """See `Experiment`."""
        return self.arms.record(first, second)

    def rate_of_evidence(self, first: int, second: int, shift: float) -> tuple[float, float]:
        """See `Forecasting`."""
        won, lost, n_votes = self.arms.record(first, second)
        values = np.nan_to_num(self.ratings().values)
        rated = math.tanh((values[first] - values[second]) / 2)
        share = n_votes / (n_votes + _VOTES_FROM_RATINGS)
        lead = share * 2 * self.evidence.lead_in(first, second, 0) + (1 - share) * rated
        spread = (won + lost + 2) / (n_votes + 2) + 4 * shift * (lead + shift)
        gain = (lead + 2 * shift) ** 2 / (2 * max(spread, 1e-12))
        return self.evidence.against(first, second, shift), gain

    def best_evidence(self, first: int, second: int, shift: float) -> tuple[float, float]:
        """See `Forecasting`."""
        return (
            self.rate_of_evidence(first, second, shift)[1] * self.arms.record(first, second)[2] / 2,
        ) * 2

    def allocation(self) -> Floats:
        """See `Experiment`. Each of an arm's next votes is against the reference."""
        shares = super().allocation()
        shares[self.reference(None)] = 0
        return np.asarray(shares / (shares.sum() or 1))

    def _components(self) -> list[Saves]:
        return [self.arms, self.evidence, *super()._components(), self.loop]

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        return super().get_state() | {
            "algorithm_rng": self.rng.bit_generator.state,
            "environment_rng": self.env_rng.bit_generator.state,
            "are_dependent": self.are_dependent,
            "budget": self.budget,
            "backlog": self.backlog and self.backlog.get_state(),
            "late": np.array(self.late),
        }

    def set_state(self, state: State) -> None:
        """See `Saves`."""
        super().set_state(state)
        if state["backlog"] is not None:
            self.backlog = Backlog.from_state(state["backlog"], len(self.labels) ** 2)
        self.budget = float(state["budget"])
        self.rng.bit_generator.state = state["algorithm_rng"]
        self.env_rng.bit_generator.state = state["environment_rng"]
        self.late.extend(state["late"])
        late = self._late()
        require("late", np.isin([late.arms, late.opponents], range(len(self.labels))).all())
        require("late", np.all(self.settings.family._accepts(late.rewards) & (late.counts >= 0)))
        self.n_late = late.counts.sum()
