"""Print how quickly `analyze` reads frames and engines: python tests/benchmarks/frames.py.

It needs Linux, and writes a synthetic Parquet file of about 1 GB to a temporary folder.
"""

import subprocess
import sys
import tempfile
from unittest.mock import patch

import duckdb
import numpy as np
import pandas as pd
import pyarrow.csv

from toptwo import SequentialTest, analyze
from toptwo.families import Bounded

from timing import ratio, seconds

BOUNDS = (0, 200)
OTHER_COLUMNS = "toptwo._read.tables.shapes.other_columns"
PEAK = """
import sys, duckdb, toptwo
toptwo.analyze(duckdb.read_parquet(sys.argv[1]), bounds=(0, 200))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def show(name, work, baseline, repeats=5):
    found, ours, theirs = ratio(lambda: seconds(work), lambda: seconds(baseline), repeats)
    print(f"{name}: {found:.2f} ({ours:.2f} s against {theirs:.2f} s)", flush=True)


def visits(n_rows):
    rng = np.random.default_rng(0)
    arms = rng.integers(3, size=n_rows)
    spend = rng.gamma(2, 5 + 0.1 * arms).clip(*BOUNDS).round(2)
    return pd.DataFrame({"arm": np.array(["a", "b", "c"])[arms], "reward": spend})


def in_memory():
    text = visits(3_000_000)
    frames = {"text": text, "categories": text.astype({"arm": "category"})}
    frames["numbers"] = text.assign(arm=frames["categories"].arm.cat.codes.astype(int))
    for kind, frame in frames.items():
        show(
            f"3 million rows with {kind} for arms: analyze / SequentialTest.fit",
            lambda frame=frame: analyze(frame, bounds=BOUNDS),
            lambda frame=frame: SequentialTest(family=Bounded(*BOUNDS)).fit(
                frame.arm, frame.reward
            ),
        )


def with_checks(n_rows, n_unused, folder):
    rng, frame = np.random.default_rng(1), visits(n_rows)
    seconds_in = np.sort(rng.integers(30 * 86_400, size=n_rows))
    frame["user_id"] = "u" + pd.Series(rng.permutation(n_rows)).astype(str)
    frame["time"] = pd.Timestamp("2026-03-01") + pd.to_timedelta(seconds_in, "s")
    frame["country"] = np.array([f"c{each}" for each in range(50)])[rng.integers(50, size=n_rows)]
    frame["pages"], frame["latency"] = rng.poisson(3, n_rows), rng.gamma(2, 50, n_rows).round(1)
    for place, n_values in enumerate(([2, 4, 60, 2000, 30_000] * 3)[: n_unused - 5]):
        codes = pd.Series(rng.integers(n_values, size=n_rows))
        frame[f"fact{place}"] = "v" + codes.astype(str) if place % 2 else codes
    frame = frame.rename(columns={"fact2": "shop_id"})
    pyarrow.csv.write_csv(pyarrow.table(frame), path := f"{folder}/visits.csv")
    for kind, data in ("frame", frame), ("CSV file", path):

        def unchecked(data=data):
            with (
                patch("toptwo._analysis.judging.apply_checks"),
                patch(OTHER_COLUMNS, return_value={}),
            ):
                analyze(data, bounds=BOUNDS)

        show(
            f"{n_rows:,} rows and {n_unused} unused columns in a {kind}: with the checks / without",
            lambda data=data: analyze(data, bounds=BOUNDS),
            unchecked,
            repeats=5 if n_rows < 10**7 else 1,
        )


def in_duckdb(path):
    rows = "select 'arm ' || i % 3 as arm, round(100 * random(), 2) + i % 3 as reward"
    duckdb.sql(f"copy ({rows} from range(100000000) as _(i)) to '{path}'")
    moments = "arm, count(reward), avg(reward), var_samp(reward)"
    show(
        "100 million rows of Parquet: analyze / DuckDB's own moments",
        lambda: analyze(duckdb.read_parquet(path), bounds=BOUNDS),
        lambda: duckdb.read_parquet(path).aggregate(moments).fetchall(),
    )
    peak = subprocess.run([sys.executable, "-c", PEAK, path], capture_output=True, check=True)
    print(f"Its peak memory: {int(peak.stdout) / 1000:.0f} MB")


if __name__ == "__main__":
    in_memory()
    with tempfile.TemporaryDirectory() as folder:
        with_checks(3_000_000, 5, folder)
        with_checks(3_000_000, 20, folder)
        with_checks(12_000_000, 5, folder)
        in_duckdb(f"{folder}/rows.parquet")
