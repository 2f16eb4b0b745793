"""`toptwo analyze`."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from typing import Any

from toptwo._engine.labels import check_arms
from toptwo._identifiers.estimator import Estimator, raise_epsilon
from toptwo._io.loading import is_saved_experiment, load
from toptwo._io.tables.fitting import check_reading, fit_table, verdict
from toptwo._io.tables.validator import Table
from toptwo._report.document import Origin
from toptwo._study.next_batch import plan_next
from toptwo._utils.text import counted, listed
from toptwo._utils.validation import (
    MAX_ASK,
    MAX_SAMPLES,
    check_fraction,
    check_integer,
    check_real,
    show,
)

from .figure import save_figure
from .options import given, make_estimator
from .outcome import Outcome
from .output import check_outputs, deliver, note
from .reading import Reading, file_names, mean_costs, read

_FOR_SAVED = {"epsilon", "json", "report", "plot", "require", "next", "min_share"}


def main(options: Namespace) -> int:
    """Test the rule once on all the results, and plan the next samples."""
    if not options.files and not options.arms:
        raise ValueError(
            "Give a FILE of results before the flags, or --arms to plan a first batch."
        )
    if options.next is not None:
        check_integer("--next", options.next, 0, MAX_ASK)
    if options.min_share is not None:
        check_real("--min-share", options.min_share, "from 0 to 1", lambda share: 0 <= share <= 1)
        if options.next is None:
            raise ValueError("--min-share is a share of --next, so give that too.")
    check_outputs(options, options.files)
    if any(map(is_saved_experiment, options.files)):
        outcome = _saved(options)
    else:
        reading = read(options)
        template = make_estimator(options, reading.family)
        if reading.request.by:
            return _by_group(options, reading, template)
        outcome = _judge(options, reading, template, reading.tables[0][1])
    status = deliver(options, [outcome])
    if options.plot:
        save_figure(options.plot, outcome, None, outcome.origin.sources[0])
    return status


def _with_plan(options: Namespace, outcome: Outcome) -> Outcome:
    if options.next is not None:
        plan = plan_next(outcome.estimator, options.next, options.min_share or 0.0)
        outcome.origin = replace(outcome.origin, plan=plan)
    return outcome


def _saved(options: Namespace) -> Outcome:
    if len(options.files) > 1:
        raise ValueError("A saved experiment is reported on alone, so give just that file.")
    if extra := sorted(given(options).keys() - _FOR_SAVED):
        raise ValueError(
            f"A saved experiment keeps the settings that it began with, so leave out "
            f"--{extra[0].replace('_', '-')}."
        )
    (path,), estimator = options.files, load(options.files[0])
    if not hasattr(estimator, "arms_"):
        raise ValueError(f"{path} was saved before its experiment started, so it has no results.")
    if options.epsilon is not None:
        raise_epsilon(estimator, options.epsilon)
    outcome = Outcome(
        estimator, Origin(sources=[f"The experiment saved in {path}."], command=options.typed)
    )
    estimator.set_params(max_samples=MAX_SAMPLES, budget=None)  # for --next, and only in memory
    return _with_plan(options, outcome)


def _judge(options: Namespace, reading: Reading, template: Estimator[Any], table: Table) -> Outcome:
    labels = check_arms(
        reading.request.arms or table.labels,
        "--arms" if options.arms else file_names(options.files),
    )
    if reading.tool is not None and len(labels) < 2 and options.beat is None:
        raise ValueError(
            f"This output of {reading.tool.preset.name} has one arm, {show(labels[0])}. Give "
            "another file to compare it with, or a value to beat with --beat."
        )
    own: dict[str, Any] = {} if template.prices is not None else {"prices": mean_costs(table)}
    estimator = type(template)(**template.get_params() | own)
    check_reading(estimator, table, reading.request)
    fit_table(estimator, table, labels)
    context = reading.context(table, options.typed)
    if table.summaries is not None and not estimator.stopped_:
        exact = replace(table, summaries=table.summaries.exact())
        context = replace(context, is_held_by_rounding=verdict(estimator, exact)[0] is not None)
    return _with_plan(options, Outcome(estimator, context, table))


def _by_group(options: Namespace, reading: Reading, template: Estimator[Any]) -> int:
    for flag in given(options, ["next", "plot"]):
        raise ValueError(
            f"--{flag} is for one verdict. Choose a group with --where, or save a --report."
        )
    least = 1 if options.beat is not None else (options.top or 1) + 1
    needed = {options.control.strip()} if options.control is not None else set()
    usable, left_out = [], []
    for group, table in reading.tables:
        if len(table.labels) >= least and needed <= set(table.labels):
            usable.append((group, table))
        else:
            left_out.append(" / ".join(group.values()))
    lack = "the control and another arm" if needed else "enough arms to compare"
    if not usable:
        arms = list(dict.fromkeys(label for _, table in reading.tables for label in table.labels))
        raise ValueError(
            f"No group has {lack}. The groups are {show(left_out)}, and the arms {show(arms)}."
        )
    template.set_params(delta=check_fraction("delta", template.delta) / len(usable))
    outcomes = []
    for group, table in usable:
        outcomes.append(outcome := _judge(options, reading, template, table))
        outcome.group = group
    whole = reading.context(Table(), options.typed)
    if n_skipped := sum(table.n_skipped for _, table in usable):
        remark = f"Left out {counted(n_skipped, 'row')} with no result."
        whole = replace(whole, left_out=[*whole.left_out, remark])
    if left_out:
        remark = f"These groups are left out, since they do not have {lack}: {listed(left_out)}."
        whole = replace(
            whole, left_out=[*whole.left_out, remark], uncompared=[*whole.uncompared, *left_out]
        )
        if options.json:
            note(remark)
    return deliver(options, outcomes, whole)
