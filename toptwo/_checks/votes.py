"""The checks on votes: repeated comparisons, position bias, and votes with no winner."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from toptwo._data.groups import ALL, Codes, Groups, Selection, numbered, of_cells
from toptwo._data.results import Results
from toptwo._data.votes import ELO, by_voter, opponents_of, pairs_of, tallied
from toptwo._experiment.experiment import AnyExperiment
from toptwo._utils.spelling import Placeholder, setting
from toptwo._utils.validation import Floats, show

from .case import Case, Sign
from .cells import units_in
from .source import Column, Role
from .variation import LEVEL, Residuals, chance_of_shares, chance_of_variation, chi_square_tail

_ENOUGH_FOR_A_MEAN = 10  # votes on one pair
_LEAST_NAMELESS_UNITS = 12


def _surprises(votes: Results, ratings: Floats) -> Floats:
    """Return each score less what its pair and its position lead one to expect."""
    found = votes.value - 0.5 - np.tanh((ratings[votes.arm] - ratings[opponents_of(votes)]) / 2) / 2
    found -= found.mean()
    pairs, sides = numbered(pairs_of(votes, len(ratings))), np.sign(opponents_of(votes) - votes.arm)
    sizes = np.bincount(pairs)
    misfits = np.bincount(pairs, found * sides) / sizes * (sizes >= _ENOUGH_FOR_A_MEAN)
    return np.asarray(found - misfits[pairs] * sides)


def _are_alike(case: Case, column: Column, rows: Selection) -> bool:
    """Test whether an arm's votes with one value are alike, on one pair or on several."""
    votes = case.rows.take(rows)
    # Each vote goes to the busier of its arms, so that none is counted twice.
    ranks = np.argsort(np.argsort(-case.comparer.counts(), kind="stable"))
    is_first = ranks[votes.arm] < ranks[opponents_of(votes)]
    owners = np.where(is_first, votes.arm, opponents_of(votes))
    ratings = np.nan_to_num(case.comparer.estimates()) / ELO
    surprises = np.where(is_first, 1, -1) * _surprises(votes, ratings)
    residuals = Residuals.of(owners, np.ones(len(owners)), surprises, np.zeros(1))
    return chance_of_variation(residuals, numbered(units_in(column.values(rows)), owners)) < LEVEL


def identifiers(case: Case) -> Iterator[Sign]:
    """Test each column that may name voters, questions or comparisons."""
    if case.source.has_repeats:
        return
    pairs = pairs_of(case.rows.take(case.sample), case.n_arms)
    for _, column in case.tallies(*Role):
        codes = units_in(column.values(case.sample))
        if codes.max() + 1 == len(codes):
            continue
        is_of_one_pair = numbered(codes, pairs).max() == codes.max()
        # Once the user has named the voters, an item that spans pairs is a segment of their votes.
        is_named = column.role is Role.PERSON or (
            column.role is Role.ITEM and (is_of_one_pair or case.rows.voter is None)
        )
        is_tested = is_named or (is_of_one_pair and codes.max() >= _LEAST_NAMELESS_UNITS)
        # A sample shows repeated comparisons well enough. Units that span pairs need every row.
        if is_tested and _are_alike(case, column, case.sample if is_of_one_pair else ALL):
            yield Sign(
                "repeated_units",
                f"Votes with the same {show(column.name)} are more alike than independent votes "
                "would be.",
                f"Give {setting(unit=column.name)}.",
                f"With each {show(column.name)} as one vote on a pair",
                partial(_by_units, case, column),
            )


def _by_units(case: Case, column: Column) -> list[AnyExperiment]:
    voters = Groups((), units_in(column.values()))
    return [case.reread(by_voter(case.rows, voters, case.n_arms)[0])]


