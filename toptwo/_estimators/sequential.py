"""Recording independent draws: all that does not involve choosing arms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from toptwo._core.goals.goal import Goal
from toptwo._core.pairs import PairTable
from toptwo._core.sampling.rules import SamplingRule
from toptwo._core.stopping.mixture import MixtureRule
from toptwo._core.stopping.rules import StoppingRule
from toptwo._core.support.state import State, require
from toptwo._data.labels import Label, as_labels, check_arms, is_label, sort_key
from toptwo._data.spending import check_costs
from toptwo._designs.independent.draws import Components, Draws, Horizon
from toptwo._designs.independent.weighting import LeaderRatio, Weighting
from toptwo._model import seeds
from toptwo._model.entries import Batch, check_batch, to_indices
from toptwo._model.expecting import aimed_at
from toptwo._model.families.base import _Family
from toptwo._model.families.parametric import Gaussian
from toptwo._model.families.registry import _check_family
from toptwo._model.goals.best_arm import BestArm
from toptwo._model.parameters import RuleParameters, SplitParameters, document_shared_parameters
from toptwo._model.settings import Settings
from toptwo._model.summaries import Summaries, check_summaries
from toptwo._running.environment import usual_prices
from toptwo._utils.validation import Floats, is_number, show, to_float

from .checking import as_new_results, check_log, doubt_later_repeats
from .estimator import NOT_GIVEN, Estimator, either_name

_ENDED = 2  # from `Loop.tell_plainly`


@dataclass(eq=False, repr=False)
class Sequential(RuleParameters, Estimator[Draws]):
    """The base of `SequentialTest` and `BaseIdentifier`."""

    _exhaustive: ClassVar[bool] = False  # solve every pair every round: the tests' reference

    def _make_stopping(self, components: Components) -> StoppingRule:
        labels, settings, _, judged, _, _, threshold, weighting, _ = components
        if (rule := settings.rule.rule) is not MixtureRule:
            return rule(judged, threshold)
        return weighting.mixture_rule(settings, labels, judged, threshold, self._shares(components))

    def _shares(self, components: Components) -> Floats | None:
        """Return the arms' shares of the samples on any scale, if they are known beforehand."""
        return components.settings.split_shares

    def _leader_ratio(self, n_arms: int) -> LeaderRatio:
        """Return what the sampling does for the leader, so that the bets can be matched to it."""
        return None

    def _make_sampling(self, components: Components) -> SamplingRule | None:
        """Check the class's own parameters and build its sampling rule, if it has one."""
        return None

    def _sampling_for_goal(self, components: Components, goal: Goal) -> SamplingRule | None:
        """Do the same for a goal other than the best arm."""
        return self._make_sampling(components)

    def _assemble(self, components: Components) -> tuple[Goal, SamplingRule | None]:
        question, rule = components.settings.question, self._make_stopping(components)
        if isinstance(question, BestArm):
            rules_out = components.weighting.rules_out
            best = question._compile(rule, components.arms, rules_out, self._exhaustive)
            return best, self._make_sampling(components)
        goal = question._compile(rule, components.arms)
        return goal, self._sampling_for_goal(components, goal)

    def _build(
        self,
        labels: list[Label],
        settings: Settings,
        random_state: object,
        summarized: bool,
        weighting: Weighting,
    ) -> Draws:
        seed = seeds.seed_sequence(random_state)
        arms = settings.make_arms(labels)
        components = Components(
            labels,
            settings,
            arms,
            settings.make_two_sided(labels) if summarized else arms,
            PairTable(arms, self._exhaustive),
            seeds.stream(seed, seeds.ALGORITHM),
            settings.threshold(settings.delta, len(labels)),
            weighting,
            Horizon(settings.max_samples),
        )
        env_rng = seeds.stream(seed, seeds.ENVIRONMENT)
        return Draws(self._parameters(), components, *self._assemble(components), env_rng)

    def _begin(
        self,
        labels: list[Label],
        env: object = None,
        *,
        logged: bool = False,
        summarized: bool = False,
    ) -> Draws:
        """Return a new experiment. A log cannot be pooled: it does not say which arm led when."""
        family = _check_family(self.family, env)
        settings = Settings.check(self, family, family._bets, labels, usual_prices(env))
        weighting = Weighting.choose(settings, len(labels), logged, self._leader_ratio(len(labels)))
        if settings.effect is not None and settings.question._n_sides == 1:
            settings.bets = aimed_at(settings.bets, settings.effect.lone_bet(settings.family))
        two_sided = summarized and not family._is_scale_free  # which keeps any rounding itself
        experiment = self._build(labels, settings, self.random_state, two_sided, weighting)
        experiment.draw_precedence()
        if logged:
            experiment.sort_precedence()
        return experiment

    def _restore(self, family: _Family, state: State) -> Draws:
        labels = check_arms(state["arms"])
        settings = Settings.check(self, family, family._bets, labels, state["spending"]["prices"])
        settings.set_state(state, family._is_bounded)
        require("bets", 0 in settings.bets.sizes)
        weighting = Weighting(**state["weighting"])
        weighting.check(settings, "two_sided" in state)
        experiment = self._build(labels, settings, 0, "two_sided" in state, weighting)
        experiment.set_state(state)
        return experiment

    def start(self, arms: int | ArrayLike) -> Self:
        """Begin a live experiment, forgetting any earlier one.

        Parameters
        ----------
        arms : sequence of str or int, or int
            The labels of all the arms. An int n means 0 to n - 1.

        Returns
        -------
        self
        """
        self._experiment = self._begin(check_arms(arms))
        return self

    def tell(
        self,
        arm: Label | ArrayLike,
        reward: float | ArrayLike = NOT_GIVEN,
        *,
        score: float | ArrayLike = NOT_GIVEN,
        cost: float | ArrayLike | None = None,
    ) -> None:
        """Record results, asked for or not, and test the stopping rule once.

        Each result releases one pending pull of its arm, if there is one. A call with one bad
        entry is refused whole. After a stop, results still reach ``counts_`` and ``means_``, but
        the verdict and its evidence stay as they were.

        Parameters
        ----------
        arm : label, or sequence of labels
            The arm of each result.
        reward : float, or sequence of float
            The rewards, in any order.
        score : float, or sequence of float
            Another name for ``reward``.
        cost : float, or sequence of float, default=None
            What each result really cost, if not its arm's price.
        """
        if score is not NOT_GIVEN or reward is NOT_GIVEN:
            reward = either_name(reward, score)
        experiment = self._experiment or self._started()
        with experiment.lock:
            if cost is None and experiment.split is None:
                outcome = experiment.loop.tell_plainly(experiment.index, arm, reward)
                if outcome:
                    if outcome == _ENDED:
                        experiment.warn()
                    return
            had_ended, rows = experiment.goal.winner >= 0, _arms_told(arm, reward)
            costs = None if cost is None else check_costs(cost, len(rows))
            if is_label(arm):
                experiment.tell_one(rows[0], to_float(reward))
            else:
                _tell_batch(experiment, rows, reward, None)
            if costs is not None:
                experiment.spending.add(to_indices(rows, experiment.index), costs)
            if experiment.withheld or (experiment.goal.winner >= 0 and not had_ended):
                experiment.warn()

    def add_arms(self, labels: ArrayLike) -> Self:
        """Let more arms join, up to ``arm_limit`` in all. Any verdict is open again.

        Parameters
        ----------
        labels : sequence of labels
            The new arms.

        Returns
        -------
        self
        """
        with self._locked() as experiment:
            if experiment.settings.arm_limit is None:
                raise ValueError(
                    "Arms can be added only if arm_limit was set at the start, since the "
                    "threshold depends on their number."
                )
            new = as_labels("labels", [labels] if isinstance(labels, str) else labels)
            changes = {"arms": [*experiment.labels, *new], "verdict": None}
            state = State(experiment.get_state() | changes, n_added=len(new))
            family = _check_family(experiment.parameters["family"] or experiment.settings.family)
            experiment.become(self._clone(**experiment.parameters)._restore(family, state))
            experiment.test_afresh()
        return self

    def retire(self, arm: Label) -> Self:
        """Take an arm out of play for good. The claim is then about the others.

        An arm with no result can always be retired, and any other needs ``arm_limit``.

        Parameters
        ----------
        arm : label
            The arm. Its pending pulls are released.

        Returns
        -------
        self
        """
        with self._locked() as experiment:
            settings, index = experiment.settings, experiment.reference(as_labels("arm", [arm])[0])
            if index in experiment.retired:
                return self
            if experiment.counts()[index] and settings.arm_limit is None:
                raise ValueError(
                    f"Arm {show(arm)} has results, so it can be retired only if arm_limit was set "
                    "at the start: it may have ruled out others."
                )
            n_left = experiment.arms.n_in_play - 1
            n_needed = max(settings.question._least_arms - 1, 1)
            if index == settings.question._control or n_left < n_needed:
                raise ValueError(f"Without arm {show(arm)} there would be no answer to give.")
            experiment.retire(index)
        return self

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        arms: int | ArrayLike | None = None,
        repeats: ArrayLike | None = None,
    ) -> Self:
        """Start afresh from logged results, and test the stopping rule once, on all of them.

        Parameters
        ----------
        X : sequence of labels
            The arm of each row.
        y : sequence of float
            The reward of each row.
        arms : sequence of labels, or int, default=None
            All the arms, including any with no result yet. None takes those in ``X``.
        repeats : sequence of int, default=None
            How many times each row's exact result came up. For means or rates, use
            :meth:`fit_summary`.

        Returns
        -------
        self
        """
        rows = as_labels("X", X)
        experiment = self._begin(arms_of_log(rows, arms, self.family), logged=True)
        batch = _tell_batch(experiment, rows, y, repeats)
        is_tally = repeats is not None
        check_log(experiment, batch, DRAWS, is_in_order=not is_tally, has_repeats=is_tally)
        return self._fitted(experiment, X, y)

    def fit_summary(
        self,
        X: ArrayLike,
        means: ArrayLike,
        *,
        counts: ArrayLike,
        sds: ArrayLike | None = None,
        arms: int | ArrayLike | None = None,
        cumulative: bool | None = None,
    ) -> Self:
        """Start afresh from rows of means, and test the stopping rule once.

        The evidence is that of the least favourable results that fit the rows, so the guarantee
        is the same as with the results themselves. An arm's rows add up, and more results may
        be told later.

        Parameters
        ----------
        X : sequence of labels
            The arm of each row.
        means : sequence of float
            Each row's mean. It is taken as exact, so give ``successes / trials``, not a rate
            that was rounded for print.
        counts : sequence of int
            The number of results behind each row.
        sds : sequence of float, default=None
            Their standard deviations, with divisor n - 1: not standard errors. Where one is
            missing or NaN, the largest that the bounds allow is assumed.
        arms : sequence of labels, or int, default=None
            As for :meth:`fit`.
        cumulative : bool, default=None
            Whether the rows are running totals, of which each arm's last is used. With None they
            are added up, but rows that look like totals bring a warning, and may
            :doc:`withhold the certificate </trust>`.

        Returns
        -------
        self
        """
        rows = as_labels("X", X)
        labels = arms_of_log(rows, arms, self.family)
        index = {label: arm for arm, label in enumerate(labels)}
        family = _check_family(self.family)
        summaries = check_summaries(rows, means, counts, sds, index, family)
        summaries = as_new_results(summaries, None, family) if cumulative else summaries
        experiment = self._judge_log(labels, summaries)
        check_log(experiment, summaries, DRAWS, may_be_totals=cumulative is None)
        return self._fitted(experiment, X, means)

    def _judge_log(self, labels: list[Label], rows: Batch | Summaries, groups: Any = None) -> Draws:
        experiment = self._begin(labels, logged=True, summarized=isinstance(rows, Summaries))
        if isinstance(rows, Summaries):
            experiment.tell_summaries(rows)
        else:
            experiment.tell_batch(rows)
        return experiment

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        arms: int | ArrayLike | None = None,
        repeats: ArrayLike | None = None,
    ) -> Self:
        """Add logged results to those so far, and test the stopping rule once.

        Parameters
        ----------
        X, y, arms, repeats
            As for :meth:`fit`. The first call fixes the arms.

        Returns
        -------
        self
        """
        if self._experiment is None:
            first = self._clone().fit(X, y, arms=arms, repeats=repeats)
            if self._start_once(first._started()):
                return self
        with self._locked() as experiment:
            if arms is not None:
                experiment.check_same_arms(check_arms(arms))
            batch = _tell_batch(experiment, as_labels("X", X), y, repeats)
            if repeats is not None:
                doubt_later_repeats(experiment, batch)
            experiment.warn()
        return self


