"""Timing commands in a paired race. Each item is a round, which runs every command in play once.

Each round has a new random order. So if two commands are equally fast, either is equally likely to
win a round, however the machine's speed drifts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from toptwo._data.labels import Label
from toptwo._estimators.estimator import experiment_of
from toptwo._estimators.paired import PairedRace, live_race

from .commands import Command, CommandFailed


def rounds(
    race: PairedRace,
    commands: Sequence[Command],
    prepare: Command | None,
    n_warmups: int,
    rng: np.random.Generator,
) -> Iterator[list[tuple[Label, float]]]:
    """Run rounds until the race ends, and yield the times of each, in the order run.

    The race must have been started. It is told each round's times before they are yielded.
    """
    live = live_race(experiment_of(race))
    live.words = live.words._replace(group="round")

    def timed(arms: Sequence[int]) -> Iterator[tuple[int, float]]:
        for arm in rng.permutation(arms).tolist():
            if prepare is not None:
                prepare.run_untimed()
            try:
                seconds = commands[arm].run()
            except CommandFailed as failure:
                if failure.may_have_output:
                    failure.output = commands[arm].output_when_run_again(prepare)
                raise
            yield arm, seconds

    for _ in range(n_warmups):
        list(timed(range(len(commands))))
    while places := live.next_round():
        seconds = dict(timed([arm for _, arm in places]))
        live.tell_all(places, [seconds[arm] for _, arm in places], None)
        yield [(live.labels[arm], each) for arm, each in seconds.items()]
