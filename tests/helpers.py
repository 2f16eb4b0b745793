"""Instances and shortcuts that several test modules use."""

import copy
import math
import pkgutil
import warnings

import numpy as np

from toptwo import (
    DKMIdentifier,
    FixedAllocationIdentifier,
    LUCBIdentifier,
    PairedRace,
    PreferenceRace,
    SequentialTest,
    TopTwoIdentifier,
    TrackAndStopIdentifier,
    UniformIdentifier,
)
from toptwo.envs import BernoulliArms, EmpiricalArms, ExponentialArms, GaussianArms, PoissonArms

# The private Python names that tests reach, since no public name does the same job. They are looked
# up when a test asks for them, so a module that moves needs only a new line here.
PRIVATE = {
    # Tests lower these limits or replace these functions.
    "FETCHED_AS_ROWS": "_read.engines.FETCHED_AS_ROWS",
    "FIRST_PAUSE": "_running.driver._FIRST_PAUSE",
    "HEADER_SEARCH": "_read.tables.readers.delimited.HEADER_SEARCH",
    "LARGEST_JSON": "_read.tables.readers.records.LARGEST_JSON",
    "LARGEST_MEMBER": "_read.tables.tools.inspect_archive.LARGEST_MEMBER",
    "LARGEST_WORKBOOK": "_read.tables.readers.workbook.LARGEST_WORKBOOK",
    "MOST_FETCHED": "_read.engines.MOST_FETCHED",
    "MOST_TALLIED": "_read.aggregates.MOST_TALLIED",
    "QUIET_SECONDS": "_utils.progress._QUIET_SECONDS",
    "REDRAW_SECONDS": "_utils.progress._REDRAW_SECONDS",
    "STRETCH": "_read.tables.readers.delimited.STRETCH",
    "WORTH_ARROW": "_read.tables.readers.delimited.WORTH_ARROW",
    "Command": "_integrations.timing.commands.Command",
    "LogThreshold": "_model.families.thresholds.LogThreshold",
    "delimited": "_read.tables.readers.delimited",
    "each_run": "_study.simulation.each_run",
    "forecast": "_experiment.verdict.verdict.forecast",
    "judge": "_analysis.judging.judge",
    "mixture": "_model.families.thresholds.mixture",
    # References compute the evidence again from the same bets.
    "BOUNDED_BETS": "_model.families.bets.BOUNDED_BETS",
    "PERIOD_BETS": "_model.families.bets.PERIOD_BETS",
    "VOTE_BETS": "_model.families.bets.VOTE_BETS",
    "race_bets": "_model.families.bets.race_bets",
    # Tests look at what these parts return, of which a user sees too little.
    "Crossing": "_utils.bisection.Crossing",
    "DECLARED": "_analysis.options.declared.DECLARED",
    "PERCENT": "_report.numbers.PERCENT",
    "Request": "_read.tables.request.Request",
    "Residuals": "_checks.variation.Residuals",
    "Workers": "_running.driver.Workers",
    "apart_in_pairs": "_experiment.verdict.ranks._apart_in_pairs",
    "chance_of_variation": "_checks.variation.chance_of_variation",
    "charts": "_report.charts",
    "experiment_of": "_estimators.estimator.experiment_of",
    "given_options": "_cli.arguments.given_options",
    "last_rejected": "_utils.bisection.last_rejected",
    "make_parser": "_cli.arguments.make_parser",
    "read_inspect_archive": "_read.tables.tools.inspect_archive.read_inspect_archive",
    "read_table": "_read.rows.read_table",
    "streams_of_runs": "_study.streams.streams_of_runs",
    "verdict_of": "_estimators.estimator.verdict_of",
}


def private(name):
    """Return one of the private objects above."""
    return pkgutil.resolve_name("toptwo." + PRIVATE[name])


def patch_private(monkeypatch, **values):
    """Replace some of the private objects above until the test ends."""
    for name, value in values.items():
        monkeypatch.setattr("toptwo." + PRIVATE[name], value)


def lower_threshold(monkeypatch, *, to=None, by=None):
    """Break the guarantee, so that a statistical test can show that it would notice.

    Either every threshold becomes the constant `to`, or the mixture rule's falls `by` so many nats.
    """
    if by is None:
        low = private("LogThreshold")(to)
        patch_private(monkeypatch, LogThreshold=lambda *_, **__: low)
    else:
        mixture, factor = private("mixture"), math.exp(by)
        patch_private(
            monkeypatch, mixture=lambda delta, n_claims: mixture(factor * delta, n_claims)
        )


def comparer_of(estimator):
    """Return the private state behind an estimator, which holds the objects of the core."""
    return private("experiment_of")(estimator).comparer


LOG = "arm,reward\n" + "a,1\na,4\nb,3\nb,5\nc,0\n" * 12

_rng = np.random.default_rng(0)

# Three arms each: "b" has the highest mean and "c" the lowest.
ENVS = {
    "bounded": EmpiricalArms(
        {
            label: 10 * _rng.beta(shape, 2, 200) - 3
            for label, shape in {"a": 1.5, "b": 3, "c": 0.6}.items()
        },
        bounds=(-3, 7),
    ),
    "bernoulli": BernoulliArms({"a": 0.5, "b": 0.75, "c": 0.25}),
    "gaussian": GaussianArms({"a": 0.0, "b": 0.7, "c": -0.6}, sigma={"a": 1, "b": 1.5, "c": 0.5}),
    "poisson": PoissonArms({"a": 3, "b": 4.2, "c": 2}),
    "exponential": ExponentialArms({"a": 2, "b": 3.5, "c": 1.1}),
}

