"""All that the checks may ask about some data, whether they are rows in memory or in an engine."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from toptwo._data.groups import ALL, Codes, Groups, Selection
from toptwo._data.results import Results
from toptwo._utils.validation import Floats


class Role(Enum):
    """What a column seems to hold. A role can add a test of the column, but never removes one."""

    PERSON = auto()
    ITEM = auto()
    TIME = auto()
    STATUS = auto()  # whether the call succeeded
    MEASURE = auto()  # it has fractions
    OTHER = auto()


class Column(Protocol):
    """A column that no option names, with an entry for each row of the results."""

    name: str
    role: Role
    is_cut_down: bool  # whether an engine has left only the days or the minutes of its times

    def values(self, rows: Selection = ALL) -> Groups:
        """Return the labels of these rows."""

    def spans(self, rows: Selection = ALL) -> tuple[Groups, bool] | None:
        """Group these rows' times into days or shorter spans.

        Also return whether the option `period` would group this column in the same way.
        """


class Failures(NamedTuple):
    """Rows with no usable result. The arrays have an entry for each arm."""

    what: str  # completes "The share of rows that ..."
    remedy: str
    counts: Floats
    n_rows: Floats
    # Takes a number and a value for each arm. Returns all the results, with that many of the arm's
    # failures filled in with that value, or None if that cannot be done.
    fill: Callable[[Floats, Floats], Results | None]


class PlainMetric(NamedTuple):
    """What a user may well have meant, in place of the metric that was judged."""

    name: str  # such as "the sum for each user"
    remedy: str
    results: Results
    is_on_another_scale: bool = False


@dataclass(eq=False)
class Source:
    """The results that the rule gets, and what else is known of them.

    An estimator makes one of these from its arguments. A table's readers make subclasses.
    """

    results: Results
    _: KW_ONLY
    columns: list[Column] = field(default_factory=list)  # those at hand for each row
    is_in_order: bool = False  # whether single results are in the order of the user's table
    has_repeats: bool = False
    has_units: bool = False  # whether the user has said what was randomised
    has_sds: bool = False  # whether the user has given each summary's standard deviation
    is_tally: bool = False  # whether an engine has summed up single rows
    n_rows: Floats | None = None  # the rows behind each sum, if an engine summed by a column
    may_be_totals: bool = False
    is_timed_in_blocks: bool = False
    is_cut_short: bool = False  # whether a tool says that its run did not finish
    parts_of_items: Sequence[Codes] = ()  # if several columns name an item, each one's codes
    files: Groups | None = None  # if there are several
    identical_files: tuple[int, int] | None = None
    ratios: Floats | None = None  # each arm's successes over its trials, if rates were averaged
    blank_votes: Results | None = None
    # If each vote is a voter's mean, this says whether that voter saw the pair in only one order.
    has_one_order: NDArray[np.bool_] | None = None

    def other_columns(self) -> Mapping[str, Role]:
        """Return the columns that no option names, whether or not they are at hand."""
        return {column.name: column.role for column in self.columns}

    def tally(self, name: str, is_whole: bool = False) -> Source | None:
        """Return the data in a form that has this column at hand, if there is one.

        Unless `is_whole`, an engine may leave out the rows of the column's rarer values.
        """
        return self

    def plain_metrics(self) -> Iterable[PlainMetric]:
        """Return the metric as it would be without averaging units, capped weights or clipping."""
        return ()

    def failures(self, sign: int) -> Sequence[Failures]:
        """Return the rows that are blank or have failed. The sign is -1 to minimise."""
        return ()
