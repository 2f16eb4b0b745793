"""Gathers the cases, and runs one."""

import contextlib
import tempfile
import zlib

import analyses
import doubts
import live
import misuse
import numpy as np
from steps import Steps

# A case is a function of its steps and a generator. Its name lists the choices that it makes.
CASES = dict([*analyses.cases(), *doubts.cases(), *live.cases(), *misuse.cases()])


def record_of(name):
    # The seed comes from the name, so that adding or leaving out a case changes no other.
    steps, rng = Steps(), np.random.default_rng(zlib.crc32(name.encode()))
    # Reports quote their files' paths, which must therefore be relative.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), steps.step("case"):
        CASES[name](steps, rng)
    return {"name": name, "outcome": outcome_of(name, steps.found), "steps": steps.found}


def outcome_of(name, steps):
    if any("exception" in step for step in steps.values()):
        return "raw exception"
    if "analyze" not in steps:
        return name.split()[0]
    if "refusal" in steps["analyze"]:
        return "refused"
    found = steps["analyze"]["json"]
    if any(doubt["withholds"] for doubt in found["warnings"]):
        return "withheld"
    return "certified" if found["stopped"] else "undecided"
