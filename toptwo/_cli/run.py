"""`toptwo run`."""

from __future__ import annotations

import sys
from argparse import Namespace
from dataclasses import replace

from toptwo._envs.independent import EmpiricalArms, from_tallies
from toptwo._envs.synthetic import synthetic_crops
from toptwo._io.tables.fitting import check_reading
from toptwo._io.tables.validator import Table
from toptwo._report.document import Origin

from .figure import save_figure
from .options import given, make_identifier, make_request
from .outcome import Outcome
from .output import check_outputs, deliver, note
from .reading import file_names, mean_costs, read


def main(options: Namespace) -> int:
    """Identify the best arm by resampling."""
    check_outputs(options, options.files)
    env: EmpiricalArms
    if make_request(options).kind in ("mean", "sum") and options.files:
        raise ValueError(
            "run resamples single results, which means and sums do not give. To judge such a "
            "table, use toptwo analyze."
        )
    if not options.files:
        is_bounded = options.family in (None, "bounded")
        if given(options, ["bounds", "sigma", "clip", "quantile"]) or not is_bounded:
            raise ValueError(
                "--bounds, --family, --quantile and --sigma describe a FILE, and none was given."
            )
        env, table = synthetic_crops(), Table()
        assert env.family is not None
        identifier = make_identifier(options, env.family)
        source = "Synthetic crop instance: made-up yields in kg/ha, by sowing date."
        context = Origin(command=options.typed)
    else:
        reading = read(options)
        if reading.request.by:
            raise ValueError(
                "These files hold several comparisons. Choose one with --where, or use toptwo "
                "analyze."
            )
        identifier, table = make_identifier(options, reading.family), reading.tables[0][1]
        if identifier.prices is None:
            prices = mean_costs(table)  # which are exact, since the table is the whole truth here
            identifier.set_params(prices=prices and dict(prices))
        check_reading(identifier, table, reading.request)
        env = from_tallies(table.labels, table.distributions(), reading.family)
        source = f"Resampling {file_names(options.files)}: the best arm is the best in that table."
        context = reading.context(table, options.typed)

    status = 0
    try:
        identifier.fit_stream(env, progress=sys.stderr.isatty(), trace=bool(options.plot))
    except KeyboardInterrupt:
        if not hasattr(identifier, "stopped_"):
            raise
        status = 130
        note("Interrupted. These are the results so far.")
    context = replace(
        context, preface=[*context.preface, source], how_to_get_more="", can_judge_again=False
    )
    outcome = Outcome(identifier, context, table, is_synthetic=not options.files)
    deliver(options, [outcome])
    if options.plot:
        save_figure(options.plot, outcome, env, source)
    return status
