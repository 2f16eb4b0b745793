"""Joins a paired race to a folder's ledger and to Inspect."""

from __future__ import annotations

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from toptwo._checks.loop import check_failures
from toptwo._data.spending import EstimatedPrices
from toptwo._envs.scored import ScoreFunction
from toptwo._estimators.paired import PairedRace, live_race
from toptwo._model import seeds
from toptwo._running.driver import Workers
from toptwo._running.saved import SavedFile
from toptwo._utils.validation import show

from . import notes
from .arms import Arm
from .budget import Meter
from .calls import Scores
from .evaluation import Evaluation
from .fingerprints import fingerprint
from .ledger import Ledger
from .recovery import close_run
from .samples import Samples

_N_PRICED = 10  # samples on which each arm's mean cost is measured, for Cheapest


class Runner:
    """One call of `race`. Creating it checks the set-up, before any model is called."""

    def __init__(
        self,
        estimator: PairedRace,
        arms: list[Arm],
        samples: Samples,
        ledger: Ledger,
        meter: Meter,
        missing: float | None,
    ) -> None:
        self.given, self.samples, self.ledger = estimator, samples, ledger
        self.meter, self.missing, self.arms = meter, missing, arms
        self.scores = Scores(ledger, missing)
        self._has_opened = False  # whether the checkpoint has been found to be of this race
        # Any seed and any prices will do to check the parameters.
        trial = estimator._clone(random_state=0, prices=meter.prices)
        self.family = trial._begin_on(self._env({})).settings.family
        if missing is not None and not self.family._accepts(missing):
            raise self.family._refusal(missing, "The score given as missing")
        self._check_scores_on_error()
        ledger.bind(samples, meter.unit, {arm.label: self._parts(arm) for arm in arms})
        self._recovered = close_run(ledger, {arm.label: arm for arm in arms})
        self._choose_race()
        # The checkpoint numbers the arms, so they take its order. The meter shares this list.
        arms.sort(key=lambda arm: ledger.race["arms"].index(arm.label))
        self.evaluation = Evaluation(arms, samples, self.scores, meter, self.family)

    def _parts(self, arm: Arm) -> dict[str, str]:
        price = self.meter.prices[arm.label] if self.meter.unit == "prices" else None
        return arm.parts() | ({} if price is None else {"the price": fingerprint(price)})

    def _check_scores_on_error(self) -> None:
        strict = {arm.label for arm in self.arms if not arm.spec.config.score_on_error}
        for call in self.ledger.latest.values():
            if call.arm in strict and call.failure is not None and call.score is not None:
                raise self.ledger.refusal(f"the setting score_on_error of {show(call.arm)}")

    def _env(self, known: Mapping[Any, float]) -> ScoreFunction:
        return ScoreFunction(
            lambda label, sample_id: self.evaluation.grade(label, sample_id),
            [arm.label for arm in self.arms],
            list(self.samples.by_id),
            known=known,
            weights=self.samples.weights(self.arms[0].headline.group_key),
        )

    def _choose_race(self) -> None:
        """Go on with the checkpoint's race, or begin another on the same ledger."""
        ledger, last = self.ledger, self.ledger.race
        labels, trust = [arm.label for arm in self.arms], fingerprint(self.given.trust)
        has_checkpoint = os.path.exists(ledger.checkpoint)
        has_begun = has_checkpoint and _has_results(ledger.checkpoint)
        if (
            has_begun
            and not ledger.is_race_outdated
            and (set(last["arms"]), last["trust"]) == (set(labels), trust)
            and last["missing"] in (None, self.missing)
        ):
            if last["missing"] != self.missing:  # no failure has been given a score so far
                ledger.add("race", last | {"missing": self.missing})
            return
        if has_begun:
            ledger.set_checkpoint_aside()
        elif has_checkpoint:
            os.remove(ledger.checkpoint)
        raced = {call.arm for call in ledger.calls if call.score is not None}
        new = [label for label in labels if raced and label not in raced]
        # Taking the samples in the same order reuses the most scores. But a new prompt has probably
        # been tuned on the samples that were seen, and then the guarantee needs a new order.
        are_prompts = len({id(arm.model) for arm in self.arms}) == 1
        seed = self._seed(None if new and are_prompts else last.get("seed"))
        late = [x for x in labels if x in (*new, *last["late"])] if seed == last.get("seed") else []
        race = {"arms": labels, "trust": trust, "missing": self.missing, "seed": seed}
        ledger.add("race", race | {"late": late, "prices": None, "n_priced": 0})

    def _seed(self, earlier: int | None) -> int:
        given = self.given.random_state
        if isinstance(given, int | np.integer):
            return int(given)
        if earlier is not None and not isinstance(given, np.random.SeedSequence):
            return earlier
        return int(seeds.seed_sequence(given).generate_state(1)[0])

    def _estimator(self) -> PairedRace:
        race, prices = self.ledger.race, self.meter.prices_of_results()
        if race["prices"] is not None:
            prices = EstimatedPrices(zip(race["arms"], race["prices"], strict=True))
        return self.given._clone(random_state=self._seed(race["seed"]), prices=prices)

    def run(self, options: Mapping[str, Any]) -> PairedRace:
        """Race until the rule stops or a limit is reached, and return the fitted estimator."""
        try:
            self.evaluation.serve(self._race, options)
        except Exception:
            if self._has_opened:
                self._bring_up_to_date(has_ended=True)
            raise
        finally:
            for arm in self.arms:
                self.ledger.accept(arm.label, self._parts(arm))
        fitted = self._bring_up_to_date(has_ended=True)
        fitted.prices, fitted.random_state = self.given.prices, self.given.random_state
        return fitted

    def _race(self) -> None:
        if self.meter.needs_mean_costs and not os.path.exists(self.ledger.checkpoint):
            self._measure_prices()
        self._bring_up_to_date(has_ended=False)
        self._has_opened = True
        workers, env = Workers(self.evaluation.n_jobs), self._env(self.scores.known(self.arms))
        checkpoint = self.ledger.checkpoint
        self._estimator()._run(env, False, False, False, checkpoint, workers, lambda: False)

    def _measure_prices(self) -> None:
        """Score every arm on the race's first samples, and take its mean cost as its price."""
        trial = self._estimator()._clone(prices=self.meter.prices)
        race, budget = live_race(trial._begin_on(self._env({}))), trial._limits().budget
        priced: list[Any] = []
        with ThreadPoolExecutor(self.evaluation.n_jobs) as threads:
            for sample_id in (race.items[place] for place in race.order[:_N_PRICED]):
                is_free = not any(self.scores.epochs_to_run(x, sample_id) for x in self.arms)
                left = budget - self.meter.total(self.ledger)
                if not is_free and left <= sum(self._mean_cost(x, priced) for x in self.arms):
                    break
                list(threads.map(partial(self.evaluation.grade, sample_id=sample_id), race.labels))
                priced.append(sample_id)
        if not priced:
            raise ValueError(
                f"budget={budget:g} leaves nothing to measure the arms' costs with, and Cheapest "
                "needs them. Raise the budget."
            )
        prices = [self._mean_cost(arm, priced) for arm in self.arms]
        if free := [x.label for x, price in zip(self.arms, prices, strict=True) if not price > 0]:
            raise ValueError(
                f"Cheapest needs prices above 0, but Inspect reports no cost for {show(free)}. "
                "Leave out money, and give the estimator prices."
            )
        self.ledger.add("race", self.ledger.race | {"prices": prices, "n_priced": len(priced)})

    def _mean_cost(self, arm: Arm, sample_ids: list[Any]) -> float:
        """Return the mean cost of one result of this arm.

        A cached answer counts at its full cost, and a call that cost nothing is left out. So
        neither a cache nor an outage makes an arm look cheaper.
        """
        calls = (call for each in sample_ids for call in self.scores.calls(arm, each))
        costs = [cost for call in calls if (cost := call.cost + call.cached_cost) > 0]
        return fmean(costs) * arm.n_epochs if costs else 0.0

    def _bring_up_to_date(self, has_ended: bool) -> PairedRace:
        """Save in the checkpoint what only the ledger knows, such as spending. No call is made."""
        fitted, ledger, env = self._estimator(), self.ledger, self._env({})
        experiment = fitted._run(env, False, False, False, ledger.checkpoint, None, lambda: True)
        race = live_race(experiment)
        self.meter.settle(ledger, race.spending, experiment.spent())
        for index, arm in enumerate(self.arms):  # the budget no longer reserves for recovered calls
            n_answered = self._recovered.pop(arm.label, 0) / arm.n_epochs
            unanswered = race.spending.n_unanswered
            unanswered[index] = max(unanswered[index] - n_answered, 0)
        race.notes = [*notes.on_the_metric(self.arms), *notes.on_the_plan(ledger)]
        race.notes.append(self.meter.describe())
        if has_ended:  # these figures would be out of date in the checkpoint of a killed run
            race.notes += self.meter.totals(ledger)
            race.notes += notes.on_failures(ledger, self.arms, self.missing)
        failed = [
            place
            for place, _ in (race.told() if self.missing is not None else ())
            if self.scores.is_filled_in(self.arms[place[1]], race.name(place)[1])
        ]
        check_failures(experiment, failed, self.missing or 0.0)  # type: ignore[arg-type]
        fitted._run(env, True, False, False, ledger.checkpoint, None, lambda: True)
        return fitted


def _has_results(checkpoint: str) -> bool:
    if not os.path.getsize(checkpoint):
        return False
    experiment = SavedFile.read(checkpoint).experiment({})
    return experiment is not None and experiment.comparer.n_samples > 0
