"""Whether the arms, and the machine that timed them, stay as they are."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from toptwo._experiment.experiment import Experiment
from toptwo._model.entries import Batch
from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import show

from .independence import as_cells
from .log import ALL, Codes, Log, Role, Sign, Values
from .variation import (
    LEVEL,
    chance_of_shares,
    chance_of_variation,
    numbered,
    residuals_of,
    shared_part,
)

_SLOWDOWN = 1.1
_CLEAR_BIAS = 2.6  # standard errors. Adaptive sampling moves the shares, and passes it once in 200.
_LEAST_DAYS_APART = 3  # for each arm, or the column may be a fact about the arm


def periods(log: Log) -> Iterator[Sign]:
    """Test whether both the arms' shares and the results move along a column of times."""
    if log.design != "draws" or log.n_arms < 2:
        return
    arms, counts = log.rows.arms, log.rows.counts
    for column in log.columns_of(Role.TIME):
        if log.sample is not ALL:
            found = column.spans(log.sample)
            sampled = arms[log.sample], counts[log.sample]
            if not found or chance_of_shares(sampled[0], found[0][1], sampled[1]) > 10 * LEVEL:
                continue
        if not (found := column.spans()) or chance_of_shares(arms, found[0][1], counts) > LEVEL:
            continue
        (spans, are_periods), name = found, column.name
        if shared_part(arms, spans[1]) == 0:  # then no test can tell a drift from a difference
            if len(spans[0]) < _LEAST_DAYS_APART * log.n_arms:
                continue
        elif not _results_move(log, spans[1]):
            continue
        question = log.judged.settings.question._name
        has_proof = log.family._is_bounded and question not in ("beat", "cheapest")
        has_proof &= log.weights is None
        keyword = "period" if has_proof else "paired_by"
        remedy = f"Give {setting(**{keyword: name})}."
        if log.weights is not None:
            remedy = f"Keep a stretch in which the shares were fixed, with {option('where')}."
        elif not (are_periods and has_proof):
            remedy = f"Give {option(keyword)} a column that names each day, hour or stage."
        yield Sign(
            "period",
            f"Both the arms' shares and the results move along {show(name)}, so an arm may look "
            "better only for when it ran.",
            remedy,
            "With the arms compared at the same times",
            partial(_within, log, spans, has_proof),
        )


def _results_move(log: Log, days: Codes) -> bool:
    residuals, arms = residuals_of(log), log.rows.arms
    if chance_of_variation(residuals._replace(strata=0 * arms), days) < LEVEL:
        return True
    # What would mislead is good results on the days when one arm had more than its share.
    for arm in {log.judged.leader(), log.judged.reference(None)}:
        shares = np.bincount(days, residuals.counts * (arms == arm))
        shares = (shares / np.bincount(days, residuals.counts).clip(1))[days]
        sizes = np.bincount(arms, residuals.counts).clip(1)
        shares -= (np.bincount(arms, residuals.counts * shares) / sizes)[arms]
        spread = np.sqrt(np.maximum(residuals.counts @ shares**2, residuals.squares @ shares**2))
        bias = residuals.sums @ shares / spread * log.judged.settings.sign
        if (bias if arm in log.judged.findings().answer else -bias) > _CLEAR_BIAS:
            return True
    return False


def _within(log: Log, spans: Values, has_proof: bool) -> list[Experiment]:
    if has_proof:
        return [log.reread(log.rows, (list(spans[0]), spans[1]), "periods")]
    return as_cells(log, numbered(spans[1]), is_paired=True, are_large=log.weights is not None)


def blocked_timings(log: Log) -> Iterator[Sign]:
    """Doubt all the timings that a tool took one arm after another."""
    if not log.is_timed_in_blocks:
        return

    def slowed(arms: list[int]) -> Experiment:
        factors = np.where(np.isin(log.rows.arms, arms), _SLOWDOWN**-log.judged.settings.sign, 1)
        results = (log.means * factors).clip(*log.family._mean_range())
        return log.reread(Batch(log.rows.arms, results, log.rows.counts), log.groups, log.design)

    yield Sign(
        "blocked_timings",
        "These timings were taken in blocks, one arm after another, so a change in the machine's "
        "speed looks like a difference. It is assumed, not proven, to be under "
        f"{_SLOWDOWN - 1:.0%}.",
        "To take turns, run the commands with toptwo time. Or on a quiet machine, give "
        f"{setting(trust='blocked_timings')}.",
        f"With the winner {_SLOWDOWN - 1:.0%} slower",
        lambda: map(slowed, log.favoured()),
    )
