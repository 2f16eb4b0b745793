"""`Comparer`, the base class of the designs: independent, paired, by periods, and votes."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from toptwo._core.arms import Arms
from toptwo._core.goals.goal import Goal
from toptwo._core.support.state import State, require
from toptwo._core.thresholds import Threshold
from toptwo._data.labels import index_of
from toptwo._data.results import Results
from toptwo._data.spending import Spending
from toptwo._model.doubt import Doubt
from toptwo._model.families import thresholds
from toptwo._model.families.base import _Family
from toptwo._model.settings import Settings
from toptwo._utils.validation import MAX_SAMPLES, Floats

from .doubts import Doubts
from .forecasting import MIXING_LOSS, Forecasting

# A function of two arms and the first one's head start. It returns roughly how far the evidence is
# above the threshold.
MarginTest: TypeAlias = Callable[[int, int, float], float]


class Vocabulary(NamedTuple):
    """The words in which a report speaks of one design."""

    name: str
    result: str = "sample"
    group: str = ""  # what the arms have in common, such as "item"
    groups: str = ""  # the plural, which is also a key in the JSON
    measure: str = ""  # what an estimate is, if it is not the family's mean or quantile
    claim_ending: str = ""  # ends a claim that has no control, as " within periods" does
    own_figure: str = ""  # follows the measure, for an arm's figure that is not adjusted
    normal: str = "results"  # what Gaussian() takes to be normal
    difference: str = "difference"
    margin_ending: str = ""  # follows the size of a margin
    table: Literal["figures", "records"] = "figures"  # what a report shows of each arm


class Method(NamedTuple):
    """A test at one look, as a report names it."""

    name: str
    is_exact: bool  # whether its error rate is proven, and not only close


class Coverage(NamedTuple):
    """How completely the arms have been tried on the shared items."""

    total: int
    shared: int  # the items that every arm has
    missing: tuple[int, ...]  # by arm
    has_gaps: bool  # whether scores are missing, and not just yet to be asked for


class PeriodMeans(NamedTuple):
    """Each arm's mean in each period."""

    names: tuple[str, ...]
    means: Floats  # of shape (periods, arms)


class Saves(Protocol):
    """A part of an experiment that keeps its own entries of the saved state."""

    def get_state(self) -> dict[str, Any]:
        """Return values that JSON can hold, and arrays of floats. Caches are left out."""

    def set_state(self, state: State) -> None:
        """Fill a new part, which may have more arms, from what `get_state` returned."""


