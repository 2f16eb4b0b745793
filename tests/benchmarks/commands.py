"""Print how the gate of `toptwo time` fares on real commands: python tests/benchmarks/commands.py.

It needs hyperfine and sha256sum, and a machine that is doing nothing else.
"""

import contextlib
import io
import json
import multiprocessing
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from toptwo.__main__ import main
from toptwo._integrations.timing.commands import Command

from timing import ratio

N_TRIES = 30
GATE = ["--control", "old", "--within", "3%", "--require", "new", "--json"]
OUTCOMES = {0: "passed", 1: "failed", 3: "open"}


def toptwo(*words):
    with (
        contextlib.redirect_stdout(out := io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        status = main(list(words))
    return status, json.loads(out.getvalue())


def hyperfine(*words):
    command = ["hyperfine", "-N", "--export-json", "timings.json", *words]
    subprocess.run(command, check=True, capture_output=True)
    return [each["times"] for each in json.loads(Path("timings.json").read_text())["results"]]


def come_and_go():
    while True:
        end = time.monotonic() + random.uniform(0.1, 0.6)
        while time.monotonic() < end:
            pass
        time.sleep(random.uniform(0.1, 0.6))


def gates(name, new):
    commands = "sha256sum old", f"sha256sum {new}"
    runs = [toptwo("time", *commands, "--name", "old", "new", *GATE) for _ in range(N_TRIES)]
    ours = Counter(OUTCOMES[status] for status, _ in runs)
    rounds = np.median([found["counts"][0] for _, found in runs])
    blocks = (np.median(hyperfine("--runs", "30", *commands), axis=1) for _ in range(N_TRIES))
    theirs = Counter("failed" if new > 1.03 * old else "passed" for old, new in blocks)
    print(name, dict(ours), rounds, dict(theirs), sep=" | ", flush=True)


def overhead(text, n_runs):
    command = Command(text, False, None)
    share, ours, theirs = ratio(
        lambda: np.median([command.run() for _ in range(n_runs)]),
        lambda: np.median(hyperfine("--runs", str(n_runs), text)),
    )
    print(f"{text}: {1e3 * ours:.2f} ms, and {1e3 * theirs:.2f} ms by hyperfine ({share:.2f})")


def narrow_gate():
    words = ["sha256sum small"] * 2, [each.replace("3%", "0.3%") for each in GATE]
    runs = (toptwo("time", *words[0], "--name", "old", "new", *words[1]) for _ in range(20))
    print("identical, within 0.3%:", dict(Counter(OUTCOMES[status] for status, _ in runs)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, size in ("old", 3_000_000), ("more", 3_300_000), ("small", 100_000):
            Path(name).write_bytes(bytes(size))
        overhead("true", 200)
        overhead("head -c 30000000 /dev/zero", 30)
        narrow_gate()
        print(
            f"{N_TRIES} tries | toptwo time | median rounds | medians of hyperfine's blocks of 30"
        )
        for n_busy in 0, multiprocessing.cpu_count():
            load = [multiprocessing.Process(target=come_and_go, daemon=True) for _ in range(n_busy)]
            for each in load:
                each.start()
            for name, new in ("identical", "old"), ("10% more work", "more"):
                gates(name + ", under load" * bool(load), new)