# "a" and "b" share the highest mean.
TIED = {
    "bounded": EmpiricalArms({"a": [0.2, 0.6], "b": [0.4], "c": [0, 0.1]}),
    "bernoulli": BernoulliArms({"a": 0.6, "b": 0.6, "c": 0.1}),
    "gaussian": GaussianArms({"a": 1, "b": 1, "c": 0}, 0.5),
    "poisson": PoissonArms({"a": 1, "b": 1, "c": 0}),
    "exponential": ExponentialArms({"a": 1, "b": 1, "c": 0.1}),
}

IDENTIFIERS = {
    **{
        f"{leader}-{challenger}": TopTwoIdentifier(leader, challenger)
        for leader in ("EB", "TS")
        for challenger in ("TCI", "TC", "RS")
    },
    "ids": TopTwoIdentifier(beta="ids"),
    "forced": TopTwoIdentifier("EB", "TC", forced_exploration=0.5),
    "uniform": UniformIdentifier(),
    "fixed": FixedAllocationIdentifier({"a": 2, "b": 2, "c": 1}),
    "kinf-lucb": LUCBIdentifier(),
    "kl-lucb": LUCBIdentifier("kl"),
    "dkm": DKMIdentifier(),
    "track-and-stop": TrackAndStopIdentifier(),
}

# Values in [0, 1] and their counts.
AWKWARD = {
    "one value": ([0.62], [1]),
    "constant": ([0.4], [50]),
    "all zero": ([0.0], [7]),
    "all one": ([1.0], [4]),
    "spread": (_rng.random(40), np.ones(40)),
    "few": (_rng.random(5), np.ones(5)),
    "piled at both bounds": (_rng.beta(0.05, 0.05, 30), np.ones(30)),
    "piled at the top": (np.append(1, _rng.random(20)), np.append(300, np.ones(20))),
    "99% zeros": (np.append(0, _rng.random(20)), np.append(1980, np.ones(20))),
    "very narrow": (0.5 + 1e-7 * _rng.normal(size=25), np.ones(25)),
    "tiny": (10 ** _rng.uniform(-25, -3, 25), np.ones(25)),
    "huge counts": (_rng.random(20), _rng.integers(10**5, 10**7, 20)),
    "huge and narrow": (0.55 + 1e-5 * _rng.normal(size=18), _rng.integers(10**5, 10**7, 18)),
}


def make(name, **params):
    """Return a new identifier of one of the kinds above."""
    return copy.deepcopy(IDENTIFIERS[name]).set_params(**{"random_state": 0} | params)


def order_of_items(n_items, random_state):
    """Return the order in which a paired race with this seed takes its items."""
    pairs = PairedRace(random_state=random_state).start(2, n_items).ask(2 * n_items)
    return [item for _, item in pairs[::2]]


def run_to_cap(identifier, env, max_samples, **kwargs):
    """Run for at most this many samples, without the warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Reached max_samples")
        return identifier.set_params(max_samples=max_samples).fit_stream(env, **kwargs)


def never(n, delta, n_arms):
    """Be a threshold that no run reaches."""
    return 1e300


def fit_columns(columns, counts=None, cls=SequentialTest, **params):
    """Fit arm i to the ith column of rewards."""
    labels = np.repeat(np.arange(len(columns)), [len(column) for column in columns])
    repeats = None if counts is None else np.concatenate(counts)
    estimator = cls(trust=["family", "repeated_units", "summaries"], **params)  # made-up columns
    return estimator.fit(labels, np.concatenate(columns), arms=len(columns), repeats=repeats)


def draw(env, arm, n, rng):
    """Return n rewards of one arm."""
    return np.array([env.pull(arm, rng) for _ in range(n)])


def play(identifier, env, n_rounds, seed=1):
    """Ask and tell one at a time, and return the arms asked for."""
    rng, asked = np.random.default_rng(seed), []
    while len(asked) < n_rounds and not identifier.stopped_:
        asked.append(identifier.ask())
        identifier.tell(asked[-1], env.pull(asked[-1], rng))
    return asked


def observable(identifier):
    """Return all that a user can read, in a form that compares with ==."""
    return {
        "arms": identifier.arms_,
        "counts": identifier.counts_.tolist(),
        "pending": identifier.pending_.tolist(),
        "means": np.nan_to_num(identifier.means_).round(12).tolist(),
        **verdict(identifier),
    }


def verdict(identifier):
    """Return the verdict and its evidence, in a form that compares with ==."""
    is_of_votes = isinstance(identifier, PreferenceRace)
    bounds = identifier.difference_intervals() if is_of_votes else identifier.confidence_intervals()
    return {
        "best": identifier.best_arm_,
        "stopped": identifier.stopped_,
        "statistic": round(identifier.statistic_, 7),
        "threshold": identifier.threshold_,
        "p": round(identifier.p_value_, 7),
        "candidates": sorted(identifier.candidates_),
        "intervals": sorted(bounds.round(6).tolist()),
    }
