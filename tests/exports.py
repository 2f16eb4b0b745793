"""Synthetic exports, sound and unsound, and what the command line makes of them."""

import contextlib
import io
import json
import shlex
import tempfile
from pathlib import Path

import numpy as np

from toptwo.__main__ import main

COUNTS = "--arm variant --successes orders --trials visitors"


def as_csv(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [header.split(), *rows])


def analyze(text, flags):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "t.csv")).write_text(text, encoding="utf-8")
        with (
            contextlib.redirect_stdout(out := io.StringIO()),
            contextlib.redirect_stderr(err := io.StringIO()),
        ):
            status = main(["analyze", str(path), "--json", "--delta", "0.05", *shlex.split(flags)])
    assert status == 0, err.getvalue()
    return json.loads(out.getvalue())


def kinds(found):
    return [warning["kind"] for warning in found["warnings"]]


def days(rng, rates=(0.1, 0.1), sizes=(900,) * 14, is_running=False):
    visitors = rng.poisson(np.outer(sizes, [1, 1]))
    orders = rng.binomial(visitors, rates)
    if is_running:
        visitors, orders = visitors.cumsum(axis=0), orders.cumsum(axis=0)
    return as_csv(
        "date variant visitors orders",
        [
            (f"2026-03-{day + 1:02}", name, visitors[day, arm], orders[day, arm])
            for day in range(len(sizes))
            for arm, name in enumerate(["old", "new"])
        ],
    )


def page_views(rng, n_users=40, n_rows=20):
    habits = rng.beta(0.3, 0.3, n_users)
    rows = [
        (f"u{user}", "ab"[user % 2], int(rng.random() < habits[user]))
        for user in rng.permutation(np.repeat(np.arange(n_users), n_rows))
    ]
    return as_csv("user_id arm reward", rows)


def visitors_lost(rng, n=20_000):
    """Return equal arms, of which one fails to log a fifth of those who do not buy."""
    orders = rng.binomial(sizes := rng.multinomial(n, [0.5, 0.5]), 0.1)
    sizes[1] -= rng.binomial(sizes[1] - orders[1], 0.2)
    return as_csv("variant visitors orders", zip(["old", "new"], sizes, orders, strict=True))


def rounded_timings(rng):
    times = np.round(rng.normal(12.2, 0.25, (rng.integers(4, 40), 2)))
    return as_csv("arm reward", [row for pair in times for row in zip("ab", pair, strict=True)])


def visits(rng, n=400):
    """Return one row for each user, with columns that every arm shares."""
    columns = rng.choice(["a", "b"], n), rng.integers(2, size=n), rng.integers(30, size=n)
    return as_csv("user_id arm reward country", zip(range(n), *columns, strict=True))


def questions(rng, n=60):
    scores = rng.random((n, 1)) < rng.uniform(0.3, 0.7, (n, 3))
    rows = [(f"q{i}", arm, int(scores[i, k])) for i in range(n) for k, arm in enumerate("abc")]
    return as_csv("question arm reward", rng.permutation(rows))


def measurements(rng):
    return as_csv("arm reward", zip("ab" * 30, rng.normal(50, 5, 60).round(1), strict=True))


def wandering(rng):
    return days(rng, (0.1, 0.13), 900 * np.exp(np.cumsum(rng.normal(0, 0.15, 14))))


def ramp(rng):
    return days(rng, (0.1, 0.14), np.linspace(100, 2500, 14))


# Equal arms, in files that break an assumption.
UNSOUND = {
    "running totals, undeclared": (lambda rng: days(rng, is_running=True), COUNTS),
    "running totals, declared": (lambda rng: days(rng, is_running=True), f"{COUNTS} --cumulative"),
    "20 rows a user, with --unit": (page_views, "--bounds 0 1 --unit user_id"),
    "lost visitors, with --split": (visitors_lost, f"{COUNTS} --split old=50 new=50"),
    "rounded timings": (rounded_timings, "--family gaussian --minimize"),
}
SOUND = {
    "steady days": (days, f"{COUNTS} --split old=1 new=1"),
    "wandering days": (wandering, COUNTS),
    "wandering days, by period": (wandering, f"{COUNTS} --period date"),
    "a row for each user": (visits, "--bounds 0 1"),
    "shared questions": (questions, "--bounds 0 1 --paired-by question"),
    "measurements": (measurements, "--family gaussian"),
}


def verdicts(make, flags, n_tables):
    return [analyze(make(np.random.default_rng(seed)), flags) for seed in range(n_tables)]
