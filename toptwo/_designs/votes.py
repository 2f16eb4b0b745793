"""A race by votes between two arms at a time, live or from a log."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Set
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from toptwo._core.races.vote_loop import VoteLoop
from toptwo._core.races.votes import Tallies, VoteEvidence
from toptwo._core.support.state import State
from toptwo._data.backlog import Backlog
from toptwo._data.labels import Label, check_arms, label_ranks
from toptwo._data.late import LateResults
from toptwo._data.rating_intervals import PairTotals, rating_intervals
from toptwo._data.results import Results
from toptwo._data.votes import (
    ELO,
    MEAN_RATING,
    Ratings,
    check_number_of_arms,
    opponents_of,
    tallied,
)
from toptwo._designs.doubts import circle_of_votes
from toptwo._experiment.comparer import Comparer, Saves, Vocabulary
from toptwo._model import seeds
from toptwo._model.errors import raise_over_budget
from toptwo._model.families.base import _Family
from toptwo._model.families.bets import VOTE_BETS
from toptwo._model.families.bounded import Bounded
from toptwo._model.goals.registry import check_goal
from toptwo._model.goals.votes import in_votes
from toptwo._model.settings import Settings
from toptwo._utils.bisection import last_rejected
from toptwo._utils.spelling import option
from toptwo._utils.validation import Floats, check_real

_N_VOTES, _FIRST_POINT = 0, 4  # columns of a tally
# A forecast blends a pair's own votes with what the ratings predict. The ratings count as this many
# votes.
_VOTES_FROM_RATINGS = 20


def check_settings(given: Mapping[str, Any], labels: list[Label], traits: Set[str]) -> Settings:
    """Return the settings of a race by votes, with the goal replaced by its version for votes."""
    check_number_of_arms(len(labels))
    margins = {"epsilon": given.get("epsilon", 0), "within": check_goal(given.get("goal"))._within}
    for name, margin in margins.items():
        allowed = "a distance from an even chance of winning, at least 0 and under 0.5"
        check_real(option(name), margin, allowed, lambda x: 0 <= x < 0.5)
    settings = Settings.check(given, labels, Bounded(), VOTE_BETS, {"votes", *traits})
    settings.question = in_votes(settings.question)
    settings.n_claims = settings.question._n_claims(len(labels), False)
    return settings


class VoteRace(Comparer):
    """Keeps a tally of the votes between each pair of arms.

    A pair is coded as one number, first * n_arms + second, as it is in `VoteLoop`.
    """

    saved_as = "votes"
    words = Vocabulary(
        "votes",
        result="vote",
        measure="rating",
        difference="chance of winning, less 1/2",
        margin_ending=" from an even chance",
        table="records",
    )
    has_ranks = False
    arms: Tallies

    def __init__(
        self, settings: Settings, seed: np.random.SeedSequence, are_dependent: bool = False
    ) -> None:
        super().__init__(settings)
        self.are_dependent = are_dependent  # whether one unit may have voted on several pairs
        self.rng, self.env_rng = (
            seeds.stream(seed, each) for each in (seeds.ALGORITHM, seeds.ENVIRONMENT)
        )
        self.arms = Tallies(len(self.labels), settings.epsilon, settings.bets)
        control, threshold = settings.question._control, self.threshold_at(settings.delta)
        self.evidence = VoteEvidence(
            self.arms, threshold, -1 if control is None else control, are_dependent
        )
        self.goal = settings.question._compile(self.evidence, self.arms)
        self.loop = VoteLoop(self.goal, self.rng)
        self.backlog: Backlog | None = None  # slow calls that are not evidence yet
        self.late = LateResults(len(self.labels), "arm", "value", "count", "opponent")
        self.budget = math.inf
        # A cache of the ratings, with the number of samples that they were fitted to.
        self._ratings: tuple[float, Ratings] | None = None
        # The log, if it names its voters, with the number of samples when it was recorded.
        self._by_voter: tuple[float, Results] | None = None

    @classmethod
    def begin(cls, settings: Settings, budget: float) -> Self:
        """Return a live race, whose first leader is chosen at random."""
        race = cls(settings, seeds.seed_sequence(settings.random_state))
        race.pace(budget)
        race.arms.set_precedence(race.rng.permutation(len(race.labels)).tolist())
        race.loop.test_now()
        return race

    @classmethod
    def of(cls, votes: Results, settings: Settings) -> Self:
        """Return a race that has judged a log. Nothing depends on the order of the log's rows."""
        race = cls(settings, seeds.seed_sequence(settings.random_state), votes.voter is not None)
        race.arms.set_precedence(label_ranks(race.labels))
        race._record(tallied(votes, len(race.labels)))
        if race.are_dependent:
            race._by_voter = race.arms.n_samples, votes
        values, precisions = race.ratings()
        race.evidence.set_ratings(np.nan_to_num(values), precisions.round(6))
        race.test_again()
        return race

    @classmethod
    def restore(cls, given: Mapping[str, Any], family: _Family, state: State) -> Self:
        """See `Comparer`."""
        settings = check_settings(given, check_arms(state["arms"]), {"estimator"})
        settings.set_state(state, has_bounded_bets=True)
        race = cls(settings, seeds.seed_sequence(0), bool(state["are_dependent"]))
        race.set_state(state)
        return race

    def _record(self, votes: Results) -> None:
        self.check_limit(votes.count.sum())
        first, second = (np.ascontiguousarray(x, np.intp) for x in (votes.arm, votes.opponent))
        scores, counts = (np.ascontiguousarray(x, float) for x in (votes.value, votes.count))
        self.loop.record_many(first, second, scores, counts)

    def tell(self, votes: Results) -> None:
        """Record valid votes, and test the rule once."""
        if self.goal.winner >= 0:
            self.check_limit(votes.count.sum())
            self.late.add(votes)
            for pair in (votes.arm * len(self.labels) + opponents_of(votes)).tolist():
                self.loop.add_pending(pair, -1)
        elif len(votes):
            self._record(votes)
            self.test_again()

    def tell_one(self, pair: int, score: float) -> None:
        """Record one valid vote, and test the stopping rule."""
        first, second = divmod(pair, len(self.labels))
        if self.goal.winner >= 0:
            self.tell(Results.of([first], [score], opponent=np.array([second])))
        else:
            self.loop.tell_one(first, second, score)
            self.check_for_circle()

    def test_again(self) -> None:
        """See `Comparer`."""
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
            self.doubts.note(circle_of_votes(self.labels[winner], self.labels[rival]))

    def ask(self, n: int, budget: float) -> list[int]:
        """Choose n pairs, or as many as the budget allows, and mark them pending."""
        self.pace(budget)
        n_paid = self.n_affordable(budget, self.arms.n_pending / 2)
        if n and not n_paid:
            raise_over_budget(budget)
        return [self.loop.ask_one() for _ in range(int(min(n, n_paid)))]

    def pace(self, budget: float) -> bool:
        """See `Comparer`. Any choice of pairs is valid, so no change needs to be recorded."""
        if budget != self.budget:
            self.loop.bring_back()
        self.budget, self.loop.budget = budget, budget / self.spending.expected()[0]
        return False

    def is_out_of_money(self) -> bool:
        """See `Comparer`."""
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
        """See `Comparer`."""
        return int(self.arms.n_samples / 2 + self.late.n_results)

    @property
    def n_late(self) -> int:
        """See `Comparer`."""
        return int(self.late.n_results)

    def counts(self) -> NDArray[np.int64]:
        """See `Comparer`. A vote counts for both of its arms."""
        return self.late.added_to_counts(self.arms.get_counts())

    def paid_counts(self) -> NDArray[np.int64]:
        """See `Comparer`. All the votes have one price, and are booked under the first arm."""
        counts = np.zeros(len(self.labels), np.int64)
        counts[0] = self.n_samples + len(self.backlog.rewards if self.backlog else ())
        return counts

    def pending(self) -> NDArray[np.int64]:
        """See `Comparer`."""
        return np.array(self.arms.get_pending(), np.int64)

    def means(self) -> Floats:
        """See `Comparer`. It is each arm's mean score, against whichever arms it met."""
        return self.late.added_to_means(self.arms.get_means(), self.arms.get_counts())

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
        """See `Comparer`."""
        return MEAN_RATING + ELO * self.ratings().values

    def rating_bounds(self, delta: float) -> Floats:
        """See `Comparer`. If votes share voters, the bounds need the log that names them.

        They are NaN if that log is missing, as it is from a saved file, or if more votes have come
        since.
        """
        n_arms, by_voter = len(self.labels), None
        if self.are_dependent:
            if self._by_voter is None or self._by_voter[0] != self.arms.n_samples:
                return np.full((n_arms, 2), math.nan)
            by_voter = self._by_voter[1]
        first, second, table = self.arms.pairs()
        totals = PairTotals.of(first, second, table[:, _FIRST_POINT:], n_arms)
        return MEAN_RATING + ELO * rating_intervals(self.ratings().values, totals, delta, by_voter)

    def merits(self) -> Floats:
        """See `Comparer`."""
        return np.nan_to_num(self.estimates(), nan=-math.inf)

    @property
    def largest_gap(self) -> float:
        """See `Comparer`. For votes, a gap is a distance from an even chance of winning."""
        return 0.5

    def arm_bounds(self, level: float) -> Floats:
        """See `Comparer`. An arm has no figure of its own."""
        return np.full((len(self.labels), 2), math.nan)

    def difference_bounds(self, reference: int, n_claims: int) -> Floats:
        """See `Comparer`. These are each arm's chance of beating the reference, less 1/2."""
        level = self.level(n_claims)

        def least_shift(first: int, second: int) -> float:
            between = self.evidence.between
            return last_rejected(lambda x: between(first, second, x) > level, 0.5, -0.5, 1, 24)

        arms = range(len(self.labels))
        return np.array([[-least_shift(a, reference), least_shift(reference, a)] for a in arms])

    def lift_bounds(self, reference: int, n_claims: int) -> Floats:
        """See `Comparer`."""
        raise ValueError("Votes have no lift, since an arm has no mean of its own.")

    def scope(self) -> Iterator[str]:
        """See `Comparer`."""
        yield (
            "One arm beats another if it wins more than half of the votes between them in the long "
            "run, with a tie as half a win."
        )
        if self.settings.question._control is None and len(self.labels) > 2:
            yield "Wins could go round in a circle, and then no arm is unbeaten."

    def wins(self, first: int, second: int) -> tuple[int, int, int]:
        """See `Comparer`."""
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

    def allocation(self, shares: Floats, leader: int | None) -> Floats:
        """See `Comparer`. Each of an arm's next votes is against the reference."""
        shares[self.settings.reference(leader)] = 0
        return shares

    def _parts(self) -> list[Saves]:
        return [self.arms, self.evidence, *super()._parts(), self.loop]

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        return super().get_state() | {
            "algorithm_rng": self.rng.bit_generator.state,
            "environment_rng": self.env_rng.bit_generator.state,
            "are_dependent": self.are_dependent,
            "budget": self.budget,
            "backlog": self.backlog and self.backlog.get_state(),
            **self.late.get_state(),
        }

    def set_state(self, state: State) -> None:
        """See `Saves`."""
        super().set_state(state)
        if state["backlog"] is not None:
            self.backlog = Backlog.from_state(state["backlog"], len(self.labels) ** 2)
        self.budget = float(state["budget"])
        self.rng.bit_generator.state = state["algorithm_rng"]
        self.env_rng.bit_generator.state = state["environment_rng"]
        self.late.restore(state["late"], self.settings.family._accepts)
