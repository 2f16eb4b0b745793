"""Several metrics and one decision, from keywords or from a spec."""

import numpy as np
import pandas as pd
import pytest

import toptwo
from toptwo import analyze

from helpers import private

METRICS = {
    "orders": {"reward": "bought", "bounds": (0, 1)},
    "latency": {"reward": "ms", "bounds": (0, 400), "minimize": True, "within": "5%"},
}
SPEC = """control = "A"
[metrics.orders]
reward = "bought"
bounds = [0, 1]
[metrics.latency]
reward = "ms"
bounds = [0, 400]
minimize = true
within = "5%"
"""


def visits(gain, slowdown, n=8000):
    rng, is_new = np.random.default_rng(0), np.arange(n) % 2
    bought, ms = rng.random(n) < 0.2 + gain * is_new, rng.normal(200 + slowdown * is_new, 20)
    return pd.DataFrame(
        {"arm": np.take(["A", "B"], is_new), "bought": 1 * bought, "ms": ms.round()}
    )


@pytest.mark.parametrize(
    ("gain", "slowdown", "opening", "status"),
    [(0.1, 2, "Ship B", 0), (0, 2, "Not yet: orders is", 3), (0, 30, "Do not ship", 1)],
)
def test_the_report_opens_with_the_decision(gain, slowdown, opening, status):
    rows = visits(gain, slowdown)
    found = analyze(rows, control="A", metrics=METRICS, require="B")
    assert str(found).startswith(opening)
    assert (found.exit_status, found.stopped, found.accepted) == (
        status,
        status != 3,
        ["B"] * (not status),
    )
    for each, (name, own) in zip(found.groups, METRICS.items(), strict=True):
        alone = analyze(rows, control="A", delta=0.005, **own)
        assert each.to_dict() == alone.to_dict() | {"group": {"metric": name}}


def test_a_spec_is_the_same_and_its_file_is_read_once(cli, tmp_path, monkeypatch):
    (tmp_path / "spec.toml").write_text(SPEC)
    rows, readings, delimited = visits(0.1, 2), [], private("delimited")
    (sheet,) = (
        x
        for x in vars(delimited).values()
        if "blocks" in getattr(x, "__dict__", ()) and x.__module__ == delimited.__name__
    )
    blocks = sheet.blocks
    monkeypatch.setattr(sheet, "blocks", lambda *given: readings.append(1) or blocks(*given))
    found = cli("analyze log.csv --spec spec.toml --control A --json", rows.to_csv(index=False))[1]
    expected = analyze(rows, control="A", metrics=METRICS)
    assert (found["answer"], readings) == (["B"], [1])
    assert [x["statistic"] for x in found["groups"]] == [x.statistic for x in expected.groups]


@pytest.mark.parametrize(
    ("spec", "flags", "message"),
    [
        (SPEC, "--control B", "--control contradicts spec.toml"),
        (SPEC, "--within 9%", "--within contradicts"),
        (SPEC.replace("within", "withn"), "", "Did you mean --within?"),
        (SPEC + "delta = 0.1", "", "for the whole analysis"),
        ("control = A", "", "spec.toml: Invalid value"),
    ],
)
def test_a_spec_is_held_to(cli, tmp_path, spec, flags, message):
    (tmp_path / "spec.toml").write_text(spec)
    status, _, error = cli(f"analyze log.csv --spec spec.toml {flags}")
    assert (status, message in error) == (2, True), error


def test_a_plan_saves_its_design(tmp_path):
    design = {"control": "A", "split": {"A": 1, "B": 1}, "delta": 0.05, "expect": (0.2, 0.3)}
    planned = toptwo.plan(**design, save=(path := tmp_path / "plan.toml"))
    rows, columns = visits(0.1, 0).assign(n=1), {"successes": "bought", "trials": "n"}
    assert "spec=" in planned.command
    assert (
        analyze(rows, **columns, spec=path).to_dict()
        == analyze(rows, **columns, **design).to_dict()
    )
