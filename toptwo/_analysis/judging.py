"""Judges the results of one table or group, and applies the checks to them."""

from __future__ import annotations

import math
from dataclasses import replace

from toptwo._checks.case import Case
from toptwo._checks.independence import column_to_pair_by
from toptwo._checks.loop import apply_checks
from toptwo._checks.source import Role
from toptwo._data.labels import check_arms
from toptwo._data.results import Bins
from toptwo._data.spending import EstimatedPrices
from toptwo._designs.judge import judge
from toptwo._experiment.experiment import AnyExperiment
from toptwo._experiment.verdict.bounds import ShiftSearch
from toptwo._model.families.base import _Family
from toptwo._model.proofs import obstacle_to_one_look
from toptwo._read.row_source import TableSource
from toptwo._read.table import Table
from toptwo._report.document import Origin
from toptwo._utils.progress import step
from toptwo._utils.spelling import option, setting
from toptwo._utils.validation import show

from .inputs import Input
from .judged import Judged
from .options.declared import Options
from .question import parameters_of, sampler_of
from .trends import OverTime


def judge_source(found: Input, source: TableSource, options: Options, command: str) -> Judged:
    """Judge and check the results of one group."""
    table = source.table
    labels = check_arms(table.labels, option("arms") if options.arms else found.name)
    if found.tool is not None and len(labels) < 2 and options.beat is None:
        raise ValueError(
            f"This output of {found.tool.preset.name} has one arm, {show(labels[0])}. Give "
            f"another file to compare it with, or a value to beat with {option('beat')}."
        )
    bins = None if options.look == "any" else source.bins()
    with step("weighing the evidence"):
        experiment = _judge_table(table, options, found.family, bins)
    with step("checking the assumptions"):
        apply_checks(experiment, source)
    if (name := column_to_pair_by(Case(experiment, source))) is not None:
        table.remarks.append(
            f"The arms share the values of {show(name)}. If those are the same items, add "
            f"{setting(paired_by=name)}, which usually needs fewer results."
        )
    origin = found.origin(table, command)
    if options.look == "any" and options.next is None:
        has_test = obstacle_to_one_look(experiment.settings.traits) is None
        origin = replace(origin, may_be_final=has_test)
    if table.has_means and table.is_typed and not (experiment.stopped or experiment.withheld):
        exact = replace(table, results=replace(table.results, rounding=None))
        is_held = _judge_table(exact, options, found.family).stopped
        origin = replace(origin, is_held_by_rounding=is_held)
    if table.results.covariate is not None and len(experiment.readings()) == 1:
        origin = replace(origin, remarks=_on_covariate(experiment, table, options, found.family))
    return Judged(experiment, _with_trend(origin, experiment, source), table)


def _on_covariate(
    experiment: AnyExperiment, table: Table, options: Options, family: _Family
) -> list[str]:
    """Say how much the covariate narrowed an interval, by judging the results again without it.

    The interval is that of the best other arm against the control or the leader.
    """
    plain = _judge_table(replace(table, results=table.results.without_covariate()), options, family)
    base = experiment.reference()
    arm = next(arm for arm in experiment.ranking() if arm != base)
    if not experiment.comparer.counts()[[arm, base]].all():
        return []
    searches = (ShiftSearch(each).least_or_handicap for each in (experiment, plain))
    width, plain_width = (least(arm, base) + least(base, arm) for least in searches)
    if not (0 < width < math.inf and 0 < plain_width < math.inf):
        return []
    if (ratio := width / plain_width) > 0.995:
        wider = ""
        if ratio > 1.005:
            wider = f": it made the comparison's interval {ratio - 1:.0%} wider"
        return [f"The covariate saved nothing{wider}."]
    return [
        f"The covariate made the comparison's interval {1 - ratio:.0%} narrower. Without it, that "
        f"would take about {ratio**-2:.1f} times as many samples."
    ]


def _with_trend(origin: Origin, experiment: AnyExperiment, source: TableSource) -> Origin:
    """Add a chart over time, if there is a control, a column of times and no doubt."""
    results, settings = source.results, experiment.settings
    times = [column for column in source.columns if column.role is Role.TIME]
    is_plain = results.item is None and results.opponent is None and "common" not in settings.traits
    is_sound = len(experiment.readings()) == 1 and settings.question._control is not None
    if not (is_plain and is_sound and (times or results.period is not None)):
        return origin
    column = times[0] if results.period is None else None
    return replace(origin, trend=OverTime(results, column, experiment.labels, settings.given))


def _judge_table(
    table: Table, options: Options, family: _Family, bins: Bins | None = None
) -> AnyExperiment:
    parameters = parameters_of(options, family)
    if options.prices is None and table.costs is not None:
        parameters["prices"] = mean_costs(table)
    sampler = sampler_of(parameters, family)
    experiment = judge(table.results, table.labels, parameters, sampler, bins=bins)
    experiment.headings, comparer = table.headings, experiment.comparer
    comparer.n_clipped += table.n_clipped
    if table.costs is not None:
        comparer.spending.add(range(len(table.labels)), table.costs, comparer.counts())
    return experiment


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
