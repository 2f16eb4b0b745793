"""`toptwo run` and `toptwo analyze`."""

from __future__ import annotations

import sys
import warnings
from argparse import Namespace
from collections import Counter

from toptwo._engine.batch import from_distributions
from toptwo._engine.errors import UndecidedWarning
from toptwo._engine.families import _FAMILIES, Bounded, Gaussian, _Family
from toptwo._engine.labels import Label, check_arms
from toptwo._envs.independent import EmpiricalArms
from toptwo._envs.synthetic import synthetic_crops
from toptwo._identifiers.top_two import TopTwoIdentifier
from toptwo._io.table import Columns, Table, clean_label, read_table
from toptwo._utils.text import printable
from toptwo._utils.validation import MAX_ASK, MAX_SAMPLES, check_integer, show

from .figure import check_image_path, save_figure
from .report import Report


def run(options: Namespace) -> int:
    """Identify the best arm by resampling."""
    check_image_path(options.plot)
    table = Table()
    if options.file is None:
        if options.bounds or options.sigma is not None or options.family != "bounded":
            raise ValueError("--bounds, --family and --sigma describe a FILE, and none was given.")
        env = synthetic_crops()
        source = "Synthetic crop instance: made-up yields in kg/ha, by sowing date."
    else:
        family = _family(options)
        table = _read(options, family)
        env = EmpiricalArms._from_distributions(table.labels, table.distributions, family)
        source = f"Resampling {options.file}: the best arm is the best in that file."

    identifier = _identifier(options, env.family, options.max_samples)
    status = 0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UndecidedWarning)  # the report says so
        try:
            identifier.fit_stream(env, progress=sys.stderr.isatty(), trace=bool(options.plot))
        except KeyboardInterrupt:
            if not hasattr(identifier, "stopped_"):
                raise
            status = 130
            _note("Interrupted. These are the results so far.")
    Report(identifier, source, table.n_skipped, synthetic=options.file is None).print(options.json)
    if options.plot:
        save_figure(options.plot, identifier, env.arms, env._distributions(), source)
    return status


def analyze(options: Namespace) -> int:
    """Test the rule once on a whole table, and plan the next samples."""
    if options.file is None and options.arms is None:
        raise ValueError("Give a FILE of results, or --arms to plan a first batch.")
    if options.next is not None:
        check_integer("--next", options.next, 0, MAX_ASK)
    check_image_path(options.plot)
    named = options.arms and list(map(clean_label, options.arms))
    family = _family(options)
    table = Table() if options.file is None else _read(options, family, named)
    labels = check_arms(named, "--arms") if named else check_arms(table.labels, options.file)
    if others := set(table.labels).difference(labels):
        raise ValueError(
            f"{options.file} has the arm {show(others.pop())}, which --arms does not name."
        )

    identifier = _identifier(options, family, MAX_SAMPLES)
    if table.labels:
        batch = from_distributions(table.distributions)
        rows = [table.labels[arm] for arm in batch.arms.tolist()]
        identifier.fit(rows, batch.rewards, arms=labels, repeats=batch.counts)
    else:
        identifier.start(labels)

    plan: dict[Label, int] | None = None
    if options.next is not None:
        plan = {}
        if not identifier.stopped_:
            pulls = Counter(identifier.ask(options.next))
            plan = {label: pulls[label] for label in labels}
    source = "No results yet." if options.file is None else f"Results in {options.file}."
    Report(identifier, source, table.n_skipped, plan=plan).print(options.json)
    if options.plot:
        save_figure(options.plot, identifier, table.labels, table.distributions, source)
    return 0


def _note(message: str) -> None:
    print(f"toptwo: {printable(message)}", file=sys.stderr)


def _family(options: Namespace) -> _Family:
    if (options.sigma is not None) != (options.family == "gaussian"):
        raise ValueError(
            "--family gaussian and --sigma, the known standard deviation, go together."
        )
    if options.family != "bounded":
        if options.bounds:
            _note(f"--family {options.family} has no use for --bounds.")
        return (
            Gaussian(options.sigma) if options.family == "gaussian" else _FAMILIES[options.family]()
        )
    if options.bounds:
        return Bounded(*options.bounds)
    if options.file is None:
        return Bounded(0, 1 + 2 * abs(options.epsilon))  # with no rewards yet, any bounds will do
    raise ValueError(
        "--bounds LOW HIGH is needed: bounds that no reward can cross. They are never guessed "
        "from the data, since that would void the guarantee. For other rewards, see --family."
    )


def _read(options: Namespace, family: _Family, known_labels: list[str] | None = None) -> Table:
    columns = Columns(options.arm, options.reward, options.count)
    table = read_table(options.file, columns, family, options.encoding, known_labels or ())
    if table.n_skipped:
        _note(table.skipped_report())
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