def position(case: Case) -> Iterator[Sign]:
    """Test whether the claimed arms held the two positions equally, and whether that matters."""
    votes, has_one_order = case.rows, case.source.has_one_order
    if has_one_order is None:
        votes = tallied(votes, case.n_arms)
        has_one_order = np.ones(len(votes), bool)
    counts, codes = votes.count * has_one_order, pairs_of(votes, case.n_arms)
    pairs = numbered(codes)
    cells, n_cells = 2 * pairs + (votes.arm > opponents_of(votes)), 2 * pairs.max() + 2
    sizes = np.bincount(cells, counts, n_cells).reshape(-1, 2)
    has_both = sizes.all(axis=1) | (np.bincount(pairs, ~has_one_order) > 0)
    sides = np.divmod(of_cells(pairs, codes), case.n_arms)
    held = np.column_stack(
        [np.bincount(x, counts, case.n_arms) for x in (votes.arm, opponents_of(votes))]
    )
    is_uneven = min(map(_chance_of_imbalance, (sizes, held))) < LEVEL
    for arm in (claimed := _claimed(case)):
        own = (sides[0] == arm) | (sides[1] == arm)
        if min(map(_chance_of_imbalance, (sizes[own], held[[arm]]))) >= LEVEL / len(claimed):
            continue
        is_uneven = True
        if not has_both[own].any():
            yield Sign(
                "position",
                f"{show(case.judged.labels[arm])} met each opponent in one order only, so a "
                "preference for one position cannot be told from a real difference between the "
                "arms.",
                "Show each pair in both orders. If the order shown was random, and the columns "
                f"only name the arms, give {setting(trust='position')}.",
            )
            return
    if not (is_uneven and has_both.any()):
        return
    leads = counts * (votes.value - 0.5)
    squares = leads * (votes.value - 0.5)
    # With both orders weighed alike, the arms' own strengths cancel out.
    weights = np.nan_to_num(sizes.min(axis=1, keepdims=True) / sizes).ravel()[cells]
    tests = (np.sum(w * leads) ** 2 / np.sum(w * w * squares) for w in (1, weights))
    if min(chi_square_tail(each, 1) for each in tests) < LEVEL:
        even = replace(
            votes, voter=case.rows.voter, count=np.where(counts > 0, counts * weights, votes.count)
        )
        yield Sign(
            "position",
            f"The first position won {0.5 + leads.sum() / counts.sum():.0%} of the votes, and the "
            "arms did not hold it equally often.",
            "Show each pair in both orders, or at random.",
            "With each pair's two orders counted equally",
            lambda: [case.reread(even, any_look=True)],
        )


def _claimed(case: Case) -> list[int]:
    """Return the arms that the claims are about: the leader, or all but any control."""
    if (control := case.settings.question._control) is None:
        return [case.judged.reference()]
    return [arm for arm in range(case.n_arms) if arm != control]


def _chance_of_imbalance(sizes: Codes) -> float:
    sizes = sizes[sizes.sum(axis=1) > 0]
    return chi_square_tail(np.sum(np.diff(sizes).ravel() ** 2 / sizes.sum(axis=1)), len(sizes))


def blanks(case: Case) -> Iterator[Sign]:
    """Test whether some arms' votes lack a winner more often."""
    if (lost := case.source.blank_votes) is None or not lost.count.sum():
        return
    both = case.rows.followed_by(lost)
    columns = np.append(both.arm, opponents_of(both)), np.tile(np.isnan(both.value), 2).astype(int)
    if chance_of_shares(*columns, np.tile(both.count, 2)) >= LEVEL:
        return
    # An arm of the answer loses such a vote, and the control loses it to any other arm.
    standing = np.zeros(case.n_arms)
    standing[case.judged.reference()], standing[case.judged.findings().answer] = 1, 2
    worst = 0.5 + np.sign(standing[opponents_of(both)] - standing[both.arm]) / 2
    if (voters := case.rows.voter) is not None:
        # The voters of the votes with no winner were not kept, so each counts as a new voter.
        new = voters.codes.max() + 1 + np.arange(len(lost))
        voters = Groups((), np.append(voters.codes, new))
    filled = replace(both, voter=voters, value=np.where(np.isnan(both.value), worst, both.value))
    yield Sign(
        "gaps",
        "The share of votes that have no winner differs between the arms.",
        f"Say what such a vote counts as, with {setting(missing=Placeholder('VALUE'))}.",
        "With those votes counted against the winner",
        lambda: [case.reread(filled)],
    )
