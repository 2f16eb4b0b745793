"""The calls of `analyze` on tables that break an assumption, one for each check.

A maker takes a generator and the last arm's lead. It returns the columns and their keywords.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np
from analyses import analyze
from tables import SOURCES, add_weights, as_csv, draw, labels_of, votes_of

LABELS = labels_of(3)
UNIT = {"bounds": (0, 1)}
COUNTS = {"successes": "orders", "trials": "visitors"}
VOTES = {"versus": ("left", "right")}
LEADS = {"clear": 0.4, "marginal": 0.17}


def grid(n_turns):
    return np.indices((n_turns, 3)).reshape(2, -1)


def coins(rng, arms, rates, lead):
    return {"arm": LABELS[arms], "reward": draw(rng, "bernoulli", rates + lead * (arms == 2))}


def dates(days):
    return (np.datetime64("2026-03-01") + days).astype(str)


def repeated_users(rng, lead):
    users = np.repeat(np.arange(120), 12)
    habits = 0.6 * rng.beta(0.3, 0.3, 120)[users]
    return {"user_id": users, **coins(rng, users % 3, habits, lead)}, UNIT


def nameless_clusters(rng, lead):
    columns, options = repeated_users(rng, lead)
    return {"who": np.char.add("W", columns.pop("user_id").astype(str)), **columns}, options


def users_in_periods(rng, lead):
    columns, options = repeated_users(rng, lead)
    return columns | {"day": columns["user_id"] // 15}, options | {"period": "day"}


def runs_in_order(rng, lead):
    columns, options = repeated_users(rng, lead)
    del columns["user_id"]
    return columns, options


def sorted_rows(rng, lead):
    columns = coins(rng, grid(300)[1], 0.3, lead)
    order = np.argsort(columns["reward"], kind="stable")
    return {name: values[order] for name, values in columns.items()}, UNIT


def repeated_questions(rng, lead):
    turns, arms = grid(480)
    rates = 0.6 * rng.beta(0.3, 0.3, (40, 3))[turns // 12, arms]
    return {"question": turns // 12, **coins(rng, arms, rates, lead)}, UNIT


def clustered_items(rng, lead):
    columns, options = repeated_questions(rng, lead)
    columns |= {"user_id": columns["question"], "question": grid(480)[0]}
    return columns, options | {"paired_by": "question"}


def uneven_summaries(rng, lead):
    arms = grid(40)[1]
    orders = rng.binomial(30, 0.6 * rng.beta(0.5, 0.5, 120) + lead * (arms == 2))
    return {"arm": LABELS[arms], "visitors": np.full(120, 30), "orders": orders}, COUNTS


def drift(rng, lead):
    days = np.arange(1800) // 150
    arms = np.where(rng.random(1800) < 0.05 + 0.06 * days, 2, rng.integers(2, size=1800))
    return {"date": dates(days), **coins(rng, arms, 0.1 + 0.04 * days, lead / 2)}, UNIT


def missing_results(rng, lead):
    arms = grid(400)[1]
    columns = coins(rng, arms, 0.3, lead)
    is_lost = (arms == 2) & (columns["reward"] == 0) & (rng.random(1200) < 0.4)
    return columns | {"reward": np.where(is_lost, np.nan, columns["reward"])}, UNIT


def missing_items(rng, lead):
    columns, options = missing_results(rng, lead)
    columns["question"], kept = grid(400)[0], ~np.isnan(columns["reward"])
    return {name: x[kept] for name, x in columns.items()}, options | {"paired_by": "question"}


def fast_failures(rng, lead):
    arms = grid(200)[1]
    has_failed = (arms == 2) & (rng.random(600) < 0.3)
    times = np.where(has_failed, 20, 200 - 50 * lead * (arms == 2)) * rng.lognormal(0, 0.1, 600)
    columns = {"arm": LABELS[arms], "reward": times, "success": ~has_failed}
    return columns, {"quantile": 0.5, "minimize": True}


def wrong_split(rng, lead):
    arms = rng.choice(3, 1200, p=[0.4, 0.35, 0.25])
    return coins(rng, arms, 0.3, lead), UNIT | {"split": {"A": 1, "B": 1, "C": 1}}


def ties(rng, lead):
    columns = coins(rng, grid(150)[1], 0.08, 0.8 * lead)
    return columns | {"reward": columns["reward"] * rng.gamma(9, 1, 450)}, {"family": "gaussian"}


def overdispersion(rng, lead):
    arms = grid(40)[1]
    counts = rng.poisson(rng.gamma(8, 10 + 15 * lead * (arms == 2)))
    return {"arm": LABELS[arms], "reward": counts}, {"family": "poisson"}


def small_sigma(rng, lead):
    return overdispersion(rng, lead)[0], {"family": "gaussian", "sigma": 8}


def rates_as_repeats(rng, lead):
    rates = rng.binomial(500, [0.3, 0.32, 0.3 + lead]) / 500
    return {"arm": LABELS, "reward": rates, "n": np.full(3, 500)}, UNIT | {"repeats": "n"}


def running_totals(rng, lead):
    days, arms = grid(10)
    visitors = rng.poisson(50, 30)
    orders = rng.binomial(visitors, 0.3 + lead / 2 * (arms == 2))
    visitors, orders = (each.reshape(10, 3).cumsum(axis=0).ravel() for each in (visitors, orders))
    return {
        "date": dates(days),
        "arm": LABELS[arms],
        "visitors": visitors,
        "orders": orders,
    }, COUNTS


def overlapping_files(rng, lead):
    return coins(rng, rng.integers(3, size=900), 0.3, 0.7 * lead), UNIT


def late_covariate(rng, lead):
    columns = coins(rng, grid(300)[1], 0.3, lead)
    before = 0.3 * columns["reward"] + rng.uniform(0, 0.4, 900) + 0.2 * (columns["arm"] == "A")
    return columns | {"before": before}, UNIT | {"covariate": "before"}


def heavy_users(rng, lead):
    arms, is_heavy = grid(300)[1], rng.random(900) < 0.1
    visitors = np.where(is_heavy, 200, 4)
    orders = rng.binomial(visitors, 0.4 + lead * (arms == 2) * np.where(is_heavy, -0.9, 1))
    columns = {"user": np.arange(900), "arm": LABELS[arms], "visitors": visitors, "orders": orders}
    return columns, COUNTS | {"unit": "user"}


def circle_of_wins(rng, lead):
    items, arms = grid(600)
    results = 1 + (items + arms) % 3 + rng.uniform(0, lead, 1800)
    columns = {"question": items, "arm": LABELS[arms], "reward": results}
    return columns, {"paired_by": "question", "quantile": 0.5}


def sound_votes(rng, lead, n_turns):
    return votes_of(rng, grid(n_turns)[1], np.array([0, 0, lead]), LABELS)


def repeated_voters(rng, lead):
    columns = sound_votes(rng, lead, 50) | {"user_id": np.arange(150)}
    return {name: np.repeat(values, 8) for name, values in columns.items()}, VOTES


def position_bias(rng, lead):
    firsts = rng.choice(3, 1200, p=[0.1, 0.1, 0.8])
    columns = votes_of(rng, firsts, np.array([0, 0, 1.5 * lead - 0.2]), LABELS)
    winners = np.where(rng.random(1200) < 0.35, columns["left"], columns["winner"])
    return columns | {"winner": winners}, VOTES


def blank_votes(rng, lead):
    columns = sound_votes(rng, lead, 400)
    has_last = (columns["left"] == "C") | (columns["right"] == "C")
    is_lost = has_last & (columns["winner"] != "C") & (rng.random(1200) < 0.6)
    return columns | {"winner": np.where(is_lost, "", columns["winner"])}, VOTES


def circle_of_votes(rng, lead):
    firsts = grid(300)[1]
    left, right = LABELS[firsts], LABELS[(firsts + 1) % 3]
    winners = np.where(rng.random(900) < 0.5 + lead, left, right)
    return {"left": left, "right": right, "winner": winners}, VOTES


# Each maker has the kind of doubt that overrules it. Sorted rows should raise no doubt at all.
BREACHES = {
    repeated_users: "repeated_units",
    nameless_clusters: "repeated_units",
    users_in_periods: "repeated_units",
    runs_in_order: "repeated_units",
    sorted_rows: "repeated_units",
    repeated_questions: "paired",
    clustered_items: "paired",
    uneven_summaries: "repeated_units",
    drift: "period",
    missing_results: "gaps",
    missing_items: "gaps",
    fast_failures: "gaps",
    wrong_split: "split",
    ties: "ties",
    overdispersion: "family",
    small_sigma: "family",
    rates_as_repeats: "summaries",
    running_totals: "cumulative",
    overlapping_files: "duplicate_file",
    late_covariate: "covariate",
    heavy_users: "weighting",
    circle_of_wins: "circle",
    repeated_voters: "repeated_units",
    position_bias: "position",
    blank_votes: "gaps",
    circle_of_votes: "circle",
}
VARIANTS = [
    "best clear csv",
    "best marginal pandas",
    "best marginal pandas trusted",
    "control marginal lazy",
    "top clear mapping",
    "percent control marginal polars",
    "percent control clear mapping trusted",
    "covariate best marginal mapping",
    "covariate control clear mapping",
    "covariate control marginal lazy trusted",
    "weight best marginal mapping",
    "weight percent control clear pandas",
    "weight control marginal mapping trusted",
]


def breach(make, words, steps, rng):
    columns, options = make(rng, LEADS["clear" if "clear" in words else "marginal"])
    n_rows, options = len(next(iter(columns.values()))), options | {"delta": 0.05}
    if "covariate" in words:
        columns.setdefault("before", rng.random(n_rows).round(2))
        options["covariate"] = "before"
    if "weight" in words:
        items = columns["question"] if "paired_by" in options else None
        options |= add_weights(rng, columns, "weight", items)
    keywords = {"control": {"control": "A"}, "top": {"top": 2}, "percent": {"within": "5%"}}
    keywords["trusted"] = {"trust": BREACHES[make]}
    for word in words:
        options |= keywords.get(word, {})
    if make is overlapping_files:
        half = {name: values[: 2 * n_rows // 3] for name, values in columns.items()}
        data = [as_csv(half, "early.csv"), as_csv(columns, "late.csv")]
    else:
        data = next(SOURCES[word] for word in words if word in SOURCES)(columns)
    analyze(steps, data, options, is_saved="csv" in words)


def blocked_timings(slowdown, trust, steps, rng):
    """Only a benchmark tool's own file shows that the arms were timed one after another."""
    times = {"A": rng.lognormal(0, 0.02, 40), "B": slowdown * rng.lognormal(0, 0.02, 40)}
    results = [
        {"command": label, "times": own.tolist(), "median": np.median(own), "exit_codes": [0] * 40}
        for label, own in times.items()
    ]
    Path("hyperfine.json").write_text(json.dumps({"results": results}))
    analyze(steps, "hyperfine.json", {"trust": trust})


def cases():
    for make in BREACHES:
        for variant in VARIANTS:
            yield f"doubt {make.__name__} {variant}", partial(breach, make, variant.split())
    yield "doubt blocked_timings clear", partial(blocked_timings, 1.5, None)
    yield "doubt blocked_timings marginal", partial(blocked_timings, 1.05, None)
    yield "doubt blocked_timings trusted", partial(blocked_timings, 1.05, "blocked_timings")
