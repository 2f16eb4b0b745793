"""scikit-learn's parameter protocol, without the dependency."""

from __future__ import annotations

import inspect
from functools import cache
from typing import Any, Self

import numpy as np

from .validation import show


@cache
def _defaults(constructor: Any) -> dict[str, Any]:
    parameters = list(inspect.signature(constructor).parameters.values())[1:]
    return {parameter.name: parameter.default for parameter in parameters}


def same_value(first: object, second: object) -> bool:
    """Compare two values of a parameter, either of which may be an array."""
    return first is second or np.array_equal(np.asarray(first, object), np.asarray(second, object))


class Parameters:
    """Derives `get_params`, `set_params` and the repr from the constructor's signature."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters.

        Parameters
        ----------
        deep : bool, default=True
            Ignored: no parameter is itself an estimator.

        Returns
        -------
        dict
            The constructor's arguments, by name.
        """
        return {name: getattr(self, name) for name in _defaults(type(self).__init__)}

    def set_params(self, **params: Any) -> Self:
        """Set parameters for the next experiment.

        An experiment under way keeps the ones that it began with, as its guarantee requires.
        Only ``max_samples`` takes effect at once.

        Parameters
        ----------
        **params
            New values, by name.

        Returns
        -------
        self
        """
        names = _defaults(type(self).__init__)
        for name in params.keys() - names:
            raise ValueError(
                f"Invalid parameter {name!r} for {type(self).__name__}. "
                f"Its parameters are {', '.join(names)}."
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def _clone(self, **changes: Any) -> Self:
        return type(self)(**self.get_params() | changes)

    def __repr__(self) -> str:
        defaults = _defaults(type(self).__init__)
        changed = (
            f"{name}={show(value)}"
            for name, value in sorted(self.get_params().items())
            if not same_value(value, defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))
