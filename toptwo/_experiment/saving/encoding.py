"""The JSON form of parameters."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from toptwo._model.families.registry import _FAMILIES
from toptwo._model.goals.registry import GOALS
from toptwo._utils.validation import is_mapping, is_number, show

_KINDS: dict[str, Mapping[str, Any]] = {"family": _FAMILIES, "goal": GOALS}

_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


def encode(name: str, value: Any) -> Any:
    """Return a parameter as JSON. Objects carry a "type", so that labels can stay integers."""
    if value is None or isinstance(value, str | bool):
        return value
    if is_number(value):
        return int(value) if isinstance(value, Integral) else float(value)
    if callable(value):
        raise ValueError(
            f"{name} is a callable, and a saved file holds data only. Use a built-in rule, or "
            "pickle the identifier."
        )
    for kind, classes in _KINDS.items():
        for class_name, cls in classes.items():
            if type(value) is cls:
                fields = {
                    key: encode(name, each) for key, each in vars(value).items() if key[0] != "_"
                }
                return {"type": kind, "name": class_name, "fields": fields}
    if isinstance(value, np.random.SeedSequence):
        return {"type": "seed_sequence", "state": encode(name, value.state)}
    if isinstance(value, np.random.Generator):
        if type(value.bit_generator).__name__ in _BIT_GENERATORS:
            return {"type": "generator", "state": encode(name, value.bit_generator.state)}
    elif is_mapping(value):
        return {"type": "mapping", "items": encode(name, list(value.items()))}
    elif hasattr(value, "__len__"):
        return [encode(name, each) for each in value]
    raise TypeError(f"{name} cannot be saved, got {show(value)}.")


def decode(value: Any) -> Any:
    """Return the parameter that `encode` was given."""
    match value:
        case []:  # the parameters' empty defaults are tuples
            return ()
        case list():
            return [decode(each) for each in value]
        case {"type": "family" | "goal" as kind, "name": name, "fields": fields}:
            return _KINDS[kind][name](**{key: decode(each) for key, each in fields.items()})
        case {"type": "mapping", "items": items}:
            return dict(decode(items))
        case {"type": "seed_sequence", "state": state}:
            return np.random.SeedSequence(**decode(state))
        case {"type": "generator", "state": state}:
            state = decode(state)
            if state["bit_generator"] in _BIT_GENERATORS:
                bit_generator = getattr(np.random, state["bit_generator"])()
                bit_generator.state = state
                return np.random.Generator(bit_generator)
    if isinstance(value, dict):
        raise ValueError(f"it has a parameter of an unknown type, {show(value)}")
    return value
