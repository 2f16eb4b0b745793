"""Checks whether a change over time could be mistaken for a difference between the arms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from toptwo._data.groups import ALL, Codes, Groups, Selection, numbered, of_cells
from toptwo._experiment.experiment import AnyExperiment
from toptwo._model.proofs import has_proof
from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import show

from .case import Case, Sign
from .cells import as_cells
from .source import Column, Role
from .variation import LEVEL, chance_of_shares, chance_of_variation, residuals_of, shared_part

_SLOWDOWN = 1.1
# In standard errors. Adaptive sampling also moves the shares, and passes this once in 200 runs.
_CLEAR_BIAS = 2.6
# With fewer days than this for each arm, the column may describe the arm, as a release date does.
_LEAST_DAYS_APART = 3


def periods(case: Case) -> Iterator[Sign]:
    """Test whether both the arms' shares and the results change over a column of times."""
    if case.rows.item is not None or case.n_arms < 2:
        return
    for tallied, column in case.tallies(Role.TIME):
        if (sign := _drift_along(tallied, column)) is not None:
            yield sign


def _drift_along(case: Case, column: Column) -> Sign | None:
    if case.sample is not ALL and not _shares_move(case, column, case.sample, 10 * LEVEL):
        return None
    if not (found := _shares_move(case, column, ALL, LEVEL)):
        return None
    (spans, are_periods), name, arms = found, column.name, case.rows.arm
    if case.rows.period is not None:
        finer = numbered(case.rows.period.codes, spans.codes)
        spans, are_periods = Groups(list(map(str, range(finer.max() + 1))), finer), False
    if shared_part(arms, spans.codes) == 0:
        return _one_after_another(case, spans, name)
    if not any(_results_move(x, spans.codes) for x in case.with_adjustments(and_covariate=True)):
        return None
    # The advice does not depend on which stopping rule the user chose.
    by_period = has_proof({"periods", *case.settings.traits} - {"independent", "stopping"})
    keyword = "period" if by_period else "paired_by"
    remedy = f"Give {setting(**{keyword: name})}."
    if case.weights is not None:
        remedy = (
            f"Use {option('where')} to keep a stretch of time in which the arms' shares were fixed."
        )
    elif not (are_periods and by_period):
        shorter = "day, hour or stage" if case.rows.period is None else "hour or stage"
        remedy = f"Give {option(keyword)} a column that names each {shorter}."
    return Sign(
        "period",
        f"Both the arms' shares and the results change over {show(name)}, so an arm may look "
        "better only because of when it ran.",
        remedy,
        "With the arms compared at the same times",
        partial(_within, case, spans, by_period),
    )


def _shares_move(
    case: Case, column: Column, rows: Selection, level: float
) -> tuple[Groups, bool] | None:
    """Return the column's spans, if the arms' shares differ between them, within any periods."""
    if not (found := column.spans(rows)):
        return None
    given = case.rows.period and case.rows.period.codes[rows]
    chance = chance_of_shares(case.rows.arm[rows], found[0].codes, case.rows.count[rows], given)
    return found if chance <= case.level(level) else None


def _one_after_another(case: Case, spans: Groups, name: str) -> Sign | None:
    """Return a sign if the arms ran one after another.

    If they took several turns each, `independence` tests the turns as units instead.
    """
    n_turns = np.count_nonzero(np.diff(of_cells(spans.codes, case.rows.arm))) + 1
    if n_turns >= 2 * case.n_arms or len(spans.labels) < _LEAST_DAYS_APART * case.n_arms:
        return None
    return Sign(
        "period",
        f"According to {show(name)}, the arms ran one after another, so a difference between them "
        "cannot be told from a change over time.",
        f"Run them side by side. If you know that nothing changed, give {setting(trust='period')}.",
    )


def _results_move(case: Case, days: Codes) -> bool:
    arms = strata = case.rows.arm
    if case.rows.period is not None:
        strata = numbered(arms, case.rows.period.codes)
    residuals = residuals_of(case, ALL, strata)
    if chance_of_variation(residuals._replace(strata=0 * arms), days) < case.level(LEVEL):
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
    """Yield a sign if a benchmark tool took all of one arm's timings before the next arm's."""
    if not case.source.is_timed_in_blocks:
        return

    def slowed(arms: list[int]) -> AnyExperiment:
        factors = np.where(np.isin(case.rows.arm, arms), _SLOWDOWN**-case.settings.sign, 1)
        results = (case.means * factors).clip(*case.family._mean_range())
        return case.reread(replace(case.rows.as_single_results(), value=results))

    yield Sign(
        "blocked_timings",
        "These timings were taken in blocks, one arm after another, so a change in the machine's "
        "speed would look like a difference between the arms. toptwo assumes, without proof, "
        f"that any such change was under {_SLOWDOWN - 1:.0%}.",
        "To time the commands in turns, run them with toptwo time. If you know that the "
        f"machine's speed was steady, give {setting(trust='blocked_timings')}.",
        f"If the winner were {_SLOWDOWN - 1:.0%} slower",
        lambda: map(slowed, case.favoured()),
    )
