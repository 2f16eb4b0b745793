"""All that the checks may ask about some data, whether they are rows in memory or in an engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from toptwo._data.groups import ALL, Codes, Groups, Selection
from toptwo._data.results import Results
from toptwo._utils.validation import Floats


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
    """A column that no option names, with an entry for each row of the results."""

    name: str
    role: Role

    def values(self, rows: Selection = ALL) -> Groups:
        """Return the labels of these rows."""

    def spans(self, rows: Selection = ALL) -> tuple[Groups, bool] | None:
        """Return these rows' times in days or shorter spans, and whether `period` reads them so."""


class Failures(NamedTuple):
    """Rows with no usable result. The arrays have an entry for each arm."""

    what: str  # completes "The share of rows that ..."
    remedy: str
    counts: Floats
    n_rows: Floats
    # Returns all the results, with so many of each arm's failures given these values, if it can.
    fill: Callable[[Floats, Floats], Results | None]


@dataclass(eq=False)
class Source:
    """The results that the rule gets, and what else is known of them.

    An estimator makes one of these from its arguments. A table's readers make subclasses.
    """

    results: Results
    _: KW_ONLY
    columns: Sequence[Column] = ()  # those that are at hand for each row of the results
    is_in_order: bool = False  # whether single results stand as they were written
    has_repeats: bool = False
    may_be_totals: bool = False
    is_timed_in_blocks: bool = False
    is_cut_short: bool = False  # whether a tool says that its run did not finish
    parts_of_items: Sequence[Codes] = ()  # if several columns name an item, each one's codes
    files: Groups | None = None  # if there are several
    identical_files: tuple[int, int] | None = None
    ratios: Floats | None = None  # each arm's successes over its trials, if rates were averaged
    blank_votes: Results | None = None
    has_one_order: NDArray[np.bool_] | None = None  # of each vote, if it is a voter's mean

    def other_columns(self) -> Mapping[str, Role]:
        """Return the columns that no option names, whether or not they are at hand."""
        return {column.name: column.role for column in self.columns}

    def tally(self, name: str) -> Source | None:
        """Return the data in a form that has this column at hand, if there is one."""
        return self

    def as_units(self, name: str) -> Results | None:
        """Return one result for each arm and value of a column, if `tally` leaves rows out."""
        return None

    def failures(self, sign: int) -> Sequence[Failures]:
        """Return the rows that are blank or have failed. The sign is -1 to minimise."""
        return ()
