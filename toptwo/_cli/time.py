"""`toptwo time`."""

from __future__ import annotations

import os
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np

from toptwo._analysis.gate import OPEN, required_arm, standing
from toptwo._analysis.judged import Judged
from toptwo._analysis.options.declared import Options
from toptwo._analysis.outputs import check_outputs, save_outputs
from toptwo._analysis.question import parameters_of
from toptwo._analysis.result import Analysis
from toptwo._data.labels import Label, check_arms
from toptwo._estimators.estimator import experiment_of
from toptwo._estimators.paired import PairedRace
from toptwo._integrations.timing.commands import ENDING_SIGNALS, Command
from toptwo._integrations.timing.rounds import rounds
from toptwo._model.families.quantile import Quantile
from toptwo._model.margins import as_shift
from toptwo._read.tables.cells import clean_label
from toptwo._report.document import Origin
from toptwo._report.formats.text import csv_lines
from toptwo._utils.progress import progress_bar
from toptwo._utils.text import counted
from toptwo._utils.validation import check_integer, check_positive

from .arguments import given_options
from .output import deliver, note

_USUAL_ROUNDS, _MOST_ROUNDS = 1000, 1_000_000


def main(arguments: Namespace) -> int:
    """Time commands in rounds, until the answer is certified or the rounds run out."""
    names, texts = _names_and_commands(arguments)
    options = Options(**given_options(arguments))
    n_rounds = _USUAL_ROUNDS if arguments.max_rounds is None else arguments.max_rounds
    check_integer("--max-rounds", n_rounds, 1, _MOST_ROUNDS)
    n_warmups = check_integer("--warmup", arguments.warmup or 0, 0, _MOST_ROUNDS)
    timeout = None if arguments.timeout is None else check_positive("--timeout", arguments.timeout)
    rng = np.random.default_rng(options.seed)
    check_outputs(options, [arguments.export] if arguments.export else [])
    race = _make_race(options).start(names, n_rounds)
    required = options.require and required_arm(options.require, names, options.control)

    n_done, is_interrupted = 0, False
    with ExitStack() as stack:
        commands = [Command(text, bool(arguments.shell), timeout) for text in texts]
        prepare = None
        if arguments.prepare is not None:
            prepare = Command(arguments.prepare, True, timeout, keeps_children=True)
            stack.callback(prepare.end_children)
        export = stack.enter_context(
            open(arguments.export or os.devnull, "w", buffering=1, encoding="utf-8", newline="")
        )
        export.write(csv_lines([("round", "arm", "reward")]))
        stack.enter_context(_terminating_as_interrupt())
        bar = stack.enter_context(progress_bar(sys.stderr.isatty(), unit=" rounds", leave=False))
        try:
            for n_done, timings in enumerate(rounds(race, commands, prepare, n_warmups, rng), 1):
                export.write(csv_lines((n_done, *each) for each in timings))
                if bar is not None:
                    evidence = f"evidence {race.statistic_:.1f} of {race.threshold_:.1f}"
                    bar.set_postfix_str(evidence, refresh=False)
                    bar.update()
                if required and _is_settled(race, required):
                    break
        except KeyboardInterrupt:
            is_interrupted = True
    if is_interrupted:
        note("Interrupted. These are the results so far.")
    origin = Origin(
        source=f"Timed in {counted(n_done, 'round')}, each in a new random order.",
        time_unit="s",
        can_judge_again=False,
        how_to_get_more="To go on for longer, raise --max-rounds." if n_done == n_rounds else "",
        command=arguments.typed,
    )
    analysis = Analysis([judged := Judged(experiment_of(race), origin)], options)
    status = deliver(analysis, bool(arguments.json))
    save_outputs(analysis, judged, options)
    return 130 if is_interrupted else status


def _make_race(options: Options) -> PairedRace:
    epsilon, within = options.epsilon, options.within
    # The default stays well under --within. If it were as large, equally fast commands could fail.
    if epsilon is None:
        epsilon = "1%"
        if isinstance(within, str) and as_shift("--within", within):
            epsilon = f"{min(float(within.strip('% ')) / 3, 1):.3g}%"
        elif isinstance(within, float) and within:
            epsilon = within / 3
    options = replace(options, epsilon=epsilon, minimize=True)
    return PairedRace(population="infinite", **parameters_of(options, Quantile()))


def _is_settled(race: PairedRace, arm: Label) -> bool:
    return standing(arm, race.accepted_, race.candidates_) != OPEN


@contextmanager
def _terminating_as_interrupt() -> Iterator[None]:
    """Treat a cancelled CI job, or a terminal that hangs up, as Ctrl-C."""
    with ExitStack() as stack:
        for kind in ENDING_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(kind) == signal.SIG_DFL:  # nohup ignores a hang-up on purpose
                signal.signal(kind, signal.default_int_handler)
                stack.callback(signal.signal, kind, signal.SIG_DFL)
        yield


def _names_and_commands(arguments: Namespace) -> tuple[list[str], list[str]]:
    """Return the names and the commands as two lists.

    argparse gives --name all the words after it, so those words may include commands.
    """
    lists, texts = arguments.name or [], list(arguments.files)
    if len(lists) == 1:
        n_names = len(lists[0]) if texts else len(lists[0]) // 2
        names, texts = lists[0][:n_names], texts + lists[0][n_names:]
    else:
        names = [each[0] for each in lists]
        texts += [word for each in lists for word in each[1:]]
    if len(texts) < 2:
        raise ValueError("Give at least two commands to compare, each in quotes.")
    if lists and len(names) != len(texts):
        raise ValueError(f"Give one --name for each command: got {len(names)} for {len(texts)}.")
    names = names or [
        f"{text} ({texts[: at + 1].count(text)})" if texts.count(text) > 1 else text
        for at, text in enumerate(texts)
    ]
    check_arms(names := list(map(clean_label, names)), "--name")
    return names, texts
