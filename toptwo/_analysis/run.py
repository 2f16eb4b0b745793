"""The steps of an analysis, for `analyze` and the command line alike."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from toptwo._data.labels import check_arms
from toptwo._estimators.estimator import raise_epsilon
from toptwo._estimators.loading import is_saved_experiment, load
from toptwo._read.table import Table
from toptwo._report.document import Origin
from toptwo._utils.spelling import option
from toptwo._utils.text import counted, listed
from toptwo._utils.validation import (
    MAX_ASK,
    MAX_SAMPLES,
    check_fraction,
    check_integer,
    check_real,
    show,
)

from .checking import check_part
from .design import estimator_of
from .judge import judge
from .judged import Judged
from .next_batch import plan_next
from .options.declared import Options
from .options.spec import options_of_metrics, with_spec
from .outputs import check_outputs, save_outputs
from .result import Analysis
from .sources import Part, Source, paths_in, read_source, read_sources

_FOR_SAVED = {"epsilon", "json", "report", "plot", "require", "next", "min_share"}


def run_analysis(data: Any, given: Mapping[str, Any], command: str) -> Analysis:
    """Judge the data by checked options, and save any files that they ask for."""
    given = with_spec(given)
    options, paths = Options(**given), paths_in(data)
    if paths == [] and not options.arms:
        raise ValueError(f"Give some results, or {option('arms')} to plan a first batch.")
    if options.next is not None:
        check_integer(option("next"), options.next, 0, MAX_ASK)
    if options.min_share is not None:
        check_real(option("min_share"), options.min_share, "from 0 to 1", lambda x: 0 <= x <= 1)
        if options.next is None:
            raise ValueError(
                f"{option('min_share')} is a share of {option('next')}, so give that too."
            )
    check_outputs(options, paths or [])
    if paths and any(map(is_saved_experiment, paths)):
        verdicts, whole, values = [_of_saved(paths, given, command)], None, dict[str, Any]()
    elif options.metrics:
        verdicts, whole, values = _of_metrics(data, given, command)
    else:
        source = read_source(data, given)
        estimator_of(options := source.options, source.family)  # which checks the options
        verdicts, whole = _of_source(source, command)
        values = dict(source.values)
    analysis = Analysis(verdicts, options, whole, values)
    save_outputs(analysis, verdicts[0], options)
    return analysis


def _with_plan(judged: Judged, options: Options) -> Judged:
    if options.next is not None:
        plan = plan_next(judged.estimator, options.next, options.min_share or 0.0)
        judged.origin = replace(judged.origin, plan=plan)
    return judged


def _of_saved(paths: list[str], given: Mapping[str, Any], command: str) -> Judged:
    if len(paths) > 1:
        raise ValueError("A saved experiment is reported on alone, so give just that file.")
    if extra := given.keys() - _FOR_SAVED:
        raise ValueError(
            "A saved experiment keeps the settings that it began with, so leave out "
            f"{option(min(extra))}."
        )
    (path,), estimator = paths, load(paths[0])
    if not hasattr(estimator, "arms_"):
        raise ValueError(f"{path} was saved before its experiment started, so it has no results.")
    if "epsilon" in given:
        raise_epsilon(estimator, given["epsilon"])
    judged = Judged(
        estimator, Origin(sources=[f"The experiment saved in {path}."], command=command)
    )
    estimator.set_params(max_samples=MAX_SAMPLES, budget=None)  # for the plan, and only in memory
    return _with_plan(judged, Options(**given))


def _of_part(source: Source, part: Part, table: Table, options: Options, command: str) -> Judged:
    named_by = option("arms") if options.arms else source.name
    labels = check_arms(source.request.arms or table.labels, named_by)
    if source.tool is not None and len(labels) < 2 and options.beat is None:
        raise ValueError(
            f"This output of {source.tool.preset.name} has one arm, {show(labels[0])}. Give "
            f"another file to compare it with, or a value to beat with {option('beat')}."
        )
    estimator = judge(table, options, source.family, labels)
    check_part(estimator._started(), source, part, table, options)
    origin = source.origin(table, command)
    is_open = not (estimator.stopped_ or estimator._started().withheld)
    if table.summaries is not None and table.is_typed and is_open:
        exact = replace(table, summaries=table.summaries.exact())
        is_held = judge(exact, options, source.family, labels).stopped_
        origin = replace(origin, is_held_by_rounding=is_held)
    return _with_plan(Judged(estimator, origin, table, part.group), options)


def _of_metrics(
    data: Any, given: Mapping[str, Any], command: str
) -> tuple[list[Judged], Origin, dict[str, Any]]:
    """Return a verdict for each metric, what is said of them all, and the labels' own values."""
    check_fraction("delta", given.get("delta", 0.5))
    for name in sorted(given.keys() & {"by", "next", "plot"}):
        raise ValueError(f"{option(name)} is for one metric. Judge each on its own.")
    metrics, verdicts, values = options_of_metrics(given), list[Judged](), dict[str, Any]()
    sources = read_sources(data, list(metrics.values()))
    for name in metrics:
        try:
            source = next(sources)
            estimator_of(source.options, source.family)  # which checks the options
            if source.options.versus:
                raise ValueError("the rows are votes, which are judged on their own.")
            if source.options.by:
                raise ValueError(f"there are several groups. Choose one with {option('where')}.")
            verdicts += _of_source(source, command)[0]
        except ValueError as error:
            raise ValueError(f"In the metric {show(name)}: {error}") from None
        verdicts[-1].group, values = {"metric": name}, values | dict(source.values)
    origins = {each.group["metric"]: each.origin for each in verdicts}
    whole = replace(
        verdicts[0].origin,
        sources=[verdicts[0].origin.sources[0]],
        left_out=[
            f"{name}: {remark}" for name, each in origins.items() for remark in each.left_out
        ],
    )
    return verdicts, whole, values


