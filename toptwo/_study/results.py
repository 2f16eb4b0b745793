"""What a simulation study returns, and its summary."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from toptwo._utils.text import format_table
from toptwo._utils.validation import show


class _SeedList:
    """The field `seeds`, which may be set to a function that makes the list on first use.

    Making a seed takes a tenth as long as a short run, and most users never read them.
    """

    def __get__(self, study: Simulation | None, _: type) -> list[np.random.SeedSequence]:
        if study is None:
            raise AttributeError("seeds")  # which tells the dataclass that there is no default
        if callable(found := vars(study)["seeds"]):
            found = vars(study)["seeds"] = found()
        return cast("list[np.random.SeedSequence]", found)

    def __set__(self, study: Simulation, seeds: object) -> None:
        vars(study)["seeds"] = seeds


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """The result of :func:`simulate`. Most of its arrays have one entry for each run.

    Attributes
    ----------
    n_samples : ndarray of shape (n_runs,)
        The number of samples that each run took.
    best_arm : ndarray of shape (n_runs,)
        The label of the arm that each run recommended.
    stopped : ndarray of shape (n_runs,)
        Whether each run ended with a certificate. It is False if the run ran out of samples, money
        or items, or if a doubt withheld its certificate.
    correct : ndarray of shape (n_runs,), or None
        Whether each run's answer is right to within ``epsilon``, whether or not it was certified.
        It is None if the right answer is not known, as when the environment has no ``means``.
    counts : ndarray of shape (n_runs, n_arms)
        Each arm's number of samples in each run. If some runs have fewer arms than others, their
        rows are padded with 0.
    seeds : list of SeedSequence
        Each run's seed. Pass one as ``random_state`` to repeat that run alone.
    lower_bound : float
        The fewest samples that any algorithm with the guarantee needs on average, as in
        :meth:`Allocation.lower_bound`. If each run has its own environment, it is their average. It
        is NaN if the distributions are unknown or the best arms are tied. It is also NaN for a
        race, and with ``epsilon``, ``prices`` or ``stopping=None``.
    answer : list of lists of labels
        Each run's ``answer_``.
    spent : ndarray of shape (n_runs,)
        Each run's ``spent_``.
    at, error_rates, regrets : ndarray of shape (n_points,)
        ``at`` has the numbers of samples that you gave to :func:`simulate`. At each of them,
        ``error_rates`` has the share of runs whose answer was wrong by more than ``epsilon``, and
        ``regrets`` has the mean amount by which the recommended arm was worse than the best. The
        regrets are NaN for votes, and for a goal other than the best arm.
    drops_arms : bool or None
        Whether a uniform or fixed allocation stops sampling the arms that are ruled out. It is None
        for other estimators.

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier, simulate
    >>> from toptwo.envs import BernoulliArms
    >>> runs = simulate(TopTwoIdentifier(), BernoulliArms([0.7, 0.4]), 20, random_state=0)
    >>> runs.counts.shape, runs.summary()["capped"]
    ((20, 2), 0.0)
    """

    n_samples: NDArray[np.int64]
    best_arm: NDArray[Any]
    stopped: NDArray[np.bool_]
    correct: NDArray[np.bool_] | None
    counts: NDArray[np.int64]
    seeds: _SeedList = _SeedList()
    lower_bound: float  # type: ignore[misc]  # mypy takes the line above for a default
    answer: list[list[Any]] = field(default_factory=list)
    spent: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    at: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    error_rates: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    regrets: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    drops_arms: bool | None = None

    def summary(self) -> dict[str, float]:
        """Return the study's figures.

        Returns
        -------
        dict
            It has these keys. A figure that is not known is NaN.

            - ``n_runs`` is the number of runs.
            - ``mean``, its ``standard_error``, ``median``, ``q90`` and ``q99`` describe the number
              of samples in a run. An undecided run counts with the samples that it had taken.
            - ``error_rate`` is the share of runs that certified a wrong answer. ``error_low`` and
              ``error_high`` are the ends of its exact (Clopper-Pearson) 95% interval.
            - ``capped`` is the share of runs that ended undecided. ``capped_wrong`` is the share
              that ended undecided with a wrong answer.
            - ``ratio_to_bound`` is ``mean`` divided by ``lower_bound``.
            - ``spent`` is the mean amount that a run spent.
        """
        n_runs, mean = len(self.n_samples), float(self.n_samples.mean())
        spread = float(self.n_samples.std(ddof=1)) if n_runs > 1 else math.nan
        median, q90, q99 = np.quantile(self.n_samples, [0.5, 0.9, 0.99]).tolist()
        rate = low = high = capped_wrong = math.nan
        if self.correct is not None:
            n_errors = int(np.count_nonzero(self.stopped & ~self.correct))
            rate, (low, high) = n_errors / n_runs, exact_interval(n_errors, n_runs)
            capped_wrong = float(np.mean(~self.stopped & ~self.correct))
        return {
            "n_runs": n_runs,
            "mean": mean,
            "standard_error": spread / math.sqrt(n_runs),
            "median": median,
            "q90": q90,
            "q99": q99,
            "error_rate": rate,
            "error_low": low,
            "error_high": high,
            "capped": float(np.mean(~self.stopped)),
            "capped_wrong": capped_wrong,
            "ratio_to_bound": mean / self.lower_bound if self.lower_bound else math.nan,
            "spent": float(self.spent.mean()) if len(self.spent) else mean,
        }

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row for each run. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            With the columns ``n_samples``, ``best_arm``, ``stopped`` and ``correct``.
        """
        import pandas as pd

        names = "n_samples", "best_arm", "stopped", "correct"
        return pd.DataFrame({name: getattr(self, name) for name in names}).rename_axis("run")

    def __repr__(self) -> str:
        return _describe({"": self}, {"": self.summary()})


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Mapping[str, Simulation]):
    """The result of :func:`compare`: a mapping from name to :class:`Simulation`.

    Printing it gives the summary as a table.

    Examples
    --------
    >>> from toptwo import TopTwoIdentifier, UniformIdentifier, compare
    >>> from toptwo.envs import BernoulliArms
    >>> rules = {"EB-TCI": TopTwoIdentifier(), "uniform": UniformIdentifier()}
    >>> results = compare(rules, BernoulliArms([0.7, 0.4, 0.1]), 20, random_state=0)
    >>> list(results), len(results["uniform"].n_samples)
    (['EB-TCI', 'uniform'], 20)
    """

    _simulations: dict[str, Simulation]

    def __getitem__(self, name: str) -> Simulation:
        return self._simulations[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._simulations)

    def __len__(self) -> int:
        return len(self._simulations)

    def summary(self) -> dict[str, dict[str, float]]:
        """Return each identifier's :meth:`Simulation.summary`.

        Returns
        -------
        dict
            The summaries, by name. Each has two more keys. ``ratio_to_first`` is the identifier's
            mean number of samples, divided by that of the first identifier.
            ``ratio_standard_error`` is the standard error of that ratio. It allows for the pairing
            of runs that have the same seed and environment.
        """
        first = next(iter(self.values())).n_samples
        return {name: each.summary() | _ratio(each.n_samples, first) for name, each in self.items()}

    def to_frame(self) -> Any:
        """Return the summary as a pandas DataFrame. It needs pandas.

        Returns
        -------
        pandas.DataFrame
            With a row for each identifier.
        """
        import pandas as pd

        return pd.DataFrame.from_dict(self.summary(), orient="index")

    def __repr__(self) -> str:
        return _describe(self, self.summary())


