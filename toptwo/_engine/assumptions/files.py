"""Doubts about the files themselves."""

from __future__ import annotations

import filecmp
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from .doubt import Doubt

BLOCKED_TIMINGS = Doubt(
    "blocked_timings",
    "These timings were taken in blocks, one arm after another. If the machine sped up or slowed "
    "down meanwhile, that looks like a difference between the arms, so there is no guarantee. To "
    "take turns, run the commands with toptwo time.",
)


def duplicate_file(paths: Sequence[str], is_an_arm_each: bool) -> Doubt | None:
    """Doubt two files with the same bytes. Unless they are two arms, their results count twice."""
    by_start = defaultdict(list)
    for path in filter(os.path.isfile, paths):
        with open(path, "rb") as file:
            by_start[os.path.getsize(path), hash(file.read(2**16))].append(path)
    for first, second in (pair for alike in by_start.values() for pair in combinations(alike, 2)):
        if filecmp.cmp(first, second, shallow=False):
            same = f"The files {first} and {second} are the same, byte for byte"
            if is_an_arm_each:
                return Doubt("duplicate_file", f"{same}. Was one arm's file saved as another's?")
            return Doubt(
                "duplicate_file", f"{same}, so their results count twice. Leave one out."
            ).withholding()
    return None


def missing_results(file: str, cause: str) -> Doubt:
    """Doubt a tool's log that lacks some of its results."""
    return Doubt(
        "gaps",
        f"{file}: {cause} The arms are compared on the rest, which is fair only if what is missing "
        "has nothing to do with the scores.",
    )
