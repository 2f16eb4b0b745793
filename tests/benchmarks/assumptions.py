"""Print how the checks of assumptions fare: python tests/benchmarks/assumptions.py."""

import signal
import sys
import threading
import time
from pathlib import Path

from toptwo import PairedRace
from toptwo.envs import ScoreFunction

sys.path.append(str(Path(__file__).parents[1]))

import exports

N_TABLES = 200


def count(name, make, flags):
    found = exports.verdicts(make, flags, N_TABLES)
    figures = (sum(bool(each[key]) for each in found) for key in ("stopped", "warnings"))
    print(name, *figures, sep=" | ", flush=True)


def seconds_after_ctrl_c():
    sent = []

    def hang(arm, item):
        if arm == 1 and not sent:
            sent.append(time.perf_counter())
            signal.raise_signal(signal.SIGINT)
        threading.Event().wait()

    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        PairedRace().fit_stream(ScoreFunction(hang, 2, 100), n_jobs=4)
    except KeyboardInterrupt:
        return time.perf_counter() - sent[0]


if __name__ == "__main__":
    print(f"{N_TABLES} synthetic tables each, at delta = 0.05 | certified | warned about")
    for name, case in (exports.UNSOUND | exports.SOUND).items():
        count(name, *case)
    count("20 rows a user, undeclared", exports.page_views, "--bounds 0 1")
    count("a ramp", exports.ramp, exports.COUNTS)
    count("a ramp, with --no-cumulative", exports.ramp, f"{exports.COUNTS} --no-cumulative")
    print(f"With every call hung, Ctrl-C returns in {seconds_after_ctrl_c():.2f} s")
