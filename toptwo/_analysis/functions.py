"""`toptwo.analyze`."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec

from toptwo._utils.spelling import Keywords, spelt_as
from toptwo._utils.validation import raise_all

from .inputs import faults_in, paths_in
from .options.declared import JOBS, Columns, Options, document_options, sifted
from .question import advice_on
from .result import Analysis, warn_of_doubts
from .run import run_analysis

_Keywords = ParamSpec("_Keywords")


def _with_keywords_of(
    declared: Callable[_Keywords, Options],
) -> Callable[[Callable[..., Analysis]], Callable[Concatenate[Any, _Keywords], Analysis]]:
    """Show every option as a keyword of a function, both to `help` and to type checkers."""

    def decorate(function: Any) -> Any:
        own, keywords = inspect.signature(function), inspect.signature(declared).parameters
        first, *others = JOBS.values()
        rest = [name for names in others for name in names]
        parameters = [own.parameters["data"], *(keywords[name] for name in first + rest)]
        function.__signature__ = own.replace(parameters=parameters)
        text = document_options(document_options(function.__doc__, first), rest, "{others}")
        jobs = (
            f"- {job.capitalize()}: {', '.join(f'``{name}``' for name in names)}."
            for job, names in list(JOBS.items())[1:]
        )
        margin = text.partition("{jobs}")[0].rpartition("\n")[2]
        function.__doc__ = text.replace("{jobs}", f"\n{margin}".join(jobs))
        return function

    return decorate


@_with_keywords_of(Options)
def analyze(
    data: Any, arm: Columns | None = None, reward: str | None = None, **options: Any
) -> Analysis:
    """Judge the results that you have, and say whether they are enough to decide.

    For an A/B test with a row for each user, and results of 0 and 1, this is the whole call::

        toptwo.analyze(users, "variant", "converted", control="A")

    You may call it again whenever there are more results, with the same keywords. If the experiment
    is over, and its size was fixed beforehand, ``final=True`` :doc:`finds smaller differences
    </looks>`. Each keyword except ``metrics`` is also a flag of ``toptwo analyze``. If the data
    contradict an assumption, toptwo issues an :class:`AssumptionWarning`.

    Parameters
    ----------
    data : frame, mapping of columns, path, or list of paths
        A pandas, Polars or Arrow table, a :ref:`lazy frame <engines>`, or :doc:`files </tables>`.
        If you give a folder, toptwo reads the Inspect logs in it. If you have no results yet, give
        None with ``arms`` and ``next`` to plan a first batch.
    {options}

    Returns
    -------
    Analysis

    Other Parameters
    ----------------
    {others}

    Notes
    -----
    The other parameters, by job:

    {jobs}

    Examples
    --------
    >>> import toptwo
    >>> data = {"page": ["old", "new"] * 500, "bought": [0, 1, 0, 0, 1, 1, 0, 0, 0, 1] * 100}
    >>> found = toptwo.analyze(data, "page", "bought", control="old")
    >>> found.stopped, found.answer
    (True, ['new'])
    """
    with spelt_as(spelling := Keywords()):
        given, faults = sifted({"arm": arm, "reward": reward, **options})
        if options.get("maximize") is False and "minimize" not in options:
            faults.append(
                ValueError("maximize=False has no effect. If lower is better, give minimize=True.")
            )
        raise_all(faults and faults + faults_in(data, given))
        analysis = run_analysis(data, given, spelling.call(paths_in(data) or [], given))
        for advice in advice_on(Options(**given)):
            warnings.warn(advice, stacklevel=2)
    warn_of_doubts(analysis)
    return analysis