def _of_source(source: Source, command: str) -> tuple[list[Judged], Origin | None]:
    """Return the verdicts, and if they are those of groups, what is said of them all."""
    options = source.options
    tables = [(part, part.table(source.request, source.family)) for part in source.parts]
    if not options.by:
        return [_of_part(source, *tables[0], options, command)], None
    for name in options.chosen(["next", "plot"]):
        raise ValueError(
            f"{option(name)} is for one verdict. Choose a group with {option('where')}, or save a "
            f"{option('report')}."
        )
    least = 1 if options.beat is not None else (options.top or 1) + 1
    needed = set() if options.control is None else {options.control}
    usable, uncompared = [], []
    for part, table in tables:
        if len(table.labels) >= least and needed <= set(table.labels):
            usable.append((part, table))
        else:
            uncompared.append(" / ".join(part.group.values()))
    lack = "the control and another arm" if needed else "enough arms to compare"
    if not usable:
        arms = list(dict.fromkeys(label for _, table in tables for label in table.labels))
        raise ValueError(
            f"No group has {lack}. The groups are {show(uncompared)}, and the arms {show(arms)}."
        )
    delta = check_fraction("delta", estimator_of(options, source.family).delta)
    each = replace(options, delta=delta / len(usable))
    whole = source.origin(Table(), command)
    left_out = list(whole.left_out)
    if n_skipped := sum(table.n_skipped for _, table in usable):
        left_out.append(f"Left out {counted(n_skipped, 'row')} with no result.")
    left_out += dict.fromkeys(
        remark for _, table in usable for remark in table.left_out[bool(table.n_skipped) :]
    )
    if uncompared:
        left_out.append(
            f"These groups are left out, since they do not have {lack}: {listed(uncompared)}."
        )
    whole = replace(whole, left_out=left_out, uncompared=[*whole.uncompared, *uncompared])
    return [_of_part(source, part, table, each, command) for part, table in usable], whole
