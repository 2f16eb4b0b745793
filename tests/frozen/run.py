"""Records what a build of toptwo answers, and compares two such records.

It runs whichever toptwo can be imported, so PYTHONPATH chooses the build. It uses public names
alone, so that one copy of it serves the builds before and after a change.
"""

import argparse
import json
import multiprocessing
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from comparing import differences, has_words, in_full, summary

# Threads would add up floats in another order each time, and a random hash would reorder sets.
REPEATABLE = {
    "PYTHONHASHSEED": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
}


def record(path, words, n_jobs):
    os.environ.update(REPEATABLE)
    # These are imported late, so that comparing needs no build.
    from recording import CASES, record_of

    import toptwo

    print(f"Recording toptwo {toptwo.__version__} from {Path(toptwo.__file__).parent}", flush=True)
    names, counts = [name for name in CASES if has_words(name, words)], Counter()
    if not names:
        sys.exit(f"No case has the words {words!r} in its name.")
    # Even one job gets a new process, since the hash seed is read only when Python starts.
    pool = ProcessPoolExecutor(n_jobs, multiprocessing.get_context("spawn"))
    with pool, path.open("w", encoding="utf-8") as file:
        for found in pool.map(record_of, names, chunksize=20):
            print(json.dumps(found), file=file)
            counts[found["outcome"]] += 1
    print(f"{len(names)} cases:", ", ".join(f"{n} {each}" for each, n in counts.most_common()))
    times = os.times()
    print(f"{sum(times[:4]):.0f} seconds of processor time")
    return 0


def read(path, words):
    with path.open(encoding="utf-8") as file:
        return {x["name"]: x for x in map(json.loads, file) if has_words(x["name"], words)}


def compare(first, second, words, shown):
    before, after = read(first, words), read(second, words)
    if not (before or after):
        sys.exit("There are no cases to compare.")
    found = list(differences(before, after))
    lines = summary(found) if shown is None else in_full(found, shown)
    n_changed = len({each.case for each in found})
    print(*lines, f"{n_changed} of {len(before | after)} cases differ.", sep="\n")
    return int(bool(found))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    recorder = commands.add_parser("record", help="write a line of JSON for each case")
    recorder.add_argument("out", type=Path)
    recorder.add_argument("--jobs", type=int, default=1, help="the number of processes")
    comparer = commands.add_parser("compare", help="exit with 1 if two records differ")
    comparer.add_argument("before", type=Path)
    comparer.add_argument("after", type=Path)
    comparer.add_argument(
        "--show", metavar="WORDS", help="list every difference of the cases with these words"
    )
    for each in recorder, comparer:
        each.add_argument(
            "--only", metavar="WORDS", default="", help="keep the cases with all these words"
        )
    given = parser.parse_args()
    if given.command == "record":
        return record(given.out, given.only, given.jobs)
    return compare(given.before, given.after, given.only, given.show)


if __name__ == "__main__":
    sys.exit(main())