def _ratio(samples: NDArray[np.int64], first: NDArray[np.int64]) -> dict[str, float]:
    mean = float(first.mean()) or math.nan
    ratio = float(samples.mean()) / mean
    spread = float(np.std(samples - ratio * first, ddof=1)) if len(first) > 1 else math.nan
    return {"ratio_to_first": ratio, "ratio_standard_error": spread / math.sqrt(len(first)) / mean}


def exact_interval(n_errors: int, n_runs: int) -> tuple[float, float]:
    """Return the Clopper-Pearson 95% interval of a rate."""
    from scipy.stats import binomtest

    low, high = binomtest(n_errors, n_runs).proportion_ci(method="exact")
    return float(low), float(high)


def _describe(
    studies: Mapping[str, Simulation], summaries: Mapping[str, Mapping[str, float]]
) -> str:
    lines = [_summary_table(summaries)]
    for name, study in studies.items():
        if study.drops_arms is not None:
            habit = "drops the arms that are ruled out" if study.drops_arms else "drops no arms"
            lines.append(f"{show(name) if name else 'This allocation'} {habit}.")
    if len(at := next(iter(studies.values())).at):
        rows = [[name, *(f"{x:.2%}" for x in each.error_rates)] for name, each in studies.items()]
        lines += ["", format_table(["wrong after", *(f"{n:,}" for n in at)], rows)]
    return "\n".join(lines)


def _summary_table(summaries: Mapping[str, Mapping[str, float]]) -> str:
    layout = {
        "runs": "{n_runs:,}",
        "mean (s.e.)": "{mean:,.0f} ({standard_error:,.0f})",
        "median": "{median:,.0f}",
        "90%": "{q90:,.0f}",
        "99%": "{q99:,.0f}",
        "wrong stops (95% interval)": "{error_rate:.2%} ({error_low:.2%} to {error_high:.2%})",
        "capped": "{capped:.2%}",
        "capped and wrong": "{capped_wrong:.2%}",
        "mean / bound": "{ratio_to_bound:.2f}",
    }
    if not any(each["capped"] for each in summaries.values()):
        del layout["capped and wrong"]
    if any(each["spent"] != each["mean"] for each in summaries.values()):
        layout["spent"] = "{spent:,.6g}"
    if len(summaries) > 1:
        layout["/ first (s.e.)"] = "{ratio_to_first:.2f} ({ratio_standard_error:.2f})"
    rows = []
    for name, figures in summaries.items():
        cells = (template.format(**figures) for template in layout.values())
        rows.append([name, *(_without_nan(cell) for cell in cells)])
    return format_table(["", *layout], rows)


def _without_nan(cell: str) -> str:
    return "-" if cell.startswith("nan") else cell.removesuffix(" (nan)")
