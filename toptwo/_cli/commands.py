"""`toptwo run` and `toptwo analyze`."""

from __future__ import annotations

import sys
import warnings
from argparse import Namespace
from dataclasses import replace
from typing import Any

from toptwo._engine.errors import UndecidedWarning
from toptwo._engine.evidence.families import _Family
from toptwo._engine.labels import check_arms
from toptwo._envs.independent import EmpiricalArms
from toptwo._envs.synthetic import synthetic_crops
from toptwo._identifiers.estimator import Estimator, experiment_of
from toptwo._io.tables import read_table
from toptwo._io.tables.fitting import check_reading, fit_table, verdict
from toptwo._io.tables.request import Request
from toptwo._io.tables.validator import Table
from toptwo._utils.validation import MAX_ASK, check_integer, check_real

from .figure import check_image_path, save_figure
from .options import make_estimator, make_family, make_identifier, make_request
from .outcome import Outcome
from .planning import plan_next
from .report import note, report


def run(options: Namespace) -> int:
    """Identify the best arm by resampling."""
    check_image_path(options.plot)
    request, table = make_request(options), Table()
    if not options.files:
        if options.bounds or options.sigma is not None or options.family != "bounded":
            raise ValueError("--bounds, --family and --sigma describe a FILE, and none was given.")
        env = synthetic_crops()
        identifier = make_identifier(options, env.family)
        source = "Synthetic crop instance: made-up yields in kg/ha, by sowing date."
    else:
        if request.kind in ("mean", "sum"):
            raise ValueError(
                "run resamples single results, which means and sums do not give. To judge such a "
                "table, use toptwo analyze."
            )
        family = make_family(options, request)
        identifier = make_identifier(options, family)
        table = _read(options, request, identifier, family)
        env = EmpiricalArms._from_distributions(table.labels, table.distributions(), family)
        source = f"Resampling {_names(options.files)}: the best arm is the best in that table."

    status = 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UndecidedWarning)  # the report says so
        try:
            identifier.fit_stream(env, progress=sys.stderr.isatty(), trace=bool(options.plot))
        except KeyboardInterrupt:
            if not hasattr(identifier, "stopped_"):
                raise
            status = 130
            note("Interrupted. These are the results so far.")
    outcome = Outcome(identifier, source, table, synthetic=not options.files)
    print(outcome.as_json() if options.json else report(outcome))
    if options.plot:
        distributions = dict(zip(env.arms, env._distributions(), strict=True))
        save_figure(options.plot, identifier, distributions, source)
    return status


def analyze(options: Namespace) -> int:
    """Test the rule once on a whole table, and plan the next samples."""
    if not options.files and not options.arms:
        raise ValueError("Give a FILE of results, or --arms to plan a first batch.")
    if options.next is not None:
        check_integer("--next", options.next, 0, MAX_ASK)
    if options.min_share is not None:
        check_real("--min-share", options.min_share, "from 0 to 1", lambda share: 0 <= share <= 1)
        if options.next is None:
            raise ValueError("--min-share is a share of --next, so give that too.")
    check_image_path(options.plot)
    request = make_request(options)
    named = check_arms(request.arms, "--arms") if request.arms else None
    family = make_family(options, request)
    estimator = make_estimator(options, family)
    table = _read(options, request, estimator, family) if options.files else Table()
    labels = named or check_arms(table.labels, _names(options.files))
    fit_table(estimator, table, labels)
    experiment_of(estimator).warn()

    source = f"Results in {_names(options.files)}." if options.files else "No results yet."
    outcome = Outcome(estimator, source, table)
    if options.next is not None:
        outcome.plan = plan_next(estimator, options.next, options.min_share or 0.0)
    if table.summaries is not None and not estimator.stopped_:
        exact = replace(table, summaries=table.summaries.exact())
        outcome.withheld_by_rounding = verdict(estimator, exact)[0] is not None
    print(outcome.as_json() if options.json else report(outcome))
    if options.plot:
        tallies = table.distributions() if table.summaries is None else []
        save_figure(options.plot, estimator, dict(zip(table.labels, tallies, strict=False)), source)
    return 0


def _names(files: list[str]) -> str:
    names = ["standard input" if name == "-" else name for name in files]
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more files"


def _read(
    options: Namespace, request: Request, estimator: Estimator[Any], family: _Family
) -> Table:
    table = read_table(options.files, request, family)
    check_reading(estimator, table, request)
    if table.n_skipped:
        note(table.skipped_report)
    return table
