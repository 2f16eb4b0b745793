"""`toptwo.analyze`."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec

from toptwo._utils.spelling import Keywords, spelt_as

from .inputs import paths_in
from .options.declared import DECLARED, Options, checked, document_options
from .question import advice_on
from .result import Analysis, warn_of_doubts
from .run import run_analysis

_Keywords = ParamSpec("_Keywords")


def _with_keywords_of(
    declared: Callable[_Keywords, Options],
) -> Callable[[Callable[..., Analysis]], Callable[Concatenate[Any, _Keywords], Analysis]]:
    """Give a function every option as a keyword: for `help`, and for type checkers."""

    def decorate(function: Any) -> Any:
        own = inspect.signature(function)
        keywords = inspect.signature(declared).parameters.values()
        function.__signature__ = own.replace(parameters=[own.parameters["data"], *keywords])
        function.__doc__ = document_options(function.__doc__, DECLARED)
        return function

    return decorate


@_with_keywords_of(Options)
def analyze(data: Any, **options: Any) -> Analysis:
    """Judge the results that you have, and say whether they are enough to decide.

    You may call it again whenever there are more, with the same keywords. If the experiment is
    over, ``final=True`` :doc:`finds smaller differences </looks>`. It does what ``toptwo analyze``
    does, and each flag is a keyword. A doubt about the data is also raised as an
    :class:`AssumptionWarning`.

    Parameters
    ----------
    data : frame, mapping of columns, path, or list of paths
        A pandas, Polars or Arrow table, or :doc:`files </tables>`. The rows of a
        :ref:`lazy frame <engines>` stay in their engine. None plans a first batch of ``arms``.
    {options}

    Returns
    -------
    Analysis

    Examples
    --------
    >>> import toptwo
    >>> data = {"page": ["old", "new"] * 500, "bought": [0, 1, 0, 0, 1, 1, 0, 0, 0, 1] * 100}
    >>> found = toptwo.analyze(data, arm="page", reward="bought", bounds=(0, 1), control="old")
    >>> found.stopped, found.answer
    (True, ['new'])
    """
    with spelt_as(spelling := Keywords()):
        given = checked(options)
        analysis = run_analysis(data, given, spelling.call(paths_in(data) or [], given))
        for advice in advice_on(Options(**given)):
            warnings.warn(advice, stacklevel=2)
    warn_of_doubts(analysis)
    return analysis
