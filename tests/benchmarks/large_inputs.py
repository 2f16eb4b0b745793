"""Print what large logs, many groups and many arms cost: python tests/benchmarks/large_inputs.py.

It needs Linux, and 2 GB of room for synthetic files.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

from exports import analyze, as_csv

TOOLS = Path(__file__).resolve().parents[1] / "data/tools"
N_SAMPLES, TEXT = 10_000, "a long prompt " * 3600  # 500 MB in all
COUNTS = "--successes won --trials n"


def measure(name, arguments):
    start, command = time.perf_counter(), [sys.executable, "-m", "toptwo", "analyze"]
    process = subprocess.Popen([*command, *arguments.split()], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    figures = f"{time.perf_counter() - start:.1f} s", f"{usage.ru_maxrss / 1000:.0f} MB"
    print(name, f"status {os.waitstatus_to_exitcode(status)}", *figures, sep=" | ", flush=True)


def large_logs():
    first = json.loads((TOOLS / "lm_eval_samples.jsonl").read_text().splitlines()[0])
    with open("log.jsonl", "w") as file:
        for n in range(N_SAMPLES):
            print(json.dumps(first | {"doc_id": n, "doc": {"q": TEXT}}), file=file)
    measure("lm-evaluation-harness, 500 MB", "log.jsonl --beat 0.5")
    log = json.loads((TOOLS / "inspect_small.json").read_text())
    sample = log.pop("samples")[0] | {"input": TEXT}
    with zipfile.ZipFile("log.eval", "w") as archive, open("log.json", "w") as file:
        archive.writestr("header.json", json.dumps(log))
        file.write(json.dumps(log)[:-1] + ', "samples": [')
        for n in range(N_SAMPLES):
            archive.writestr(f"samples/{n}.json", text := json.dumps(sample | {"id": n}))
            file.write("," * (n > 0) + text)
        file.write("]}")
    measure("Inspect's archive, 500 MB", "log.eval --beat 0.5")
    measure("Inspect's JSON, 500 MB", "log.json --beat 0.5")


def groups(n_groups, seed=0):
    wins = np.random.default_rng(seed).binomial(1000, 0.3, (n_groups, 2))
    rows = [(group, arm, 1000, wins[group, arm]) for group, arm in np.ndindex(wins.shape)]
    return analyze(as_csv("group arm n won", rows), f"{COUNTS} --by group")["groups"]


def many_groups(n_tries=20):
    n_wrong = sum(any(each["stopped"] for each in groups(1000, seed)) for seed in range(n_tries))
    print(f"At delta = 0.05, some group of equal arms is certified in {n_wrong} of {n_tries} tries")


def many_arms():
    wins = np.random.default_rng(0).binomial(500, np.linspace(0.3, 0.5, 10_000))
    Path("arms.csv").write_text(as_csv("arm n won", ((k, 500, n) for k, n in enumerate(wins))))
    for name in "report.html", "report.csv":
        measure(f"10,000 arms, {name}", f"arms.csv {COUNTS} --report {name}")
        print(f"It has {Path(name).stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        large_logs()
        many_arms()
        many_groups()
