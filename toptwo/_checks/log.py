"""What a check is given, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from toptwo._data.moments import Weighted
from toptwo._data.votes import Votes
from toptwo._designs.shared_items.logged import LoggedRace
from toptwo._experiment.experiment import Experiment
from toptwo._model.entries import Batch
from toptwo._model.families.base import _Family
from toptwo._model.summaries import Summaries
from toptwo._utils.validation import Floats

Codes: TypeAlias = NDArray[Any]
Values: TypeAlias = tuple[Sequence[Any], Codes]  # some labels, and each row's place among them
Selection: TypeAlias = NDArray[np.intp] | slice
ALL = slice(None)

_SAMPLED_PER_ROOT = 40  # of n rows, this times the root of n keeps enough pairs of a unit's rows


class Role(Enum):
    """What a column seems to hold. That only chooses what is tested."""

    PERSON = auto()
    ITEM = auto()
    COUNTER = auto()  # the number of the row
    TIME = auto()
    STATUS = auto()  # whether the call succeeded
    SEGMENT = auto()
    MEASURE = auto()
    UNKNOWN = auto()


class Column(Protocol):
    """A column that no option names."""

    name: str
    role: Role

    def values(self, rows: Selection = ALL) -> Values:
        """Return the labels of these rows of the log."""

    def spans(self, rows: Selection = ALL) -> tuple[Values, bool] | None:
        """Return these rows' times in days or shorter spans, and whether `period` reads them so."""


class Reread(Protocol):
    """Asks the same question of other rows."""

    def __call__(
        self,
        rows: Batch | Summaries | Weighted | Votes,
        groups: Values | None = None,
        design: str = "draws",
        family: _Family | None = None,
    ) -> Experiment:
        """Raise a ValueError if that design and family cannot answer it."""


class Failures(NamedTuple):
    """Rows with no usable result. The arrays have an entry for each arm."""

    what: str  # completes "The share of rows that ..."
    remedy: str
    counts: Floats
    n_rows: Floats
    fill: Callable[[Floats, Floats], Experiment]  # gives so many of them these values


class Sign(NamedTuple):
    """Evidence that an assumption fails. A claim stands only if each safe reading makes it too."""

    kind: str
    problem: str
    remedy: str
    reading: str = ""  # such as "With each user as one result"
    reread: Callable[[], Iterable[Experiment]] | None = None
    column: str | None = None  # the one that shows it


@dataclass
class Log:
    """Results that have been judged once, and what else is known. A covariate is left out."""

    judged: Experiment
    rows: Batch | Summaries
    reread: Reread
    groups: Values | None = None  # each row's item or period
    weights: Floats | None = None  # each row's
    parts_of_items: Sequence[Codes] = ()  # if several columns name an item, each one's codes
    columns: Sequence[Column] = ()
    files: Values | None = None  # if there are several
    identical_files: tuple[int, int] | None = None
    failures: Sequence[Failures] = ()
    is_in_order: bool = False  # whether single results stand as they were written
    has_repeats: bool = False
    may_be_totals: bool = False
    is_timed_in_blocks: bool = False
    is_cut_short: bool = False  # whether a tool says that its run did not finish
    ratios: Floats | None = None  # each arm's successes over its trials, if rates were averaged
    blank_votes: Votes | None = None
    has_one_order: NDArray[np.bool_] | None = None  # of each vote, if it is a unit's mean

    @property
    def family(self) -> _Family:
        """What is assumed of a result."""
        return self.judged.settings.family

    @property
    def design(self) -> str:
        """How the results are related: "draws", "log", "periods" or "votes"."""
        return self.judged.design

    @property
    def is_finite(self) -> bool:
        """Whether the claim is about these items alone. Its evidence then allows for any gap."""
        return isinstance(self.judged, LoggedRace) and self.judged.is_finite

    @property
    def n_arms(self) -> int:
        """The number of arms."""
        return len(self.judged.labels)

    @cached_property
    def means(self) -> Floats:
        """Each row's result as it counts, or its mean."""
        if isinstance(self.rows, Summaries):
            return np.where(self.rows.counts > 0, self.rows.means, 0)
        return np.asarray(self.family._as_counted(self.rows.rewards))

    @cached_property
    def linear(self) -> Floats:
        """The same, or for ratios, numbers whose plain mean moves as their arm's ratio does."""
        if self.weights is None or self.design == "log":
            return self.means
        arms, counts = self.rows.arms, self.rows.counts
        usual = np.bincount(arms, counts * self.weights) / np.bincount(arms, counts)
        centres = self.judged.means()[arms]
        return np.nan_to_num(centres + self.weights / usual[arms] * (self.means - centres))

    @cached_property
    def sample(self) -> Selection:
        """Some rows at random, if there are many. They are the same every time."""
        n_rows = len(self.rows.arms)
        if (size := int(_SAMPLED_PER_ROOT * n_rows**0.5)) > n_rows // 4:
            return ALL
        rows = np.sort(np.random.default_rng(0).integers(n_rows, size=size))
        return rows[np.diff(rows, prepend=-1) > 0]

    def columns_of(self, *roles: Role) -> list[Column]:
        """Return the columns that have these roles."""
        return [column for column in self.columns if column.role in roles]

    def again(self, rows: Selection = ALL, family: _Family | None = None) -> Experiment:
        """Judge some of the rows in the same design."""
        kept = type(self.rows)(*(column[rows] for column in self.rows))  # type: ignore[arg-type]
        groups = self.groups and (self.groups[0], self.groups[1][rows])
        if self.weights is not None and isinstance(kept, Batch) and self.design != "log":
            return self.reread(Weighted(*kept, self.weights[rows]), groups, self.design, family)
        return self.reread(kept, groups, self.design, family)

    def favoured(self) -> list[list[int]]:
        """Return the sets of arms that the claims put ahead of all the others."""
        answer, mark = self.judged.findings().answer, self.judged.reference(None)
        both = sorted({*answer, mark})
        sets = [answer] if answer or self.judged.settings.question._control is None else []
        return sets + [both] * (len(answer) < len(both) < self.n_arms)
