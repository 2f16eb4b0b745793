"""The steps of an analysis, for `analyze` and the command line alike."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from toptwo._model.parameters import SharedParameters
from toptwo._model.proofs import require_proof
from toptwo._read.table import Table
from toptwo._read.tables.tools.inspect_folders import with_folders_opened
from toptwo._report.document import Origin
from toptwo._report.several_metrics import METRIC
from toptwo._running.checkpoint import is_saved_experiment
from toptwo._utils.progress import counting, status_line
from toptwo._utils.spelling import InMetric, Keywords, current_spelling, option, spelt_as
from toptwo._utils.text import counted, listed
from toptwo._utils.validation import MAX_ASK, check_fraction, check_integer, check_real, show

from .inputs import Input, paths_in, read_input, read_inputs
from .judged import Judged
from .judging import judge_source
from .next_batch import plan_next
from .options.declared import Options
from .options.spec import options_of_metrics, shown_only, with_spec
from .outputs import check_outputs, save_outputs
from .result import Analysis

_FOR_SAVED = {"epsilon", "report", "plot", "require", "next", "min_share"}


@status_line("Analyzing")
def run_analysis(data: Any, given: Mapping[str, Any], command: str) -> Analysis:
    """Judge the data by checked options, and save any files that they ask for."""
    given = with_spec(given)
    options, paths = Options(**given), paths_in(data)
    if paths:
        data = paths = with_folders_opened(paths, given.keys() <= _FOR_SAVED)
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
        options = (found := read_input(data, given)).options
        verdicts, whole = _of_input(found, command)
        values = dict(found.values)
    analysis = Analysis(verdicts, options, whole, values)
    save_outputs(analysis, verdicts[0], options)
    return analysis


def _with_plan(judged: Judged, options: Options) -> Judged:
    if options.next is not None:
        judged.verdict.complete()  # work out its figures before planning changes the experiment
        plan = plan_next(judged.experiment, options.next, options.min_share or 0.0)
        judged.origin = replace(judged.origin, plan=plan)
    return judged


def _of_saved(paths: list[str], given: Mapping[str, Any], command: str) -> Judged:
    if len(paths) > 1:
        raise ValueError(
            "A saved experiment cannot be combined with other files, so give just that file."
        )
    require_proof({"saved", *given.keys() & {"final", "planned_end"}})
    if extra := given.keys() - _FOR_SAVED:
        raise ValueError(
            "A saved experiment keeps the settings that it began with, so leave out "
            f"{option(min(extra))}."
        )
    from toptwo._running.saved import SavedFile

    (path,) = paths
    if (experiment := SavedFile.read(path).experiment({})) is None:
        raise ValueError(f"{path} was saved before its experiment started, so it has no results.")
    if "epsilon" in given:
        experiment.raise_epsilon(given["epsilon"])
    origin = Origin(source=f"This is the experiment that was saved in {path}.", command=command)
    judged = Judged(experiment, origin)
    return _with_plan(judged, Options(**given))


def _of_metrics(
    data: Any, given: Mapping[str, Any], command: str
) -> tuple[list[Judged], Origin, dict[str, Any]]:
    """Judge each metric.

    Return the verdicts, the origin that they share, and the frame's own values for the labels.
    """
    check_fraction("delta", given.get("delta", 0.5))
    for name in sorted(given.keys() & {"next", "plot"}):
        raise ValueError(
            f"{option(name)} is for one metric. Analyze each metric on its own to use it."
        )
    metrics, verdicts, values = options_of_metrics(given), list[Judged](), dict[str, Any]()
    inputs, shown = read_inputs(data, list(metrics.values())), shown_only(given["metrics"])
    origins, spelling = dict[str, Origin](), current_spelling()
    for name in counting(list(metrics), "metric"):
        try:
            with spelt_as(InMetric() if type(spelling) is Keywords else spelling):
                found = next(inputs)
            if found.options.versus:
                raise ValueError("the rows are votes, which are judged on their own.")
            if METRIC in (found.options.by or ()):
                raise ValueError(f"a column for {option('by')} cannot be called {METRIC!r}.")
            own, of_groups = _of_input(found, command)
        except ValueError as error:
            raise ValueError(f"In the metric {show(name)}: {error}") from None
        for each in own:
            each.group, each.has_a_say = {**each.group, METRIC: name}, name not in shown
        verdicts, values = verdicts + own, values | dict(found.values)
        origins[name] = of_groups or own[0].origin
    places = {group: at for at, group in enumerate(dict.fromkeys(map(_of_rows, verdicts)))}
    verdicts.sort(key=lambda each: places[_of_rows(each)])
    lacking = [group for name in origins.keys() - shown for group in origins[name].uncompared]
    whole = replace(
        next(iter(origins.values())),
        left_out=[f"{name}: {remark}" for name, x in origins.items() for remark in x.left_out],
        uncompared=sorted(set(lacking)),
    )
    return verdicts, whole, values


def _of_rows(judged: Judged) -> tuple[str, ...]:
    return tuple(value for name, value in judged.group.items() if name != METRIC)


def _of_input(found: Input, command: str) -> tuple[list[Judged], Origin | None]:
    """Judge the data, or each group if `by` is given.

    Return the verdicts, and with `by`, the origin that the groups share.
    """
    options = found.options
    if not options.by:
        judged = judge_source(found, found.sources[0][1], options, command)
        return [_with_plan(judged, options)], None
    for name in options.chosen(["next", "plot"]):
        raise ValueError(
            f"{option(name)} is for one verdict, and {option('by')} gives several. Choose one "
            f"group with {option('where')}, or save a {option('report')} on them all."
        )
    least = 1 if options.beat is not None else (options.top or 1) + 1
    needed = set() if options.control is None else {options.control}
    usable, uncompared = [], []
    for group, own in found.sources:
        if len(own.table.labels) >= least and needed <= set(own.table.labels):
            usable.append((group, own))
        else:
            uncompared.append(" / ".join(group.values()))
    lack = "the control and another arm" if needed else "enough arms to compare"
    if not usable:
        arms = list(dict.fromkeys(x for _, own in found.sources for x in own.table.labels))
        raise ValueError(
            f"No group has {lack}. The groups are {show(uncompared)}, and the arms {show(arms)}."
        )
    delta = check_fraction(
        "delta", SharedParameters.delta if options.delta is None else options.delta
    )
    each = replace(options, delta=delta / len(usable))
    whole = found.origin(Table(), command)
    left_out = list(whole.left_out)
    if n_skipped := sum(own.table.n_skipped for _, own in usable):
        left_out.append(f"Left out {counted(n_skipped, 'row')} with no result.")
    left_out += dict.fromkeys(remark for _, own in usable for remark in own.table.remarks)
    if uncompared:
        left_out.append(
            f"These groups are left out, since they do not have {lack}: {listed(uncompared)}."
        )
    whole = replace(whole, left_out=left_out, uncompared=[*whole.uncompared, *uncompared])
    verdicts = [judge_source(found, own, each, command) for _, own in counting(usable, "group")]
    for judged, (group, _) in zip(verdicts, usable, strict=True):
        judged.group = group
    return verdicts, whole
