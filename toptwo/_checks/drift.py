"""Whether the arms, and the machine that timed them, stay as they are."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from toptwo._data.groups import ALL, Codes, Groups, numbered
from toptwo._experiment.experiment import AnyExperiment
from toptwo._model.proofs import has_proof
from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import show

from .case import Case, Sign
from .independence import as_cells
from .source import Column, Role
from .variation import LEVEL, chance_of_shares, chance_of_variation, residuals_of, shared_part

_SLOWDOWN = 1.1
_CLEAR_BIAS = 2.6  # standard errors. Adaptive sampling moves the shares, and passes it once in 200.
_LEAST_DAYS_APART = 3  # for each arm, or the column may be a fact about the arm


def periods(case: Case) -> Iterator[Sign]:
    """Test whether both the arms' shares and the results move along a column of times."""
    if not case.are_independent or case.n_arms < 2:
        return
    for tallied, column in case.tallies(Role.TIME):
        if (sign := _drift_along(tallied, column)) is not None:
            yield sign


def _drift_along(case: Case, column: Column) -> Sign | None:
    arms, counts, sample = case.rows.arm, case.rows.count, case.sample
    if sample is not ALL:
        found = column.spans(sample)
        if not found or chance_of_shares(arms[sample], found[0].codes, counts[sample]) > 10 * LEVEL:
            return None
    if not (found := column.spans()) or chance_of_shares(arms, found[0].codes, counts) > LEVEL:
        return None
    (spans, are_periods), name = found, column.name
    if shared_part(arms, spans.codes) == 0:  # then no test can tell a drift from a difference
        if len(spans.labels) < _LEAST_DAYS_APART * case.n_arms:
            return None
    elif not _results_move(case, spans.codes):
        return None
    # The remedy has no use for a stopping rule of the user's own.
    by_period = has_proof({"periods", *case.settings.traits} - {"independent", "stopping"})
    keyword = "period" if by_period else "paired_by"
    remedy = f"Give {setting(**{keyword: name})}."
    if case.weights is not None:
        remedy = f"Keep a stretch in which the shares were fixed, with {option('where')}."
    elif not (are_periods and by_period):
        remedy = f"Give {option(keyword)} a column that names each day, hour or stage."
    return Sign(
        "period",
        f"Both the arms' shares and the results move along {show(name)}, so an arm may look "
        "better only for when it ran.",
        remedy,
        "With the arms compared at the same times",
        partial(_within, case, spans, by_period),
    )


def _results_move(case: Case, days: Codes) -> bool:
    residuals, arms = residuals_of(case), case.rows.arm
    if chance_of_variation(residuals._replace(strata=0 * arms), days) < LEVEL:
        return True
    # What would mislead is good results on the days when one arm had more than its share.
    for arm in {case.judged.leader(), case.judged.reference()}:
        shares = np.bincount(days, residuals.counts * (arms == arm))
        shares = (shares / np.bincount(days, residuals.counts).clip(1))[days]
        sizes = np.bincount(arms, residuals.counts).clip(1)
        shares -= (np.bincount(arms, residuals.counts * shares) / sizes)[arms]
        spread = np.sqrt(np.maximum(residuals.counts @ shares**2, residuals.squares @ shares**2))
        bias = residuals.sums @ shares / spread * case.settings.sign
        if (bias if arm in case.judged.findings().answer else -bias) > _CLEAR_BIAS:
            return True
    return False


def _within(case: Case, spans: Groups, by_period: bool) -> list[AnyExperiment]:
    if by_period:
        return [case.reread(replace(case.rows, period=spans))]
    are_large = case.weights is not None
    return as_cells(case, numbered(spans.codes), is_paired=True, are_large=are_large, any_look=True)


def blocked_timings(case: Case) -> Iterator[Sign]:
    """Doubt all the timings that a tool took one arm after another."""
    if not case.source.is_timed_in_blocks:
        return

    def slowed(arms: list[int]) -> AnyExperiment:
        factors = np.where(np.isin(case.rows.arm, arms), _SLOWDOWN**-case.settings.sign, 1)
        results = (case.means * factors).clip(*case.family._mean_range())
        return case.reread(replace(case.rows.as_single_results(), value=results))

    yield Sign(
        "blocked_timings",
        "These timings were taken in blocks, one arm after another, so a change in the machine's "
        "speed looks like a difference. It is assumed, not proven, to be under "
        f"{_SLOWDOWN - 1:.0%}.",
        "To take turns, run the commands with toptwo time. Or on a quiet machine, give "
        f"{setting(trust='blocked_timings')}.",
        f"With the winner {_SLOWDOWN - 1:.0%} slower",
        lambda: map(slowed, case.favoured()),
    )
