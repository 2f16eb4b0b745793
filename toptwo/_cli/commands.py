"""`toptwo run` and `toptwo analyze`."""

from __future__ import annotations

import sys
import warnings
from argparse import Namespace
from collections import Counter

from toptwo._engine.errors import UndecidedWarning
from toptwo._engine.families import _FAMILIES, Bernoulli, Bounded, Gaussian, _Family
from toptwo._engine.labels import Label, check_arms
from toptwo._envs.independent import EmpiricalArms
from toptwo._envs.synthetic import synthetic_crops
from toptwo._identifiers.top_two import TopTwoIdentifier
from toptwo._io.tables import read_table
from toptwo._io.tables.cells import key
from toptwo._io.tables.fitting import check_reading, fit_table, verdict
from toptwo._io.tables.request import ROLES, Request
from toptwo._io.tables.validator import Table
from toptwo._utils.validation import MAX_ASK, MAX_SAMPLES, check_integer

from .figure import check_image_path, save_figure
from .report import Report, note


def run(options: Namespace) -> int:
    """Identify the best arm by resampling."""
    check_image_path(options.plot)
    request, table = _request(options), Table()
    if not options.files:
        if options.bounds or options.sigma is not None or options.family != "bounded":
            raise ValueError("--bounds, --family and --sigma describe a FILE, and none was given.")
        env = synthetic_crops()
        identifier = _identifier(options, env.family, options.max_samples)
        source = "Synthetic crop instance: made-up yields in kg/ha, by sowing date."
    else:
        if request.kind in ("mean", "sum"):
            raise ValueError(
                "run resamples single results, which means and sums do not give. To judge such a "
                "table, use toptwo analyze."
            )
        family = _family(options, request)
        identifier = _identifier(options, family, options.max_samples)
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
    Report(identifier, source, table, synthetic=not options.files).print(options.json)
    if options.plot:
        save_figure(options.plot, identifier, env.arms, env._distributions(), source)
    return status


def analyze(options: Namespace) -> int:
    """Test the rule once on a whole table, and plan the next samples."""
    if not options.files and not options.arms:
        raise ValueError("Give a FILE of results, or --arms to plan a first batch.")
    if options.next is not None:
        check_integer("--next", options.next, 0, MAX_ASK)
    check_image_path(options.plot)
    request = _request(options)
    named = check_arms(request.arms, "--arms") if request.arms else None
    family = _family(options, request)
    identifier = _identifier(options, family, MAX_SAMPLES)
    table = _read(options, request, identifier, family) if options.files else Table()
    labels = named or check_arms(table.labels, _names(options.files))
    fit_table(identifier, table, labels)

    plan: dict[Label, int] | None = None
    if options.next is not None:
        plan = {}
        if not identifier.stopped_:
            pulls = Counter(identifier.ask(options.next))
            plan = {label: pulls[label] for label in labels}
    source = f"Results in {_names(options.files)}." if options.files else "No results yet."
    report = Report(identifier, source, table, plan=plan)
    if table.summaries is not None and not identifier.stopped_:
        exact = Table(table.labels, summaries=table.summaries.exact())
        report.withheld_by_rounding = verdict(identifier, exact)[0] is not None
    report.print(options.json)
    if options.plot:
        distributions = table.distributions() if table.summaries is None else None
        save_figure(options.plot, identifier, table.labels, distributions, source)
    return 0


def _names(files: list[str]) -> str:
    names = ["standard input" if name == "-" else name for name in files]
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more files"


def _request(options: Namespace) -> Request:
    if options.no_count and options.count is not None:
        raise ValueError("Give either --count or --no-count, not both.")
    where: dict[str, list[str]] = {}
    for column, value in options.where:
        where.setdefault(key(column), []).append(value)
    return Request(
        {role: name for role in ROLES if (name := getattr(options, role)) is not None},
        options.arm,
        arms=options.arms,
        wide=options.wide,
        where=where,
        ignore_count=options.no_count,
        decimal=options.decimal,
        sheet=options.sheet,
        encoding=options.encoding,
        command=options.command,
    )


def _family(options: Namespace, request: Request) -> _Family:
    if request.kind == "successes":
        if options.family not in ("bounded", "bernoulli") or options.sigma is not None:
            raise ValueError("Successes are rewards of 0 or 1, so leave out --family and --sigma.")
        if options.bounds not in (None, [0, 1]):
            note("--successes has no use for --bounds: each result is 0 or 1.")
        return Bernoulli()
    if (options.sigma is not None) != (options.family == "gaussian"):
        raise ValueError(
            "--family gaussian and --sigma, the known standard deviation, go together."
        )
    if options.family != "bounded":
        if options.bounds:
            note(f"--family {options.family} has no use for --bounds.")
        return (
            Gaussian(options.sigma) if options.family == "gaussian" else _FAMILIES[options.family]()
        )
    if options.bounds:
        return Bounded(*options.bounds)
    if not options.files:
        return Bounded(0, 1 + 2 * abs(options.epsilon))  # with no rewards yet, any bounds will do
    raise ValueError(
        "--bounds LOW HIGH is needed: bounds that no single result can cross. They are never "
        "guessed from the data, since that would void the guarantee. Counts of successes need "
        "none: see --successes and --trials."
    )


def _read(
    options: Namespace, request: Request, identifier: TopTwoIdentifier, family: _Family
) -> Table:
    table = read_table(options.files, request, family)
    check_reading(identifier, table, request)
    if table.n_skipped:
        note(table.skipped_report)
    return table


def _identifier(options: Namespace, family: _Family | None, max_samples: int) -> TopTwoIdentifier:
    return TopTwoIdentifier(
        options.leader,
        options.challenger,
        beta=options.beta,
        delta=options.delta,
        epsilon=options.epsilon,
        family=family,
        stopping=options.stopping,
        direction="minimize" if options.minimize else "maximize",
        max_samples=max_samples,
        random_state=options.seed,
    )
