"""The calls of `analyze` on sound tables, and those of `plan`."""

import itertools
import random
from functools import partial

import numpy as np
from steps import saved_forms
from tables import DESIGNS, FAMILIES, ITEM_DESIGNS, SOURCES, goal_of, labels_of, scale_of, table_of

import toptwo

METRICS = "mean", "ratio", "weight", "covariate", "macro", "percent"
GOALS = "best", "top", "control", "beat", "cheapest"
N_SAMPLED = 600
# The words here name the options that the sample adds. `extra_options` gives their keywords.
EXTRAS = ["minimize", "epsilon", "by", "metrics", "next", "require", "delta", "arms", "where"]
EXTRAS += ["within", "expect", "split", "cost", "missing", "blanks", "trust", "repeats", "floor"]
EXTRAS += ["final", "early", "last"]


def analyze(steps, data, options, is_saved=False):
    with steps.step("analyze") as results:
        found = toptwo.analyze(data, **options)
        results |= {"json": found.to_dict(), "report": str(found)}
        if is_saved:
            results |= saved_forms(found.report())
            results["frame"] = found.to_frame().reset_index().to_dict("list")


def extra_options(rng, extra, columns, options, labels, scale):
    """Return the keywords for one more choice, and add any column that they name."""
    n_rows, labels = len(next(iter(columns.values()))), labels.tolist()
    if extra in ("by", "where"):
        # A unit, an item or a period must lie in one group.
        names = [name for name in ("user", "question", "day") if name in columns]
        places = columns[names[0]] if names else np.arange(n_rows)
        columns["land"] = np.array(["UK", "FR"])[places // len(labels) % 2]
    elif extra == "cost":
        columns["usd"] = rng.uniform(1, 2, n_rows).round(2)
        options.pop("prices", None)
    elif extra == "repeats":
        columns["times"] = rng.integers(1, 3, n_rows)
    elif extra in ("missing", "blanks") and "reward" in columns:
        columns["reward"] = np.where(rng.random(n_rows) < 0.05, np.nan, columns["reward"])
    return {
        "minimize": {"minimize": True},
        "epsilon": {"epsilon": 0.1 * scale},
        "by": {"by": "land"},
        "metrics": {"metrics": {"Gain": {}, "Guard": {"epsilon": 0.05 * scale}}},
        "next": {"next": 60},
        "require": {"require": labels[-1]},
        "delta": {"delta": 0.2},
        "arms": {"arms": [*labels, "NEW"]},
        "where": {"where": {"land": "UK"}},
        "within": {"within": 0.1 * scale},
        "expect": {"expect": (0.45 * scale, 0.55 * scale)},
        "split": {"split": dict.fromkeys(labels, 1)},
        "cost": {"cost": "usd"},
        "missing": {"missing": 0},
        "blanks": {},
        "trust": {"trust": ["gaps", "family"]},
        "repeats": {"repeats": "times"},
        "floor": {"next": 200, "min_share": 0.02},
        "final": {"final": True},
        "early": {"planned_end": True},
        "last": {"planned_end": True, "final": True},
    }[extra]


def analysis(design, metrics, family, goal, strength, n_arms, source, extras, steps, rng):
    columns, options = table_of(rng, design, metrics, family, n_arms, strength)
    labels, scale = labels_of(n_arms), scale_of(design, family)
    options |= goal_of(goal, labels, scale, "percent" in metrics)
    for extra in extras:
        options |= extra_options(rng, extra, columns, options, labels, scale)
    analyze(steps, SOURCES[source](columns), options, is_saved=rng.random() < 0.08)


def case_of(group, design, metrics, family, goal, strength, n_arms=3, source="mapping", extras=()):
    words = group, design, *metrics, family, goal, strength, f"{n_arms}-arms", source, *extras
    choices = design, metrics, family, goal, strength, n_arms, source, extras
    return " ".join(words), partial(analysis, *choices)


def product():
    for design, metric, family, goal in itertools.product(DESIGNS, METRICS, FAMILIES, GOALS):
        chooser = random.Random(f"{design} {metric} {family} {goal}")
        strength = chooser.choice(["clear", "clear", "marginal"])
        yield case_of("product", design, [metric], family, goal, strength)


def sampled(seed):
    """Choose mostly what can be answered, since the product already has the refusals."""
    chooser = random.Random(seed)
    choose = chooser.choice
    design = choose([*DESIGNS, "rows", "rows", "rows", "unit", "items", "periods"])
    metrics, families, goals = ["mean"], list(FAMILIES), [*GOALS, "control"]
    if design not in ("votes", "summaries", "successes") and chooser.random() < 0.45:
        own = "macro" if design in ITEM_DESIGNS else "covariate"
        metrics = choose([["ratio"], ["weight"], [own], [own], ["ratio", own]])
        families = ["bounded", "clipped"]
    elif design in ("votes", "successes"):
        families = ["bounded"]
    elif design == "summaries":
        families = ["bounded", "gaussian", "sigma", "poisson", "exponential"]
    elif design != "rows":
        families = ["bernoulli", "bounded", "clipped"]
        families += ["gaussian", "median"] * (design in ("unit", "items", "items gaps"))
    if design in ("votes", "periods"):
        goals = ["best", "control"] + ["top"] * (design == "periods")
    if design != "votes" and chooser.random() < 0.2:
        metrics = [*metrics, "percent"]
    goal = choose(goals)
    unfit = {"within"} if goal != "control" else set()
    if design not in ("rows", "unit", "summaries", "successes") or metrics != ["mean"]:
        unfit |= {"repeats"}
    if design in (*ITEM_DESIGNS, "votes"):
        unfit |= {"expect", "split"}
    extras = chooser.sample([each for each in EXTRAS if each not in unfit], choose([1, 1, 2]))
    strength = choose(["clear", "clear", "marginal", "none"])
    n_arms = chooser.choices([2, 3, 5, 14, 30], [40, 35, 20, 3, 2])[0]
    source = choose([*SOURCES, "lazy"])
    return case_of(
        "sample", design, metrics, choose(families), goal, strength, n_arms, source, extras
    )


PLANS = {
    "rates": {"expect": (0.2, 0.3), "per_day": 100},
    "lower": {"expect": (0.3, 0.2)},
    "control 3-arms": {"expect": (0.2, 0.35), "arms": 3, "control": "A", "delta": 0.05},
    "split": {"expect": (0.2, 0.35), "split": {"A": 80, "B": 20}},
    "within": {"expect": (0.5, 0.5), "control": "A", "within": 0.1},
    "percent": {"expect": (0.5, 0.5), "control": "A", "within": "20%"},
    "epsilon": {"expect": (0.4, 0.5), "epsilon": 0.05},
    "clipped": {"expect": (4, 6, 3), "bounds": (0, 20), "clip": True},
    "gaussian": {"expect": (4, 6, 3), "family": "gaussian"},
    "sigma": {"expect": (4, 5), "family": "gaussian", "sigma": 2},
    "poisson": {"expect": (4, 5), "family": "poisson"},
    "exponential": {"expect": (4, 6), "family": "exponential"},
    "saved": {"expect": (0.2, 0.4), "control": "A", "save": "plan.toml"},
    "no spread": {"expect": (4, 6), "family": "gaussian"},
    "one mean": {"expect": (0.2,)},
}


def plan(options, steps, rng):
    with steps.step("plan") as results:
        found = toptwo.plan(**options)
        results |= {"plan": found.to_dict(), "report": str(found)}


def first_batch(options, steps, rng):
    analyze(steps, None, {"arms": ["A", "B", "C"], "next": 30, **options})


def cases():
    yield from product()
    yield from map(sampled, range(N_SAMPLED))
    for name, options in PLANS.items():
        yield f"plan {name}", partial(plan, options)
    for goal in GOALS:
        yield f"first batch {goal}", partial(first_batch, goal_of(goal, labels_of(3), 1))