class Comparer(Forecasting):
    """Holds results in the form that one design needs, and gives the goal their evidence.

    A subclass must write the abstract methods. The other methods have defaults that suit most
    designs. Results that come after the stop are counted, but never become evidence.
    """

    words: Vocabulary
    saved_as: ClassVar[str]
    comparisons_a_report: ClassVar[int] = 3000  # about as many as can be judged in a second
    most_arms_ranked_in_pairs = 200  # more are ranked by their own intervals

    arms: Arms  # the results that are evidence
    goal: Goal
    method: Method | None = None  # if a test at one look gives the evidence
    retired: Sequence[int] = ()  # arms that the user has taken out of play
    counts_wins = False  # whether an arm is better if it wins more items, whatever its figure
    is_finite = False  # whether the claim is about a fixed set of items, on which arms may tie
    has_ranks = True  # whether the arms are sure to have an order. Wins may go round in a circle.

    def __init__(self, settings: Settings) -> None:
        self.settings, self.labels = settings, settings.labels
        self.index = index_of(self.labels)
        self.doubts = Doubts(settings.trust)
        self.spending = Spending(settings.price_list, len(self.labels))
        self.n_clipped = 0.0

    # The results

    @abstractmethod
    def counts(self) -> NDArray[np.int64]:
        """Return each arm's number of results."""

    @abstractmethod
    def means(self) -> Floats:
        """Return each arm's mean, or NaN."""

    @property
    def n_samples(self) -> int:
        """The number of results."""
        return int(self.counts().sum())

    @property
    def n_late(self) -> int:
        """How many of the results came after the stop, and so are no part of the evidence."""
        return 0

    def pending(self) -> NDArray[np.int64]:
        """Return each arm's results that have been asked for and have not come."""
        return np.zeros(len(self.labels), np.int64)

    def samples(self) -> list[tuple[Floats, Floats]]:
        """Return each arm's results and how often each came up."""
        raise ValueError("This experiment keeps no samples to draw.")

    def clipped(self, results: Results) -> Results:
        """Return valid results as they count: within the bounds, if the family clips them."""
        if not self.settings.family._clips:
            return results
        within = self.settings.family._as_counted(results.value)
        self.n_clipped += float(np.sum((within != results.value) * results.count))
        return replace(results, value=within)

    def check_limit(self, n_more: float) -> None:
        """Refuse more samples than can be counted."""
        if self.n_samples + n_more > MAX_SAMPLES:
            raise ValueError(f"An experiment has a limit of {MAX_SAMPLES:,} samples in all.")

    # The evidence

    @abstractmethod
    def test_again(self) -> None:
        """Test the rule on the results so far, after a change in what is asked."""

    @abstractmethod
    def estimates(self) -> Floats:
        """Return the best guess for each arm, adjusted so that arms can be compared, or NaN."""

    @abstractmethod
    def arm_bounds(self, level: float) -> Floats:
        """Return bounds on each arm's own figure. Each end fails with the chance exp(-level)."""

    @abstractmethod
    def difference_bounds(self, reference: int, n_claims: int) -> Floats:
        """Return bounds on each arm minus the reference. `n_claims` ends of bounds share delta."""

    def lift_bounds(self, reference: int, n_claims: int) -> Floats:
        """Return bounds on each arm's lift over the reference.

        Half of delta goes to the bounds on the differences, and half to those on the reference.
        """
        base = self.reference_bounds(reference, self.level(2 * n_claims))
        assert base is not None
        return as_lifts(self.difference_bounds(reference, 2 * n_claims), base)

    def reference_bounds(self, reference: int, level: float) -> Floats | None:
        """Return bounds on the reference as the divisor of each arm's lift, or None.

        A design that uses the default `lift_bounds` must return them.
        """
        return None

    def ranks_test(self, n_claims: int) -> Callable[[int, int], bool]:
        """Return a test that one arm is better than another, as one of `n_claims` such tests."""
        raise ValueError("This experiment has no ranks.")

    def margin_test(self, is_ratio: bool) -> MarginTest | None:
        """Return the goal's test of bounded means for a ratio or a difference, or None.

        A report uses it to bound lifts when the goal's own margin is a difference, and the reverse.
        """
        return None

    def least_shift(self, first: int, second: int, is_ratio: bool) -> float | None:
        """Return the least head start that certifies a comparison, or None if it needs a search."""
        return None

    def in_order(self, leading: list[int]) -> list[int]:
        """Return the few arms of highest merit, with the one that should lead first."""
        return leading

    def merits(self) -> Floats:
        """Return numbers by which to rank all the arms: higher is better."""
        return self.estimates() * self.settings.sign

    def recommendation(self) -> int | None:
        """Return the arm that a user's own rule recommends, if there is one."""
        return None

    def level(self, n_claims: int) -> float:
        """Return the evidence that each claim needs, if `n_claims` claims share delta."""
        return thresholds.union_level(self.settings.delta, n_claims)

    def threshold_at(self, delta: float) -> Threshold:
        """Return the stopping rule's threshold at any delta."""
        return thresholds.mixture(delta, self.settings.n_claims)

    def target(self, n_samples: float) -> float:
        """See `Forecasting`."""
        return self.goal.evidence.current_threshold() + MIXING_LOSS

    @property
    def largest_gap(self) -> float:
        """The most by which one arm could be ahead of another."""
        low, high = self.settings.family._mean_range()
        return high - low

    # Doubts

    @property
    def withheld(self) -> bool:
        """Whether a doubt forbids a certificate."""
        return self.doubts.withhold(self.goal.winner >= 0)

    def tie_doubt(self, reference: int) -> Doubt | None:
        """Return a doubt if results that should be normal are mostly equal."""
        return None

    def other_doubts(self) -> Iterable[Doubt]:
        """Return any doubts that the evidence already allows for."""
        return ()

    # What a report says of this design alone

    def scope(self) -> Iterable[str]:
        """Return sentences on what the claim applies to."""
        return ()

    def remarks(self) -> list[str]:
        """Return any sentences on what the metric is."""
        return []

    def wins(self, first: int, second: int) -> tuple[int, int, int]:
        """Return how often the first arm won, how often it lost, and how often the two met."""
        raise ValueError("This experiment has no shared items to win.")

    def rating_bounds(self, delta: float) -> Floats:
        """Return approximate bounds on each arm's rating. Each end fails in about delta of runs."""
        raise ValueError("This experiment has no ratings.")

    def coverage(self) -> Coverage | None:
        """Return which arms have met the items, if there are any."""
        return None

    def period_means(self) -> PeriodMeans | None:
        """Return the means in each period, if there are any."""
        return None

    # The next results, and their cost

    def allocation(self, shares: Floats, leader: int | None) -> Floats:
        """Return the next results' shares on any scale. `shares` is 0 for arms not in play."""
        return shares

    def choose_next(self, n_samples: int) -> NDArray[np.intp] | None:
        """Return the arms of the next results, if a sampling rule chooses them one by one."""
        return None

    def paid_counts(self) -> NDArray[np.int64]:
        """Return each arm's results, with any that are waiting for an earlier call to report."""
        return self.counts()

    def next_prices(self, budget: float) -> Floats:
        """Return what one more result of each arm is expected to cost."""
        return self.spending.next_prices(budget, self.paid_counts())

    def money_left(self, budget: float, n_pending: Any = 0) -> float:
        """Return what more may be spent."""
        if budget == math.inf:
            return budget
        return self.spending.left(budget, self.paid_counts(), n_pending)

    def pace(self, budget: float) -> bool:
        """Fit the next results to this budget from now on, and say whether that is a change."""
        return False

    def is_out_of_money(self) -> bool:
        """Tell whether the results were planned to fit a budget, and it can pay for no more."""
        return False

    # Saving

    def _parts(self) -> list[Saves]:
        return [self.goal, self.spending, self.doubts]

    def get_state(self) -> dict[str, Any]:
        """See `Saves`."""
        winner, state = self.goal.winner, self.settings.get_state()
        state |= {"design": self.saved_as, "arms": self.labels, "n_clipped": self.n_clipped}
        state["verdict"] = None if winner < 0 else {"best": winner}
        for part in self._parts():
            state |= part.get_state()
        return state

    def set_state(self, state: State) -> None:
        """See `Saves`."""
        for part in self._parts():
            part.set_state(state)
        self.n_clipped = float(state["n_clipped"])
        if (verdict := state["verdict"]) is not None:
            require("verdict", verdict["best"] in range(len(self.labels)))
            self.goal.set_winner(verdict["best"])

    @classmethod
    def restore(cls, given: Mapping[str, Any], family: _Family, state: State) -> Self:
        """Return the comparer that had this state, with these parameters."""
        raise ValueError("This experiment cannot be saved.")

    def rebuilt(self, given: Mapping[str, Any], family: _Family, state: State) -> Self:
        """Return a comparer as `restore` does, keeping anything else that this one was given."""
        return self.restore(given, family, state)


def as_lifts(differences: Floats, bases: Floats) -> Floats:
    """Return bounds on differences as shares of a positive base, given bounds on both."""
    divisors = bases.clip(0)[:, ::-1]
    with np.errstate(divide="ignore", invalid="ignore"):
        lifts = differences / np.where(differences > 0, divisors, divisors[:, ::-1])
    return np.asarray(np.where(np.isnan(lifts), [-math.inf, math.inf], lifts))
