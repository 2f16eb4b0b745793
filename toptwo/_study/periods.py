"""A `PeriodRace` that draws its own periods from an environment, for simulations."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from toptwo._data.results import Results
from toptwo._designs.periods import Periods
from toptwo._estimators.periods import PeriodRace
from toptwo._experiment.experiment import Experiment
from toptwo._model import seeds
from toptwo._model.entries import check_samples
from toptwo._model.families.registry import _check_family
from toptwo._running.environment import check_env, source_for
from toptwo._utils.validation import show


@dataclass(eq=False, repr=False, kw_only=True)
class PeriodsOfSize(PeriodRace):
    """Each period's units go to the arms at random, in the shares that the race asks for."""

    period_size: int = 1

    def _run_quietly(
        self, env: Any, stops: Sequence[int], cancelled: Callable[[], bool]
    ) -> Iterator[Experiment[Periods]]:
        labels, budget = check_env(env), self._limits().budget
        experiment = self._clone(family=_check_family(self.family, env))._begin(labels)
        race = experiment.comparer
        rng = seeds.stream(seeds.seed_sequence(self.random_state), seeds.ENVIRONMENT)
        source = source_for(env, rng, race)
        for stop in stops:
            while not (experiment.has_ended or experiment.withheld or cancelled()):
                counts = rng.multinomial(
                    min(self.period_size, stop - race.n_samples), experiment.allocation()
                )
                if not counts.any() or race.money_left(budget, counts) < 0:
                    break
                rewards = np.empty(counts.sum())
                for arm, own in enumerate(np.split(rewards, np.cumsum(counts)[:-1])):
                    source.fill(arm, rng, own)
                    if len(own):
                        check_samples(f"Arm {show(labels[arm])}", own, race.settings.family)
                race.tell_period(Results.of(np.repeat(np.arange(len(labels)), counts), rewards))
            yield experiment
