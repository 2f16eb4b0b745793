"""The checks on votes: repeated comparisons, a liking for one position, and missing winners."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import cast

import numpy as np

from toptwo._data.votes import ELO, Votes, average_units
from toptwo._experiment.experiment import Experiment
from toptwo._utils.spelling import Placeholder, setting
from toptwo._utils.validation import Floats, show

from .independence import units_in
from .log import ALL, Codes, Column, Log, Role, Selection, Sign
from .variation import (
    LEVEL,
    Residuals,
    chance_of_shares,
    chance_of_variation,
    chi_square_tail,
    numbered,
)

_ENOUGH_FOR_A_MEAN = 10  # votes on one pair
_LEAST_NAMELESS_UNITS = 12


def _votes(log: Log) -> Votes:
    return cast(Votes, log.rows)


def _surprises(votes: Votes, ratings: Floats) -> Floats:
    """Return each score less what its pair and its position lead one to expect."""
    found = votes.rewards - 0.5 - np.tanh((ratings[votes.arms] - ratings[votes.opponents]) / 2) / 2
    found -= found.mean()
    pairs, sides = numbered(votes.by_pair(len(ratings))[0]), np.sign(votes.opponents - votes.arms)
    sizes = np.bincount(pairs)
    misfits = np.bincount(pairs, found * sides) / sizes * (sizes >= _ENOUGH_FOR_A_MEAN)
    return np.asarray(found - misfits[pairs] * sides)


def _are_alike(log: Log, column: Column, rows: Selection) -> bool:
    """Test whether an arm's votes with one value are alike, on one pair or on several."""
    votes = Votes._make(each[rows] for each in _votes(log))
    # Each vote goes to the busier of its arms, so that none is counted twice.
    ranks = np.argsort(np.argsort(-log.judged.counts(), kind="stable"))
    is_first = ranks[votes.arms] < ranks[votes.opponents]
    owners = np.where(is_first, votes.arms, votes.opponents)
    ratings = np.nan_to_num(log.judged.estimates()) / ELO
    surprises = np.where(is_first, 1, -1) * _surprises(votes, ratings)
    residuals = Residuals.of(owners, np.ones(len(owners)), surprises, np.zeros(1))
    return chance_of_variation(residuals, numbered(units_in(column.values(rows)), owners)) < LEVEL


def identifiers(log: Log) -> Iterator[Sign]:
    """Test each column that may name voters, questions or comparisons."""
    columns = log.columns_of(Role.PERSON, Role.ITEM, Role.UNKNOWN) if not log.has_repeats else []
    pairs = Votes._make(each[log.sample] for each in _votes(log)).by_pair(log.n_arms)[0]
    units = {column.name: units_in(column.values(log.sample)) for column in columns}
    is_unique = {name: codes.max() + 1 == len(codes) for name, codes in units.items()}
    has_units = log.groups is not None or any(
        is_unique[each.name] for each in columns if each.role is not Role.UNKNOWN
    )
    for column in (each for each in columns if not is_unique[each.name]):
        codes = units[column.name]
        is_of_one_pair = numbered(codes, pairs).max() == codes.max()
        if column.role is Role.UNKNOWN:  # which may be a measurement, such as an answer's length
            is_tested = is_of_one_pair and codes.max() >= _LEAST_NAMELESS_UNITS
        else:  # where each vote is a unit of its own, an item that spans pairs is a segment
            is_tested = is_of_one_pair or column.role is Role.PERSON or not has_units
        # A sample shows repeated comparisons well enough. Units that span pairs need every row.
        if is_tested and _are_alike(log, column, log.sample if is_of_one_pair else ALL):
            yield Sign(
                "repeated_units",
                f"Votes with the same {show(column.name)} are more alike than independent votes "
                "would be.",
                f"Give {setting(unit=column.name)}.",
                f"With each {show(column.name)} as one vote on a pair",
                partial(_by_units, log, column),
                column.name,
            )


def _by_units(log: Log, column: Column) -> list[Experiment]:
    units = units_in(column.values())
    averaged = average_units(_votes(log), units, log.n_arms)
    return [log.reread(averaged.votes, ((), units[averaged.firsts]), "votes")]


def position(log: Log) -> Iterator[Sign]:
    """Test whether one position wins more often, and whether the arms held the two equally."""
    votes = _votes(log)
    if log.has_one_order is None:
        votes = votes.tallied(log.n_arms)
    counts = votes.counts * (True if log.has_one_order is None else log.has_one_order)
    pairs = numbered(votes.by_pair(log.n_arms)[0])
    cells, n_cells = 2 * pairs + (votes.arms > votes.opponents), 2 * pairs.max() + 2
    sizes = np.bincount(cells, counts, n_cells).reshape(-1, 2)
    if not sizes.min(axis=1).any():  # the columns may just name the arms, whatever was shown
        return
    held = np.column_stack(
        [np.bincount(x, counts, log.n_arms) for x in (votes.arms, votes.opponents)]
    )
    if min(map(_chance_of_imbalance, (sizes, held))) >= LEVEL:
        return
    leads = counts * (votes.rewards - 0.5)
    squares = leads * (votes.rewards - 0.5)
    # With both orders weighed alike, the arms' own strengths cancel out.
    weights = np.nan_to_num(sizes.min(axis=1, keepdims=True) / sizes).ravel()[cells]
    tests = (np.sum(w * leads) ** 2 / np.sum(w * w * squares) for w in (1, weights))
    if min(chi_square_tail(each, 1) for each in tests) < LEVEL:
        even = votes._replace(counts=np.where(counts > 0, counts * weights, votes.counts))
        yield Sign(
            "position",
            f"The first position won {0.5 + leads.sum() / counts.sum():.0%} of the votes, and the "
            "arms did not hold it equally often.",
            "Show each pair in both orders, or at random.",
            "With each pair's two orders counted equally",
            lambda: [log.reread(even, log.groups, "votes")],
        )


def _chance_of_imbalance(sizes: Codes) -> float:
    sizes = sizes[sizes.sum(axis=1) > 0]
    return chi_square_tail(np.sum(np.diff(sizes).ravel() ** 2 / sizes.sum(axis=1)), len(sizes))


def blanks(log: Log) -> Iterator[Sign]:
    """Test whether some arms' votes lack a winner more often."""
    if (lost := log.blank_votes) is None or not lost.counts.sum():
        return
    both = Votes._make(map(np.append, _votes(log), lost))
    columns = np.append(both.arms, both.opponents), np.tile(np.isnan(both.rewards), 2).astype(int)
    if chance_of_shares(*columns, np.tile(both.counts, 2)) >= LEVEL:
        return
    # An arm of the answer loses such a vote, and the control loses it to any other arm.
    standing = np.zeros(log.n_arms)
    standing[log.judged.reference(None)], standing[log.judged.findings().answer] = 1, 2
    worst = 0.5 + np.sign(standing[both.opponents] - standing[both.arms]) / 2
    filled = both._replace(rewards=np.where(np.isnan(both.rewards), worst, both.rewards))
    yield Sign(
        "gaps",
        "The share of votes that have no winner differs between the arms.",
        f"Say what such a vote counts as, with {setting(missing=Placeholder('VALUE'))}.",
        "With those votes as the worst for the claim",
        lambda: [log.reread(filled, log.groups, "votes")],
    )