def _arms_told(arm: Any, reward: Any) -> list[Label]:
    if not is_label(arm):
        if is_number(arm):
            raise TypeError(f"arm must be a label (str or int), got {show(arm)}.")
        return as_labels("arm", arm)
    if not is_number(reward):
        raise TypeError(
            f"The reward of arm {show(arm)} must be a number, got {show(reward)}. "
            "For several results, pass two sequences of equal length."
        )
    return [arm]


def _tell_batch(experiment: Draws, rows: list[Label], rewards: Any, repeats: Any) -> Batch:
    batch = check_batch(rows, rewards, repeats, experiment.index, experiment.settings.family)
    experiment.tell_batch(batch)
    return batch


def arms_of_log(rows: list[Label], arms: Any, family: object) -> list[Label]:
    """Return the arms given, or else those that the rows name."""
    if arms is not None:
        return check_arms(arms)
    labels = check_arms(list(dict.fromkeys(rows)), "X")
    # Matching sigmas to the order of a log's rows by accident would void the guarantee.
    by_position = isinstance(family, Gaussian) and isinstance(family.sigma, tuple)
    if by_position and labels != sorted(labels, key=sort_key):
        raise ValueError(
            f"sigma is a sequence, and the arms first appear in the order {show(labels)}, so it "
            "is unclear which value is whose. Pass arms=, or give sigma as a mapping from label."
        )
    return labels


@document_shared_parameters
@dataclass(eq=False, repr=False)
class SequentialTest(SplitParameters, Sequential):
    """The stopping rule alone, for people who bring their own sampling.

    The guarantee holds however the arms are chosen, and however often you look. There is no
    sampling here, so ``max_samples`` and ``budget`` have no effect.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    >>> from toptwo import SequentialTest
    >>> from toptwo.families import Bernoulli
    >>> test = SequentialTest(family=Bernoulli()).fit(
    ...     ["a", "a", "b", "b"], [1, 0, 1, 0], repeats=[300, 9700, 420, 9580]
    ... )
    >>> test.best_arm_, test.stopped_
    ('b', True)
    """


DRAWS = {"draws": SequentialTest}  # for the safe readings of every estimator's checks
