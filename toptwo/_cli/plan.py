"""`toptwo plan`."""

from __future__ import annotations

import json
import math
from argparse import Namespace

import numpy as np

from toptwo._engine.labels import Label, check_arms
from toptwo._identifiers.sequential import SequentialTest
from toptwo._io.tables.cells import clean_label
from toptwo._study.planning import Size, size_of_test
from toptwo._utils.spelling import current_spelling
from toptwo._utils.text import counted, listed, printable
from toptwo._utils.validation import check_integer, check_positive, round_up

from .options import by_arm, given, make_family, shared_parameters

_MOST_ARMS = 100
_REPEATED = "bounds clip family sigma minimize expect control within delta epsilon split"


def main(options: Namespace) -> int:
    """Say how many samples and days a test will take."""
    if options.expect is None or len(options.expect) not in (2, 3):
        raise ValueError(
            "plan needs --expect A B [SD]: the baseline's mean, and the mean to detect."
        )
    baseline, target, *sd = options.expect
    labels = _labels(options)
    is_rate = options.family == "bernoulli" or not (options.family or options.bounds)
    if options.family == "bounded" and not options.bounds:
        raise ValueError("--family bounded needs --bounds LOW HIGH.")
    family = make_family(options, "successes" if is_rate else "reward")
    if options.family == "gaussian" and options.sigma is None:
        if not sd:
            raise ValueError("With --family gaussian, give --sigma, or the SD in --expect A B SD.")
        options.expect = None  # with an unknown spread, the test has nothing to tune
    if options.within is None and target < baseline:
        options.minimize = True
    if options.minimize and target > baseline and options.control is None and len(labels) > 2:
        raise ValueError(
            f"With --minimize, the mean to detect must be under the baseline's, got {target:g} "
            f"against {baseline:g}. Otherwise the other arms tie for the best."
        )
    means = np.full(len(labels), baseline if options.control is None else target)
    means[:2] = baseline, target
    per_day = 1.0 if options.per_day is None else check_positive("--per-day", options.per_day)
    test = SequentialTest(**shared_parameters(options, family))
    size = size_of_test(test, labels, means, sd[0] if sd else None, per_day)
    days = None
    if options.per_day is not None and size.median < math.inf:
        days = math.ceil(round(size.median / per_day, 2))
    command = _analyze_command(options, is_rate)
    if options.json:
        figures = {
            name: int(each) if each < math.inf else None for name, each in size._asdict().items()
        }
        print(json.dumps(figures | {"days": days, "command": command}))
    else:
        print("\n".join(map(printable, _lines(size, days, labels, means, test.delta, command))))
    return 0


def _labels(options: Namespace) -> list[Label]:
    """Return the arms, with the baseline first."""
    control = [] if options.control is None else [clean_label(options.control)]
    names, n_arms = list(map(clean_label, options.arms or ())), 2
    if len(names) == 1 and names[0].isdecimal():
        n_arms, names = check_integer("--arms", int(names[0]), 2, _MOST_ARMS), []
    names = names or list(by_arm("split", options.split or ()))
    if not names:
        spare = (chr(ord("A") + n % 26) + str(n // 26 or "") for n in range(_MOST_ARMS))
        names = list(dict.fromkeys([*control, *spare]))[:n_arms]
    check_integer("The number of arms", len(check_arms(names, "--arms")), 2, _MOST_ARMS)
    return sorted(names, key=lambda name: name not in control)


def _analyze_command(options: Namespace, is_rate: bool) -> str:
    columns = {"successes": "successes", "trials": "trials"} if is_rate else {}
    values = columns | given(options, _REPEATED.split())
    if options.split:
        values["split"] = dict(options.split)
    return current_spelling().call([], values)


def _lines(
    size: Size, days: int | None, labels: list[Label], means: np.ndarray, delta: float, command: str
) -> list[str]:
    by_mean: dict[float, list[Label]] = {}
    for label, mean in zip(labels, means.tolist(), strict=True):
        by_mean.setdefault(mean, []).append(label)
    truth = ", and ".join(
        f"{'every arm' if arms == labels else listed(arms)} at {mean:g}"
        for mean, arms in by_mean.items()
    )
    low, median, high = (
        f"{round_up(each, 3):,.0f}" if each < math.inf else "unlimited" for each in size[:3]
    )
    return [
        f"Expect about {median} samples in all"
        + (f", or {counted(days, 'day')}." if days else "."),
        f"Eight tests in ten take from {low} to {high}. These are simulated, with {truth}.",
        f"You may look as often as you like. The chance of a wrong answer is at most {delta:g}.",
        "",
        f"A test with a single look would need {size.fixed_size:,.0f}, and would miss the "
        "difference one time in five.",
        "",
        "At each look, run this on all the results so far. Keep its flags as they are:",
        f"  {command}",
    ]
