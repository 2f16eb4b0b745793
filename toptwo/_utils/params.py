"""scikit-learn's parameter protocol, without the dependency."""

from __future__ import annotations

import copy
import inspect
from functools import cache
from typing import Any, Self

import numpy as np

from .validation import is_mapping, show


@cache
def _defaults(*bases: Any) -> dict[str, Any]:
    """Return the constructor's parameters with their defaults.

    If the constructor takes **kwargs, the parameters of its base class are included.
    """
    defaults: dict[str, Any] = {}
    for base in bases[:-1]:
        if "__init__" in vars(base):
            _, *parameters = inspect.signature(vars(base)["__init__"]).parameters.values()
            for each in parameters:
                if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                    defaults.setdefault(each.name, each.default)
            if all(each.kind != each.VAR_KEYWORD for each in parameters):
                break
    return defaults


def same_value(first: Any, second: Any) -> bool:
    """Compare two values of a parameter. A mapping or a Series is compared label by label."""
    if first is second:
        return True
    if is_mapping(first) or is_mapping(second):
        both = is_mapping(first) and is_mapping(second)
        return both and dict(first.items()) == dict(second.items())
    return np.array_equal(np.asarray(first, object), np.asarray(second, object))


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
        return {name: getattr(self, name) for name in _defaults(*type(self).__mro__)}

    def set_params(self, **params: Any) -> Self:
        """Set parameters, by name."""
        names = _defaults(*type(self).__mro__)
        if unknown := params.keys() - names:
            raise ValueError(
                f"Invalid parameter {min(unknown)!r} for {type(self).__name__}. "
                f"Its parameters are {', '.join(names)}."
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def _clone(self, **changes: Any) -> Self:
        """Return an unfitted copy, with these changes to its attributes.

        The constructor is not called, since that of a subclass may not accept every attribute that
        it sets.
        """
        clone = object.__new__(type(self))
        vars(clone).update(vars(self), **changes)
        vars(clone).pop("_experiment", None)
        return clone

    def __sklearn_clone__(self) -> Self:
        return copy.deepcopy(self._clone())

    def __repr__(self) -> str:
        defaults = _defaults(*type(self).__mro__)
        changed = (
            f"{name}={show(value)}"
            for name, value in sorted(self.get_params().items())
            if not same_value(value, defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))
