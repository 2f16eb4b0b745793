"""Environments whose every pull is an independent draw."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from toptwo._core import sources
from toptwo._data.labels import Label, check_arms, split_labelled
from toptwo._model.entries import check_samples
from toptwo._model.families.base import _Family
from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.families.parametric import Exponential, Gaussian, Poisson
from toptwo._model.families.registry import _check_family
from toptwo._running.environment import _CompiledEnvironment, _Distributions, _Environment
from toptwo._utils.validation import MAX_MAGNITUDE, Floats, check_real, show

_RESOLUTION = 2.0**50  # the count that stands for a probability of 1, in a table of counts


class EmpiricalArms(_CompiledEnvironment):
    """Arms that resample recorded rewards, with replacement.

    This simulates new experiments in which the recorded rewards are the whole truth, so the best
    arm is the one with the best recorded mean. To ask what the recorded experiment itself shows,
    use :func:`~toptwo.analyze` or an identifier's ``fit`` instead.

    Parameters
    ----------
    samples : mapping from label to sequence of float, DataFrame, or list of sequences
        Each arm's rewards. A DataFrame has a column for each arm. The arms of a list are labelled
        0, 1, 2 and so on.
    bounds : (float, float), default=(0, 1)
        Bounds on every possible reward.

    Examples
    --------
    >>> from toptwo.envs import EmpiricalArms
    >>> EmpiricalArms({"early": [0, 3100, 4400], "late": [3900, 4300]}, bounds=(0, 10_000)).means
    array([2500., 4100.])
    """

    def __init__(self, samples: Any, bounds: tuple[float, float] = (0, 1)) -> None:
        family = _bounded_family(bounds)
        if hasattr(samples, "get_columns"):  # polars
            samples = {column.name: column for column in samples.get_columns()}
        labels, columns = split_labelled("samples", samples)
        distributions, advice = [], "Give bounds=(LOW, HIGH) that hold for every possible result."
        for label, column in zip(labels, columns, strict=True):
            rewards = check_samples(f"Arm {show(label)}", column, family, advice)
            values, counts = np.unique(rewards, return_counts=True)
            distributions.append((values, counts.astype(np.float64)))
        self._adopt(labels, distributions, family)

    def _adopt(self, labels: list[Label], distributions: _Distributions, family: _Family) -> None:
        super().__init__(labels, family)
        for label, (values, _) in zip(labels, distributions, strict=True):
            if not len(values):
                raise ValueError(f"Arm {show(label)} is empty: it has no reward to resample.")
        self._tables = distributions
        self._means = np.array([values @ (each / each.sum()) for values, each in distributions])

    @classmethod
    def _from_distributions(
        cls, labels: list[Label], distributions: _Distributions, family: _Family
    ) -> Self:
        env = cls.__new__(cls)
        env._adopt(check_arms(labels, "the table"), distributions, family)
        return env

    @classmethod
    def from_csv(
        cls,
        path: str | os.PathLike[str],
        *,
        bounds: tuple[float, float] = (0, 1),
        arm: str = "arm",
        reward: str = "reward",
        count: Literal[False] | None = None,
        repeats: str | None = None,
        wide: bool = False,
        where: Mapping[str, object] | None = None,
        arms: Sequence[str] | None = None,
        decimal: Literal[".", ","] | None = None,
        sheet: str | None = None,
        encoding: str = "utf-8",
    ) -> Self:
        """Read the arms from a table of results.

        :doc:`/tables` says what is accepted. Missing rewards are left out, with a warning.

        Parameters
        ----------
        path : str or path-like
            Delimited text, a workbook, Parquet or JSON.
        bounds : (float, float), default=(0, 1)
            Bounds on every possible reward.
        arm, reward : str, default="arm", "reward"
            The names of those columns, in any letter case.
        count : False, default=None
            Give False if the table has a column called "count" that should not be read as
            ``repeats``.
        repeats : str, default=None
            The column that says how many times each row's exact result came up.
        wide : bool, default=False
            Whether each arm has a column of its own.
        where : mapping from column to value, or to a list of values, default=None
            Only the rows that have these values in these columns are read.
        arms : sequence of str, default=None
            The labels of all the arms. With ``wide``, they choose which columns to read. An arm
            that you name here is never mistaken for a row of totals, even if it is called "Total".
        decimal : {".", ","}, default=None
            The decimal mark of a column whose numbers could be read either way, as "1,234" can.
        sheet : str, default=None
            The sheet of a workbook.
        encoding : str, default="utf-8"
            The file's encoding.

        Returns
        -------
        EmpiricalArms
            Its labels are strings, in the order first seen.
        """
        from toptwo._read.rows import read_table
        from toptwo._read.tables.request import Request, as_filters

        family = _bounded_family(bounds)
        columns: dict[str, Any] = {"count": count or None, "repeats": repeats}
        columns["reward"] = None if reward == "reward" else reward
        request = Request(
            {role: name for role, name in columns.items() if name is not None},
            [arm],
            arms=() if arms is None else [str(label) for label in check_arms(arms)],
            wide=wide,
            where=as_filters("where", where or {}),
            ignore_count=count is False,
            decimal=decimal,
            sheet=sheet,
            encoding=encoding,
            keeps_other_columns=False,
        )
        table = read_table([path], request, family)
        env = cls._from_distributions(table.labels, table.distributions(), family)
        if table.n_skipped:
            warnings.warn(table.skipped, stacklevel=2)
        return env

    def _compile(self) -> sources.Source:
        return sources.EmpiricalSource(self._tables)

    def _distributions(self, rng: np.random.Generator | None = None) -> _Distributions:
        return self._tables


def _bounded_family(bounds: Any) -> Bounded:
    message = f"bounds must be a pair (low, high), got {show(bounds)}."
    if isinstance(bounds, str) or not hasattr(bounds, "__len__"):
        raise TypeError(message)
    if len(bounds) != 2:
        raise ValueError(message)
    return Bounded(*bounds)


class _ParametricEnvironment(_CompiledEnvironment):
    """Arms of one family, given by their means."""

    def __init__(self, means: Any, family: _Family, least: float, most: float) -> None:
        labels, values = split_labelled("means", means)
        super().__init__(labels, family)
        allowed = f"a number from {least:g} to {most:g}"
        for label, mean in zip(labels, values, strict=True):
            check_real(f"means: arm {show(label)}", mean, allowed, lambda x: least <= x <= most)
        self._means = np.array(values, dtype=np.float64)


class BernoulliArms(_ParametricEnvironment):
    """Arms that give 1 or 0.

    Parameters
    ----------
    means : sequence of float, or mapping from label to float
        Each arm's probability of giving 1. The arms of a sequence are labelled from 0.

    Examples
    --------
    >>> from toptwo.envs import BernoulliArms
    >>> BernoulliArms({"control": 0.03, "variant": 0.04}).arms
    ['control', 'variant']
    """

    def __init__(self, means: ArrayLike | Mapping[Any, float]) -> None:
        super().__init__(means, Bernoulli(), 0, 1)

    def _compile(self) -> sources.Source:
        return sources.BernoulliSource(self._means)

    def _distributions(self, rng: np.random.Generator) -> _Distributions:
        ones = np.round(self._means * _RESOLUTION)
        return [(np.array([0.0, 1.0]), np.array([_RESOLUTION - each, each])) for each in ones]


class GaussianArms(_ParametricEnvironment):
    """Arms with normal rewards.

    Parameters
    ----------
    means : sequence of float, or mapping from label to float
        Each arm's mean. The arms of a sequence are labelled from 0.
    sigma : float, sequence of float, or mapping from label to float, default=1.0
        The standard deviation of all arms, or of each.

    Examples
    --------
    >>> from toptwo.envs import GaussianArms
    >>> GaussianArms([1.0, 0.8], sigma=[1, 2]).family
    Gaussian(sigma=(1.0, 2.0))
    """

    def __init__(
        self,
        means: ArrayLike | Mapping[Any, float],
        sigma: float | Sequence[float] | Mapping[Label, float] = 1.0,
    ) -> None:
        family = Gaussian(sigma)
        family._need_parametric("GaussianArms")
        super().__init__(means, family, -MAX_MAGNITUDE, MAX_MAGNITUDE)
        self._sigmas = family._sigmas(self.arms)

    def _quantiles(self, q: float) -> Floats:
        from scipy.special import ndtri

        return np.asarray(self._means + ndtri(q) * np.array(self._sigmas))

    def _compile(self) -> sources.Source:
        return sources.GaussianSource(self._means, self._sigmas)


class PoissonArms(_ParametricEnvironment):
    """Arms with Poisson counts.

    Parameters
    ----------
    means : sequence of float, or mapping from label to float
        Each arm's mean, from 0 to 1e12. The arms of a sequence are labelled from 0.

    Examples
    --------
    >>> from toptwo.envs import PoissonArms
    >>> PoissonArms([4, 3.5]).family
    Poisson()
    """

    def __init__(self, means: ArrayLike | Mapping[Any, float]) -> None:
        super().__init__(means, Poisson(), 0, 1e12)

    def _quantiles(self, q: float) -> Floats:
        from scipy.stats import poisson

        return np.asarray(poisson.ppf(q, self._means))

    def _compile(self) -> sources.Source:
        return sources.PoissonSource(self._means)


class ExponentialArms(_ParametricEnvironment):
    """Arms with exponential waiting times.

    Parameters
    ----------
    means : sequence of float, or mapping from label to float
        Each arm's mean waiting time (not its rate), from 1e-40 to 1e40. The arms of a sequence are
        labelled from 0.

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier
    >>> from toptwo.envs import ExponentialArms
    >>> waits = ExponentialArms({"bus": 12, "tram": 7})
    >>> TopTwoIdentifier(direction="minimize", random_state=0).fit_stream(waits).best_arm_
    'tram'
    """

    def __init__(self, means: ArrayLike | Mapping[Any, float]) -> None:
        super().__init__(means, Exponential(), 1e-40, 1e40)

    def _quantiles(self, q: float) -> Floats:
        return np.asarray(-np.log1p(-q) * self._means)

    def _compile(self) -> sources.Source:
        return sources.ExponentialSource(self._means)


class DistributionArms(_Environment):
    """Arms whose rewards follow ``scipy.stats`` distributions, such as ``stats.beta(2, 3)``.

    For speed, a run draws each arm's rewards many at a time.

    Parameters
    ----------
    distributions : sequence of distributions, or mapping from label to distribution
        Each arm's frozen distribution, which is one whose parameters have been given. The arms of a
        sequence are labelled from 0.
    family : instance from :mod:`toptwo.families`, default=None
        What an identifier assumes about the rewards, unless it has a ``family`` of its own. If
        neither is given, it assumes ``Bounded(0, 1)``.

    Examples
    --------
    >>> from scipy import stats
    >>> from toptwo.envs import DistributionArms
    >>> DistributionArms([stats.beta(2, 2), stats.beta(1, 3)]).means
    array([0.5 , 0.25])
    """

    _BLOCK = 512
    _N_STRATA = 20_000

    def __init__(self, distributions: Any, family: _Family | None = None) -> None:
        labels, self._frozen = split_labelled("distributions", distributions)
        super().__init__(labels, None if family is None else _check_family(family))
        for label, frozen in zip(labels, self._frozen, strict=True):
            if not hasattr(frozen, "rvs"):
                raise TypeError(
                    f"Arm {show(label)} must be a frozen scipy.stats distribution, such as "
                    f"stats.beta(2, 3), got {show(frozen)}."
                )

    @property
    def means(self) -> Floats:
        """The true means, in the order of ``arms``."""
        return np.array([float(frozen.mean()) for frozen in self._frozen])

    def _quantiles(self, q: float) -> Floats:
        return np.array([float(frozen.ppf(q)) for frozen in self._frozen])

    def _pull(self, arm: Label, rng: np.random.Generator) -> float:
        return float(_draw(self._frozen[self._index[arm]], None, rng))

    def _source(self, rng: np.random.Generator) -> sources.Source:
        blocks: list[list[float]] = [[] for _ in self._frozen]

        def draw(arm: int) -> float:
            if not blocks[arm]:
                blocks[arm] = _draw(self._frozen[arm], self._BLOCK, rng).tolist()
            return blocks[arm].pop()

        return sources.CallableSource(draw, len(blocks))

    def _distributions(self, rng: np.random.Generator) -> _Distributions | None:
        distributions = []
        for frozen in self._frozen:
            low, high = frozen.support()
            if not np.isfinite(high - low):
                return None
            if hasattr(frozen, "pmf") and high - low < self._N_STRATA:
                values = low + np.arange(round(high - low) + 1.0)
                if abs(frozen.pmf(values).sum() - 1) < 1e-9:
                    distributions.append((values, np.round(frozen.pmf(values) * _RESOLUTION)))
                    continue
            quantiles = (np.arange(self._N_STRATA) + rng.random(self._N_STRATA)) / self._N_STRATA
            distributions.append((frozen.ppf(quantiles), np.ones(self._N_STRATA)))
        return distributions


def _draw(frozen: Any, size: int | None, rng: np.random.Generator) -> Any:
    # This is a distribution given by a list of values, which users need not freeze.
    if hasattr(frozen, "xk"):
        frozen = frozen()
    if hasattr(frozen, "pmf") and hasattr(frozen, "dist"):
        # SciPy cuts a discrete draw to an integer, even if `loc` or the listed values are not.
        n_shapes = frozen.dist.numargs
        shapes, options = frozen.args[:n_shapes], dict(frozen.kwds)
        loc = options.pop("loc", sum(frozen.args[n_shapes:]))
        if np.any(np.mod(getattr(frozen.dist, "xk", 0), 1)):
            return rng.choice(frozen.dist.xk, size, p=frozen.dist.pk / frozen.dist.pk.sum()) + loc
        return frozen.dist.rvs(*shapes, **options, size=size, random_state=rng) + loc
    return frozen.rvs(size=size, random_state=rng)


class FunctionArms(_Environment):
    """Arms whose rewards come from a function: a simulator, a benchmark, a model to score.

    Parameters
    ----------
    function : callable
        ``function(arm, rng)`` takes an arm's label and a random generator, and returns one reward.
        The rewards must be independent, so draw anything random, such as a question, from ``rng``
        on each call. To report what the call cost, return a :class:`Result`. The function may be
        ``async``.
    arms : sequence of str or int, or int
        The labels of the arms. An integer n stands for the labels 0 to n - 1.
    family : instance from :mod:`toptwo.families`, default=None
        What an identifier assumes about the rewards, unless it has a ``family`` of its own. If
        neither is given, it assumes ``Bounded(0, 1)``.

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier
    >>> from toptwo.envs import FunctionArms
    >>> env = FunctionArms(lambda shape, rng: rng.beta(shape, 2), arms=[1, 2, 4])
    >>> TopTwoIdentifier(random_state=0).fit_stream(env).best_arm_
    4
    """

    def __init__(
        self,
        function: Callable[[Any, np.random.Generator], Any],
        arms: int | ArrayLike,
        family: _Family | None = None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable, got {show(function)}.")
        super().__init__(check_arms(arms), None if family is None else _check_family(family))
        self._function = function

    def _pull(self, arm: Label, rng: np.random.Generator) -> Any:
        return self._function(arm, rng)


def from_tallies(labels: list[Label], tallies: _Distributions, family: _Family) -> EmpiricalArms:
    """Return arms that resample from tallies: each arm's checked values, and their counts."""
    return EmpiricalArms._from_distributions(labels, tallies, family)


def tallies_of(env: EmpiricalArms) -> _Distributions:
    """Return each arm's values, and how often each came up."""
    return env._distributions()
