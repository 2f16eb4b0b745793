"""Recording results and reading the verdict: all that does not involve choosing arms."""

from __future__ import annotations

import copy
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from toptwo._core.pairs import PairTable
from toptwo._core.sampling.rules import SamplingRule
from toptwo._core.stopping.mixture import MixtureRule
from toptwo._core.stopping.rules import StoppingRule
from toptwo._engine import seeds
from toptwo._engine.batch import check_batch
from toptwo._engine.bets import Bets
from toptwo._engine.experiment import Experiment, Parts
from toptwo._engine.families import Gaussian, _check_family, _Family
from toptwo._engine.labels import Label, as_labels, check_arms, is_label, sort_key
from toptwo._engine.settings import Settings, document_shared_parameters
from toptwo._engine.snapshot import restore_snapshot, take_snapshot
from toptwo._engine.thresholds import ThresholdFunction
from toptwo._utils.params import Parameters
from toptwo._utils.validation import Floats, is_number, show, to_float

# Lets only one of several threads' first calls of partial_fit start the experiment.
_FIRST_CALL = threading.RLock()


class NotStartedError(ValueError, AttributeError):
    """There is no experiment yet. It has the bases of scikit-learn's NotFittedError."""


class Sequential(Parameters):
    """The base of `SequentialTest` and `BaseIdentifier`."""

    _experiment: Experiment | None = None
    _exhaustive: ClassVar[bool] = False  # solve every pair every round: the tests' reference

    def __init__(
        self,
        *,
        delta: float = 0.01,
        epsilon: float = 0.0,
        family: _Family | None = None,
        stopping: str | ThresholdFunction = "mixture",
        direction: str = "maximize",
        max_samples: int = 10_000_000,
        solver: str = "newton",
        random_state: seeds.RandomState = None,
    ) -> None:
        self.delta = delta
        self.epsilon = epsilon
        self.family = family
        self.stopping = stopping
        self.direction = direction
        self.max_samples = max_samples
        self.solver = solver
        self.random_state = random_state

    def _penalizes_counts(self) -> bool:
        """Tell whether the table of pairs should add log(count) to each cost."""
        return False

    def _make_stopping(self, parts: Parts) -> StoppingRule:
        rule = MixtureRule if parts.settings.stopping == "mixture" else StoppingRule
        return rule(parts.table, parts.threshold)

    def _make_sampling(self, parts: Parts) -> SamplingRule | None:
        """Check the class's own parameters and build its sampling rule, if it has one."""
        return None

    def _build(
        self, labels: list[Label], family: _Family, bets: Bets, random_state: object
    ) -> Experiment:
        parameters = {
            name: copy.copy(value) if hasattr(value, "__setitem__") else value
            for name, value in self.get_params().items()
        }
        settings = Settings.check(parameters, family, bets)
        seed = seeds.seed_sequence(random_state)
        arms = settings.make_arms(labels)
        parts = Parts(
            labels,
            settings,
            arms,
            PairTable(arms, self._penalizes_counts(), self._exhaustive),
            settings.threshold(settings.delta, len(labels)),
            seeds.stream(seed, seeds.ALGORITHM),
        )
        stopping = self._make_stopping(parts)
        return Experiment(parameters, parts, stopping, self._make_sampling(parts), seed)

    def _begin(self, labels: list[Label], env: object = None) -> Experiment:
        family = _check_family(self.family, env)
        experiment = self._build(labels, family, family._bets, self.random_state)
        experiment.draw_precedence()
        return experiment

    def _started(self) -> Experiment:
        experiment = self._experiment
        if experiment is None:
            raise NotStartedError(
                f"This {type(self).__name__} has not started. Call start(arms) or fit first."
            )
        return experiment

    @contextmanager
    def _locked(self) -> Iterator[Experiment]:
        experiment = self._started()
        with experiment.lock:
            yield experiment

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

    def tell(self, arm: Label | ArrayLike, reward: float | ArrayLike) -> None:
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
        """
        experiment = self._started()
        with experiment.lock:
            if type(reward) is float and type(arm) in (str, int):
                experiment.tell_one(arm, reward)  # type: ignore[arg-type]
            elif is_label(arm):
                if not is_number(reward):
                    raise TypeError(
                        f"The reward of arm {show(arm)} must be a number, got {show(reward)}. "
                        "For several results, pass two sequences of equal length."
                    )
                experiment.tell_one(arm, to_float(reward))  # type: ignore[arg-type]
            elif is_number(arm):
                raise TypeError(f"arm must be a label (str or int), got {show(arm)}.")
            else:
                _tell_batch(experiment, as_labels("arm", arm), reward, None)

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
            How many times each row's result came up.

        Returns
        -------
        self
        """
        rows = as_labels("X", X)
        if arms is None:
            labels = check_arms(list(dict.fromkeys(rows)), "X")
            _check_sigma_order(self.family, labels)
        else:
            labels = check_arms(arms)
        experiment = self._begin(labels)
        experiment.sort_precedence()
        _tell_batch(experiment, rows, y, repeats)
        self._experiment = experiment
        return self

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
            with _FIRST_CALL:
                if self._experiment is None:
                    return self.fit(X, y, arms=arms, repeats=repeats)
        with self._locked() as experiment:
            if arms is not None:
                experiment.check_same_arms(check_arms(arms))
            _tell_batch(experiment, as_labels("X", X), y, repeats)
        return self

    def confidence_intervals(self) -> Floats:
        """Return bounds on all the means.

        With probability 1 - delta, every interval holds its mean at every time, whatever the
        stopping rule. They are wider than the rule needs, so they may overlap at a stop.

        Returns
        -------
        ndarray of shape (n_arms, 2)
            Lower and upper bounds, in the rewards' units, aligned with ``arms_``.
        """
        with self._locked() as experiment:
            return np.array(experiment.evidence().intervals, dtype=np.float64)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the experiment to a file that :func:`toptwo.load` opens.

        The file holds data only. It replaces an older one in a single step, so a crash leaves
        that one whole. Callable parameters are refused.

        Parameters
        ----------
        path : str or path-like
            Where to write.
        """
        from toptwo._io.storage import save

        save(self, path)

    @property
    def arms_(self) -> list[Label]:
        """The labels, in the order given or first seen."""
        return list(self._started().labels)

    @property
    def counts_(self) -> NDArray[np.int64]:
        """Each arm's number of samples."""
        with self._locked() as experiment:
            return np.array(experiment.arms.get_counts(), dtype=np.int64)

    @property
    def means_(self) -> Floats:
        """Each arm's mean, in the rewards' units. NaN for an arm with no samples."""
        with self._locked() as experiment:
            return np.array(experiment.arms.get_means())

    @property
    def pending_(self) -> NDArray[np.int64]:
        """Each arm's pulls that were asked for and are neither told nor cancelled."""
        with self._locked() as experiment:
            return np.array(experiment.arms.get_pending(), dtype=np.int64)

    @property
    def best_arm_(self) -> Label | None:
        """The recommended arm, certified only if ``stopped_``. None before the first result."""
        with self._locked() as experiment:
            return experiment.best()

    @property
    def stopped_(self) -> bool:
        """Whether the rule has stopped."""
        return self._started().stopped

    @property
    def n_samples_(self) -> int:
        """The number of samples seen."""
        experiment = self._started()
        with experiment.lock:
            return int(experiment.arms.n_samples)

    @property
    def statistic_(self) -> float:
        """The least evidence for the recommended arm against another. 0 while one is unseen."""
        with self._locked() as experiment:
            return experiment.evidence().statistic

    @property
    def threshold_(self) -> float:
        """What ``statistic_`` must exceed for the rule to stop."""
        with self._locked() as experiment:
            return experiment.evidence().threshold

    @property
    def p_value_(self) -> float:
        """The least delta at which the rule would stop now. Heuristic if the threshold is."""
        with self._locked() as experiment:
            return experiment.evidence().p_value

    @property
    def candidates_(self) -> list[Label]:
        """The arms not ruled out. A proven rule keeps the best one with probability 1 - delta."""
        with self._locked() as experiment:
            return [experiment.labels[arm] for arm in experiment.evidence().candidates]

    def __sklearn_is_fitted__(self) -> bool:
        return self._experiment is not None

    def _restore(self, family: _Family, state: dict[str, Any]) -> Experiment:
        bets = Bets(tuple(state["bets"]["sizes"]), tuple(state["bets"]["weights"]))
        experiment = self._build(check_arms(state["arms"]), family, bets, 0)
        restore_snapshot(experiment, state)
        return experiment

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if (experiment := state.get("_experiment")) is not None:
            with experiment.lock:
                state["_experiment"] = (
                    experiment.parameters,
                    experiment.settings.family,
                    take_snapshot(experiment),
                    experiment.trace,
                )
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state.get("_experiment") is not None:
            parameters, family, snapshot, trace = state["_experiment"]
            self._experiment = self._clone(**parameters)._restore(family, snapshot)
            self._experiment.trace = trace


def _tell_batch(experiment: Experiment, rows: list[Label], rewards: Any, repeats: Any) -> None:
    family = experiment.settings.family
    experiment.tell_batch(check_batch(rows, rewards, repeats, experiment.index, family))


def _check_sigma_order(family: object, labels: list[Label]) -> None:
    # Matching sigmas to the order of a log's rows by accident would void the guarantee.
    by_position = isinstance(family, Gaussian) and isinstance(family.sigma, tuple)
    if by_position and labels != sorted(labels, key=sort_key):
        raise ValueError(
            f"sigma is a sequence, and the arms first appear in the order {show(labels)}, so it "
            "is unclear which value is whose. Pass arms=, or give sigma as a mapping from label."
        )


@document_shared_parameters
class SequentialTest(Sequential):
    """The stopping rule alone, for people who bring their own sampling.

    The guarantee holds however the arms are chosen, and however often you look. There is no
    sampling here, so ``max_samples`` has no effect.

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
