"""A seeded generator of synthetic tables: a breach, or none, saved in the ways that people save.

Each maker takes a generator, the number of arms and the last arm's lead in units of its own. It
returns the columns and the keywords of `analyze`.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import toptwo

UNIT = {"bounds": (0, 1)}
COUNTS = {"successes": "orders", "trials": "visitors"}
PEOPLE = ["user_id", "user", "visitorId", "Customer ID", "participant", "account_id", "student"]
ITEMS = ["question", "question_id", "item", "prompt_id", "task", "Problem"]
DAYS, TIMES = ["date", "day", "Date", "ds"], ["timestamp", "created_at", "time", "event_time"]


def coins(rng, rates):
    return (rng.random(np.shape(rates)) < rates).astype(int)


def lead(arms, effect):
    return effect * (arms == arms.max())


def dated(rng, days, may_be_times=True):
    """Return a column of these days, as dates or as times within them."""
    times = pd.Timestamp("2026-02-20") + pd.to_timedelta(days, "D")
    if may_be_times and rng.random() < 0.5:
        times += pd.to_timedelta(np.sort(rng.random(len(days)) + days) % 1 * 86_399 // 1, "s")
        style = str(rng.choice(["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", ""]))
        seconds = (times - pd.Timestamp(0)) // pd.Timedelta("1s")
        return {rng.choice(TIMES): times.strftime(style) if style else seconds}
    return {rng.choice(DAYS): times.strftime(str(rng.choice(["%Y-%m-%d", "%d/%m/%Y"])))}


def users(rng, k, effect):
    n_rows = rng.integers(4, 40, 60 * k)
    user = np.repeat(np.arange(len(n_rows)), n_rows)
    habits = (1 - effect / 2) * rng.beta(0.3, 0.3, len(n_rows))[user] + lead(user % k, 0.5 * effect)
    name = rng.choice([*PEOPLE, "who"])
    return {name: user * 7 + 1000, "arm": user % k, "reward": coins(rng, habits)}, UNIT


def a_row_a_user(rng, k, effect):
    user = np.arange(100 * k)
    sessions = rng.geometric(0.04, len(user))
    rates = (1 - effect / 2) * rng.beta(0.5, 0.5, len(user)) + lead(user % k, 0.5 * effect)
    columns = {"arm": user % k, "visitors": sessions, "orders": rng.binomial(sessions, rates)}
    return columns | ({rng.choice(PEOPLE): user} if rng.random() < 0.7 else {}), COUNTS


def _shared_values(rng, k, effect, name, n_repeats):
    arms, values, _ = np.indices((k, 40, n_repeats)).reshape(3, -1)
    rates = (1 - effect / 2) * rng.beta(0.3, 0.3, (k, 40))[arms, values] + lead(arms, 0.5 * effect)
    return {name: values, "arm": arms, "reward": coins(rng, rates)}, UNIT


def repeated_questions(rng, k, effect):
    return _shared_values(rng, k, effect, rng.choice(ITEMS), 16)


def numbered_in_each_arm(rng, k, effect):
    return _shared_values(rng, k, effect, rng.choice(["participant", "subject", "rater"]), 20)


def learning_curves(rng, k, effect):
    arms, runs, steps = np.indices((k, 5, 60)).reshape(3, -1)
    results = 100 + steps / 20 + rng.normal(0, 5, (k, 5))[arms, runs] + rng.normal(size=len(arms))
    columns = {"step": steps, "arm": arms, "reward": (results + lead(arms, 60 * effect)).round(1)}
    return columns, {"family": "gaussian", "keeps_order": True}


def ramp(rng, k, effect):
    days = np.sort(rng.integers(14, size=2000 * k))
    is_new = rng.random(len(days)) < np.linspace(0.05, 0.7, 14)[days]
    arms = np.where(is_new, k - 1, rng.integers(k - 1, size=len(days)))
    rates = 0.1 + rng.uniform(0.03, 0.3) * days / 13 + lead(arms, 0.2 * effect)
    return {**dated(rng, days), "arm": arms, "reward": coins(rng, rates)}, UNIT


def rates_as_repeats(rng, k, effect):
    rates = rng.binomial(2000, 0.3 + lead(np.arange(k), 0.2 * effect)) / 2000
    return {"arm": np.arange(k), "reward": rates, "n": [2000] * k}, UNIT | {"repeats": "n"}


def blank_failures(rng, k, effect):
    arms = rng.integers(k, size=500 * k)
    results = coins(rng, 0.4 + lead(arms, 0.5 * effect)).astype(float)
    is_lost = (results == 0) & (arms == k - 1) & (rng.random(len(arms)) < rng.uniform(0.1, 0.6))
    return {"arm": arms, "reward": np.where(is_lost, np.nan, results)}, UNIT


def fast_failures(rng, k, effect):
    arms = np.arange(300 * k) % k
    has_failed = (arms == k - 1) & (rng.random(len(arms)) < 0.3)
    times = np.where(has_failed, 20, 200 - lead(arms, 100 * effect)) * rng.lognormal(
        0, 0.1, len(arms)
    )
    status = {"success": ~has_failed, "error": np.where(has_failed, "timeout", "")}
    name = rng.choice(list(status))
    return {"arm": arms, "reward": times, name: status[name]}, {"quantile": 0.5, "minimize": True}


def daily_counts(rng, k, effect):
    arms = np.arange(30 * k) % k
    counts = rng.poisson(rng.gamma(50, 20 + lead(arms, 10 * effect)))
    return {"arm": arms, "reward": counts}, {"family": "poisson"}


def running_totals(rng, k, effect):
    shape = rng.integers(4, 21), k, rng.integers(1, 4)
    days, arms, devices = np.indices(shape)
    visitors = rng.poisson(600 * (1 + devices))
    orders = rng.binomial(visitors, 0.1 + 0.03 * devices + lead(arms, 0.1 * effect)).cumsum(axis=0)
    visitors = visitors.cumsum(axis=0)
    if rng.random() < 0.5:  # a revised row
        visitors[2, 0, 0], orders[2, 0, 0] = visitors[1, 0, 0] - 5, orders[1, 0, 0] - 1
    columns = {"arm": arms.ravel(), "visitors": visitors.ravel(), "orders": orders.ravel()}
    segment = {rng.choice(["device", "system"]): np.array(["ios", "web", "tv"])[devices.ravel()]}
    return dated(rng, days.ravel(), False) | columns | (segment if shape[2] > 1 else {}), COUNTS


def paired_gaps(rng, k, effect):
    items, arms = np.indices((300, k)).reshape(2, -1)
    scores = coins(rng, (1 - effect / 2) * rng.beta(1, 1, 300)[items] + lead(arms, 0.5 * effect))
    kept = ~((arms == k - 1) & (scores == 0) & (rng.random(len(arms)) < rng.uniform(0.1, 0.5)))
    columns = {(name := rng.choice(ITEMS)): items, "arm": arms, "reward": scores}
    return {n: x[kept] for n, x in columns.items()}, UNIT | {"paired_by": name}


def overlapping_files(rng, k, effect):
    arms = rng.integers(k, size=1500 * k)
    columns = {"arm": arms, "reward": coins(rng, 0.3 + lead(arms, 0.2 * effect))}
    return columns, UNIT | {"overlaps": True}


def cities(rng, k, effect):
    city = rng.integers(14 * k, size=2500 * k)
    rates = rng.uniform(0.05, 0.3, 14 * k)[city] + lead(city % k, 0.68 * effect)
    name = rng.choice(["city", "market", "country", "x7"])
    labels = city if rng.random() < 0.5 else np.char.add("c", city.astype(str))
    return {name: labels, "arm": city % k, "reward": coins(rng, rates)}, UNIT


def whole_days(rng, k, effect):
    days = np.sort(rng.integers(14 * k, size=2500 * k))
    rates = rng.uniform(0.05, 0.3, 14 * k)[days] + lead(days % k, 0.68 * effect)
    return {**dated(rng, days), "arm": days % k, "reward": coins(rng, rates)}, UNIT


def returning_users(rng, k, effect):
    columns, options = users(rng, k, effect)
    days = dated(rng, rng.integers(20, size=len(columns["arm"])), False)
    return days | columns, options | {"period": str(*days)}


def few_seeds(rng, k, effect):
    items, arms, seeds = np.indices((400, k, 4)).reshape(3, -1)
    rates = 0.2 * rng.random(400)[items] + rng.uniform(0, 0.2, (k, 4))[arms, seeds]
    columns = {"item": items, "arm": arms, rng.choice(["seed", "run", "x7"]): seeds}
    scores = coins(rng, rates + lead(arms, 0.6 * effect))
    return columns | {"reward": scores}, UNIT | {"paired_by": "item"}


def overlapping_segments(rng, k, effect):
    """Return the same visitors as a whole, and as parted in four ways."""
    arms = rng.integers(k, size=3000 * k)
    bought = coins(rng, 0.2 + lead(arms, 0.2 * effect))
    parts = {"everyone who came": arms >= 0}
    for way in "abcd":
        is_in = rng.random(len(arms)) < rng.uniform(0.2, 0.8)
        parts |= {f"{way} yes": is_in, f"{way} no": ~is_in}
    columns = {
        rng.choice(["segment", "x7"]): np.repeat(list(parts), k),
        "arm": np.tile(np.arange(k), len(parts)),
        "visitors": np.ravel([np.bincount(arms[part]) for part in parts.values()]),
        "orders": np.ravel([np.bincount(arms[part], bought[part]) for part in parts.values()]),
    }
    return columns, COUNTS


def a_row_a_metric(rng, k, effect):
    sizes = rng.integers(2000, 4000, k)
    orders = rng.binomial(sizes, 0.2 + lead(np.arange(k), 0.2 * effect))
    metrics, arms = np.indices((5, k)).reshape(2, -1)
    columns = {"metric": np.array(list("vwxyz"))[metrics], "arm": arms, "visitors": sizes[arms]}
    return columns | {"orders": rng.binomial(orders[arms], 0.97)}, COUNTS


def standard_errors(rng, k, effect):
    sizes = rng.integers(2000, 4000, k)
    rates = rng.binomial(sizes, 0.3 + lead(np.arange(k), 0.2 * effect)) / sizes
    errors = np.sqrt(rates * (1 - rates) / sizes)
    columns = {"arm": np.arange(k), "rate": rates.round(6), "n": sizes, "sd": errors.round(6)}
    return columns, {"mean": "rate", "count": "n", "sd": "sd", "family": "gaussian"}


def ramp_with_a_covariate(rng, k, effect):
    columns, _ = ramp(rng, k, 0)
    arms = columns["arm"]
    before = 30 + 30 * np.linspace(0, 1, len(arms)) + rng.normal(0, 5, len(arms))
    results = before + rng.normal(0, 1, len(arms)) + lead(arms, 15 * effect)
    columns |= {"before": before.round(2), "reward": results.round(2)}
    return columns, {"bounds": (0, 110), "covariate": "before"}


def with_blank_failures(make):
    """Return a maker of tables with two breaches: this one, and lost failures in the last arm."""

    def both(rng, k, effect):
        columns, options = make(rng, k, effect)
        arms, results, share = columns["arm"], columns["reward"], rng.uniform(0.05, 0.3)
        is_lost = (results == 0) & (arms == k - 1) & (rng.random(len(arms)) < share)
        return columns | {"reward": np.where(is_lost, np.nan, results)}, options

    both.__name__ = f"{make.__name__}_and_blank_failures"
    return both


def users_in_a_ramp(rng, k, effect):
    firsts = np.sort(rng.integers(14, size=150 * k))
    is_new = rng.random(len(firsts)) < np.linspace(0.05, 0.7, 14)[firsts]
    arms = np.where(is_new, k - 1, rng.integers(k - 1, size=len(firsts)))
    habits = 0.3 * rng.beta(0.3, 0.3, len(arms)) + 0.15 * firsts / 13 + lead(arms, 0.55 * effect)
    user = np.repeat(np.arange(len(arms)), rng.integers(4, 30, len(arms)))
    columns = {rng.choice([*PEOPLE, "who"]): user, "arm": arms[user]}
    return dated(rng, firsts[user]) | columns | {"reward": coins(rng, habits[user])}, UNIT


def users_in_cities(rng, k, effect):
    columns, options = cities(rng, k, effect)
    city = np.unique(next(iter(columns.values())), return_inverse=True)[1]
    user = city * 40 + rng.integers(40, size=len(city))
    first = np.unique(user, return_index=True, return_inverse=True)
    is_habit = rng.random(len(user)) < 0.7
    results = np.where(is_habit, columns["reward"][first[1][first[2]]], columns["reward"])
    return columns | {"user": user, "reward": results}, options | {"unit": "user"}


def _visits(rng, k, effect, rates=0.2, gain=1.0):
    """Return a row for each visitor, with so many that most real effects are certified."""
    arms = rng.integers(k, size=3000 * k)
    rates = rates(arms) if callable(rates) else rates
    columns = {"arm": arms, "reward": coins(rng, rates + gain * lead(arms, 0.055 * effect))}
    return columns | ({rng.choice(PEOPLE): np.arange(len(arms))} if rng.random() < 0.5 else {})


def changed_by_the_arm(rng, k, effect):
    columns = _visits(rng, k, effect)
    arms, bought = columns["arm"], columns["reward"]
    return columns | {
        "pages": rng.poisson(2 + arms + 3 * bought),
        "revenue": (bought * rng.gamma(2, 20, len(arms))).round(2),
        "layout": [
            f"{arm}-{kind}" for arm, kind in zip(arms, coins(rng, 0.3 + 0.4 * bought), strict=True)
        ],
        "latency": rng.integers(60, size=len(arms)) + 100 * arms + 10 * bought,
        "order_id": np.where(bought, np.arange(len(arms)).astype(str), ""),
    }, UNIT


def countries(rng, k, effect):
    country = rng.integers(50, size=3000 * k)
    rates, gains = rng.uniform(0.05, 0.35, 50)[country], rng.uniform(-0.5, 2.5, 50)[country]
    name = rng.choice(["country", "country_id", "Land"])
    return _visits(rng, k, effect, rates, gains) | {name: country}, UNIT


def one_device(rng, k, effect):
    is_phone = rng.random(3000 * k) < 0.5
    columns = _visits(rng, k, effect, 0.2, 2 * is_phone)
    return columns | {"device": np.where(is_phone, "phone", "desk")}, UNIT


def weekly_swings(rng, k, effect):
    days = np.sort(rng.integers(21, size=3000 * k))
    return _visits(rng, k, effect, 0.15 + 0.15 * (days % 7 > 4)) | dated(rng, days), UNIT


def daily_rows(rng, k, effect):
    days, arms, devices = np.indices((14, k, 2)).reshape(3, -1)
    visitors = rng.poisson(110 * np.exp(np.cumsum(rng.normal(0, 0.1, 14)))[days])
    rates = 0.15 + 0.1 * (days % 7 > 4) + lead(arms, 0.11 * effect) * devices
    columns = {"arm": arms, "device": np.array(["desk", "phone"])[devices], "visitors": visitors}
    return dated(rng, days, False) | columns | {"orders": rng.binomial(visitors, rates)}, COUNTS


def adaptive_log(rng, k, effect):
    rates, arms, results = 0.2 + lead(np.arange(k), 0.07 * effect), np.arange(k), np.zeros(k, int)
    for _ in range(14):
        wins, counts = np.bincount(arms, results), np.bincount(arms)
        draws = rng.beta(1 + wins, 1 + counts - wins, (200 * k, k)).argmax(axis=1)
        new = np.where(rng.random(len(draws)) < 0.5, draws, rng.integers(k, size=len(draws)))
        arms, results = np.append(arms, new), np.append(results, coins(rng, rates[new]))
    days = np.arange(len(arms) - k) // (200 * k)
    return {**dated(rng, days), "arm": arms[k:], "reward": results[k:]}, UNIT


def even_blanks(rng, k, effect):
    columns = _visits(rng, k, effect)
    columns["reward"] = np.where(rng.random(3000 * k) < 0.1, np.nan, columns["reward"])
    return columns, UNIT


def long_tailed_spend(rng, k, effect):
    columns = _visits(rng, k, 1.6 * effect)
    columns["reward"] = (columns["reward"] * rng.lognormal(3, 1, 3000 * k)).round(2)
    return columns, {"bounds": (0, 150), "clip": True}


def shared_questions(rng, k, effect):
    items, arms = np.indices((500, k)).reshape(2, -1)
    scores = coins(rng, 0.8 * rng.beta(1, 1, 500)[items] + lead(arms, 0.14 * effect))
    name = rng.choice(ITEMS)
    return {name: items, "arm": arms, "reward": scores}, UNIT | {"paired_by": name}


# Each breach, and the kinds of doubt that name it.
BREACHES = {
    users: {"repeated_units"},
    a_row_a_user: {"repeated_units"},
    repeated_questions: {"paired"},
    numbered_in_each_arm: {"paired"},
    learning_curves: {"repeated_units"},
    ramp: {"period"},
    rates_as_repeats: {"summaries"},
    blank_failures: {"gaps"},
    fast_failures: {"gaps"},
    paired_gaps: {"gaps"},
    daily_counts: {"family"},
    running_totals: {"cumulative"},
    overlapping_files: {"duplicate_file"},
    cities: {"repeated_units"},
    whole_days: {"repeated_units"},
    returning_users: {"repeated_units"},
    few_seeds: {"runs"},
    overlapping_segments: {"overlap"},
    a_row_a_metric: {"overlap"},
    standard_errors: {"standard_error"},
    ramp_with_a_covariate: {"period"},
    users_in_a_ramp: {"repeated_units", "period"},
    users_in_cities: {"repeated_units"},
    with_blank_failures(users): {"repeated_units", "gaps"},
    with_blank_failures(ramp): {"period", "gaps"},
    with_blank_failures(cities): {"repeated_units", "gaps"},
}
SOUND = [
    changed_by_the_arm,
    countries,
    one_device,
    weekly_swings,
    daily_rows,
    adaptive_log,
    even_blanks,
    long_tailed_spend,
    shared_questions,
]


def saved(make, seed, effect):
    """Return the frames of one table, as it might be saved, and its keywords."""
    rng = np.random.default_rng(seed)
    columns, options = make(rng, rng.integers(2, 6), effect)
    frame, options = (
        pd.DataFrame({str(n): x for n, x in columns.items()}),
        {**options, "delta": 0.05},
    )
    frame["arm"] = np.array(list("ABCDE"))[frame["arm"]]
    keeps_order, overlaps = options.pop("keeps_order", False), options.pop("overlaps", False)
    if "reward" in frame and "n" not in frame and rng.random() < 0.5:
        frame[rng.choice(["browser", "plan", "colour"])] = rng.choice(list("xyz"), len(frame))
    order = "as made" if keeps_order else rng.choice(["as made", "shuffled", "sorted"])
    if order == "shuffled":
        frame = frame.sample(frac=1, random_state=rng)
    elif order == "sorted":
        frame = frame.sort_values(
            rng.choice(list(frame)), ascending=rng.random() < 0.5, kind="stable"
        )
    if rng.random() < 0.5:
        names = {"arm": "Variant", "reward": "outcome"}
        options |= {role: name for role, name in names.items() if role in frame}
        frame = frame.rename(columns=names)
    if overlaps:  # each export has all the rows so far
        return [frame[: len(frame) * part // 5] for part in range(1, 6)], options
    cut = len(frame) // 2
    return ([frame[:cut], frame[cut:]] if rng.random() < 0.25 else [frame]), options


def analyzed(make, seed, effect, **more):
    frames, options = saved(make, seed, effect)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{place}.csv") for place in range(len(frames))]
        for frame, path in zip(frames, paths, strict=True):
            frame.to_csv(path, index=False)
        with warnings.catch_warnings(action="ignore", category=toptwo.AssumptionWarning):
            return toptwo.analyze(paths, **options, **more)
