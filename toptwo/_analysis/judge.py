"""From results and options to a fitted estimator. It may be called again with other options."""

from __future__ import annotations

from typing import Any

import numpy as np

from toptwo._data.labels import Label
from toptwo._data.moments import Covariates, Covaried, Weighted
from toptwo._data.spending import EstimatedPrices
from toptwo._data.votes import Votes
from toptwo._estimators.estimator import Estimator
from toptwo._experiment.experiment import Experiment
from toptwo._model.entries import Batch, from_distributions
from toptwo._model.families.base import _Family
from toptwo._model.summaries import Summaries
from toptwo._read.table import Table
from toptwo._read.tables.groups import Groups
from toptwo._utils.spelling import option
from toptwo._utils.validation import show

from .design import estimator_of
from .options.declared import Options


def judge(table: Table, options: Options, family: _Family, labels: list[Label]) -> Estimator[Any]:
    """Return the estimator that has tested the rule once on the table, whose arms are these."""
    estimator = estimator_of(options, family)
    if options.versus:  # whose table has these arms, in this order, or has none
        votes = table.votes or Votes(*table.results, table.results.arms)
        estimator._experiment = estimator._judge_log(labels, votes, table.groups)
        return estimator
    if estimator.prices is None:
        estimator.prices = mean_costs(table)
    index = {label: arm for arm, label in enumerate(labels)}
    places = np.array([index[label] for label in table.labels], np.intp)

    def fit(rows: Batch | Summaries, groups: Groups | None) -> Experiment:
        groups = groups or Groups([""], np.zeros(len(rows.arms), np.int32))
        is_whole = isinstance(rows, Summaries) or rows.counts.all()
        kept = slice(None) if is_whole else np.flatnonzero(rows.counts)
        given: Any = rows._replace(arms=places[rows.arms])
        given = given._make(column[kept] for column in given)
        if table.weights is not None:
            given = Weighted._make([*given, table.weights[kept]])
        elif table.covariates is not None:
            given = Covaried(given, Covariates._make(column[kept] for column in table.covariates))
        found: Experiment = estimator._judge_log(labels, given, (groups.labels, groups.codes[kept]))
        return found

    if table.summaries is not None:
        experiment = fit(table.summaries, table.groups)
    elif table.groups or table.covariates or table.weights is not None or not table.labels:
        experiment = fit(table.results, table.groups)
    else:
        experiment = fit(from_distributions(table.distributions()), None)
    experiment.n_clipped += table.n_clipped
    experiment.headings = table.headings
    if table.costs is not None:
        experiment.spending.add(places, table.costs, experiment.counts()[places])
    estimator._experiment = experiment
    return estimator


def mean_costs(table: Table) -> EstimatedPrices | None:
    """Return each arm's price, if the table has costs."""
    if table.costs is None:
        return None
    prices = EstimatedPrices()
    for label, cost, count in zip(table.labels, table.costs, table.counts(), strict=True):
        if not cost > 0 < count:
            raise ValueError(
                f"The arm {show(label)} has no cost above 0, so {option('cost')} gives it no "
                f"price. Give every arm's price with {option('prices')}."
            )
        prices[label] = float(f"{cost / count:.13g}")
    return prices
