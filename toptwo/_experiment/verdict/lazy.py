"""Figures that are worked out when they are first asked for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from toptwo._experiment.experiment import AnyExperiment
from toptwo._utils.spelling import current_spelling, spelt_as

_Figure = TypeVar("_Figure")


class HasLazyFigures:
    """A value whose figures are worked out from an experiment when they are first needed.

    The experiment must not change until `complete` has been called.
    """

    def hold(self, experiment: AnyExperiment) -> None:
        """Work the figures out from this experiment, with options spelt as they are now."""
        vars(self)["_held"] = experiment, current_spelling()

    def complete(self) -> None:
        """Work out every figure, and let go of the experiment."""
        for name, each in vars(type(self)).items():
            if isinstance(each, when_asked):
                getattr(self, name)
        vars(self).pop("_held", None)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the experiment, which has locks and compiled parts."""
        self.complete()
        return vars(self)


class when_asked(Generic[_Figure]):
    """Turns a method that takes the experiment into a cached attribute. Arrays become read-only.

    Unlike `functools.cached_property`, it takes no lock but the experiment's, so two threads that
    ask for figures which need each other cannot deadlock.
    """

    def __init__(self, find: Callable[[Any, AnyExperiment], _Figure]) -> None:
        self.find, self.__doc__ = find, find.__doc__

    def __get__(self, owner: HasLazyFigures, _: type | None = None) -> _Figure:
        known, name = vars(owner), self.find.__name__
        if held := known.get("_held"):
            experiment, spelling = held
            with experiment.lock, spelt_as(spelling):
                if name not in known:
                    if isinstance(found := self.find(owner, experiment), np.ndarray):
                        found.flags.writeable = False
                    known[name] = found
        figure: _Figure = known[name]
        return figure
