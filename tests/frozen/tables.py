"""Seeded synthetic tables that meet the assumptions, with the keywords that read them."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

# Only the finite designs ask about their own items, and only those with gaps lack some scores.
ITEM_DESIGNS = "items", "items gaps", "finite", "finite gaps"
DESIGNS = "rows", "unit", "summaries", "successes", *ITEM_DESIGNS, "periods", "votes"
FAMILIES = {
    "bernoulli": {"family": "bernoulli"},
    "bounded": {"bounds": (0, 10)},
    "clipped": {"bounds": (0, 10), "clip": True},
    "gaussian": {"family": "gaussian"},
    "sigma": {"family": "gaussian", "sigma": 3.5},
    "poisson": {"family": "poisson"},
    "exponential": {"family": "exponential"},
    "median": {"quantile": 0.5},
    "quantile": {"quantile": 0.8},
}
# Each is the distance from the worst arm's level to the best one's, on a scale from 0 to 1.
STRENGTHS = {"clear": 0.5, "marginal": 0.16, "none": 0.0}
ROWS_IN_A_SUMMARY = 40


def labels_of(n_arms):
    return np.array([chr(ord("A") + arm % 26) * (1 + arm // 26) for arm in range(n_arms)])


def levels_of(n_arms, strength):
    return 0.5 + STRENGTHS[strength] * np.linspace(-0.5, 0.5, n_arms)


def scale_of(design, family):
    """Return the mean result at the level 1."""
    return 1 if family == "bernoulli" or design in ("successes", "votes") else 10


def draw(rng, family, levels):
    match family:
        case "bernoulli":
            return np.asarray(rng.random(np.shape(levels)) < levels, int)
        case "bounded":
            found = 10 * rng.beta(3 * levels, 3 - 3 * levels)
        case "gaussian" | "sigma":
            found = rng.normal(10 * levels, 3)
        case "poisson":
            return rng.poisson(10 * levels)
        case "exponential":
            found = rng.exponential(10 * levels)
        case _:
            found = rng.gamma(4, 2.5 * levels)
    return np.round(found, 3)


def table_of(rng, design, metrics, family, n_arms, strength):
    """Return the columns, and the keywords that say what they are."""
    n_each = 240 if n_arms <= 5 else 80
    turns, arms = np.indices((n_each, n_arms)).reshape(2, -1)
    levels, labels = levels_of(n_arms, strength), labels_of(n_arms)
    columns, options = {"arm": labels[arms]}, dict(FAMILIES[family])
    # The rows of one unit, item or period share a shift, which the covariate knows.
    groups = np.arange(len(arms))
    if design == "unit":
        groups = columns["user"] = turns * 2 // 3 * n_arms + arms
        options["unit"] = "user"
    elif design == "periods":
        groups = columns["day"] = turns // 20
        options["period"] = "day"
    elif design in ITEM_DESIGNS:
        groups = columns["question"] = turns
        options["paired_by"] = "question"
        if "finite" in design:
            options["population"] = "finite"
    shifts = rng.uniform(-0.15, 0.15, len(arms))[groups]
    drawn_as = "bernoulli" if design == "successes" else family
    columns["reward"] = draw(rng, drawn_as, levels[arms] + shifts)
    if design == "votes":
        columns, options = (
            votes_of(rng, arms, levels, labels),
            options | {"versus": ("left", "right")},
        )
    # Votes and successes have bounds of their own, so the bounded family needs no keyword.
    if design in ("votes", "successes") and family == "bounded":
        del options["bounds"]
    if "covariate" in metrics:
        columns["before"] = (scale_of(design, family) * (0.5 + 2 * shifts)).round(3)
        options["covariate"] = "before"
    if "macro" in metrics:
        columns["subject"] = np.array(["LAW", "MATHS", "MATHS", "ART", "MATHS"])[turns % 5]
        options["balance"] = "subject"
    for kind in {"ratio", "weight"}.intersection(metrics):
        options |= add_weights(rng, columns, kind, turns if design in ITEM_DESIGNS else None)
    if design in ("summaries", "successes"):
        columns, keywords = summarised(columns, n_arms, design)
        options |= keywords
    if "gaps" in design:
        kept = rng.random(len(arms)) > 0.06
        columns = {name: values[kept] for name, values in columns.items()}
    return columns, options


def add_weights(rng, columns, kind, items=None):
    """Turn each result into a total. A ratio's sizes are whole, and some pass their limit."""
    n_rows = len(next(iter(columns.values())))
    sizes = rng.integers(1, 6, n_rows) if kind == "ratio" else rng.integers(2, 9, n_rows) / 8
    columns["size"] = sizes if items is None else sizes[items]
    if "reward" in columns:
        columns["reward"] = columns["reward"] * columns["size"]
    return {"per": "size", "max_per": 4 if kind == "ratio" else 1}


def votes_of(rng, firsts, levels, labels):
    seconds = (firsts + rng.integers(1, len(labels), len(firsts))) % len(labels)
    has_won = rng.random(len(firsts)) < 0.5 + 0.8 * (levels[firsts] - levels[seconds])
    winners = labels[np.where(has_won, firsts, seconds)]
    winners = np.where(rng.random(len(firsts)) < 0.1, "tie", winners)
    return {"left": labels[firsts], "right": labels[seconds], "winner": winners}


def summarised(columns, n_arms, design):
    blocks = {name: x.reshape(-1, ROWS_IN_A_SUMMARY, n_arms) for name, x in columns.items()}
    results = blocks.pop("reward")
    found = {name: values[:, 0].ravel() for name, values in blocks.items()}
    found["n"] = np.full(len(found["arm"]), ROWS_IN_A_SUMMARY)
    if design == "successes":
        return found | {"wins": results.sum(axis=1).ravel()}, {"successes": "wins", "trials": "n"}
    found |= {
        "average": results.mean(axis=1).ravel(),
        "spread": results.std(axis=1, ddof=1).ravel(),
    }
    return found, {"mean": "average", "count": "n", "sd": "spread"}


def goal_of(goal, labels, scale, is_percent=False):
    margin = "15%" if is_percent else 0.08 * scale
    prices = {label: 1.0 + place for place, label in enumerate(labels.tolist())}
    options = {
        "best": {},
        "top": {"top": min(2, len(labels) - 1)},
        "control": {"control": "A"},
        "beat": {"beat": 0.4 * scale},
        "cheapest": {"cheapest": True, "within": margin, "prices": prices},
    }[goal]
    if is_percent:
        options["within" if goal in ("control", "cheapest") else "epsilon"] = margin
    return options


def as_csv(columns, path="table.csv"):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


SOURCES = {
    "mapping": lambda columns: {name: values.tolist() for name, values in columns.items()},
    "csv": as_csv,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "lazy": pl.LazyFrame,
    "duckdb": lambda columns: duckdb.connect(config={"threads": 1}).from_arrow(pa.table(columns)),
}
