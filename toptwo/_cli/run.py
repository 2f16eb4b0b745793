"""`toptwo run`."""

from __future__ import annotations

import sys
from argparse import Namespace
from dataclasses import replace

from toptwo._analysis.inputs import read_input
from toptwo._analysis.judged import Judged
from toptwo._analysis.judging import mean_costs
from toptwo._analysis.options.declared import Options
from toptwo._analysis.outputs import check_outputs, save_outputs
from toptwo._analysis.question import parameters_of
from toptwo._analysis.result import Analysis
from toptwo._envs.independent import EmpiricalArms, from_tallies
from toptwo._envs.synthetic import synthetic_crops
from toptwo._estimators.estimator import experiment_of
from toptwo._estimators.top_two import TopTwoIdentifier
from toptwo._read.table import Table
from toptwo._report.document import Origin

from .arguments import given_options
from .output import deliver, note


def main(arguments: Namespace) -> int:
    """Run an identifier on results that are drawn from a table, or from made-up crop yields."""
    options = Options(**(given := given_options(arguments)))
    check_outputs(options, arguments.files)
    env: EmpiricalArms
    if not arguments.files:
        is_bounded = options.family in (None, "bounded")
        if options.chosen(["bounds", "sigma", "clip", "quantile"]) or not is_bounded:
            raise ValueError(
                "--bounds, --family, --quantile and --sigma describe a FILE, and none was given."
            )
        env, table, origin = synthetic_crops(), Table(), Origin(command=arguments.typed)
        about = "Synthetic crop instance: made-up yields in kg/ha, by sowing date."
    else:
        if options.chosen(["mean", "sum"]):
            raise ValueError(
                "toptwo run draws single results from the table, and a table of means or sums "
                "has none. To judge such a table, use toptwo analyze."
            )
        source = read_input(arguments.files, given, is_paired=False)
        if (options := source.options).by:
            raise ValueError(
                "These files hold several comparisons. Choose one with --where, or use toptwo "
                "analyze."
            )
        table = source.sources[0][1].table
        env = from_tallies(table.labels, table.distributions(), source.family)
        origin = source.origin(table, arguments.typed)
        about = f"Resampling {source.name}, so the verdict is only about that table."
    assert env.family is not None
    identifier = TopTwoIdentifier(**parameters_of(options, env.family)).set_params(
        random_state=options.seed, budget=arguments.budget, max_samples=arguments.max_samples
    )
    method = {
        name: getattr(arguments, name) for name in ("stopping", "leader", "challenger", "beta")
    }
    identifier.set_params(**{name: value for name, value in method.items() if value is not None})
    if arguments.max_samples is None:
        identifier.set_params(max_samples=TopTwoIdentifier.max_samples)
    if identifier.prices is None and (prices := mean_costs(table)) is not None:
        identifier.set_params(prices=dict(prices))  # exact, since the table is the whole truth

    status = 0
    try:
        identifier.fit_stream(env, progress=sys.stderr.isatty(), trace=bool(options.plot))
    except KeyboardInterrupt:
        if not hasattr(identifier, "stopped_"):
            raise
        status = 130
        note("Interrupted. These are the results so far.")
    origin = replace(
        origin,
        preface=[*origin.preface, about],
        how_to_get_more="",
        can_judge_again=False,
        is_all_in_command=False,
    )
    judged = Judged(
        experiment_of(identifier), origin, table, resampled=env, is_synthetic=not arguments.files
    )
    deliver(analysis := Analysis([judged], options), bool(arguments.json))
    save_outputs(analysis, judged, options)
    return status
