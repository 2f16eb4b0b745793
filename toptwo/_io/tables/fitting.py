"""Giving a table to an estimator, unless its verdict would rest on a doubtful reading."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from toptwo._engine.data.batch import Batch, from_distributions
from toptwo._engine.data.summaries import Summaries
from toptwo._engine.designs.experiment import Experiment
from toptwo._engine.families.base import _Family
from toptwo._engine.families.registry import _check_family
from toptwo._engine.goals.registry import check_goal
from toptwo._engine.labels import Label
from toptwo._identifiers.estimator import Estimator
from toptwo._identifiers.totals import note_totals
from toptwo._utils.validation import Floats, show

from .groups import Groups
from .hints import sounds_like
from .request import Request
from .summary_rows import as_results
from .validator import Table

_MANY_REPEATS = 10  # of the median row


def fit_table(estimator: Estimator[Any], table: Table, labels: list[Label]) -> None:
    """Start the estimator afresh from the table, whose arms are among these. It does not warn."""
    index = {label: arm for arm, label in enumerate(labels)}
    places = np.array([index[label] for label in table.labels], np.intp)

    def judge(rows: Batch | Summaries, groups: Groups | None) -> Experiment:
        groups = groups or Groups([""], np.zeros(len(rows.arms), np.int32))
        if isinstance(rows, Batch) and not (kept := rows.counts > 0).all():
            rows = Batch._make(column[kept] for column in rows)
            groups = Groups(groups.labels, groups.codes[kept])
        found: Experiment = estimator._judge_log(
            labels, rows._replace(arms=places[rows.arms]), groups
        )
        return found

    if table.summaries is not None:
        experiment = judge(table.summaries, table.groups)
    elif table.groups is not None or not table.labels:
        experiment = judge(table.results, table.groups)
    else:
        experiment = judge(from_distributions(table.distributions()), None)
    experiment.n_clipped += table.n_clipped
    if table.costs is not None:
        experiment.spending.add(places, table.costs, experiment.counts()[places])
    if table.running_totals is not None:
        doubt, last = table.running_totals
        rows = as_results(last) if table.summaries is None else last
        note_totals(experiment, doubt, lambda: judge(rows, None))
    for doubt in table.doubts:
        experiment.note(doubt)
    estimator._experiment = experiment


def verdict(
    estimator: Estimator[Any], table: Table
) -> tuple[list[Label] | None, list[Label], list[Label]]:
    """Return what a copy of the estimator would certify, and the arms it would accept and keep."""
    fresh = estimator._clone(random_state=0)
    fit_table(fresh, table, list(dict.fromkeys([*getattr(estimator, "arms_", []), *table.labels])))
    return fresh.answer_ if fresh.stopped_ else None, fresh.accepted_, fresh.candidates_


def check_reading(estimator: Estimator[Any], table: Table, request: Request) -> None:
    """Refuse --reward with --count, if the rows may be means or totals and that would matter."""
    if request.kind != "reward" or "count" not in request.columns:
        return
    if len(table.labels) < check_goal(estimator.goal)._least_arms:
        return
    if request.paired_by:
        raise ValueError("With --paired-by, leave out --count, or pass --repeats.")
    results = table.results
    if table.groups is not None:  # each arm has a tally for each period
        results = results._replace(
            arms=table.groups.codes * np.intp(len(table.labels)) + results.arms
        )
    sign = _sign_of_summary(results, request, family := _check_family(estimator.family))
    if sign is None:
        return
    as_repeats = verdict(estimator, table)
    if all(
        verdict(estimator, replace(table, summaries=other)) == as_repeats
        for other in _other_readings(table.results, family)
    ):
        return
    reward, count = (shlex.quote(request.columns[role]) for role in ("reward", "count"))
    _, values, counts = table.results
    choices = [f"--mean {reward} --count {count} if each row is a mean or a rate"]
    if np.all((values == np.floor(values)) & (values >= 0) & (values <= counts)):
        choices.insert(0, f"--successes {reward} --trials {count} if it counts successes")
    choices.append(f"--sum {reward} --count {count} if it is a total")
    choices.append(
        f"--reward {reward} --repeats {count} (repeats=) only if that exact result came up so often"
    )
    raise ValueError(
        f"The rows may be summaries, since {sign}, and the verdict depends on that. Use "
        f"{'; '.join(choices)}."
    )


def _sign_of_summary(results: Batch, request: Request, family: _Family) -> str | None:
    arms, values, counts = (column[results.counts > 0] for column in results)
    if np.all(counts <= 1) or np.isin(values, (0, 1)).all():
        return None
    if len(np.unique(arms)) == len(arms):
        return "each arm has just one row"
    for role, kinds in ("reward", ("mean", "sum", "successes")), ("count", ("trials",)):
        if any(sounds_like(kind, request.columns[role]) for kind in kinds):
            return f"a column is called {show(request.columns[role])}"
    # In a tally, most results have a value that other rows have too.
    _, places, n_rows = np.unique(values, return_inverse=True, return_counts=True)
    if 2 * counts[n_rows[places] > 1].sum() < counts.sum():
        return "their values seldom recur"
    has_fractions = np.any(values != np.floor(values))
    at_a_bound = np.isin(values, family._mean_range()).any()
    if has_fractions and not at_a_bound and np.median(counts) >= _MANY_REPEATS:
        return "they are fractions with large counts"
    return None


def _other_readings(results: Batch, family: _Family) -> Iterator[Summaries]:
    arms, values, counts = results

    def as_means(means: Floats) -> Summaries:
        unknown = np.where(counts > 1, np.inf, 0)
        return Summaries(arms.astype(np.intp), counts, means, np.zeros(len(arms)), unknown)

    yield as_means(values)
    means = values / np.maximum(counts, 1)
    if family._accepts_mean(means).all() and not values[counts == 0].any():
        yield as_means(means)
