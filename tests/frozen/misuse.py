"""Bad use of each estimator: the refusal, and that it leaves the experiment as it was."""

from functools import partial
from pathlib import Path

from live import ARMS, RACES, Trial
from tables import table_of

import toptwo
from toptwo import envs, families, goals

KINDS = "toptwo", "lucb", "sequential", "paired", "finite", "periods", "votes"
PARAMETERS = {
    "large delta": {"delta": 2},
    "negative epsilon": {"epsilon": -1},
    "unknown direction": {"direction": "up"},
    "family as text": {"family": "normal"},
    "poisson": {"family": families.Poisson()},
    "unknown control": {"goal": goals.BeatControl("Z")},
    "top of all": {"goal": goals.TopK(3)},
    "value": {"goal": goals.BeatValue(0.5)},
    "cheapest without prices": {"goal": goals.Cheapest(0.1)},
    "too few prices": {"prices": {"A": 1}},
    "unknown doubt": {"trust": "luck"},
    "no samples": {"max_samples": 0},
}


def tell(trial, arm, result):
    if trial.kind == "periods":
        trial.estimator.partial_fit(["B", arm], [1, result])
    elif trial.kind in RACES:
        trial.estimator.tell(arm, 399, result)
    else:
        trial.estimator.tell(arm, *["B"] * (trial.kind == "votes"), result)


def parameters(trial):
    for label, given in PARAMETERS.items():
        with trial.steps.step(label):
            trial.start(**given)


def calls(trial):
    trial.make()
    trial.note("not started")
    estimator = trial.start(epsilon=0.02)
    trial.note("no results")
    trial.go_on("begun", 1)
    attempts = {
        "unknown arm": lambda: tell(trial, "Z", 1),
        "out of bounds": lambda: tell(trial, "A", 7),
        "not a number": lambda: tell(trial, "A", float("nan")),
        "text": lambda: tell(trial, "A", "good"),
        "unknown reference": lambda: estimator.difference_intervals("Z"),
        "unknown parameter": lambda: estimator.set_params(speed=1),
        "report's suffix": lambda: estimator.report().save("report.pdf"),
        "repeated arms": lambda: trial.make().start(["A", "A"], *[9] * (trial.kind in RACES)),
    }
    if hasattr(estimator, "ask"):
        attempts["negative batch"] = lambda: estimator.ask(-1)
        attempts["not an environment"] = lambda: trial.make().fit_stream(ARMS)
        attempts["independent arms"] = lambda: trial.make().fit_stream(envs.BernoulliArms([0, 1]))
    if hasattr(estimator, "add_arms"):
        attempts["no room for an arm"] = lambda: estimator.add_arms(["D"])
        attempts["retired without a limit"] = lambda: estimator.retire("A")
        attempts["unequal lengths"] = lambda: estimator.tell(ARMS, [1, 0])
    for label, attempt in attempts.items():
        with trial.steps.step(label):
            attempt()
        trial.estimator = estimator
    trial.go_on("to the end")
    with trial.steps.step("asked after the end") as results:
        results["asked"] = trial.ask(1)


def doubted_fit(trust, steps, rng):
    rows, _ = table_of(rng, "rows", [], "sigma", 3, "marginal")
    trial = Trial("toptwo", "sigma", "best", steps, rng)
    trial.make(family=families.Gaussian(1), trust=trust).fit(rows["arm"], rows["reward"])
    trial.note("fitted")
    trial.go_on("went on", 5)


def wrong_split(kind, steps, rng):
    trial = Trial(kind, "bernoulli", "best", steps, rng)
    trial.start(split={"A": 8, "B": 1, "C": 1})
    trial.tell(ARMS * 100)
    trial.note("told")


def damaged_file(steps, rng):
    Path("trial.toptwo").write_text("not an experiment")
    with steps.step("load"):
        toptwo.load("trial.toptwo")


def run(use, kind, steps, rng):
    use(Trial(kind, "bernoulli", "best", steps, rng))


def cases():
    for kind in KINDS:
        for use in parameters, calls:
            yield f"live {kind} misuse {use.__name__}", partial(run, use, kind)
    for kind in "sequential", "periods":
        yield f"live {kind} misuse split", partial(wrong_split, kind)
    yield "live toptwo misuse sigma", partial(doubted_fit, ())
    yield "live toptwo misuse sigma trusted", partial(doubted_fit, "family")
    yield "live misuse load", damaged_file
